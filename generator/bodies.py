"""Find ``@rule`` bodies with ``ast``, importing nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import spmd
from spmd.core.errors import RuleError
from spmd.runtime.binding import Binding, Parameter, bind

from .decorators import Decorator
from .diagnostics import Diagnostics
from .model import Location, OpDef
from .python_files import PythonFile, parse_python, place_of, read_folder

SHIPPED_RULES = Path(spmd.__file__).parent / "rules"
SAMPLES_SUFFIX = "_samples.py"

_MENTIONS_RULE = re.compile(rb"@[\w. ]*rule\b|\brule +as\b")
_LIST_TYPES = {"Sequence", "tuple", "list", "Tuple", "List"}


class Body(NamedTuple):
    """A ``@rule`` function."""

    place: Location
    parameters: tuple[Parameter, ...]
    shipped: bool
    node: ast.FunctionDef
    rules: tuple[str, ...]  # the names in its decorator
    functions: Mapping[str, list[ast.FunctionDef]]  # of its folder, by name

    @property
    def is_placeholder(self) -> bool:
        return is_placeholder(self.node)

    def bind(self, op: OpDef) -> Binding:
        """What the body takes of the op's arguments. Raises RuleError if it does not fit."""
        return bind(self.parameters, op.to_runtime(), op.renamed)

    def reads(self, op: OpDef) -> dict[str, str]:
        """The op's attributes that a parameter of their own takes, with its name."""
        named = {p.name for p in self.parameters if p.kind == "attribute"}
        bound = self.bind(op).attributes
        return {op.args[position].name: n for n, position in bound if n in named}

    def fits(self, op: OpDef) -> bool:
        try:
            self.bind(op)
        except RuleError:
            return False
        return True

    def describes_itself(self) -> bool:
        """Whether the body may describe a gradient op itself, and not its forward op."""
        return self.mentions({"as_is", "placed"})

    def mentions(self, words: set[str]) -> bool:
        """Whether one of the words is in the body, or in a helper that it names."""
        pending, seen = [self.node], set[str]()
        for function in pending:
            found = set(_words(function)) - seen
            if not words.isdisjoint(found):
                return True
            seen |= found
            pending += (f for word in found for f in self.functions.get(word, ()))
        return False


@cache
def shipped_bodies() -> Mapping[str, Body]:
    return load_bodies(None, Diagnostics())


def load_bodies(
    folder: Path | None, diagnostics: Diagnostics, needed: Collection[str] | None = None
) -> dict[str, Body]:
    """By rule name: all the user's bodies, and under them the shipped ones.

    With ``needed``, only the shipped files that mention one of those rules are parsed.
    """
    files = filter(_may_hold_bodies, read_folder(folder, diagnostics))
    own = find_bodies(files, diagnostics, needed=needed)
    shipped = read_folder(
        SHIPPED_RULES, diagnostics, lambda name: not name.endswith(SAMPLES_SUFFIX)
    )
    if needed is not None:
        words = {rule.encode() for rule in needed}
        shipped = [f for f in shipped if not words.isdisjoint(f[1].split(b'"'))]
    return find_bodies(shipped, diagnostics, shipped=True) | own


def find_bodies(
    files: Iterable[PythonFile],
    diagnostics: Diagnostics,
    *,
    shipped: bool = False,
    needed: Collection[str] | None = None,
) -> dict[str, Body]:
    """Bodies by rule name. ``needed`` are the rules that ops name."""
    bodies: dict[str, Body] = {}
    functions: dict[str, list[ast.FunctionDef]] = {}
    for file, data in files:
        tree = parse_python(file, data, diagnostics)
        for helper in (n for n in tree.body if isinstance(n, ast.FunctionDef)):
            functions.setdefault(helper.name, []).append(helper)
        decorator = Decorator("rule", tree, needed)
        if not shipped:
            _refuse_unreachable(file, tree, decorator, diagnostics)
        for node, names in decorator.functions(file, diagnostics):
            rules = tuple(name.text for name in names)
            place, parameters = place_of(file, node), _parameters(node)
            body = Body(place, parameters, shipped, node, rules, functions)
            for name in names:
                first = bodies.setdefault(name.text, body)
                if first is not body:
                    message = f"'{name.text}' already has a body at {first.place}"
                    diagnostics.error(name.place, message)
    return bodies


def is_placeholder(function: ast.FunctionDef) -> bool:
    """Whether a body or a kernel is empty, or only raises as ``new`` started it."""
    match function.body[-1]:
        case ast.Raise(ast.Call(error)) | ast.Raise(error):
            is_open = _last_word(error) in ("MissingBodyError", "NotImplementedError")
            nodes = ast.walk(function)
            return is_open and not any(isinstance(node, ast.Return) for node in nodes)
    return all(
        isinstance(statement, ast.Pass)
        or (
            isinstance(statement, ast.Expr)
            and isinstance(statement.value, ast.Constant)
        )
        for statement in function.body
    )


def _may_hold_bodies(file: PythonFile) -> bool:
    """A half-written file of samples alone must not stop generation."""
    name, data = file
    return not name.endswith(SAMPLES_SUFFIX) or bool(_MENTIONS_RULE.search(data))


def _refuse_unreachable(
    file: str, tree: ast.Module, decorator: Decorator, diagnostics: Diagnostics
) -> None:
    reachable = {node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for node in ast.walk(tree):
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if is_function and node not in reachable:
            for use in decorator.uses(node):
                message = "a body must be a plain function at the top of its file"
                diagnostics.error(place_of(file, use), message)
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    last = {node.name: node for node in tree.body if isinstance(node, definitions)}
    for node in sorted(reachable, key=lambda node: node.lineno):
        if (later := last[node.name]) is not node and decorator.uses(node):
            message = f"this hides the body '{node.name}' on line {node.lineno}"
            diagnostics.error(place_of(file, later), f"{message}: rename one of them")


def _parameters(function: ast.FunctionDef) -> tuple[Parameter, ...]:
    args = function.args
    tensors = [*args.posonlyargs, *args.args]
    required = len(tensors) - len(args.defaults)
    found = [
        Parameter(arg.arg, "tensor", position >= required, _is_list(arg.annotation))
        for position, arg in enumerate(tensors)
    ]
    if args.vararg:
        found.append(Parameter(args.vararg.arg, "tensors"))
    for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        found.append(Parameter(arg.arg, "attribute", default is not None))
    if args.kwarg:
        found.append(Parameter(args.kwarg.arg, "attributes"))
    return tuple(found)


def _is_list(annotation: ast.expr | None) -> bool | None:
    """Whether an annotation asks for a list of tensors; None if it does not tell."""
    match annotation:
        case ast.BinOp(left, ast.BitOr(), ast.Constant(None)):
            return _is_list(left)
        case ast.Subscript(outer, inner) if _last_word(outer) == "Optional":
            return _is_list(inner)
        case ast.Subscript(outer) if _last_word(outer) in _LIST_TYPES:
            return True
    return False if _last_word(annotation) == "TensorSpec" else None


def _words(function: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(function):
        match node:
            case ast.Name(word) | ast.Attribute(_, word):
                yield word
            case ast.keyword(str(word)) | ast.Constant(str(word)):
                yield word


def _last_word(node: ast.expr | None) -> str | None:
    match node:
        case ast.Name(word) | ast.Attribute(_, word):
            return word
    return None
