"""Choose the calls on which a rule is explored: a fixed number, in a seeded order.

No clock is read, so a seed gives the same calls on any machine.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..core.errors import MissingBodyError
from ..op import Op
from ..simulator.kernel import Bridged
from ..simulator.runner import Runner
from ..simulator.sample import Sample
from . import attribute_moves, shape_moves
from .constants import constants_of, is_catalogues
from .crossings import MOST_ELEMENTS, Crossings
from .examples import read_examples, redrawn, source_of
from .invariants import Invariants, Standing
from .laws import Planted
from .rare_values import rare_values
from .shape_moves import Attempts
from .validity import Validity
from .variant import Variant
from .walk import SMALL, Move, Walk, in_turn

# How many calls each stage gives, at an effort of 1.
_NEAR, _EDGES, _PAIRS, _SWITCHED_EDGES, _FAR = 40, 100, 24, 60, 16
# The catalogue has hundreds of ops, many samples of each, and mostly compiled kernels.
_CATALOGUE_EFFORT = 0.3
_WALKED = 10  # samples that are walked from: untying each takes many runs
_SWITCHED = 10  # calls with other settings, from which thresholds are crossed too


class Variations:
    """Calls like the samples, which share a kernel. The nearest come first.

    They are calls of the forward op, if the samples are derived from one.
    """

    def __init__(self, samples: Sequence[Sample], runner: Runner, seed: int) -> None:
        sources = list(map(source_of, samples))
        op, kernels = sources[0].op, [sources[0].kernel, samples[0].kernel]
        constants = constants_of(*kernels, _body(op), _body(samples[0].op))
        # Paddle's own kernels check few sizes and indices, and get no doubtful call.
        is_python = all(isinstance(k, Bridged) for k in kernels if k is not None)
        self.is_raw = constants.is_raw or not is_python
        self._is_gradient = samples[0].op.signature.forward is not None
        self._validity = Validity(sources[0], runner, self.is_raw)
        examples = read_examples(op, [s.call for s in sources], self._validity.outputs)
        laws = list(map(redrawn, examples))
        self._invariants = Invariants([*examples, *laws])
        self._seed, self._rng = seed, random.Random(seed)
        self._crossings = Crossings(
            replace(constants, is_raw=self.is_raw), self._validity.cuts
        )
        self._switches: list[Move] = [
            attribute_moves.flip,
            self._crossings.strings,
            attribute_moves.switch_on,
            attribute_moves.change_optional,
            attribute_moves.flip_all,
            attribute_moves.Borrow(examples),
        ]
        self._known: dict[Variant, bool] = {}
        starts = [
            new if self._is_like(new) else old for old, new in zip(examples, laws)
        ]
        is_shipped = is_catalogues(samples[0].options.calls)
        self._effort = _CATALOGUE_EFFORT if is_shipped else 1.0
        count = min(round(_WALKED * self._effort), len(starts))
        walked = [
            starts[n] for n in sorted(self._rng.sample(range(len(starts)), count))
        ]
        self._starts, self._walk = starts, Walk(walked, self._is_like, seed)
        self._given = set(examples)
        self._elements_left = 0.0

    @property
    def refused(self) -> int:
        """How many calls the rule has refused, of those that the kernel takes."""
        return self._validity.refused

    def is_doubtful(self, variant: Variant) -> bool:
        """Whether the call may well be invalid, though the kernel takes it."""
        planted = (law for law in variant.tensors.values() if isinstance(law, Planted))
        has_odd_index = any("int" in law.dtype for law in planted)
        return has_odd_index or self._invariants.standing(variant) is Standing.DOUBTFUL

    def calls(self, effort: float = 1.0, with_values: bool = True) -> Iterator[Variant]:
        """``effort`` scales their number. Without ``with_values``, no value is planted.

        A call that differs from a valid one only in a value has not been run yet.
        """
        walk, crossings = self._walk, self._crossings
        effort = max(effort * self._effort, 1 / _NEAR)
        self._elements_left = 2 * MOST_ELEMENTS * max(effort, 0.5)
        edges: list[Move] = [crossings.attributes, crossings.sizes]
        if with_values:
            edges += [rare_values, crossings.values]

        def take(count: int, variants: Iterable[Variant]) -> Iterator[Variant]:
            self._rng.seed(f"{self._seed} {count}")  # less effort gives a subset
            new = filter(self._is_new, variants)
            return itertools.islice(new, int(count * effort))

        def across(starts: Iterable[Variant]) -> Iterator[Variant]:
            return in_turn(self._moved(start, edges, is_edge=True) for start in starts)

        bases = self._bases()
        yield from take(_NEAR, in_turn(map(walk.near, reversed(list(walk.parents)))))
        yield from take(_EDGES, across(bases))
        self._rng.seed(self._seed)
        others = in_turn(self._moved(base, self._switches) for base in bases)
        unlike = (variant for variant in others if variant not in bases)
        switched = list(itertools.islice(unlike, _SWITCHED))
        seconds = [*self._switches, attribute_moves.move_axis]
        seconds += [attribute_moves.change_number]
        pairs = in_turn(self._moved(start, seconds) for start in switched)
        yield from take(_PAIRS + _SWITCHED, itertools.chain(switched, pairs))
        yield from take(_SWITCHED_EDGES, across(switched))
        yield from take(_FAR, walk.far(round(5 * _FAR * effort) + 1))

    def walked(self, effort: float = 1.0) -> Iterator[Variant]:
        """Only the calls that keep every invariant, and cross no threshold by design."""
        count = round((_NEAR + _FAR) * effort)
        walk = Walk(self._starts, self._is_like, self._seed)
        near = in_turn(map(walk.near, reversed(list(walk.parents))))
        found = itertools.islice(near, count * 2 // 3), walk.far(5 * count)
        return itertools.islice(itertools.chain(*found), count)

    def _moved(
        self, start: Variant, moves: Sequence[Move], is_edge: bool = False
    ) -> Iterator[Variant]:
        first = self._first_edge if is_edge else self._first_like
        return in_turn(filter(None, map(first, m(start, self._rng))) for m in moves)

    def _first_like(self, attempts: Attempts) -> Variant | None:
        return next((v for v in attempts if v and self._is_like(v)), None)

    def _first_edge(self, attempts: Attempts) -> Variant | None:
        """Crossing a threshold may break what the examples share by accident."""
        is_alone = isinstance(attempts, list) and len(attempts) == 1
        for variant in filter(None, attempts):
            standing = self._invariants.standing(variant)
            if standing is Standing.BROKEN or not variant.is_possible():
                continue
            if self.is_raw and standing is Standing.DOUBTFUL:
                continue
            if not all(map(self._takes_value, _planted_values(variant))):
                continue
            if variant.elements > 10 * SMALL:
                if variant.elements > self._elements_left:
                    continue
                self._elements_left -= variant.elements
            if is_alone or self._is_taken(variant):
                return variant
        return None

    def _takes_value(self, value: float) -> bool:
        """Nothing has a gradient at inf, and a raw kernel treats NaN as its loops happen to."""
        if self._is_gradient:
            return math.isfinite(value)
        return not (self.is_raw and math.isnan(value))

    def _is_like(self, variant: Variant) -> bool:
        is_kept = self._invariants.standing(variant) is Standing.KEPT
        return is_kept and variant.is_possible() and self._is_taken(variant)

    def _is_taken(self, variant: Variant) -> bool:
        if variant not in self._known:
            self._known[variant] = self._validity.accepts(variant)
        return self._known[variant]

    def _is_new(self, variant: Variant) -> bool:
        is_new = variant not in self._given
        self._given.add(variant)
        return is_new

    def _bases(self) -> list[Variant]:
        """The small samples, and their untied forms where those have more free sizes."""
        small = [start for start in self._starts if start.elements <= SMALL]
        most = max((len(start.ties) for start in small), default=0)
        untied = [base for base in self._walk.bases if len(base.ties) > most]
        bases = list(dict.fromkeys([*small, *untied] or self._walk.bases))
        if len(self._starts) == 1:
            bases = list(map(self._splittable, bases))
        return self._rng.sample(bases, len(bases))

    def _splittable(self, base: Variant) -> Variant:
        """A lone sample often has a batch of 1, which has no second shard."""
        ones = [tie for tie in base.ties if base.numbers[tie[0]] == 1]
        if not ones:
            return base
        size = shape_moves.unused_sizes(base)[0]
        leading = [spot for spot in ones[0] if spot.dim == 0]
        attempts = (base.with_numbers(dict.fromkeys(s, size)) for s in (*ones, leading))
        return self._first_like(attempts) or base


def _body(op: Op) -> object:
    """A body that knows a threshold tells of it, where the kernel is compiled code."""
    try:
        return op.bound[0]
    except MissingBodyError:  # a gradient's forward op need have no rule
        return None


def _planted_values(variant: Variant) -> list[float]:
    return [law.value for law in variant.tensors.values() if isinstance(law, Planted)]
