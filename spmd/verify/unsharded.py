"""Run each sample on its whole tensors, and learn whether its kernel can judge it."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.errors import MissingBodyError, SpmdError
from ..core.mesh import Mesh
from ..simulator.case import Case
from ..simulator.data import is_key
from ..simulator.errors import BrokenSamples, NoKernel, Unavailable
from ..simulator.ground_truth import draw, draw_blind
from ..simulator.sample import Sample
from ..simulator.simulation import Simulation
from ..simulator.validation import (
    depends_on_seed,
    has_steady_shapes,
    is_repeatable,
    reads_outside,
)
from ..simulator.workers import Death, Worker, on_a_thread


class Lack(NamedTuple):
    """Why something could not be judged."""

    reason: str
    is_stated: bool = False  # by the samples' own ``unverified=``
    is_unavailable: bool = False  # a framework or a device is not on this machine
    is_random: bool = False  # the kernel gives other outputs on each run


class UnshardedRun(NamedTuple):
    case: Case
    lack: Lack | None  # if no kernel judges it
    seconds: float  # of processor time
    depends_on_seed: bool = False


def run_unsharded(
    samples: Mapping[int, Sample], seed: int, timeout: float, worker: Worker
) -> dict[int, UnshardedRun]:
    """Raises BrokenSamples for a sample that fails even so."""
    runs = {}
    attempt = functools.partial(_attempt, seed)
    outcomes = worker.map(attempt, [*samples.items()], timeout)
    with contextlib.closing(outcomes):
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
    if isinstance(here, Case):
        worker.stay_close("it works otherwise in a new process")


def _compared(seed: int, task: tuple[int, Sample, Case | None]) -> Case | None:
    """The case as it runs here, unless that fails or is what ran elsewhere."""
    number, sample, elsewhere = task
    with contextlib.suppress(SpmdError, MissingBodyError):  # run_unsharded reports it
        if elsewhere is not None and is_repeatable(Simulation(sample, elsewhere)):
            return None
        return None if (run := _run(sample, [seed, number])).lack else run.case
    return None


def _attempt(seed: int, task: tuple[int, Sample]) -> UnshardedRun:
    number, sample = task
    try:
        return _run(sample, [seed, number])
    except SpmdError as error:
        place = error.place if isinstance(error, BrokenSamples) else None
        cause = f"sample {number} fails unsharded: {error}"
        raise BrokenSamples.at(place, cause) from None


def _run(sample: Sample, seed: Sequence[int]) -> UnshardedRun:
    started, stated = time.process_time(), sample.options.unverified
    try:
        case = draw(sample, seed)
        seconds = time.process_time() - started
        if sample.unverified:
            return UnshardedRun(case, Lack(sample.unverified, bool(stated)), seconds)
        simulation = Simulation(sample, case)
        if (lack := _chance_in(simulation)) is None:
            return UnshardedRun(case, None, seconds, depends_on_seed(simulation))
    except NoKernel as error:
        lack = Lack(str(error), is_unavailable=isinstance(error, Unavailable))
    if stated:
        lack = lack._replace(reason=stated, is_stated=True)
    return UnshardedRun(draw_blind(sample, seed), lack, time.process_time() - started)


def _chance_in(simulation: Simulation) -> Lack | None:
    """Randomness that cannot be judged, if the kernel has any."""
    if not is_repeatable(simulation):
        reason = (
            "its kernel gives other outputs on each run, even from one seed. Draw from"
            " the global generator of numpy, torch or Paddle, or from a JAX key"
        )
        if reads_outside(simulation):
            reason = (
                "its kernel reads memory outside its tensors, or keeps state from its first"
                " call. Check the samples' sizes and indices"
            )
    elif not has_steady_shapes(simulation):
        reason = "the shapes of its outputs are random"
    elif _hides_draws(simulation) and depends_on_seed(simulation):
        reason = (
            "its kernel gives other outputs on each run, but the body does not say so."
            ' Name the factors along which it draws anew in random="..."'
        )
    else:
        return None
    return Lack(reason, is_random=True)


def _hides_draws(simulation: Simulation) -> bool:
    """Whether the kernel uses a global generator, and the notation has no ``random``."""
    sample, case = simulation.sample, simulation.case
    if not case.draws or case.signature.forward or any(map(is_key, case.arrays)):
        return False
    # A body that is missing or refuses the call is reported by the verdict.
    with contextlib.suppress(SpmdError, MissingBodyError):
        return not sample.op.bind(case.replicated(Mesh((1,)))).draws
    return False
