"""Samples of the ops that change a shape."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("reshape")
def reshape() -> Iterator[Call]:
    yield call(floats(6, 4), [-1])
    yield call(floats(6, 4), [4, 6])
    yield call(floats(2, 12), [0, 4, 1, 3])
    yield call(floats(2, 3, 5), [3, 2, 5])
    yield call(floats(2, 4, 3), [8, 3])
    yield call(floats(), [1, 1])
