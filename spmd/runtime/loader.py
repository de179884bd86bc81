"""Import a file of a user's rules folder, wherever the folder is."""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
import threading
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .body import BodyFunction, find_in

_lock = threading.RLock()


class _SourceOnly(importlib.machinery.SourceFileLoader):
    """Ignores bytecode, which a quick edit of 'sum' to 'max' would not make stale."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_file(folder: Path, file: Path) -> ModuleType:
    """Import a file with its folder as a package, so that relative imports work."""
    folder = folder.resolve()
    with _lock:
        package = _package(folder)
        for part in file.parent.parts:
            folder /= part
            if "." in part:  # as in v1.2/, which Python would take for two packages
                package = _as_package(f"{package}.{part.replace('.', '-')}", folder)
            else:
                package = importlib.import_module(f"{package}.{part}").__name__
        if file.name == "__init__.py":
            return sys.modules[package]
        return _load(f"{package}.{file.stem.replace('.', '-')}", folder / file.name)


def find_body(module: ModuleType, rule: str) -> BodyFunction | None:
    """The body of a rule, also under a decorator that does without ``functools.wraps``.

    Such a decorator hides the parameters that the generator checked, and may hide ``@rule``.
    """
    found = find_in(module, rule)
    name = getattr(found and inspect.unwrap(found), "__name__", "")
    if found is not None and vars(module).get(name) is found:
        return found
    declared = _declaration(module, rule)
    decorated: Any = declared and vars(module).get(declared.__name__)
    if declared is None or not callable(decorated):
        return found
    # The body replaces the decorated function, so that all its ops find one object.
    body = functools.update_wrapper(functools.partial(decorated), declared)
    setattr(module, declared.__name__, body)
    return body


def _declaration(module: ModuleType, rule: str) -> BodyFunction | None:
    """The function as its file defines it, under no decorator but its ``@rule``."""
    path = str(module.__file__)
    for node in ast.parse(Path(path).read_bytes()).body:
        if not isinstance(node, ast.FunctionDef):
            continue
        node.decorator_list = [
            use
            for use in node.decorator_list
            if rule in (getattr(arg, "value", None) for arg in getattr(use, "args", ()))
        ]
        if node.decorator_list:
            scratch = ModuleType(module.__name__)
            # compile inherits this file's postponed annotations, so none is evaluated.
            code = compile(ast.Module([node], []), path, "exec")
            exec(code, vars(module), vars(scratch))  # noqa: S102
            return find_in(scratch, rule)
    return None


def _package(folder: Path) -> str:
    name = _importable_name(folder)
    if name is not None:
        return importlib.import_module(name).__name__
    # Two projects in one process may both have a folder called rules.
    digest = hashlib.sha256(bytes(folder)).hexdigest()[:12]
    return _as_package(f"_spmd_rules_{digest}", folder)


def _as_package(name: str, folder: Path) -> str:
    if (folder / "__init__.py").is_file():
        _load(name, folder / "__init__.py")
    elif name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    return name


def _importable_name(folder: Path) -> str | None:
    """The folder's own name, if it lies inside a package that Python can find."""
    top = folder
    while (top.parent / "__init__.py").is_file() and top.parent != top:
        top = top.parent
    if top == folder or not top.name.isidentifier():
        return None
    spec = importlib.util.find_spec(top.name)
    locations = (spec.submodule_search_locations if spec else None) or ()
    if top not in (Path(location).resolve() for location in locations):
        return None
    return ".".join(folder.relative_to(top.parent).parts)


def _load(name: str, path: Path) -> ModuleType:
    if name not in sys.modules:
        loader = _SourceOnly(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
