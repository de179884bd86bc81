"""Samples of the elementwise ops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import Array, bools, floats
from ..declarations import Call, call, kernel_of, samples
from ..paddle_kernels import paddle_dtype, paddle_op

SHAPES = [(4, 6), (5,), ()]
BROADCASTS = [((4, 6), (4, 6)), ((4, 1, 6), (4, 2, 6)), ((3, 4), (4,)), ((), (5,))]


@samples("relu", "exp", "round", "trunc", "ceil", "floor")
def unary() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape))


@samples("poisson", unverified="its output is random")
def rates() -> Iterator[Call]:
    yield call(floats(4, 6, low=0.5))


@samples("add", "subtract", "multiply", "maximum")
def binary() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x), floats(*y))


@samples("divide")
def quotients() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x), floats(*y, low=0.5))


@samples("where")
def where() -> Iterator[Call]:
    yield call(bools(4, 3), floats(4, 3), floats(4, 3))
    yield call(bools(4, 1), floats(3), floats(2, 1, 3))
    yield call(bools(5), floats(5), floats())


@kernel_of("where")
def where_kernel(condition: Array, x: Array, y: Array) -> Any:
    """Paddle broadcasts in Python, before its kernel."""
    return paddle_op("where", *np.broadcast_arrays(condition, x, y))


@kernel_of("where_grad")
def where_grad_kernel(condition: Array, x: Array, y: Array, out_grad: Array) -> Any:
    if np.broadcast(condition, x, y).shape != out_grad.shape:
        raise ValueError("out_grad has not the shape of the output")
    wide = np.broadcast_arrays(condition, x, y, out_grad)
    x_grad, y_grad = paddle_op("where_grad", *wide)
    return paddle_op("reduce_as", x_grad, x), paddle_op("reduce_as", y_grad, y)


@samples("cast")
def cast() -> Iterator[Call]:
    yield call(floats(4, 6), "float32")
    yield call(floats(5, high=9), "int64")
    yield call(floats(), "float64")


@kernel_of("cast_grad")
def cast_grad_kernel(x: Array, out_grad: Array) -> Any:
    return paddle_op("cast", out_grad, paddle_dtype(x.dtype.name))


@samples("full_like")
def full_like() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), 3.0)
