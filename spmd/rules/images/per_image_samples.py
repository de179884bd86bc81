"""Samples of the less common ops on images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples


def _depthwise(*more: int) -> Iterator[Call]:
    """A plain call, then one change at a time. ``more`` are sizes after the second."""
    ones, zeros = [1] * len(more), [0] * len(more)
    x, tiles, bias = floats(2, 2, 4, 2, *more), floats(2, 1, 2, 1, *ones), floats(2)
    plain: dict[str, Any] = {"strides": [2, 1, *ones], "groups": 2}
    yield call(x, floats(4, 1, 2, 1, *ones), floats(4), **plain)
    yield call(x, tiles, None, **plain | {"strides": [1, 1, *ones]})
    yield call(x, tiles, bias, paddings=[1, 0, *zeros], **plain)
    yield call(
        x, tiles, None, paddings=[1, 0, *zeros], padding_algorithm="VALID", **plain
    )
    yield call(x, tiles, None, dilations=[2, 1, *ones], **plain)
    last = "NDHWC" if more else "NHWC"
    yield call(floats(2, 4, 2, *more, 2), tiles, bias, data_format=last, **plain)
    one = floats(2, 1, 4, 2, *more)
    yield call(one, tiles, bias, **plain | {"groups": 1})


@samples("depthwise_conv2d_bias")
def depthwise_conv2d_bias() -> Iterator[Call]:
    return _depthwise()


@samples("depthwise_conv3d_bias")
def depthwise_conv3d_bias() -> Iterator[Call]:
    return _depthwise(1)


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
    x, absent = floats(2, 2, 3, 4), (None, None, None)
    yield call(x, *absent, out_h=2, out_w=3, align_corners=False)
    yield call(x, *absent, out_h=2, out_w=2)
    yield call(x, *absent, "NHWC", out_d=1, out_h=3, out_w=2)
    yield call(
        x,
        *absent,
        "NHWC",
        out_h=2,
        out_w=2,
        interp_method="bicubic",
        align_corners=False,
    )
    yield call(
        x, *absent, out_d=1, out_h=2, out_w=2, scale=[0.7, 0.5], interp_method="bicubic"
    )
    yield call(x, np.array([3, 2], "int32"), None, None)
    yield call(x, None, [np.array([2], "int32")] * 2, None)
    yield call(x, None, None, np.array([0.7, 0.6], "float32"))


@samples("fractional_max_pool2d")
def fractional_max_pool2d() -> Iterator[Call]:
    yield call(floats(2, 3, 5, 3), [3, 2], random_u=0.3)
    yield call(floats(3, 2, 4, 4), [2, 2], [2, 2], 0.6)


@samples("fractional_max_pool3d")
def fractional_max_pool3d() -> Iterator[Call]:
    yield call(floats(2, 3, 3, 3, 3), [2, 2, 2], random_u=0.3)
    yield call(floats(3, 2, 3, 3, 4), [2, 2, 3], random_u=0.6)


@samples("yolo_box")
def yolo_box() -> Iterator[Call]:
    sizes = ints(4, 2, low=32, high=64, dtype="int32")
    yield call(floats(4, 6, 2, 2), sizes, [10, 13], 1)
    yield call(floats(4, 7, 2, 2), sizes, [10, 13], 2)
    yield call(floats(4, 12, 2, 2), sizes, [10, 13, 16, 30], 1)
