"""Samples of the fused layers of a transformer, in numpy: Paddle has no portable CPU kernels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

X, MATRIX, ROW = floats(2, 3, 4), floats(5, 4), floats(4)


def _affine(x: Array, scale: Array | None, bias: Array | None) -> Array:
    return x * (1 if scale is None else scale) + (0 if bias is None else bias)


def _over_rows(x: Array) -> Array:
    return np.asarray(x.sum(tuple(range(x.ndim - 1))))


@samples("fast_ln")
def fast_ln() -> Iterator[Call]:
    yield call(X, ROW, ROW, 1e-5)


@kernel_of("fast_ln")
def layer_norm(x: Array, scale: Any, bias: Any, epsilon: float) -> Any:
    mean, inverse = x.mean(-1), (x.var(-1) + epsilon) ** -0.5
    return (
        _affine((x - mean[..., None]) * inverse[..., None], scale, bias),
        mean,
        inverse,
    )


@kernel_of("fast_ln_grad")
def layer_norm_grad(
    x: Array, scale: Any, mean: Array, inverse: Array, *rest: Any
) -> Any:
    grad, _ = rest
    unit, scaled = (x - mean[..., None]) * inverse[..., None], _affine(
        grad, scale, None
    )
    x_grad = scaled - scaled.mean(-1, keepdims=True)
    x_grad -= unit * (scaled * unit).mean(-1, keepdims=True)
    return x_grad * inverse[..., None], _over_rows(grad * unit), _over_rows(grad)


@samples("fused_bias_residual_layernorm")
def bias_residual_layer_norm() -> Iterator[Call]:
    exact = (-1.0, 0, 0.0, 0.0)
    yield call(X, ROW, X, ROW, ROW, 1e-5, 0.5, 2, *exact)
    yield call(X, None, None, floats(12), None, 1e-5, 1.0, 1, *exact)
    yield call(floats(2, 2), None, None, ROW, ROW, 1e-5, 1.0, 0, *exact)
    yield call(MATRIX, None, None, None, ROW, 1e-5, 1.0, 1, *exact)
    yield call(MATRIX, None, None, ROW, ROW, 1e-5, 1.0, 1, 0.2, 1, 127.0, -127.0)


@kernel_of("fused_bias_residual_layernorm")
def bias_residual_kernel(x: Array, bias: Any, residual: Any, *rest: Any) -> Any:
    weight, norm_bias, epsilon, alpha, begin, scale, _, high, low = rest
    total = x if residual is None else x + alpha * residual
    rows = total.reshape(math.prod(x.shape[:begin]), math.prod(x.shape[begin:]))
    rows = out = _affine(rows, None, bias)
    if weight is not None or norm_bias is not None:
        out, _, _ = layer_norm(rows, weight, norm_bias, epsilon)
    if scale > 0:
        out = np.clip(np.rint(out * scale * high), low, high).astype("int8")
    kept = None if residual is None else rows.reshape(x.shape)
    return out.reshape(x.shape), kept, rows.mean(-1), rows.var(-1)


@samples("fused_bias_dropout_residual_layer_norm", ignore=["dropout_mask_out"])
def bias_dropout_layer_norm() -> Iterator[Call]:
    yield call(X, X, ROW, ROW, ROW, 0.0)
    for has_fixed_seed in (True, False):
        yield call(MATRIX, MATRIX, ROW, ROW, None, 0.25, False, has_fixed_seed)
    yield call(MATRIX, MATRIX, None, None, None, 0.0)
    yield call(MATRIX, MATRIX, ROW, ROW, None, 0.25, is_test=True)


@kernel_of("fused_bias_dropout_residual_layer_norm")
def bias_dropout_kernel(x: Array, residual: Array, bias: Any, *rest: Any) -> Any:
    scale, shift, rate, is_test, has_fixed_seed, seed, mode, epsilon = rest
    biased = _affine(x, None, bias)
    total = residual + paddle_op(
        "dropout", biased, None, rate, is_test, mode, seed, has_fixed_seed
    )
    out, mean, _ = layer_norm(total, scale, shift, epsilon)
    return out, total, np.ones(x.shape, "uint8"), mean.ravel(), total.var(-1).ravel()


@kernel_of("fused_bias_dropout_residual_layer_norm_grad")
def bias_dropout_grad_kernel(x: Array, residual: Array, bias: Any, *rest: Any) -> Any:
    (
        scale,
        _,
        mean,
        variance,
        total,
        mask,
        grad,
        rate,
        is_test,
        _,
        _,
        mode,
        epsilon,
    ) = rest
    statistics = (s.reshape(x.shape[:-1]) for s in (mean, (variance + epsilon) ** -0.5))
    total_grad, *affine = layer_norm_grad(total, scale, *statistics, grad, epsilon)
    x_grad = paddle_op("dropout_grad", mask, total_grad, rate, is_test, mode)
    return x_grad, total_grad, _over_rows(x_grad), *affine


@samples("fused_bias_act")
def bias_activation() -> Iterator[Call]:
    yield call(X, ROW, None, None, None, "gelu")
    yield call(MATRIX, None, None, None, None, "swiglu")
    yield call(MATRIX, ROW, None, floats(2), floats(2), "geglu")
    whole_numbers, scales = ints(3, 4, dtype="int32"), floats(4, dtype="float32")
    yield call(whole_numbers, ROW, scales, ROW, ROW, "gelu", "fp32")


@kernel_of("fused_bias_act")
def bias_activation_kernel(x: Array, bias: Any, scales: Any, *rest: Any) -> Any:
    shift, smooth, method, _, scale, _, high, low = rest
    x, value = _affine(x, scales, bias), np.ones(1)
    if method.endswith("glu"):
        x, value = np.split(x, 2, -1)
    gate = paddle_op("silu", x) if method == "swiglu" else paddle_op("gelu", x, True)
    out = _affine(_affine(gate * value, None, shift), smooth, None)
    return np.clip(np.rint(out * scale * high), low, high) if scale > 0 else out


@samples("fused_partial_rope")
def partial_rope() -> Iterator[Call]:
    table = floats(1, 3, 1, 2)
    yield call(floats(2, 3, 2, 4), table, table)


@kernel_of("fused_partial_rope")
def partial_rope_kernel(x: Array, cos: Array, sin: Array) -> Any:
    """The pairs lie side by side in x, and in two halves in the result."""
    kept, turned = np.split(x, [-cos.shape[-1]], -1)
    even, odd = turned[..., ::2], turned[..., 1::2]
    turned = (
        np.concatenate([even, odd], -1) * cos + np.concatenate([-odd, even], -1) * sin
    )
    return np.concatenate([kept, turned], -1)


@kernel_of("fused_partial_rope_grad")
def partial_rope_grad_kernel(cos: Array, sin: Array, grad: Array) -> Any:
    start = -cos.shape[-1]
    (a, b), (c, d) = (
        np.split(grad[..., start:] * table, 2, -1) for table in (cos, sin)
    )
    grad[..., start::2], grad[..., start + 1 :: 2] = a + d, b - c
    return grad


@samples("cross_entropy_with_softmax_bwd_w_downcast")
def cross_entropy_backward() -> Iterator[Call]:
    yield call(ints(2, 3, 1, high=4), floats(2, 3, 4, low=0), floats(2, 3, 1))


@kernel_of("cross_entropy_with_softmax_bwd_w_downcast")
def cross_entropy_backward_kernel(labels: Array, softmax: Array, grad: Array) -> Any:
    return (softmax - (labels == np.arange(softmax.shape[-1]))) * grad
