"""Samples of the ops that take each image whole."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, samples


@samples("fractional_max_pool2d")
def fractional_max_pool2d() -> Iterator[Call]:
    yield call(floats(2, 3, 5, 3), [3, 2], random_u=0.3)
    yield call(floats(3, 2, 4, 4), [2, 2], [2, 2], 0.6)


@samples("fractional_max_pool3d")
def fractional_max_pool3d() -> Iterator[Call]:
    yield call(floats(2, 3, 3, 3, 3), [2, 2, 2], random_u=0.3)
    yield call(floats(3, 2, 3, 3, 4), [2, 2, 3], random_u=0.6)


@samples("yolo_box")
def yolo_box() -> Iterator[Call]:
    sizes = ints(4, 2, low=32, high=64, dtype="int32")
    yield call(floats(4, 6, 2, 2), sizes, [10, 13], 1)
    yield call(floats(4, 7, 2, 2), sizes, [10, 13], 2)
    yield call(floats(4, 12, 2, 2), sizes, [10, 13, 16, 30], 1)
