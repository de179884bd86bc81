"""What the commands that run the verifier share: flags, progress and reports."""

from __future__ import annotations

import argparse
import json
import math
import shlex
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from spmd.core.mesh import Mesh
from spmd.core.text import format_mesh
from spmd.simulator.errors import BrokenSamples, LimitReached
from spmd.simulator.workers import WorkerLost, stop_server, usable_cores
from spmd.verify.driver import Settings
from spmd.verify.report import Report

from ... import terminal
from ...config import given_flags
from ...diagnostics import Diagnostic, InputError
from ...model import Location
from ..spec_text import parse_mesh

_JSON_FIELDS = (
    "op",
    "status",
    "placements",
    "missed",
    "declined",
    "shards",
    "judge",
    "reason",
    "misses",
    "unvaried",
    "ignored",
    "notes",
    "warnings",
    "explored",
    "largest",
    "excused",
)
_MISSES_SHOWN = 5
_STYLES = {"sound": "green", "unsound": "red", "unverified": "yellow"}
_SECONDS_BETWEEN_NOTES = 10


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print a list of objects")
    add("--seed", type=_at_least(0), default=Settings.seed, help="of data and sampling")
    add(
        "--limit",
        type=_at_least(1),
        default=Settings.limit,
        help="placements per sample on a 2x2 mesh; others scale (default: %(default)s)",
    )
    add("--sample", type=_at_least(0), metavar="N", help="try only this sample, from 0")
    add("--mesh", type=_small_mesh, metavar="2x2", help="try only this mesh")
    add("--jobs", type=_at_least(1), default=usable_cores(), help="default: all cores")
    add(
        "--timeout",
        type=_seconds,
        default=Settings.timeout,
        metavar="SECONDS",
        help="for one run of a kernel (default: %(default)s)",
    )


def settings_of(args: argparse.Namespace) -> Settings:
    return Settings(args.seed, args.limit, args.timeout, args.sample, args.mesh)


@contextmanager
def supervised() -> Iterator[None]:
    """Around all use of workers: none is left behind, and losing one is no finding."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = is_main and signal.signal(signal.SIGTERM, lambda n, _: sys.exit(128 + n))
    try:
        yield
    except BrokenSamples as error:
        place = error.place and Location(*error.place)
        raise InputError([Diagnostic("error", place, str(error))]) from None
    except (WorkerLost, LimitReached) as error:
        message = f"{error}, so there is no verdict"
        raise InputError([Diagnostic("error", None, message)]) from None
    finally:
        stop_server()
        if is_main:
            signal.signal(signal.SIGTERM, previous)


def gather(reports: Iterable[Report], count: int) -> list[Report]:
    """The reports by name, with progress shown as they come."""
    return sorted(_with_progress(reports, count), key=lambda report: report.op)


def show(reports: Sequence[Report], args: argparse.Namespace, *command: str) -> None:
    """Print the reports. ``command`` is the words that repeat the run, before the op's name."""
    if args.json:
        print(json.dumps([_as_json(r, args, command) for r in reports], indent=2))
    else:
        terminal.print_styled(_lines(reports, args, command))


def _with_progress(reports: Iterable[Report], count: int) -> Iterator[Report]:
    if sys.stderr.isatty() and count > 1:
        from rich.progress import track

        console = terminal.console(sys.stderr)
        yield from track(reports, "verifying", count, console=console, transient=True)
        return
    noted = time.monotonic()
    for done, report in enumerate(reports, 1):
        if time.monotonic() - noted > _SECONDS_BETWEEN_NOTES:
            print(f"verified {done} of {count}", file=sys.stderr, flush=True)
            noted = time.monotonic()
        yield report


def _lines(
    reports: Sequence[Report], args: argparse.Namespace, command: Sequence[str]
) -> Iterator[tuple[str, str | None]]:
    for report in reports:
        headline, *details = str(replace(report, broken_files=())).split("\n")
        yield headline, _STYLES[report.status]
        yield from ((line, None) for line in details)
        for label, line in _follow_ups(report, args, command).items():
            yield f"  {label + ':':<10}{line}", None
        if args.names or not report.declined:
            for miss in report.misses[:_MISSES_SHOWN]:
                yield f"  missed:   {miss}", None
    counts: Counter[str] = Counter(report.status for report in reports)
    yield ", ".join(f"{counts[status]} {status}" for status in _STYLES), "bold"


def _as_json(
    report: Report, args: argparse.Namespace, command: Sequence[str]
) -> dict[str, object]:
    failure = report.failure and {
        "case": report.failure.text,
        **_follow_ups(report, args, command),
    }
    return {
        **{name: getattr(report, name) for name in _JSON_FIELDS},
        "failure": failure,
    }


def _follow_ups(
    report: Report, args: argparse.Namespace, command: Sequence[str]
) -> dict[str, str]:
    """The lines that show a failure's inference, and that reproduce it."""
    failure = report.failure
    if failure is None:
        return {}
    project = given_flags(args)
    words = ["python", "-m", "generator", *command, report.op]
    # A variation is found again only from the same samples, on the same meshes.
    sample, mesh = (
        (args.sample, args.mesh)
        if failure.paste or failure.is_variation
        else (failure.sample, failure.mesh)
    )
    if sample is not None:
        words += ["--sample", str(sample)]
    if mesh is not None:
        words += ["--mesh", format_mesh(Mesh(mesh))]
    for flag in ("seed", "limit", "timeout"):
        if getattr(args, flag) != getattr(Settings, flag):
            words += [f"--{flag}", str(getattr(args, flag))]
    lines = {
        "explain": failure.explain and f"{failure.explain} {shlex.join(project)}",
        "paste": failure.paste,
        "again": shlex.join(words + project),
    }
    return {label: line.strip() for label, line in lines.items() if line}


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return integer


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError("must be above 0, and at most a day")
    return float(text)


def _small_mesh(text: str) -> tuple[int, ...]:
    shape = parse_mesh(text)
    if len(shape) > 4 or math.prod(shape) > 256:
        raise argparse.ArgumentTypeError("can simulate 4 dimensions and 256 devices")
    return shape
