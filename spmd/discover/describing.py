"""One notation for some calls: the frame in which they keep the most strategies."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.signature import Signature
from ..core.spec import KINDS, LINEAR_KINDS
from .frames import Frame, frames_for
from .linearity import Polynomial, find_polynomial, first_failure, groups_of
from .matching import ALL_WHOLE, Terms, Unit, match
from .observations import Observation
from .sizing import Sizes, find_sizes
from .splitting import Split, Splitter
from .trials import Trials

_BROADCASTS = re.compile("mask|att.*bias")
_SPLIT_WORTH = 4  # a split saves work and memory, and a partial input one reduction


@dataclass
class Description:
    terms: Terms
    splits: dict[Unit, Split]
    polynomial: Polynomial
    witnesses: Sequence[Observation]  # calls without which it would claim too much
    kinds: Sequence[str] = LINEAR_KINDS

    @functools.cached_property
    def worth(self) -> dict[Observation, int]:
        """For each call that it describes, a measure of the strategies that it offers."""
        return {
            seen: 1
            + _SPLIT_WORTH * sum(split.counts[seen] for split in self.splits.values())
            + len(groups_of(self.polynomial, seen))
            for seen in self.terms.seen
        }

    @functools.cached_property
    def sizes(self) -> Sizes | None:
        return find_sizes(self.terms, self.splits)

    @property
    def constant(self) -> frozenset[int]:
        """The outputs that stay as they are where others become partial."""
        mixed = (split.same for split in self.splits.values() if split.kind)
        return frozenset().union(*mixed)

    @property
    def length(self) -> int:
        items = [item for term in self.terms.terms for item in term or ()]
        return len(items) + 3 * (self.terms.broadcast + items.count(ALL_WHOLE))


class Describer:
    """Every description covers those of the ``examples`` that are among its calls."""

    def __init__(
        self, signature: Signature, trials: Trials, examples: Collection[Observation]
    ) -> None:
        self._signature = signature
        self._trials = trials
        self._examples = set(examples)
        self._in_frame = functools.cache(self._in_frame_anew)
        self._splitter = functools.cache(self._splitter_anew)
        self.is_linear_allowed = True

    def describe(
        self, seen: Sequence[Observation], frame: Frame | None = None
    ) -> Description | None:
        frames = [frame] if frame is not None else frames_for(self._signature, seen)
        key = tuple(seen), self.is_linear_allowed
        found = filter(None, (self._in_frame(*key, frame) for frame in frames))
        ranked = sorted(found, key=lambda d: -sum(d.worth.values()))
        return next((d for d in ranked if d.sizes is not None), None)

    def with_other_kinds(self, found: Description) -> Description:
        """Ops that only move elements pass every kind, and a maximum passes maxima."""
        seen, polynomial = found.terms.seen, found.polynomial
        others = [kind for kind in KINDS if kind not in LINEAR_KINDS]
        failures = (first_failure(self._trials, seen, polynomial, k) for k in others)
        if polynomial and not any(failures):
            return replace(found, kinds=KINDS)
        reductions = {split.kind for split in found.splits.values() if split.kind}
        # A polynomial would give a sum addends, with which it was not tried.
        if polynomial or found.constant or "sum" in reductions:
            return found
        is_joint = sum(map(bool, seen[0].inputs)) > 1
        tried = sorted(reductions) or ["avg", *others * is_joint]
        for kind in tried if self.is_linear_allowed else ():
            polynomial = find_polynomial(self._trials, seen, kind)
            # Nobody has a bias that is a partial maximum, so that would be mere clutter.
            if any(0 in summand for summand in polynomial):
                return replace(found, polynomial=polynomial, kinds=[kind])
        return found

    def _is_meant_to_broadcast(self, terms: Terms) -> bool:
        """numpy broadcasts anything, but the plainer body refuses what nobody passes."""
        return not self._examples.isdisjoint(terms.stretched) or any(
            len(term or ()) > 1 and _BROADCASTS.search(arg.name)
            for arg, term in zip(self._signature.tensors, terms.terms)
        )

    def _splitter_anew(
        self, seen: tuple[Observation, ...], is_linear_allowed: bool
    ) -> tuple[Splitter, Polynomial, list[Observation]]:
        first = len(self._trials.witnesses)
        polynomial = (
            find_polynomial(self._trials, seen, "sum") if is_linear_allowed else ()
        )
        splitter = Splitter(self._trials, polynomial, constant_outputs(seen))
        return splitter, polynomial, self._trials.witnesses[first:]

    def _in_frame_anew(
        self, seen: tuple[Observation, ...], is_linear_allowed: bool, frame: Frame
    ) -> Description | None:
        terms = match(self._signature, frame, seen)
        if terms and terms.stretched and not self._is_meant_to_broadcast(terms):
            terms = match(
                self._signature,
                frame,
                [s for s in terms.seen if s not in terms.stretched],
            )
        if terms is None or self._examples.intersection(seen).difference(terms.seen):
            return None
        splitter, polynomial, witnesses = self._splitter(
            tuple(terms.seen), is_linear_allowed
        )
        first = len(self._trials.witnesses)
        terms, splits = splitter.split(terms)
        witnesses = witnesses + self._trials.witnesses[first:]
        found = Description(terms, splits, polynomial, witnesses)
        # An output is declared constant for all strategies at once.
        constant = found.constant
        for unit, split in list(found.splits.items()):
            if constant and split.kind:
                reduced = found.terms.lacking(unit) - split.same
                if polynomial or reduced & constant:
                    del found.splits[unit]
        return found


def constant_outputs(seen: Sequence[Observation]) -> frozenset[int]:
    """The operands that have one value throughout."""
    found = []
    for n in range(len(seen[0].outputs)):
        arrays = [array for s in seen for array in s.outputs[n] if array.size]
        first = arrays[0].flat[0] if arrays else None
        if arrays and all(((a == first) | ~np.isfinite(a)).all() for a in arrays):
            found.append(len(seen[0].inputs) + n)
    return frozenset(found)
