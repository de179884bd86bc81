"""Verify a rule on variations of its samples, once the samples themselves have passed."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.spec import Shape
from ..op import Rule
from ..simulator.case import Case
from ..simulator.errors import BrokenSamples
from ..simulator.ground_truth import draw
from ..simulator.recombination import Fault, Mismatch
from ..simulator.runner import OnCases, Workers
from ..simulator.sample import Call, Sample
from ..simulator.validation import validate
from ..simulator.workers import Death
from ..variations import Variant, Variations
from ..variations.examples import by_kernel, with_call
from .coverage import widest
from .driver import Settings
from .report import Report
from .screen import Screen, Screened, VariedCall
from .trial import Trial, Unsound
from .verification import Verification

_SHARE_OF_LIMIT = 0.15  # of the placements that a sample gets
_BATCH = 24  # calls in one journey to the worker
# Finite differences cost two runs for each element, so they get a budget of elements.
_DIFFERENCED, _MOST_DIFFERENCED = 1500, 300


@dataclass
class Exploration:
    """What the variations showed.

    Attributes:
        calls: The varied samples on which every answer held.
        placements: How many answers ran.
        largest: For each tensor argument, the greatest size tried in each dimension.
        refuted: The report on the first call with a wrong answer, which is ``variant``.
    """

    calls: list[Sample] = field(default_factory=list)
    placements: int = 0
    largest: Mapping[str, Shape] = field(default_factory=dict)
    refused: int = 0  # by the rule, though the kernel takes them
    refuted: Report | None = None
    variant: Variant | None = None

    def added_to(self, report: Report) -> Report:
        """The verdict on both the samples, which ``report`` is, and their variations."""
        notes = list(report.notes)
        if self.refused:
            notes.append(
                f"the rule refuses {self.refused} variation(s) that the kernel takes"
            )
        if report.status == "sound" and not self.calls and not self.refuted:
            notes.append("no variation of the samples was a valid call")
        if found := self.refuted:
            report = replace(
                report, status="unsound", reason=found.reason, judge=found.judge
            )
            report = replace(report, failure=found.failure, excused=False)
        is_counted = report.status != "unverified"
        return replace(
            report,
            explored=len(self.calls) + (self.refuted is not None),
            placements=report.placements + self.placements if is_counted else 0,
            largest=widest([report.largest, self.largest]),
            notes=tuple(notes),
        )


def explore(verification: Verification) -> Exploration:
    """Vary the samples that a kernel has judged, up to the first wrong answer."""
    found = Exploration()
    judged = [verification.samples[number] for number in verification.judged]
    numbers = {id(sample): n for n, sample in verification.samples.items()}
    for group in by_kernel(judged):
        explorer = _Explorer(verification, [numbers[id(s)] for s in group], found)
        explorer.run(share=max(len(group) / len(judged), 1 / 4))
        if found.refuted:
            break
    return found


def check_variant(
    rule: Rule, like: Sample, variant: Variant, settings: Settings, workers: Workers
) -> Report | None:
    """Verify ``rule`` on one call, on every mesh. None if the kernel cannot judge it."""
    limit = max(round(settings.limit * _SHARE_OF_LIMIT), 1)
    brief = replace(settings, limit=limit, misses=False, evidence=False)
    try:
        samples = {0: with_call(like, variant.call())}
        found = Verification(rule, samples, brief, workers).run()
    except BrokenSamples:
        return None
    return None if found.status == "unverified" else found


class _Explorer:
    """For samples that share a kernel.

    An invalid call may spoil a worker's memory, so the prober only finds suspects. Each is
    run again by the judge.
    """

    def __init__(
        self, verification: Verification, numbers: Sequence[int], found: Exploration
    ) -> None:
        self._verification, self._found = verification, found
        self._runner, self._settings = verification.runner, verification.settings
        self._number, seed = numbers[0], self._settings.seed
        samples = [verification.samples[number] for number in numbers]
        self._cases = [verification.cases[number] for number in numbers]
        self._variations = Variations(samples, self._runner, seed)
        self._outlines: set[object] = set()  # the shapes and attributes of calls so far
        mesh = Mesh(self._settings.mesh) if self._settings.mesh else None
        ignored = (sample.options.ignore for sample in verification.samples.values())
        self._screen = Screen(samples[0], seed, mesh, frozenset().union(*ignored))

    def run(self, share: float) -> None:
        found, calls = self._found, self._calls(share)
        while not found.refuted and (batch := list(itertools.islice(calls, _BATCH))):
            tasks = list(map(self._task, batch))
            outcomes = self._runner.probe(self._screen, tasks)
            for variant, task, outcome in zip(batch, tasks, outcomes):
                if isinstance(outcome, Death) or (outcome and outcome.mismatch):
                    outcome = self._confirmed(task, outcome)
                if outcome is None:
                    continue
                found.placements += outcome.answers
                found.largest = widest([found.largest, outcome.shapes])
                sample = with_call(self._screen.like, task.call)
                if outcome.mismatch is not None:
                    found.refuted = self._refutation(variant, sample, outcome)
                    found.variant = variant
                    break
                found.calls.append(sample)
        found.refused += self._variations.refused

    def _task(self, variant: Variant) -> VariedCall:
        outline = variant.outline
        is_new = outline not in self._outlines
        self._outlines.add(outline)
        return VariedCall(variant.call(), self._variations.is_doubtful(variant), is_new)

    def _calls(self, share: float) -> Iterator[Variant]:
        effort = share * self._settings.limit / Settings.limit
        order = max(case.differences for case in self._cases)
        if not order:
            return self._variations.calls(effort)
        # At a tie, a zero or a threshold, a function may have no derivative.
        calls = self._variations.calls(effort / 4, with_values=False)
        return _affordable(calls, order, _DIFFERENCED * max(effort, 0.2))

    def _confirmed(
        self, task: VariedCall, suspect: Screened | Death
    ) -> Screened | None:
        """What the judge finds on the call. Memory that was never set reads otherwise there."""
        is_raw = self._variations.is_raw
        if isinstance(suspect, Death) and (suspect.is_timeout or is_raw):
            return None  # a raw kernel's crash may come long after the write that caused it
        if is_raw:
            self._runner.workers.judge.close()
        (again,) = self._runner.workers.judge.map(
            self._screen, [task], self._settings.timeout
        )
        if isinstance(again, Death):
            return None if again.is_timeout or is_raw else self._crashed(task.call)
        if again is None or again.case is None or isinstance(suspect, Death):
            return again
        assert suspect.case is not None
        is_alike = _outputs(again.case) == _outputs(suspect.case)
        return again if is_alike or not is_raw else None

    def _crashed(self, call: Call) -> Screened | None:
        """The answer on which the kernel crashes, unless it does on the whole tensors."""
        sample = with_call(self._screen.like, call)
        task = sample, [self._settings.seed]
        (case,) = self._runner.probe(_drawn, [task])
        if not isinstance(case, Case):
            return None
        answers = self._screen.answers(sample, case, True)
        tasks = [(validate, 0, answer) for answer in answers]
        outcomes = self._runner.probe(OnCases({0: (sample, case)}), tasks)
        for number, outcome in enumerate(outcomes):
            if isinstance(outcome, Death) and not outcome.is_timeout:
                mismatch = Mismatch(Fault.KERNEL, outcome.cause)
                return Screened(number + 1, {}, mismatch, case, number)
        return None

    def _refutation(self, variant: Variant, sample: Sample, found: Screened) -> Report:
        case, mismatch = found.case, found.mismatch
        assert case is not None and mismatch is not None
        if found.answer is None:
            plain = case.replicated(self._screen.mesh or Mesh((2,)))
            given = (
                v for v, a in zip(plain, case.signature.args) if a.type == "Tensor"
            )
            trial = Trial(self._number, tuple(leaves(given)), None)
        else:
            answer = self._screen.answers(sample, case, True)[found.answer]
            trial = Trial(self._number, tuple(leaves(answer.inputs)), answer)
        report = self._verification.unsound(Unsound(trial, mismatch, case))
        assert report.failure is not None
        paste = f"yield {variant.source()}"
        return replace(report, failure=replace(report.failure, paste=paste))


def _affordable(
    calls: Iterable[Variant], order: int, budget: float
) -> Iterator[Variant]:
    for variant in calls:
        if variant.elements <= _MOST_DIFFERENCED:
            yield variant
            budget -= variant.elements**order
            if budget <= 0:
                return


def _outputs(case: Case) -> list[bytes]:
    return [array.tobytes() for array in leaves(case.expected or ())]


def _drawn(task: tuple[Sample, Sequence[int]]) -> Case | None:
    with contextlib.suppress(BrokenSamples):
        return draw(*task)
    return None
