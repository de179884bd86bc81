"""Audit one rule: ask it in one worker, judge its answers in another, smallest first."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spmd import Mesh, TensorSpec
from spmd.core.spec import flatten
from spmd.core.text import format_mesh
from spmd.simulator.case import Case
from spmd.simulator.data import as_list
from spmd.simulator.ground_truth import run_unsharded
from spmd.simulator.runner import Given
from spmd.simulator.sample import Sample
from spmd.simulator.validation import Mismatch
from spmd.simulator.workers import Death, Worker
from spmd.verify.driver import Settings, smallest_first
from spmd.verify.report import Failure, Report, show_call, show_failure
from spmd.verify.unvaried import unvaried

from .judge import Judge, Verdict
from .subjects import Subject
from .wheel import Answer, Refusal, Wheel


class Bench(NamedTuple):
    """A rule may spoil its process's memory, so no kernel runs where it is asked."""

    wheel: Wheel
    asker: Worker
    kernels: Worker


class Finding(NamedTuple):
    given: Given
    verdict: Verdict
    is_crash: bool = False

    @property
    def cause(self) -> str:
        return self.verdict.mismatch.cause if self.verdict.mismatch else ""


class Audit:
    def __init__(
        self,
        name: str,
        subject: Subject,
        samples: Mapping[int, Sample],
        settings: Settings,
        bench: Bench,
    ) -> None:
        self.name, self.subject, self.samples = name, subject, samples
        self.settings, self.bench = settings, bench
        self.runs = run_unsharded(
            samples, settings.seed, settings.timeout, bench.kernels
        )
        self.cases = {number: run.case for number, run in self.runs.items()}
        self.answered = 0
        self.refusals: list[tuple[str, str]] = []  # a call, and Paddle's error
        self.verdicts: list[Verdict] = []
        self.excuses: dict[int, str] = {}  # by sample, why its failure does not count

    def run(self) -> Report:
        for number, tried in smallest_first(self.cases, self.settings):
            placements = [given for given in tried if all(map(_paddle_can_hold, given))]
            if number in self.excuses or not (finding := self._try(number, placements)):
                continue
            if not (excuse := self._excuse(number, finding)):
                return self._unsound(number, finding)
            self.excuses[number] = excuse
        return self._without_a_finding()

    def _excuse(self, number: int, finding: Finding) -> str:
        """A sample may be unfair to the rule, but only if another one is fair."""
        is_unfair: Callable[[int], object]
        if finding.is_crash:
            is_unfair, why = self._is_trivial, "it has nothing to shard"
        else:
            is_unfair = self._untold
            why = f"the rule is not passed {self._untold(number)}"
        if not is_unfair(number) or all(map(is_unfair, self.cases)):
            return ""
        return f"sample {number} is left out, as {why}; on it, {finding.cause}"

    def _try(self, number: int, placements: Sequence[Given]) -> Finding | None:
        """The first finding of one sample on one mesh."""
        case, mesh, crash = self.cases[number], placements[0][0].mesh, None
        answers: dict[str, tuple[Given, Answer]] = {}
        for given, told in self._ask(case, placements):
            if isinstance(told, Death):
                crash = Finding(
                    given, Verdict(None, Mismatch(told.cause)), is_crash=True
                )
            elif isinstance(told, Refusal):
                call = f"{show_call(case, given)} on mesh {format_mesh(mesh)}"
                self.refusals.append((call, told.cause))
            else:
                self.answered += 1
                answers.setdefault(repr(told), (given, told))
        if case.expected is None:
            return crash
        return self._judge(number, mesh, list(answers.values())) or crash

    def _ask(
        self, case: Case, placements: Sequence[Given]
    ) -> Iterator[tuple[Given, Answer | Refusal | Death]]:
        """Up to the first call that kills the rule."""
        ask = functools.partial(_ask, self.bench.wheel, self.subject, case)
        outcomes = self.bench.asker.map(ask, placements, self.settings.timeout)
        with contextlib.closing(outcomes):
            for given, told in zip(placements, outcomes):
                if isinstance(told, Death):
                    break
                yield given, told
            else:
                return
        cause = told.cause.replace("the kernel", "the rule")
        (alone,) = self.bench.asker.map(ask, [given], self.settings.timeout)
        if not isinstance(alone, Death):
            cause += (
                ", though not on this call alone: an earlier one spoiled its memory"
            )
        yield given, Death(cause)

    def _judge(
        self, number: int, mesh: Mesh, answers: Sequence[tuple[Given, Answer]]
    ) -> Finding | None:
        judge = Judge(self.subject, self.samples[number], self.cases[number], mesh)
        tasks = [told for _, told in answers]
        outcomes = self.bench.kernels.map(judge, tasks, self.settings.timeout)
        with contextlib.closing(outcomes):
            for (given, told), verdict in zip(answers, outcomes):
                if isinstance(verdict, Death):
                    verdict = Verdict(judge.read(told).answer, Mismatch(verdict.cause))
                if verdict.mismatch is not None:
                    return Finding(given, verdict)
                self.verdicts.append(verdict)
        return None

    def _is_trivial(self, number: int) -> bool:
        """Whether its tensors are all scalars, or one has no elements."""
        arrays = self.cases[number].arrays
        return not any(a.ndim for a in arrays) or not all(a.size for a in arrays)

    def _untold(self, number: int) -> str:
        """The arguments that the rule is not passed, and that are not what it may assume."""
        case = self.cases[number]
        usual = {**self.samples[number].op.defaults, **self.subject.assumed}
        return ", ".join(
            arg.name
            for arg, value in zip(case.signature.args, case.values)
            if arg.name not in self.subject.passed
            and (
                value is not None
                if arg.type == "Tensor"
                else value != usual.get(arg.name)
            )
        )

    def _unsound(self, number: int, finding: Finding) -> Report:
        given, verdict, _ = finding
        assert verdict.mismatch is not None
        text = show_failure(self.cases[number], given, verdict.answer, verdict.mismatch)
        notes = list(verdict.doubts)
        if untold := self._untold(number):
            notes.append(f"the rule is not passed {untold}")
        return Report(
            self.name,
            "unsound",
            self.answered,
            verdict.mismatch.cause,
            self.cases[number].judge,
            Failure(number, given[0].mesh.shape, text),
            notes=tuple(notes),
        )

    def _without_a_finding(self) -> Report:
        answers = [verdict.answer for verdict in self.verdicts if verdict.answer]
        samples = list(self.samples.values())
        ignored = {name for sample in samples for name in sample.options.ignore}
        ignored.update(*(case.states for case in self.cases.values()))
        ignored.update(*(verdict.unsaid for verdict in self.verdicts))
        outputs = samples[0].op.signature.outputs
        report = Report(
            self.name,
            "sound",
            self.answered,
            judge=next(iter(self.cases.values())).judge,
            shards=any(any(s.dims) for a in answers for s in flatten(a.inputs)),
            unvaried=unvaried(samples[0].op, [c.values for c in self.cases.values()]),
            ignored=tuple(out.name for out in outputs if out.name in ignored),
            notes=tuple(dict.fromkeys(self._notes())),
        )
        lacks = [run.unverified for run in self.runs.values() if run.unverified]
        if not self.answered:
            lacks.insert(0, "the rule refuses every call")
        elif not answers:
            lacks.append("no answer could be compared with the kernel")
        elif not any(map(_has_telling_values, self.cases.values())):
            lacks.append(
                "every output is 0, infinite or NaN: give samples other values"
            )
        return (
            replace(report, status="unverified", reason=lacks[0]) if lacks else report
        )

    def _notes(self) -> Iterator[str]:
        for verdict in self.verdicts:
            yield from verdict.doubts
        yield from self.excuses.values()
        if unsplit := _never_split(self.cases.values()):
            yield f"no sample is long enough to split {unsplit}"
        if self.refusals:
            (call, cause), count = self.refusals[0], len(self.refusals)
            yield f"it refuses {count} placement(s), such as {call}: {cause}"


def _ask(wheel: Wheel, subject: Subject, case: Case, given: Given) -> Answer | Refusal:
    args = subject.arguments(case.signature, case.with_tensors(given))
    return wheel.ask(subject.registered, subject.method, args)


def _has_telling_values(case: Case) -> bool:
    outputs = (array for entry in case.expected or () for array in as_list(entry))
    return any(a is not None and (np.isfinite(a) & (a != 0)).any() for a in outputs)


def _never_split(cases: Iterable[Case]) -> str:
    """The dimensions that have size 1 in every sample."""
    longest: Counter[str] = Counter()
    for case in cases:
        for arg, entry in zip(case.signature.tensors, case.entries):
            for array in as_list(entry):
                sizes = enumerate(array.shape)
                longest |= {f"dimension {d} of {arg.name}": size for d, size in sizes}
    return ", ".join(dim for dim, size in longest.items() if size == 1)


def _paddle_can_hold(spec: TensorSpec) -> bool:
    """Python can pass no partial but a sum, and Paddle cuts no empty shards."""
    last = [size - 1 for size in spec.mesh.shape]
    is_empty = 0 in spec.local_shape(last) and 0 not in spec.shape
    return not is_empty and set(spec.partial.values()) <= {"sum"}
