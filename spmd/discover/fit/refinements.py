"""Special cases that have strategies of their own, but that random calls seldom hit.

A kernel that pads its last block takes any size, so its blocks show only where the size is
a multiple. The heads of a query and a key are independent to a rotary embedding, but can be
split together only where one divides the other. A norm can be split only for a few orders.
"""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...simulator.data import Array
from ...variations import Variant
from ...variations.shape_moves import Attempts, changing
from ...variations.variant import Spot
from ..body.emitter import source_of
from ..body.expressions import Expr, Or, parameter, size_of
from ..body.guards import Forbidden
from ..observe.observations import Observation, arguments_of
from .branches import BodyFit, Selector
from .compounds import improvable
from .formulas import Formula, constant
from .labels import Labelling
from .notations import NotationFit
from .restrictions import Aspect, Restriction
from .sizes import integer_attributes

_ORDERS = (0.0, 1.0, math.inf, -math.inf)
_MOSTLY = 0.75
_SMALLEST_BLOCK = 4  # among a kernel's constants


class Refinement(NamedTuple):
    """``move`` leads from a call into the case. The body gains a selector or a restriction."""

    move: Callable[[Variant, random.Random], Iterator[Attempts]]
    change: Selector | Restriction


class _InputSize(NamedTuple):
    """Of the tensor argument at ``position``."""

    position: int
    dim: int
    size: Expr

    def spot_in(self, call: Variant) -> Spot | None:
        law = call.tensors.get(Spot(self.position))
        if law is None or not -len(law.shape) <= self.dim < len(law.shape):
            return None
        return Spot(self.position, None, self.dim % len(law.shape))


_Multiple = tuple[_InputSize, Expr]  # a dimension, and what is to divide its size


def refinements(
    fit: BodyFit, examples: Sequence[Observation], constants: Sequence[float]
) -> Iterator[Refinement]:
    """``constants`` are the numbers in the kernel's code."""
    for found in fit.branches.values():
        shown = [n for n, seen in enumerate(found.labels.seen) if seen in examples]
        if not shown:
            continue
        for multiple in _groups(found, shown):
            yield Refinement(
                _to_multiples([multiple]), _requiring(found.labels, multiple)
            )
        blocks = list(_blocks(found, shown, constants))
        joint = list(
            {dimension: (dimension, by) for dimension, by in blocks[::-1]}.values()
        )
        for some in dict.fromkeys(
            [tuple(joint[::-1]), *((block,) for block in blocks)]
        ):
            if some:
                ragged = (
                    (dimension.size % by).compare("!=", 0) for dimension, by in some
                )
                yield Refinement(
                    _to_multiples(some), Selector(functools.reduce(Or, ragged))
                )
    yield from _orders(examples[0].variant, fit)


def _groups(found: NotationFit, shown: list[int]) -> Iterator[_Multiple]:
    """One size that is a multiple of another in the samples, though a kernel takes others.

    Either is split with the other's outputs repeated, or few calls are exceptions.
    """
    labels = found.labels
    for whole, part in itertools.permutations(improvable(labels, found.splits), 2):
        sizes, divisors = labels.sizes[whole], labels.sizes[part]
        is_reverse = whole > part and (sizes == divisors)[shown].all()
        if is_reverse or not _is_case(sizes, divisors, shown):
            continue
        telling = divisors > 1
        is_usual = (
            sizes[telling] % divisors[telling] == 0
        ).sum() > _MOSTLY * telling.sum()
        first, second = _dimension(labels, whole), _dimension(labels, part)
        if first and second and (is_usual or {whole, part} <= found.splits.keys()):
            yield first, second.size


def _blocks(
    found: NotationFit, shown: list[int], constants: Sequence[float]
) -> Iterator[_Multiple]:
    """A whole dimension that the samples fill with several blocks of a known size."""
    labels = found.labels
    numbers = [n for n in constants if type(n) is int and n >= _SMALLEST_BLOCK]
    known = [
        *integer_attributes(labels),
        *(constant(int(n), len(labels.seen)) for n in numbers),
    ]
    for letter in set(improvable(labels, found.splits)).intersection(found.whole):
        sizes, dimension = labels.sizes[letter], _dimension(labels, letter)
        counted = [
            b
            for b in (*known, *_ratios(labels, sizes, shown))
            if _is_counted(labels, sizes, b)
        ]
        for block in counted[:1] or known:
            is_several = (block.values[shown] > 1).all() and (sizes > block.values)[
                shown
            ].any()
            if dimension and is_several and _is_case(sizes, block.values, shown):
                yield dimension, block.expression


def _ratios(labels: Labelling, sizes: Array, shown: list[int]) -> Iterator[Formula]:
    for other in labels.sizes:
        if (other[shown] > 0).all() and (
            ratio := sizes[shown[0]] // other[shown[0]]
        ) > 1:
            yield constant(int(ratio), len(sizes))


def _is_counted(labels: Labelling, sizes: Array, block: Formula) -> bool:
    """Whether some other dimension has an element for each block, the last one included."""
    counts = -(-sizes // np.maximum(block.values, 1))
    is_other = (counts != sizes).any()
    return bool(is_other and any((counts == other).all() for other in labels.sizes))


def _is_case(sizes: Array, divisors: Array, shown: list[int]) -> bool:
    """Whether the divisors divide the sizes in the samples, but not in all calls."""
    divides = (divisors > 0) & (sizes % np.maximum(divisors, 1) == 0)
    return bool(divides[shown].all() and not divides.all())


def _dimension(labels: Labelling, letter: int) -> _InputSize | None:
    """Where a body can read the letter's size in every call."""
    for operand, index, _ in labels.uses(letter):
        dim = labels.position(operand, index)
        if operand < labels.inputs and dim is not None:
            arg = labels.signature.tensors[operand]
            if not (arg.is_list or arg.optional):
                return _InputSize(
                    labels.signature.args.index(arg), dim, size_of(arg, dim)
                )
    return None


def _requiring(labels: Labelling, multiple: _Multiple) -> Restriction:
    dimension, by = multiple
    message = f"{source_of(dimension.size)} must be a multiple of {source_of(by)}"
    guard = Forbidden((), (dimension.size % by).compare("!=", 0), message)
    return Restriction(Aspect.COINCIDENCE, (guard,))


def _to_multiples(
    multiples: Sequence[_Multiple],
) -> Callable[[Variant, random.Random], Iterator[Attempts]]:
    def attempts(call: Variant, counts: Sequence[int], rng: random.Random) -> Attempts:
        """The dimension moves alone, or else with those that are as long."""
        sizes: dict[Spot, int] = {}
        tied: dict[Spot, int] = {}
        for (dimension, by), count in zip(multiples, counts):
            if (spot := dimension.spot_in(call)) is None:
                return
            try:
                sizes[spot] = count * by.evaluate(arguments_of(call))
            except IndexError:  # the call lacks the dimension that divides
                return
            (tie,) = (tie for tie in call.ties if spot in tie)
            tied |= {s: sizes[spot] for s in tie if s.dim is not None}
        yield from map(call.with_numbers, (sizes, tied | sizes))
        if len(sizes) == 1:
            yield from changing(call, list(tied), max(sizes.values()), rng)

    def move(call: Variant, rng: random.Random) -> Iterator[Attempts]:
        for first in (2, 3, 1):
            counts = [first, *(rng.randint(1, 3) for _ in multiples[1:])]
            yield attempts(call, counts, rng)

    return move


def _orders(example: Variant, fit: BodyFit) -> Iterator[Refinement]:
    """Only where a number already decides whether anything is split: elsewhere they clutter."""
    unsplit = any(not found.splits for found in fit.branches.values())
    selected = {selector.position for selector in fit.selectors}
    for position, arg in enumerate(example.op.signature.args):
        may_matter = not fit.has_splits or (unsplit and position in selected)
        if may_matter and isinstance(example.values[position], float):

            def move(
                call: Variant, _: random.Random, at: int = position
            ) -> Iterator[Attempts]:
                return ([call.with_value(at, order)] for order in _ORDERS)

            yield Refinement(move, Selector(parameter(arg), position, _ORDERS))
