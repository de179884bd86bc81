"""A call's arrays: recipes that can draw them again, and what their dtypes can hold."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .backends import as_numpy

Array = NDArray[Any]
_LEAST_MASK = 1e4  # models mask with -10000, or with less
ANY_FLOATS = (-2.0, 2.0)  # the range of a sample that states none


@dataclass(frozen=True)
class Recipe:
    draw: Callable[[np.random.Generator], ArrayLike]
    bounds: tuple[float, float] | None = None  # where any value between them will do
    is_open: bool = False  # no range was stated, so any float at all will do


def drawn(draw: Callable[[np.random.Generator], ArrayLike]) -> Recipe:
    """Whatever ``draw`` makes of a seeded generator: a permutation, a sorted row."""
    return Recipe(draw)


def floats(
    *shape: int,
    low: float | None = None,
    high: float | None = None,
    dtype: str = "float64",
) -> Recipe:
    """Uniform values, by default between -2 and 2. A complex ``dtype`` draws both parts.

    A range that is stated is the kernel's domain, and exploring stays inside it.
    """
    is_open = low is None and high is None
    low = ANY_FLOATS[0] if low is None else low
    high = ANY_FLOATS[1] if high is None else high
    return Recipe(
        functools.partial(_floats, shape, low, high, dtype), (low, high), is_open
    )


def ints(*shape: int, low: int = 0, high: int = 10, dtype: str = "int64") -> Recipe:
    """Whole numbers from ``low`` up to, and without, ``high``."""
    return Recipe(functools.partial(_ints, shape, low, high, dtype), (low, high - 1))


def bools(*shape: int, p: float = 0.5) -> Recipe:
    """True with probability ``p``."""
    return Recipe(functools.partial(_bools, shape, p), (False, True))


def planted(tensor: Any, value: float, at: Sequence[int | Sequence[int]]) -> Recipe:
    """``tensor`` with ``value`` at these indices: one or several per leading dimension."""
    return Recipe(functools.partial(_planted, tensor, value, at))


# These are no closures, which are slow to pickle for a worker.
def _floats(
    shape: Sequence[int], low: float, high: float, dtype: str, rng: np.random.Generator
) -> Array:
    values: Any = rng.uniform(low, high, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(low, high, shape)
    return np.asarray(values, dtype)


def _ints(
    shape: Sequence[int], low: int, high: int, dtype: str, rng: np.random.Generator
) -> Array:
    return rng.integers(low, high, shape).astype(dtype)


def _bools(shape: Sequence[int], p: float, rng: np.random.Generator) -> Array:
    return rng.random(shape) < p


def _planted(
    tensor: Any, value: float, at: Sequence[Any], rng: np.random.Generator
) -> Array:
    array: Array = realise(tensor, False, rng).copy()
    array[np.ix_(*map(np.atleast_1d, at))] = value
    return array


def realise(value: Any, is_list: bool, rng: np.random.Generator) -> Any:
    """A tensor argument as arrays. Anything but a recipe is fixed data."""
    if value is None:
        return None
    if is_list:
        return [realise(item, False, rng) for item in value]
    return np.asarray(as_numpy(value.draw(rng) if isinstance(value, Recipe) else value))


def is_inexact(array: Array) -> bool:
    return _precision(array.dtype)[0] > 0


def count_not_finite(array: Array) -> int:
    return int((~np.isfinite(widened(array))).sum()) if is_inexact(array) else 0


def is_finite(array: Array) -> bool:
    return count_not_finite(array) == 0


def is_key(array: Array) -> bool:
    """Whether it holds JAX's typed random keys, as its backend converts them."""
    return array.dtype.names is not None


def is_numeric(array: Array) -> bool:
    return array.dtype.kind in "biu" or is_inexact(array)


def is_coarse(array: Array) -> bool:
    """Whether it holds floats of fewer bits than float64's."""
    return _precision(array.dtype)[0] > 1e-15


def epsilon(array: Array) -> float:
    """The relative spacing of its floats, or 0."""
    return _precision(array.dtype)[0]


def smallest(array: Array) -> float:
    """The size under which its floats may be flushed to zero, or 0."""
    return _precision(array.dtype)[1]


def widened(array: Array) -> Array:
    """The array in float64 or complex128, if its floats are coarser."""
    if not is_coarse(array):
        return array
    return np.asarray(array, "complex128" if array.dtype.kind == "c" else "float64")


def magnitude(array: Array) -> float:
    """The greatest finite size of its values."""
    if is_key(array):
        return 0.0
    sizes = abs(widened(array)) if is_inexact(array) else abs(np.asarray(array, float))
    greatest = float(sizes.max(initial=0))
    return (
        greatest
        if greatest < np.inf
        else float(sizes.max(initial=0, where=sizes < np.inf))
    )


def typical(array: Array) -> float:
    """The median size of its floats, but for 0 and a mask's value, which may fill most of it."""
    sizes = abs(widened(array)).ravel()
    sizes = np.sort(sizes[(sizes > 0) & (sizes < np.inf)])
    if sizes.size > 1 and sizes[-2] == sizes[-1] >= _LEAST_MASK:
        sizes = sizes[sizes < sizes[-1]] if sizes[0] < sizes[-1] else sizes
    return float(sizes[(sizes.size - 1) // 2]) if sizes.size else 0.0


@functools.cache
def _precision(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind not in "fc" and "float" not in dtype.name:  # as in bfloat16
        return 0.0, 0.0
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    least = info.smallest_subnormal if info.minexp > -100 else info.smallest_normal
    return float(info.eps), float(least)


def map_arrays(function: Callable[[Array], Any], values: Sequence[Any]) -> list[Any]:
    """A call's values with ``function`` applied to each array. Attributes stay as they are."""
    mapped = list(values)
    for position, value in enumerate(values):
        if isinstance(value, np.ndarray):
            mapped[position] = function(value)
        elif _is_list_of_arrays(value):
            mapped[position] = list(map(function, value))
    return mapped


def _is_list_of_arrays(value: Any) -> bool:
    is_list = isinstance(value, (list, tuple)) and len(value) > 0
    return is_list and isinstance(value[0], np.ndarray)


def arrays_in(values: Sequence[Any]) -> list[Array]:
    found: list[Array] = []
    map_arrays(found.append, values)
    return found


def as_list(entry: Any) -> list[Any]:
    """The tensors of an argument or output: a list's, one, or none."""
    if isinstance(entry, (list, tuple)):
        return list(entry)
    return [] if entry is None else [entry]
