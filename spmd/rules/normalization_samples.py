"""Samples of the normalisation layers.

The wheel's bindings drop the saved statistics, so numpy supplies those.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples


@samples("layer_norm")
def layer_norm() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(4), floats(4), begin_norm_axis=2)
    yield call(floats(5, 2, 3), floats(6), None, begin_norm_axis=1)
    yield call(floats(4, 6), None, floats(6))
    yield call(floats(3, 4), None, None)


@kernel_of("layer_norm")
def layer_norm_kernel(x: Array, scale: Any, bias: Any, eps: float, begin: int) -> Any:
    row = tuple(range(begin, x.ndim))
    return paddle_op("layer_norm", x, scale, bias, eps, begin), x.mean(row), x.var(row)


@samples("instance_norm")
def instance_norm() -> Iterator[Call]:
    yield call(floats(2, 4, 3, 5), floats(4), floats(4))
    yield call(floats(1, 6, 4), floats(6), floats(6))
    yield call(floats(3, 2, 4), None, None)
    yield call(floats(2, 2, 3), None, floats(2))


@kernel_of("instance_norm")
def instance_norm_kernel(x: Array, scale: Any, bias: Any, epsilon: float) -> Any:
    space = tuple(range(2, x.ndim))
    y = paddle_op("instance_norm", x, scale, bias, epsilon)
    return y, x.mean(space).ravel(), (x.var(space).ravel() + epsilon) ** -0.5


@kernel_of("instance_norm_grad")
def instance_norm_grad_kernel(x: Array, scale: Any, *rest: Any) -> Any:
    """The wheel's kernel also takes the bias, for its shape."""
    return paddle_op("instance_norm_grad", x, scale, scale, *rest)


@samples("group_norm")
def group_norm() -> Iterator[Call]:
    yield call(floats(3, 4, 2, 5), floats(4), floats(4), groups=2)
    yield call(floats(2, 3, 1, 6), floats(6), floats(6), groups=3, data_format="NHWC")
    yield call(floats(2, 5, 3), None, None, groups=5)
    yield call(floats(2, 3, 4), None, floats(4), groups=2, data_format="NHWC")
    yield call(floats(2, 4, 3), floats(4), None, groups=2)


@kernel_of("group_norm")
def group_norm_kernel(
    x: Array, scale: Any, bias: Any, epsilon: float, groups: int, layout: str
) -> Any:
    y = paddle_op("group_norm", x, scale, bias, epsilon, groups, layout)
    first = x if layout == "NCHW" else np.moveaxis(x, -1, 1)
    grouped = first.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    return y, grouped.mean(-1), grouped.var(-1)


def _batch(
    shape: tuple[int, ...],
    layout: str,
    is_test: bool = False,
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
    has_scale: bool = True,
    has_bias: bool = True,
) -> Call:
    channels = floats(shape[1 if layout == "NCHW" else -1], low=0.5)
    scale, bias = (channels if has else None for has in (has_scale, has_bias))
    tensors = (floats(*shape), channels, channels, scale, bias)
    flags = (use_global_stats, trainable_statistics)
    return call(*tensors, is_test, 0.9, 1e-5, layout, *flags)


@samples("batch_norm")
def batch_norm_in_training() -> Iterator[Call]:
    yield _batch((2, 4, 3, 5), "NCHW")
    yield _batch((4, 2, 3), "NHWC", has_scale=False, has_bias=False)
    yield _batch((3, 2), "NCHW", has_scale=False)
    yield _batch((4, 6), "NCHW", is_test=True, trainable_statistics=True)


@samples("batch_norm", ignore=["saved_mean", "saved_variance"])  # left unwritten
def batch_norm_in_inference() -> Iterator[Call]:
    yield _batch((4, 3, 2), "NCHW", is_test=True)
    yield _batch((3, 2, 4), "NHWC", use_global_stats=True)


@samples("batch_norm_grad", ignore=["scale_grad", "bias_grad"])
def batch_norm_grad_without_scale() -> Iterator[Call]:
    """The kernel writes neither gradient unless it has both a scale and a bias."""
    x, each = floats(3, 2, 4), floats(2, low=0.5)
    yield call(
        x,
        None,
        each,
        None,
        None,
        each,
        each,
        None,
        x,
        0.9,
        1e-5,
        "NCHW",
        False,
        False,
        False,
    )


@samples("batch_norm_grad")
def batch_norm_grad() -> Iterator[Call]:
    """In training it needs no running statistics, and may be handed a GPU's buffer."""
    for forward in batch_norm_in_training():
        x, each, _, scale, bias, is_test, *rest = forward.args
        if bias and not scale:
            continue  # the kernel then gives the bias no gradient
        running, space = (each, floats(2)) if is_test else (None, None)
        saved = running, running, each, each, space
        yield call(x, scale, bias, *saved, x, *rest[:3], is_test, *rest[3:])
    for forward in batch_norm_in_inference():
        x, each, _, scale, bias, is_test, *rest = forward.args
        yield call(x, scale, bias, *[each] * 4, None, x, *rest[:3], is_test, *rest[3:])


# The RMS norms have no portable CPU kernel, so these are numpy's.


@samples("rms_norm")
def rms_norm() -> Iterator[Call]:
    exact = (-1.0, 0, 0.0, 0.0)
    x, row = floats(2, 3, 4), floats(4)
    yield call(x, row, x, row, row, 1e-6, 2, *exact)
    yield call(floats(5, 2, 3), None, None, floats(6), None, 1e-6, 1, *exact)
    yield call(floats(3, 4), None, None, row, None, 1e-6, 1, 0.2, 1, 127.0, -127.0)


def _total(x: Array, bias: Any, residual: Any, begin: int) -> Array:
    total: Array = x if residual is None else x + residual
    return total if bias is None else total + bias.reshape(x.shape[begin:])


@kernel_of("rms_norm")
def rms_norm_kernel(*args: Any) -> Any:
    x, bias, residual, weight, norm_bias, epsilon, begin, scale, _, high, low = args
    total = _total(x, bias, residual, begin)
    rows = total.reshape(*x.shape[:begin], math.prod(x.shape[begin:]))
    out, inverse = fused_rms_norm_kernel(rows, weight, epsilon)
    if norm_bias is not None:
        out = out + norm_bias
    if scale > 0:
        out = np.clip(np.rint(out * scale * high), low, high).astype("int8")
    return out.reshape(x.shape), None if residual is None else total, inverse


@kernel_of("rms_norm_grad")
def rms_norm_grad_kernel(*args: Any) -> Any:
    x, bias, residual, weight, norm_bias, inverse, out_grad, epsilon, begin, _ = args
    shape = (*x.shape[:begin], math.prod(x.shape[begin:]))
    rows, out_grad = _total(x, bias, residual, begin).reshape(shape), out_grad.reshape(
        shape
    )
    x_grad, weight_grad = fused_rms_norm_grad_kernel(
        rows, weight, inverse, out_grad, epsilon
    )
    bias_grad = None if norm_bias is None else out_grad.sum(tuple(range(begin)))
    return x_grad.reshape(x.shape), weight_grad, bias_grad


@samples("fused_rms_norm")
def fused_rms_norm() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(4), 1e-6)
    yield call(floats(5, 6), floats(6), 1e-6)


@kernel_of("fused_rms_norm")
def fused_rms_norm_kernel(x: Array, scale: Array, epsilon: float) -> Any:
    inverse = ((x * x).mean(-1) + epsilon) ** -0.5
    return x * inverse[..., None] * scale, inverse


@kernel_of("fused_rms_norm_grad")
def fused_rms_norm_grad_kernel(
    x: Array, scale: Array, inverse: Array, out_grad: Array, epsilon: float
) -> Any:
    unit, scaled = x * inverse[..., None], out_grad * scale
    x_grad = scaled - unit * (scaled * unit).mean(-1, keepdims=True)
    return x_grad * inverse[..., None], (out_grad * unit).sum(tuple(range(x.ndim - 1)))


X, MATRIX, ROW = floats(2, 3, 4), floats(5, 4), floats(4)


@samples("fused_rms_norm_ext")
@samples("fast_rms_norm", kernel=fused_rms_norm_kernel)
def rms_norms() -> Iterator[Call]:
    yield call(X, ROW, 1e-6)
    yield call(MATRIX, ROW, 1e-6)


@kernel_of("fused_rms_norm_ext")
def flat_rms_norm(*args: Any) -> Any:
    out, inverse = fused_rms_norm_kernel(*args)
    return out, inverse.ravel()


@kernel_of("fast_rms_norm_grad", "fused_rms_norm_ext_grad")
def rms_norm_grad(x: Array, scale: Array, inverse: Array, *rest: Any) -> Any:
    by_row = inverse.reshape(x.shape[:-1])
    return fused_rms_norm_grad_kernel(x, scale, by_row, *rest)


@samples("fused_rms_norm_quant", kernel=rms_norm_kernel)
def fused_rms_norm_quant() -> Iterator[Call]:
    """The wheel's name for what was once ``rms_norm``."""
    return rms_norm()


@kernel_of("fused_rms_norm_quant_grad")
def fused_rms_norm_quant_grad(*args: Any) -> Any:
    return rms_norm_grad_kernel(*args)
