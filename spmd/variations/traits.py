"""The structure in a tensor's values that a raw kernel may rely on, and not check."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..simulator.data import Array

Trait = tuple[str, int]  # with its axis, counted from the end, or 0
DISTINCT_ROWS: Trait = ("distinct", -1)


def traits_of(array: Array) -> frozenset[Trait]:
    if array.size < 2:
        return frozenset()
    with np.errstate(all="ignore"):
        return frozenset((*_of_rows(array), *_of_matrices(array), *_of_all(array)))


def _of_rows(array: Array) -> Iterator[Trait]:
    if array.dtype.kind in "bc":
        return
    is_whole = array.dtype.kind in "iu"
    values = array.astype(float)
    for axis in range(-array.ndim, 0):
        if array.shape[axis] < 2:
            continue
        steps = np.diff(values, axis=axis)
        holds: dict[str, object] = {
            "rising": (steps >= 0).all(),
            "falling": (steps <= 0).all(),
        }
        if is_whole:
            holds["distinct"] = np.diff(np.sort(values, axis), axis=axis).all()
        else:
            holds["sums to one"] = np.allclose(values.sum(axis), 1)
            holds["unit norm"] = np.allclose((values**2).sum(axis), 1)
            holds["logarithms"] = np.allclose(np.exp(values).sum(axis), 1)
        yield from ((name, axis) for name, is_so in holds.items() if is_so)
    if array.shape[-1] == 4 and (values[..., :2] <= values[..., 2:]).all():
        yield "boxes", 0


def _of_matrices(array: Array) -> Iterator[Trait]:
    if array.ndim < 2 or min(array.shape[-2:]) < 2:
        return
    values = array.astype(complex)
    if (np.tril(values) == values).all():
        yield "lower", 0
    if (np.triu(values) == values).all():
        yield "upper", 0
    if array.shape[-1] != array.shape[-2] or not np.isfinite(values).all():
        return
    if np.allclose(values, values.swapaxes(-1, -2).conj()):
        yield "symmetric", 0
        if (np.linalg.eigvalsh(values) > 0).all():
            yield "positive definite", 0
    diagonal = abs(values.diagonal(0, -2, -1))
    if (diagonal.mean(-1) > 1.5 * abs(values).mean((-2, -1))).all():
        yield "heavy diagonal", 0


def _of_all(array: Array) -> Iterator[Trait]:
    if (array == array.flat[0]).all():
        yield "constant", 0
    is_table = array.dtype.kind in "iu" and array.ndim > 1
    if is_table and len(np.unique(array)) == array.size:
        yield "distinct", 0
