"""Bring an output folder up to date without ever harming a file that is not ours."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

from .diagnostics import Diagnostic, InputError
from .edits import FileChange, mark_edits
from .files import DRAFT_SUFFIX, locked, reporting, write_all
from .header import checksum, is_stamped, seal, stamp
from .model import Location
from .targets import TargetOutput


def find_changes(folder: Path, output: TargetOutput) -> list[FileChange]:
    """How the folder differs from the output, removals last. Writes nothing."""
    changes = []
    with reporting("read", folder):
        for path, text in output.files.items():
            old = _read(folder / path)
            # Git may check files out with CRLF, which is no reason to write them again.
            current = old and old.replace(b"\r\n", b"\n")
            text, row = stamp(path, text), output.rows.get(path)
            new = seal(path, _encode(text), row)
            # A file that is up to date as rendered needs no formatter, which is slow to load.
            if output.formatter and new != current:
                new = seal(path, _encode(output.formatter(path, text)), row)
            if new != current:
                changes.append(FileChange(path, old, new))
        changes.extend(_find_stale(folder, output))
    return mark_edits(changes, output)


def update(folder: Path, output: TargetOutput) -> list[FileChange]:
    """Apply the changes.

    An edited skeleton stays, so that its tests still run. Any other file must follow the
    YAML, so an edited one is copied to ``place_of_copy`` first.
    """
    # A new folder has nothing to compare, and must not appear if formatting fails.
    first = None if os.path.isdir(folder) else find_changes(folder, output)
    with reporting("write", folder):
        if first is not None:
            Path(os.path.realpath(folder)).mkdir(parents=True, exist_ok=True)
        with locked(folder):
            untouched = first is not None and not os.listdir(folder)
            changes = first if first and untouched else find_changes(folder, output)
            _refuse_foreign(folder, output, changes)
            due = [change for change in changes if not change.stays]
            _remove_drafts(folder, output)
            write_all(
                {place_of_copy(folder, c): c.old for c in due if c.edited}
                | {folder / c.path: c.new for c in due}
            )
    return changes


def place_of_copy(folder: Path, change: FileChange) -> Path:
    """Beside the folder, which holds only output. Each text gets a name of its own."""
    return Path(f"{folder}.edited", f"{change.path}.{checksum(change.old or b'')}")


def _remove_drafts(folder: Path, output: TargetOutput) -> None:
    """A run that is killed leaves its drafts behind."""
    for parent in {"", *map(os.path.dirname, (*output.files, *output.patterns))}:
        for draft in (folder / parent).glob(f".*{DRAFT_SUFFIX}"):
            with suppress(OSError):
                draft.unlink()


def _find_stale(folder: Path, output: TargetOutput) -> Iterator[FileChange]:
    found = (p for pattern in output.patterns for p in glob(pattern, root_dir=folder))
    for path in sorted({p.replace(os.sep, "/") for p in found} - output.files.keys()):
        file = folder / path
        data = _read(file) if os.access(file, os.R_OK) else None
        if data and is_stamped(path, data) and not file.is_symlink():
            yield FileChange(path, data, None)


def _refuse_foreign(
    folder: Path, output: TargetOutput, changes: Sequence[FileChange]
) -> None:
    holds_our_files = bool(output.files.keys() - {change.path for change in changes})

    def is_foreign(change: FileChange) -> bool:
        file = folder / change.path
        if change.old is None or not file.is_file() or file.is_symlink():
            return os.path.lexists(file)
        # A power cut can leave a file of ours too short to hold its stamp.
        is_cut_short = holds_our_files and (change.new or b"").startswith(change.old)
        return not (is_cut_short or is_stamped(change.path, change.old))

    message = (
        "spmdgen did not write this, and will not replace it;"
        " move it away, or choose another --out"
    )
    if foreign := [str(folder / c.path) for c in changes if is_foreign(c)]:
        raise InputError(
            Diagnostic("error", Location(file), message) for file in foreign
        )


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except FileNotFoundError:  # another run has just removed it
        return None


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
