"""Match a body's parameters to an op's arguments.

The generator calls this with parameters read by ``ast`` and the runtime with those of the
live function, so the two cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ..core.errors import RuleError
from ..core.signature import Signature, python_name


class Parameter(NamedTuple):
    """One parameter of a body: ``tensor``, ``*tensors``, ``attribute`` or ``**attributes``."""

    name: str
    kind: Literal["tensor", "tensors", "attribute", "attributes"]
    has_default: bool = False
    is_list: bool | None = None  # None where no annotation tells


class Binding(NamedTuple):
    """Positions in the op's argument list of what the body takes."""

    tensors: tuple[int, ...]
    attributes: tuple[tuple[str, int], ...]


def bind(
    parameters: Sequence[Parameter],
    signature: Signature,
    renamed: Mapping[str, str | None] | None = None,
) -> Binding:
    """Bind tensors by position and attributes by name, or raise RuleError with the cause.

    ``renamed`` gives the op's name for a body's attribute, or None to keep its default.
    """
    return Binding(
        _bind_tensors(parameters, signature),
        _bind_attributes(parameters, signature, renamed or {}),
    )


def renaming(
    local: Callable[[Any], Mapping[str, Any]], renamed: Mapping[str, str | None]
) -> Callable[[Any], Mapping[str, Any]]:
    """A body's ``local``, with the attributes under the op's names."""

    def under_own_names(device: Any) -> dict[str, Any]:
        given = local(device)
        kept = given.keys() - renamed.keys() - set(renamed.values())
        mapped = {own: given[k] for k, own in renamed.items() if own and k in given}
        return {k: v for k, v in given.items() if k in kept} | mapped

    return under_own_names


def _bind_tensors(
    parameters: Sequence[Parameter], signature: Signature
) -> tuple[int, ...]:
    op = signature.name
    positions = [i for i, arg in enumerate(signature.args) if arg.type == "Tensor"]
    gradients = [
        position
        for position, role in zip(positions, signature.argument_roles())
        if role is not None and role.kind == "output_grad"
    ]
    bound: list[int] = []
    for parameter in (p for p in parameters if p.kind == "tensor"):
        if any(python_name(a.name) == parameter.name for a in signature.attributes):
            raise RuleError(
                f"'{parameter.name}' is an attribute of {op}: put it after a '*'"
            )
        wants_gradient = bool(gradients) and parameter.name.endswith("_grad")
        left = [
            p for p in (gradients if wants_gradient else positions) if p not in bound
        ]
        if not left and parameter.has_default:
            return tuple(bound)
        if not left:
            raise RuleError(f"{op} has no tensor left for '{parameter.name}'")
        arg = signature.args[left[0]]
        if parameter.is_list not in (None, arg.is_list):
            wanted = "a list of tensors" if parameter.is_list else "one tensor"
            raise RuleError(
                f"'{parameter.name}' takes {wanted}, but {op} gives '{arg}'"
            )
        bound.append(left[0])
    left = [position for position in positions if position not in bound]
    if any(parameter.kind == "tensors" for parameter in parameters):
        return (*bound, *left)
    # A gradient's notation describes the forward op, so it need not see every tensor.
    if left and signature.forward is None:
        name = signature.args[left[0]].name
        raise RuleError(f"no parameter takes the tensor '{name}' of {op}")
    return tuple(bound)


def _bind_attributes(
    parameters: Sequence[Parameter],
    signature: Signature,
    renamed: Mapping[str, str | None],
) -> tuple[tuple[str, int], ...]:
    own = {a.name: i for i, a in enumerate(signature.args) if a.type != "Tensor"}
    taken = {*renamed, *renamed.values()}
    sources = {**{name: name for name in own if name not in taken}, **renamed}
    offered = {python_name(k): own[v] for k, v in sources.items() if v and v in own}
    wanted = [parameter for parameter in parameters if parameter.kind == "attribute"]
    for parameter in wanted:
        if parameter.name not in offered and not parameter.has_default:
            hint = f"{', '.join(offered)}; spmd_attrs maps names" if offered else "none"
            raise RuleError(
                f"{signature.name} has no attribute '{parameter.name}' (it has {hint})"
            )
    if any(parameter.kind == "attributes" for parameter in parameters):
        return tuple(offered.items())
    return tuple((p.name, offered[p.name]) for p in wanted if p.name in offered)
