"""The expressions that a discovered body is made of.

Fitting evaluates an expression on the calls that it has seen, and the emitter prints that
same value, so the file means what was fitted.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...core.signature import Arg, python_name

Bindings = Mapping[str, Any]  # a body's parameters and variables, by their Python names

_OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "is": operator.is_,
    "is not": operator.is_not,
}


@dataclass(frozen=True)
class Syntax:
    """An expression or a statement."""

    def walk(self) -> Iterator[Syntax]:
        """This node, and then every node inside it."""
        yield self
        pending = [getattr(self, field.name) for field in dataclasses.fields(self)]
        for part in pending:
            if isinstance(part, Syntax):
                yield from part.walk()
            elif isinstance(part, tuple):
                pending += part

    def variables(self) -> set[str]:
        """The names that it reads."""
        return {node.name for node in self.walk() if isinstance(node, Variable)}


@dataclass(frozen=True)
class Expr(Syntax):
    def evaluate(self, scope: Bindings) -> Any:
        raise NotImplementedError

    def __add__(self, other: Any) -> Expr:
        return Operation(self, "+", lift(other))

    def __sub__(self, other: Any) -> Expr:
        return Operation(self, "-", lift(other))

    def __mul__(self, other: Any) -> Expr:
        return Operation(self, "*", lift(other))

    def __floordiv__(self, other: Any) -> Expr:
        return Operation(self, "//", lift(other))

    def __mod__(self, other: Any) -> Expr:
        return Operation(self, "%", lift(other))

    def __call__(self, *args: Any, **keywords: Any) -> Expr:
        named = tuple((name, lift(value)) for name, value in keywords.items())
        return Application(self, tuple(map(lift, args)), named)

    def compare(self, symbol: str, other: Any) -> Expr:
        return Operation(self, symbol, lift(other))

    def item(self, index: Any) -> Expr:
        return Subscript(self, lift(index))

    def between(self, start: Any, stop: Any) -> Expr:
        return SliceOf(self, lift(start), lift(stop))

    def dot(self, name: str) -> Expr:
        return Dot(self, name)


@dataclass(frozen=True)
class Const(Expr):
    value: Any

    def evaluate(self, scope: Bindings) -> Any:
        return self.value


@dataclass(frozen=True)
class Variable(Expr):
    name: str

    def evaluate(self, scope: Bindings) -> Any:
        return scope[self.name]


@dataclass(frozen=True)
class Imported(Expr):
    """A name from a module. No argument of the op can shadow it: the emitter sees to that."""

    module: str
    name: str

    @functools.cached_property
    def value(self) -> Any:
        return getattr(importlib.import_module(self.module), self.name)

    def evaluate(self, scope: Bindings) -> Any:
        return self.value


@dataclass(frozen=True)
class Dot(Expr):
    owner: Expr
    name: str

    def evaluate(self, scope: Bindings) -> Any:
        return getattr(self.owner.evaluate(scope), self.name)


@dataclass(frozen=True)
class SizeOf(Expr):
    """``tensor.shape[dim]``, which needs a rank check before it."""

    tensor: Expr
    dim: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return self.tensor.evaluate(scope).shape[self.dim.evaluate(scope)]


@dataclass(frozen=True)
class Subscript(Expr):
    owner: Expr
    index: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return self.owner.evaluate(scope)[self.index.evaluate(scope)]


@dataclass(frozen=True)
class SliceOf(Expr):
    owner: Expr
    start: Expr
    stop: Expr

    def evaluate(self, scope: Bindings) -> Any:
        start, stop = self.start.evaluate(scope), self.stop.evaluate(scope)
        return self.owner.evaluate(scope)[start:stop]


@dataclass(frozen=True)
class Operation(Expr):
    left: Expr
    symbol: str
    right: Expr

    def evaluate(self, scope: Bindings) -> Any:
        left, right = self.left.evaluate(scope), self.right.evaluate(scope)
        return _OPERATORS[self.symbol](left, right)


@dataclass(frozen=True)
class Not(Expr):
    operand: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return not self.operand.evaluate(scope)


@dataclass(frozen=True)
class And(Expr):
    left: Expr
    right: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return self.left.evaluate(scope) and self.right.evaluate(scope)


@dataclass(frozen=True)
class Or(Expr):
    left: Expr
    right: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return self.left.evaluate(scope) or self.right.evaluate(scope)


@dataclass(frozen=True)
class Conditional(Expr):
    test: Expr
    then: Expr
    otherwise: Expr

    def evaluate(self, scope: Bindings) -> Any:
        chosen = self.then if self.test.evaluate(scope) else self.otherwise
        return chosen.evaluate(scope)


@dataclass(frozen=True)
class Application(Expr):
    function: Expr
    args: tuple[Expr, ...]
    keywords: tuple[tuple[str, Expr], ...] = ()

    def evaluate(self, scope: Bindings) -> Any:
        args = [arg.evaluate(scope) for arg in self.args]
        keywords = {name: value.evaluate(scope) for name, value in self.keywords}
        return self.function.evaluate(scope)(*args, **keywords)


@dataclass(frozen=True)
class ListOf(Expr):
    items: tuple[Expr, ...]

    def evaluate(self, scope: Bindings) -> Any:
        return [item.evaluate(scope) for item in self.items]


@dataclass(frozen=True)
class PairOf(Expr):
    first: Expr
    second: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return self.first.evaluate(scope), self.second.evaluate(scope)


@dataclass(frozen=True)
class DictOf(Expr):
    pairs: tuple[tuple[Expr, Expr], ...]

    def evaluate(self, scope: Bindings) -> Any:
        return {key.evaluate(scope): value.evaluate(scope) for key, value in self.pairs}


@dataclass(frozen=True)
class ForEach(Expr):
    """``(element for variable in over)``."""

    element: Expr
    variable: Variable
    over: Expr

    def evaluate(self, scope: Bindings) -> Any:
        scopes = ({**scope, self.variable.name: v} for v in self.over.evaluate(scope))
        return map(self.element.evaluate, scopes)


@dataclass(frozen=True)
class Lambda(Expr):
    parameter: Variable
    result: Expr

    def evaluate(self, scope: Bindings) -> Any:
        return lambda value: self.result.evaluate({**scope, self.parameter.name: value})


NONE = Const(None)


def lift(value: Any) -> Expr:
    if isinstance(value, list):
        return ListOf(tuple(map(lift, value)))
    return value if isinstance(value, Expr) else Const(value)


def negation(test: Expr) -> Expr:
    match test:
        case Or(left, right):
            return And(negation(left), negation(right))
        case Operation(left, "!=", right):
            return Operation(left, "==", right)
    return Not(test)


def builtin(name: str) -> Imported:
    return Imported("builtins", name)


def from_spmd(name: str) -> Imported:
    return Imported("spmd", name)


def from_terms(name: str) -> Imported:
    return Imported("spmd.terms", name)


def parameter(arg: Arg) -> Variable:
    return Variable(python_name(arg.name))


def tensor_of(arg: Arg) -> Expr:
    """A tensor argument. The first element of a list stands for it."""
    return parameter(arg).item(0) if arg.is_list else parameter(arg)


def rank_of(arg: Arg) -> Expr:
    return tensor_of(arg).dot("ndim")


def shape_of(arg: Arg) -> Expr:
    return tensor_of(arg).dot("shape")


def size_of(arg: Arg, dim: int | Expr) -> SizeOf:
    return SizeOf(tensor_of(arg), lift(dim))


def new_variable(name: str, args: tuple[Arg, ...]) -> Variable:
    """A variable that hides none of the op's arguments."""
    taken = {python_name(arg.name) for arg in args}
    while name in taken:
        name += "_"
    return Variable(name)
