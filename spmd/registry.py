"""The table behind a generated package's ``get_rule``."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from types import MappingProxyType
from typing import Literal, NamedTuple

from .core.errors import UnknownOpError
from .core.result import Result

BodyState = Literal["project", "shipped", "missing", "misfit"]


class Entry(NamedTuple):
    """An op that has a rule. ``forward`` and ``backward`` name other entries.

    ``stub`` is ``module.function``, where the op's name cannot serve as both. ``body``
    says what serves the op, and is None in packages that were generated before it existed.
    An op is ``excused`` if it has no samples and the project's lint baseline accepts that.
    """

    rule: str
    kind: Literal["forward", "backward"]
    forward: str | None = None
    backward: str | None = None
    stub: str | None = None
    body: BodyState | None = None
    excused: bool = False


class Registry:
    """The ops of one generated package."""

    def __init__(self, module: str, entries: Mapping[str, Entry]) -> None:
        self.entries: Mapping[str, Entry] = MappingProxyType(dict(entries))
        self._package = module.rpartition(".")[0]
        self._stubs: dict[str, Callable[..., Result]] = {}

    def get_rule(self, name: str) -> Callable[..., Result]:
        """The stub of a forward or backward op, imported on first use."""
        try:
            return self._stubs[name]
        except (KeyError, TypeError):
            pass
        if not isinstance(name, str) or name not in self.entries:
            raise UnknownOpError(self._describe_unknown(name))
        module, function = (self.entries[name].stub or f"{name}.{name}").split(".")
        stub = getattr(import_module(f"{self._package}.stubs.{module}"), function)
        return self._stubs.setdefault(name, stub)

    def _describe_unknown(self, name: object) -> str:
        from difflib import get_close_matches

        message = f"no rule for an op named {name!r}"
        if users := [op for op, entry in self.entries.items() if entry.rule == name]:
            return f"{message}; that is the rule of the op {users[0]!r}"
        if close := get_close_matches(str(name).lower(), self.entries, n=1):
            return f"{message}; did you mean {close[0]!r}?"
        return message
