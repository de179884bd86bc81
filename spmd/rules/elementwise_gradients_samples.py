"""Samples and kernels of double and triple gradients, which Python cannot call by name.

Paddle's autograd reaches their kernels through the first gradient's. The double gradient of
a linear op is the op itself. Those that are not here derive all from their first gradient.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import load, paddle_dtype, paddle_op
from spmd.simulator.sample import Call, Kernel
from spmd.verify import bools, call, floats, kernel_of, samples


def _backward(
    outputs: Any, leaves: Any, weights: Any, is_last: bool = False
) -> list[Any]:
    """A gradient per leaf, or None where it is zero."""
    ends, seeds = map(
        list, zip(*(p for p in zip(outputs, weights) if p[0] is not None))
    )
    return list(
        load().grad(ends, leaves, seeds, create_graph=not is_last, allow_unused=True)
    )


def _first_gradient(op: str, *args: Any) -> list[Any]:
    if op == "multiply_grad":  # which Python cannot call either
        x, y, grad, axis = args
        trailing = [None] * (0 if axis < 0 else x.ndim - y.ndim - axis)
        return _backward([x * y[(..., *trailing)]], [x, y], [grad])
    results = getattr(load()._C_ops, op)(*args)
    return list(results) if isinstance(results, tuple) else [results]


def _through(first: str, inputs: int, order: int = 2) -> Kernel:
    """Differentiate ``first``, which takes so many forward ``inputs`` and a gradient.

    An absent tensor stands for zeros.
    """
    tensors, seconds = inputs + 1, 2 * inputs + 1
    count = seconds if order == 2 else seconds + tensors

    def kernel(*args: Any) -> Any:
        forward = [args[0] if a is None else a for a in args[:tensors]]
        likes = [*forward, *forward[:inputs], *forward]
        arrays = [0 * like if a is None else a for a, like in zip(args[:count], likes)]
        given = [load().to_tensor(array, stop_gradient=False) for array in arrays]
        grads = _first_gradient(first, *given[:tensors], *args[count:])
        grads = _backward(grads, given[:tensors], given[tensors:], is_last=order == 2)
        if order == 3:
            grads = _backward(grads, given[:seconds], given[seconds:], is_last=True)
        return tuple(
            np.zeros(like.shape) if grad is None else grad.numpy()
            for like, grad in zip(likes, grads)
        )

    return kernel


def _each_absent(
    given: Sequence[Any], optional: Sequence[Any], *rest: Any
) -> Iterator[Call]:
    """A call with all of ``optional``, and one without each."""
    for absent in range(-1, len(optional)):
        yield call(
            *given, *(None if i == absent else t for i, t in enumerate(optional)), *rest
        )


def _products() -> Iterator[tuple[Recipe, Recipe, Recipe, tuple[bool, bool]]]:
    """The wheel's kernel fails on a vector and a batch of matrices."""
    out = floats(3, 2)
    yield floats(3, 4), floats(4, 2), out, (False, False)
    yield floats(4, 3), floats(4, 2), out, (True, False)
    yield floats(2, 3, 4), floats(1, 2, 4), floats(2, 3, 2), (False, True)


@samples("matmul_double_grad", kernel=_through("matmul_grad", 2))
def matmul_double_grad() -> Iterator[Call]:
    plain, *others = _products()
    yield from _each_absent(plain[:3], plain[:2], *plain[3])
    for x, y, out, transposes in others:
        yield call(x, y, out, x, y, *transposes)


@samples("matmul_triple_grad", kernel=_through("matmul_grad", 2, order=3))
def matmul_triple_grad() -> Iterator[Call]:
    for x, y, out, transposes in _products():
        yield call(x, y, out, x, y, x, y, out, *transposes)


@samples("bmm_double_grad", kernel=_through("bmm_grad", 2))
def bmm_double_grad() -> Iterator[Call]:
    x, y = floats(2, 3, 4), floats(2, 4, 2)
    return _each_absent([x, y, floats(2, 3, 2)], [x, y])


@samples("conv2d_grad_grad", kernel=_through("conv2d_grad", 2), empty_pieces=False)
def conv2d_grad_grad() -> Iterator[Call]:
    x, tiles, out = floats(2, 2, 4, 2), floats(2, 2, 2, 1), floats(2, 2, 2, 2)
    plain: dict[str, Any] = {
        "strides": [2, 1],
        "paddings": [0, 0],
        "padding_algorithm": "EXPLICIT",
    }
    plain |= {"dilations": [1, 1], "groups": 1, "data_format": "NCHW"}
    taller, shorter = floats(2, 2, 3, 2), floats(2, 2, 1, 2)
    yield call(x, tiles, out, x, tiles, **plain)
    yield call(x, tiles, taller, x, None, **plain | {"paddings": [1, 0]})
    yield call(x, tiles, taller, None, tiles, **plain | {"strides": [1, 1]})
    yield call(x, tiles, shorter, x, tiles, **plain | {"dilations": [2, 1]})
    grouped, last = floats(2, 1, 2, 1), floats(2, 4, 2, 2)
    yield call(x, grouped, out, x, grouped, **plain | {"groups": 2})
    others = {"data_format": "NHWC"}, {"padding_algorithm": "VALID", "paddings": [1, 0]}
    yield call(last, tiles, out, last, tiles, **plain | others[0])
    yield call(x, tiles, out, x, tiles, **plain | others[1])


X, ROW, COLUMN = floats(3, 4), floats(4, low=0.5), floats(3, low=0.5)


@samples(
    "multiply_double_grad", kernel=_through("multiply_grad", 2), empty_pieces=False
)
def multiply_double_grad() -> Iterator[Call]:
    yield from _each_absent([X, ROW, X], [X, ROW], -1)
    yield call(X, COLUMN, X, X, COLUMN, 0)


@samples(
    "multiply_triple_grad",
    kernel=_through("multiply_grad", 2, order=3),
    empty_pieces=False,
)
def multiply_triple_grad() -> Iterator[Call]:
    yield call(X, ROW, X, X, ROW, X, ROW, X, -1)
    yield call(X, COLUMN, X, None, COLUMN, X, None, X, 0)
    yield call(X, ROW, X, X, None, None, ROW, None, -1)


@samples("sin_triple_grad", kernel=_through("sin_grad", 1, order=3))
@samples("cos_triple_grad", kernel=_through("cos_grad", 1, order=3))
@samples("tanh_triple_grad", kernel=_through("tanh_grad", 1, order=3))
@samples("sigmoid_triple_grad", kernel=_through("sigmoid_grad", 1, order=3))
def unary_triple_grad() -> Iterator[Call]:
    yield call(X, X, X, X, X)
    yield call(ROW, ROW, ROW, ROW, None)


@samples("tanh_triple_grad", kernel=_through("tanh_grad", 1, order=3))
def tanh_triple_grad() -> Iterator[Call]:
    yield call(ROW, ROW, ROW, None, ROW)


@samples("sin_triple_grad", kernel=_through("sin_grad", 1, order=3))
@samples("cos_triple_grad", kernel=_through("cos_grad", 1, order=3))
def triple_grad_of_zeros() -> Iterator[Call]:
    yield call(ROW, None, ROW, ROW, ROW)
    yield call(ROW, ROW, None, ROW, ROW)


@samples("pow_triple_grad", kernel=_through("pow_grad", 1, order=3))
def pow_triple_grad() -> Iterator[Call]:
    yield call(X, X, X, X, X, 4.0)
    yield call(ROW, ROW, ROW, ROW, None, 2.5)


@samples("add_double_grad", "subtract_double_grad")
def sum_of_two() -> Iterator[Call]:
    yield from _each_absent([ROW, X], [X, ROW], -1)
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
    return _each_absent([bools(3, 4)], [X, X])


@kernel_of("where_double_grad")
def where_kernel(condition: Array, dx: Array | None, dy: Array | None) -> Any:
    return np.where(condition, 0 if dx is None else dx, 0 if dy is None else dy)


@samples("maximum_double_grad", kernel=lambda x, y, *d: where_kernel(x > y, *d))
@samples("minimum_double_grad", kernel=lambda x, y, *d: where_kernel(x < y, *d))
def extreme_of_two() -> Iterator[Call]:
    return _each_absent([X, ROW], [X, ROW])


@kernel_of("sqrt_double_grad")
def sqrt_kernel(out: Array, x_grad: Array, dx: Array) -> Any:
    """These two take the first gradient's result, and so cannot be reached through it."""
    return -x_grad * dx / out, dx / (2 * out)


@kernel_of("rsqrt_double_grad")
def rsqrt_kernel(out: Array, x_grad: Array, dx: Array) -> Any:
    return 3 * x_grad * dx / out, -dx * out**3 / 2


def _itself(op: str) -> Kernel:
    return kernel_of(f"{op}_double_grad")(lambda *args: paddle_op(op, *args))


concat, expand, mean = _itself("concat"), _itself("expand"), _itself("mean")
slice_, squeeze, stack = _itself("slice"), _itself("squeeze"), _itself("stack")
tile, unsqueeze = _itself("tile"), _itself("unsqueeze")


@kernel_of("sum_double_grad")
def sum_kernel(dx: Array, axis: Sequence[int], keepdim: bool) -> Any:
    return paddle_op("sum", dx, axis, paddle_dtype(None), keepdim)


@kernel_of("reshape_double_grad")
def reshape_kernel(grad: Array, dx: Array) -> Any:
    return dx.reshape(grad.shape)


@kernel_of("pad_double_grad")
def pad_kernel(dx: Array, paddings: Sequence[int], _: float) -> Any:
    return paddle_op("pad", dx, paddings, 0.0)


@kernel_of("pad3d_double_grad")
def pad3d_kernel(dx: Array, paddings: Any, mode: str, _: float, layout: str) -> Any:
    return paddle_op("pad3d", dx, paddings, mode, 0.0, layout)


@kernel_of("gather_nd_double_grad")
def gather_nd_kernel(grad: Array, index: Array, dx: Array) -> Any:
    return paddle_op("gather_nd", dx, index)
