"""Changes as text for a terminal, or as Markdown for a pull-request comment."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, get_args

from ...diagnostics import printable
from .changes import Change, Kind

NO_CHANGE = "No change to ops that have a rule."
COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536

_REMARKS, _REMARK_CHARACTERS = 10, 500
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
        what = change.summary or " -> ".join(_rules(change))
        heading = f"{change.change:<9} {', '.join(ops)}: {what}"
        yield printable(heading), _LOSS if change.is_loss else "bold"
        for line in _details(change):
            yield f"    {line}", _STYLES.get(line[0])


def as_markdown(
    changes: Sequence[Change], base: str, remarks: Sequence[str] = ()
) -> str:
    """Losses come first, so they are the last to be cut from a long comment."""
    title = f"### Sharding changes since {_code(base)}\n\n"
    for remark in remarks[:_REMARKS]:
        title += f"> Warning: {_code(remark[:_REMARK_CHARACTERS])}\n\n"
    if not changes:
        return f"{title}{NO_CHANGE}\n"
    table = title + "| Change | Op | Rule |\n|---|---|---|\n"
    details, rows_cut, details_cut = "", 0, 0
    entries = _entries(changes)
    for change, ops in entries:
        kind = f"**{change.change}**" if change.is_loss else change.change
        rule = " to ".join(map(_code, _rules(change)))
        if change.summary:
            rule += ": " + _code(change.summary).replace("|", "\\|")
        row = f"| {kind} | {', '.join(map(_code, ops))} | {rule} |\n"
        if len(table) + len(row) < COMMENT_CHARACTERS:
            table += row
        else:
            rows_cut += 1
    for heading, group in groupby((change for change, _ in entries), _heading):
        block = _markdown_details(heading, group)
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
    entries: dict[tuple[str, str, str | None], Section] = {}
    new = {c.op: c.change for c in changes if c.change in ("gained", "added")}

    def rank(change: Change) -> tuple[int, str]:
        """A new rule's strategies follow it."""
        is_new = change.summary and change.op in new
        return (
            get_args(Kind).index(new[change.op] if is_new else change.change),
            change.op,
        )

    for change in sorted(changes, key=rank):
        key = change.change, _subject(change), change.summary
        entries.setdefault(key, Section(change, [])).ops.append(change.op)
    return list(entries.values())


def _subject(change: Change) -> str:
    return change.rule if change.change == "body" else change.op


def _rules(change: Change) -> list[str]:
    """The op's rule, or the two names of whatever was renamed."""
    if change.change in ("rule", "renamed"):
        return [str(change.before), str(change.after)]
    return [change.rule]


def _details(change: Change) -> list[str]:
    """A diff by argument or by line of code, a strategy, a cause, or a new rule's notations."""
    if change.cause:
        return [printable(f" {change.cause}")]
    if change.summary:
        mark = "-" if change.is_loss else "+"
        return [printable(f"{mark}{change.before or change.after}")]
    if change.notations:
        return [printable(f" notation {text}") for text in change.notations]
    lines = list(difflib.unified_diff(*change.lines, n=2))[3:]
    return [" ..." if line[0] == "@" else printable(line) for line in lines]


def _heading(change: Change) -> str:
    part = "strategies" if change.summary or change.notations else change.change
    return f"The {'lost body' if change.cause else part} of {_code(_subject(change))}:"


def _markdown_details(heading: str, changes: Iterable[Change]) -> str:
    text = "\n".join(line for change in changes for line in _details(change))
    if not text:
        return ""
    fence = _backticks(text, at_least=3)
    return f"\n{heading}\n\n{fence}diff\n{text}\n{fence}\n"


def _code(text: str) -> str:
    """A code span, in which Markdown, HTML and mentions are plain text."""
    text = printable(text)
    ticks, pad = _backticks(text, at_least=1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _backticks(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)
