"""Read Paddle's answer as a Result, and fill in kindly what it leaves out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spmd import Result, SpmdError, TensorSpec
from spmd.core.errors import MissingBodyError
from spmd.core.mesh import Coordinate, Mesh
from spmd.core.operands import leaves
from spmd.core.result import LocalAttributes
from spmd.core.spec import Operand, Placement, Shape, shapes_agree
from spmd.core.text import format_shape
from spmd.engine import choose
from spmd.op import Op
from spmd.simulator.case import Case
from spmd.simulator.data import as_list
from spmd.simulator.errors import BrokenSamples
from spmd.simulator.sample import Sample

from .subjects import AuditedRule
from .wheel import AttrEntry, PaddleAnswer

Arrays = Mapping[str, Any]  # by tensor: an array, a list of them, or None
Attrs = dict[str, list[Placement]]  # by tensor: an attr for each of its arrays


class Malformed(Exception):
    """An attr of the answer is no placement of its tensor."""


class Reading(NamedTuple):
    """``unsaid`` names the outputs that the answer does not place."""

    answer: Result
    unsaid: frozenset[str]
    doubts: tuple[str, ...]


def read(
    subject: AuditedRule, sample: Sample, case: Case, mesh: Mesh, answer: PaddleAnswer
) -> Reading:
    signature, doubts = case.signature, []
    arrays = dict(zip((arg.name for arg in signature.tensors), case.entries))
    results = dict(zip((out.name for out in signature.outputs), case.expected or ()))
    attrs = (
        _by_name(subject.answered, answer.inputs, arrays),
        _by_name(subject.outputs, answer.outputs, results),
    )
    for name in (*sample.options.ignore, *case.states, *subject.unfolded):
        attrs[1].pop(name, None)
    omitted, unsaid = _lacking(arrays, attrs[0]), _lacking(results, attrs[1])
    inputs = {
        n: _operand(n, entry, attrs[0].get(n), mesh) for n, entry in arrays.items()
    }
    outputs = [
        None if name in unsaid else _operand(name, entry, attrs[1].get(name), mesh)
        for name, entry in results.items()
    ]
    for name in _misranked(arrays, attrs[0]) + _misranked(results, attrs[1]):
        doubts.append(f"it maps {name} with another rank: taken as replicated")

    own = _own_answer(sample.op, case, inputs, outputs, omitted)
    for position, name in enumerate(arrays):
        if name in omitted:
            inputs[name] = own.inputs[position] if own else inputs[name]
            taken = "to suit the rest" if own else "as replicated"
            doubts.append(f"it does not place {name}: taken {taken}")
    local = own.local_attrs if own else _local_shapes(case, leaves(outputs))
    if subject.keeps_attributes:
        local = _as_called
    if rewritten := _rewritten(case, local, mesh):
        doubts.append(
            f"it tells no local attributes: each device had its own {rewritten}"
        )
    result = Result(tuple(inputs.values()), tuple(outputs), mesh, local)
    return Reading(result, frozenset(unsaid), tuple(doubts))


def _by_name(
    names: Sequence[str], entries: Sequence[AttrEntry], arrays: Arrays
) -> Attrs:
    """Paddle gives a list's attrs as one entry, or as an entry each."""
    found, left = {}, list(entries)
    for name in names:
        if not left:
            break
        count = len(as_list(arrays.get(name)))
        attrs: Any = left.pop(0)
        if not isinstance(attrs, list):
            more = max(count - 1, 0)
            attrs, left = [attrs, *left[:more]], left[more:]
        if count and attrs and None not in attrs:
            if len(attrs) != count:
                raise Malformed(
                    f"it places {len(attrs)} of the {count} tensors of {name}"
                )
            found[name] = attrs
    return found


def _lacking(arrays: Arrays, attrs: Attrs) -> list[str]:
    return [name for name in arrays if as_list(arrays[name]) and name not in attrs]


def _misranked(arrays: Arrays, attrs: Attrs) -> list[str]:
    return [
        name
        for name in attrs
        for array, attr in zip(as_list(arrays[name]), attrs[name])
        if array.size and array.ndim != len(attr.dims)
    ]


def _operand(
    name: str, entry: Any, attrs: list[Placement] | None, mesh: Mesh
) -> Operand:
    """An argument's or an output's specs. They are replicated if there are no attrs."""
    arrays = as_list(entry)
    pairs = zip(arrays, attrs or [Placement(())] * len(arrays))
    specs = [_spec(name, array.shape, attr, mesh) for array, attr in pairs]
    return tuple(specs) if isinstance(entry, list) else next(iter(specs), None)


def _spec(name: str, shape: Shape, attr: Placement, mesh: Mesh) -> TensorSpec:
    # A mapping that shards nothing says the same at any length.
    dims = attr.dims if any(attr.dims) else None
    try:
        return TensorSpec(shape, mesh, dims, dict(attr.partial))
    except SpmdError as error:
        told = f"{name}={format_shape(shape)} as {[list(axes) for axes in attr.dims]}"
        if attr.partial:
            told += f", partial over {list(dict(attr.partial))}"
        raise Malformed(f"it maps {told}: {error}") from None


def _own_answer(
    op: Op,
    case: Case,
    inputs: Mapping[str, Operand],
    outputs: Sequence[Operand],
    omitted: Sequence[str],
) -> Result | None:
    """The answer of the op's Python body that shards as Paddle's does, if it has one."""
    stated = [None if name in omitted else spec for name, spec in inputs.items()]

    def agrees(answer: Result) -> bool:
        pairs = zip((*stated, *outputs), (*answer.inputs, *answer.outputs))
        return all(
            theirs is None or _dims(theirs) == _dims(ours) for theirs, ours in pairs
        )

    try:
        call = op.bind(case.with_tensors(leaves(inputs.values())))
        found = choose(call, agrees)
    except (MissingBodyError, SpmdError):
        return None
    except (Exception, SystemExit) as error:
        if op.body_file is None:
            raise
        raise BrokenSamples.raised_in(op.body_file, error) from error
    return found if agrees(found) else None


def _dims(operand: Operand) -> list[Any]:
    return [spec.dims for spec in leaves([operand])]


def _as_called(device: Coordinate) -> dict[str, Any]:
    return {}


def _local_shapes(case: Case, outputs: Sequence[TensorSpec]) -> LocalAttributes:
    """With no body to ask, an attribute that spells the output's shape spells its shard's."""
    sharded = [out for out in outputs[:1] if any(out.dims)]
    names = [
        arg.name
        for out in sharded
        for arg, value in zip(case.signature.args, case.values)
        if "shape" in arg.name and arg.type == "int" and arg.is_list
        if shapes_agree([size or -1 for size in value], out.shape)
    ]

    def local(device: Coordinate) -> dict[str, Any]:
        return {name: outputs[0].local_shape(device) for name in names}

    return local


def _rewritten(case: Case, local: LocalAttributes, mesh: Mesh) -> str:
    """The attributes that differ between a device and the call."""
    values = dict(zip((arg.name for arg in case.signature.args), case.values))
    told = (item for device in mesh.coordinates() for item in local(device).items())
    return ", ".join(sorted({name for name, value in told if value != values[name]}))
