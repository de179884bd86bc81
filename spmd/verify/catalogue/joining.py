"""Samples of the ops that join tensors, or part one."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("concat")
def concat() -> Iterator[Call]:
    yield call([floats(4, 6), floats(4, 2)], axis=-1)
    yield call([floats(2, 3, 4), floats(1, 3, 4), floats(3, 3, 4)], axis=0)
    yield call([floats(5)], axis=0)
