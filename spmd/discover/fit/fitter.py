"""Fit a whole body: start from the samples alone, and loosen its guards one by one.

A guard is loosened if the wider body, with one more branch at most, still offers as much
on every call that the narrower one took.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...variations import Variant
from ..body.expressions import parameter, rank_of
from ..body.guards import Guard, RankIn
from ..observe.observations import CallObserver, Observation
from .branches import BodyFit, Guards, Outcomes, Selector, lacks_evidence
from .notations import NotationFitter
from .restrictions import NUMBER_TYPES, Aspect, Restriction
from .schemes import Scheme

Selectors = tuple[Selector, ...]

_MOST_BRANCHES = 16
_MOST_UNTIED = 16  # sets of coincidences that are tried
_FEWEST_GAINS = 8  # calls that a new branch must give more strategies


class BodyFitter:
    def __init__(
        self,
        notations: NotationFitter,
        observer: CallObserver,
        examples: Sequence[Variant],
    ) -> None:
        self._notations = notations
        self._observer = observer
        self._examples = examples
        self._args = examples[0].op.signature.args

    def narrowest(self, restrictions: Sequence[Restriction]) -> BodyFit | None:
        """For the samples' own values, with a branch for whichever of them matter."""
        guards = {restriction: restriction.guards[0] for restriction in restrictions}
        switches, numbers = self._shown_selectors()
        tries = itertools.chain(
            *(itertools.combinations(switches, count) for count in range(4)),
            ((selector,) for selector in numbers),
        )
        attempts = (self.attempt(guards, _joined(some)) for some in tries)
        found = next(filter(None, attempts), None)
        # An output's size may follow one law for each value of a number.
        for selector in numbers if found and found.unknown else ():
            other = self.attempt(guards, (selector,))
            if (
                found
                and other
                and not other.unknown
                and self._gain_on_examples(other, found) >= 0
            ):
                return self._branched(other, switches)
        return found and self._branched(found, switches)

    def widen(self, found: BodyFit) -> BodyFit:
        while True:  # loosening one guard may let another be loosened
            before = found
            for _, some in itertools.groupby(found.guards, lambda r: r.aspect):
                alike = list(some)
                if wider := self._loosen_together(found, alike):
                    found = wider
                elif alike[0].aspect is Aspect.COINCIDENCE:
                    found = self._untie(found, alike)
                else:
                    found = functools.reduce(self._loosen, alike, found)
            found = self._branched(found)
            if found is before:
                # A branch for each rank, or each value of a number, keeps others out.
                found = self._pruned(found, only_exhaustive=True)
            if found is before:
                return found

    def refit(self, found: BodyFit) -> BodyFit | None:
        """With the calls seen since, if it is still as good."""
        return self._keeping(found, found.guards, found.selectors)

    def refine(self, found: BodyFit, change: Selector | Restriction) -> BodyFit | None:
        """With one more branch or guard, if that gives the calls in its case more."""
        if isinstance(change, Selector):
            return self._with_branch(found, change)
        finer = self.attempt(
            {**found.guards, change: change.guards[0]}, found.selectors
        )
        return finer if finer and self._gain_on_examples(finer, found) > 0 else None

    def tidy(self, found: BodyFit) -> BodyFit:
        """Without needless branches, in the best schemes, and in one if that serves."""
        found = self._pruned(found)
        best = self.attempt(found.guards, found.selectors)
        found = best if best and best.keeps(found) else found
        for scheme in dict.fromkeys(f.labels.scheme for f in found.branches.values()):
            schemes = dict.fromkeys(found.branches, scheme)
            alike = self.attempt(found.guards, found.selectors, schemes)
            if alike and alike.keeps(found):
                found = alike
                break
        return self._with_other_kinds(found)

    def plainer(self, found: BodyFit, has_fixed_ranks: bool) -> BodyFit | None:
        """With no broadcasts, and perhaps only the examples' ranks, if that serves them."""
        guards = dict(found.guards)
        if has_fixed_ranks:
            guards |= {
                r: r.guards[0] for r in guards if isinstance(r.guards[0], RankIn)
            }
        plain = self.attempt(guards, found.selectors, is_plain=True)
        if plain is None or self._gain_on_examples(plain, found) < 0:
            return None
        return self._with_other_kinds(plain)

    def attempt(
        self,
        guards: Guards,
        selectors: Selectors,
        schemes: Mapping[Outcomes, Scheme] | None = None,
        is_plain: bool = False,
    ) -> BodyFit | None:
        """A notation for each branch of the calls that pass the guards."""
        calls: dict[Outcomes, list[Observation]] = defaultdict(list)
        for seen in self._observer.admitted(guards.values()):
            calls[tuple(s.outcome(seen.arguments) for s in selectors)].append(seen)
        if not 0 < len(calls) <= _MOST_BRANCHES:
            return None
        found = BodyFit(guards, selectors, {})
        for outcomes, some in calls.items():
            fit = self._notations.fit(some, (schemes or {}).get(outcomes), is_plain)
            if fit is None:
                return None
            found.branches[outcomes] = fit
        return None if found.exempts_a_threshold() else found

    def _pruned(self, found: BodyFit, only_exhaustive: bool = False) -> BodyFit:
        for selector in found.selectors:
            if selector.is_exhaustive or not only_exhaustive:
                fewer = tuple(other for other in found.selectors if other != selector)
                found = self._keeping(found, found.guards, fewer) or found
        return found

    def _gain_on_examples(self, new: BodyFit, old: BodyFit) -> int:
        examples = (self._observer.seen[example] for example in self._examples)
        return sum(new.worth.get(seen, 0) - old.worth.get(seen, 0) for seen in examples)

    def _with_other_kinds(self, found: BodyFit) -> BodyFit:
        with_kinds = self._notations.with_other_kinds
        return replace(
            found, branches={o: with_kinds(f) for o, f in found.branches.items()}
        )

    def _shown_selectors(self) -> tuple[list[Selector], list[Selector]]:
        """For what differs between the samples. Those on any number are a last resort."""
        switches, numbers, ranks, lowest = [], [], [], []
        for position, arg in enumerate(self._args):
            values = {example.values[position] for example in self._examples}
            each = Selector(parameter(arg), position)
            if None in values and len(values) > 1:
                switches.append(replace(each, specials=(None,)))
            if arg.type in NUMBER_TYPES and len(values - {None}) > 1:
                switches += self._special_numbers(position)
                numbers.append(each)
            elif arg.type != "Tensor" and len(values - {None}) > 1:
                switches.append(each)
            is_plain = arg.type == "Tensor" and not (arg.is_list or None in values)
            if is_plain and len({len(value.shape) for value in values}) > 1:
                ranks.append(Selector(rank_of(arg), position, is_rank=True))
                # A scalar or a vector is often a case apart, and the higher ranks alike.
                if (least := min(len(value.shape) for value in values)) < 2:
                    lowest.append(replace(ranks[-1], specials=(least,)))
        return switches + ([] if len(ranks) > 2 else lowest + ranks), numbers

    def _branched(self, found: BodyFit, more: Sequence[Selector] = ()) -> BodyFit:
        """With a branch for each flag, string or optional that has strategies of its own."""
        switches = (r for r in found.guards if r.aspect is Aspect.SWITCH)
        selectors = [*more, *(s for r in switches for s in self._selectors_for(r))]
        for selector in dict.fromkeys(selectors):
            found = self._with_branch(found, selector) or found
        return found

    def _with_branch(self, found: BodyFit, selector: Selector) -> BodyFit | None:
        selectors = selector.joined(found.selectors)
        outcomes = {selector.outcome(seen.arguments) for seen in found.worth}
        if selectors == found.selectors or len(outcomes) < 2:
            return None
        finer = self.attempt(found.guards, selectors)
        return finer if finer and _is_gain(finer, found) else None

    def _untie(self, found: BodyFit, alike: Sequence[Restriction]) -> BodyFit:
        """Drop each set of coincidences that some call breaks, where nothing is lost by it.

        Those that gain a strategy go first, as what they hid may need the others.
        """
        others = [guard for r, guard in found.guards.items() if r not in alike]
        refused = {
            r: self._observer.refused(g) for r in alike if (g := found.guards[r])
        }
        broken = dict.fromkeys(
            tuple(r for r, calls in refused.items() if seen in calls)
            for seen in self._observer.admitted(others)
        )
        sets = sorted(filter(None, broken), key=len)[:_MOST_UNTIED]
        for must_gain, some in itertools.product((True, False), sets):
            guards = {**found.guards, **dict.fromkeys(some)}
            wider = guards != found.guards and self._keeping(
                found, guards, found.selectors
            )
            if wider and (not must_gain or self._gain_on_examples(wider, found) > 0):
                found = wider
        return found

    def _loosen_together(
        self, found: BodyFit, alike: Sequence[Restriction]
    ) -> BodyFit | None:
        """Each to its loosest guard, or else to its next. None if they must go one by one.

        The loosest is the usual outcome, and guards that imply one another go only together.
        """
        if alike[0].aspect is Aspect.WEIGHT or found.unknown:
            return None
        if any(_is_pinned(found, restriction) for restriction in alike):
            return None
        loosest, next_ones = dict(found.guards), dict(found.guards)
        for restriction in alike:
            if looser := self._looser_guards(found, restriction, alike):
                loosest[restriction], next_ones[restriction] = looser[-1], looser[0]
        if loosest == found.guards:
            return found
        wider = self._keeping(found, loosest, found.selectors)
        if wider is None and next_ones != loosest and alike[0].aspect is Aspect.SHAPE:
            wider = self._keeping(found, next_ones, found.selectors)
        return wider

    def _loosen(self, found: BodyFit, restriction: Restriction) -> BodyFit:
        if _is_pinned(found, restriction):
            return found
        for guard in self._looser_guards(found, restriction):
            wider = self._with_guard(found, restriction, guard)
            if wider is None and restriction.aspect is not Aspect.SHAPE:
                break
            found = wider or found
        return found

    def _with_guard(
        self, found: BodyFit, restriction: Restriction, guard: Guard | None
    ) -> BodyFit | None:
        guards, aspect = {**found.guards, restriction: guard}, restriction.aspect
        wider = self._keeping(found, guards, found.selectors)
        if aspect is Aspect.WEIGHT:
            return wider if wider and wider.length <= found.length else None
        if (
            wider is None and aspect is Aspect.AXIS
        ):  # other tensors' ranks may follow it
            freed = {r: None for r in guards if r.aspect >= Aspect.SHAPE}
            wider = self._keeping(found, guards | freed, found.selectors)
        for selector in self._selectors_for(restriction):
            selectors = selector.joined(found.selectors)
            if wider is None and selectors != found.selectors:
                wider = self._keeping(found, guards, selectors)
        is_first = found.guards[restriction] is restriction.guards[0]
        if wider is None and aspect is Aspect.NUMBER and is_first:
            return self._beyond_the_samples(found, guards, restriction)
        return wider

    def _beyond_the_samples(
        self, found: BodyFit, guards: Guards, restriction: Restriction
    ) -> BodyFit | None:
        """Let go of what holds only for the samples' very numbers, unless nothing is left."""
        wider = self.attempt(guards, found.selectors)
        if wider is None or restriction.position is None:
            return None
        if wider.has_splits >= found.has_splits and wider.unknown <= found.unknown:
            return wider
        is_unproven = any(
            lacks_evidence(
                fit, wider.branches[outcomes], e.values[restriction.position]
            )
            for outcomes, fit in found.branches.items()
            for e in self._examples
        )
        return wider if is_unproven else None

    def _looser_guards(
        self,
        found: BodyFit,
        restriction: Restriction,
        alike: Sequence[Restriction] = (),
    ) -> list[Guard | None]:
        """Those that admit some valid call which the guard before does not."""
        current = found.guards[restriction]
        if current is None:
            return []
        left_out = {restriction, *alike}
        others = [guard for r, guard in found.guards.items() if r not in left_out]
        refused = self._observer.refused
        outside, looser = (
            refused(current).intersection(self._observer.admitted(others)),
            [],
        )
        for guard in restriction.guards[restriction.guards.index(current) + 1 :]:
            left = outside & refused(guard) if guard else set()
            if len(left) < len(outside):
                looser.append(guard)
            outside = left
        return looser

    def _selectors_for(self, restriction: Restriction) -> Iterator[Selector]:
        position = restriction.position
        if position is None or not restriction.aspect.is_of_values:
            return
        arg = self._args[position]
        if arg.optional:
            yield Selector(parameter(arg), position, (None,))
        if restriction.aspect is not Aspect.SWITCH:
            yield from self._special_numbers(position)
        elif arg.type != "Tensor" and arg.type not in NUMBER_TYPES:
            yield Selector(parameter(arg), position)

    def _special_numbers(self, position: int) -> list[Selector]:
        """A number's value may mean "off" if it is the default, or not positive."""
        arg, first = self._args[position], self._examples[0]
        default = first.op.defaults.get(arg.name)

        def is_special(value: object) -> bool:
            if value is None or position in first.axes:
                return value == ()
            return value in ((), default) or (
                isinstance(value, (int, float)) and value <= 0
            )

        values = dict.fromkeys(example.values[position] for example in self._examples)
        return [
            Selector(parameter(arg), position, (v,)) for v in values if is_special(v)
        ]

    def _keeping(
        self, found: BodyFit, guards: Guards, selectors: Selectors
    ) -> BodyFit | None:
        """A fit that keeps ``found``. Its schemes are tried first, as they mostly serve."""
        if selectors == found.selectors:
            schemes = {o: fit.labels.scheme for o, fit in found.branches.items()}
            same = self.attempt(guards, selectors, schemes)
            if same and same.keeps(found):
                return same
        other = self.attempt(guards, selectors)
        return other if other and other.keeps(found) else None


def _joined(selectors: Sequence[Selector]) -> Selectors:
    return selectors[-1].joined(_joined(selectors[:-1])) if selectors else ()


def _is_gain(finer: BodyFit, found: BodyFit) -> bool:
    """A rare branch may lack the evidence for a strategy that it had before."""
    changes = [finer.worth.get(seen, 0) - worth for seen, worth in found.worth.items()]
    gains, losses = sum(c > 0 for c in changes), sum(c < 0 for c in changes)
    return finer.unknown <= found.unknown and gains >= _FEWEST_GAINS + 4 * losses


def _is_pinned(found: BodyFit, restriction: Restriction) -> bool:
    """A body that has a branch for each value of a number, or of a rank, knows no others."""
    return restriction.aspect is not Aspect.SWITCH and any(
        selector.is_exhaustive and selector.position == restriction.position is not None
        for selector in found.selectors
    )
