"""Pending reductions on real numbers: split a value into shares, and combine them again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .data import Array, is_inexact, is_key, typical, widened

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
    if is_key(array):
        return ()
    if array.dtype.kind == "b":
        return ("any", "all")
    if array.dtype.kind == "c":
        return ("sum", "avg")
    return ("sum", "avg", "max", "min", "prod")


def split(value: Array, kind: str, count: int, rng: np.random.Generator) -> list[Array]:
    """Unequal shares of mixed sign: equal ones would let a non-linear op pass."""
    shape = (count, *value.shape)
    dtype, value, is_whole = value.dtype, widened(value), not is_inexact(value)
    noise: Any = rng.integers(-3, 4, shape) if is_whole else rng.uniform(-3, 3, shape)
    if value.dtype.kind == "c":
        noise = noise + 1j * rng.uniform(-3, 3, shape)
    if kind != "prod" and not is_whole:  # shares of another scale would drown the value
        noise = noise * (typical(value) or 1)
    # Each element has one device that holds whatever the others' shares leave.
    holder = np.equal.outer(np.arange(count), rng.integers(0, count, value.shape))
    shares: Any
    if value.dtype.kind == "b":
        coins = rng.random(shape) < 0.5
        others = value | coins if kind in ("all", "min", "prod") else value & coins
        shares = np.where(holder, value, others)
    elif kind in ("sum", "avg"):
        total = value * np.full(value.shape, count) if kind == "avg" else value
        shares = np.where(holder, total - (noise * ~holder).sum(0), noise)
    elif kind == "prod":
        factors = np.where(noise.real < 0, -1, 1) + (0 if is_whole else noise)
        shares = np.where(holder, value / np.where(holder, 1, factors).prod(0), factors)
    else:
        away = -abs(noise) if kind in ("max", "any") else abs(noise)
        shares = np.where(holder, value, value + away)
    if dtype.kind in "iu":  # where a share would wrap round, the holder has it all
        limits = np.iinfo(dtype)
        fits = ((limits.min <= shares) & (shares <= limits.max)).all(0)
        neutral = {"sum": 0, "prod": 1}.get(kind, value)
        shares = np.where(fits, shares, np.where(holder, value, neutral))
    return [np.asarray(share) for share in shares.astype(dtype)]
