"""How ``check=True`` compares a sharded call's results with one device's.

Real calls have coarse floats and long sums, which shards add up in another order. So the
bound is loose beside the verifier's, and a result beyond it is compared with the kernel's own
noise before it counts as wrong.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Values = np.ndarray[Any, Any]

_NOISE_MARGIN = 16  # times the usual change that a nudge makes
_MASKED = 1e4  # times the small elements: a greater value is a mask, and sets no scale


class Compared(NamedTuple):
    """One whole result, such as ``output 'out'``. Floats are widened to 32 bits or more."""

    name: str
    found: Values
    expected: Values


def nudge(epsilon: float) -> float:
    """What to multiply float inputs by, so that the kernel rounds otherwise but ties stay."""
    return 1 + min(2 * epsilon, 2**-7)


def first_difference(
    results: Sequence[Compared],
    epsilon: float,
    nudged: Callable[[], Sequence[Values]] | None = None,
) -> str | None:
    """Describe the first result that is not one device's, if any is not.

    ``epsilon`` is that of the coarsest float in the call. ``nudged`` gives one device's results
    again, from inputs times ``nudge(epsilon)``. It is called only if a result is in doubt.
    """
    again = nudged and functools.cache(nudged)
    for number, (name, found, expected) in enumerate(results):
        if found.shape != expected.shape:
            return f"{name} has shape {found.shape}, where one device gives {expected.shape}"
        wrong = _beyond(found, expected, epsilon, 0.0)
        if wrong.any() and again and again()[number].shape == expected.shape:
            other = again()[number]
            noise = _noise(other, expected)
            wrong = _beyond(found, expected, epsilon, noise)
            # Rounding tips a few elements over a step, as in a quantiser or ReLU's gradient.
            tipped = _beyond(other, expected, epsilon, noise).sum()
            if wrong.sum() <= min(2 * tipped, wrong.size // 100):
                continue
        if wrong.any():
            index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            return (
                f"{name} differs in {wrong.sum()} of {wrong.size} elements. At {list(index)}"
                f" it is {found[index]!s}, where one device gives {expected[index]!s}"
            )
    return None


def failure(call: str, placed: str, difference: str) -> str:
    """The message for a call, and the placements that it ran on."""
    return (
        f"{call} fails its check. Run on {placed}, {difference}. The rule does not hold for"
        " this kernel on this call: mend the body, and add such a call to its samples"
    )


def _beyond(found: Values, expected: Values, epsilon: float, noise: float) -> Values:
    differs = np.asarray(found != expected)
    if expected.dtype.kind not in "fc" or not differs.any():
        return differs
    relative = min(math.sqrt(epsilon), max(4 * epsilon, 0.02))
    with np.errstate(all="ignore"):
        allowed = relative * (abs(expected) + _scale(expected)) + noise
        is_close = np.isfinite(expected) & (abs(found - expected) <= allowed)
    return np.asarray(differs & ~is_close & ~(np.isnan(found) & np.isnan(expected)))


def _scale(values: Values) -> float:
    """The size of an ordinary element, which is what rounding in a sum is relative to."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if not sizes.size:
        return 0.0
    ordinary = sizes[sizes / _MASKED <= np.quantile(sizes, 0.1, method="lower")]
    return float(ordinary.mean(dtype=np.float64))


def _noise(other: Values, expected: Values) -> float:
    if expected.dtype.kind not in "fc":
        return 0.0
    with np.errstate(all="ignore"):
        gaps = np.asarray(abs(other - expected))
    gaps = gaps[np.isfinite(gaps)]
    return _NOISE_MARGIN * float(np.median(gaps)) if gaps.size else 0.0
