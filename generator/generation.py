"""One run of the generator: read the project, build a target, write or compare, report."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from . import catalogue, terminal, writer
from .config import Config, names_ops
from .diagnostics import Diagnostic, InputError, counted, printable
from .edits import FileChange
from .files import locked
from .findings import link_problems
from .header import stated_checksum
from .last_run import LastRun
from .model import Location
from .project import Project, load_project
from .targets import TargetOutput


def generate(args: argparse.Namespace, config: Config, last_run: LastRun | None) -> int:
    project, output = _build(args, config)
    warnings = [*project.warnings, *output.warnings]
    if config.catalogue and args.target != "python" and args.bodies in (None, "spmd"):
        message = (
            f"the catalogue's rules are Python, so {args.target} takes none of them"
            " unless --bodies names your package"
        )
        warnings.append(Diagnostic("warning", None, message))
    if args.strict:
        warnings += (problem._replace(severity="error") for problem in output.problems)
        warnings += link_problems(project)
        if any(item.severity == "error" for item in warnings):
            raise InputError(warnings)
    terminal.print_diagnostics([*warnings, *output.problems], args.github)

    changes = (writer.find_changes if args.check else writer.update)(config.out, output)
    edits = list(_edits(config.out, changes, args.check))
    terminal.print_diagnostics(edits, args.github)
    if project.refused:
        ops = counted(len(project.refused), "op")
        print(f"the catalogue's rule does not fit {ops}: `spmdgen list` says why")
    elif last_run and not (warnings or output.problems or edits):
        with locked(config.out):  # another run may have written since
            if not writer.find_changes(config.out, output):
                last_run.remember()
    folder = printable(str(config.out))
    if not changes:
        print(f"{folder} is up to date")
    elif args.check:
        terminal.print_diff(_diff(config.out, changes))
        if args.github:
            terminal.print_diagnostics((_stale(config.out, c) for c in changes), True)
        cure = "see to the edits above, and run" if edits else "run"
        print(f"{folder} is out of date: {cure} the same command without --check")
        return 1
    else:
        done = [change for change in changes if not change.stays]
        removed = sum(change.new is None for change in done)
        print(f"{folder}: {len(done) - removed} written, {removed} removed")
    return 0


def _build(args: argparse.Namespace, config: Config) -> tuple[Project, TargetOutput]:
    """Only the chosen target is imported, as importing is much of a run."""
    if args.target == "python":
        from .targets import python

        project = load_project(config)
        return project, python.build(project)
    from .targets import paddle_cpp

    if args.bodies == "spmd" and not names_ops(args, config):
        config = catalogue.as_project(config)
    project = load_project(config, bodies=args.bodies not in (None, "spmd"))
    return project, paddle_cpp.build(project, args.only or (), args.bodies)


def _edits(
    folder: Path, changes: Sequence[FileChange], is_check: bool
) -> Iterator[Diagnostic]:
    """Files with no checksum come by the packageful, so they share one warning."""
    edited = [change for change in changes if change.edited]
    unchecked = [c for c in edited if stated_checksum(c.old or b"") is None]
    yield from (_edit(folder, c, is_check) for c in edited if c not in unchecked)
    if unchecked:
        message = (
            f"{counted(len(unchecked), 'generated file')} had no checksum to show an edit, so"
            f" the old text {'will be' if is_check else 'is'} kept in '{folder}.edited'."
            " Delete that folder if you had made none"
        )
        yield Diagnostic("warning", None, message)


def _edit(folder: Path, change: FileChange, is_check: bool) -> Diagnostic:
    if change.stays:
        message = (
            "this generated file was edited, so it is left as it is. Put tests in a file"
            " of your own, and expected placements under @answers beside the op's samples;"
            " then delete this file and generate again"
        )
    else:
        copy = writer.place_of_copy(folder, change)
        message = (
            f"this generated file was edited, and its text {'will be' if is_check else 'is'}"
            f" kept in '{copy}'. Make the change in the YAML, a body or a template, and put"
            " tests in a file of your own"
        )
    return Diagnostic("warning", _place(folder, change), message)


def _stale(folder: Path, change: FileChange) -> Diagnostic:
    state = "no longer needed" if change.new is None else "out of date"
    state = "missing" if change.old is None else state
    message = f"this generated file is {state}: run spmdgen, and commit the result"
    return Diagnostic("error", _place(folder, change), message)


def _place(folder: Path, change: FileChange) -> Location:
    """The first line that differs, other than the checksum's."""
    old, new = (_lines(side or b"") for side in (change.old, change.new))
    pairs = enumerate(zip_longest(old, new) if old and new else (), 1)
    differing = (n for n, (a, b) in pairs if a != b and n != 2)
    line = min(next(differing, 1), len(old) or 1)
    return Location((folder / change.path).as_posix(), line)


def _diff(folder: Path, changes: Sequence[FileChange]) -> Iterator[str]:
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
