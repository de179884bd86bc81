"""Verify one rule: find its samples, and make a report of whatever goes wrong."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ..core.errors import MissingBodyError, SpmdError
from ..op import Op, Rule, op_of
from ..runtime.body import BodyFunction, declined
from ..simulator.errors import BrokenSamples, brief
from ..simulator.ground_truth import keep_faithful
from ..simulator.runner import Workers
from ..simulator.sample import Call, Kernel, Sample, Samples
from ..simulator.workers import Worker, WorkerLost
from .declarations import Declarations, check_tolerance
from .driver import Settings, Verification
from .files import user_declarations
from .lookup import samples_of
from .report import Report


def verify(
    rule: Rule,
    calls: Iterable[Call] | None = None,
    *,
    kernel: Kernel | None = None,
    rules: str | Path | None = None,
    seed: int = Settings.seed,
    limit: int = Settings.limit,
    timeout: float = Settings.timeout,
    tolerance: float | None = None,
) -> Report:
    """Check ``rule``, as ``get_rule`` gives it, against ``kernel`` on ``calls``.

    Without ``calls``, both come from the samples files in the folder ``rules``, or from the
    catalogue. ``limit`` scales how many placements are tried, and ``timeout`` is the
    seconds that the kernel may take over one of them. ``tolerance`` replaces the samples'.
    """
    check_tolerance(tolerance)
    name = op_of(rule).name
    declared = user_declarations(rules)
    if calls is not None:
        declared.samples[name] = [Samples(list(calls).copy, kernel)]
    elif kernel is not None:
        declared.kernels[name] = kernel
    settings = Settings(seed, limit, timeout, tolerance=tolerance)
    with Worker() as worker:
        is_own = kernel is not None or rules is not None
        return check(rule, declared, settings, Workers(worker, worker), is_own)


def check(
    rule: Rule,
    declared: Declarations,
    settings: Settings,
    workers: Workers | None = None,
    is_callers: bool = False,
) -> Report:
    """Pass ``workers`` to keep their processes from one check to the next.

    ``is_callers`` says that the kernel may depend on what this process has set up.
    """
    if workers is None:
        with Worker() as worker:
            return check(rule, declared, settings, Workers(worker, worker))
    op = op_of(rule)
    try:
        body = _import_body(op)
        samples = selected(samples_of(rule, declared), settings)
        if not samples:
            return Report(op.name, "unverified", reason="it has no samples")
        if is_callers:
            keep_faithful(samples, settings.seed, settings.timeout, workers.judge)
        report = Verification(rule, samples, settings, workers).run()
    except MissingBodyError as error:
        reason = str(error).removeprefix(f"{op.name}: ")
        return Report(op.name, "unverified", reason=reason)
    except WorkerLost:
        raise
    except Exception as error:  # noqa: BLE001 - a user's file may raise anything
        reason = str(error) if isinstance(error, SpmdError) else brief(error)
        place = error.place if isinstance(error, BrokenSamples) else None
        return Report(op.name, "unverified", reason=reason, broken=True, place=place)
    if cause := workers.judge.exposed or workers.prober.exposed:
        note = (
            f"the kernel ran unguarded, so no missed placement was looked for: {cause}"
        )
        report = replace(report, notes=(*report.notes, note))
    return replace(report, declined=declined(body) is not None)


def selected(samples: list[Sample], settings: Settings) -> Mapping[int, Sample]:
    if settings.tolerance is not None:
        samples = [
            replace(s, options=replace(s.options, tolerance=settings.tolerance))
            for s in samples
        ]
    if settings.sample is None or not samples:
        return dict(enumerate(samples))
    if settings.sample >= len(samples):
        raise BrokenSamples(f"its samples are numbered 0 to {len(samples) - 1}")
    return {settings.sample: samples[settings.sample]}


def _import_body(op: Op) -> BodyFunction:
    try:
        return op.bound[0]
    except MissingBodyError:
        raise
    except (Exception, SystemExit) as error:
        if op.body_file is None:
            raise
        raise BrokenSamples.raised_in(os.path.relpath(op.body_file), error) from error
