"""What a body branches on, and the fit of a whole body."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.spec import LINEAR_KINDS
from ...variations import Variant
from ..body.expressions import And, Bindings, Expr, negation
from ..body.guards import Guard
from ..observe.observations import Observation, arguments_of
from .labels import Unit
from .linearity import Polynomial
from .notations import NotationFit
from .restrictions import Restriction
from .splits import Split

OTHER = object()  # the outcome for a value that is none of a selector's specials
Outcomes = tuple[Any, ...]  # one for each selector
BranchClaim = tuple[Outcomes, Unit | None]  # a branch's split, or its polynomial
Guards = Mapping[Restriction, Guard | None]


@dataclass(frozen=True)
class Selector:
    """A branch for each value of ``subject``, or for each of ``specials`` and all others.

    ``position`` is that of the argument whose value or rank the subject is.
    """

    subject: Expr
    position: int | None = None
    specials: tuple[Any, ...] | None = None
    is_rank: bool = False

    @property
    def is_exhaustive(self) -> bool:
        """Whether each value has a branch, so that the body knows no others."""
        return self.specials is None

    def joined(self, others: Sequence[Selector]) -> tuple[Selector, ...]:
        """``others`` with this one, which takes in any that has specials of its subject."""
        alike = [o for o in others if o.subject == self.subject and o.specials]
        if not (alike and self.specials):
            return tuple(dict.fromkeys([*others, self]))
        specials = dict.fromkeys([*(alike[0].specials or ()), *self.specials])
        merged = replace(self, specials=tuple(specials))
        return tuple(merged if other == alike[0] else other for other in others)

    def outcome(self, arguments: Bindings) -> Any:
        try:
            value = self.subject.evaluate(arguments)
        except (IndexError, ZeroDivisionError):  # the guards refuse such a call
            return OTHER
        if self.specials is None:
            return value
        return next((s for s in self.specials if s is value or s == value), OTHER)

    def test(self, outcome: Any) -> Expr:
        """The condition under which ``outcome`` gives this."""
        if outcome is OTHER:
            tests = [
                self.subject.compare("is not" if s is None else "!=", s)
                for s in self.specials or ()
            ]
            return functools.reduce(And, tests)
        if isinstance(outcome, bool):
            return self.subject if outcome else negation(self.subject)
        return self.subject.compare("is" if outcome is None else "==", outcome)


@dataclass
class BodyFit:
    """A notation for each outcome of the selectors, on the calls that ``guards`` admit."""

    guards: Guards
    selectors: tuple[Selector, ...]
    branches: dict[Outcomes, NotationFit]

    @functools.cached_property
    def worth(self) -> dict[Observation, int]:
        return {s: w for fit in self.branches.values() for s, w in fit.worth.items()}

    @property
    def unknown(self) -> int:
        """The most sizes of outputs that one branch leaves unknown."""
        return max(len(f.sizes.unknown) for f in self.branches.values() if f.sizes)

    @property
    def length(self) -> int:
        return max(fit.length for fit in self.branches.values())

    @property
    def has_splits(self) -> bool:
        return any(fit.splits for fit in self.branches.values())

    def admits(self, variant: Variant) -> bool:
        arguments = arguments_of(variant)
        return all(guard.holds(arguments) for guard in self.guards.values() if guard)

    def branch_of(self, variant: Variant) -> Outcomes:
        arguments = arguments_of(variant)
        return tuple(selector.outcome(arguments) for selector in self.selectors)

    def keeps(self, other: BodyFit) -> bool:
        """Whether it is as good on each call that the other describes."""
        worth = self.worth
        is_worth = all(worth.get(seen, 0) >= w for seen, w in other.worth.items())
        if not is_worth or self.unknown > other.unknown:
            return False
        # One split is no substitute for another.
        sharded = set().union(*(fit.sharded for fit in self.branches.values()))
        return all(fit.sharded <= sharded for fit in other.branches.values())

    def claims(self) -> list[BranchClaim]:
        """Each branch's polynomial, exchanges and splits. The boldest come first."""
        branches = self.branches.items()
        linear = [(o, None) for o, fit in branches if fit.polynomial.summands]
        exchanges = [(o, unit) for o, fit in branches for unit in fit.exchanges]
        splits = {(o, u): split for o, f in branches for u, split in f.splits.items()}
        ordered = sorted(splits, key=lambda c: not (splits[c].local or splits[c].kind))
        return [*linear, *exchanges, *ordered]

    def with_claims(self, claims: Collection[BranchClaim]) -> BodyFit:
        branches = {}
        for outcomes, fit in self.branches.items():
            units = fit.labels.units
            kept = fit.without([u for u in units if (outcomes, u) not in claims])
            if (outcomes, None) not in claims:
                kept = replace(kept, polynomial=Polynomial(), kinds=LINEAR_KINDS)
            branches[outcomes] = kept
        return replace(self, branches=branches)

    def exempts_a_threshold(self) -> bool:
        """Whether the branch for some number has a strategy only for want of large calls.

        ``max_len=1024`` passes on every small call what ``max_len=3`` refutes.
        """
        return any(
            lacks_evidence(self.branches[outcomes], other, outcomes[n])
            for n, outcomes, other in self._neighbours()
            if not self.selectors[n].is_rank
        )

    def _neighbours(self) -> Iterator[tuple[int, Outcomes, NotationFit]]:
        """Each branch, with each other that differs from it in one selector, and which."""
        for outcomes, others in itertools.permutations(self.branches, 2):
            differing = [
                n for n, pair in enumerate(zip(outcomes, others)) if pair[0] != pair[1]
            ]
            if len(differing) == 1:
                yield differing[0], outcomes, self.branches[others]


def lacks_evidence(fit: NotationFit, other: NotationFit, value: Any) -> bool:
    """Whether ``fit`` has a strategy that ``other`` lacks, never tried beyond ``value``.

    A number may be a threshold for a size or for the data, so both must have passed it.
    """
    numbers = value if isinstance(value, tuple) else [value]
    finite = [abs(n) for n in numbers if type(n) in (int, float) and math.isfinite(n)]
    threshold = max(finite, default=0)
    if threshold <= 1:
        return False
    added = [fit.splits[unit] for unit in _added(fit, other)]
    if not added and fit.polynomial.summands in ((), other.polynomial.summands):
        return False
    return all(seen.magnitude <= threshold for seen in fit.labels.seen) or any(
        all(cut.size <= threshold for _, cut in split.cuts) for split in added
    )


def _added(fit: NotationFit, other: NotationFit) -> list[Unit]:
    """The units that ``fit`` splits, where ``other`` splits none of their dimensions."""
    shared = {place for split in other.splits.values() for place in _places(split)}
    return [u for u, split in fit.splits.items() if shared.isdisjoint(_places(split))]


def _places(split: Split) -> Iterator[tuple[int, int]]:
    """The inputs' dimensions that a split cuts, counted from the end."""
    for seen, cut in split.cuts:
        for operand, element, dim in cut.dims:
            if operand < len(seen.inputs):
                yield operand, dim - len(seen.shapes[operand][element])
