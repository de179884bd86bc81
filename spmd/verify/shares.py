"""Pending reductions on real numbers: split a value into shares, and combine them again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .data import Array, is_inexact, widened

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "sum": np.add,
    "avg": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "prod": np.multiply,
    "any": np.logical_or,
    "all": np.logical_and,
}


def combine(shares: Sequence[Array], kind: str) -> Array:
    with np.errstate(all="ignore"):
        total = functools.reduce(_COMBINE[kind], map(widened, shares))
    return np.asarray(total / len(shares) if kind == "avg" else total)


def kinds_for(array: Array) -> tuple[str, ...]:
    """The reductions that can be pending on such values, the usual one first."""
    if array.dtype.kind == "b":
        return ("any", "all")
    if array.dtype.kind == "c":
        return ("sum", "avg")
    if array.dtype.kind == "u":  # the shares of an average would not fit
        return ("sum", "max", "min", "prod")
    return ("sum", "avg", "max", "min", "prod")


def split(value: Array, kind: str, count: int, rng: np.random.Generator) -> list[Array]:
    """Unequal shares of mixed sign: equal ones would let a non-linear op pass."""
    shape = (count, *value.shape)
    dtype, value, is_whole = value.dtype, widened(value), not is_inexact(value)
    noise: Any = rng.integers(-3, 4, shape) if is_whole else rng.uniform(-3, 3, shape)
    if value.dtype.kind == "c":
        noise = noise + 1j * rng.uniform(-3, 3, shape)
    if kind != "prod" and not is_whole:  # shares of another scale would drown the value
        noise = noise * _typical(value)
    if value.dtype.kind == "u" and kind == "sum":  # none may wrap round
        noise = np.minimum(abs(noise), (value // count).astype(noise.dtype))
    # Each element has one device that holds whatever the others' shares leave.
    holder = np.equal.outer(np.arange(count), rng.integers(0, count, value.shape))
    shares: Any
    if value.dtype.kind == "b":
        coins = rng.random(shape) < 0.5
        others = value | coins if kind in ("all", "min", "prod") else value & coins
        shares = np.where(holder, value, others)
    elif kind in ("sum", "avg"):
        total = value * count if kind == "avg" else value
        shares = np.where(holder, total - (noise * ~holder).sum(0), noise)
    elif kind == "prod":
        factors = np.where((noise.real < 0) & (dtype.kind != "u"), -1, 1) + (
            0 if is_whole else noise
        )
        shares = np.where(holder, value / np.where(holder, 1, factors).prod(0), factors)
    else:
        away = -abs(noise) if kind in ("max", "any") else abs(noise)
        shares = np.where(holder, value, value + away)
        if is_whole:
            shares = shares.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return [np.asarray(share) for share in shares.astype(dtype)]


def _typical(value: Array) -> float:
    """The median size, which a mask's -1e9 does not move."""
    sizes = abs(value).ravel()
    sizes = np.sort(sizes[(sizes > 0) & (sizes < np.inf)])
    return float(sizes[(sizes.size - 1) // 2]) if sizes.size else 1.0
