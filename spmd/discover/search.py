"""The loop: fit a body to the calls seen, try it on fresh ones, and fit again."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..op import Op
from ..variations import KernelProbe, Variant, Walk, redrawn
from ..variations import bold_moves as moves
from ..variations.walk import in_turn
from .candidate import draft_of
from .describing import Describer
from .fitting import Fit, Fitter
from .guards import ladders_for
from .observations import Observation, Observer
from .trials import Trials
from .writing import Draft

_ROUNDS = 10
_NEAR, _FAR, _PER_BRANCH = 260, 120, 40  # calls
_TWINNED = 16  # witnesses in a round
_LARGE = 20_000  # elements: an example beyond this is replaced by a smaller one
_QUICK = 0.004  # seconds: a slower kernel is given fewer calls


class Search:
    def __init__(
        self,
        examples: Sequence[Variant],
        run: KernelProbe,
        seed: int,
        progress: Callable[[str], None],
    ) -> None:
        self.op: Op = examples[0].op
        self.observer, self.trials = Observer(run), Trials(run)
        self._run, self._progress = run, progress
        accepts = self.observer.accepts
        self.examples = [e for e in examples if e.elements <= _LARGE and accepts(e)]
        starts = [redrawn(e) if accepts(redrawn(e)) else e for e in examples]
        starts += filter(accepts, map(moves.unstructured, map(redrawn, examples)))
        self.walk = Walk(list(dict.fromkeys(starts)), accepts, seed, moves.MOVES)
        self.examples = self.examples or list(filter(accepts, self.walk.bases))
        for variant in [v for v in self.observer.seen if v.elements > _LARGE]:
            if variant not in self.examples:
                del self.observer.seen[variant]
        shown = [self.observer.seen[example] for example in self.examples]
        self.describer = Describer(self.op.signature, self.trials, shown)
        self._rng = random.Random(seed)
        self._challenged: set[object] = set()

    @property
    def seen(self) -> list[Observation]:
        return list(self.observer.seen.values())

    def fits(self) -> Iterator[tuple[Fit, Draft]]:
        """The fit that fresh calls no longer change, and then more timid ones."""
        self._take(
            in_turn(map(self.walk.near, list(self.walk.parents))),
            _NEAR * len(self.walk.bases),
        )
        self._take(self.walk.far(2 * _FAR), _FAR)
        self._ladders = ladders_for(self.examples, self.walk.parents[:150])
        found = self._settled()
        if found is None:
            return
        yield found
        fit = found[0]
        if any(description.polynomial for description in fit.branches.values()):
            self.describer.is_linear_allowed = False
            if without := self._settled():
                yield without
        for timid in _without_a_split(fit):
            yield timid, draft_of(self.op, timid, self.observer)

    def _settled(self) -> tuple[Fit, Draft] | None:
        fit: Fit | None = None
        before = None
        for _ in range(_ROUNDS):
            fitter = Fitter(self.describer, self.examples, self._ladders, self.seen)
            same = fitter.again(fit) if fit else None
            fit = fitter.widen(same) if same else fitter.fit()
            if fit is None:
                return None
            tidy = fitter.tidy(fit)
            draft = draft_of(self.op, tidy, self.observer)
            if (draft.code, tidy.checks) == before:
                return tidy, draft
            before = draft.code, tidy.checks
            self._progress(
                f"fitted a body to {len(tidy.worth)} calls; trying it on more"
            )
            self._challenge(tidy)
        return None

    def _challenge(self, fit: Fit) -> None:
        """A strategy may have outlived its counterexample only by being in another branch."""
        walk = self.walk
        own = [seen for found in fit.branches.values() for seen in found.witnesses]
        witnesses = dict.fromkeys([*own, *self.trials.witnesses])
        for seen in [s for s in witnesses if s not in self._challenged][:_TWINNED]:
            self._challenged.add(seen)
            self._take(walk.twins(seen.variant), _PER_BRANCH)
        for branch in fit.branches:

            def is_within(variant: Variant, branch: object = branch) -> bool:
                return fit.branch_of(variant) == branch and fit.admits(variant)

            parents = list(filter(is_within, walk.parents))
            if parents and fit.keys and (fit.keys, branch) not in self._challenged:
                self._challenged.add((fit.keys, branch))
                self._take(walk.near(parents[0]), 2 * _PER_BRANCH)
            # Rare data can pass by luck, so it is tried at several sizes.
            for move, count in (
                (moves.markers, 6),
                (moves.other_values, 1),
                (moves.stretch, 1),
            ):
                for parent in self._rng.sample(parents, min(count, len(parents))):
                    self._take(walk.near(parent, [move]), _PER_BRANCH)
            count = max(_FAR // len(fit.branches), _PER_BRANCH)
            self._take(walk.far(2 * count, is_within), count)

    def _take(self, variants: Iterable[Variant], count: int) -> None:
        effort = min(max(_QUICK / max(self._run.seconds, _QUICK), 0.25), 1)
        for _ in itertools.islice(variants, int(count * effort)):
            pass  # the observer has seen it


def _without_a_split(fit: Fit) -> Iterator[Fit]:
    """Those that take most on trust go first."""
    splits = {u: s for d in fit.branches.values() for u, s in d.splits.items()}
    for unit in sorted(splits, key=lambda u: not (splits[u].local or splits[u].kind)):
        branches = {
            branch: replace(d, splits={u: s for u, s in d.splits.items() if u != unit})
            for branch, d in fit.branches.items()
        }
        yield Fit(fit.checks, fit.keys, branches)
