"""Where gradients lie when each device differentiates the kernel on its own shards.

A gradient is sharded as its tensor is. Otherwise replicated and partial trade places: a value
that every device used gets a share of its gradient from each, and a value that was summed over
the devices hands the same gradient to all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import LINEAR_KINDS, TensorSpec
from .exchanges import Exchanges


class Gradient(NamedTuple):
    """The placement of one tensor's gradient, and what to multiply each device's part by."""

    spec: TensorSpec
    scale: float


class Transposed(NamedTuple):
    """A gradient per tensor that is present, with lists spread out.

    Place and then scale each output's gradient before the local backward pass. Scale each
    gradient that comes out of it, and it lies as its entry in ``inputs`` says.
    """

    inputs: tuple[Gradient, ...]
    outputs: tuple[Gradient, ...]


def transpose(
    answer: Result, unread: Sequence[bool] = (), exchanges: Exchanges | None = None
) -> Transposed | None:
    """The gradients of an answer's tensors, or None if one is a partial that is not linear.

    No local gradient sees through a partial maximum. What is pending on the inputs whose
    values go ``unread`` does not matter.
    """
    inputs, outputs = leaves(answer.inputs), leaves(answer.outputs)
    for number in itertools.compress(itertools.count(), unread):
        inputs[number] = inputs[number].with_placement(inputs[number].dims)
    if exchanges:
        for number, spec in enumerate(outputs):
            # A merge ends in a sum over the devices, which hands each the same gradient.
            merged = dict.fromkeys(exchanges.merged_axes(number), "sum")
            outputs[number] = spec.with_placement(spec.dims, {**spec.partial, **merged})
    tensors = (*inputs, *outputs)
    if any(
        k not in LINEAR_KINDS for tensor in tensors for k in tensor.partial.values()
    ):
        return None
    # Over any other mesh dimension the devices do the same work, forward and backward.
    active = set().union(*map(_used, tensors))

    def gradient(tensor: TensorSpec, power: int) -> Gradient:
        averaged = [axis for axis, kind in tensor.partial.items() if kind == "avg"]
        count = math.prod(tensor.mesh.shape[axis] for axis in averaged)
        spec = tensor.with_placement(tensor.dims, sorted(active - _used(tensor)))
        return Gradient(spec, count**power)

    return Transposed(
        tuple(gradient(tensor, 1) for tensor in inputs),
        tuple(gradient(tensor, -1) for tensor in outputs),
    )


def _used(tensor: TensorSpec) -> set[int]:
    return set(tensor.partial).union(*tensor.dims)
