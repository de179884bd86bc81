"""Run answers on their kernels, in the workers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from ..core.result import Result
from ..core.spec import TensorSpec
from .case import Case
from .sample import Sample
from .simulation import Simulation
from .validation import Mismatch
from .workers import Death, Worker

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")
Given = tuple[TensorSpec, ...]


class Workers(NamedTuple):
    """Where kernels run. Wrong input may spoil memory, so ``prober`` gives no verdicts."""

    judge: Worker
    prober: Worker


class Trial(NamedTuple):
    sample: int
    given: Given
    answer: Result | None


class Unsound(Exception):
    """``provenance`` says how the case differs from its sample, if it does."""

    def __init__(
        self, trial: Trial, mismatch: Mismatch, case: Case, provenance: str = ""
    ) -> None:
        self.trial, self.mismatch = trial, mismatch
        self.case, self.provenance = case, provenance


class Runner(NamedTuple):
    workers: Workers
    timeout: float
    seconds: float  # of processor time, that the slowest sample takes unsharded
    warm_up: Callable[[], object]

    def gamble(
        self, work: Callable[[_Task], _Outcome], tasks: Sequence[_Task]
    ) -> list[_Outcome | Death]:
        """For input that the kernel need not take: a crash or a hang only says that."""
        limit = 0.1 + 15 * self.seconds
        prober = self.workers.prober
        return list(prober.map(work, tasks, self.timeout, limit, self.warm_up))

    def simulate(
        self,
        work: Callable[[Simulation, Result], _Outcome],
        cases: Sequence[tuple[Sample, Case]],
        tasks: Sequence[tuple[int, Result]],
    ) -> Generator[_Outcome | Death, None, None]:
        """A task is the index of a case, and an answer to run on it."""
        simulations = [Simulation(sample, case) for sample, case in cases]
        each = functools.partial(_on_its_case, work, simulations)
        return self.workers.judge.map(each, tasks, self.timeout)


def _on_its_case(
    work: Callable[[Simulation, Result], Any],
    simulations: Sequence[Simulation],
    task: tuple[int, Result],
) -> Any:
    return work(simulations[task[0]], task[1])
