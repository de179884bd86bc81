"""Run each sample on its whole tensors, and learn whether its kernel can judge it."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.errors import MissingBodyError
from .case import Case, draw, draw_blind
from .errors import BrokenSamples, brief, place_of
from .sample import Sample
from .simulation import Simulation
from .validation import is_repeatable
from .workers import Death, Worker, on_a_thread


class Run(NamedTuple):
    case: Case
    unverified: str  # why no kernel judges it, or empty
    seconds: float  # of processor time


def run_unsharded(
    samples: Mapping[int, Sample], seed: int, timeout: float, worker: Worker
) -> dict[int, Run]:
    """Raises BrokenSamples for a sample that fails even so."""
    runs = {}
    attempt = functools.partial(_attempt, seed)
    with contextlib.closing(
        worker.map(attempt, [*samples.items()], timeout)
    ) as outcomes:
        for number, outcome in zip(samples, outcomes):
            if isinstance(outcome, Death):
                raise BrokenSamples(f"sample {number} fails unsharded: {outcome.cause}")
            if not outcome.case.arrays:
                raise BrokenSamples(f"sample {number} has no tensor")
            runs[number] = outcome
    return runs


def keep_faithful(
    samples: Mapping[int, Sample], seed: int, timeout: float, worker: Worker
) -> None:
    """Have ``worker`` run the kernel that the caller has, and not one that looks like it.

    A new process lacks what the caller has registered or patched. So once a sample has run
    there with no crash, it runs here too, and the two must agree.
    """
    first = min(samples.items())
    attempt = functools.partial(_compared, seed)
    (there,) = worker.map(attempt, [(*first, None)], timeout)
    if isinstance(there, Death):
        raise BrokenSamples(f"sample {first[0]} fails unsharded: {there.cause}")
    if worker.is_near:
        return
    here = on_a_thread(attempt, (*first, there), timeout)
    if here is not None and not isinstance(here, Death):
        worker.stay_close("it works otherwise in a new process")


def _compared(seed: int, task: tuple[int, Sample, Case | None]) -> Case | None:
    """The case as it runs here, unless that fails or is what ran elsewhere."""
    number, sample, elsewhere = task
    with contextlib.suppress(
        Exception
    ):  # it is reported when the samples run in earnest
        if elsewhere is not None and is_repeatable(Simulation(sample, elsewhere)):
            return None
        return None if (run := _run(sample, [seed, number])).unverified else run.case
    return None


def _attempt(seed: int, task: tuple[int, Sample]) -> Run:
    number, sample = task
    try:
        return _run(sample, [seed, number])
    except MissingBodyError:  # the forward rule's, asked for output shapes
        raise
    except BrokenSamples as error:
        cause, place = str(error), error.place
    except Exception as error:  # noqa: BLE001 - a kernel may raise anything
        cause, place = brief(error), place_of(error)
    raise BrokenSamples.at(place, f"sample {number} fails unsharded: {cause}")


def _run(sample: Sample, seed: Sequence[int]) -> Run:
    started = time.process_time()
    try:
        case, reason = draw(sample, seed), sample.unverified or ""
        if not reason and not is_repeatable(Simulation(sample, case)):
            raise NotImplementedError("its kernel gives other outputs on each run")
    except NotImplementedError as lack:
        reason = sample.options.unverified or str(lack) or "it has no kernel"
        case = draw_blind(sample, seed)
    return Run(case, reason, time.process_time() - started)
