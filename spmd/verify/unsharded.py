"""Run each sample on its whole tensors, and learn whether its kernel can judge it."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.errors import MissingBodyError
from .case import Case, draw, draw_blind
from .files import BrokenSamples, place_of
from .processes import Death, Worker
from .sample import Sample
from .simulation import Simulation
from .soundness import brief, is_repeatable


class Run(NamedTuple):
    case: Case
    unverified: str  # why no kernel judges it, or empty
    seconds: float  # of processor time


def run_unsharded(
    samples: Mapping[int, Sample], seed: int, timeout: float, worker: Worker
) -> dict[int, Run]:
    """Raises BrokenSamples for a sample that fails even so."""
    runs = {}
    outcomes = worker.map(
        functools.partial(_attempt, seed), [*samples.items()], timeout
    )
    for number, outcome in zip(samples, list(outcomes)):
        if isinstance(outcome, Death):
            raise BrokenSamples(f"sample {number} fails unsharded: {outcome.cause}")
        if not outcome.case.arrays:
            raise BrokenSamples(f"sample {number} has no tensor")
        runs[number] = outcome
    return runs


def _attempt(seed: int, task: tuple[int, Sample]) -> Run:
    number, sample = task
    try:
        return _run(sample, [seed, number])
    except MissingBodyError:  # the forward rule's, asked for output shapes
        raise
    except Exception as error:  # noqa: BLE001 - a kernel may raise anything
        cause = f"sample {number} fails unsharded: {brief(error)}"
        raise BrokenSamples.at(place_of(error), cause) from None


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
