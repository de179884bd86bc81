"""Give a checkout the module names of a wheel.

A wheel holds ``generator`` and ``generated`` inside ``spmd``. A checkout holds them beside it.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_PACKAGE = os.path.dirname(__file__)


class _Beside:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name in ("spmd.generated", "spmd.generator"):
            return PathFinder.find_spec(name, [os.path.dirname(_PACKAGE)])
        return None


def install() -> None:
    if not os.path.isfile(os.path.join(_PACKAGE, "generated", "__init__.py")):
        sys.meta_path.insert(0, _Beside())
