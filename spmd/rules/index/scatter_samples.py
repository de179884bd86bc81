"""Samples of the ops that write at given positions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from .._axes_samples import from_the_front


@samples("scatter")
def scatter() -> Iterator[Call]:
    yield call(floats(5, 3), ints(4, high=5), floats(4, 3))
    yield call(floats(4, 2), ints(3, 1, high=4), floats(3, 2), overwrite=False)
    yield call(floats(4, 3), ints(high=4), floats(3))
    yield call(floats(3, 2), np.array([1, 0, 1]), floats(3, 2), overwrite=False)


@samples("scatter_nd_add")
def scatter_nd_add() -> Iterator[Call]:
    yield call(floats(5, 3), ints(4, 1, high=5), floats(4, 3))
    yield call(floats(4, 5), ints(2, 3, 2, high=4), floats(2, 3))


@samples("index_add")
def index_add() -> Iterator[Call]:
    yield call(floats(5, 3), ints(4, high=5), floats(4, 3))
    yield call(floats(2, 4), ints(3, high=4), floats(2, 3), -1)


@samples("put_along_axis")
def put_along_axis() -> Iterator[Call]:
    for reduce in ("assign", "add", "multiply", "mean", "amax"):
        yield call(floats(3, 5), ints(3, 4, high=5), floats(3, 4), -1, reduce)
    yield call(floats(4, 5), ints(4, 3, high=4), floats(4, 3), 0, "add", False)
    yield call(floats(5), ints(3, high=5), floats(3), 0, "mul", False)
    yield call(floats(4, 2), ints(3, 2, high=4), floats(3, 2), 0, "amin")
    yield call(floats(4, 2), ints(3, 2, high=4), floats(3, 2), 0, "mul")
    yield call(floats(4, 5), ints(4, 2, high=5), floats(6, 4), -1, "add")


@samples("index_put")
def index_put() -> Iterator[Call]:
    yield call(floats(5, 3), [ints(4, high=5)], floats(4, 3))
    yield call(floats(3, 4, 2), [ints(5, high=3), ints(5, high=4)], floats(5, 1), True)


def _put_under_a_mask(x: Any, indices: Any, *rest: Any) -> Any:
    """Paddle takes a mask of any shape, which a rule cannot tell from an index."""
    if len(indices) > 1 or indices[0].shape != x.shape[: indices[0].ndim]:
        raise ValueError("a mask must have the shape of the leading dimensions")
    return paddle_op("index_put", x, indices, *rest)


@samples("index_put", kernel=_put_under_a_mask)
def index_put_masked() -> Iterator[Call]:
    yield call(floats(2, 3, 4), [np.eye(2, 3, dtype=bool)], floats(4))


put_along_axis_kernel = from_the_front("put_along_axis", 3)


@kernel_of("put_along_axis_grad")
def put_along_axis_grad_kernel(x: Any, indices: Any, values: Any, *rest: Any) -> Any:
    """Values beyond the indices are never read. The wheel gives them no gradient, not even 0."""
    out, out_grad, axis, *how = rest
    read = tuple(map(slice, indices.shape))
    tensors = x, indices, values[read], out, out_grad
    x_grad, found = paddle_op("put_along_axis_grad", *tensors, axis % x.ndim, *how)
    values_grad = np.zeros_like(values)
    values_grad[read] = found
    return x_grad, values_grad
