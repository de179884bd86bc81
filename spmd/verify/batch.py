"""Check many rules on all cores."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ..op import Rule, op_of
from ..simulator.runner import Workers
from ..simulator.workers import Worker, run_all
from .check import check
from .declarations import Declarations
from .driver import Settings
from .files import user_declarations
from .report import Report


def check_all(
    get_rule: Callable[[str], Rule],
    names: Sequence[str],
    folder: Path | None,
    settings: Settings,
    jobs: int,
) -> Iterator[Report]:
    """Reports in the order in which they finish. This process imports no user's file.

    Raises WorkerLost.
    """
    is_shipped = folder is None or not any(folder.rglob("*_samples.py"))
    is_shipped = is_shipped or any(_has_shipped_body(get_rule(n)) for n in names)
    checker = _Checker(get_rule, folder, settings)
    return run_all(checker, names, jobs, ["paddle"] if is_shipped else [])


def _has_shipped_body(rule: Rule) -> bool:
    return op_of(rule).body_file is None


class _Checker:
    def __init__(
        self,
        get_rule: Callable[[str], Rule],
        folder: Path | None,
        settings: Settings,
    ) -> None:
        self._get_rule, self._folder = get_rule, folder
        self._settings = settings

    def __call__(self, name: str) -> Report:
        rule = self._get_rule(name)
        return check(rule, self._declared, self._settings, self._workers)

    @functools.cached_property
    def _declared(self) -> Declarations:
        return user_declarations(self._folder)

    @functools.cached_property
    def _workers(self) -> Workers:
        return Workers(Worker(), Worker())
