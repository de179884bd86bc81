"""Import a project's rules for the commands that call them, without generating."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from ..project import Project
from ..targets import python


@contextmanager
def load_rules(project: Project) -> Iterator[ModuleType]:
    """The generated package of the YAML as it is now, whatever the output folder holds."""
    with tempfile.TemporaryDirectory(prefix="spmdgen_") as scratch:
        folder = Path(scratch)
        (folder / "stubs").mkdir()
        moved = replace(project, config=replace(project.config, out=folder))
        for path, text in python.render_package(moved).items():
            (folder / path).write_text(text, encoding="utf-8")
        spec = spec_from_file_location(folder.name, folder / "__init__.py")
        assert spec and spec.loader
        package = sys.modules[spec.name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(package)
            yield package
        finally:
            for name in list(sys.modules):
                if name.partition(".")[0] == spec.name:
                    del sys.modules[name]
