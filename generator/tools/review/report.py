"""Changes as text for a terminal, or as Markdown for a pull-request comment."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from ...diagnostics import printable
from .changes import Change, Kind

NO_CHANGE = "No change to ops that have a rule."
COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536

_LOSS = "bold red"
_STYLES = {"+": "green", "-": "red"}


class Section(NamedTuple):
    """One change, with all the ops that a changed body serves."""

    change: Change
    ops: list[str]


def as_text(changes: Sequence[Change]) -> Iterator[tuple[str, str | None]]:
    """Lines, each with its style."""
    if not changes:
        yield NO_CHANGE, None
    for change, ops in _entries(changes):
        rule = " -> ".join(_rules(change))
        heading = f"{change.change:<10}{', '.join(ops)}: {rule}"
        yield heading, _LOSS if change.is_loss else "bold"
        for line in _details(change):
            yield f"    {line}", _STYLES.get(line[0])


def as_markdown(changes: Sequence[Change], base: str) -> str:
    """Losses come first, so they are the last to be cut from a long comment."""
    title = f"### Sharding changes since {_code(base)}\n\n"
    if not changes:
        return f"{title}{NO_CHANGE}\n"
    table = title + "| Change | Op | Rule |\n|---|---|---|\n"
    details, rows_cut, details_cut = "", 0, 0
    entries = _entries(changes)
    for change, ops in entries:
        kind = f"**{change.change}**" if change.is_loss else change.change
        rule = " to ".join(map(_code, _rules(change)))
        row = f"| {kind} | {', '.join(map(_code, ops))} | {rule} |\n"
        if len(table) + len(row) < COMMENT_CHARACTERS:
            table += row
        else:
            rows_cut += 1
    for change, _ in entries:
        block = _markdown_details(change)
        if len(table) + len(details) + len(block) < COMMENT_CHARACTERS:
            details += block
        elif block:
            details_cut += 1
    if rows_cut or details_cut:
        details += (
            f"\nToo long for a comment: {rows_cut} rows and {details_cut} details"
            " are left out. `spmdgen diff` prints them all.\n"
        )
    return table + details


def _entries(changes: Sequence[Change]) -> list[Section]:
    entries: dict[tuple[str, str], Section] = {}
    for change in sorted(changes, key=lambda c: get_args(Kind).index(c.change)):
        key = change.change, _subject(change)
        entries.setdefault(key, Section(change, [])).ops.append(change.op)
    return list(entries.values())


def _subject(change: Change) -> str:
    return change.rule if change.change == "body" else change.op


def _rules(change: Change) -> list[str]:
    return (
        [str(change.before), change.rule] if change.change == "rule" else [change.rule]
    )


def _details(change: Change) -> list[str]:
    """A diff by argument or by line of code."""
    lines = list(difflib.unified_diff(*change.lines, n=2))[3:]
    return [" ..." if line[0] == "@" else printable(line) for line in lines]


def _markdown_details(change: Change) -> str:
    text = "\n".join(_details(change))
    if not text:
        return ""
    fence = _backticks(text, at_least=3)
    heading = f"The {change.change} of {_code(_subject(change))}:"
    return f"\n{heading}\n\n{fence}diff\n{text}\n{fence}\n"


def _code(text: str) -> str:
    """A code span, in which Markdown, HTML and mentions are plain text."""
    text = printable(text)
    ticks, pad = _backticks(text, at_least=1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _backticks(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)
