"""Import a file of a user's rules folder, wherever the folder is."""

from __future__ import annotations

import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
import threading
from pathlib import Path
from types import CodeType, ModuleType

_lock = threading.RLock()


class _SourceOnly(importlib.machinery.SourceFileLoader):
    """Bytecode is matched by size and second, which a quick edit of 'sum' to 'max' keeps."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_file(folder: Path, file: Path) -> ModuleType:
    """The folder acts as a package, so its files can import one another relatively."""
    folder = folder.resolve()
    with _lock:
        package = _package(folder)
        for part in file.parent.parts:
            package = importlib.import_module(f"{package}.{part}").__name__
        if file.name == "__init__.py":
            return sys.modules[package]
        return _load(f"{package}.{file.stem.replace('.', '-')}", folder / file)


def _package(folder: Path) -> str:
    name = _importable_name(folder)
    if name is not None:
        return importlib.import_module(name).__name__
    # Two projects in one process may both have a folder called rules.
    name = f"_spmd_rules_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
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
