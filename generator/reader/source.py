"""Bytes to text, however an editor saved them, and reporting against that text."""

from __future__ import annotations

import json
import os
import re
from typing import Literal, NamedTuple

from ..diagnostics import Diagnostics, nearest
from ..model import Location
from . import limits

# Stands for whatever cannot be read. That is harmless in a comment, and an error elsewhere.
UNREADABLE = "\ufffd"

# What YAML forbids, and the characters that it takes for line breaks but editors do not.
_FORBIDDEN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]"


class Source(NamedTuple):
    """A file's name as the user gave it, its bytes, and the kind of op expected in it."""

    name: str
    data: bytes
    kind: Literal["forward", "backward"]


def load_source(
    path: str | os.PathLike[str],
    kind: Literal["forward", "backward"],
    diagnostics: Diagnostics,
) -> Source | None:
    """Read a file, or report why it cannot be read."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            return Source(name, file.read(limits.FILE_BYTES + 1), kind)
    except OSError as error:
        hint = _hint_for_missing(name) if isinstance(error, FileNotFoundError) else ""
        diagnostics.error(
            Location(name), f"cannot read this file: {error.strerror}{hint}"
        )
        return None


def _hint_for_missing(name: str) -> str:
    if "*" in name:
        return " (wildcards are not expanded: name each file)"
    folder, file = os.path.split(name)
    siblings = os.listdir(folder or ".") if os.access(folder or ".", os.R_OK) else ()
    if close := nearest(file, set(siblings) - {file}, cutoff=0.8):
        return f" (did you mean '{os.path.join(folder, close)}'?)"
    if os.path.isabs(name):
        return ""
    return " (paths start at the working folder; --ops names other files)"


class Refused(Exception):
    """Reading this file stops here; the reason has been reported."""


class File:
    """A source's text, and the way to report a problem in it."""

    def __init__(self, source: Source, diagnostics: Diagnostics) -> None:
        self.name = source.name
        self.kind = source.kind
        self.lines: list[str] = []
        self._diagnostics = diagnostics
        self._reported: set[str] = set()
        self._problems = 0
        if len(source.data) > limits.FILE_BYTES:
            limit = f"{limits.FILE_BYTES >> 20} MiB"
            raise self.refuse(
                Location(self.name), f"the file is over the limit of {limit}"
            )
        self.text = _decode(source.data)
        self.lines = self.text.split("\n")

    def error(self, place: Location, message: str) -> None:
        self._count(place)
        # An aliased node is read once for each use.
        if self._is_new(f"{place}: {message}"):
            self._diagnostics.error(place, message, self.line_at(place))

    def warning(self, place: Location, message: str) -> None:
        """Warn once a file: a key of the user's own may stand on every op."""
        if self._is_new(message):
            self._count(place)
            self._diagnostics.warning(place, message, self.line_at(place))

    def refuse(self, place: Location, message: str) -> Refused:
        self._diagnostics.error(place, message, self.line_at(place))
        return Refused()

    def line_at(self, place: Location) -> str | None:
        return self.lines[place.line - 1] if place.line <= len(self.lines) else None

    def _is_new(self, problem: str) -> bool:
        is_new = problem not in self._reported
        self._reported.add(problem)
        return is_new

    def _count(self, place: Location) -> None:
        self._problems += 1
        if self._problems > limits.PROBLEMS:
            raise self.refuse(
                place, f"stopping at the limit of {limits.PROBLEMS:,} problems"
            )


def _decode(data: bytes) -> str:
    text = data.decode(json.detect_encoding(data), "replace")
    # Joining files leaves byte order marks inside, and DOS ends a file with Ctrl-Z.
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    text = re.sub(_FORBIDDEN, UNREADABLE, text.replace("\n\f", "\n"))
    if "\t" in text:
        text = "\n".join(map(_without_tabs, text.split("\n")))
    return text


def _without_tabs(line: str) -> str:
    """Tabs as spaces, except in a string, and in indentation, whose depth would be a guess."""
    content = line.lstrip(" \t")
    # No string is read from an overlong line, and finding them costs memory.
    if not content or content[0] == "#" or len(content) > limits.FIELD_CHARACTERS:
        return line.replace("\t", " ")
    spaced = re.sub(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|\t', lambda m: m[1] or " ", content)
    return line[: -len(content)] + spaced
