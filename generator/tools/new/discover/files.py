"""Put what discovery found in the rules folder, and lose nothing that a person wrote."""

from __future__ import annotations

import ast
import io
import os
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ....diagnostics import InputError
from ....model import Location, Op
from ....project import Project
from ....renderer import Templates
from ....targets.formatter import format_python
from ..places import file_stem
from ..starters import body_text, create, is_as_started

_HEADING = "Discovery found no general body. For each sample alone, it found:"
_HELPERS = ("bools", "call", "drawn", "floats", "ints")


class BodyFile:
    """Where an op's body goes: a new file, or one that holds a stub as ``new`` left it."""

    def __init__(self, op: Op, project: Project, folder: Path) -> None:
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
        if os.path.lexists(self.path) and not self.is_stub():
            place = self._body.place if self._body else Location(str(self.path))
            cause = (
                f"'{self._rule}' already has a body"
                if self._body
                else "this file exists"
            )
            raise InputError.at(place, f"{cause}: move it away to discover another")

    def write(self, source: str) -> None:
        self.check()  # it may have been edited meanwhile
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        create({draft: format_python(self.path.name, source)})
        draft.replace(self.path)

    def write_stub(self, notations: Sequence[str]) -> None:
        self.write(self._stub([_HEADING, *notations] if notations else ()))

    def remove_stub(self) -> None:
        if self.is_stub():
            self.path.unlink()

    def _stub(self, notes: Sequence[str]) -> str:
        templates = Templates("new", self._project.config.templates)
        text = body_text(self._op, self._rule, self._project, templates, notes)
        return format_python(self.path.name, text)


@contextmanager
def with_samples(file: Path, op: str, lines: Sequence[str]) -> Iterator[int]:
    """Append those of the lines that are new, and take them back if the block fails."""
    data = file.read_bytes()
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    tree = ast.parse(data)
    known = {ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    lines = [line for line in lines if ast.unparse(ast.parse(line)) not in known]
    if not lines:
        yield 0
        return
    gap = "\n" * (3 - data.endswith((b"\n", b"\r")))
    text = gap + format_python(file.name, _function(tree, op, lines))
    text = text.replace("\n", "\r\n") if b"\r\n" in data else text
    try:
        with open(file, "ab") as stream:
            stream.write(text.encode(encoding.removesuffix("-sig"), "backslashreplace"))
        yield len(lines)
    except BaseException:
        if file.stat().st_size > len(data):
            os.truncate(file, len(data))
        raise


def _function(tree: ast.Module, op: str, lines: Sequence[str]) -> str:
    """Declared as the op's first samples are, and so with the same kernel and options."""
    first = next(
        decorator
        for node in tree.body
        for decorator in getattr(node, "decorator_list", ())
        if isinstance(decorator, ast.Call)
        and any(getattr(arg, "value", None) == op for arg in decorator.args)
        and not ast.unparse(decorator.func).endswith(("kernel_of", "answers"))
    )
    decorator = ast.unparse(ast.Call(first.func, [ast.Constant(op)], first.keywords))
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
    lacking = [h for h in _HELPERS if h not in imported and f"{h}(" in "".join(lines)]
    statements = [
        '"""Variations that told one body from another, and values that the others lack."""',
        *[f"from spmd.verify import {', '.join(lacking)}\n"] * bool(lacking),
        *lines,
    ]
    return f"@{decorator}\ndef {name}():\n" + "".join(f"    {s}\n" for s in statements)
