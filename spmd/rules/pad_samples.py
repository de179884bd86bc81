"""Samples of the ops that add a border."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


@samples("pad")
def pad() -> Iterator[Call]:
    yield call(floats(4, 6), [0, 0, 1, 2], 0.0)
    yield call(floats(3, 4, 2), [1, 0, 0, 0, 0, 0], 1.5)
    yield call(floats(5), [0, 0], 1.5)
    yield call(floats(2, 3), [0, 0, 1, 2], -1.0)


@samples("pad3d")
def pad3d() -> Iterator[Call]:
    yield call(floats(2, 1, 2, 3, 4), [1, 2, 0, 0, 0, 1], "constant", 1.5)
    yield call(floats(1, 2, 4, 3, 2), [0, 0, 2, 1, 0, 0], "reflect", 1.5, "NDHWC")
    yield call(floats(1, 3, 2, 1, 4), [1, 0, 0, 0, 0, 0], "circular")
    yield call(floats(2, 1, 2, 3, 4), [-1, 1, 0, -1, 0, 0])
    yield call(floats(1, 2, 2, 2, 3), [1, 0, 0, 0, 0, 0], "reflect", 1.5, "NDHWC")
    yield call(floats(1, 2, 2, 2, 3), [1, 0, 0, 0, 0, 0], "reflect")
