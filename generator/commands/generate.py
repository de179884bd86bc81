"""Generate, or with ``--check`` show what generating would change."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from .. import terminal, writer
from ..config import Config
from ..diagnostics import Diagnostic, InputError, printable
from ..project import load_project
from ..targets import Output

TARGETS = {"python": "python", "paddle-cpp": "paddle_cpp"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show the difference and exit with 1 if there is one",
    )
    parser.add_argument(
        "--strict", action="store_true", help="make a missing or misfit body an error"
    )
    parser.add_argument(
        "--target", choices=TARGETS, default="python", help="default: python"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    project = load_project(config, bodies=args.target == "python")
    target = import_module(f"..targets.{TARGETS[args.target]}", __package__)
    output: Output = target.build(project)
    warnings = [*project.warnings, *output.warnings]
    if config.catalogue and args.target != "python":
        message = (
            f"the catalogue's rules are Python, so {args.target} takes none of them"
        )
        warnings.append(Diagnostic("warning", None, message))
    if args.strict and output.problems:
        errors = [problem._replace(severity="error") for problem in output.problems]
        raise InputError([*warnings, *errors])
    terminal.print_diagnostics([*warnings, *output.problems], args.github)

    changes = (writer.find_changes if args.check else writer.update)(config.out, output)
    if project.refused:
        count = f"{len(project.refused)} of the ops with its ops' names"
        print(f"the catalogue's rules do not fit {count}: `spmdgen list` says why")
    folder = printable(str(config.out))
    if not changes:
        print(f"{folder} is up to date")
    elif args.check:
        terminal.print_diff(_diff(config.out, changes))
        print(f"{folder} is out of date: run the same command without --check")
        return 1
    else:
        removed = sum(change.new is None for change in changes)
        print(f"{folder}: {len(changes) - removed} written, {removed} removed")
    return 0


def _diff(folder: Path, changes: Sequence[writer.Change]) -> Iterator[str]:
    from difflib import unified_diff

    for change in changes:
        sides = (change.old, change.new)
        name = (folder / change.path).as_posix()
        before, after = (name if side is not None else "/dev/null" for side in sides)
        old, new = (_lines(side or b"") for side in sides)
        yield from map(printable, unified_diff(old, new, before, after, lineterm=""))


def _lines(data: bytes) -> list[str]:
    lines = data.decode("utf-8", "replace").splitlines()
    if data and not data.endswith(b"\n"):
        lines.append("\\ No newline at end of file")
    return lines
