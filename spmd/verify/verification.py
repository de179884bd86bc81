"""The verification of one of our own rules: its structure, gradient, evidence and misses."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.result import Result
from ..core.text import explain_command
from ..op import Rule, op_of, registry_of
from ..simulator.backward import BackwardPass
from ..simulator.case import Case
from ..simulator.errors import BrokenSamples
from ..simulator.recombination import Fault, Mismatch
from ..simulator.runner import Workers
from ..simulator.sample import Sample
from ..simulator.simulation import Simulation
from ..simulator.workers import Death
from . import misses
from .driver import Driver, Settings
from .evidence import (
    NOTHING_COMPARED,
    Evidence,
    SampleRecord,
    counts,
    exchanging_answers,
    witnesses,
)
from .masks import maskings, mismatch_when_masked
from .report import Report
from .structure import Structure, empty_piece_advice
from .trial import InputSpecs, Trial, Unsound
from .unsharded import Lack

_MOST_FLAG_SETTINGS = 8  # beyond the samples', on which a gradient is checked


class Verification(Driver):
    def __init__(
        self,
        rule: Rule,
        samples: Mapping[int, Sample],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.rule, self.op = rule, op_of(rule)
        super().__init__(self.op.name, samples, settings, workers)
        self._suspects: list[Trial] = []  # answers that may move data without need
        self._liveliest = self.judged  # for each sample, the data that show most

    def ask(self, number: int, placements: Sequence[InputSpecs]) -> Iterator[Trial]:
        sample, case = self.samples[number], self.cases[number]
        structure = Structure(self.rule, case, placements[0])
        finds_misses = self.settings.misses and placements[0][0].mesh is misses.MESH
        seen = set()
        for given in structure.possible(placements):
            self.placements += 1
            answer = mismatch = None
            try:
                answer = self.op.infer(*case.with_tensors(given))
                if answer not in seen:
                    mismatch = structure.check(answer, given)
            except SpmdError as error:
                mismatch = Mismatch(Fault.RULE, f"the rule raises: {error}")
            if answer is None or mismatch is not None:
                yield Trial(number, given, answer, mismatch)
                return
            if finds_misses and misses.is_suspect(sample, case, given, answer):
                self._suspects.append(Trial(number, given, answer))
            if answer not in seen:
                seen.add(answer)
                yield Trial(number, given, answer)
        mesh, count = placements[0][0].mesh, max(self.settings.limit // 5, 4)
        rng = random.Random(repr((self.settings.seed, number, mesh.shape)))
        for exchanging in exchanging_answers(sample, case, mesh, count, rng):
            self.placements += 1
            yield Trial(number, tuple(leaves(exchanging.inputs)), exchanging)

    def counts(self, trial: Trial, case: Case) -> bool:
        assert trial.mismatch is not None
        return counts(trial.mismatch, case, self.cases[trial.sample])

    def conclude(self) -> Report:
        lacks, judged = list(self.lacks.values()), self.judged
        compared = (Simulation(self.samples[n], c).outputs for n, c in judged.items())
        if not lacks and not any(compared):
            lacks.append(Lack(f"each sample {NOTHING_COMPARED}"))
        notes = list(self._check_gradients())
        if self.settings.evidence:
            for gap in self._gather_evidence().gaps():
                if gap.is_fatal:
                    lacks.append(Lack(gap.text))
                else:
                    notes.append(gap.text)
        if not lacks:
            return self.report("sound", notes=tuple(notes))
        ran = f"{len(judged)} of its {len(self.cases)} samples ran, and none failed"
        return self.unverified(lacks, [ran] if judged and self.lacks else [])

    def unsound(self, found: Unsound) -> Report:
        trial, case = found.trial, found.case
        if trial.answer and (
            advice := empty_piece_advice(self.op, case, trial.answer, found.mismatch)
        ):
            cause = f"{found.mismatch.cause.rstrip('.')}. {advice}"
            found.mismatch = found.mismatch._replace(cause=cause)
        report, values = super().unsound(found), case.with_tensors(trial.given)
        assert report.failure is not None
        mesh = trial.given[0].mesh
        explain = explain_command(self.op.signature, values, mesh, self.op.defaults)
        return replace(report, failure=replace(report.failure, explain=explain))

    def refute_gradients(self, variations: Sequence[Sample]) -> Report | None:
        """Check the gradient on a few variations, whose flags may choose another backward."""
        if not self._differentiated():
            return None
        known = set(map(_flags, self.samples.values()))
        first = {_flags(sample): sample for sample in reversed(variations)}
        new = [
            first[flags]
            for flags in dict.fromkeys(map(_flags, variations))
            if flags not in known
        ]
        for sample in new[:_MOST_FLAG_SETTINGS]:
            with contextlib.suppress(BrokenSamples):  # on other data than were explored
                other = Verification(
                    self.rule, {0: sample}, self.settings, self.runner.workers
                )
                try:
                    list(other._check_gradients())
                except Unsound as found:
                    report = other.unsound(found)
                    assert report.failure is not None
                    return replace(
                        report, failure=replace(report.failure, is_variation=True)
                    )
        return None

    def find_misses(self, variations: Sequence[Sample] = ()) -> tuple[str, ...]:
        """The missed placements of a sound rule. Each holds on the like ``variations`` too."""
        if self.runner.workers.prober.exposed:
            return ()  # most of these placements are wrong, and a crash would be the caller's
        search = misses.MissSearch(self.samples, self._liveliest, variations)
        tasks = [(trial.sample, trial.given) for trial in self._suspects]
        outcomes = self.runner.probe(search, tasks)
        return tuple(outcome for outcome in outcomes if isinstance(outcome, str))

    def _gather_evidence(self) -> Evidence:
        mesh = Mesh(self.settings.mesh) if self.settings.mesh else None
        records = [
            SampleRecord(
                n, self.samples[n], case, witnesses(self.samples[n], case, mesh)
            )
            for n, case in self.judged.items()
        ]
        evidence = Evidence(records, self.runner, mesh)
        evidence.gather()
        self._try_masked_shards(evidence.records)
        self.resized = [r.case for r in evidence.records if r.is_resized]
        # Data on which an output stands still have tested none of the answers.
        livelier = {r.number: c for r in records if (c := r.liveliest()) is not r.case}
        self.judge(self.trials, livelier, self.work_on(livelier))
        self._liveliest = self._liveliest | livelier
        return evidence

    def _try_masked_shards(self, records: Sequence[SampleRecord]) -> None:
        tried = [
            (record.number, masking)
            for record in records
            if record.case.may_exchange
            for witness in record.real
            for masking in maskings(record.sample, record.case, witness.answer)
        ]
        outcomes = self.runner.probe(mismatch_when_masked, [m for _, m in tried])
        for (number, masking), outcome in zip(tried, outcomes):
            if outcome is not None and not isinstance(outcome, Death):
                given = tuple(leaves(masking.answer.inputs))
                raise Unsound(
                    Trial(number, given, masking.answer), *outcome, str(masking)
                )

    def _differentiated(self) -> dict[int, Case]:
        """The cases that ``sharded`` would differentiate, for want of a backward entry."""
        registry = registry_of(self.rule)
        entry = registry.entries.get(self.op.name) if registry else None
        if self.op.signature.forward or (entry and entry.backward):
            return {}
        return {number: case for number, case in self.judged.items() if case.autodiff}

    def _check_gradients(self) -> Iterator[str]:
        """Check each strategy's gradient. It yields notes, and raises Unsound."""
        cases = self._differentiated()
        passes = _BackwardPasses({n: (self.samples[n], c) for n, c in cases.items()})
        wholes = self.runner.workers.judge.map(
            passes, [(n, None) for n in cases], self.settings.timeout
        )
        for number, outcome in zip(list(cases), list(wholes)):
            if isinstance(
                outcome, Death
            ):  # on the whole tensors, so it is not the rule's fault
                del cases[number]
                yield f"its gradient is not checked, as unsharded {outcome.cause}"
        mesh = Mesh(self.settings.mesh) if self.settings.mesh else None
        trials = [
            Trial(number, tuple(leaves(witness.answer.inputs)), witness.answer)
            for number, case in cases.items()
            for witness in witnesses(self.samples[number], case, mesh)
            if witness.is_real and witness.key is not None
        ]
        tasks = [(trial.sample, trial.answer) for trial in trials]
        for trial, outcome in zip(trials, list(self.runner.judge(passes, tasks))):
            if isinstance(outcome, Death):
                cause = f"in its backward pass, {outcome.cause}"
                outcome = Mismatch(Fault.KERNEL, cause)
            if isinstance(outcome, Mismatch):
                raise Unsound(trial, outcome, cases[trial.sample])
            if outcome is not None:
                yield outcome


def _flags(sample: Sample) -> tuple[object, ...]:
    """A call's bools and strings, and which of its other arguments are absent or 0."""
    return tuple(
        (
            value
            if isinstance(value, (bool, str))
            else value is None or (isinstance(value, (int, float)) and value == 0)
        )
        for value in sample.op.arguments(*sample.call)
    )


class _BackwardPasses:
    """Work for a worker, which makes each sample's pass once. With no answer, it runs whole."""

    def __init__(self, cases: Mapping[int, tuple[Sample, Case]]) -> None:
        self._cases = cases
        self._passes: dict[int, BackwardPass] = {}

    def __call__(self, task: tuple[int, Result | None]) -> Mismatch | str | None:
        number, answer = task
        if number not in self._passes:
            self._passes[number] = BackwardPass(*self._cases[number])
        backward = self._passes[number]
        return backward.run_whole() if answer is None else backward.validate(answer)
