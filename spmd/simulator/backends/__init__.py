"""One class per framework: all that the simulator knows of its tensors.

To add a framework, subclass ``Backend`` in a file of its own and list it in ``FRAMEWORKS``.
No backend imports its framework until a kernel turns out to use it.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from .base import Backend, NotDifferentiable, Program
from .jax import JaxBackend
from .paddle import PaddleBackend
from .torch import TorchBackend

__all__ = [
    "FRAMEWORKS",
    "NUMPY",
    "Backend",
    "NotDifferentiable",
    "Program",
    "as_numpy",
    "framework_of",
    "framework_of_module",
    "imported_frameworks",
]

NUMPY = Backend()
FRAMEWORKS = {b.name: b for b in (TorchBackend(), PaddleBackend(), JaxBackend())}


def imported_frameworks() -> list[Backend]:
    return [backend for name, backend in FRAMEWORKS.items() if name in sys.modules]


def framework_of_module(name: object) -> Backend | None:
    top = str(name).partition(".")[0]
    return FRAMEWORKS.get("jax" if top == "jaxlib" else top)


def framework_of(value: object) -> Backend | None:
    """The framework that defines the value's class, or a base of it."""
    kind: Any = type(value)
    return _framework_of_type(kind)


def as_numpy(value: Any) -> Any:
    """``value`` with an array for each framework's tensor, in lists and tuples too."""
    if isinstance(value, (list, tuple)):
        items = map(as_numpy, value)
        return list(items) if isinstance(value, list) else tuple(items)
    backend = framework_of(value)
    return value if backend is None else backend.array(value)


@functools.cache
def _framework_of_type(kind: type) -> Backend | None:
    found = (framework_of_module(base.__module__) for base in kind.__mro__)
    return next(filter(None, found), None)
