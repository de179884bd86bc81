"""Other data for a sample, on which a wrong rule may show where it hid before."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..simulator.case import Case
from ..simulator.data import (
    Array,
    Recipe,
    is_coarse,
    is_inexact,
    magnitude,
    widened,
)
from ..simulator.ground_truth import GRADIENT, altered, draw, origins
from ..simulator.sample import Sample
from .constants import constants_of

_MOST_SENTINELS = 6
_Selects = Callable[[Array, Any], bool]  # takes an array and what it was drawn from
_NewValues = Callable[[Array, Any, np.random.Generator], Any]


class Alteration(NamedTuple):
    how: str  # completes "the sample's data, ..."
    selects: _Selects
    change: _NewValues | None = None  # None draws them again
    only: int | None = None  # the one array to change

    def applies(self, sample: Sample, case: Case) -> bool:
        if sample.forward and any(self.selects(a, GRADIENT) for a in case.arrays):
            return True
        while sample.forward is not None and case.forward is not None:
            sample, case = sample.forward, case.forward
        return any(map(self.selects, case.arrays, origins(sample)))

    def applied(self, sample: Sample, case: Case) -> Case:
        change = self.change
        if change is None:
            return draw(sample, [*case.seed, 1])
        rng = np.random.default_rng([*case.seed, *self.how.encode()])
        numbers = iter(range(2**31))

        def each(array: Array, origin: Any) -> Array:
            is_picked = self.only in (None, next(numbers))
            if not (is_picked and array.size and self.selects(array, origin)):
                return array
            with np.errstate(all="ignore"):
                new = change(widened(array), origin, rng)
                return np.asarray(
                    new, None if self.how == IN_FLOAT64.how else array.dtype
                )

        return altered(sample, case, each, self.how)


def _is_unbounded(array: Array, origin: Any) -> bool:
    """Whether an array may be rescaled. A stated range may be all that the kernel takes."""
    return isinstance(origin, Recipe) and origin.is_open and is_inexact(array)


def _is_float(array: Array, origin: Any) -> bool:
    return is_inexact(array) and origin is not GRADIENT


def _is_bounded(array: Array, origin: Any) -> bool:
    return (
        isinstance(origin, Recipe) and bool(origin.bounds) and array.dtype.kind != "c"
    )


def _is_given(array: Array, origin: Any) -> bool:
    return origin is not GRADIENT and not isinstance(origin, Recipe)


def _is_given_float(array: Array, origin: Any) -> bool:
    return is_inexact(array) and _is_given(array, origin)


def _is_counter(array: Array, origin: Any) -> bool:
    return array.size == 1 and array.dtype.kind in "iu" and origin is not GRADIENT


def _times(factor: float, selects: _Selects) -> Alteration:
    return Alteration(f"times {factor:g}", selects, lambda a, *_: a * factor)


def _within(low: float, high: float) -> Alteration:
    def change(array: Array, _: Any, rng: np.random.Generator) -> Array:
        return rng.uniform(low, high, array.shape)

    return Alteration(f"drawn between {low:g} and {high:g}", _is_float, change)


def _crowded(end: int, share: float) -> Alteration:
    """Move most values to one end of their range, to cross a threshold that lies near it."""

    def change(array: Array, origin: Recipe, rng: np.random.Generator) -> Array:
        assert origin.bounds is not None
        bound, near = origin.bounds[end], array
        if is_inexact(array):
            near = bound + (array - bound) * rng.uniform(0, 1e-3, array.shape)
        is_moved = rng.random(array.shape) < share
        return np.where(is_moved, near if is_inexact(array) else bound, array)

    how = f"{share:.0%} of them at the {('bottom', 'top')[end]} of their range"
    return Alteration(how, _is_bounded, change)


def _shuffled(array: Array, _: Any, rng: np.random.Generator) -> Array:
    return rng.permutation(array.ravel()).reshape(array.shape)


REDRAWN = Alteration("drawn again", lambda _, origin: isinstance(origin, Recipe))
IN_FLOAT64 = Alteration("in float64", lambda a, _: is_coarse(a), lambda a, *_: a)

# Tried in this order, for as long as some strategy lacks evidence. Those that stay within
# what the sample states come first.
REPAIRS = (
    Alteration(
        "with other gradients", lambda _, o: o is GRADIENT, lambda a, *_: a * 0.75
    ),
    Alteration(
        "times 0.75",
        _is_given_float,
        lambda a, *_: a * 0.75,
    ),
    Alteration("reversed", _is_given_float, lambda a, *_: np.flip(a)),
    *(_crowded(end, share) for share in (0.5, 0.9) for end in (1, 0)),
    Alteration("made positive", _is_float, lambda a, *_: abs(a)),
    Alteration("shuffled", _is_given, _shuffled),
    _within(-2, 2),
    _within(0.05, 0.95),
    _within(1.1, 4),
    *(_within(-bound, bound) for bound in (10, 100, 1e4, 1e7, 1e-4)),
    _within(-100, 0),
    Alteration(
        "mostly 0", _is_float, lambda a, _, rng: a * (rng.random(a.shape) < 0.3)
    ),
    Alteration("with counters raised", _is_counter, lambda a, *_: a + 1),
    Alteration("with counters halved", _is_counter, lambda a, *_: a // 2),
)


def routine(case: Case) -> Iterator[Alteration]:
    """The alterations that every sample gets, as a clip may hide at any one scale."""
    yield REDRAWN
    if case.differences:
        return  # too slow, and the forward op's own check has seen these
    yield IN_FLOAT64
    is_half = any(is_inexact(a) and a.itemsize <= 2 for a in case.arrays)
    yield _times(50 if is_half else 1e3, _is_unbounded)
    yield _times(0.02 if is_half else 1e-3, _is_unbounded)


def one_at_a_time(case: Case) -> Iterator[Alteration]:
    """Shrink each coarse input in turn, since in coarse floats one may drown another."""
    coarse = [i for i, array in enumerate(case.arrays) if is_coarse(array)]
    for i in coarse if len(coarse) > 1 and case.forward is None else ():
        shrunk = _times(1e-3 if case.arrays[i].itemsize <= 2 else 1e-6, _is_unbounded)
        yield shrunk._replace(how=f"with {case.names[i]} {shrunk.how}", only=i)


def rare(sample: Sample, case: Case) -> Iterator[Alteration]:
    """For an output that only a rare value moves: a count of ignored labels, a NaN flag."""
    constants = constants_of(sample.kernel)
    if case.forward is not None or constants.is_raw or sample.judge == "paddle":
        return
    whole = (value for value in case.values if type(value) is int)
    numbers = dict.fromkeys([*whole, *constants.numbers])
    for value in np.inf, np.nan:
        yield _last_is(value, _is_unbounded)
    for number in [n for n in numbers if type(n) is int][:_MOST_SENTINELS]:
        yield _last_is(number, functools.partial(_can_hold, number))


def _can_hold(number: int, array: Array, _: Any) -> bool:
    is_whole = array.dtype.kind in "iu"
    return is_whole and np.iinfo(array.dtype).min <= number <= np.iinfo(array.dtype).max


def _last_is(value: float, selects: _Selects) -> Alteration:
    def change(array: Array, *_: Any) -> Array:
        changed = array.copy()
        changed.flat[-1] = value
        return changed

    return Alteration(f"with {value} as the last value", selects, change)


def altered_alike(sample: Sample, case: Case, how: str) -> Case:
    """A new draw, altered as another was."""
    known = (*routine(case), *one_at_a_time(case), *REPAIRS, *rare(sample, case))
    found = next((each for each in known if each.how == how), None)
    return found.applied(sample, case) if found else case


def agrees(coarse: Array, precise: Array) -> bool:
    """Whether a float64 run is credible: a raw kernel may misread a dtype that it lacks."""
    if coarse.shape != precise.shape or is_coarse(precise):
        return False
    with np.errstate(all="ignore"):
        gap = magnitude(widened(coarse) - precise) if is_inexact(coarse) else 0
    return gap <= 0.25 * magnitude(coarse)
