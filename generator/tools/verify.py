"""``verify``: run rules against kernels on a simulated mesh."""

from __future__ import annotations

import argparse
import json
import math
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from spmd.verify.check import Settings
from spmd.verify.pool import check_all, usable_cores
from spmd.verify.report import Report
from spmd.verify.sample import BrokenSamples, user_declarations

from .. import terminal
from ..config import Config
from ..diagnostics import Diagnostic, InputError, suggest
from ..model import Location
from ..project import Project, load_project
from .live_rules import load_rules
from .spec_text import parse_mesh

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
)
_MISSES_SHOWN = 5
_STYLES = {"sound": "green", "unsound": "red", "unverified": "yellow"}
_SECONDS_BETWEEN_NOTES = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n"
        "  spmdgen verify                      every op, on all cores\n"
        "  spmdgen verify matmul matmul_grad\n"
        "  spmdgen verify matmul --limit 2000  try more placements"
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="OP", help="default: every op with a rule")
    add("--json", action="store_true", help="print a list of objects")
    add(
        "--strict",
        action="store_true",
        help="also fail on missed placements that the body's docstring does not decline",
    )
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
        help="for the kernel on one placement (default: %(default)s)",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    project = load_project(config)
    names = _selected(project, args.names)
    settings = Settings(args.seed, args.limit, args.timeout, args.sample, args.mesh)
    try:
        declared = user_declarations(config.rules)
    except BrokenSamples as error:
        raise InputError([_broken(project, None, str(error), error.place)]) from None
    with load_rules(project) as package:
        rules = [package.get_rule(name) for name in names]
        finished = _with_progress(
            check_all(rules, declared, settings, args.jobs), names
        )
        reports = sorted(finished, key=lambda report: report.op)

    if args.json:
        print(json.dumps([_as_json(report, args) for report in reports], indent=2))
    else:
        terminal.print_styled(_lines(reports, args))
    if broken := [report for report in reports if report.broken]:
        problems = (_broken(project, r.op, r.reason, r.place) for r in broken)
        raise InputError(dict.fromkeys(problems))  # one file may fail many ops
    unexplained = args.strict and any(r.missed and not r.declined for r in reports)
    return int(unexplained or any(r.status == "unsound" for r in reports))


def _selected(project: Project, names: Sequence[str]) -> list[str]:
    problems = []
    for name in names:
        if name not in project.ops:
            message = f"there is no op '{name}'{suggest(name, project.ruled)}"
            problems.append(Diagnostic("error", None, message))
        elif name not in project.ruled:
            message = f"'{name}' names no spmd_rule"
            problems.append(Diagnostic("error", project.ops[name].place, message))
    if problems:
        raise InputError(problems)
    return list(dict.fromkeys(names or project.ruled))


def _broken(
    project: Project, op: str | None, reason: str, place: tuple[str, int] | None
) -> Diagnostic:
    if place is not None or op is None:
        return Diagnostic("error", place and Location(*place), reason)
    where = project.samples.get(op, project.ops[op].place)
    return Diagnostic("error", where, f"cannot verify '{op}': {reason}")


def _with_progress(reports: Iterator[Report], names: Sequence[str]) -> Iterator[Report]:
    if sys.stderr.isatty() and len(names) > 1:
        from rich.progress import Progress

        # Without its refresh thread, which a fork could catch holding a lock.
        bar = Progress(
            console=terminal.console(sys.stderr),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with bar:
            task = bar.add_task("verifying", total=len(names))
            for report in reports:
                bar.update(task, advance=1, refresh=True)
                yield report
        return
    noted = time.monotonic()
    for done, report in enumerate(reports, 1):
        if time.monotonic() - noted > _SECONDS_BETWEEN_NOTES:
            print(f"verified {done} of {len(names)}", file=sys.stderr, flush=True)
            noted = time.monotonic()
        yield report


def _lines(
    reports: Sequence[Report], args: argparse.Namespace
) -> Iterator[tuple[str, str | None]]:
    for report in reports:
        headline, *details = str(report).split("\n")
        yield headline, _STYLES[report.status]
        yield from ((line, None) for line in details)
        if report.failure is not None:
            yield f"  again:    {_command(report, args)}", None
        if args.names or not report.declined:
            for miss in report.misses[:_MISSES_SHOWN]:
                yield f"  sound as it stood: {miss}", None
    counts: Counter[str] = Counter(report.status for report in reports)
    yield ", ".join(f"{counts[status]} {status}" for status in _STYLES), "bold"


def _as_json(report: Report, args: argparse.Namespace) -> dict[str, object]:
    failure = report.failure and {
        "case": report.failure.text,
        "again": _command(report, args),
    }
    return {
        **{name: getattr(report, name) for name in _JSON_FIELDS},
        "failure": failure,
    }


def _command(report: Report, args: argparse.Namespace) -> str:
    """The line that reproduces a failure."""
    assert report.failure is not None
    mesh = "x".join(map(str, report.failure.mesh))
    words = ["verify", report.op, "--sample", report.failure.sample, "--mesh", mesh]
    for flag in ("seed", "limit", "timeout"):
        if getattr(args, flag) != getattr(Settings, flag):
            words += [f"--{flag}", getattr(args, flag)]
    for flag in ("ops", "backward", "rules", "templates"):
        if value := getattr(args, flag):
            words += [f"--{flag}", *(value if isinstance(value, list) else [value])]
    return f"python -m generator {shlex.join(map(str, words))}"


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
