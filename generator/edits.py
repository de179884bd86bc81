"""Tell which of the files that a run would replace or remove hold someone's own text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from .header import checksum, essence, is_stamped, stated_checksum
from .targets import Output

_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
_STRING = re.compile(rb'"[^"]*"')
_FIRST_SKELETON = b"""
from spmd.testing import check_binding, check_soundness
from .. import get_rule
from . import RULES
OP = "name"
def test_binding() -> None:
    check_binding(get_rule(OP))
def test_soundness() -> None:
    check_soundness(get_rule(OP), RULES)
"""


class Change(NamedTuple):
    """A file to create (``old`` is None), to replace, or to remove (``new`` is None)."""

    path: str
    old: bytes | None
    new: bytes | None
    edited: bool = False
    stays: bool = False  # an edited skeleton, whose tests should still run


def mark_edits(changes: Sequence[Change], output: Output) -> list[Change]:
    judge = _Judge(changes, output)
    return [
        (
            c._replace(edited=True, stays=output.is_skeleton(c.path))
            if judge.is_edited(c)
            else c
        )
        for c in changes
    ]


class _Judge:
    def __init__(self, changes: Sequence[Change], output: Output) -> None:
        self._changes = changes
        self._output = output

    def is_edited(self, change: Change) -> bool:
        path, old, new = change.path, change.old, change.new
        if old is None or not is_stamped(path, old):
            return False
        if (new or b"").startswith(old) or essence(new or b"").startswith(essence(old)):
            return False  # only formatted, or cut short by a crash
        is_skeleton = self._output.is_skeleton(path)
        if _CONFLICT.search(old) and not is_skeleton:
            return False  # git holds both sides, and generating settles the merge
        row = self._output.rows.get(path)
        if row and self._has_a_foreign_row(old, row):
            return True
        if stated := stated_checksum(old):
            return stated != checksum(old, row)
        if is_skeleton:
            return not _lines([old]) <= self._skeleton_lines
        # With no checksum, only text around the file's own tells an edit from a new input.
        before, after = essence(old, row), essence(new or b"", row)
        return new is not None and after in before and after != before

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

    @cached_property
    def _skeleton_lines(self) -> set[bytes]:
        """Skeletons differ only in a name, so one with no checksum is judged by its lines."""
        skeletons = (c for c in self._changes if self._output.is_skeleton(c.path))
        return _lines([_FIRST_SKELETON, *(change.new or b"" for change in skeletons)])


def _lines(texts: Iterable[bytes]) -> set[bytes]:
    lines = {line for text in texts for line in text.splitlines()}
    return {essence(_STRING.sub(b"", line)) for line in lines}
