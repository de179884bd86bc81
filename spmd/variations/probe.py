"""Call a sample's kernel many times, on arguments that may make it crash or hang."""

from __future__ import annotations

import functools
import math
import statistics
import time
import uuid
import warnings
from collections import deque
from collections.abc import Sequence
from typing import Any

from ..simulator.case import Case
from ..simulator.execution import run
from ..simulator.sample import Sample
from ..simulator.workers import Death, Worker

Values = Sequence[Any]
Outputs = list[Any]

_PATIENCE = 0.5  # seconds of processor time, beyond that of fifty typical runs
_loaded: dict[str, Sample] = {}  # in a worker, as sending it costs more than a run


class OutOfTime(Exception):
    """A runner's deadline has passed."""


class KernelProbe:
    """Gives each call's outputs, less the ignored ones; or None if any call fails."""

    def __init__(self, sample: Sample, worker: Worker, timeout: float) -> None:
        self._sample, self._worker, self._timeout = sample, worker, timeout
        self.deadline = math.inf  # on the clock of time.monotonic
        self._key = uuid.uuid4().hex
        self._times: deque[float] = deque(maxlen=99)
        self._good: Sequence[Values] = ()  # the first calls that worked

    def __call__(self, *calls: Values) -> list[Outputs] | None:
        return self.each([calls])[0]

    def each(self, batches: Sequence[Sequence[Values]]) -> list[list[Outputs] | None]:
        """The same for many sets of calls, with one journey to the worker."""
        if time.monotonic() > self.deadline:
            raise OutOfTime
        outcomes = self._ask(None, batches)
        lost = [
            n for n, outcome in enumerate(outcomes) if isinstance(outcome, KeyError)
        ]
        again = self._ask(self._sample, [batches[n] for n in lost]) if lost else []
        for n, outcome in zip(lost, again):
            outcomes[n] = outcome
        results = []
        for calls, outcome in zip(batches, outcomes):
            is_good = outcome is not None and not isinstance(outcome, Death)
            results.append(outcome[0] if is_good else None)
            if is_good:
                self._good = self._good or calls
                self._times.append(outcome[1] / len(calls))
        return results

    @property
    def seconds(self) -> float:
        """Of processor time, for a typical run of late."""
        return statistics.median(self._times or [0.0])

    def _ask(
        self, sample: Sample | None, batches: Sequence[Sequence[Values]]
    ) -> list[Any]:
        work = functools.partial(_run_all, self._key, sample)
        patience = _PATIENCE + 50 * self.seconds if self._good else self._timeout
        # A new worker's first run also pays for the kernel's imports.
        warm_up = functools.partial(work, self._good[:1]) if sample else None
        return list(self._worker.map(work, batches, self._timeout, patience, warm_up))


def _run_all(key: str, sample: Sample | None, calls: Sequence[Values]) -> Any:
    if sample is not None:
        _loaded.clear()
        _loaded[key] = sample
    if key not in _loaded:
        return KeyError(key)
    sample, started = _loaded[key], time.process_time()
    signature = sample.op.signature
    is_kept = [out.name not in sample.options.ignore for out in signature.outputs]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = [
                run(sample, Case(signature, [*v], None), v).outputs for v in calls
            ]
    except Exception:  # noqa: BLE001 - a kernel may refuse a call in any way
        return None
    kept = [[o if keep else None for o, keep in zip(r, is_kept)] for r in results]
    return kept, time.process_time() - started
