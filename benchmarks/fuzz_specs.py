"""Fuzz the command line's specs and the notation: only located errors may come out.

python -m benchmarks.fuzz_specs 1000000 --seed 0
"""

from __future__ import annotations

import argparse
import re
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

from spmd import Mesh, SpmdError, TensorSpec, get_rule, notation
from spmd.core.operands import leaves
from spmd.core.signature import Arg, Signature
from spmd.core.spec import KINDS
from spmd.core.text import format_mesh, format_tensor, parse_operand
from spmd.engine import BoundCall, Frame, choose, reverse
from spmd.generator.diagnostics import InputError, render
from spmd.generator.tools import spec_text
from spmd.generator.tools.explain.collectives import change
from spmd.generator.tools.explain.inference import infer
from spmd.generator.tools.explain.picture import grid
from spmd.op import op_of

OPS = ("add", "concat", "matmul", "matmul_grad", "reshape", "softmax", "sum", "where")
MESHES = ("2", "2x2", "3x1x2", "dp=2,tp=4", "999999x999999")
SIZES = (4, 4, 4, 4, 6, 1, 1, 0, -1)
DIMENSIONS = (*"aaabbbcc_10", "...", "...", "(ab)", "(bc)", "(aa)", "(c)")
VALUES = ("0", "1", "-1", "true", "1.5", "nan", "none", "int64", "", "[0,1]", "4,-1")
SPLINTERS = (
    *"x:,+@=?-*[]()._ 019ab\n\0\x1b\udc80é²٣Ⅷ一",
    *("S0", "S1.0", "P(", "R", "None"),
    *("...", "->", "-1", "sum@", "scalar", "none", "9" * 19, "9" * 5000, "x1" * 70),
)
ODD_OPTIONS: tuple[Any, ...] = (None, 1, -1, 1.0, "a", b"a", [], ["a"], [0.0], {"a": 1})


def run(count: int, seed: int = 0, tally: Counter[str] | None = None) -> list[str]:
    """Try ``count`` inputs, and describe each one that is mishandled.

    ``tally`` counts, by check, the inputs that were accepted.
    """
    random, failures = Random(seed), []
    for number in range(count):
        make, check = TARGETS[number % len(TARGETS)]
        given = make(random)
        try:
            check(*given)
        except (InputError, SpmdError, argparse.ArgumentTypeError):
            continue
        except Exception as error:  # noqa: BLE001 (any escape is a find)
            failures.append(f"{error!r} from {check.__name__}{given!r}")
        if tally is not None:
            tally[check.__name__] += 1
    return failures


def check_tensor(mesh_text: str, text: str) -> None:
    """What parses must print, read back the same, and draw."""
    mesh = spec_text.parse_named_mesh(mesh_text)
    tensor = spec_text.parse_tensors(text, mesh)
    try:
        again = spec_text.parse_named_mesh(format_mesh(mesh))
        assert parse_operand(format_tensor(tensor), again) == tensor
    except (SpmdError, argparse.ArgumentTypeError) as error:
        raise AssertionError(error) from error
    for rows in map(grid, leaves([tensor])):
        assert len(rows) <= 9 and {len(row) for row in rows} == {len(rows[0])}


def check_call(op: str, mesh_text: str, words: list[str], wanted: list[str]) -> None:
    mesh = spec_text.parse_named_mesh(mesh_text)
    try:
        inference = infer(get_rule(op), mesh, words, wanted)
    except InputError as error:
        assert all(render(item).isprintable() for item in error.diagnostics)
        raise
    for row in (*inference.inputs, *inference.outputs):
        if row.stated and row.inferred:
            assert "(-" not in change(row.stated, row.inferred), "a negative size"


def check_notation(
    text: str, options: dict[str, Any], signature: str, forward: str | None, call: Any
) -> None:
    """An answer must be made of valid specs, and keep the inputs' shapes."""
    described = notation(text, **options)
    problem = BoundCall(Frame(Signature.parse(signature, forward)), described, call)
    str(described)
    result = choose(problem)
    outputs = leaves(result.outputs)
    for answer in (result, reverse(problem, outputs)):
        shapes = [tensor.shape for tensor in leaves(answer.inputs)]
        assert shapes == [tensor.shape for tensor in leaves(call)]
        for tensor in leaves((*answer.inputs, *answer.outputs)):
            try:
                tensor.with_placement(tensor.dims, tensor.partial)
            except SpmdError as error:
                raise AssertionError(error) from error


def _tensor(random: Random, mesh: Mesh, shape: list[int]) -> TensorSpec:
    dims: list[list[int]] = [[] for _ in shape]
    partial = {}
    for axis in random.sample(range(mesh.ndim), mesh.ndim):
        draw = random.random()
        if draw < 0.5 and dims:
            random.choice(dims).append(axis)
        elif draw > 0.8:
            partial[axis] = random.choice(("sum", "sum", *KINDS))
    return TensorSpec(shape, mesh, dims, partial)


def _tensor_text(random: Random, mesh_text: str, rank: int) -> str:
    mesh = spec_text.parse_named_mesh(mesh_text)
    shape = random.choices(SIZES, k=rank)
    tensor = _tensor(random, mesh, shape)
    if random.random() < 0.5:
        return format_tensor(tensor)
    dims = ",".join("+".join(map(str, axes)) or "-1" for axes in tensor.dims)
    partial = ",".join(f"{kind}@{axis}" for axis, kind in tensor.partial.items())
    return ":".join(
        filter(None, ("x".join(map(str, shape)) or "scalar", dims, partial))
    )


def _random_tensor(random: Random) -> tuple[Any, ...]:
    mesh = random.choice(MESHES)
    text = _tensor_text(random, mesh, random.randrange(5))
    return _damaged(random, mesh, 0.15), _damaged(random, text, 0.5)


def _random_call(random: Random) -> tuple[Any, ...]:
    op, mesh, rank = random.choice(OPS), random.choice(MESHES), random.randrange(4)
    signature, words = op_of(get_rule(op)).signature, []
    for arg in signature.args:
        if arg.type == "Tensor":
            count = random.randint(1, 3) if arg.is_list else 1
            texts = [_tensor_text(random, mesh, rank) for _ in range(count)]
        else:
            texts = random.sample(VALUES, random.randrange(2))
        words += [_damaged(random, f"{arg.name}={text}", 0.1) for text in texts]
    placement = re.sub(r"^[^: ]* ?", "", _tensor_text(random, mesh, rank))
    wanted = _damaged(random, f"{signature.outputs[0].name}={placement}", 0.1)
    return op, mesh, words, [wanted] * (random.random() < 0.3)


def _random_notation(random: Random) -> tuple[Any, ...]:
    mesh = Mesh(random.choice(((2,), (2, 2), (3, 1, 2))))
    sizes = {label: random.choice(SIZES) for label in "abc"}

    def operand(name: str) -> tuple[Arg, str, Any]:
        """A tensor of the op, its term, and a value that mostly fits the term."""
        term = random.choices(DIMENSIONS, k=random.randrange(4))
        shape = [n for dimension in term for n in _sizes(random, dimension, sizes)]
        text, draw = "".join(term), random.random()
        one, other = (_tensor(random, mesh, shape) for _ in range(2))
        if draw < 0.15:
            text = random.choice((f"*{text}", f"[{text},{text}]"))
            return Arg(name, "Tensor", True), text, (one, other)
        if draw < 0.25 and name != "x":
            text = random.choice((text, f"{text}?", "-"))
            return Arg(name, "Tensor", optional=True), text, random.choice((None, one))
        return Arg(name, "Tensor"), text, one

    inputs = [operand(name) for name in "xyz"[: random.randint(1, 3)]]
    outputs = [operand(name) for name in "uv"[: random.randint(1, 2)]]
    text = "->".join(",".join(o[1] for o in side) for side in (inputs, outputs))
    options = _options(random, text, sizes)
    args, results = (tuple(o[0] for o in side) for side in (inputs, outputs))
    op, call = Signature("f", args, results), [o[2] for o in inputs]
    if random.random() < 0.7:
        return _damaged(random, text, 0.3), options, str(op), None, call
    incoming, outgoing = (
        tuple(arg._replace(name=f"{arg.name}_grad") for arg in side)
        for side in (results, args)
    )
    gradient = Signature("f_grad", args + incoming, outgoing)
    call += [o[2] for o in outputs]
    return _damaged(random, text, 0.3), options, str(gradient), str(op), call


def _sizes(random: Random, dimension: str, sizes: dict[str, int]) -> list[int]:
    if dimension == "...":
        return random.choices((4, 4, 1), k=random.randrange(3))
    if dimension == "_" or random.random() < 0.03:
        return [random.choice(SIZES)]
    size = 1
    for label in dimension.strip("()"):
        factor = int(label) if label.isdigit() else sizes[label]
        size = -1 if -1 in (size, factor) else size * factor
    return [size]


def _options(random: Random, text: str, sizes: dict[str, int]) -> dict[str, Any]:
    labels = [label for label in (*sizes, "...") if label in text] or ["a"]
    some = "".join(random.sample(labels, random.randint(1, len(labels))))
    polynomial = random.choice(("0", "0", "0*1", "0+1", "0*1+2", "0*0", "0.0+0.1"))
    choices: dict[str, Any] = {
        "sizes": {label: size for label, size in sizes.items() if label in some},
        **{k: random.choice(labels) for k in ("shard", "whole", "free", "even")},
        "nonempty": _damaged(random, some, 0.1),
        "reduce": {some: random.choice(("sum", "sum", *KINDS))},
        "linear": _damaged(random, polynomial, 0.1),
        "kinds": random.sample(KINDS, 2),
        **{k: [random.randrange(2)] for k in ("shape_only", "constant")},
        **dict.fromkeys(("broadcast", "as_is"), True),
    }
    names = random.sample(list(choices), random.randrange(5))
    return {
        name: random.choice(ODD_OPTIONS) if random.random() < 0.03 else choices[name]
        for name in names
    }


def _damaged(random: Random, text: str, chance: float) -> str:
    while random.random() < chance:
        at = random.randint(0, len(text))
        inserted = random.choice(("", random.choice(SPLINTERS), text[at // 2 : at]))
        text = text[:at] + inserted + text[at + random.randrange(3) :]
    return text


TARGETS: tuple[tuple[Callable[[Random], tuple[Any, ...]], Callable[..., None]], ...] = (
    (_random_tensor, check_tensor),
    (_random_call, check_call),
    *[(_random_notation, check_notation)] * 2,
)


def main() -> int:
    parser = argparse.ArgumentParser(description="Fuzz specs and notations.")
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args, accepted = parser.parse_args(), Counter[str]()
    for failure in (failures := run(args.count, args.seed, accepted)):
        print(failure)
    print(
        f"{args.count:,} inputs, {accepted.total():,} valid, {len(failures)} failures"
    )
    return int(bool(failures))


if __name__ == "__main__":
    raise SystemExit(main())
