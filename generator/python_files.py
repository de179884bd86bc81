"""Read the Python files of a rules folder."""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Callable
from pathlib import Path

from .diagnostics import Diagnostics
from .header import is_generated
from .model import Location

PythonFile = tuple[str, bytes]  # the name to show in messages, and the contents


def read_folder(
    folder: Path | None,
    diagnostics: Diagnostics,
    is_wanted: Callable[[str], bool] = lambda name: True,
) -> list[PythonFile]:
    """The Python files in and below a folder, sorted, except hidden ones."""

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
            if name.endswith(".py") and not name.startswith(".") and is_wanted(name):
                path = Path(parent, name)
                try:
                    files.append((path.as_posix(), path.read_bytes()))
                except OSError as error:
                    report(error)
    return sorted(files)


def parse_python(file: str, data: bytes, diagnostics: Diagnostics) -> ast.Module:
    """A file that does not parse is reported, and gives an empty module."""
    try:
        with warnings.catch_warnings():
            # Python gives them when it imports the file.
            warnings.simplefilter("ignore")
            return ast.parse(data, file)
    except SyntaxError as error:
        place = Location(file, error.lineno or 1, max(error.offset or 1, 1))
        diagnostics.error(place, error.msg, error.text and error.text.rstrip())
    except (ValueError, RecursionError, MemoryError) as error:
        diagnostics.error(Location(file), f"Python cannot parse this file: {error}")
    return ast.Module([], [])


def place_of(file: str, node: ast.expr | ast.stmt) -> Location:
    return Location(file, node.lineno, node.col_offset + 1)


def check_rules_folder(folder: Path | None, diagnostics: Diagnostics) -> bool:
    if folder and not folder.is_dir():
        diagnostics.error(None, f"there is no rules folder '{folder}'")
        return False
    return True


def holds_code(folder: Path) -> bool:
    """Whether there is hand-written Python; the output folder may lie inside it."""
    files = read_folder(folder, Diagnostics())
    return not all(is_generated(data) for _, data in files)
