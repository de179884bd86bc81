"""Find where a project declares samples, importing nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .bodies import SAMPLES_SUFFIX, SHIPPED_RULES, is_placeholder
from .decorators import Decorator
from .diagnostics import Diagnostics
from .model import Location
from .python_files import PythonFile, parse_python, read_folder

DECORATORS = ("samples", "kernel_of", "answers")
_SAMPLES = re.compile(rb"""\n@samples\(((?:\s*(?:["']\w+["'],?|#.*))+)""")


class Mention(NamedTuple):
    """An op's name in one of the ``DECORATORS``."""

    decorator: str
    op: str
    place: Location
    is_placeholder: bool = False  # samples whose kernel is not written yet
    parameters: tuple[str, ...] = ()  # of the samples' kernel, if the file defines it


def find_mentions(folder: Path | None, diagnostics: Diagnostics) -> list[Mention]:
    """A file that does not parse is reported, and still counts for the ops that it names."""
    mentions: list[Mention] = []
    for file in _samples_files(folder, diagnostics):
        tree = parse_python(*file, diagnostics)
        mentions += _read(file[0], tree, diagnostics) if tree.body else _scan(file)
    return mentions


@cache
def shipped_samples() -> Mapping[str, Location]:
    """The catalogue's samples by op name. They are scanned, as parsing would double a run."""
    files = _samples_files(SHIPPED_RULES, Diagnostics())
    return {mention.op: mention.place for file in files for mention in _scan(file)}


def _samples_files(folder: Path | None, diagnostics: Diagnostics) -> list[PythonFile]:
    return read_folder(folder, diagnostics, lambda name: name.endswith(SAMPLES_SUFFIX))


def _scan(file: PythonFile) -> Iterator[Mention]:
    name, data = file
    for found in _SAMPLES.finditer(data):
        place = Location(name, data.count(b"\n", 0, found.start()) + 2)
        for op in re.findall(rb"""#.*|["'](\w+)["']""", found[1]):
            if op:
                yield Mention("samples", op.decode(), place)


def _read(file: str, tree: ast.Module, diagnostics: Diagnostics) -> Iterator[Mention]:
    functions = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef)}
    for decorator in (Decorator(name, tree) for name in DECORATORS):
        for function, names in decorator.functions(file, diagnostics):
            uses = (u for u in decorator.uses(function) if isinstance(u, ast.Call))
            options = {k.arg: k.value for use in uses for k in use.keywords}
            given = options.get("kernel")
            kernel = functions.get(given.id) if isinstance(given, ast.Name) else given
            is_unwritten = isinstance(kernel, ast.FunctionDef) and is_placeholder(
                kernel
            )
            is_unwritten &= "unverified" not in options
            parameters: tuple[str, ...] = ()
            if isinstance(kernel, ast.FunctionDef | ast.Lambda):
                parameters = tuple(arg.arg for arg in kernel.args.args)
            for name in names:
                yield Mention(
                    decorator.name, name.text, name.place, is_unwritten, parameters
                )
