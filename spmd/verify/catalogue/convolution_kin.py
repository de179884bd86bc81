"""Samples of the convolutions with a bias or with offsets, and of smoothed resizing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import Array, floats
from ..declarations import Call, call, kernel_of, samples
from ..paddle_kernels import paddle_op


@samples("depthwise_conv2d_bias")
def depthwise_conv2d_bias() -> Iterator[Call]:
    x, tiles = floats(2, 2, 4, 4), floats(2, 1, 2, 2)
    yield call(x, floats(4, 1, 2, 2), floats(4), [2, 2], groups=2)
    yield call(x, tiles, None, [2, 2], [1, 0], groups=2)
    yield call(x, tiles, None, [2, 2], [1, 0], "VALID", 2, [2, 1])
    yield call(
        floats(2, 4, 2, 3), floats(3, 1, 2, 1), floats(3), groups=3, data_format="NHWC"
    )


@samples("depthwise_conv3d_bias")
def depthwise_conv3d_bias() -> Iterator[Call]:
    x, tiles = floats(2, 2, 4, 2, 2), floats(2, 1, 2, 1, 2)
    yield call(x, tiles, floats(2), [2, 1, 1], [0, 1, 0], groups=2)
    last = floats(2, 4, 2, 2, 3), floats(3, 1, 2, 1, 1), None
    yield call(*last, [1, 1, 1], [0, 0, 0], "VALID", 3, [2, 1, 1], "NDHWC")


def _plain(x: Array, attributes: Any) -> tuple[str, tuple[Any, ...], int]:
    """The wheel has CPU kernels for the plain op alone: it, its attributes, the channels."""
    strides, paddings, algorithm, groups, dilations, layout = attributes
    order = (dilations, groups) if x.ndim == 4 else (groups, dilations)
    axis = 1 if layout.startswith("NC") else x.ndim - 1
    return f"conv{x.ndim - 2}d", (strides, paddings, algorithm, *order, layout), axis


@kernel_of("depthwise_conv2d_bias", "depthwise_conv3d_bias")
def depthwise_kernel(x: Array, filter: Array, bias: Array | None, *rest: Any) -> Any:
    op, attributes, axis = _plain(x, rest)
    out = paddle_op(op, x, filter, *attributes)
    return out if bias is None else (out.swapaxes(axis, -1) + bias).swapaxes(axis, -1)


@kernel_of("depthwise_conv2d_bias_grad", "depthwise_conv3d_bias_grad")
def depthwise_grad_kernel(
    x: Array, filter: Array, bias: Any, grad: Array, *rest: Any
) -> Any:
    op, attributes, axis = _plain(x, rest)
    bias_grad = np.moveaxis(grad, axis, 0).sum(tuple(range(1, x.ndim)))
    return *paddle_op(f"{op}_grad", x, filter, grad, *attributes), bias_grad


def _deformations() -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """The tensors, and the attributes before ``im2col_step``."""
    x, offset, window = floats(4, 2, 3, 2), floats(4, 4, 2, 2), ([1, 1], [0, 0], [1, 1])
    yield (x, offset, floats(4, 2, 2, 1), floats(4, 2, 2, 2)), (*window, 1, 1)
    yield (x, offset, floats(4, 1, 2, 1), None), (*window, 1, 2)


@samples("deformable_conv")
def deformable_conv() -> Iterator[Call]:
    for (tensors, attributes), step in zip(_deformations(), (4, 2)):
        yield call(*tensors, *attributes, step)


@samples("deformable_conv_grad")
def deformable_conv_grad() -> Iterator[Call]:
    """With a step above 1 the wheel's gradient is wrong, even on whole tensors."""
    for tensors, attributes in _deformations():
        yield call(*tensors, floats(4, 4, 2, 2), *attributes, 1)


@samples("interp_antialias")
def interp_antialias() -> Iterator[Call]:
    x, absent = floats(2, 3, 4, 5), (None, None, None)
    yield call(x, *absent, out_h=2, out_w=3, align_corners=False)
    yield call(x, *absent, "NHWC", scale=[0.7, 0.5], interp_method="bicubic")
    yield call(x, np.array([3, 2], "int32"), None, None)
    yield call(x, None, [np.array([2], "int32")] * 2, None)
    yield call(x, None, None, np.array([0.5, 0.6], "float32"))
