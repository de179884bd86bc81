"""Wrong edits of the shipped bodies: drop or change an option, flip a condition, and so on."""

from __future__ import annotations

import ast
import contextlib
import copy
import importlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import spmd.rules
from spmd.terms import KINDS

RULES = Path(spmd.rules.__file__).parent
Edit = tuple[ast.AST, ast.AST]  # a node, and what takes its place
Setting = tuple[str, Any]  # an attribute and its value

_OTHER_KIND = {"sum": "avg", "avg": "sum", "max": "min", "min": "max", "prod": "sum"}
_OTHER_KIND |= {"any": "all", "all": "any"}
_OTHER_TEST: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


class Mutant(NamedTuple):
    """``statement`` takes the place of the module's definition of ``name``."""

    module: str
    name: str
    statement: ast.stmt
    label: str

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        namespace = vars(importlib.import_module(self.module))
        original = namespace[self.name]
        holders = [
            vars(module)
            for name, module in list(sys.modules.items())
            if name.startswith("spmd.rules.")
            and vars(module).get(self.name) is original
        ]
        code = ast.fix_missing_locations(ast.Module([self.statement], []))
        exec(compile(code, self.label, "exec"), namespace)  # noqa: S102
        mutated = namespace[self.name]
        try:
            for holder in holders:
                holder[self.name] = mutated
            yield
        finally:
            for holder in holders:
                holder[self.name] = original


def definitions(file: Path) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for statement in ast.parse(file.read_text(encoding="utf-8")).body:
        match statement:
            case (
                ast.FunctionDef(name)
                | ast.ClassDef(name)
                | ast.Assign([ast.Name(name)])
                | ast.AnnAssign(ast.Name(name))
            ):
                found[name] = statement
    return found


def module_of(file: Path) -> str:
    return ".".join(("spmd.rules", *file.relative_to(RULES).with_suffix("").parts))


def mutants(file: Path, settings: Mapping[str, Sequence[Setting]]) -> Iterator[Mutant]:
    """``settings`` are those that the samples give each body."""
    for name, statement in definitions(file).items():
        edits = [edit for node in _parts(statement) for edit in _edits(node)]
        seen = {ast.dump(statement)}
        for old, new in (*edits, *_ignoring(statement, settings)):
            mutated = copy.deepcopy(statement, {id(old): new})
            if ast.dump(mutated) not in seen:
                seen.add(ast.dump(mutated))
                place = f"{file.relative_to(RULES)}:{getattr(old, 'lineno', 0)}"
                label = f"{place} {name}: {_difference(old, new)}"
                yield Mutant(module_of(file), name, mutated, label)


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """All but the refusals of invalid calls, which no sample is meant to reach."""
    match node:
        case ast.If(_, [ast.Raise()], []) | ast.Raise() | ast.arguments():
            return
        case ast.Call(ast.Name(name)) if "check_" in name or name == "rule":
            return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _parts(child)


def _edits(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.comprehension(ifs=[test]):
            yield from ((test, ast.Constant(value)) for value in (True, False))
        case ast.BoolOp(operator, operands):
            for dropped in operands:
                left = [operand for operand in operands if operand is not dropped]
                yield node, ast.BoolOp(operator, left) if left[1:] else left[0]
        case ast.UnaryOp(ast.Not(), operand):
            yield node, operand
        case ast.Compare(left, [test], right) if type(test) in _OTHER_TEST:
            yield node, ast.Compare(left, [_OTHER_TEST[type(test)]()], right)
        case ast.Constant(str(kind)) if kind in _OTHER_KIND:
            yield node, ast.Constant(_OTHER_KIND[kind])
        case ast.Call(ast.Name(name)) if name == "notation" or name.startswith("_"):
            yield from _options(node, is_notation=name == "notation")


def _options(call: ast.Call, is_notation: bool) -> Iterator[Edit]:
    every_kind = ast.Tuple([ast.Constant(kind) for kind in KINDS], ast.Load())
    for option in filter(lambda keyword: keyword.arg, call.keywords):
        others = [keyword for keyword in call.keywords if keyword is not option]
        yield call, ast.Call(call.func, call.args, others)
        if option.arg == "kinds":
            yield option.value, every_kind
        for node in ast.walk(option.value):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                for text in _other_texts(option.arg, node.value):
                    yield node, ast.Constant(text)
    given = {keyword.arg for keyword in call.keywords}
    if is_notation and not given & {None, "kinds"}:
        added = ast.keyword("linear", ast.Constant("0"))
        if "linear" in given:
            added = ast.keyword("kinds", every_kind)
        yield call, ast.Call(call.func, call.args, [*call.keywords, added])


def _other_texts(option: str | None, text: str) -> list[str]:
    if option == "linear":
        return [text.replace("*", "+"), text.replace("+", "*"), text.partition("+")[0]]
    if option in ("whole", "even", "nonempty") and text.isalpha():
        return [text.replace(factor, "") for factor in text]
    return []


def _ignoring(
    statement: ast.stmt, settings: Mapping[str, Sequence[Setting]]
) -> Iterator[Edit]:
    """A body that takes an attribute always to have one value."""
    if isinstance(statement, ast.FunctionDef):
        first, rest = statement.body[0], statement.args.kwarg
        for name, value in settings.get(statement.name, ()):
            is_named = any(arg.arg == name for arg in statement.args.kwonlyargs)
            target = name if is_named or rest is None else f"{rest.arg}[{name!r}]"
            text = repr(value).replace("inf", "1e999")
            fixed = ast.parse(f"{target} = {text}").body[0]
            yield first, ast.If(ast.Constant(True), [fixed, first], [])


def _difference(old: ast.AST, new: ast.AST) -> str:
    if isinstance(new, ast.If):
        return f"always {ast.unparse(new.body[0])}"
    if isinstance(old, ast.Call) and isinstance(new, ast.Call) and old.args is new.args:
        [changed] = set(old.keywords) ^ set(new.keywords)
        verb = "without" if changed in old.keywords else "with"
        return f"{verb} {ast.unparse(changed)}"
    return f"{ast.unparse(old)} -> {ast.unparse(new)}"
