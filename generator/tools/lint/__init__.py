"""``spmdgen lint``: drift between ops, bodies and samples."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from ... import terminal
from ...baseline import write_baseline
from ...config import Config
from ...diagnostics import Diagnostic, counted, render
from ...findings import Finding
from ...model import Location
from ...project import load_project
from .findings import CODES, find_drift

EXAMPLES = """\
examples:
  spmdgen lint --write-baseline lint.json    accept today's findings
  spmdgen lint --baseline lint.json          fail only on new ones
  spmdgen lint --github                      annotate a pull request"""


def configure(parser: argparse.ArgumentParser) -> None:
    codes = "\n".join(f"  {code:23}{meaning}" for code, meaning in CODES.items())
    parser.epilog = f"codes:\n{codes}\n\n{EXAMPLES}"
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    parser.add_argument(
        "--write-baseline",
        type=Path,
        metavar="FILE",
        help="record all findings in FILE",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    project = load_project(config)
    findings, warnings = find_drift(project), list(project.warnings)
    keys = {finding.key for finding in findings}
    if args.write_baseline:
        write_baseline(args.write_baseline, keys)
        accepted = keys
    else:
        accepted = project.baseline
    for key in sorted(accepted - keys):
        message = f"'{key}' is no longer found: record the baseline again"
        warnings.append(Diagnostic("warning", Location(str(config.baseline)), message))
    new = [finding for finding in findings if finding.key not in accepted]
    diagnostics = [Diagnostic("error", f.place, f"{f.message} [{f.code}]") for f in new]

    terminal.print_diagnostics(warnings, github=args.github)
    if args.json:
        print(json.dumps(list(map(_as_object, new)), indent=2))
        if args.github:
            terminal.print_diagnostics(diagnostics, github=True)
    else:
        style = None if args.github else "red"
        terminal.print_styled(
            (render(item, args.github), style) for item in diagnostics
        )
        known = len(findings) - len(new)
        summary = counted(len(new), "finding") if new else "No findings"
        print(f"{summary}, and {known} in the baseline." if known else f"{summary}.")
    return int(bool(new))


def _as_object(finding: Finding) -> dict[str, object]:
    return {
        "op": finding.op,
        "code": finding.code,
        "message": finding.message,
        "rule": finding.rule,
        "file": finding.place.file,
        "line": finding.place.line,
        "column": finding.place.column,
    }
