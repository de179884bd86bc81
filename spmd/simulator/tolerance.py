"""How far a value may be from the kernel's on the whole tensors, and still be right."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .data import Array, epsilon, is_inexact, magnitude, smallest, typical, widened

_ULPS = 4
_NEGLIGIBLE = 1e-12  # of the output's scale: float64 kernels seldom round by more
_UNDERFLOW = 1e-30  # where a kernel that has float32 inside runs out of digits
_OUTLIER = 1e3  # times the median: a greater value is a mask, and sets no scale
_TAME = 11  # the exp of a smaller input is finite, even in float16
_MOST = 0.04  # that is granted unseen, however coarse the floats


class Tolerance:
    """One output's tolerance. It is tight, and rounding.py looks closer at what exceeds it.

    ``stated`` is the samples' own tolerance, both relative and absolute. ``differences``
    counts the finite differences that were taken. ``is_lenient`` is for data that the
    verifier made up, on which a kernel may overflow and a stated tolerance may not suit.
    """

    def __init__(
        self,
        whole: Array,
        inputs: Sequence[Array],
        stated: float | None,
        differences: int,
        is_lenient: bool,
    ) -> None:
        self.stated, self._inputs = stated, inputs
        self.is_lenient = is_lenient
        self.is_exact = not is_inexact(whole)
        self.scale = (
            0 if self.is_exact else min(magnitude(whole), _OUTLIER * typical(whole))
        )
        self.epsilon = max(map(epsilon, (whole, *inputs)))
        # The rounding that a closer look has shown, by whether sums are reordered.
        self.noise = {False: 0.0, True: 0.0}
        self._tiny = max(_ULPS * smallest(whole), _UNDERFLOW if is_lenient else 0)
        self._least = _NEGLIGIBLE
        if differences:
            self._least = min(30 * self.epsilon ** ((2 / 3) ** differences), _MOST)
        terms = max((a.size for a in inputs), default=1) / max(whole.size, 1)
        self._summing = min(self.epsilon * (_ULPS + 2 * math.sqrt(terms)), _MOST)

    def exceeded(
        self, actual: Array, expected: Array, shares: Sequence[Array] = ()
    ) -> Array | None:
        """Where ``actual`` is wrong, if anywhere.

        An answer that reorders sums gives the ``shares`` that ``actual`` was made of.
        """
        if self.is_exact:
            wrong = np.asarray(actual != expected)
            return wrong if wrong.any() else None
        actual, expected = widened(actual), widened(expected)
        with np.errstate(all="ignore"):
            # An infinity makes NaN here, and takes the long way.
            gaps = abs(actual - expected)
            if self.stated is None and gaps.max(initial=0) <= self.scale * self._least:
                return None
            right = gaps - self._allowed(expected, shares) <= 0
            if right.all():
                return None
            if self.is_lenient and (shares or self._may_overflow):
                right |= ~(np.isfinite(actual) & np.isfinite(expected))
            elif self.is_lenient:
                # An infinity is a mask here, and must lie where it did.
                right |= np.isnan(actual) | np.isnan(expected)
            right |= (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        return None if right.all() else np.asarray(~right)

    @functools.cached_property
    def _may_overflow(self) -> bool:
        floats = filter(is_inexact, self._inputs)
        return not all((abs(widened(array)) < _TAME).all() for array in floats)

    def tells_apart(self, first: Array, second: Array) -> bool:
        """Whether some finite value of one could not pass for the other's."""
        if first.shape != second.shape:
            return True
        wrong = self.exceeded(first, second, [first])
        if wrong is None or self.is_exact:
            return wrong is not None
        return bool((wrong & np.isfinite(first) & np.isfinite(second)).any())

    def _allowed(self, expected: Array, shares: Sequence[Array]) -> Any:
        size = abs(expected)
        allowed = size * (_ULPS * self.epsilon) + (
            self._tiny + self.noise[bool(shares)]
        )
        if shares:
            scale = self.scale + sum(abs(widened(share)) for share in shares)
            allowed += scale * (self._least + self._summing)
        else:
            allowed += self.scale * self._least
        if self.stated is None:
            return allowed
        stated = self.stated * (1 + size)
        # No stated tolerance can ask that a sum be the same in any order.
        return np.maximum(stated, allowed) if shares or self.is_lenient else stated
