"""Import a project's rules for the commands that call them, without generating."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..project import Project
from ..targets import python


@contextmanager
def load_rules(project: Project) -> Iterator[ModuleType]:
    """The generated package of the YAML as it is now, whatever the output folder holds."""
    with tempfile.TemporaryDirectory(prefix="spmdgen_") as scratch:
        folder = Path(scratch, Path(scratch).name)
        (folder / "stubs").mkdir(parents=True)
        moved = replace(project, config=replace(project.config, out=folder))
        for path, text in python.render_package(moved).items():
            (folder / path).write_text(text, encoding="utf-8")
        sys.path.append(scratch)  # workers import it by name
        try:
            yield import_module(folder.name)
        finally:
            sys.path.remove(scratch)
            for name in list(sys.modules):
                if name.partition(".")[0] == folder.name:
                    del sys.modules[name]
