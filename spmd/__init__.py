"""SPMD rules: how an op's tensors are sharded over a device mesh."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from .body import rule
from .describing import Notation, letters, normalize_axis, notation
from .errors import MissingBodyError, RuleError, SpmdError, UnknownOpError
from .mesh import Mesh
from .piece import Piece
from .placing import Placed, placed
from .result import Result
from .spec import TensorSpec

if TYPE_CHECKING:
    from .reversing import reverse
else:

    def __getattr__(name: str) -> object:
        # It brings the whole engine, which the generator would load in every build.
        if name == "reverse":
            return importlib.import_module("spmd.reversing").reverse
        raise AttributeError(f"module 'spmd' has no attribute {name!r}")


__all__ = [
    "Mesh",
    "MissingBodyError",
    "Notation",
    "Piece",
    "Placed",
    "Result",
    "RuleError",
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
