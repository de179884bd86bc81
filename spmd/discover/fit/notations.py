"""Fit one notation to some calls: that of the scheme in which they keep the most strategies."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.signature import Signature
from ...core.spec import KINDS, LINEAR_KINDS
from ..body.expressions import Expr
from ..observe.observations import Observation
from ..observe.trials import DimIndex, Trials
from .compounds import with_compounds
from .labels import ALL_WHOLE, Labelling, Unit
from .linearity import Polynomial, find_polynomial, first_failure, reads_only_shapes
from .schemes import Scheme, schemes_for
from .shape_match import match_shapes
from .sizes import StatedSizes, find_sizes
from .splits import Split, Splitter

Calls = tuple[Observation, ...]


class FoldFit(NamedTuple):
    """How a merge makes an output: from the output ``source``, or ``along`` a letter."""

    output: int
    kind: str
    source: int | None = None
    along: int | None = None


@dataclass(frozen=True)
class MergeFit:
    folds: tuple[FoldFit, ...]


@dataclass(frozen=True)
class HaloFit:
    before: Expr
    after: Expr


@dataclass
class NotationFit:
    labels: Labelling
    splits: dict[Unit, Split]
    polynomial: Polynomial
    witnesses: Sequence[Observation]  # calls without which it would claim too much
    kinds: Sequence[str] = LINEAR_KINDS
    reads_only_shapes: bool = False
    exchanges: Mapping[Unit, MergeFit | HaloFit] = field(default_factory=dict)

    @functools.cached_property
    def worth(self) -> dict[Observation, int]:
        """For each call that it describes, a measure of the strategies that it offers."""
        worth = {s: 1 + len(self.polynomial.groups_in(s)) for s in self.labels.seen}
        for split in self.splits.values():
            for seen, _ in split.cuts:
                worth[seen] += split.worth
        return worth

    @functools.cached_property
    def sharded(self) -> set[tuple[Observation, DimIndex]]:
        """In each call, the inputs' dimensions that some strategy splits."""
        cuts = (pair for split in self.splits.values() for pair in split.cuts)
        return {
            (s, dim) for s, cut in cuts for dim in cut.dims if dim[0] < len(s.inputs)
        }

    @functools.cached_property
    def sizes(self) -> StatedSizes | None:
        return find_sizes(self.labels, self.splits)

    @property
    def whole(self) -> list[Unit]:
        cut = {*self.splits, *self.exchanges}
        return [unit for unit in self.labels.units if unit not in cut]

    @property
    def constant(self) -> frozenset[int]:
        """The results that stay as they are where others become partial.

        A written input that is the same on every device can be declared in no other way.
        """
        written = self.labels.written
        same = (s.same if s.kind else s.same & written for s in self.splits.values())
        return self.polynomial.constant.union(*same)

    @property
    def length(self) -> int:
        """A measure of how much there is to read."""
        labels = [label for term in self.labels.terms for label in term or ()]
        oddities = labels.count(ALL_WHOLE) + (1 if self.labels.stretched else 0)
        return len(labels) + 3 * oddities

    def without(self, units: Collection[Unit]) -> NotationFit:
        kept = {unit: split for unit, split in self.splits.items() if unit not in units}
        exchanges = {u: each for u, each in self.exchanges.items() if u not in units}
        return replace(self, splits=kept, exchanges=exchanges)


class NotationFitter:
    """Every fit covers those of the ``examples`` that are among its calls."""

    def __init__(
        self, signature: Signature, trials: Trials, examples: Collection[Observation]
    ) -> None:
        self._signature = signature
        self._trials = trials
        self._examples = set(examples)
        self._in_scheme = functools.cache(self._in_scheme_anew)
        self._polynomial = functools.cache(self._polynomial_anew)

    def fit(
        self,
        seen: Sequence[Observation],
        scheme: Scheme | None = None,
        is_plain: bool = False,
    ) -> NotationFit | None:
        """A plain notation lets letters broadcast only if an example needs that."""
        schemes = [scheme] if scheme else schemes_for(self._signature, seen)
        fits = filter(
            None, (self._in_scheme(tuple(seen), s, is_plain) for s in schemes)
        )
        ranked = sorted(fits, key=lambda fit: -sum(fit.worth.values()))
        return next((fit for fit in ranked if fit.sizes is not None), None)

    def with_other_kinds(self, fit: NotationFit) -> NotationFit:
        """Ops that only move elements pass every kind, and a maximum passes maxima."""
        seen, polynomial = fit.labels.seen, fit.polynomial
        others = [kind for kind in KINDS if kind not in LINEAR_KINDS]
        failures = (first_failure(self._trials, seen, polynomial, k) for k in others)
        if polynomial.summands:
            return fit if any(failures) else replace(fit, kinds=KINDS)
        reductions = {split.kind for split in fit.splits.values() if split.kind}
        # A polynomial would give a sum addends, with which it was not tried.
        if fit.constant or fit.reads_only_shapes or "sum" in reductions:
            return fit
        is_joint = sum(map(bool, seen[0].inputs)) > 1
        for kind in sorted(reductions) or ["avg", *(others if is_joint else ())]:
            polynomial = find_polynomial(self._trials, seen, kind)
            # Nobody has a bias that is a partial maximum, so that would be mere clutter.
            has_first_input = any(0 in summand for summand in polynomial.summands)
            if has_first_input and not polynomial.constant:
                return replace(fit, polynomial=polynomial, kinds=[kind])
        return fit

    def _in_scheme_anew(
        self, seen: Calls, scheme: Scheme, is_plain: bool
    ) -> NotationFit | None:
        labels = match_shapes(self._signature, scheme, seen)
        if labels and labels.stretched and self._examples.isdisjoint(labels.stretched):
            is_wanted = not is_plain and _broadcasts_as_people_do(labels)
            if not is_wanted:
                plain = [s for s in labels.seen if s not in labels.stretched]
                labels = match_shapes(self._signature, scheme, plain)
        if labels is None or self._examples.intersection(seen).difference(labels.seen):
            return None
        fit = self._with_splits(labels, *self._polynomial(tuple(labels.seen)))
        # A result is declared constant for all strategies at once.
        if fit.polynomial.summands and (
            fit.constant != fit.polynomial.constant or _reducing_a_constant(fit)
        ):
            fit = self._with_splits(labels, Polynomial(), ())
        return fit.without(_reducing_a_constant(fit))

    def _with_splits(
        self,
        labels: Labelling,
        polynomial: Polynomial,
        witnesses: Sequence[Observation],
    ) -> NotationFit:
        first = len(self._trials.witnesses)
        unvarying = unvarying_outputs(labels.seen)
        # An output that never varies may wait for values that no call had.
        is_blind = not unvarying and reads_only_shapes(self._trials, labels.seen)
        splitter = Splitter(self._trials, polynomial, unvarying, is_blind)
        labels, splits = with_compounds(labels, splitter)
        witnesses = [*witnesses, *self._trials.witnesses[first:]]
        return NotationFit(
            labels, splits, polynomial, witnesses, reads_only_shapes=is_blind
        )

    def _polynomial_anew(self, seen: Calls) -> tuple[Polynomial, list[Observation]]:
        first = len(self._trials.witnesses)
        polynomial = find_polynomial(self._trials, seen, "sum")
        return polynomial, self._trials.witnesses[first:]


def _broadcasts_as_people_do(labels: Labelling) -> bool:
    """numpy broadcasts anything, but the plainer body refuses what nobody passes.

    People do pass a mask or a table of angles with a 1 for the batch or the heads. They
    hardly pass a 1 in the first tensor, in a matrix, or for the last dimension.
    """
    return any(
        len(shape) > 2 and shape[dim] == 1 < size
        for letter in labels.letters
        for operand, index, _ in labels.uses(letter)
        if 0 < operand < labels.inputs
        and index < len(labels.terms[operand] or ()) - 1
        and (dim := labels.position(operand, index)) is not None
        for seen, size in zip(labels.seen, labels.sizes[letter])
        for shape in seen.shapes[operand]
    )


def unvarying_outputs(seen: Sequence[Observation]) -> frozenset[int]:
    """The operands that have one value throughout."""
    found = []
    for n in range(len(seen[0].outputs)):
        values = (value for s in seen for value in s.distinct_values[n])
        first = next(values, None)
        if any(s.outputs[n] for s in seen) and all(value == first for value in values):
            found.append(len(seen[0].inputs) + n)
    return frozenset(found)


def _reducing_a_constant(fit: NotationFit) -> list[Unit]:
    return [
        unit
        for unit, split in fit.splits.items()
        if split.kind and (fit.labels.lacking(unit) - split.same) & fit.constant
    ]
