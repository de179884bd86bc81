"""Recipes for a sample's tensors. A recipe can be drawn again, with other values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Recipe:
    draw: Callable[[np.random.Generator], ArrayLike]


def drawn(draw: Callable[[np.random.Generator], ArrayLike]) -> Recipe:
    """Whatever ``draw`` makes of a seeded generator: a permutation, a sorted row."""
    return Recipe(draw)


def floats(
    *shape: int, low: float = -2.0, high: float = 2.0, dtype: str = "float64"
) -> Recipe:
    """Uniform values. A complex ``dtype`` draws both parts."""

    def draw(rng: np.random.Generator) -> Array:
        values: Any = rng.uniform(low, high, shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * rng.uniform(low, high, shape)
        return np.asarray(values, dtype)

    return Recipe(draw)


def ints(*shape: int, low: int = 0, high: int = 10, dtype: str = "int64") -> Recipe:
    """Whole numbers from ``low`` up to, and without, ``high``."""
    return Recipe(lambda rng: rng.integers(low, high, shape).astype(dtype))


def bools(*shape: int, p: float = 0.5) -> Recipe:
    """True with probability ``p``."""
    return Recipe(lambda rng: rng.random(shape) < p)


def realise(value: Any, is_list: bool, rng: np.random.Generator) -> Any:
    """A tensor argument as arrays. Anything but a recipe is fixed data."""
    if value is None:
        return None
    if is_list:
        return [realise(item, False, rng) for item in value]
    return np.asarray(value.draw(rng) if isinstance(value, Recipe) else value)


def copied(value: Any) -> Any:
    """An argument that may be changed in place without harm to another device's."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], np.ndarray):
        return [item.copy() for item in value]
    return value


def as_list(entry: Any) -> list[Any]:
    """The tensors of an argument or output: a list's, one, or none."""
    if isinstance(entry, (list, tuple)):
        return list(entry)
    return [] if entry is None else [entry]
