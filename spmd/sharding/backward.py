"""Call a backward op with what its forward op was given and gave."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.operands import leaves, refill
from ..core.signature import Arg
from ..op import Rule, op_of, registry_of
from .calls import OpCall, unpack


def gradient_rule(rule: Rule) -> Rule:
    registry, name = registry_of(rule), op_of(rule).name
    if registry is None or (gradient := registry.entries[name].backward) is None:
        raise SpmdError(f"{name} has no backward op that names a rule")
    return registry.get_rule(gradient)


class Backward:
    """Names come from the ``forward:`` line, which matches the forward op by position."""

    def __init__(self, rule: Rule) -> None:
        self.rule = gradient_rule(rule)
        op = op_of(self.rule)
        self._signature = signature = op.signature
        assert signature.forward is not None
        self._arguments = {
            arg.name: role
            for arg, role in zip(signature.tensors, signature.argument_roles())
            if role is not None
        }
        self._outputs = signature.output_roles()
        forward = {arg.name: i for i, arg in enumerate(signature.forward.attributes)}
        self._attributes = {
            arg.name: forward[arg.name]
            for arg in signature.attributes
            if arg.name in forward
        }
        known = {*self._arguments, *self._attributes, *op.defaults}
        unknown: list[Arg] = [
            *(arg for arg in signature.args if not (arg.name in known or arg.optional)),
            *(arg for arg, role in zip(signature.outputs, self._outputs) if not role),
        ]
        if unknown:
            raise SpmdError(
                f"{op.name}: its forward: line does not tell what '{unknown[0].name}' is."
                " Name it as the forward op's argument or output, or NAME_grad"
            )

    def saved(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> dict[str, Any]:
        """The entries of the forward call that the backward op takes, under its names."""
        sides = {"input": inputs, "output": outputs}
        return {
            name: sides[role.kind][role.position]
            for name, role in self._arguments.items()
            if role.kind in sides
        }

    def arguments(
        self, call: OpCall, saved: dict[str, Any], gradients: Sequence[Any]
    ) -> dict[str, Any]:
        """``gradients`` has an entry per output of the forward op."""
        named = {name: call.attributes[i] for name, i in self._attributes.items()}
        for name, role in self._arguments.items():
            named[name] = saved[name] if name in saved else gradients[role.position]
        return named

    def gradients(self, call: OpCall, returned: Any) -> list[Any]:
        """A gradient or None for each tensor of the forward call."""
        count = len(leaves(call.outline))
        numbers = refill(call.outline, range(count))
        found: list[Any] = [None] * count
        for role, entry in zip(self._outputs, unpack(self._signature, returned)):
            assert role is not None
            place = numbers[role.position]
            if place is None or entry is None:
                continue
            pairs = zip(place, entry) if isinstance(place, list) else [(place, entry)]
            for number, gradient in pairs:
                found[number] = gradient
        return found
