"""The closer look at a difference just beyond the tolerance: is it the kernel's rounding?

No formula bounds that for any kernel: it may cancel, or round to fewer bits inside. So the
kernel is run again in float64, or on inputs that differ in their last bits.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .data import Array, magnitude, widened
from .layout import Layout, Partition, take
from .recombination import Mismatch, check_shapes, combined, run_devices, shares_of
from .simulation import ComparedOutput, Simulation

_NUDGES = 5


def is_rounding(
    simulation: Simulation,
    partition: Partition,
    output: ComparedOutput,
    layout: Layout,
    mismatch: Mismatch,
    holds_in: Callable[[Simulation], bool],
) -> bool:
    """``holds_in`` tells whether the same claim holds in another simulation."""
    tolerance = output.tolerance
    reorders = partition.reorders_sums or bool(layout.placement.partial)
    is_strict = tolerance.stated is not None and not tolerance.is_lenient
    if mismatch.wrong is None or (is_strict and not reorders):
        return False
    precise = simulation.in_float64
    if precise and not holds_in(precise):
        return False
    if precise and reorders:  # however great: a long sum in bfloat16 stops growing
        return True
    if tolerance.is_exact:
        return False
    assert mismatch.actual is not None and mismatch.expected is not None
    error = _difference(mismatch.actual, mismatch.expected)[mismatch.wrong]
    if not np.isfinite(error).all():
        return False
    if magnitude(error) <= 4 * _shift(output, precise):
        return True  # the whole's own values are no better
    scale = max(map(magnitude, (output.whole, *simulation.case.arrays)))
    if magnitude(error) > scale * min(max(100 * tolerance.epsilon**0.5, 1e-3), 0.25):
        return False
    if reorders and magnitude(error) <= 4 * max(
        _shift(output, other) for other in simulation.jittered
    ):
        return True  # the last bits of the inputs decide as much
    # A wrong answer is as wrong on nearly the same data, where roundings fall otherwise.
    for number in range(1, _NUDGES + 1):
        nudged = simulation.nudged(number)
        other = nudged and _error_in(nudged, partition, output, layout, mismatch)
        if other is not None and abs(other - error).sum() > abs(error).sum() / 4:
            seen = tolerance.noise[reorders]
            tolerance.noise[reorders] = max(seen, 2 * magnitude(error))
            return True
    return False


def _counterpart(
    output: ComparedOutput, other: Simulation | None
) -> ComparedOutput | None:
    for theirs in other.outputs if other else ():
        if theirs.name == output.name and theirs.whole.shape == output.whole.shape:
            return theirs
    return None


def _shift(output: ComparedOutput, other: Simulation | None) -> float:
    """How far an output's whole values are from what they are in another simulation."""
    theirs = _counterpart(output, other)
    return 0 if theirs is None else magnitude(_difference(theirs.whole, output.whole))


def _error_in(
    other: Simulation,
    partition: Partition,
    output: ComparedOutput,
    layout: Layout,
    mismatch: Mismatch,
) -> Array | None:
    """The error in another simulation, at the places where ``mismatch`` is wrong."""
    assert mismatch.wrong is not None
    replica = next(r for r in layout.replicas if r.devices[-1] == mismatch.device)
    theirs = _counterpart(output, other)
    runs = run_devices(other, partition, replica.devices)
    if theirs is None or isinstance(runs, Mismatch):
        return None
    shares = shares_of(theirs, replica, runs)
    if check_shapes(theirs, replica, shares):
        return None
    error = _difference(combined(shares, layout), take(theirs.whole, replica.bounds))
    return np.asarray(error[mismatch.wrong])


def _difference(actual: Array, expected: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(widened(actual) - widened(expected))
