"""The statements of a discovered body, and the body itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import SpmdError
from .expressions import Expr, Syntax

UNUSED = "_"  # an assignment's target that nothing reads


@dataclass(frozen=True)
class Statement(Syntax):
    def execute(self, scope: dict[str, Any]) -> Any:
        """What the body returns here, or None if it goes on."""
        raise NotImplementedError


Suite = tuple[Statement, ...]


@dataclass(frozen=True)
class Assignment(Statement):
    targets: tuple[str, ...]
    value: Expr

    def execute(self, scope: dict[str, Any]) -> None:
        value = self.value.evaluate(scope)
        scope.update(zip(self.targets, value if len(self.targets) > 1 else [value]))


@dataclass(frozen=True)
class Do(Statement):
    """A call that is made for the error that it may raise."""

    call: Expr

    def execute(self, scope: dict[str, Any]) -> None:
        self.call.evaluate(scope)


@dataclass(frozen=True)
class RaiseError(Statement):
    """``raise SpmdError(message)``."""

    message: str

    def execute(self, scope: dict[str, Any]) -> None:
        raise SpmdError(self.message)


@dataclass(frozen=True)
class If(Statement):
    test: Expr
    then: Suite

    def execute(self, scope: dict[str, Any]) -> Any:
        return execute(self.then, scope) if self.test.evaluate(scope) else None


@dataclass(frozen=True)
class Return(Statement):
    value: Expr

    def execute(self, scope: dict[str, Any]) -> Any:
        return self.value.evaluate(scope)


def execute(statements: Sequence[Statement], scope: dict[str, Any]) -> Any:
    for statement in statements:
        if (returned := statement.execute(scope)) is not None:
            return returned
    return None


def count_statements(statements: Sequence[Statement]) -> int:
    nodes = (node for statement in statements for node in statement.walk())
    return sum(isinstance(node, Statement) for node in nodes)
