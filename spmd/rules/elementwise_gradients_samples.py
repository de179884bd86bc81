"""Samples and kernels of the elementwise ops' double and triple gradients.

Those that are not here derive all from their first gradient.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import bools, call, floats, kernel_of, samples

from ._gradient_samples import each_absent, through

X, ROW, COLUMN = floats(3, 4), floats(4, low=0.5), floats(3, low=0.5)


@samples("multiply_double_grad", kernel=through("multiply_grad", 2), empty_pieces=False)
def multiply_double_grad() -> Iterator[Call]:
    yield from each_absent([X, ROW, X], [X, ROW], -1)
    yield call(X, COLUMN, X, X, COLUMN, 0)


@samples(
    "multiply_triple_grad",
    kernel=through("multiply_grad", 2, order=3),
    empty_pieces=False,
)
def multiply_triple_grad() -> Iterator[Call]:
    yield call(X, ROW, X, X, ROW, X, ROW, X, -1)
    yield call(X, COLUMN, X, None, COLUMN, X, None, X, 0)
    yield call(X, ROW, X, X, None, None, ROW, None, -1)


@samples("sin_triple_grad", kernel=through("sin_grad", 1, order=3))
@samples("cos_triple_grad", kernel=through("cos_grad", 1, order=3))
@samples("tanh_triple_grad", kernel=through("tanh_grad", 1, order=3))
@samples("sigmoid_triple_grad", kernel=through("sigmoid_grad", 1, order=3))
def unary_triple_grad() -> Iterator[Call]:
    yield call(X, X, X, X, X)
    yield call(ROW, ROW, ROW, ROW, None)


@samples("tanh_triple_grad", kernel=through("tanh_grad", 1, order=3))
def tanh_triple_grad() -> Iterator[Call]:
    yield call(ROW, ROW, ROW, None, ROW)


@samples("sin_triple_grad", kernel=through("sin_grad", 1, order=3))
@samples("cos_triple_grad", kernel=through("cos_grad", 1, order=3))
def triple_grad_of_zeros() -> Iterator[Call]:
    yield call(ROW, None, ROW, ROW, ROW)
    yield call(ROW, ROW, None, ROW, ROW)


@samples("pow_triple_grad", kernel=through("pow_grad", 1, order=3))
def pow_triple_grad() -> Iterator[Call]:
    yield call(X, X, X, X, X, 4.0)
    yield call(ROW, ROW, ROW, ROW, None, 2.5)


@samples("add_double_grad", "subtract_double_grad")
def sum_of_two() -> Iterator[Call]:
    yield from each_absent([ROW, X], [X, ROW], -1)
    yield call(COLUMN, X, X, COLUMN, 0)
    yield call(COLUMN, X, None, COLUMN, 0)


def _lined_up(y: Array | None, like: Array, axis: int = -1) -> Array:
    """``y`` broadcast from ``axis`` on, or zeros if it is absent."""
    if y is None:
        return np.zeros_like(like)
    trailing = 0 if axis < 0 else like.ndim - y.ndim - axis
    return np.broadcast_to(y.reshape(y.shape + (1,) * trailing), like.shape)


@kernel_of("add_double_grad")
def add_kernel(y: Array, grad: Array, dx: Any, dy: Any, axis: int) -> Any:
    return _lined_up(dx, grad, axis) + _lined_up(dy, grad, axis)


@kernel_of("subtract_double_grad")
def subtract_kernel(y: Array, grad: Array, dx: Any, dy: Any, axis: int) -> Any:
    return _lined_up(dx, grad, axis) - _lined_up(dy, grad, axis)


@samples("add_triple_grad", kernel=lambda *args: paddle_op("add_grad", *args))
def add_triple_grad() -> Iterator[Call]:
    yield call(X, ROW, X, -1)
    yield call(X, COLUMN, X, 0)


@samples("where_double_grad")
def where_double_grad() -> Iterator[Call]:
    return each_absent([bools(3, 4)], [X, X])


@kernel_of("where_double_grad")
def where_kernel(condition: Array, dx: Array | None, dy: Array | None) -> Any:
    return np.where(condition, 0 if dx is None else dx, 0 if dy is None else dy)


@samples("maximum_double_grad", kernel=lambda x, y, *d: where_kernel(x > y, *d))
@samples("minimum_double_grad", kernel=lambda x, y, *d: where_kernel(x < y, *d))
def extreme_of_two() -> Iterator[Call]:
    return each_absent([X, ROW], [X, ROW])


@kernel_of("sqrt_double_grad")
def sqrt_kernel(out: Array, x_grad: Array, dx: Array) -> Any:
    """These two take the first gradient's result, and so cannot be reached through it."""
    return -x_grad * dx / out, dx / (2 * out)


@kernel_of("rsqrt_double_grad")
def rsqrt_kernel(out: Array, x_grad: Array, dx: Array) -> Any:
    return 3 * x_grad * dx / out, -dx * out**3 / 2
