"""The loop: fit a body to the calls seen, try it on fresh ones, and fit again."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Sequence

from ..variations import (
    Crossings,
    Variant,
    Walk,
    bold_moves,
    constants_of,
    rare_values,
    redrawn,
)
from ..variations.walk import Move, in_turn
from .body.function import Draft
from .body.guards import Forbidden, Guard, RankIn
from .draft.assembly import draft_of
from .fit.branches import BodyFit, Guards, Outcomes
from .fit.fitter import BodyFitter
from .fit.labels import ALL_WHOLE
from .fit.notations import NotationFitter
from .fit.refinements import Refinement, refinements
from .fit.restrictions import Aspect, restrictions_for
from .observe.observations import CallObserver, Observation, arguments_of
from .observe.trials import Trials

_ROUNDS = 10
_NEAR, _FAR, _PER_BRANCH = 260, 120, 40  # calls
_PER_REFINEMENT = 12  # calls to start from
_USUAL = 150  # calls that tell a law of the shapes from a coincidence
_TWINNED = 16  # witnesses in a round
_LARGE = (
    20_000  # elements: the calls that lead from a sample to a small one are dropped
)
_LARGEST = 400_000  # elements: a sample beyond this is replaced by a small call like it
_QUICK = 0.008  # seconds for a trial: a slower kernel is given fewer calls
_LEAST_EFFORT = 0.125
_MOST_CLUTTER = (0, 2)  # before broadcasts are given up, and then other ranks


class Search:
    """``examples`` are the samples that the body must take, or smaller calls like them."""

    def __init__(
        self,
        samples: Sequence[Variant],
        observer: CallObserver,
        seed: int,
        progress: Callable[[str], None],
    ) -> None:
        self.op = samples[0].op
        self.observer, self.trials = observer, Trials(observer)
        self._constants = constants_of(observer.sample.options.kernel)
        crossings = Crossings(self._constants)
        # Moves to where a kernel may change, and from how many calls of each branch. An
        # ignored label can pass by luck, so that is tried at several sizes.
        self._edges: list[tuple[Move, int]] = [
            (bold_moves.markers, 6),
            (bold_moves.other_values, 1),
            (bold_moves.stretch, 1),
            (crossings.sizes, 1),
            (crossings.attributes, 1),
            (crossings.values, 1),
            (rare_values, 1),
        ]
        self._progress, self._seed, self._rng = progress, seed, random.Random(seed)
        accepts = observer.accepts
        self.examples = [s for s in samples if s.elements <= _LARGEST and accepts(s)]
        starts = [redrawn(s) if accepts(redrawn(s)) else s for s in samples]
        starts += filter(accepts, map(bold_moves.unstructured, map(redrawn, samples)))
        starts += [off for start in starts if (off := self._switched_off(start))]
        self._starts = list(dict.fromkeys(starts))
        self.walk = Walk(self._starts, accepts, seed, bold_moves.MOVES)
        self.examples = self.examples or list(filter(accepts, self.walk.bases))
        self.examples += [off for e in self.examples if (off := self._switched_off(e))]
        kept = {*self.examples, *self.walk.parents}
        observer.forget(
            [v for v in observer.seen if v.elements > _LARGE and v not in kept]
        )
        self._shown = [observer.seen[example] for example in self.examples]
        self.notations = NotationFitter(self.op.signature, self.trials, self._shown)
        self._done: set[object] = set()  # the challenges that need no repeating
        self._fit: BodyFit | None = None

    @property
    def seen(self) -> list[Observation]:
        return list(self.observer.seen.values())

    def vary(self) -> None:
        """Observe calls near the samples, and further off."""
        walk = self.walk
        self._take(in_turn(map(walk.near, list(walk.parents))), _NEAR * len(walk.bases))
        self._take(walk.far(2 * _FAR), _FAR)
        self._restrictions = restrictions_for(self.examples, walk.parents[:_USUAL])
        if ties := _ties({r: r.guards[0] for r in self._restrictions}):
            for start in filter(walk.parents.__contains__, self._starts):
                self._take(walk.near(start, [bold_moves.untie]), _PER_BRANCH)
            if len(self.observer.admitted(ties)) < _PER_BRANCH:
                self._walk_within(ties, _PER_BRANCH)
        self._fitter = BodyFitter(self.notations, self.observer, self.examples)

    def settle(self) -> tuple[BodyFit, Draft] | None:
        """The fit that fresh calls no longer change. It may be asked again after more calls."""
        before = None
        for _ in range(_ROUNDS):
            found = self._fit and self._fitter.refit(self._fit)
            found = found or self._fitter.narrowest(self._restrictions)
            if found is None:
                return None
            self._fit = self._refined(self._fitter.widen(found))
            fit, draft = self._readable(self._fitter.tidy(self._fit))
            if (draft.code, fit.guards) == before:
                return fit, draft
            before = draft.code, fit.guards
            self._progress(
                f"fitted a body to {len(fit.worth)} calls; trying it on more"
            )
            ties = _ties(fit.guards)
            refused = set().union(*map(self.observer.refused, ties))
            if any(self.observer.seen.get(base) in refused for base in self.walk.bases):
                self.walk = self._walk_within(ties, _FAR)
            self._challenge(fit)
        return None

    def _switched_off(self, call: Variant) -> Variant | None:
        """The call with its dropout off. One run of that refutes what many draws might not."""
        seen = self.observer.seen
        if call not in seen or not seen[call].draws:
            return None
        for position, value in enumerate(call.values):
            if isinstance(value, (bool, float)):
                off = call.with_value(
                    position, not value if type(value) is bool else 0.0
                )
                if (
                    self.observer.accepts(off)
                    and seen[off].is_telling
                    and not seen[off].draws
                ):
                    return off
        return None

    def _walk_within(self, guards: Sequence[Guard], count: int) -> Walk:
        """Vary the samples anew, among the calls that pass the guards.

        A kernel that loops over one tensor and indexes another takes sizes that do not
        match, and then the first walk has left the calls that its author meant.
        """

        def accepts(variant: Variant) -> bool:
            arguments = arguments_of(variant)
            is_within = all(guard.holds(arguments) for guard in guards)
            return is_within and self.observer.accepts(variant)

        starts = list(filter(accepts, self._starts)) or self.examples
        walk = Walk(starts, accepts, self._seed, bold_moves.MOVES)
        self._take(in_turn(map(walk.near, list(walk.parents))), count)
        self._take(walk.far(2 * count), count)
        return walk

    def _readable(self, fit: BodyFit) -> tuple[BodyFit, Draft]:
        """A kernel takes many odd calls by luck, which are not worth a row of guards."""
        best = fit, draft_of(self.op, fit, self.observer)
        for most, has_fixed_ranks in zip(_MOST_CLUTTER, (False, True)):
            if _clutter(*best) <= most:
                continue
            if plain := self._fitter.plainer(fit, has_fixed_ranks):
                other = plain, draft_of(self.op, plain, self.observer)
                best = other if _clutter(*other) < _clutter(*best) else best
        return best

    def _refined(self, fit: BodyFit) -> BodyFit:
        for refinement in refinements(fit, self._shown, self._constants.numbers):
            change = refinement.change
            if self._is_new(getattr(change, "guards", change)):
                self._visit(refinement, fit)
                fit = self._fitter.refit(fit) or fit
            if finer := self._fitter.refine(fit, change):
                return self._refined(self._fitter.widen(finer))
        return fit

    def _visit(self, refinement: Refinement, fit: BodyFit) -> None:
        parents = list(filter(fit.admits, self.walk.parents))
        some = self._rng.sample(parents, min(_PER_REFINEMENT, len(parents)))
        for start in (*self.examples, *some):
            self._take(
                self.walk.near(start, [refinement.move], _LARGEST // 2), _PER_BRANCH
            )

    def _challenge(self, fit: BodyFit) -> None:
        """A strategy may have outlived its counterexample only by being in another branch."""
        own = [seen for found in fit.branches.values() for seen in found.witnesses]
        witnesses = filter(self._is_new, [*own, *self.trials.witnesses])
        for seen in itertools.islice(witnesses, _TWINNED):
            self._take(self.walk.twins(seen.variant), _PER_BRANCH)
        for branch in fit.branches:
            self._challenge_branch(fit, branch)

    def _challenge_branch(self, fit: BodyFit, branch: Outcomes) -> None:
        def is_within(variant: Variant) -> bool:
            return fit.admits(variant) and fit.branch_of(variant) == branch

        walk = self.walk
        parents = list(filter(is_within, walk.parents))
        if parents and fit.selectors and self._is_new((fit.selectors, branch)):
            self._take(walk.near(parents[0]), 2 * _PER_BRANCH)
        for move, count in self._edges:
            if parents and self._is_new((fit.selectors, branch, move)):
                others = self._rng.sample(parents, min(count - 1, len(parents)))
                for parent in (parents[0], *others):
                    self._take(walk.near(parent, [move]), _PER_BRANCH)
        count = max(_FAR // len(fit.branches), _PER_BRANCH)
        self._take(walk.far(2 * count, is_within), count)

    def _is_new(self, challenge: object) -> bool:
        is_new = challenge not in self._done
        self._done.add(challenge)
        return is_new

    def _take(self, variants: Iterable[Variant], count: int) -> None:
        """Have the observer see ``count`` of them, or fewer if the kernel is slow."""
        for taken, _ in enumerate(variants, 1):
            seconds = max(self.observer.runner.mean_seconds, _QUICK)
            if taken >= count * max(_QUICK / seconds, _LEAST_EFFORT):
                return


def _ties(guards: Guards) -> list[Guard]:
    return [g for r, g in guards.items() if g and r.aspect is Aspect.COINCIDENCE]


def _clutter(fit: BodyFit, draft: Draft) -> int:
    """Guards on shapes, tensors with no term of their own, and a weight's odd ranks."""
    terms = (term for found in fit.branches.values() for term in found.labels.terms)
    formless = sum(term == (ALL_WHOLE,) for term in terms)
    odd_ranks = sum(
        guard.tensor != draft.signature.tensors[0] and len(guard.ranks) > 1
        for guard in draft.guards
        if isinstance(guard, RankIn)
    )
    relations = sum(isinstance(guard, Forbidden) for guard in draft.guards)
    return relations + 2 * formless + 3 * odd_ranks
