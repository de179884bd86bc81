"""The script that runs one side of ``diff --strategies``, in a process of its own.

``answers`` may run under another version of spmdgen, so it uses only what is promised, and
looks for exchanges only where that version has them. Everything crosses to and from it as Python's own types.
"""

from __future__ import annotations

import functools
import gc
import importlib
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# A value per argument. A tensor is its shape, and a list of tensors a list of shapes.
PlainCall = list[Any]
PlainShape = tuple[int, ...]
AxisUse = int | str  # a dimension to shard, or a kind of partial
Question = tuple[
    PlainShape, tuple[int, ...], AxisUse
]  # the mesh, and the tensors that get the use
PlainTensor = tuple[Any, ...]  # shape, dims, partial
PlainOperands = list[list[PlainTensor] | None]
# The inputs, the outputs, and the exchanges that ``sharded`` needs for them, in words.
Kept = dict[Question, tuple[PlainOperands, PlainOperands, str]]

KINDS = ("sum", "avg", "max", "min", "prod", "any", "all")
# Uneven and empty shards, and a dimension that is sharded twice.
HARDER_MESHES = ((3,), (5,), (2, 2))


def calls(package: Any, wanted: tuple[list[str], str | None]) -> dict[str, Any]:
    """By op: its samples' calls and the notations that they get, or why there are none.

    ``wanted`` holds the ops' names, and the rules folder.
    """
    from spmd import Mesh, TensorSpec
    from spmd.simulator.ground_truth import draw_blind
    from spmd.verify.files import user_declarations
    from spmd.verify.lookup import samples_of

    names, rules = wanted
    declared = user_declarations(rules)
    found: dict[str, Any] = {}
    for name in names:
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
    package: Any, wanted: dict[str, tuple[list[int], list[PlainCall]]]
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


def _kept(rule: Callable[..., Any], positions: list[int], values: PlainCall) -> Kept:
    """Place one tensor and replicate the rest.

    Slicing a replica is free, so the rule keeps that placement if any strategy has it.
    """
    from spmd import SpmdError

    shapes = [shape for at in positions for shape in _spread(values[at], list)]
    kept: Kept = {}

    def placed_call(mesh: PlainShape, tensors: tuple[int, ...], use: AxisUse) -> Any:
        specs = (
            _spec(s, mesh, use if i in tensors else None) for i, s in enumerate(shapes)
        )
        given = list(values)
        for at in positions:
            if isinstance(values[at], list):
                given[at] = [next(specs) for _ in values[at]]
            elif values[at] is not None:
                given[at] = next(specs)
        return given

    def probe(mesh: PlainShape, tensors: tuple[int, ...], use: AxisUse) -> bool:
        def keeps(answer: Any) -> bool:
            required = [
                spec for entry in answer.inputs for spec in _spread(entry, tuple)
            ]
            return all(required[i] == _spec(shapes[i], mesh, use) for i in tensors)

        given, exchange = placed_call(mesh, tensors, use), ""
        try:
            result = rule(*given)
            if isinstance(use, int) and not keeps(result):
                result, exchange = _with_exchange(rule, given, keeps)
                if not exchange:
                    return False
        except SpmdError:
            return False
        if not keeps(result):
            return False
        inputs, outputs = _encoded(result.inputs), _encoded(result.outputs)
        kept[mesh, tensors, use] = inputs, outputs, exchange
        return True

    rule(*placed_call((2,), (), 0))  # an invalid call raises here
    for use, tensors in _uses(shapes):
        groups: list[tuple[int, ...]] = [
            (i,) for i in tensors if probe((2,), (i,), use)
        ]
        # A body that places tensors itself may want them all placed alike already.
        together = not groups and len(tensors) > 1 and use not in KINDS[1:]
        if together and probe((2,), tensors, use):
            groups = [tensors]
        for group in groups if isinstance(use, int) else ():
            for mesh in HARDER_MESHES:
                probe(mesh, group, use)
    return kept


@functools.cache
def _spec(shape: PlainShape, mesh: PlainShape, use: AxisUse | None) -> Any:
    from spmd import Mesh, TensorSpec

    dims = [range(len(mesh)) if dim == use else () for dim in range(len(shape))]
    return TensorSpec(
        shape, Mesh(mesh), dims, {0: use} if isinstance(use, str) else None
    )


def _with_exchange(
    rule: Any, given: PlainCall, keeps: Callable[[Any], bool]
) -> tuple[Any, str]:
    """The answer that ``keeps`` the placement by an exchange, whatever that costs."""
    call = rule.op.bind(given)
    if call.stated is not None or not hasattr(call, "with_exchanges"):
        return None, ""
    from spmd.engine import choose

    call = call.with_exchanges()
    answer = choose(call, keeps)
    found = call.exchanges(answer)
    kinds = {
        "a group slice": found.slices,
        "a halo": found.halos,
        "a merge": found.merges,
    }
    return answer, " and ".join(name for name, used in kinds.items() if used)


def _uses(shapes: list[PlainShape]) -> Iterator[tuple[AxisUse, tuple[int, ...]]]:
    """Each dimension to shard and each kind of partial, with the tensors that can take it."""
    for dim in range(max(map(len, shapes))):
        yield dim, tuple(i for i, s in enumerate(shapes) if len(s) > dim and s[dim] > 1)
    for kind in KINDS:
        yield kind, tuple(range(len(shapes)))


def _spread(entry: Any, sequence: type) -> Any:
    return entry if isinstance(entry, sequence) else () if entry is None else (entry,)


def _encoded(entries: tuple[Any, ...]) -> PlainOperands:
    return [list(map(_tensor, _spread(entry, tuple))) or None for entry in entries]


@functools.cache
def _tensor(spec: Any) -> PlainTensor:
    return spec.shape, spec.dims, tuple(spec.partial.items())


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
