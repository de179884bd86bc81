"""The arguments that a torch op's schema says it writes, which count as ``mutates``."""

from __future__ import annotations

from collections.abc import Mapping

from ...core.operands import leaves, refill
from ...core.signature import Kernel, Signature
from ...engine import BoundCall
from ...sharding.plan import Plan, used_axes
from ...sharding.shortfalls import Shortfall
from ..schema import read_schema, sole_overload

_WRITTEN_APART = Shortfall(
    "the devices would write different values to an argument that they share",
    "Name it in the notation's mutates=, and in reduce= how their values combine",
)


class SchemaWrites:
    """``outputs`` has the position of each written tensor argument, and the output that it is."""

    def __init__(self, outputs: Mapping[int, int | None]) -> None:
        self._outputs = outputs

    @classmethod
    def of_kernel(cls, kernel: Kernel, signature: Signature) -> SchemaWrites:
        """The kernel takes the op's arguments by position."""
        if (overload := sole_overload(kernel)) is None:
            return cls({})
        schema = read_schema(overload)
        return cls(
            {
                signature.tensors.index(arg): schema.returned_as(parameter)
                for arg, parameter in zip(signature.args, schema.parameters)
                if parameter.is_written and arg.type == "Tensor"
            }
        )

    def numbers(self, call: BoundCall) -> list[int]:
        """Among the call's tensors, with lists spread out."""
        return self._numbers(call, list(self._outputs))

    def declare(self, call: BoundCall) -> BoundCall:
        """The call with ``mutates`` for those that are no outputs, if its notation can say so."""
        hidden = [
            position for position, output in self._outputs.items() if output is None
        ]
        numbers = set(self._numbers(call, hidden)).difference(call.written)
        if not numbers or call.stated is not None or call.is_transposed:
            return call
        return call.writing(numbers)

    def obstacle(self, plan: Plan) -> Shortfall | None:
        """A written argument must lie after the call as it does before."""
        answer = plan.answer
        for position, output in self._outputs.items():
            numbers = set(self._numbers(plan.call, [position])).difference(plan.written)
            if numbers and output is not None and answer.outputs[output] is not None:
                if answer.outputs[output] != answer.inputs[position]:
                    return _WRITTEN_APART
            else:
                for spec in map(plan.inputs.__getitem__, numbers):
                    if spec.partial or used_axes(spec) != plan.active:
                        return _WRITTEN_APART
        return None

    @staticmethod
    def _numbers(call: BoundCall, positions: list[int]) -> list[int]:
        each = refill(call.entries, range(len(call.tensors))) if positions else []
        return leaves(each[position] for position in positions)
