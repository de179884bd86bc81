"""Samples of the ops that reorder elements."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


@samples("transpose")
def transpose() -> Iterator[Call]:
    yield call(floats(2, 3, 4), [1, -1, 0])
    yield call(floats(5), [0])
    yield call(floats(), [])


@samples("flip", "reverse")
def flip() -> Iterator[Call]:
    yield call(floats(4, 6), [-1])
    yield call(floats(4, 3, 2), [2, 0])


@samples("roll")
def roll() -> Iterator[Call]:
    yield call(floats(4, 5), [2], [-1])
    yield call(floats(4, 3, 2), [1, 0, 2], [0, 1, 0])
    yield call(floats(4, 3), [5], [])
    yield call(floats(4, 3), [2], [0])
    yield call(floats(3, 4), [0], [0])


@samples("pixel_shuffle")
def pixel_shuffle() -> Iterator[Call]:
    yield call(floats(2, 8, 4, 3), 2)
    yield call(floats(1, 3, 2, 18), 3, "NHWC")
    yield call(floats(1, 2, 4, 8), 2, "NHWC")


@samples("pixel_unshuffle")
def pixel_unshuffle() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 6), 2)
    yield call(floats(1, 3, 6, 2), 3, "NHWC")
    yield call(floats(1, 4, 4, 2), 2, "NHWC")


@samples("channel_shuffle")
def channel_shuffle() -> Iterator[Call]:
    yield call(floats(2, 6, 4, 3), 2)
    yield call(floats(3, 2, 1, 6), 3, "NHWC")
    yield call(floats(1, 2, 2, 4), 2, "NHWC")
    yield call(floats(2, 8, 1, 2), 2)
    yield call(floats(2, 9, 1, 2), 3)
    yield call(floats(2, 1, 2, 10), 5, "NHWC")
