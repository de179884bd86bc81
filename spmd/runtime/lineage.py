"""What a body's tensor parameters mean, where one body serves an op and its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ..core.errors import MissingBodyError
from ..core.signature import Role, Signature
from ..engine import Frame, ParameterPositions, trace
from .binding import Binding
from .body import BodyFunction, parameters


class Relative(Protocol):
    """What this module reads of an ``Op``, and of the ops that it differentiates."""

    signature: Signature

    @property
    def parent(self) -> Relative | None: ...
    @property
    def bound(self) -> tuple[BodyFunction, Binding]: ...
    @property
    def body_file(self) -> str | None: ...
    @property
    def frame(self) -> Frame: ...


def frame_of(op: Relative) -> Frame:
    own, forward = _tensor_names(op)
    earlier, before = [], op.parent
    while before and before.signature.forward and before.signature not in earlier:
        earlier.append(before.signature)
        before = before.parent
    if not (op.parent and earlier and _shares_body(op, op.parent)):
        return Frame(op.signature, own, forward, earlier)
    # The parent has the same body, so the notation describes the same op for both.
    theirs = op.parent.frame.operands
    return Frame(op.signature, own, theirs.forward, earlier, theirs.depth + 1)


def stand_ins(op: Relative) -> list[list[int]] | None:
    """The arguments that can fill each parameter of a body written for an earlier gradient.

    An argument can if it has the shape of the tensor that the parameter takes in that earlier
    op. The best comes first. There are none to find if the body was written for this op.
    """
    operands, first = op.frame.operands, op
    for _ in range(operands.depth):
        first = first.parent or first
    if first is op:
        return None
    ours = _slots(op.signature, trace(operands.chain[: operands.depth + 1]).arguments)
    theirs = _slots(first.signature, first.signature.argument_roles())
    return [
        [p for slot in (theirs[taken], ("input", i)) for p in ours if ours[p] == slot]
        or list(op.bound[1].tensors[i : i + 1])
        for i, taken in enumerate(first.bound[1].tensors)
    ]


def _slots(signature: Signature, roles: Sequence[Role | None]) -> dict[int, object]:
    """For each tensor argument's position, the forward op's tensor that has its shape."""
    slots = (
        role and (role.kind.removesuffix("_grad"), role.position) for role in roles
    )
    return dict(zip(_tensor_positions(signature), slots))


def _tensor_names(op: Relative) -> tuple[ParameterPositions, ParameterPositions]:
    """The tensor that each parameter names: among the op's, and among its forward op's."""
    (body, binding), signature = op.bound, op.signature
    taken = parameters(body)
    names = [p.name for p in taken if p.kind == "tensor"]
    in_order = tuple((name, position) for position, name in enumerate(names))
    if signature.forward is None:
        return in_order, ()
    own = tuple(zip(names, map(_tensor_positions(signature).index, binding.tensors)))
    roles = signature.argument_roles()
    by_role = tuple(
        (name, role.position)
        for name, position in own
        if (role := roles[position]) and role.kind.startswith("input")
    )
    # A body that could serve the forward op is written in that op's order, though the
    # gradient op may hand it other tensors: softmax's x is then the output. Only a user's
    # body for the gradient alone, which spells that op's names, means those very tensors.
    takes_rest = any(parameter.kind == "tensors" for parameter in taken)
    fits_forward = takes_rest or len(names) >= len(signature.forward.tensors)
    if not fits_forward or any(name.endswith("_grad") for name in names):
        return own, by_role
    is_spelt_alike = len(by_role) == len(names) and all(
        name == signature.tensors[position].name for name, position in own
    )
    is_own = op.body_file is not None and not (
        op.parent and _shares_body(op, op.parent)
    )
    return own, by_role if is_spelt_alike and is_own else in_order


def _shares_body(op: Relative, parent: Relative) -> bool:
    try:
        return parent.bound[0] is op.bound[0]
    except MissingBodyError:
        return False


def _tensor_positions(signature: Signature) -> list[int]:
    return [i for i, arg in enumerate(signature.args) if arg.type == "Tensor"]
