"""Samples of the ops that read or write a regular part of a tensor."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

from ._gradient_samples import linear_double_grad


@samples("slice")
def slice_() -> Iterator[Call]:
    yield call(floats(4, 6), [-1], [1], [-1], [1], [])
    yield call(floats(4, 3, 5), [0, 1, 2], [0, -1, -9], [4, 3, 9], [1, 1, 1], [1])
    yield call(floats(5), [0], [2], [3], [1], [0])
    yield call(floats(3, 4), [0], [1], [2], [1], [0])
    yield call(floats(4, 3), [0], [1], [3], [1], [])
    yield call(floats(4, 3), [1], [2], [3], [1], [])
    yield call(floats(4, 3), [0], [2], [3], [1], [])


@samples("strided_slice")
def strided_slice() -> Iterator[Call]:
    yield call(floats(4, 5), [1], [-1], [-6], [-2])
    yield call(floats(3, 8), [0, 1], [0, 1], [3, 8], [1, 2])
    yield call(floats(6, 4), [0, 1], [0, 3], [4, -5], [2, -1])
    yield call(floats(4, 3), [0], [0], [4], [2])
    yield call(floats(4, 4), [1], [0], [3], [2])
    yield call(floats(4, 4), [1], [0], [4], [3])
    yield call(floats(4, 2), [0], [2], [4], [2])


@samples("view_slice")
def view_slice() -> Iterator[Call]:
    yield call(floats(6, 4), 1, 4)
    yield call(floats(5), 0, 2)
    yield call(floats(4, 2), 0, 4)


@samples("crop")
def crop() -> Iterator[Call]:
    yield call(floats(4, 6), [4, 3], [0, 2])
    yield call(floats(4, 3, 2), [-1, -1, 1], [1, 0, 0])
    yield call(floats(4, 6), [4, 3], [0, 0])
    yield call(floats(4, 3), [2, -1], [0, 0])


@samples("set_value")
def set_value() -> Iterator[Call]:
    yield call(floats(4, 6), [1], [4], [1], [1], [], [], [1], [0.0])
    yield call(floats(3, 4, 2), [1], [2], [1], [0], [0], [], [2], [1.5, -3.0])
    yield call(floats(8, 3), [0], [8], [2], [0], [], [], [1], [2.5])
    yield call(floats(4, 4), [1], [2], [2], [1], [], [0], [1], [2.5])
    yield call(floats(4, 4), [0], [2], [2], [0], [0], [], [1], [0.0])
    yield call(floats(3, 2), [1], [2], [1], [0], [], [], [2], [1.5, -3.0])
    yield call(floats(3, 2), [1], [2], [1], [1], [1], [], [], [2.5])
    yield call(floats(4, 2), [1], [4], [1], [0], [], [], [1], [0.0])


@samples("set_value_with_tensor")
def set_value_with_tensor() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 2), [1], [5], [2], [1], [], [])
    yield call(floats(4, 3, 2), floats(4, 1), [1], [2], [1], [1], [1], [])
    yield call(floats(3, 4), floats(2, 1, 4), [1], [3], [1], [0], [], [1])
    yield call(floats(8), floats(4), [1], [8], [2], [0], [], [])
    yield call(floats(4, 3), floats(3), [0], [2], [2], [0], [], [])
    yield call(floats(3, 2), floats(2), [1], [3], [1], [0], [], [])


slice_double_grad = linear_double_grad("slice")
