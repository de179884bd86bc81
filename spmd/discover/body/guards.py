"""The checks at the top of a body, which refuse calls that it is not known to be right for."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import SpmdError
from ...core.signature import Arg
from .expressions import (
    And,
    Bindings,
    Const,
    Expr,
    SizeOf,
    builtin,
    from_terms,
    parameter,
    tensor_of,
)
from .statements import Do, If, RaiseError, Statement


@dataclass(frozen=True)
class Guard:
    @functools.cached_property
    def statement(self) -> Statement:
        return self._statement()

    def holds(self, arguments: Bindings) -> bool:
        try:
            self.statement.execute(dict(arguments))
        except (SpmdError, ZeroDivisionError):
            return False
        except IndexError:  # too low a rank, which is another guard's to refuse
            pass
        return True

    def _statement(self) -> Statement:
        raise NotImplementedError


@dataclass(frozen=True)
class RankIn(Guard):
    tensor: Arg
    ranks: tuple[int, ...]

    def _statement(self) -> Statement:
        return _check_rank(self.tensor, *self.ranks)


@dataclass(frozen=True)
class RankAtLeast(Guard):
    tensor: Arg
    lowest: int

    def _statement(self) -> Statement:
        return _check_rank(self.tensor, lowest=self.lowest)


@dataclass(frozen=True)
class OneOf(Guard):
    attribute: Arg
    choices: tuple[Any, ...]

    def _statement(self) -> Statement:
        value = parameter(self.attribute)
        return Do(from_terms("check_choice")(value.name, value, list(self.choices)))


@dataclass(frozen=True)
class LengthIn(Guard):
    """For a list of tensors."""

    tensors: Arg
    lengths: tuple[int, ...]

    def _statement(self) -> Statement:
        value = parameter(self.tensors)
        check = from_terms("check_choice")(
            f"len({value.name})", builtin("len")(value), list(self.lengths)
        )
        return _if_given(self.tensors, Do(check))


@dataclass(frozen=True)
class Integers(Guard):
    """An attribute is ``count`` integers from ``lowest`` up. None leaves either open."""

    attribute: Arg
    lowest: int | None
    count: int | None

    def _statement(self) -> Statement:
        value = parameter(self.attribute)
        stated = {"lowest": self.lowest, "count": self.count}
        options = {name: n for name, n in stated.items() if n is not None}
        check = from_terms("check_ints")(value.name, value, **options)
        return _if_given(self.attribute, Do(check))


@dataclass(frozen=True)
class Presence(Guard):
    """An optional argument is always given, or never."""

    arg: Arg
    is_given: bool

    @property
    def unseen(self) -> str:
        return f"a call {'without' if self.is_given else 'with'} {self.arg.name}"

    def _statement(self) -> Statement:
        test = parameter(self.arg).compare("is" if self.is_given else "is not", None)
        return If(test, (RaiseError(f"no rule is known for {self.unseen}"),))


@dataclass(frozen=True)
class Forbidden(Guard):
    """Refuses a call that has all of ``args`` and meets ``condition``."""

    args: tuple[Arg, ...]
    condition: Expr
    message: str

    def for_low_ranks(self, calls: Sequence[Bindings]) -> Forbidden:
        """The same guard, made to pass those of the calls that lack a size which it reads."""
        condition = self.condition
        for size in dict.fromkeys(self.condition.walk()):
            if isinstance(size, SizeOf) and isinstance(size.dim, Const):
                needed = max(size.dim.value + 1, -size.dim.value)
                rank = size.tensor.dot("ndim")
                is_enough = replace(self, condition=rank.compare("<", needed))
                if not all(map(is_enough.holds, calls)):
                    condition = And(rank.compare(">=", needed), condition)
        return replace(self, condition=condition)

    def _statement(self) -> Statement:
        test = functools.reduce(And, [*are_given(self.args), self.condition])
        return If(test, (RaiseError(self.message),))


def are_given(args: Iterable[Arg]) -> list[Expr]:
    optionals = dict.fromkeys(arg for arg in args if arg.optional)
    return [parameter(arg).compare("is not", None) for arg in optionals]


def _check_rank(tensor: Arg, *ranks: int, **lowest: int) -> Statement:
    name = parameter(tensor).name
    check = from_terms("check_rank")(name, tensor_of(tensor), *ranks, **lowest)
    return _if_given(tensor, Do(check))


def _if_given(arg: Arg, statement: Statement) -> Statement:
    return If(are_given([arg])[0], (statement,)) if arg.optional else statement
