"""Give a checkout the module names of a wheel.

A wheel holds ``generator`` and ``generated`` inside ``spmd``. A checkout holds them beside it,
where ``generated`` can also be imported by its own name, as pytest does. Whichever name comes
second gets the module that is already loaded.

Adding the checkout to ``spmd.__path__`` would give the names without a hook, but not that
sharing: ``generated`` and ``spmd.generated`` would be two catalogues, whose rules differ as
objects and keep separate caches. It would also make ``spmd.tests`` importable, and
``spmd.spmd``, a second copy of this package whose specs the first refuses.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_PACKAGE = os.path.dirname(__file__)
_ROOT = os.path.dirname(_PACKAGE)


class _Beside:
    """Finds the two packages beside ``spmd``."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        short = name.removeprefix("spmd.")
        if short.partition(".")[0] != "generated":
            is_generator = name == "spmd.generator"
            return PathFinder.find_spec(name, [_ROOT]) if is_generator else None
        spec = PathFinder.find_spec(name, [_ROOT] if name == "spmd.generated" else path)
        twin = sys.modules.get(f"spmd.{name}" if name == short else short)
        if spec and spec.origin and twin and _is_file_of(twin, spec.origin):
            return ModuleSpec(name, _Alias(twin))  # type: ignore[arg-type]
        return spec if name == "spmd.generated" else None


class _Alias:
    """A loader that gives a loaded module a second name."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = self._module


def _is_file_of(module: ModuleType, file: str) -> bool:
    """A user's own ``generated`` is another file, and stays another module."""
    own = getattr(module, "__file__", None)
    return own is not None and os.path.realpath(own) == os.path.realpath(file)


def install() -> None:
    if not os.path.isfile(os.path.join(_PACKAGE, "generated", "__init__.py")):
        sys.meta_path.insert(0, _Beside())
