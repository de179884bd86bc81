"""The one way to run kernels: in workers, under time limits, with typed outcomes."""

from __future__ import annotations

import functools
import math
import statistics
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from .case import Case
from .errors import BrokenSamples, LimitReached
from .execution import KernelRun, run
from .ground_truth import solved
from .layout import Layout, Partition
from .recombination import Mismatch
from .sample import Sample
from .simulation import Simulation
from .validation import depends_on_seed, fitting_layouts, is_repeatable, reads_outside
from .workers import Death, Worker

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")
CallValues = Sequence[Any]  # an op's arguments in order, with arrays for its tensors

_PATIENCE = 0.5  # seconds of processor time that any probe gets
_RETRY = 10  # times the patience, for a probe that may have been compiling


class Workers(NamedTuple):
    """Where kernels run. Wrong input may spoil memory, so ``prober`` gives no verdicts."""

    judge: Worker
    prober: Worker


class Refusal(NamedTuple):
    """The code that was called raised an error, and its process lives on."""

    cause: str


class OutOfTime(Exception):
    """A runner's deadline has passed."""


class Observed(NamedTuple):
    """A call that the kernel took. The case's ``mutates`` are the arrays that it changed."""

    case: Case
    is_repeatable: bool  # from one seed
    depends_on_seed: bool


class Experiment(NamedTuple):
    """Which of ``candidates``, for each output that the case compares, fit this partition?"""

    case: Case
    partition: Partition
    candidates: Sequence[Sequence[Layout]]


class Runner:
    """``timeout`` is the seconds that one run of a kernel may take."""

    def __init__(self, workers: Workers, timeout: float) -> None:
        self.workers = workers
        self.timeout = timeout
        self.deadline = math.inf  # for probes, on the clock of time.monotonic
        self.warm_up: Callable[[], object] | None = None  # a run, for each new prober
        self._times: deque[float] = deque(maxlen=99)
        self._slowest = 0.0
        self._hangs = False
        self._on_sample: _OnSample | None = None

    @property
    def seconds(self) -> float:
        """The processor time that a typical task has taken of late."""
        return statistics.median(self._times or [0.0])

    @property
    def mean_seconds(self) -> float:
        """It counts compiling, which a median hides, but not the slowest task: an import."""
        return statistics.fmean(sorted(self._times)[:-1] or [0.0])

    def note_time(self, seconds: float) -> None:
        """Record a task's processor time. The first may have compiled, as any new shape may."""
        self._times.append(seconds)
        self._slowest = max(self._slowest, seconds)

    def judge(
        self, work: Callable[[_Task], _Outcome], tasks: Sequence[_Task]
    ) -> Generator[_Outcome | Death, None, None]:
        """Run tasks that the kernel must take, so that a Death is a finding.

        Raises LimitReached if it times out on a piece, but was nearly as slow on the whole.
        """
        outcomes = self.workers.judge.map(work, tasks, self.timeout)
        try:
            for outcome in outcomes:
                is_late = isinstance(outcome, Death) and outcome.is_timeout
                if is_late and self._slowest > self.timeout / 4:
                    raise LimitReached(
                        f"the kernel takes {self._slowest:.2g} s on a sample, and a piece"
                        f" ran past the timeout of {self.timeout:g} s: raise that"
                    )
                yield outcome
        finally:
            outcomes.close()

    def probe(
        self, work: Callable[[_Task], _Outcome], tasks: Sequence[_Task]
    ) -> list[_Outcome | Death]:
        """Run tasks that the kernel need not take, so that a Death is only a refusal.

        A hang is cut short. Until one is confirmed, a slow task is tried again with more time.
        """
        if time.monotonic() > self.deadline:
            raise OutOfTime
        timed = work if isinstance(work, _OnSample) else functools.partial(_timed, work)
        outcomes = self._probe(timed, tasks, 1)
        for n, outcome in enumerate(outcomes):
            if isinstance(outcome, Death) and outcome.is_timeout and not self._hangs:
                (again,) = self._probe(timed, [tasks[n]], _RETRY)
                self._hangs = isinstance(again, Death)
                outcomes[n] = again
        return outcomes

    def run(
        self,
        sample: Sample,
        batches: Sequence[Sequence[CallValues]],
        seed: int | None = None,
    ) -> list[list[KernelRun] | Refusal | Death]:
        """Probe batches of calls. A batch fails as a whole."""
        return self._with_sample(sample, _run_batch, [(b, seed) for b in batches])

    def observe(
        self, sample: Sample, calls: Sequence[CallValues], seed: int = 0
    ) -> list[Observed | Refusal | Death]:
        """Probe calls on their whole tensors. The rule's body is not asked."""
        return self._with_sample(sample, _observe, [(call, seed) for call in calls])

    def fits(
        self, sample: Sample, experiments: Sequence[Experiment]
    ) -> list[list[list[Layout]] | Refusal | Death]:
        """Probe partitions, and give the candidates that fit, as ``fitting_layouts`` does."""
        return self._with_sample(sample, _fit, [(each,) for each in experiments])

    def _with_sample(
        self, sample: Sample, function: Callable[..., Any], arguments: Sequence[Any]
    ) -> list[Any]:
        """Sending a sample costs more than a run, so the worker keeps the latest."""
        if self._on_sample is None or self._on_sample.sample is not sample:
            self._on_sample = _OnSample(sample)
        tasks = [(function, each) for each in arguments]
        outcomes: list[Any] = self.probe(self._on_sample, tasks)
        for task, outcome in zip(tasks, outcomes):
            if self.warm_up is None and not isinstance(outcome, (Refusal, Death)):
                self.warm_up = functools.partial(_OnSample(sample), task)
        return outcomes

    def _probe(self, timed: Any, tasks: Sequence[Any], factor: int) -> list[Any]:
        patience = self.timeout
        if self._times:
            patience = factor * (_PATIENCE + 4 * self._slowest + 50 * self.seconds)
        prober, outcomes = self.workers.prober, []
        for outcome in prober.map(timed, tasks, self.timeout, patience, self.warm_up):
            if not isinstance(outcome, Death):
                outcome, seconds = outcome
                if not isinstance(outcome, Refusal):
                    self.note_time(seconds)
            outcomes.append(outcome)
        return outcomes


class OnCases:
    """Work for a worker that keeps its simulations, and so their runs, from task to task.

    A task is a function, the key of a case, and further arguments for the function.
    """

    def __init__(self, cases: Mapping[Any, tuple[Sample, Case]]) -> None:
        self._simulations = {key: Simulation(*pair) for key, pair in cases.items()}

    def __call__(self, task: tuple[Callable[..., Any], Hashable, Any]) -> Any:
        function, key, *arguments = task
        try:
            return function(self._simulations[key], *arguments)
        except MemoryError:
            raise LimitReached("the simulator ran out of memory") from None


class _OnSample:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._latest: Simulation | None = None

    def __call__(self, task: tuple[Callable[..., Any], Sequence[Any]]) -> Any:
        return _timed(self._attempt, task)

    def simulation(self, case: Case) -> Simulation:
        if self._latest is None or self._latest.case is not case:
            self._latest = Simulation(self.sample, case)
        return self._latest

    def _attempt(self, task: tuple[Callable[..., Any], Sequence[Any]]) -> Any:
        function, arguments = task
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return function(self, *arguments)
        except BrokenSamples as error:
            return Refusal(str(error))


def _timed(work: Callable[[Any], Any], task: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(task), time.process_time() - started


def _run_batch(
    context: _OnSample, calls: Sequence[CallValues], seed: int | None
) -> list[KernelRun]:
    sample = context.sample
    cases = (Case(sample.op.signature, list(values), None) for values in calls)
    return [run(sample, case, case.values, seed=seed) for case in cases]


def _observe(context: _OnSample, values: CallValues, seed: int) -> Observed | Refusal:
    sample = context.sample
    case = solved(sample, Case(sample.op.signature, list(values), None, seed=(seed,)))
    case = replace(case, mutates=frozenset(case.written))
    simulation = Simulation(sample, case)
    repeats = is_repeatable(simulation)
    if not repeats and reads_outside(simulation):
        return Refusal("the kernel reads outside its tensors")
    return Observed(case, repeats, depends_on_seed(simulation))


def _fit(context: _OnSample, experiment: Experiment) -> list[list[Layout]] | Refusal:
    case, partition, candidates = experiment
    found = fitting_layouts(context.simulation(case), partition, candidates)
    return Refusal(found.cause) if isinstance(found, Mismatch) else found
