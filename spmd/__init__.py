"""SPMD rules: how an op's tensors are sharded over a device mesh."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _checkout
from .core.errors import (
    MissingBodyError,
    RuleError,
    ShardingWarning,
    SpmdError,
    UnknownOpError,
)
from .core.mesh import Mesh
from .core.result import Result
from .core.spec import TensorSpec
from .engine import Notation, Piece, notation
from .runtime.body import rule
from .runtime.placed import Placed, placed
from .terms import letters, normalize_axis

if TYPE_CHECKING:
    from .runtime.reverse import reverse
else:

    def __getattr__(name: str) -> object:
        # It brings op.py and logging, which the generator would load in every build.
        if name == "reverse":
            return importlib.import_module("spmd.runtime.reverse").reverse
        raise AttributeError(f"module 'spmd' has no attribute {name!r}")


_checkout.install()

__all__ = [
    "Mesh",
    "MissingBodyError",
    "Notation",
    "Piece",
    "Placed",
    "Result",
    "RuleError",
    "ShardingWarning",
    "SpmdError",
    "TensorSpec",
    "UnknownOpError",
    "get_rule",
    "letters",
    "normalize_axis",
    "notation",
    "placed",
    "reverse",
    "rule",
]


@functools.cache
def get_rule(name: str) -> Callable[..., Result]:
    """The rule of a forward or backward op in the shipped catalogue."""
    # By name: the catalogue imports this package, and not the other way round.
    catalogue = importlib.import_module("spmd.generated")
    found: Callable[..., Result] = catalogue.get_rule(name)
    return found
