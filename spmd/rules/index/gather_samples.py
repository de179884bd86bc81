"""Samples of the ops that read at given positions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import bools, call, floats, ints, kernel_of, samples

from .._axes_samples import from_the_front


@samples("gather", "index_select")
def gather() -> Iterator[Call]:
    yield call(floats(5, 3), ints(4, high=5), 0)
    yield call(floats(2, 4, 3), ints(5, high=4), -2)


@samples("gather")
def other_ranks_of_index() -> Iterator[Call]:
    yield call(floats(4, 3), ints(2, 1, high=4), 0)
    yield call(floats(3, 4), ints(high=4), 1)


@kernel_of("gather_grad")
def gather_grad_kernel(x: Array, index: Array, out_grad: Array, axis: int) -> Any:
    """Paddle's misreads the gradient of a scalar index, so that gets a dimension."""
    axis %= x.ndim
    if not index.ndim:
        index, out_grad = index[None], np.expand_dims(out_grad, axis)
    return paddle_op("gather_grad", x, index, out_grad, axis)


@samples("gather_nd")
def gather_nd() -> Iterator[Call]:
    yield call(floats(2, 2), ints(2, 1, high=2))
    yield call(floats(4, 5, 2), ints(3, 4, 2, high=4))
    yield call(floats(4, 5), ints(2, high=4))


@samples("index_sample")
def index_sample() -> Iterator[Call]:
    yield call(floats(4, 6), ints(4, 3, high=6))


@samples("take_along_axis")
def take_along_axis() -> Iterator[Call]:
    yield call(floats(4, 6), ints(4, 3, high=6), -1)
    yield call(floats(4, 3, 5), ints(2, 3, 4, high=4), 0)


@samples("masked_select")
def masked_select() -> Iterator[Call]:
    yield call(floats(4, 3), bools(4, 3))
    yield call(floats(4, 1), np.array([True, False, True]))


@samples("nonzero")
def nonzero() -> Iterator[Call]:
    yield call(bools(4, 3))
    yield call(ints(6, high=3))


take_along_axis_kernel = from_the_front("take_along_axis", 2)
take_along_axis_grad_kernel = from_the_front("take_along_axis_grad", 3)


@kernel_of("gather_nd_double_grad")
def gather_nd_double_grad(grad: Array, index: Array, dx: Array) -> Any:
    return paddle_op("gather_nd", dx, index)
