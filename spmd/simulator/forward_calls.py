"""For a device that runs a gradient op, the forward calls that it would have run before."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ..core.errors import MissingBodyError
from ..core.mesh import Coordinate
from ..core.operands import leaves
from ..core.signature import Role, Signature
from ..core.spec import Placement, TensorSpec, assemble
from .case import Case
from .data import as_list
from .layout import Layout, take
from .sample import Sample


def placed_alike(
    case: Case, inputs: Sequence[Any], outputs: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """From a gradient op's entries, those of its forward op, or None where they do not tell.

    A tensor is cut as its gradient is, and so is that gradient's gradient.
    """
    assert case.forward is not None
    forward = case.forward.signature
    known = _by_role(case.signature, inputs, outputs)
    sides = [
        [known.get((side, n)) for n in range(len(tensors))]
        for side, tensors in (("input", forward.tensors), ("output", forward.outputs))
    ]
    known = _by_role(forward, *sides)
    for entries, roles in zip(
        sides, (forward.argument_roles(), forward.output_roles())
    ):
        for n, role in enumerate(roles):
            entries[n] = entries[n] or (role and known.get(_subject(role)))
    return sides[0], sides[1]


def _by_role(
    signature: Signature, inputs: Sequence[Any], outputs: Sequence[Any]
) -> dict[tuple[str, int], Any]:
    pairs = (
        *zip(signature.output_roles(), outputs),
        *zip(signature.argument_roles(), inputs),
    )
    return {_subject(role): entry for role, entry in pairs if role and entry}


def _subject(role: Role) -> tuple[str, int]:
    return role.kind.removesuffix("_grad"), role.position


def forward_calls(
    sample: Sample,
    case: Case,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[Any],
    at: Coordinate,
) -> Iterator[tuple[list[Any], Any]]:
    """The forward call on this device and a key for it, then that call's forward call.

    An input that the gradient op is not given is cut as its gradient is.
    """
    whole, source = case.forward, sample.forward
    if whole is None or source is None:
        return
    mesh = inputs[0].mesh
    earlier_inputs, earlier_outputs = placed_alike(case, case.grouped(inputs), outputs)
    specs = []
    for position, entry in enumerate(whole.entries):
        placed = leaves([earlier_inputs[position]])
        for array, spec in itertools.zip_longest(
            as_list(entry), placed[: len(as_list(entry))]
        ):
            dims = spec.dims if spec else ((),) * array.ndim
            specs.append(assemble(array.shape, mesh, Placement(dims)))
    cuts = [Layout.of(spec).parts[at][0] for spec in specs]
    values = whole.with_tensors(list(map(take, whole.arrays, cuts)))
    attributes = _local_attributes(source, whole, specs, at)
    for position, arg in enumerate(whole.signature.args):
        values[position] = attributes.get(arg.name, values[position])
    yield values, (*cuts, repr(attributes))
    if source.kernel is None:
        yield from forward_calls(source, whole, specs, earlier_outputs, at)


def _local_attributes(
    sample: Sample, case: Case, specs: list[TensorSpec], at: Coordinate
) -> dict[str, Any]:
    """What the forward rule rewrites, if it has a body and takes ``specs`` as they are."""
    try:
        answer = sample.op.infer(*case.with_tensors(specs))
    except MissingBodyError:
        return {}
    if not answer.has_local_attrs:
        return {}
    is_kept = [s.dims for s in leaves(answer.inputs)] == [s.dims for s in specs]
    return answer.local_attrs(at) if is_kept else {}
