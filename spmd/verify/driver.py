"""The loop that ``verify`` and ``audit`` share: ask a rule, and judge each distinct answer."""

from __future__ import annotations

import abc
import contextlib
import functools
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.mesh import Mesh
from ..core.operands import leaves
from ..simulator.case import Case
from ..simulator.ground_truth import draw
from ..simulator.recombination import Fault, Mismatch
from ..simulator.runner import OnCases, Runner, Workers
from ..simulator.sample import Sample
from ..simulator.validation import validate
from ..simulator.workers import Death
from .coverage import largest_shapes, unvaried
from .placements import to_try
from .report import Failure, Report, Status, show_failure
from .trial import InputSpecs, Trial, Unsound
from .unsharded import Lack, run_unsharded

# Each with its share of the limit. Sizes of 3 and 4 give uneven and empty pieces.
MESHES = {(2,): 3.0, (3,): 0.5, (4,): 0.5, (2, 2): 1.0, (2, 3): 0.5, (2, 2, 2): 0.25}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    limit: int = 100  # placements per sample, on a mesh with a share of 1
    timeout: float = 30.0  # seconds, for one run of a kernel
    sample: int | None = None  # the only one to try
    mesh: tuple[int, ...] | None = None  # the only one to try
    tolerance: float | None = None  # in place of the samples'
    device: str | None = None  # in place of the samples'
    misses: bool = True  # look for placements that are resharded without need
    evidence: bool = True  # without it, "sound" says only that nothing failed
    explore: bool = True  # also try variations of the samples


class Driver(abc.ABC):
    """Small meshes and small samples come first, so the failure found is the smallest.

    A subclass says how a rule is asked, and what to conclude if no answer is wrong.
    """

    def __init__(
        self,
        name: str,
        samples: Mapping[int, Sample],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.name, self.samples, self.settings = name, samples, settings
        runs = run_unsharded(samples, settings.seed, settings.timeout, workers.judge)
        self.runs = runs
        self.cases = {number: run.case for number, run in runs.items()}
        self.lacks = {number: run.lack for number, run in runs.items() if run.lack}
        self.trials: list[Trial] = []  # one for each distinct answer that has held
        self.resized: list[Case] = []  # longer forms of samples, which have run too
        self.placements = 0  # that the rule has answered
        self.runner = Runner(workers, settings.timeout)
        for run in runs.values():
            self.runner.note_time(run.seconds)
        first = min(runs, key=lambda number: _size(self.cases[number]))
        self.runner.warm_up = functools.partial(
            draw, samples[first], [settings.seed, first]
        )

    @abc.abstractmethod
    def ask(self, number: int, placements: Sequence[InputSpecs]) -> Iterable[Trial]:
        """A trial for each distinct answer, up to one that is wrong with no kernel run."""

    @abc.abstractmethod
    def conclude(self) -> Report:
        """The verdict, once every answer has held. It may still raise Unsound."""

    def task(self, trial: Trial) -> tuple[Any, ...]:
        """What a worker does with a trial, as ``OnCases`` takes it."""
        return validate, trial.sample, trial.answer

    def settle(self, trial: Trial, outcome: Any) -> Trial:
        """The trial, with what its task returned."""
        return trial._replace(mismatch=outcome)

    def counts(self, trial: Trial, case: Case) -> bool:
        """Whether a trial's mismatch is the rule's fault."""
        return True

    @property
    def judged(self) -> dict[int, Case]:
        """The cases that have a kernel's outputs to be compared with."""
        return {n: case for n, case in self.cases.items() if n not in self.lacks}

    def run(self) -> Report:
        settings, cases = self.settings, self.judged
        by_size = sorted(self.cases, key=lambda number: _size(self.cases[number]))
        work = self.work_on(cases)
        try:
            for shape in [settings.mesh] if settings.mesh else MESHES:
                asked = (self.ask(n, self._placements(n, shape)) for n in by_size)
                trials = [trial for each in asked for trial in each]
                self.trials += self.judge(trials, cases, work)
            report = self.conclude()
        except Unsound as found:
            report = self.unsound(found)
        return self._with_coverage(report)

    def work_on(self, cases: Mapping[int, Case]) -> OnCases:
        return OnCases({n: (self.samples[n], case) for n, case in cases.items()})

    def judge(
        self, trials: Sequence[Trial], cases: Mapping[int, Case], work: OnCases
    ) -> list[Trial]:
        """Run the trials that have one of ``cases``. Gives those that held, or raises Unsound."""

        def needs_kernel(trial: Trial) -> bool:
            return trial.mismatch is None and trial.sample in cases

        held, tasks = [], list(map(self.task, filter(needs_kernel, trials)))
        with contextlib.closing(self.runner.judge(work, tasks)) as outcomes:
            for trial in trials:
                if needs_kernel(trial):
                    outcome = next(outcomes)
                    if isinstance(outcome, Death):
                        outcome = Mismatch(Fault.KERNEL, outcome.cause)
                    trial = self.settle(trial, outcome)
                own = self.cases[trial.sample]
                case = cases.get(trial.sample, own)
                if trial.mismatch is None:
                    held.append(trial)
                elif self.counts(trial, case):
                    provenance = "" if case is own else case.altered or "drawn again"
                    raise Unsound(trial, trial.mismatch, case, provenance)
        return held

    def report(self, status: Status, **fields: Any) -> Report:
        if status != "unverified":
            judge = next((case.judge for case in self.judged.values()), "")
            fields.update(placements=self.placements, judge=judge)
        if status != "unsound":
            inputs = (leaves(t.answer.inputs) for t in self.trials if t.answer)
            fields["shards"] = any(any(spec.dims) for each in inputs for spec in each)
        return Report(self.name, status, **fields)

    def unsound(self, found: Unsound) -> Report:
        (number, given, answer, _), mismatch = found.trial, found.mismatch
        text = show_failure(found.case, given, answer, mismatch, found.provenance)
        failure = Failure(
            number, given[0].mesh.shape, text, given=given, fault=mismatch.fault
        )
        return self.report("unsound", reason=mismatch.cause, failure=failure)

    def unverified(self, lacks: Sequence[Lack], notes: Iterable[str] = ()) -> Report:
        """Of several lacks, the reason shown is one that the user has to mend."""
        first = min(lacks, key=lambda lack: (lack.is_stated, lack.is_unavailable))
        return self.report(
            "unverified",
            reason=first.reason,
            excused=first.is_stated,
            unavailable=first.is_unavailable,
            notes=tuple(notes),
        )

    def _placements(self, number: int, shape: tuple[int, ...]) -> list[InputSpecs]:
        limit = max(round(self.settings.limit * MESHES.get(shape, 1.0)), 4)
        rng = random.Random(repr((self.settings.seed, number, shape)))
        return to_try(self.cases[number].arrays, Mesh(shape), limit, rng)

    def _with_coverage(self, report: Report) -> Report:
        """The report, with what its verdict did and did not see."""
        cases = list(self.cases.values())
        signature = cases[0].signature
        unseen = {name for s in self.samples.values() for name in s.options.ignore}
        unseen.update(report.ignored, *(case.states for case in cases))
        written = [case.names[n] for case in cases for n in sorted(case.mutates or ())]
        compared = dict.fromkeys([*(out.name for out in signature.outputs), *written])
        notes = [*report.notes, *(case.note for case in cases)]
        return replace(
            report,
            largest=largest_shapes([*self.judged.values(), *self.resized]),
            unvaried=unvaried(signature, [case.values for case in cases]),
            ignored=tuple(name for name in compared if name in unseen),
            notes=tuple(dict.fromkeys(filter(None, notes))),
        )


def _size(case: Case) -> int:
    return sum(array.size for array in case.arrays)
