"""A module per output language, each deciding what its folder of templates lays out."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..diagnostics import Diagnostic


class TargetOutput(NamedTuple):
    """What a target makes of a project."""

    files: Mapping[str, str]  # by path in the output folder, in the order of writing
    patterns: Sequence[str]  # where earlier runs may have left files that are now stale
    problems: Sequence[Diagnostic]  # warnings that --strict makes errors
    formatter: Callable[[str, str], str] | None = None  # takes a path and its text
    warnings: Sequence[Diagnostic] = ()
    # For each file with a line per op, what such a line looks like. Groups are names that
    # the op's own files hold too.
    rows: Mapping[str, re.Pattern[bytes]] = {}
    skeletons: tuple[str, ...] = ()  # how the paths of test skeletons start

    def is_skeleton(self, path: str) -> bool:
        return path.startswith(self.skeletons)
