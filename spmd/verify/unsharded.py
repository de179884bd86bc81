"""Run each sample on its whole tensors, and learn whether its kernel can judge it."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.errors import MissingBodyError
from .case import Case, draw, draw_blind
from .guard import Death, guarded
from .sample import BrokenSamples, Sample
from .simulation import Simulation
from .soundness import brief, is_repeatable


class Run(NamedTuple):
    case: Case
    unverified: str  # why no kernel judges it, or empty
    seconds: float  # of processor time


def run_unsharded(
    samples: Mapping[int, Sample], seed: int, timeout: float
) -> dict[int, Run]:
    """Raises BrokenSamples for a sample that fails even so."""

    def attempt(number: int) -> Run | Death | MissingBodyError:
        try:
            return _run(samples[number], [seed, number])
        except MissingBodyError as error:  # the forward rule's, asked for output shapes
            return error
        except Exception as error:  # noqa: BLE001 - a kernel may raise anything
            return Death(brief(error))

    runs = {}
    for number, outcome in zip(samples, list(guarded(attempt, list(samples), timeout))):
        if isinstance(outcome, MissingBodyError):
            raise outcome
        if isinstance(outcome, Death):
            raise BrokenSamples(f"sample {number} fails unsharded: {outcome.cause}")
        if not outcome.case.arrays:
            raise BrokenSamples(f"sample {number} has no tensor")
        runs[number] = outcome
    return runs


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
