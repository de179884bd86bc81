"""A module per output language, each deciding what its folder of templates lays out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..diagnostics import Diagnostic


class Output(NamedTuple):
    """What a target makes of a project."""

    files: Mapping[str, str]  # by path in the output folder, in the order of writing
    patterns: Sequence[str]  # where earlier runs may have left files that are now stale
    problems: Sequence[Diagnostic]  # warnings that --strict makes errors
    formatter: Callable[[str, str], str] | None = None  # takes a path and its text
    warnings: Sequence[Diagnostic] = ()
