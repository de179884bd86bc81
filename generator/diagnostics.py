"""Located errors and warnings, collected so that one run reports them all."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Literal, NamedTuple

from .model import Location

MOST_HINTS = 100  # in a run, where each one searches all names
_WIDTH = 160  # of a quoted line


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning"]
    place: Location | None
    message: str
    source_line: str | None = None

    def __str__(self) -> str:
        return f"{self.place or 'spmdgen'}: {self.severity}: {self.message}"


class Diagnostics:
    def __init__(self) -> None:
        self.items: list[Diagnostic] = []

    def error(
        self, place: Location | None, message: str, line: str | None = None
    ) -> None:
        self.items.append(Diagnostic("error", place, message, line))

    def warning(
        self, place: Location | None, message: str, line: str | None = None
    ) -> None:
        self.items.append(Diagnostic("warning", place, message, line))

    @property
    def failed(self) -> bool:
        return any(item.severity == "error" for item in self.items)


class InputError(Exception):
    """Bad input or usage: the command prints these diagnostics and exits with 2."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__("\n".join(map(str, self.diagnostics)))

    @classmethod
    def at(cls, place: Location | None, message: str) -> InputError:
        return cls([Diagnostic("error", place, message)])


def render(diagnostic: Diagnostic, github: bool = False) -> str:
    """The message with its line and a caret, or a GitHub Actions annotation."""
    if github:
        return _annotation(diagnostic)
    heading = printable(str(diagnostic))
    if diagnostic.place is None or not diagnostic.source_line:
        return heading
    line, column = diagnostic.source_line, diagnostic.place.column - 1
    start = max(0, min(column - _WIDTH // 2, len(line) - _WIDTH))
    before = printable(line[start:column])
    after = printable(line[column : start + _WIDTH])
    if start > 0:
        before = f"...{before}"
    if len(line) > start + _WIDTH:
        after = f"{after}..."
    return f"{heading}\n    {before}{after}\n    {' ' * len(before)}^"


def printable(text: str) -> str:
    """Users' text on one line, with nothing that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else " " if char.isspace() else ascii(char)[1:-1]
        for char in text
    )


def counted(number: int, noun: str) -> str:
    """``1 op``, ``2 ops``"""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listed(names: Sequence[str], most: int = 12) -> str:
    """``a, b and 3 more``"""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def suggest(word: str, choices: Iterable[str]) -> str:
    """`` (did you mean 'x'?)`` for the nearest choice, or nothing if none is near."""
    match = nearest(word, choices)
    return "" if match is None else f" (did you mean '{match}'?)"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice most like the word, ignoring case."""
    from difflib import get_close_matches  # a clean run never needs it

    spellings = {choice.lower(): choice for choice in sorted(choices)}
    matches = get_close_matches(word[:_WIDTH].lower(), spellings, 1, cutoff)
    return spellings[matches[0]] if matches else None


def nearest_rule(rule: str, choices: Collection[str]) -> str | None:
    """The rule that a slip of the keyboard turned into this one.

    Names that merely look alike, as ``ReductionAny`` and ``ReductionMean`` do, are other
    ops' rules, which would bind and give wrong answers.
    """
    candidates = sorted(choices)
    stem = _stem(rule)
    same = (name for name in candidates if _stem(name).lower() == stem.lower())
    slips = (n for n in candidates if _is_slip(rule, n) or _is_slip(stem, _stem(n)))
    return next(same, None) or next(slips, None)


def _stem(rule: str) -> str:
    return re.sub("(?i)infer|spmd|_", "", rule)


def _is_slip(written: str, meant: str) -> bool:
    """Two letters swapped, or one wrong, lost or added in a word too long to be another."""
    first, second = written.lower(), meant.lower()
    start = len(commonprefix([first, second]))
    end = len(commonprefix([first[start:][::-1], second[start:][::-1]]))
    wrong, right = first[start : len(first) - end], second[start : len(second) - end]
    if not (wrong + right).isalpha():  # Conv3d is no slip for Conv2d
        return False
    if len(wrong) == 2 and wrong == right[::-1]:
        return True
    words = (
        w
        for w in re.finditer("[A-Z]?[^A-Z]*", meant)
        if w.start() < start < w.end() + (not right)
    )
    return max(len(wrong), len(right)) == 1 and any(len(w[0]) > 3 for w in words)


def _annotation(diagnostic: Diagnostic) -> str:
    place, properties = diagnostic.place, ""
    if place is not None:
        file = _escape(_from_root(place.file)).replace(":", "%3A").replace(",", "%2C")
        properties = f" file={file},line={place.line},col={place.column}"
    return f"::{diagnostic.severity}{properties}::{_escape(diagnostic.message)}"


def _from_root(file: str) -> str:
    """GitHub places an annotation by its path from the top of the repository."""
    here = Path.cwd()
    tops = (folder for folder in (here, *here.parents) if (folder / ".git").exists())
    top = os.path.realpath(next(tops, os.environ.get("GITHUB_WORKSPACE") or here))
    path = Path(os.path.realpath(file))
    is_in_a_revision = ":" in file and not os.path.exists(file)
    if is_in_a_revision or not path.is_relative_to(top):
        return file
    return path.relative_to(top).as_posix()


def _escape(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
