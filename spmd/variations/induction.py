"""From a sample's tensor to the law of its values."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..simulator.data import ANY_FLOATS, Array, Recipe, is_inexact, realise
from .laws import Bools, Counting, Distinct, Floats, Ints, Law, Verbatim
from .traits import DISTINCT_ROWS, Trait, traits_of

_DRAWS = 24  # a trait of so many draws is no accident
_ENOUGH_VALUES = 100_000


def exactly(value: Any, sizes: Collection[int], seed: Sequence[int]) -> Verbatim:
    """A recipe or fixed data as it is. ``sizes`` are those of the call's tensors."""
    traits: frozenset[Trait] = frozenset()
    totals: set[int] = set()
    if _bounds(value):  # independent values have no structure
        first = realise(value, False, np.random.default_rng(seed))
    else:
        first, *_ = draws = _draws(value, seed)
        traits = frozenset.intersection(*map(traits_of, draws))
        if first.dtype.kind in "iu" and first.ndim == 1 and first.size > 1:
            is_rising = ("rising", -1) in traits
            ends = [{a.sum(), a[-1] if is_rising else 0} for a in draws]
            totals = set(sizes).intersection(*ends) - {0, 1}
    return Verbatim(
        first.shape, first.dtype.name, first.tobytes(), value, traits, frozenset(totals)
    )


def generalised(given: Verbatim) -> Law:
    """The simplest law that keeps the structure of the values, or else the values."""
    if counting := _counting(given):
        return counting
    if given.totals:
        return given
    if not given.traits:
        return plain(given, strict=True) or given
    is_distinct = given.traits - {("distinct", 0)} == {DISTINCT_ROWS}
    if is_distinct and ("distinct", 0) not in given.traits:
        values = np.stack(_draws(given.origin))
        if values.min() >= 0 and values.max() < _ENOUGH_VALUES:
            return Distinct(given.shape, given.dtype, int(values.max()) + 1)
    return given


def plain(given: Verbatim, strict: bool = False) -> Law | None:
    """Independent values in the same range. ``strict`` refuses to lose infinities."""
    shape, dtype, kind = given.shape, given.dtype, np.dtype(given.dtype).kind
    if (bounds := _bounds(given.origin)) and kind != "b":
        low, high = bounds
        if _is_whole(given):
            return Ints(shape, dtype, int(low), int(high) + 1)
        return Floats(shape, dtype, low, high, given.origin.is_open)
    values = np.concatenate([array.ravel() for array in _draws(given.origin)])
    if kind in "OSU" or not values.size:
        return None
    if kind == "b":
        return Bools(shape, dtype, min(max(round(float(values.mean()), 1), 0.1), 0.9))
    if kind in "iu":
        seen = np.unique(values).tolist()
        is_marked = len(seen) > 1 and seen[0] < 0 <= seen[1] and seen[0] + seen[-1] != 0
        if is_marked and seen[-1] < _ENOUGH_VALUES:
            return Ints(shape, dtype, 0, seen[-1] + 1, seen[0])
        top = min(seen[-1] + (1 if strict or len(seen) > 1 else 2), np.iinfo(dtype).max)
        return Ints(shape, dtype, seen[0], max(top, seen[0] + 1))
    return _of_floats(given, values.real.astype(float), strict)


def _of_floats(given: Verbatim, values: Array, strict: bool) -> Law | None:
    shape, dtype = given.shape, given.dtype
    finite = values[np.isfinite(values)]
    if not finite.size or finite.min() == finite.max():
        size = abs(float(finite[0])) if finite.size else 0.0
        return None if strict else Floats(shape, dtype, size / 2, size * 1.5 or 1.0)
    if strict and finite.size < values.size:
        return None
    least, greatest = float(finite.min()), float(finite.max())
    if strict and (finite == finite.round()).all():
        is_few = greatest - least < 99
        return Ints(shape, dtype, int(least), int(greatest) + 1) if is_few else None
    law = Floats(shape, dtype, *_rounded(least, greatest))
    # Drawn values that stop at an edge, unlike normal ones, were drawn from a range.
    has_tails = abs(finite).max() > 1.2 * np.quantile(abs(finite), 0.95)
    if least < 0 < greatest and (has_tails or not isinstance(given.origin, Recipe)):
        is_usual = 1 < max(-least, greatest) < 5
        low, high = ANY_FLOATS if is_usual else (law.low, law.high)
        return replace(law, low=low, high=high, is_open=True)
    return law


def _is_whole(given: Verbatim) -> bool:
    """``floats(low=0, high=1)`` and ``ints(high=2, dtype="float32")`` have like bounds."""
    if given.origin.is_open or not is_inexact(given.recipe()):
        return not given.origin.is_open
    values = np.stack(_draws(given.origin, most=4)).real.astype(float)
    return bool((values == values.round()).all() and abs(values).max(initial=0) < 128)


def _counting(given: Verbatim) -> Counting | None:
    if ("rising", -1) not in given.traits or isinstance(given.origin, Recipe):
        return None
    values = given.recipe()
    first = float(values.flat[0])
    law = Counting(given.shape, given.dtype, int(first) if math.isfinite(first) else 0)
    is_alike = given.shape[-1] > 2 and np.array_equal(values, law.recipe())
    return law if is_alike else None


def _bounds(value: Any) -> tuple[float, float] | None:
    return value.bounds if isinstance(value, Recipe) else None


def _draws(value: Any, seed: Sequence[int] = (0,), most: int = 10**3) -> list[Array]:
    rng = np.random.default_rng(seed)
    first: Array = realise(value, False, rng)
    if not isinstance(value, Recipe):
        return [first]
    wanted = _DRAWS * (1 + 16 // max(first.size, 1))
    count = min(wanted, most, _ENOUGH_VALUES // (first.size + 1))
    others = (realise(value, False, rng) for _ in range(count))
    return [first, *(array for array in others if array.shape == first.shape)]


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Bounds as a person would write them, which keep their signs."""
    digits = 1 - math.floor(math.log10(high - low))

    def tidy(bound: float) -> float:
        return round(bound, digits) or float(f"{bound:.1g}")

    return tidy(low), tidy(high)
