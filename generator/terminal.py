"""Terminal output. rich is slow to import, so plain output never loads it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from .diagnostics import Diagnostic, printable, render

if TYPE_CHECKING:
    from rich.console import Console

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def uses_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def console(stream: TextIO | None = None) -> Console:
    """A rich console that prints strings as they are: no markup, emoji or wrapping."""
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with 1, which means a finding

    stream = stream or sys.stdout
    return Plain(
        file=stream,
        color_system="auto" if uses_colour(stream) else None,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


def print_styled(
    lines: Iterable[tuple[str, str | None]], stream: TextIO | None = None
) -> None:
    """Print pairs of a text and a rich style."""
    stream = stream or sys.stdout
    coloured = console(stream) if uses_colour(stream) else None
    for text, style in lines:
        text = "\n".join(map(printable, text.split("\n")))
        if coloured and style:
            coloured.print(text, style=style)
        else:
            print(text, file=stream)


def print_diagnostics(diagnostics: Iterable[Diagnostic], github: bool = False) -> None:
    lines: list[tuple[str, str | None]] = []
    for item in diagnostics:
        headline, *excerpt = render(item, github=github).split("\n")
        style = "red" if item.severity == "error" else "yellow"
        lines.append((headline, None if github else style))
        lines.extend((line, None) for line in excerpt)
    if lines:
        print_styled(lines, sys.stderr)


def print_diff(lines: Iterable[str]) -> None:
    print_styled((line, _DIFF_STYLES.get(line[:1])) for line in lines)


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns with one line per row, which grep and awk can read."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    first, *rest = (
        "  ".join(map(str.ljust, row, widths)).rstrip() for row in (heading, *rows)
    )
    print_styled([(first, "bold"), *((line, None) for line in rest)])
