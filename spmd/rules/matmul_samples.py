"""Samples of the matrix products."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from ._gradient_samples import each_absent, through


@samples("matmul")
def matmul() -> Iterator[Call]:
    yield call(floats(4, 6), floats(6, 5))
    yield call(floats(6, 4), floats(5, 6), transpose_x=True, transpose_y=True)
    yield call(floats(2, 4, 6), floats(1, 6, 8))
    yield call(floats(6), floats(2, 6, 3))
    yield call(floats(3, 6), floats(6))
    yield call(floats(5), floats(5))
    yield call(floats(4, 4), floats(4, 4), transpose_y=True)


@samples("bmm")
def bmm() -> Iterator[Call]:
    yield call(floats(2, 4, 6), floats(2, 6, 5))
    yield call(floats(3, 1, 5), floats(3, 5, 2))


@samples("mv")
def mv() -> Iterator[Call]:
    yield call(floats(4, 6), floats(6))
    yield call(floats(5, 3), floats(3))


@samples("dot")
def dot() -> Iterator[Call]:
    yield call(floats(5), floats(5))
    yield call(floats(3, 4), floats(3, 4))


@samples("addmm")
def addmm() -> Iterator[Call]:
    yield call(floats(4, 5), floats(4, 6), floats(6, 5), beta=0.5, alpha=3.0)
    yield call(floats(4), floats(3, 5), floats(5, 4))
    yield call(floats(4, 1), floats(4, 3), floats(3, 6))


@samples("multi_dot")
def multi_dot() -> Iterator[Call]:
    yield call([floats(4, 6), floats(6, 5), floats(5, 2)])
    yield call([floats(4), floats(4, 3), floats(3, 6), floats(6)])
    yield call([floats(5, 4), floats(4)])


@samples("bilinear")
def bilinear() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 5), floats(2, 6, 5), floats(1, 2))
    yield call(floats(3, 2), floats(3, 4), floats(5, 2, 4), None)


@samples("kron")
def kron() -> Iterator[Call]:
    yield call(floats(4, 3), floats(2, 5))
    yield call(floats(2), floats(3, 4))
    yield call(floats(1, 5), floats(4, 1))
    yield call(floats(), floats(3))


@samples("linear_v2")
def linear_v2() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(4, 6), floats(6))
    yield call(floats(4, 5), floats(3, 5), floats(3), transpose_weight=True)
    yield call(floats(6), floats(6, 4), floats(1))


@samples("fused_gemm_epilogue")
def fused_gemm_epilogue() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(4, 6), floats(6), False, False, "none")
    yield call(floats(6, 4), floats(5, 6), floats(5), True, True, "relu")
    yield call(floats(4, 5), floats(2, 5), floats(2), False, True, "gelu")
    yield call(floats(4, 4), floats(4, 4), floats(4), True, True, "none")


# The fused ops have no CPU kernels, so these put them together from their parts.
_ACTIVATION_ATTRIBUTES = {"relu": (), "gelu": (True,)}


@kernel_of("fused_gemm_epilogue")
def gemm_kernel(
    x: Array, y: Array, bias: Array, trans_x: bool, trans_y: bool, activation: str
) -> Any:
    out = (x.swapaxes(-1, -2) if trans_x else x) @ (y.T if trans_y else y) + bias
    if activation == "none":
        return out, None
    return paddle_op(activation, out, *_ACTIVATION_ATTRIBUTES[activation]), out


@kernel_of("fused_gemm_epilogue_grad")
def gemm_grad_kernel(x: Array, y: Array, saved: Array, grad: Array, *rest: Any) -> Any:
    trans_x, trans_y, activation = rest
    if activation != "none":
        attributes = _ACTIVATION_ATTRIBUTES[activation]
        grad = paddle_op(f"{activation}_grad", saved, grad, *attributes)
    x_grad = grad @ (y if trans_y else y.T)
    y_grad, bias_grad = _parameter_grads(x.swapaxes(-1, -2) if trans_x else x, grad)
    x_grad = x_grad.swapaxes(-1, -2) if trans_x else x_grad
    return x_grad, y_grad.T if trans_y else y_grad, bias_grad


@samples("fused_linear_param_grad_add")
def fused_linear_param_grad_add() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(2, 3, 6), floats(4, 6), floats(6))
    yield call(floats(5, 4), floats(5, 3), None, None)
    yield call(floats(4, 5), floats(4, 2), floats(5, 2), None, has_bias=False)


@kernel_of("fused_linear_param_grad_add")
def param_grad_add_kernel(
    x: Array, dout: Array, dweight: Array | None, dbias: Array | None, *rest: Any
) -> Any:
    _, has_bias = rest
    weight, bias = _parameter_grads(x, dout)
    weight = weight if dweight is None else weight + dweight
    bias = bias if dbias is None else bias + dbias
    return weight, bias if has_bias else None


def _parameter_grads(x: Array, grad: Array) -> tuple[Array, Array]:
    rows = tuple(range(x.ndim - 1))
    return np.tensordot(x, grad, (rows, rows)), grad.sum(rows)


def _products() -> Iterator[tuple[Recipe, Recipe, Recipe, tuple[bool, bool]]]:
    """The wheel's kernel fails on a vector and a batch of matrices."""
    out = floats(3, 2)
    yield floats(3, 4), floats(4, 2), out, (False, False)
    yield floats(4, 3), floats(4, 2), out, (True, False)
    yield floats(2, 3, 4), floats(1, 2, 4), floats(2, 3, 2), (False, True)


@samples("matmul_double_grad", kernel=through("matmul_grad", 2))
def matmul_double_grad() -> Iterator[Call]:
    plain, *others = _products()
    yield from each_absent(plain[:3], plain[:2], *plain[3])
    for x, y, out, transposes in others:
        yield call(x, y, out, x, y, *transposes)


@samples("matmul_triple_grad", kernel=through("matmul_grad", 2, order=3))
def matmul_triple_grad() -> Iterator[Call]:
    for x, y, out, transposes in _products():
        yield call(x, y, out, x, y, x, y, out, *transposes)


@samples("bmm_double_grad", kernel=through("bmm_grad", 2))
def bmm_double_grad() -> Iterator[Call]:
    x, y = floats(2, 3, 4), floats(2, 4, 2)
    return each_absent([x, y, floats(2, 3, 2)], [x, y])
