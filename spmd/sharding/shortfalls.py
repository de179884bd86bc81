"""Choose an answer that a framework can carry out, and say what that gave up."""

from __future__ import annotations

import inspect
import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..core.errors import ShardingWarning, SpmdError
from ..core.operands import leaves
from ..core.result import Result
from ..core.text import format_call, format_named
from ..engine import BoundCall, choose
from ..op import Op

_log = logging.getLogger("spmd")


class Shortfall(NamedTuple):
    """Why an adapter does less than the rule allows. Neither text holds a size that varies."""

    cause: str
    remedy: str


# What stops a framework from carrying out an answer, if anything does.
Obstacle = Callable[[Result], Shortfall | None]


class Reporter:
    """Speaks for one use of a rule: each shortfall warns once, or raises if ``strict``."""

    def __init__(self, op: Op, strict: bool) -> None:
        self._op = op
        self._strict = strict
        self._warned: set[Shortfall] = set()

    def choose(self, call: BoundCall, obstacle: Obstacle) -> Result:
        """The cheapest answer with no obstacle; failing any, the one that replicates all."""
        preferred = choose(call)
        shortfall = obstacle(preferred)
        if shortfall is None:
            return preferred
        used = choose(call, lambda answer: obstacle(answer) is None)
        if _unordered(used) != _unordered(preferred):
            signature = self._op.signature
            self.report(
                shortfall,
                f"It runs on {format_named(signature.tensors, used.inputs)},"
                f" where the rule allows {format_named(signature.tensors, preferred.inputs)}.",
            )
        return used

    def report(self, shortfall: Shortfall, detail: str = "") -> None:
        parts = f"{self._op.name}: {shortfall.cause}.", detail, f"{shortfall.remedy}."
        message = " ".join(filter(None, parts))
        if self._strict:
            raise SpmdError(message)
        if shortfall not in self._warned:
            warnings.warn(message, ShardingWarning, stacklevel=_callers_level())
            self._warned.add(shortfall)

    @property
    def is_logging(self) -> bool:
        return _log.isEnabledFor(logging.DEBUG)

    def log(self, values: Sequence[Any], used: Result) -> None:
        """``values`` are the call's arguments in order, with tensors as specs."""
        if self.is_logging:
            signature = self._op.signature
            _log.debug(
                "%s runs on %s -> %s",
                format_call(signature, values),
                format_named(signature.tensors, used.inputs),
                format_named(signature.outputs, used.outputs),
            )


class SilentReporter(Reporter):
    """For a fallback that the data calls for, where the user has nothing to mend."""

    def report(self, shortfall: Shortfall, detail: str = "") -> None:
        _log.debug("%s: %s. %s", self._op.name, shortfall.cause, detail)


def _callers_level() -> int:
    """The ``stacklevel`` of the nearest code that is neither this package's nor torch's."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("spmd.", "torch.")):
        level, frame = level + 1, frame.f_back
    return level


def _unordered(answer: Result) -> list[object]:
    """Which of two mesh dimensions cuts first changes no device's amount of work."""
    tensors = leaves(answer.inputs + answer.outputs)
    return [(list(map(set, t.dims)), t.placement.partial) for t in tensors]
