"""Tell which of the files that a run would replace or remove hold someone's own text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .header import NO_CHECKSUM, checksum, essence, is_stamped, stated_checksum
from .targets import TargetOutput

_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)


class FileChange(NamedTuple):
    """A file to create (``old`` is None), to replace, or to remove (``new`` is None)."""

    path: str
    old: bytes | None
    new: bytes | None
    edited: bool = False
    stays: bool = False  # an edited skeleton, whose tests should still run


def mark_edits(changes: Sequence[FileChange], output: TargetOutput) -> list[FileChange]:
    finder, marked = _EditFinder(changes, output), []
    for change in changes:
        if finder.is_edited(change):
            is_checked = stated_checksum(change.old or b"") is not None
            stays = is_checked and output.is_skeleton(change.path)
            change = change._replace(edited=True, stays=stays)
        marked.append(change)
    return marked


class _EditFinder:
    def __init__(self, changes: Sequence[FileChange], output: TargetOutput) -> None:
        self._changes = changes
        self._output = output

    def is_edited(self, change: FileChange) -> bool:
        path, old, new = change.path, change.old, change.new
        if old is None or not is_stamped(path, old):
            return False
        if (new or b"").startswith(old) or essence(new or b"").startswith(essence(old)):
            return False  # only formatted, or cut short by a crash
        if _CONFLICT.search(old) and not self._output.is_skeleton(path):
            return False  # git holds both sides, and generating settles the merge
        row = self._output.rows.get(path)
        if row and self._has_a_foreign_row(old, row):
            return True
        stated = stated_checksum(old)
        if stated == NO_CHECKSUM:  # so only text around the table's own shows an edit
            return new is not None and essence(new) in essence(old)
        return stated != checksum(old, row)  # a file with none cannot be told unedited

    def _has_a_foreign_row(self, table: bytes, row: re.Pattern[bytes]) -> bool:
        """No checksum covers a row, but the names in it come from an op's own files."""
        names = (name for found in row.finditer(table) for name in found.groups())
        return not self._words.issuperset(names)

    @cached_property
    def _words(self) -> set[bytes]:
        texts = [
            text.encode("utf-8", "replace") for text in self._output.files.values()
        ]
        texts += [
            c.old or b"" for c in self._changes if c.path not in self._output.rows
        ]
        return set(re.findall(rb"\w+", b" ".join(texts)))
