"""Samples of the elementwise ops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import Array, bools, floats, ints
from ..declarations import Call, call, kernel_of, samples
from ..paddle_kernels import paddle_dtype, paddle_op
from .unary import SHAPES, sprinkled

BROADCASTS = [((4, 6), (4, 6)), ((4, 1, 6), (4, 2, 6)), ((3, 4), (4,)), ((), (5,))]


@samples("add", "subtract", "multiply", "maximum", "minimum", "copysign", "complex")
@samples("nextafter", tolerance=1e-18)  # its whole effect is in the last bit
def binary() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x), floats(*y))


@samples("fmax", "fmin")
def with_gaps() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(sprinkled(x, np.nan), floats(*y))


@samples("heaviside")
def steps() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(sprinkled(x, 0.0), floats(*y))


@samples("elementwise_pow")
def powers() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x, low=0.5), floats(*y))


@samples("equal", "not_equal", "less_than", "less_equal", "greater_than")
@samples("greater_equal")
def comparisons() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(ints(*x, high=3), ints(*y, high=3))


@samples("logical_and", "logical_or", "logical_xor")
def truths() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(bools(*x), bools(*y))


@samples("bitwise_and", "bitwise_or", "bitwise_xor")
@samples("bitwise_left_shift", "bitwise_right_shift")
def bits() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(ints(*x, low=-99, high=99), ints(*y, high=6))


@samples("isclose")
def near_misses() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), floats(*shape), 0.1, 1.0)


@samples("gammaincc", "atan2")
def positive_pairs() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape, low=0.5), floats(*shape, low=0.5))


@samples("lerp")
def lerp() -> Iterator[Call]:
    yield call(floats(4, 3), floats(4, 3), floats())
    yield call(floats(4, 1), floats(3), floats(2, 1, 3))
    yield call(floats(), floats(5), floats(5))


@samples("add_n")
def add_n() -> Iterator[Call]:
    for count, shape in [(2, (4, 6)), (3, (5,)), (1, (3,)), (2, ())]:
        yield call([floats(*shape)] * count)


@samples("assign_out_")
def overwrites() -> Iterator[Call]:
    for x, output in [((4, 6), (4, 6)), ((5,), (2, 3)), ((), ())]:
        yield call(floats(*x), floats(*output))


@samples("divide", "remainder", "floor_divide", "trunc_divide")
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


@samples("full_like", "fill")
def full_like() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), 3.0)
