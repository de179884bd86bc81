"""The rule's best answer among those that DTensor can carry out.

DTensor's ``register_sharding`` takes strategies for one mesh dimension and combines them
freely, but sound ones can combine into a wrong one: 6 rows halve evenly, and not twice.
So the choice is made here, for the whole mesh, and DTensor is handed that one answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import engine
from ..core.result import Result
from ..core.spec import Placement, TensorSpec, flatten
from ..op import Op
from .converting import why_inexpressible


class LocalInput(NamedTuple):
    """One input tensor. An opaque one has a placement that no TensorSpec expresses.

    It is presented as replicated, and DTensor must then make it so.
    """

    spec: TensorSpec
    is_divisible: bool = True  # its dtype is floating or complex
    is_opaque: bool = False


def choose(op: Op, values: Sequence[Any], operands: Sequence[LocalInput]) -> Result:
    """``operands`` are the tensors among ``values``, with lists spread out."""
    attributes = {
        arg.name: tuple(value) if isinstance(value, list) else value
        for arg, value in zip(op.signature.args, values)
    }

    def is_feasible(result: Result) -> bool:
        inputs, outputs = flatten(result.inputs), flatten(result.outputs)
        if all(tensor == tensor.with_placement() for tensor in (*inputs, *outputs)):
            return True  # each device makes the very call
        return (
            not any(map(why_inexpressible, (*inputs, *outputs)))
            and all(map(_can_redistribute, operands, inputs))
            and _keeps_attributes(result, attributes)
        )

    return engine.choose(op.bind(values), is_feasible)


def _can_redistribute(operand: LocalInput, wanted: TensorSpec) -> bool:
    """Whether ``redistribute_local_tensor`` gets there, and keeps the value and dtype."""
    given = operand.spec
    if operand.is_opaque:
        return wanted == given
    begun = set(wanted.partial.items()) - set(given.partial.items())
    in_use = set(given.partial).union(*given.dims)
    for axis, kind in begun:
        # Only a replica becomes partial: for a sum by true division, for a product never.
        if axis in in_use or kind == "prod":
            return False
        if kind in ("sum", "avg") and not operand.is_divisible:
            return False
    # It may divide before it settles the others, and a product would repeat the divisor.
    together = Placement((), (*given.partial.items(), *begun))
    return not (begun and together.mixes_kinds())


def _keeps_attributes(result: Result, attributes: dict[str, Any]) -> bool:
    """DTensor passes the call's own attributes on every device."""
    if not result.has_local_attrs:
        return True
    return all(
        attributes.get(name) == value
        for coordinate in flatten(result.inputs)[0].mesh.coordinates()
        for name, value in result.local_attrs(coordinate).items()
    )
