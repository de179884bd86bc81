"""Samples of the matrix products."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("matmul")
def matmul() -> Iterator[Call]:
    yield call(floats(4, 6), floats(6, 5))
    yield call(floats(6, 4), floats(5, 6), transpose_x=True, transpose_y=True)
    yield call(floats(2, 4, 6), floats(1, 6, 8))
    yield call(floats(6), floats(2, 6, 3))
    yield call(floats(3, 6), floats(6))
    yield call(floats(5), floats(5))
