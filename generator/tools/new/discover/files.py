"""The files that discovery's results go into. Nothing that a person wrote is lost."""

from __future__ import annotations

import ast
import io
import os
import tokenize
from collections.abc import Sequence
from pathlib import Path

import spmd.verify

from ....diagnostics import InputError
from ....model import Location, OpDef
from ....project import Project
from ....renderer import Templates
from ....targets.formatter import format_python
from ..places import file_stem
from ..starters import body_text, is_as_started

_HEADING = "Discovery found no general body. For each sample alone, it found:"


class BodyFile:
    """Where an op's body goes: a new file, or one that holds a stub as ``new`` left it."""

    def __init__(self, op: OpDef, project: Project, folder: Path) -> None:
        assert op.rule is not None
        self._op, self._rule, self._project = op, op.rule.text, project
        body = project.bodies.get(self._rule)
        self._body = body if body and not body.shipped else None
        own = folder / f"{file_stem(op.name, folder)}.py"
        self.path = Path(self._body.place.file) if self._body else own

    def is_stub(self) -> bool:
        if self._body is None or not self.path.exists():
            return False
        return is_as_started(self.path, self._op, self._project)

    def check(self) -> None:
        """Refuse to replace anything but a stub."""
        if not os.path.lexists(self.path) or self.is_stub():
            return
        advice = "move it away to discover another"
        if self._body is None:
            raise InputError.at(Location(str(self.path)), f"this file exists: {advice}")
        cause = f"'{self._rule}' already has a body"
        raise InputError.at(self._body.place, f"{cause}: {advice}")

    def contents(self, source: str) -> bytes:
        return format_python(self.path.name, source).encode()

    def stub(self, notes: Sequence[str]) -> bytes:
        templates = Templates("new", self._project.config.templates)
        notes = [_HEADING, *notes] if notes else ()
        text = body_text(self._op, self._rule, self._project, templates, notes)
        return self.contents(text)


def with_samples(file: Path, op: str, calls: Sequence[str]) -> tuple[bytes, int]:
    """A samples file with those of the calls that are new appended, and their number."""
    data = file.read_bytes()
    try:
        tree = ast.parse(data, file)
    except (SyntaxError, ValueError):  # it is being edited, so it is left alone
        return data, 0
    known = {ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Call)}
    calls = [call for call in calls if ast.unparse(ast.parse(call)) not in known]
    declaration = _declaration(tree, op)
    if not calls or declaration is None:
        return data, 0
    gap = "\n\n" if data.endswith((b"\n", b"\r")) else "\n\n\n"
    text = gap + format_python(file.name, _function(tree, declaration, calls))
    text = text.replace("\n", "\r\n") if b"\r\n" in data else text
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    added = text.encode(encoding.removesuffix("-sig"), "backslashreplace")
    return data + added, len(calls)


def _declaration(tree: ast.Module, op: str) -> str | None:
    """The decorator of the op's first samples, and so their kernel and options."""
    for node in tree.body:
        for decorator in getattr(node, "decorator_list", ()):
            if (
                isinstance(decorator, ast.Call)
                and any(getattr(arg, "value", None) == op for arg in decorator.args)
                and not ast.unparse(decorator.func).endswith(("kernel_of", "answers"))
            ):
                alone = ast.Call(decorator.func, [ast.Constant(op)], decorator.keywords)
                return ast.unparse(alone)
    return None


def _function(tree: ast.Module, declaration: str, calls: Sequence[str]) -> str:
    taken = {getattr(node, "name", getattr(node, "id", "")) for node in ast.walk(tree)}
    name = "discovered_calls"
    while name in taken:
        name = f"more_{name}"
    imported = {
        alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.module == "spmd.verify"
        for alias in node.names
        if alias.asname is None
    }
    nodes = (node for call in calls for node in ast.walk(ast.parse(call)))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    statements = [
        '"""Variations that told one body from another, and values that the others lack."""'
    ]
    if "jax" in used - _modules(tree):  # which makes the keys
        statements.append("import jax\n")
    if lacking := sorted(used.intersection(spmd.verify.__all__) - imported):
        statements.append(f"from spmd.verify import {', '.join(lacking)}\n")
    statements += (f"yield {call}" for call in calls)
    return f"@{declaration}\ndef {name}():\n" + "".join(
        f"    {s}\n" for s in statements
    )


def _modules(tree: ast.Module) -> set[str]:
    """Those that the file imports under their own names."""
    imports = (node for node in tree.body if isinstance(node, ast.Import))
    aliases = (alias for node in imports for alias in node.names if not alias.asname)
    return {alias.name.partition(".")[0] for alias in aliases}
