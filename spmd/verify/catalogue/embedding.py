"""Samples of the ops that turn ids into vectors."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats, ints
from ..declarations import Call, call, samples


@samples("embedding")
def embedding() -> Iterator[Call]:
    yield call(ints(4, 3, high=6), floats(6, 2))
    yield call(ints(5, high=4), floats(4, 3), padding_idx=1)


@samples("c_embedding")
def c_embedding() -> Iterator[Call]:
    """The gradient's kernel clears only half of a float64 table."""
    yield call(floats(6, 2, dtype="float32"), ints(4, 3, high=6), vocab_size=6)
    yield call(floats(5, 4, dtype="float32"), ints(6, high=9), start_index=3)


@samples("one_hot")
def one_hot() -> Iterator[Call]:
    yield call(ints(4, 3, high=5), 5)
    yield call(ints(high=4), 4)
