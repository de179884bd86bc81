"""From a few calls to many: change one thing at a time, and keep what is still valid."""

from __future__ import annotations

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from . import attribute_moves, shape_moves
from .shape_moves import Attempts
from .variant import Spot, Variant

Move = Callable[[Variant, random.Random], Iterator[Attempts]]
_Item = TypeVar("_Item")

SMALL = 2500  # elements in a call's tensors
_UNTIED = 4 * SMALL  # a tensor of rank 5 needs more, for all its sizes to differ
_LISTED = 3  # tensors that are kept of a long list
_SUBSETS = 150  # tried of the dimensions that have one size


class Walk:
    """``accepts`` tells a valid call, and is asked once for each.

    The calls that ``last_moves`` make are not varied further: a size of 1, or two that are
    equal, would hide which dimensions go together.
    """

    def __init__(
        self,
        examples: Sequence[Variant],
        accepts: Callable[[Variant], bool],
        seed: int,
        last_moves: Sequence[Move] = (),
        more_moves: Sequence[Move] = (),
    ) -> None:
        self._accepts = accepts
        self._rng = random.Random(seed)
        self._valid: dict[Variant, bool] = {}
        self._switches: list[Move] = [
            attribute_moves.flip,
            attribute_moves.change_optional,
            attribute_moves.Borrow(examples),
        ]
        self._moves: list[Move] = [
            attribute_moves.move_axis,
            *self._switches,
            attribute_moves.change_number,
            shape_moves.add_dimension,
            shape_moves.drop_dimension,
            shape_moves.change_list,
            shape_moves.resize,
            *more_moves,
        ]
        self._last_moves = [
            shape_moves.shrink_to_one,
            shape_moves.equalise,
            *last_moves,
        ]
        self.bases = list(dict.fromkeys(map(self._untied, examples)))
        self._limit = max(SMALL, 3 * min(base.elements for base in self.bases))
        small = [example for example in examples if example.elements <= self._limit]
        self.parents = list(dict.fromkeys(self.bases + small))
        self._lasting = set(self.parents)

    def near(
        self, start: Variant, moves: Sequence[Move] = (), most: int = 0
    ) -> Iterator[Variant]:
        """The new calls that are one move away, each move taking its turn.

        ``most`` raises the limit on their elements.
        """
        moves = moves or (*self._moves, *self._last_moves)
        taken = [self._taken(m, m(start, self._rng), start, most) for m in moves]
        return in_turn(taken)

    def twins(self, variant: Variant) -> Iterator[Variant]:
        """The same tensors, with other flags, strings and optionals."""
        return self.near(variant, self._switches)

    def far(
        self, attempts: int, within: Callable[[Variant], bool] | None = None
    ) -> Iterator[Variant]:
        """Calls that random moves lead to, from the parents that are ``within``."""
        rng = self._rng
        parents = list(filter(within, self.parents)) or list(self.bases)
        for _ in range(attempts):
            parent = rng.choice(parents[-12:] if rng.random() < 0.4 else parents)
            moves = self._last_moves if rng.random() < 0.3 else self._moves
            for move in rng.sample(moves, len(moves)):
                if steps := list(move(parent, rng)):
                    for found in self._taken(move, [rng.choice(steps)], parent):
                        if move in self._moves and (within is None or within(found)):
                            parents.append(found)
                        yield found
                    break

    def first_valid(self, step: Attempts) -> Variant | None:
        return next((v for v in step if v is not None and self._is_valid(v)), None)

    def _taken(
        self, move: Move, steps: Iterable[Attempts], start: Variant, most: int = 0
    ) -> Iterator[Variant]:
        is_lasting = move in self._moves and start in self._lasting
        limit = max(
            self._limit * (1 if move in self._moves else 10), start.elements, most
        )
        for step in steps:
            for variant in step:
                if variant is None or variant.elements > limit:
                    continue
                is_new = variant not in self._valid
                if not self._is_valid(variant):
                    continue
                if is_new:
                    if is_lasting:
                        self.parents.append(variant)
                        self._lasting.add(variant)
                    yield variant
                break

    def _is_valid(self, variant: Variant) -> bool:
        if variant not in self._valid:
            self._valid[variant] = variant.is_possible() and self._accepts(variant)
        return self._valid[variant]

    def _untied(self, example: Variant) -> Variant:
        """A small call like it, in which sizes are equal only where they have to be."""
        variant = example = self._with_short_lists(example)
        for tie in sorted(example.ties, key=lambda t: -example.numbers[t[0]]):
            left = tie if example.numbers[tie[0]] > 1 else []
            while left and (found := self._loosened(variant, left)):
                variant, moved = found
                left = [spot for spot in left if spot not in moved]
        while variant.elements > SMALL // 3 and (smaller := self._halved(variant)):
            variant = smaller
        return variant

    def _with_short_lists(self, example: Variant) -> Variant:
        owners = {spot.position for spot in example.tensors if spot.element == _LISTED}
        short = {Spot(p): example.values[p][:_LISTED] for p in sorted(owners)}
        return (short and self.first_valid([example.with_items(short)])) or example

    def _loosened(
        self, variant: Variant, tie: list[Spot]
    ) -> tuple[Variant, Sequence[Spot]] | None:
        """The fewest of these equal numbers that can change without the others."""
        size = variant.numbers[tie[0]]
        if all(spot.dim is None for spot in tie):
            return None
        unused = shape_moves.unused_sizes(variant)
        multiples = [
            n * size for n in (2, 3) if n * size not in variant.numbers.values()
        ]
        sizes = unused[:2] + multiples[:1]
        for spots in _subsets(variant, tie):
            if len(spots) == len(tie) and size < max(unused):
                return None  # it is small, and now the only one of its size
            step = (variant.with_numbers(dict.fromkeys(spots, n)) for n in sizes)
            most = max(_UNTIED, variant.elements)
            if found := self.first_valid(v for v in step if v and v.elements <= most):
                return found, spots
        return None

    def _halved(self, variant: Variant) -> Variant | None:
        for tie in sorted(variant.ties, key=lambda t: -variant.numbers[t[0]]):
            size = variant.numbers[tie[0]]
            half = next(
                (
                    n
                    for n in (size // 2, size // 4)
                    if n not in variant.numbers.values()
                ),
                0,
            )
            if half > 1:
                step = shape_moves.changing(variant, tie, half, self._rng)
                smaller = (v for v in step if v and v.elements < variant.elements)
                if found := self.first_valid(smaller):
                    return found
        return None


def in_turn(sources: Iterable[Iterable[_Item]]) -> Iterator[_Item]:
    """One item of each source, and then the next of each."""
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*sources)))


def _subsets(variant: Variant, tie: list[Spot]) -> list[Sequence[Spot]]:
    """The small ones, and the dimensions that stand alike in their tensors."""
    alike = defaultdict(list)
    for spot in tie:
        if spot.dim is not None:
            rank = len(variant.tensors[spot._replace(dim=None)].shape)
            for key in (spot.dim, spot.dim - rank, None):
                alike[key].append(spot)
    small = (c for n in range(1, len(tie)) for c in itertools.combinations(tie, n))
    some = [*itertools.islice(small, _SUBSETS), *map(tuple, alike.values()), tuple(tie)]
    return sorted(dict.fromkeys(some), key=len)
