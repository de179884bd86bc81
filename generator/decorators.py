"""Tell spmd's ``@rule`` and ``@samples`` from other libraries' decorators of those names."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterator

from .diagnostics import Diagnostics
from .model import Name
from .python_files import place_of


class Decorator:
    """The uses of one of spmd's decorators in a file, by the file's imports.

    Any module may pass spmd's decorator on. So one that comes from elsewhere still counts
    if it is given names in quotes, among them one of ``wanted`` where that is known.
    """

    def __init__(
        self, name: str, tree: ast.Module, wanted: Collection[str] | None = None
    ) -> None:
        self.name = name
        self._tree = tree
        self._wanted = wanted
        self._bindings: dict[str, list[tuple[range, str]]] = {}
        for lines, bound, path in _bindings(tree.body):
            self._bindings.setdefault(bound, []).append((lines, path))

    def functions(
        self, file: str, diagnostics: Diagnostics
    ) -> Iterator[tuple[ast.FunctionDef, list[Name]]]:
        """Each top-level function under the decorator, with the names that it is given."""
        for node in self._tree.body:
            if not isinstance(node, ast.FunctionDef):
                continue
            names: list[Name] = []
            for use in self.uses(node):
                for arg in (use.args if isinstance(use, ast.Call) else None) or [use]:
                    if isinstance(arg, ast.Constant) and isinstance(arg.value, str):
                        names.append(Name(arg.value, place_of(file, arg)))
                    else:
                        message = f'write each name in quotes: @{self.name}("name")'
                        diagnostics.error(place_of(file, arg), message)
            if names:
                yield node, names

    def uses(self, function: ast.AST) -> list[ast.expr]:
        return list(filter(self._is_ours, getattr(function, "decorator_list", ())))

    def _is_ours(self, use: ast.expr) -> bool:
        path = self._resolve(use.func if isinstance(use, ast.Call) else use)
        if path.rpartition(".")[2] != self.name:
            return False
        if path == self.name or path.startswith(("spmd.", ".")):
            return True
        args = use.args if isinstance(use, ast.Call) else []
        names = [a.value if isinstance(a, ast.Constant) else None for a in args]
        if not all(isinstance(name, str) for name in names):
            return False
        return any(self._wanted is None or name in self._wanted for name in names)

    def _resolve(self, node: ast.expr) -> str:
        """The dotted path of a name, as the last import above it gives it."""
        if isinstance(node, ast.Attribute):
            return f"{self._resolve(node.value)}.{node.attr}"
        if not isinstance(node, ast.Name):
            return "?"
        if paths := self._bound(node.id, node.lineno):
            return paths[-1]
        stars = [path.removesuffix("*") for path in self._bound("*", node.lineno)]
        if not stars or any(module.startswith("spmd.") for module in stars):
            return node.id
        return node.id if node.id == "spmd" else stars[-1] + node.id

    def _bound(self, name: str, line: int) -> list[str]:
        return [path for lines, path in self._bindings.get(name, ()) if line in lines]


def _bindings(
    statements: list[ast.stmt], end: int = sys.maxsize
) -> Iterator[tuple[range, str, str]]:
    """For each import and definition: the lines where it holds, its name, and its path."""
    for node in statements:
        match node:
            case ast.Import(aliases):
                for alias in (alias for alias in aliases if alias.asname):
                    yield range(node.lineno, end), str(alias.asname), alias.name
            case ast.ImportFrom(module, aliases, level):
                for alias in aliases:
                    path = f"{'.' * level}{module or ''}.{alias.name}"
                    yield range(node.lineno, end), alias.asname or alias.name, path
            case ast.FunctionDef(name) | ast.ClassDef(name):
                yield range(node.lineno, end), name, f"?.{name}"
                yield from _bindings(node.body, node.end_lineno or end)
            case ast.If() | ast.Try() | ast.With():
                yield from _bindings(node.body, end)
