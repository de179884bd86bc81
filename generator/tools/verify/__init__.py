"""``verify``: run rules against kernels on a simulated mesh."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace

from spmd.verify.batch import check_all
from spmd.verify.report import Report

from ...config import Config
from ...diagnostics import Diagnostic, InputError, suggest
from ...model import Location
from ...project import Project, load_project
from ..live_rules import load_rules
from . import session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n"
        "  spmdgen verify                      every op, on all cores\n"
        "  spmdgen verify matmul matmul_grad\n"
        "  spmdgen verify matmul --limit 2000  try more placements\n"
        "  spmdgen verify --no-explore         only the calls in the samples"
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="OP", help="default: every op with a rule")
    add(
        "--strict",
        action="store_true",
        help="also fail on missed placements that the body does not explain with declines=",
    )
    add(
        "--explore",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also try variations of the samples: other attributes, sizes and values",
    )
    session.add_flags(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    project = load_project(config)
    names = _selected(project, args.names)
    settings = session.settings_of(args)
    with load_rules(project) as package, session.supervised():
        finished = check_all(
            package.get_rule,
            names,
            config.rules,
            replace(settings, explore=args.explore),
            args.jobs,
        )
        reports = session.gather(finished, len(names))

    session.show(reports, args, "verify")
    problems = [_broken(project, report) for report in reports if report.broken]
    if not args.names:  # then every samples file was asked for, and must import
        files = (broken for report in reports for broken in report.broken_files)
        problems += [Diagnostic("error", Location(*at), cause) for at, cause in files]
    if problems:
        raise InputError(dict.fromkeys(problems))  # one file may fail many ops
    unexplained = args.strict and any(r.missed and not r.declined for r in reports)
    return int(unexplained or not all(report.passes for report in reports))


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


def _broken(project: Project, report: Report) -> Diagnostic:
    if report.place is not None:
        return Diagnostic("error", Location(*report.place), report.reason)
    where = project.samples.get(report.op, project.ops[report.op].place)
    return Diagnostic("error", where, f"cannot verify '{report.op}': {report.reason}")
