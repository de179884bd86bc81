"""Samples of the ops that normalise along one axis."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("softmax")
def softmax() -> Iterator[Call]:
    yield call(floats(4, 6), axis=-1)
    yield call(floats(2, 3, 4), axis=1)
    yield call(floats(5), axis=0)
