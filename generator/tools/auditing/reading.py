"""Read Paddle's answer as a Result, and fill in kindly what it leaves out."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spmd import Result, SpmdError, TensorSpec
from spmd.core.errors import MissingBodyError
from spmd.core.mesh import Coordinate, Mesh
from spmd.core.result import LocalAttributes
from spmd.core.spec import Operand, Placement, Shape, flatten, shapes_agree
from spmd.core.text import format_shape
from spmd.engine import choose
from spmd.op import Op
from spmd.verify.case import Case
from spmd.verify.data import as_list
from spmd.verify.sample import Sample

from .subjects import Subject
from .wheel import Answer, Entry


class Malformed(Exception):
    """An attr of the answer is no placement of its tensor."""


class Reading(NamedTuple):
    """``unsaid`` names the outputs that the answer does not place."""

    answer: Result
    unsaid: frozenset[str]
    doubts: tuple[str, ...]


def read(
    subject: Subject, sample: Sample, case: Case, mesh: Mesh, answer: Answer
) -> Reading:
    signature = case.signature
    assert case.expected is not None
    arrays = dict(zip((arg.name for arg in signature.tensors), case.entries))
    inputs = _placed(subject.answered, answer.inputs, arrays, mesh)
    omitted = [name for name, spec in inputs.items() if _lacks(spec, arrays[name])]
    replicated = dict(zip(arrays, case.grouped(_replicated(case, mesh))))
    inputs.update({name: replicated[name] for name in omitted})

    results = dict(zip((out.name for out in signature.outputs), case.expected))
    skipped = dict.fromkeys((*sample.options.ignore, *subject.unfolded))
    outputs = _placed(subject.outputs, answer.outputs, results | skipped, mesh)
    outputs = {name: outputs[name] for name in results}
    unsaid = {name for name in results if _lacks(outputs[name], results[name])}
    outputs.update(dict.fromkeys(unsaid))

    doubts = []
    own = _own_answer(sample.op, case, inputs, outputs, omitted)
    if omitted:
        inputs.update(
            {n: s for n, s in zip(arrays, own.inputs if own else ()) if n in omitted}
        )
        doubts.append(
            f"it does not place {', '.join(omitted)}: placed to suit the rest"
        )
    local = own.local_attrs if own else _local_shapes(case, flatten(outputs.values()))
    if rewritten := _rewritten(case, local, mesh):
        doubts.append(
            f"it tells no local attributes: each device had its own {rewritten}"
        )
    result = Result(tuple(inputs.values()), tuple(outputs.values()), mesh, local)
    return Reading(result, frozenset(unsaid), tuple(doubts))


def _placed(
    names: Sequence[str],
    entries: Sequence[Entry],
    arrays: Mapping[str, Any],
    mesh: Mesh,
) -> dict[str, Operand]:
    """By tensor. Paddle gives a list's attrs as one entry, or as an entry each."""
    placed: dict[str, Operand] = dict.fromkeys(arrays)
    left = list(entries)
    for name in names:
        entry = arrays.get(name)
        if not left:
            break
        attrs: Any = left.pop(0)
        if not isinstance(attrs, list):
            more = max(len(as_list(entry)) - 1, 0)
            attrs, left = [attrs, *left[:more]], left[more:]
        if not as_list(entry) or None in attrs:
            continue
        if len(attrs) != len(as_list(entry)):
            count = len(as_list(entry))
            raise Malformed(
                f"it places {len(attrs)} tensor(s) for the {count} of {name}"
            )
        specs = [_spec(name, a.shape, p, mesh) for a, p in zip(as_list(entry), attrs)]
        placed[name] = tuple(specs) if isinstance(entry, list) else specs[0]
    return placed


def _spec(name: str, shape: Shape, attr: Placement, mesh: Mesh) -> TensorSpec:
    # A mapping that shards nothing says the same at any length.
    dims = attr.dims if any(attr.dims) else None
    try:
        return TensorSpec(shape, mesh, dims, dict(attr.partial))
    except SpmdError as error:
        mapping = [list(axes) for axes in attr.dims]
        partial = f" and partial over {[a for a, _ in attr.partial]}" * bool(
            attr.partial
        )
        raise Malformed(
            f"it maps {name}={format_shape(shape)} as {mapping}{partial}: {error}"
        ) from None


def _lacks(spec: Operand, entry: Any) -> bool:
    return spec is None and bool(as_list(entry))


def _replicated(case: Case, mesh: Mesh) -> list[TensorSpec]:
    return [TensorSpec(array.shape, mesh) for array in case.arrays]


def _own_answer(
    op: Op,
    case: Case,
    inputs: Mapping[str, Operand],
    outputs: Mapping[str, Operand],
    omitted: Sequence[str],
) -> Result | None:
    """The answer of the op's Python body that shards as Paddle's does, if it has one."""
    stated = [None if name in omitted else spec for name, spec in inputs.items()]

    def agrees(answer: Result) -> bool:
        pairs = zip((*stated, *outputs.values()), (*answer.inputs, *answer.outputs))
        return all(
            theirs is None or _dims(theirs) == _dims(ours) for theirs, ours in pairs
        )

    with contextlib.suppress(MissingBodyError, SpmdError):
        found = choose(op.bind(case.with_tensors(flatten(inputs.values()))), agrees)
        return found if agrees(found) else None
    return None


def _dims(operand: Operand) -> list[Any]:
    return [spec.dims for spec in flatten([operand])]


def _local_shapes(case: Case, outputs: Sequence[TensorSpec]) -> LocalAttributes:
    """With no body to ask, an attribute that spells the output's shape spells its shard's."""
    names = [
        arg.name
        for arg, value in zip(case.signature.args, case.values)
        if "shape" in arg.name and arg.type == "int" and arg.is_list and outputs
        if any(outputs[0].dims)
        and shapes_agree([n or -1 for n in value], outputs[0].shape)
    ]

    def local(device: Coordinate) -> dict[str, Any]:
        return {name: outputs[0].local_shape(device) for name in names}

    return local


def _rewritten(case: Case, local: LocalAttributes, mesh: Mesh) -> str:
    """The attributes that differ between a device and the call, where a tensor is split."""
    values = dict(zip((arg.name for arg in case.signature.args), case.values))
    told = (item for device in mesh.coordinates() for item in local(device).items())
    return ", ".join(sorted({name for name, value in told if value != values[name]}))
