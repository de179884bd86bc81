"""Which outputs depend on which inputs: change some, run the kernel, and see what moves."""

from __future__ import annotations

import numpy as np

from ...core.operands import leaves
from ...simulator.data import Array, is_inexact, widened
from .observations import CallObserver, Observation
from .trials import Cut


def reach(seen: Observation, cut: Cut, end: int, observer: CallObserver) -> int | None:
    """How far along a factor the outputs change when the inputs do at ``end``, 0 or -1.

    None if the change reaches the other end, or the kernel fails.
    """
    inputs = [[array.copy() for array in arrays] for arrays in seen.inputs]
    for operand, element, dim in cut.dims:
        if operand < len(inputs) and is_inexact(inputs[operand][element]):
            edge = np.moveaxis(inputs[operand][element], dim, 0)
            edge[end] = 3 * abs(edge[end]) + 3 * seen.magnitude
    outputs = observer.outputs_of(seen.case.with_tensors(leaves(inputs)))
    if outputs is None:
        return None
    moved = np.zeros(cut.size, bool)
    for operand, element, dim in cut.dims:
        if operand >= len(inputs):
            old = seen.outputs[operand - len(inputs)][element]
            new = leaves([outputs[operand - len(inputs)]])[element]
            if new.shape != old.shape:
                return None
            moved |= np.moveaxis(new != old, dim, 0).reshape(cut.size, -1).any(1)
    farthest = int(np.flatnonzero(moved[::-1] if end else moved).max(initial=0))
    return farthest if farthest < cut.size - 1 else None


def lies_between_halves(seen: Observation, cut: Cut, observer: CallObserver) -> bool:
    """Whether the first output is, element by element, between those of a factor's halves."""
    halves: list[Array] = []
    for start, stop in ((0, cut.size // 2), (cut.size // 2, cut.size)):
        inputs = [list(arrays) for arrays in seen.inputs]
        for operand, element, dim in cut.dims:
            if operand < len(inputs):
                array = inputs[operand][element]
                step = array.shape[dim] // cut.size
                inputs[operand][element] = array.take(
                    range(start * step, stop * step), dim
                )
        outputs = observer.outputs_of(seen.case.with_tensors(leaves(inputs)))
        halves += map(widened, leaves(outputs or ())[:1])
    whole = widened(leaves(seen.outputs)[0])
    if len(halves) < 2 or any(half.shape != whole.shape for half in halves):
        return False
    is_inside = (np.minimum(*halves) < whole) & (whole < np.maximum(*halves))
    return bool(is_inside.all())
