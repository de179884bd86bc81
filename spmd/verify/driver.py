"""One rule's verification: collect its answers, judge each once, and weigh the evidence."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.spec import flatten
from ..core.text import explain_command
from ..op import Rule, op_of
from ..simulator.case import Case, draw
from ..simulator.ground_truth import run_unsharded
from ..simulator.runner import Given, Runner, Trial, Unsound, Workers
from ..simulator.sample import Sample
from ..simulator.simulation import Simulation
from ..simulator.validation import Mismatch, judge
from ..simulator.workers import Death
from . import misses
from .evidence import NOTHING_COMPARED, Evidence, Subject, counts, witnesses
from .placements import to_try
from .report import Failure, Report, Status, show_failure
from .structure import Structure
from .unvaried import unvaried

# Each with its share of the limit. Sizes of 3 and 4 give uneven and empty pieces.
MESHES = {(2,): 3.0, (3,): 0.5, (4,): 0.5, (2, 2): 1.0, (2, 3): 0.5, (2, 2, 2): 0.25}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    limit: int = 100  # placements per sample, on a mesh with a share of 1
    timeout: float = 30.0
    sample: int | None = None
    mesh: tuple[int, ...] | None = None
    tolerance: float | None = None  # in place of the samples'
    misses: bool = True  # look for placements that are resharded without need
    evidence: bool = True  # without it, "sound" says only that nothing failed


def smallest_first(
    cases: Mapping[int, Case], settings: Settings
) -> Iterator[tuple[int, Sequence[Given]]]:
    """For each mesh in turn, each sample's number and its placements."""
    by_size = sorted(cases, key=lambda n: sum(a.size for a in cases[n].arrays))
    for shape in [settings.mesh] if settings.mesh else MESHES:
        limit = max(round(settings.limit * MESHES.get(shape, 1.0)), 4)
        for number in by_size:
            rng = random.Random(repr((settings.seed, number, shape)))
            yield number, to_try(cases[number].arrays, Mesh(shape), limit, rng)


class Verification:
    def __init__(
        self,
        rule: Rule,
        samples: Mapping[int, Sample],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.rule = rule
        self.op = op_of(rule)
        self.samples = samples
        self.settings = settings
        self.runs = run_unsharded(
            samples, settings.seed, settings.timeout, workers.judge
        )
        seconds = max(run.seconds for run in self.runs.values())
        quickest = min(self.runs, key=lambda number: self.runs[number].seconds)
        warm_up = functools.partial(draw, samples[quickest], [settings.seed, quickest])
        self.runner = Runner(workers, settings.timeout, seconds, warm_up)
        self.cases = {number: run.case for number, run in self.runs.items()}
        self.judged = {n: c for n, c in self.cases.items() if c.expected is not None}
        self.trials: list[Trial] = []  # one per distinct answer, the smallest first
        self.suspects: list[Trial] = []
        self.placements = 0

    def run(self) -> Report:
        try:
            self._collect_answers()
            self._judge_answers(self.judged)
            verdict = self._weigh_evidence()
        except Unsound as found:
            verdict = self._report(
                "unsound", reason=found.mismatch.cause, failure=self._failure(found)
            )
        return self._with_limits(verdict)

    def _report(self, status: Status, **fields: Any) -> Report:
        if status != "unverified":
            name = next((case.judge for case in self.judged.values()), "")
            fields.update(placements=self.placements, judge=name)
        if status != "unsound":
            inputs = (flatten(t.answer.inputs) for t in self.trials if t.answer)
            fields["shards"] = any(any(spec.dims) for each in inputs for spec in each)
        return Report(self.op.name, status, **fields)

    def _with_limits(self, report: Report) -> Report:
        """What the verdict did not see."""
        cases = self.cases.values()
        unseen = {name for s in self.samples.values() for name in s.options.ignore}
        unseen.update(*(case.states for case in cases))
        outputs = [output.name for output in self.op.signature.outputs]
        return replace(
            report,
            unvaried=unvaried(self.op, [case.values for case in cases]),
            ignored=tuple(name for name in outputs if name in unseen),
            notes=_distinct([*report.notes, *(case.note for case in cases)]),
        )

    def _collect_answers(self) -> None:
        for number, placements in smallest_first(self.cases, self.settings):
            self._ask(number, placements)

    def _ask(self, number: int, placements: Sequence[Given]) -> None:
        sample, case = self.samples[number], self.cases[number]
        structure = Structure(self.rule, case, placements[0])
        finds_misses = self.settings.misses and placements[0][0].mesh is misses.MESH
        seen = set()
        for given in structure.possible(placements):
            self.placements += 1
            answer = mismatch = None
            try:
                answer = self.op.infer(*case.with_tensors(given))
                if is_new := answer not in seen:
                    mismatch = structure.check(answer, given)
            except SpmdError as error:
                mismatch = Mismatch(f"the rule raises: {error}")
            trial = Trial(number, given, answer)
            if mismatch is not None or answer is None:
                raise Unsound(
                    trial, mismatch or Mismatch("the rule gives no answer"), case
                )
            if is_new:
                seen.add(answer)
                self.trials.append(trial)
            if finds_misses and misses.is_suspect(sample, case, given, answer):
                self.suspects.append(trial)

    def _judge_answers(self, cases: Mapping[int, Case]) -> None:
        index = {number: i for i, number in enumerate(cases)}
        groups = [(self.samples[number], case) for number, case in cases.items()]
        trials = [trial for trial in self.trials if trial.sample in cases]
        tasks = [
            (index[trial.sample], trial.answer) for trial in trials if trial.answer
        ]
        with contextlib.closing(self.runner.simulate(judge, groups, tasks)) as outcomes:
            for trial, outcome in zip(trials, outcomes):
                case = cases[trial.sample]
                if isinstance(outcome, Death):
                    outcome = Mismatch(outcome.cause)
                if outcome and counts(outcome, case, self.cases[trial.sample]):
                    is_own = case is self.cases[trial.sample]
                    provenance = "" if is_own else case.altered or "drawn again"
                    raise Unsound(trial, outcome, case, provenance)

    def _weigh_evidence(self) -> Report:
        reasons = [run.unverified for run in self.runs.values() if run.unverified]
        cases = dict(self.judged)
        notes: list[str] = []
        compared = (Simulation(self.samples[n], c).outputs for n, c in cases.items())
        if not reasons and not any(compared):
            reasons.append(f"each sample {NOTHING_COMPARED}")
        if self.settings.evidence:
            mesh = Mesh(self.settings.mesh) if self.settings.mesh else None
            subjects = [self._subject(number, mesh) for number in cases]
            evidence = Evidence(subjects, self.runner, mesh)
            evidence.gather()
            # Data on which an output stands still have tested none of the answers.
            livelier = {
                s.number: c for s in subjects if (c := s.liveliest()) is not s.case
            }
            self._judge_answers(livelier)
            cases.update(livelier)
            for gap in evidence.gaps():
                (reasons if gap.is_fatal else notes).append(gap.text)
        if reasons:
            judged = (
                f"{len(cases)} of its {len(self.cases)} samples ran, and none failed"
            )
            partly = (judged,) if 0 < len(cases) < len(self.cases) else ()
            return self._report("unverified", reason=reasons[0], notes=partly)
        return self._report(
            "sound", notes=tuple(notes), misses=self._find_misses(cases)
        )

    def _subject(self, number: int, mesh: Mesh | None) -> Subject:
        sample, case = self.samples[number], self.cases[number]
        return Subject(number, sample, case, witnesses(sample, case, mesh))

    def _find_misses(self, cases: Mapping[int, Case]) -> tuple[str, ...]:
        if self.runner.workers.prober.exposed:
            return ()  # most of these placements are wrong, and a crash would be the caller's
        probers = {n: misses.Prober(self.samples[n], case) for n, case in cases.items()}
        tasks = [(trial.sample, trial.given) for trial in self.suspects]
        outcomes = self.runner.gamble(functools.partial(misses.probe, probers), tasks)
        return tuple(outcome for outcome in outcomes if isinstance(outcome, str))

    def _failure(self, found: Unsound) -> Failure:
        (number, given, answer), case = found.trial, found.case
        mesh, values = given[0].mesh, case.with_tensors(given)
        text = show_failure(case, given, answer, found.mismatch, found.provenance)
        explain = explain_command(self.op.signature, values, mesh, self.op.defaults)
        return Failure(number, mesh.shape, text, explain)


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
