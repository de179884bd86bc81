"""Print a draft as Python. Nothing else in discovery makes source text."""

from __future__ import annotations

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ...core.literals import literal
from ...core.signature import Arg, python_name
from ...runtime.body import BodyFunction
from . import expressions as ex
from .expressions import Expr, Imported, from_spmd
from .function import Draft
from .statements import Assignment, Do, If, RaiseError, Return, Statement

_DOCSTRING_WIDTH = 81
_INDENT = "    "
_ANNOTATIONS = {"Scalar": "float", "DataType": "str", "Place": "str"}
# How tightly Python binds each kind of expression.
_LOOSE: dict[type, int] = {
    ex.Lambda: 0,
    ex.Conditional: 1,
    ex.Or: 2,
    ex.And: 3,
    ex.Not: 4,
}
_COMPARISON, _ATOM = 5, 8
_ARITHMETIC = {"+": 6, "-": 6, "*": 7, "//": 7, "%": 7}


class Heading(NamedTuple):
    """``optional`` counts the last tensors, which a gradient op has too few to fill."""

    function: str
    rules: Sequence[str]
    optional: int = 0


def emit(draft: Draft, heading: Heading) -> str:
    """The body's whole file, not yet formatted."""
    statements, signature = draft.statements, draft.signature
    read = set().union(*(statement.variables() for statement in statements))
    attributes = [a for a in signature.attributes if python_name(a.name) in read]
    taken = {python_name(arg.name) for arg in (*signature.tensors, *attributes)}
    # Decorators and annotations are evaluated outside the function, where no parameter
    # hides anything.
    outer, inner = _Printer({heading.function}), _Printer({*taken, heading.function})

    required = len(signature.tensors) - heading.optional
    parameters = [
        outer.parameter(arg, has_default=n >= required)
        for n, arg in enumerate(signature.tensors)
    ]
    parameters += ["/", "*"] if attributes else ["/"]
    parameters += map(outer.parameter, attributes)
    returns = outer.expression(from_spmd("Notation"))
    lines = [
        f"@{outer.expression(from_spmd('rule')(*heading.rules))}",
        f"def {heading.function}({', '.join(parameters)}) -> {returns}:",
        textwrap.indent(_docstring(draft.summary), _INDENT),
        *(_INDENT + line for line in inner.suite(statements)),
    ]
    imports = _imports(outer.imports | inner.imports)
    return "\n".join([imports, "", "", *lines, ""])


def source_of(expression: Expr) -> str:
    """For a message or a comment."""
    return _Printer(()).expression(expression)


def load(source: str, function: str) -> BodyFunction:
    """The body in an emitted file, so that the verifier judges the text that is saved."""
    names: dict[str, Any] = {"__name__": "discovered"}
    exec(compile(source, "<discovered>", "exec"), names)  # noqa: S102 - emitted here
    return names[function]  # type: ignore[no-any-return]


class _Printer:
    """``imports`` collects each imported name, with its spelling where it is ``hidden``."""

    def __init__(self, hidden: Collection[str]) -> None:
        self._hidden = hidden
        self.imports: set[tuple[Imported, str]] = set()

    def parameter(self, arg: Arg, has_default: bool = False) -> str:
        if arg.type == "Tensor":
            hint = self.expression(from_spmd("TensorSpec"))
        else:
            hint = _ANNOTATIONS.get(arg.type, arg.type)
        if arg.is_list:
            hint = f"{self.expression(Imported('collections.abc', 'Sequence'))}[{hint}]"
        if arg.optional or has_default or arg.type in ("DataType", "Place"):
            hint += " | None"
        return f"{python_name(arg.name)}: {hint}{' = None' if has_default else ''}"

    def suite(self, statements: Iterable[Statement]) -> Iterator[str]:
        for statement in statements:
            match statement:
                case Assignment(targets, value):
                    yield f"{', '.join(targets)} = {self.expression(value)}"
                case Do(call):
                    yield self.expression(call)
                case RaiseError(message):
                    yield f"raise {self.expression(from_spmd('SpmdError')(message))}"
                case Return(value):
                    yield f"return {self.expression(value)}"
                case If(test, then):
                    yield f"if {self.expression(test)}:"
                    yield from (_INDENT + line for line in self.suite(then))

    def expression(self, expression: Expr, lowest: int = 0) -> str:
        """In brackets if it binds more loosely than ``lowest``."""
        text = self._unbracketed(expression, _precedence(expression))
        return f"({text})" if _precedence(expression) < lowest else text

    def _unbracketed(self, expression: Expr, level: int) -> str:
        text = self.expression
        match expression:
            case ex.Const(value):
                return literal(value)
            case ex.Variable(name):
                return name
            case Imported():
                return self._imported(expression)
            case ex.Dot(owner, name):
                return f"{text(owner, level)}.{name}"
            case ex.SizeOf(tensor, dim):
                return f"{text(tensor, level)}.shape[{text(dim)}]"
            case ex.Subscript(owner, index):
                return f"{text(owner, level)}[{text(index)}]"
            case ex.SliceOf(owner, start, stop):
                ends = ("" if end == ex.NONE else text(end) for end in (start, stop))
                return f"{text(owner, level)}[{':'.join(ends)}]"
            case ex.Operation(left, symbol, right):
                # Python would read two comparisons in a row as a chain.
                head = text(left, level + 1 if level == _COMPARISON else level)
                return f"{head} {symbol} {text(right, level + 1)}"
            case ex.Not(operand):
                return f"not {text(operand, level)}"
            case ex.And(left, right):
                return f"{text(left, level)} and {text(right, level)}"
            case ex.Or(left, right):
                return f"{text(left, level)} or {text(right, level)}"
            case ex.Conditional(test, then, otherwise):
                head = f"{text(then, level + 1)} if {text(test, level + 1)}"
                return f"{head} else {text(otherwise, level)}"
            case ex.Application(function, (ex.ForEach() as only,), ()):
                return text(function, level) + text(only)
            case ex.Application(function, args, keywords):
                named = (f"{name}={text(value)}" for name, value in keywords)
                words = ", ".join([*map(text, args), *named])
                return f"{text(function, level)}({words})"
            case ex.ListOf(items):
                return f"[{', '.join(map(text, items))}]"
            case ex.PairOf(first, second):
                return f"({text(first)}, {text(second)})"
            case ex.DictOf(pairs):
                return f"{{{', '.join(f'{text(k)}: {text(v)}' for k, v in pairs)}}}"
            case ex.ForEach(element, variable, over):
                return f"({text(element)} for {variable.name} in {text(over)})"
            case ex.Lambda(parameter, result):
                return f"lambda {parameter.name}: {text(result)}"
        raise TypeError(f"the emitter cannot print {expression!r}")

    def _imported(self, imported: Imported) -> str:
        name = imported.name
        while name in self._hidden:
            name += "_"
        if imported.module != "builtins" or name != imported.name:
            self.imports.add((imported, name))
        return name


def _precedence(expression: Expr) -> int:
    if isinstance(expression, ex.Operation):
        return _ARITHMETIC.get(expression.symbol, _COMPARISON)
    return _LOOSE.get(type(expression), _ATOM)


def _docstring(paragraphs: Sequence[str]) -> str:
    text = "\n\n".join(textwrap.fill(p, _DOCSTRING_WIDTH) for p in paragraphs)
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def _imports(imports: Iterable[tuple[Imported, str]]) -> str:
    """In isort's order: the standard library first, and constants and classes first."""
    by_module = defaultdict(list)
    for imported, name in sorted(imports, key=lambda p: (not p[1].isupper(), p[1])):
        by_module[imported.module].append((imported.name, name))
    sections = []
    modules = sorted(by_module, key=lambda module: (module.startswith("spmd"), module))
    for _, section in itertools.groupby(modules, lambda m: m.startswith("spmd")):
        lines = []
        for module in section:
            plain = [name for name, alias in by_module[module] if name == alias]
            if plain:
                lines.append(f"from {module} import {', '.join(plain)}")
            for name, alias in by_module[module]:
                if name != alias:
                    lines.append(f"from {module} import {name} as {alias}")
        sections.append("\n".join(lines))
    return "\n\n".join(sections)
