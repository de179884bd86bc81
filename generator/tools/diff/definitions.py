"""The code that a body runs: itself, and the helpers and constants that it reaches.

All of it is read with ``ast`` and printed again, so formatting, comments, docstrings and
the file that a definition stands in make no difference.
"""

from __future__ import annotations

import ast
import re
import symtable
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

SHIPPED = "spmd.rules"
OWN = "<rules>"

Dotted = tuple[str, ...]  # a module, and then attributes
_DefOrClass = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Modules that are the same on both sides, and whose results depend only on their arguments.
_PURE = (
    *(
        "spmd",
        "__future__",
        "bisect",
        "collections",
        "dataclasses",
        "enum",
        "fractions",
    ),
    *("functools", "itertools", "math", "operator", "re", "string", "types", "typing"),
)
_READS_ELSEWHERE = re.compile(
    rf"^# uses (?!({'|'.join(_PURE)})\b)"
    r"|\b(open|eval|exec|globals|get_rule|__import__)\(|\b__file__\b"
)


class Definition(NamedTuple):
    text: str
    uses: tuple[Dotted, ...]


class Module:
    """What each name at the top of a file is defined by, or imported from."""

    def __init__(self, name: Dotted, package: Dotted, data: bytes) -> None:
        self.name, self.package = name, package
        self.statements: dict[str, list[ast.stmt]] = {}
        self.imports: dict[str, list[Dotted]] = {}
        self._definitions: dict[ast.stmt, Definition] = {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data)
        _drop_docstrings(tree)
        for statement in tree.body:
            if not isinstance(statement, _DefOrClass):
                for bound, target in self._imports_in(statement):
                    self.imports.setdefault(bound, []).append(target)
            for bound in _bound_names(statement):
                self.statements.setdefault(bound, []).append(statement)
        self.functions = {
            n.lineno: n for n in tree.body if isinstance(n, ast.FunctionDef)
        }
        for function in self.functions.values():
            # One more name on a body is no change for the ops that it already served.
            function.decorator_list = [
                use for use in function.decorator_list if not self._is_rule(use)
            ]
        # What importing the file runs, beyond its imports and its plain definitions.
        self.effects = [
            statement
            for statement in tree.body
            if not isinstance(statement, ast.Import | ast.ImportFrom)
            and (not isinstance(statement, ast.FunctionDef) or statement.decorator_list)
        ]

    def definition(self, statement: ast.stmt) -> Definition:
        if statement not in self._definitions:
            text = ast.unparse(statement)
            outer = _global_names(text)
            inner = dict(self._imports_in(statement))
            uses = [
                (*inner.get(chain[0], (*self.name, chain[0])), *chain[1:])
                for chain in _chains(statement)
                if outer is None or chain[0] in outer or chain[0] in inner
            ]
            self._definitions[statement] = Definition(text, tuple(uses))
        return self._definitions[statement]

    def _is_rule(self, decorator: ast.expr) -> bool:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        word = ast.unparse(called).rpartition(".")[2]
        return "rule" in (word, *(target[-1] for target in self.imports.get(word, ())))

    def _imports_in(self, statement: ast.stmt) -> Iterator[tuple[str, Dotted]]:
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    parts = tuple(alias.name.split("."))
                    yield (
                        (alias.asname, parts) if alias.asname else (parts[0], parts[:1])
                    )
            elif isinstance(node, ast.ImportFrom):
                kept = max(len(self.package) + 1 - node.level, 0) if node.level else 0
                source = (
                    *self.package[:kept],
                    *filter(None, (node.module or "").split(".")),
                )
                for alias in node.names:
                    yield alias.asname or alias.name, (*source, alias.name)


_Lead = Dotted | tuple[Module, ast.stmt]  # a name to look up, or a statement to read


class Library:
    """The modules of the user's rules folder and of the shipped one."""

    def __init__(self, own_name: str, files: Mapping[tuple[str, Path], bytes]) -> None:
        self._own_name = own_name
        self._files = {_module_name(*key): (key, data) for key, data in files.items()}
        self._modules: dict[Dotted, Module] = {}
        self._on_import: dict[Dotted, tuple[list[str], list[Module]]] = {}

    def code_of(self, root: str, path: Path, line: int) -> list[str]:
        """The function defined on a line, then what it reaches, in the order of use."""
        module = self._module(_module_name(root, path))
        return self._reach([(module, module.functions[line])])[0]

    def inputs_of(self, root: str, path: Path, line: int) -> list[str] | None:
        """The function's code, and what runs when the files that it uses are imported.

        None if any of that may read something else, such as a helper in another folder.
        """
        module = self._module(_module_name(root, path))
        texts, modules = self._reach([(module, module.functions[line])])
        for module in modules:
            if module.name not in self._on_import:
                self._on_import[module.name] = self._reach(self._import_steps(module))
            more, imported = self._on_import[module.name]
            texts += more
            modules += (other for other in imported if other not in modules)
        return None if any(map(_READS_ELSEWHERE.search, texts)) else texts

    def _import_steps(self, module: Module) -> list[_Lead]:
        packages = (module.package[:n] for n in range(1, len(module.package) + 1))
        return [
            *(name for name in packages if name in self._files),
            *((module, statement) for statement in module.effects),
            *(target for targets in module.imports.values() for target in targets),
        ]

    def _reach(self, pending: list[_Lead]) -> tuple[list[str], list[Module]]:
        """The text of each statement that the steps lead to, and the modules passed."""
        texts, seen, modules = [], set(), []
        while pending:
            item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            match item:
                case (Module() as owner, ast.stmt() as statement):
                    text, uses = owner.definition(statement)
                    texts.append(text)
                    modules.append(owner)
                    pending += reversed(uses)
                case _:
                    dotted = tuple(map(str, item))
                    found = self._resolve(dotted)
                    if found is None:
                        texts.append(f"# uses {'.'.join(dotted[:1] + dotted[1:][-1:])}")
                    else:
                        modules.append(found[0])
                        pending += reversed(self._look_up(*found))
        return list(dict.fromkeys(texts)), list(dict.fromkeys(modules))

    def _resolve(self, dotted: Dotted) -> tuple[Module, Dotted] | None:
        """The module that a name lies in and the rest of the name, if it is ours."""
        for spelling in self._spellings(dotted):
            for length in range(len(spelling), 0, -1):
                if spelling[:length] in self._files:
                    return self._module(spelling[:length]), spelling[length:]
        return None

    def _spellings(self, dotted: Dotted) -> Iterator[Dotted]:
        yield dotted
        if self._own_name in dotted[:-1]:
            yield (OWN, *dotted[dotted.index(self._own_name) + 1 :])
        if (OWN, dotted[0]) in self._files:
            yield (OWN, *dotted)

    def _look_up(self, module: Module, rest: Dotted) -> list[_Lead]:
        if not rest:  # the module itself is handed on, so any of it may be used
            return [(*module.name, name) for name in sorted(module.statements)]
        found: list[_Lead] = []
        found += [(module, node) for node in module.statements.get(rest[0], ())]
        # The cut ends a cycle of imports that would lengthen the name for ever.
        found += [(*to, *rest[1:])[:32] for to in module.imports.get(rest[0], ())]
        return found or [(*to[:-1], *rest)[:32] for to in module.imports.get("*", ())]

    def _module(self, name: Dotted) -> Module:
        if name not in self._modules:
            (root, path), data = self._files[name]
            package = (*root.split("."), *path.parent.parts)
            self._modules[name] = Module(name, package, data)
        return self._modules[name]


def _module_name(root: str, path: Path) -> Dotted:
    stem = () if path.stem == "__init__" else (path.stem,)
    return (*root.split("."), *path.parent.parts, *stem)


def _drop_docstrings(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, _DefOrClass | ast.Module):
            node.body = [
                statement
                for statement in node.body
                if not isinstance(statement, ast.Expr)
                or not isinstance(statement.value, ast.Constant)
            ] or [ast.Pass()]


def _bound_names(statement: ast.stmt) -> list[str]:
    """The names that a statement sets or may alter, as ``TABLE.update(...)`` does."""
    if isinstance(statement, _DefOrClass):
        return [statement.name]
    names = []
    for node in ast.walk(statement):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                names.append(name)
            case ast.Expr(ast.Call(ast.Attribute() as target)):
                names += _root_name(target)
            case ast.expr() if isinstance(getattr(node, "ctx", None), ast.Store):
                names += _root_name(node)
    return names


def _root_name(node: ast.expr) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _chains(statement: ast.stmt) -> Iterator[Dotted]:
    """Each name that is read, with the attributes that follow it."""
    pending: list[ast.AST] = [statement]
    while pending:
        node, attributes = pending.pop(), []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name):
            yield (node.id, *reversed(attributes))
        pending += reversed(list(ast.iter_child_nodes(node)))


def _global_names(text: str) -> set[str] | None:
    """The names that the code reads from its module; None if Python rejects the code."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tables = [symtable.symtable(text, "<body>", "exec")]
    except SyntaxError:
        return None
    names = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (table is tables[0] or symbol.is_global()):
                names.add(symbol.get_name())
    return names
