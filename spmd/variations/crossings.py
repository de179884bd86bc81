"""Moves that cross each number that could be a threshold, as a size and as a value.

A kernel that changes at a threshold is split wrongly where the whole is on one side of it
and a piece on the other. The numbers come from the attributes and the kernel's constants.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import ml_dtypes
import numpy as np

from ..simulator.data import is_inexact
from .constants import Constants
from .laws import Counting, Distinct, Floats, Ints, Law, Verbatim
from .rare_values import corner, halves, plant
from .shape_moves import Attempts, changing
from .variant import Spot, Variant
from .walk import in_turn

# The sets of dimensions that may be split together. Cost is usually linear in those.
Cuts = Callable[[Variant], Sequence[Collection[Spot]]]

LONGEST = 140_000  # for a dimension that is split
LONGEST_WHOLE = 1100  # for another, in which the cost may be quadratic
MOST_ELEMENTS = 1_200_000
# A threshold that no constant shows lies between one of these sizes and an eighth of it.
_RUNGS = (136, 24, 1032)
_MULTIPLE = 8  # of a number, up to which a threshold that is derived from it is crossed
_GUESSES = 6  # at what else must change with a size
_MOST_NUMBERS = 16


class Crossings:
    """``cuts`` by default has no sets, so that no size passes LONGEST_WHOLE."""

    def __init__(self, constants: Constants, cuts: Cuts = lambda _: ()) -> None:
        self._constants, self._cuts = constants, cuts

    def sizes(self, variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        """Lengthen one dimension, until it or the number of elements passes a number."""
        counts = [int(n) for n in self._numbers(variant) if _may_count(n)]
        cuts = self._cuts(variant)
        ladders = []
        for tie in variant.ties:
            dims = [spot for spot in tie if spot.dim is not None]
            parts = {tuple(s for s in dims if s in cut): None for cut in cuts}
            for spots in filter(None, parts):
                sizes = [*_sizes_across(variant, spots, counts), *_RUNGS]
                ladders.append(_ladder(variant, spots, tie, sizes, LONGEST, rng))
            if dims and not any(parts):
                sizes = [*(n + 2 for n in counts), _RUNGS[0]]
                ladders.append(_ladder(variant, dims, tie, sizes, LONGEST_WHOLE, rng))
        return in_turn(ladders)

    def attributes(self, variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        """Move one attribute to the other side of the sizes, and of each constant."""
        sizes = sorted({n for s, n in variant.numbers.items() if s.dim is not None})
        constants = self._constants.numbers[:_MOST_NUMBERS]
        ladders = []
        for spot, old in variant.numbers.items():
            if spot.dim is None and sizes:
                near = (n + step for n in sizes[::-1] for step in (-1, 0, 1))
                beyond = (int(n) + d for n in constants if n > 2 for d in (1, 0, -1))
                news = dict.fromkeys([2, sizes[-1] + 1, *near, *beyond, 1])
                wanted = [n for n in news if n != old and 0 < n <= LONGEST_WHOLE]
                ladders.append([[variant.with_numbers({spot: n})] for n in wanted])
        for position, value in enumerate(variant.values):
            if isinstance(value, float):
                others = (n * factor for n in constants if n for factor in (2, 0.5, 1))
                alike = dict.fromkeys(float(n) for n in others if n * value >= 0)
                ladders.append([[variant.with_value(position, n)] for n in alike])
        return in_turn(ladders)

    def values(self, variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        """Put each number, and values beyond it, on one shard of one tensor."""
        numbers = self._numbers(variant)
        compared = {*self._constants.compared, *_attributes(variant)}
        ladders: list[Iterator[Attempts]] = []
        for spot, law in variant.tensors.items():
            if isinstance(law, Floats):
                laws = _floats_across(law, numbers, compared)
                changes = [{spot: new} for new in dict.fromkeys(laws)]
                ladders.append([variant.with_items(each)] for each in changes)
            elif 0 not in law.shape and _is_whole(law):
                # A raw kernel takes the -1 of a body's unknown size for an address.
                markers = _attributes(variant) if self._constants.is_raw else compared
                ladders.append(_sentinels(variant, spot, numbers, markers))
                if not self._constants.is_raw:
                    ladders.append(_ints_across(variant, spot, numbers, compared))
        return in_turn(map(list, ladders))

    def strings(self, variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        """Give a string attribute each alternative that the kernel's code names."""
        for position, arg in enumerate(variant.op.signature.args):
            value = variant.values[position]
            if arg.type == "str" and isinstance(value, str):
                for name, words in self._constants.choices:
                    if name == arg.name or value in words:
                        yield from ([variant.with_value(position, w)] for w in words)

    def _numbers(self, variant: Variant) -> list[float]:
        defaults = (variant.op.defaults.get(a.name) for a in variant.op.signature.args)
        stated = [n for n in defaults if isinstance(n, (int, float)) and abs(n) > 2]
        compared = self._constants.compared
        held = [n for n in self._constants.numbers if abs(n) > 2 or n in compared]
        held.sort(key=lambda n: n not in compared)
        found = dict.fromkeys([*_attributes(variant), *stated, *held[:_MOST_NUMBERS]])
        return [number for number in found if math.isfinite(number)]


def _attributes(variant: Variant) -> list[float]:
    whole = [n for spot, n in variant.numbers.items() if spot.dim is None]
    return [*whole, *(value for value in variant.values if isinstance(value, float))]


def _may_count(number: float) -> bool:
    """A float is a size only if it looks like one, as 4096.0 does and 10000.0 does not."""
    return number > 2 and (isinstance(number, int) or number % 64 == 0)


def _sizes_across(
    variant: Variant, spots: Sequence[Spot], counts: Sequence[int]
) -> Iterator[int]:
    """Just past each count, then well past it, then at it, where ``<`` and ``<=`` differ."""
    shapes = [(variant.tensors[s._replace(dim=None)].shape, s.dim or 0) for s in spots]
    others = [(*shape[:dim], *shape[dim + 1 :]) for shape, dim in shapes]
    rests = sorted(
        {math.prod(dims[:n]) for dims in others for n in (-1, None)} - {0, 1}
    )
    yield from (count + 2 for count in counts)
    yield from (count // rest + 2 for count in counts for rest in rests)
    yield from (_MULTIPLE * count for count in sorted(counts)[-1:] if count <= 4096)
    yield from (2 * count + 4 for count in counts if count <= LONGEST_WHOLE)
    yield from (n for count in counts for n in (count, count + 1) if n <= LONGEST_WHOLE)


def _ladder(
    variant: Variant,
    spots: Sequence[Spot],
    tie: Sequence[Spot],
    sizes: Sequence[int],
    longest: int,
    rng: random.Random,
) -> Iterator[Attempts]:
    """``spots`` take each size; failing that, the whole ``tie`` of equal numbers does."""
    old = variant.numbers[spots[0]]

    def attempts(size: int) -> Iterator[Variant | None]:
        multiples = dict.fromkeys([size, -(-size // old) * old, -(-size // 64) * 64])
        yield from (_slim(variant, dict.fromkeys(spots, n)) for n in multiples)
        # Other dimensions may cost their cube, which only a stated number is worth.
        may_spread = size <= LONGEST_WHOLE and size != max(_RUNGS)
        for n in list(multiples)[:2] if may_spread else ():
            yield from itertools.islice(changing(variant, tie, n, rng), _GUESSES)

    for size in dict.fromkeys(sizes):
        if 1 < size <= longest and size != old > 0:
            yield (v for v in attempts(size) if v and v.elements <= MOST_ELEMENTS)


def _slim(variant: Variant, sizes: dict[Spot, int]) -> Variant | None:
    """With these sizes, and if that is too large, with the other dimensions short."""
    changed = variant.with_numbers(sizes)
    if changed is None or changed.elements <= MOST_ELEMENTS:
        return changed
    dims = (
        spot for spot, n in variant.numbers.items() if spot.dim is not None and n > 2
    )
    return variant.with_numbers(dict.fromkeys(dims, 2) | sizes)


def _floats_across(
    law: Floats, numbers: Sequence[float], compared: Collection[float]
) -> Iterator[Law]:
    greatest = float(ml_dtypes.finfo(law.dtype).max)  # type: ignore[no-untyped-call]
    low, high = (-greatest, greatest) if law.is_open else (law.low, law.high)
    last = corner(law.shape)
    for number in numbers:
        beyond = [2.0 * number, -2.0 * number] if abs(number) > 1 else []
        exact = [float(number)] if number in compared else []
        for value in (*beyond, *exact):
            if low <= value <= high:
                yield plant(law, value, last)
    for number in numbers:
        size = abs(float(number))
        if law.is_open and 0 < 4 * size < greatest and not 0.5 <= size <= 2:
            under = replace(law, low=-size / 8, high=size / 8)
            yield plant(under, 2 * size, last)  # one shard alone passes it
            yield replace(law, low=-2 * size, high=2 * size)
        elif law.low < number < law.high and number in compared:
            yield plant(replace(law, high=float(number)), law.high, last)
            yield plant(replace(law, low=float(number)), law.low, last)


def _is_whole(law: Law) -> bool:
    if isinstance(law, Verbatim):
        return np.dtype(law.dtype).kind in "iu"
    return isinstance(law, (Ints, Counting, Distinct))


def _range_of(law: Law) -> range:
    if isinstance(law, Ints):
        return range(law.low, law.high)
    if isinstance(law, Distinct):
        return range(law.high)
    return range(int(law.recipe().min()), int(law.recipe().max()) + 1)


def _whole_numbers(numbers: Sequence[float], dtype: str) -> list[int]:
    least, greatest = _limits(dtype)
    return [int(n) for n in numbers if n == int(n) and least <= n < greatest]


def _sentinels(
    variant: Variant, spot: Spot, numbers: Sequence[float], compared: Collection[float]
) -> Iterator[Attempts]:
    """The numbers that may mark an element as special: inside the range, or negative."""
    law = variant.tensors[spot]
    span = _range_of(law)
    # A small number says little, so it may break neither a mask nor a structure.
    takes_small = isinstance(law, Ints) and span != range(2)
    for number in _whole_numbers(numbers, law.dtype):
        if number < -2:
            yield from _everywhere(variant, spot, number)
        elif number in compared and takes_small and (number < 0 or number in span):
            yield from _everywhere(variant, spot, number)
            if (
                number == span.start == 0 > _limits(law.dtype)[0]
            ):  # as in ``label >= 0``
                yield from _everywhere(variant, spot, -1)
        elif number < 0 and number in _attributes(variant):
            yield from _everywhere(variant, spot, number)


def _ints_across(
    variant: Variant, spot: Spot, numbers: Sequence[float], compared: Collection[float]
) -> Iterator[Attempts]:
    """The top of an index's range is the sample's choice, so these values pass it."""
    law = variant.tensors[spot]
    span = _range_of(law)
    is_permutation = isinstance(law, Distinct) and law.high == law.shape[-1]
    is_closed = is_permutation or span == range(2) or getattr(law, "totals", None)
    above = [
        n for n in _whole_numbers(numbers, law.dtype) if n > 2 and n + 1 >= span.stop
    ]
    for number in (n for n in above if not is_closed or n in compared):
        values = [number] if is_closed else [number + 1, number]
        yield from (
            _beyond(variant, spot, span.stop, n) for n in values if n not in span
        )
    if above and not is_closed:  # a threshold may be a multiple of a number
        far = min(_MULTIPLE * max(above) + 1, _limits(law.dtype)[1])
        yield _beyond(variant, spot, span.stop, far)


def _everywhere(variant: Variant, spot: Spot, value: int) -> Iterator[Attempts]:
    """In one element, and then in all of a shard."""
    law = variant.tensors[spot]
    for region in (corner(law.shape), *halves(law.shape)):
        yield [variant.with_items({spot: plant(law, value, region)})]


def _beyond(variant: Variant, spot: Spot, high: int, value: int) -> Attempts:
    """Plant an index of ``high`` or more, in a table that is lengthened for it if need be.

    A kernel may not check its indices, so a size that equals ``high`` grows unasked.
    """
    others = [[s for s in tie if s[:2] != spot[:2]] for tie in variant.ties]
    bounds = [tie for tie in others if tie and variant.numbers[tie[0]] >= high]
    bounds.sort(key=lambda tie: variant.numbers[tie[0]])
    own = variant.tensors[spot]
    calls = [variant.with_numbers(dict.fromkeys(tie, value + 1)) for tie in bounds[:3]]
    is_tied = bool(bounds) and variant.numbers[bounds[0][0]] == high
    calls.insert(1 if is_tied else 0, variant)
    for call in calls:
        if call is variant or (
            call and value < LONGEST and call.elements <= MOST_ELEMENTS
        ):
            yield call.with_items({spot: plant(own, value, corner(own.shape))})


def _limits(dtype: str) -> tuple[int, int]:
    """The range of the whole numbers that a dtype holds exactly."""
    if is_inexact(np.zeros(0, dtype)):
        greatest = 2 ** (ml_dtypes.finfo(dtype).nmant + 1)  # type: ignore[no-untyped-call]
        return -greatest, greatest
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
