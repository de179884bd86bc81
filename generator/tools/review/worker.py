"""The script that runs one side of ``diff --strategies``, in a process of its own.

``answers`` may run under another version of spmdgen, so it uses only what is promised, and
everything crosses to and from it as Python's own types.
"""

from __future__ import annotations

import gc
import importlib
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# A value per argument. A tensor is its shape, and a list of tensors a list of shapes.
Values = list[Any]
Probe = tuple[tuple[int, ...], tuple[int, ...], int | str]  # mesh, tensors, dim or kind
Tensor = tuple[Any, ...]  # shape, dims, partial
Operands = list[list[Tensor] | None]
Kept = dict[Probe, tuple[Operands, Operands]]

KINDS = ("sum", "avg", "max", "min", "prod", "any", "all")
# Uneven and empty shards, and a dimension that is sharded twice.
HARDER_MESHES = ((3,), (5,), (2, 2))


def calls(package: Any, rules: str | None) -> dict[str, Any]:
    """By op: its samples' calls and the notations that they get, or why there are none."""
    from spmd import Mesh, TensorSpec
    from spmd.verify.case import draw_blind
    from spmd.verify.sample import samples_of, user_declarations

    declared = user_declarations(rules)
    found: dict[str, Any] = {}
    for name in package.REGISTRY.entries:
        rule, listed, notations = package.get_rule(name), [], []
        try:
            samples = samples_of(rule, declared, use_paddle=False)
            cases = [draw_blind(sample, [0, n]) for n, sample in enumerate(samples)]
        except Exception as error:  # noqa: BLE001 (a user's code can raise anything)
            found[name] = _cause(error)
            continue
        for case in cases:
            shapes = case.with_tensors([array.shape for array in case.arrays])
            pairs = zip(case.signature.args, shapes)
            listed.append([_plain(value, arg.is_list) for arg, value in pairs])
            specs = [TensorSpec(array.shape, Mesh((1,))) for array in case.arrays]
            try:
                call = rule.op.bind(case.with_tensors(specs))
            except Exception:  # noqa: BLE001, S112 (``answers`` reports it)
                continue
            notations.append("placed(...)" if call.stated else str(call.notation))
        found[name] = listed, list(dict.fromkeys(notations))
    return found


def answers(
    package: Any, wanted: dict[str, tuple[list[int], list[Values]]]
) -> dict[str, list[Kept | str]]:
    """By op and call: the placements that the rule keeps, or the error that it raises."""
    found: dict[str, list[Kept | str]] = {}
    for name, (tensors, listed) in wanted.items():
        found[name] = []
        for values in listed:
            try:
                found[name].append(_kept(package.get_rule(name), tensors, values))
            except Exception as error:  # noqa: BLE001
                found[name].append(_cause(error))
    return found


def _kept(rule: Callable[..., Any], positions: list[int], values: Values) -> Kept:
    """Place one tensor and replicate the rest.

    Slicing a replica is free, so the rule keeps that placement if any strategy has it.
    """
    from spmd import Mesh, SpmdError, TensorSpec

    shapes = [shape for at in positions for shape in _spread(values[at], list)]
    kept: Kept = {}

    def ask(specs: list[Any]) -> Any:
        rest, given = iter(specs), list(values)
        for at in positions:
            taken = [next(rest) for _ in _spread(values[at], list)]
            given[at] = (
                taken if isinstance(values[at], list) else next(iter(taken), None)
            )
        return rule(*given)

    def probe(sizes: tuple[int, ...], tensors: tuple[int, ...], use: int | str) -> bool:
        specs, axes = list(replicas[sizes]), tuple(range(len(sizes)))
        for i in tensors:
            dims = [axes if dim == use else () for dim in range(len(shapes[i]))]
            partial = {0: use} if isinstance(use, str) else None
            specs[i] = specs[i].with_placement(dims, partial)
        try:
            result = ask(specs)
        except SpmdError:
            return False
        required = [spec for entry in result.inputs for spec in _spread(entry, tuple)]
        if any(required[i] != specs[i] for i in tensors):
            return False
        kept[sizes, tensors, use] = _encoded(result.inputs), _encoded(result.outputs)
        return True

    replicas: dict[tuple[int, ...], list[Any]] = {
        sizes: [TensorSpec(shape, Mesh(sizes)) for shape in shapes]
        for sizes in ((2,), *HARDER_MESHES)
    }
    ask(replicas[2,])
    for use, tensors in _uses(shapes):
        groups: list[tuple[int, ...]] = [
            (i,) for i in tensors if probe((2,), (i,), use)
        ]
        # A body that places tensors itself may want them all placed alike already.
        together = not groups and len(tensors) > 1 and use not in KINDS[1:]
        if together and probe((2,), tensors, use):
            groups = [tensors]
        for group in groups if isinstance(use, int) else ():
            for sizes in HARDER_MESHES:
                probe(sizes, group, use)
    return kept


def _uses(shapes: list[tuple[int, ...]]) -> Iterator[tuple[int | str, tuple[int, ...]]]:
    """Each dimension to shard and each kind of partial, with the tensors that can take it."""
    for dim in range(max(map(len, shapes))):
        yield dim, tuple(i for i, s in enumerate(shapes) if len(s) > dim and s[dim] > 1)
    for kind in KINDS:
        yield kind, tuple(range(len(shapes)))


def _spread(entry: Any, sequence: type) -> Any:
    return entry if isinstance(entry, sequence) else () if entry is None else (entry,)


def _encoded(entries: tuple[Any, ...]) -> Operands:
    return [
        [(t.shape, t.dims, tuple(t.partial.items())) for t in _spread(entry, tuple)]
        or None
        for entry in entries
    ]


def _plain(value: Any, is_list: bool = False) -> Any:
    if is_list and value is not None:
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _cause(error: Exception) -> str:
    place = getattr(error, "place", None)
    where = f"{place[0]}:{place[1]}: " if isinstance(place, tuple) else ""
    return f"{where}{error}" if where else f"{type(error).__name__}: {error}"


def _main(file: Path) -> None:
    # The answers live to the end, so scanning them for garbage only costs time.
    gc.set_threshold(1_000_000)
    sys.path[:], package, job, argument = pickle.loads(file.read_bytes())
    try:
        result = globals()[job](importlib.import_module(package), argument)
    except Exception as error:  # noqa: BLE001
        result = _cause(error)
    file.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
