"""Verify one rule: find its samples, and make a report of whatever goes wrong."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..core.errors import MissingBodyError, SpmdError
from ..core.signature import Kernel
from ..op import Op, Rule, op_of, registry_of
from ..runtime.body import BodyFunction, declined
from ..simulator.errors import BrokenSamples, Unavailable, brief
from ..simulator.runner import Workers
from ..simulator.sample import Call, Sample, Samples
from ..simulator.workers import Worker, WorkerLost, device_worker
from . import exploration
from .declarations import Declarations, check_device, check_tolerance
from .driver import Settings
from .files import user_declarations
from .lookup import on_device, samples_of
from .report import Report
from .unsharded import keep_faithful
from .verification import Verification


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
    device: str | None = None,
    explore: bool = True,
) -> Report:
    """Check ``rule``, as ``get_rule`` gives it, against ``kernel`` on ``calls``.

    Without ``calls``, both come from the samples files in the folder ``rules``, or from the
    catalogue. ``limit`` scales how many placements are tried, and ``timeout`` is the
    seconds that one run of the kernel may take. ``tolerance`` and ``device`` replace the
    samples' own. Variations of the calls are tried too, unless ``explore`` is false.
    """
    check_tolerance(tolerance)
    check_device(device)
    name = op_of(rule).name
    declared = user_declarations(rules)
    if calls is not None:
        declared.samples[name] = [Samples(list(calls).copy, kernel)]
    elif kernel is not None:
        declared.kernels[name] = kernel
    settings = Settings(
        seed, limit, timeout, tolerance=tolerance, device=device, explore=explore
    )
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
    name = op_of(rule).name
    try:
        report = _check(rule, declared, settings, workers, is_callers)
    except MissingBodyError as error:
        return Report(name, "unverified", reason=str(error).removeprefix(f"{name}: "))
    except WorkerLost:
        raise
    except Exception as error:  # noqa: BLE001 - a user's file may raise anything
        return Report(
            name,
            "unverified",
            reason=str(error) if isinstance(error, SpmdError) else brief(error),
            broken=True,
            place=error.place if isinstance(error, BrokenSamples) else None,
            unavailable=isinstance(error, Unavailable),
        )
    if report.status == "unverified" and _is_in_baseline(rule):
        report = replace(report, excused=True)
    files = [(e.place, str(e)) for e, _ in declared.broken if e.place is not None]
    return replace(report, broken_files=tuple(files))


def _check(
    rule: Rule,
    declared: Declarations,
    settings: Settings,
    usual: Workers,
    is_callers: bool,
) -> Report:
    op = op_of(rule)
    body = _import_body(op)
    samples = selected(samples_of(rule, declared), settings)
    if not samples:
        forward = op.signature.forward
        source = f"its forward op {forward.name}" if forward else "it"
        reason = f"it has no samples. Give {source} some, in a *_samples.py file of the rules folder"
        return Report(op.name, "unverified", reason=reason)
    with _workers_for(samples.values(), usual) as workers:
        if is_callers:
            keep_faithful(samples, settings.seed, settings.timeout, workers.judge)
        verification = Verification(rule, samples, settings, workers)
        report = verification.run()
        variations: list[Sample] = []
        if settings.explore and report.status != "unsound":
            explored = exploration.explore(verification)
            variations = explored.calls
            explored.refuted = explored.refuted or verification.refute_gradients(
                variations
            )
            report = explored.added_to(report)
        if report.status == "sound" and settings.misses:
            report = replace(report, misses=verification.find_misses(variations))
    if cause := workers.judge.exposed or workers.prober.exposed:
        note = (
            f"the kernel ran unguarded, so no missed placement was looked for: {cause}"
        )
        report = replace(report, notes=(*report.notes, note))
    return replace(report, declined=declined(body) is not None)


@contextlib.contextmanager
def _workers_for(samples: Iterable[Sample], usual: Workers) -> Iterator[Workers]:
    devices = {sample.options.device or "cpu" for sample in samples}
    if accelerators := sorted(d for d in devices if not d.startswith("cpu")):
        with device_worker(accelerators[0]) as worker:
            yield Workers(worker, worker)
    else:
        yield usual


def _is_in_baseline(rule: Rule) -> bool:
    """Whether the lint baseline excuses the op, or the forward op that gives it samples."""
    registry = registry_of(rule)
    entries = registry.entries if registry else {}
    entry = entries.get(op_of(rule).name)
    while entry and not entry.excused and entry.forward:
        entry = entries.get(entry.forward)
    return bool(entry and entry.excused)


def selected(samples: list[Sample], settings: Settings) -> Mapping[int, Sample]:
    """By number, those that the settings ask for, with the options that they replace."""
    samples = [_with_settings(sample, settings) for sample in samples]
    if settings.sample is None or not samples:
        return dict(enumerate(samples))
    if settings.sample >= len(samples):
        raise BrokenSamples(f"its samples are numbered 0 to {len(samples) - 1}")
    return {settings.sample: samples[settings.sample]}


def _with_settings(sample: Sample, settings: Settings) -> Sample:
    if settings.tolerance is not None:
        sample = replace(
            sample, options=replace(sample.options, tolerance=settings.tolerance)
        )
    return sample if settings.device is None else on_device(sample, settings.device)


def _import_body(op: Op) -> BodyFunction:
    try:
        return op.bound[0]
    except MissingBodyError:
        raise
    except (Exception, SystemExit) as error:
        if op.body_file is None:
            raise
        raise BrokenSamples.raised_in(os.path.relpath(op.body_file), error) from error
