"""Read the Python files of a rules folder."""

from __future__ import annotations

import os
from pathlib import Path

from .diagnostics import Diagnostics
from .header import is_generated
from .model import Location

PythonFile = tuple[str, bytes]  # the name to show in messages, and the contents


def read_folder(
    folder: Path | None, diagnostics: Diagnostics, skip: str | tuple[()] = ()
) -> list[PythonFile]:
    """The Python files in and below a folder, sorted.

    Hidden files are left out, and so are those whose names end in ``skip``.
    """

    def report(error: OSError) -> None:
        diagnostics.error(Location(error.filename), f"cannot read: {error.strerror}")

    if folder is None or not folder.exists():
        return []
    files: list[PythonFile] = []
    for parent, children, names in os.walk(folder, onerror=report):
        children[:] = [child for child in children if not child.startswith(".")]
        for link in filter(Path.is_symlink, (Path(parent, c) for c in children)):
            message = "this link to a folder is not followed, so no body in it is found"
            diagnostics.warning(Location(link.as_posix()), message)
        for name in names:
            if name.endswith(".py") and not (name[0] == "." or name.endswith(skip)):
                path = Path(parent, name)
                try:
                    files.append((path.as_posix(), path.read_bytes()))
                except OSError as error:
                    report(error)
    return sorted(files)


def check_rules_folder(folder: Path | None, diagnostics: Diagnostics) -> bool:
    if folder and not folder.is_dir():
        diagnostics.error(None, f"there is no rules folder '{folder}'")
        return False
    return True


def holds_code(folder: Path) -> bool:
    """Whether there is hand-written Python; the output folder may lie inside it."""
    files = read_folder(folder, Diagnostics())
    return not all(is_generated(data) for _, data in files)
