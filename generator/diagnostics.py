"""Located errors and warnings, collected so that one run reports them all."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .model import Place


@dataclass(frozen=True, slots=True)
class Diagnostic:
    severity: Literal["error", "warning"]
    place: Place | None
    message: str
    source_line: str | None = None

    def __str__(self) -> str:
        return f"{self.place or 'spmdgen'}: {self.severity}: {self.message}"


@dataclass(slots=True)
class Diagnostics:
    items: list[Diagnostic] = field(default_factory=list)

    def error(self, place: Place | None, message: str, line: str | None = None) -> None:
        self.items.append(Diagnostic("error", place, message, line))

    def warning(
        self, place: Place | None, message: str, line: str | None = None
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
    def at(cls, place: Place | None, message: str) -> InputError:
        return cls([Diagnostic("error", place, message)])
