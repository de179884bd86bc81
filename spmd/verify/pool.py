"""Verify many rules on all cores."""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed

from ..op import Rule
from .check import Settings, check
from .declarations import Declarations
from .report import Report
from .sample import BrokenSamples, samples_of

# Forked workers inherit this: kernels are often lambdas, which cannot be pickled.
_work: list[tuple[Rule, Declarations, Settings]] = []


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def check_all(
    rules: Sequence[Rule], declared: Declarations, settings: Settings, jobs: int
) -> Iterator[Report]:
    """Reports in the order in which they finish."""
    if min(jobs, len(rules)) < 2 or not hasattr(os, "fork"):
        yield from (check(rule, declared, settings) for rule in rules)
        return
    for rule in rules:  # so that a framework is imported once, not in every worker
        with contextlib.suppress(BrokenSamples):
            samples_of(rule, declared)
    _work[:] = [(rule, declared, settings) for rule in rules]
    gc.freeze()  # or each fork's first collection copies every page of the heap
    pool = ProcessPoolExecutor(
        min(jobs, len(rules)), multiprocessing.get_context("fork")
    )
    try:
        futures = [pool.submit(_check_one, number) for number in range(len(rules))]
        yield from (future.result() for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()
        _work.clear()


def _check_one(number: int) -> Report:
    return check(*_work[number])
