"""Samples of the reductions."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("sum")
def reductions() -> Iterator[Call]:
    yield call(floats(4, 6), axis=[-1], keepdim=False)
    yield call(floats(2, 3, 4), axis=[0, 2], keepdim=True)
    yield call(floats(5), axis=[], keepdim=False)
    yield call(floats(), axis=[], keepdim=False)


@samples("sum")
def sums_in_another_type() -> Iterator[Call]:
    yield call(floats(4, 6, high=9), axis=[0], dtype="int64")


@samples("numel")
def numel() -> Iterator[Call]:
    for shape in [(4, 6), (5,), ()]:
        yield call(floats(*shape))
