"""Samples of the convolutions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from .._gradient_samples import through

# An image's size, the window's, and attributes. Windows lie side by side only where their
# extent is the stride and nothing is padded, so most of these just miss that in one dimension.
Geometry = tuple[tuple[int, int], tuple[int, int], dict[str, Any]]
SAME, VALID = {"padding_algorithm": "SAME"}, {"padding_algorithm": "VALID"}
LAST = {"data_format": "NHWC"}
SLIDING: list[Geometry] = [
    ((5, 6), (2, 3), {"strides": [1, 2], "paddings": [1, 0, 2, 1]}),
    ((4, 4), (2, 2), {"strides": [2, 2], "paddings": [1, 0], "groups": 2}),
    ((4, 5), (2, 2), {"strides": [2, 2], "paddings": [1, 1], **VALID, **LAST}),
    ((6, 6), (2, 2), {"strides": [2, 3], "dilations": [2, 2], "data_format": "NLC"}),
    ((5, 4), (2, 2), {"strides": [2, 2], "dilations": [2, 1], **SAME}),
    ((4, 3), (3, 1), {"groups": 2, **SAME, **LAST}),
]
SPREADING: list[Geometry] = [
    ((3, 4), (2, 2), {"strides": [2, 2], "paddings": [1, 0], "groups": 2}),
    ((4, 2), (2, 2), {"strides": [2, 2], "output_padding": [1, 0], **LAST}),
    ((2, 3), (2, 3), {"strides": [2, 2], "output_size": [5, 7], "groups": 2, **LAST}),
    ((2, 4), (2, 2), {"strides": [2, 3], "dilations": [2, 2], "data_format": "NDHWC"}),
    ((3, 4), (2, 1), {"strides": [2, 1], **SAME}),
    ((2, 2), (2, 2), {"strides": [2, 2], "dilations": [2, 1]}),
    ((2, 3), (2, 3), {"strides": [2, 2], "paddings": [1, 1], **VALID}),
]
_NEUTRAL = {"strides": 1, "dilations": 1, "output_size": 2}  # and 0 for a padding


def _calls(count: int, is_depthwise: bool, is_transposed: bool) -> Iterator[Call]:
    """With three spatial dimensions, the last is one that the window leaves as it is."""
    for sizes, window, given in SPREADING if is_transposed else SLIDING:
        given, more = dict(given), count - 2
        for name, value in given.items():
            if isinstance(value, list):
                given[name] = value + [_NEUTRAL.get(name, 0)] * more * (len(value) // 2)
        groups = given.get("groups", 1)
        if is_depthwise:
            groups = given["groups"] = groups + 2
        within = 1 if is_depthwise else 2
        channels, made = groups * within, 2 if groups > 1 else 3
        filter = (channels, made) if is_transposed else (groups * made, within)
        pixels = (*sizes, *[2] * more)
        is_last = given.get("data_format") == "NHWC"
        x = floats(2, *pixels, channels) if is_last else floats(2, channels, *pixels)
        yield call(x, floats(*filter, *window, *[1] * more), **given)


@samples("conv2d")
def conv2d() -> Iterator[Call]:
    return _calls(2, is_depthwise=False, is_transposed=False)


@samples("depthwise_conv2d")
def depthwise_conv2d() -> Iterator[Call]:
    return _calls(2, is_depthwise=True, is_transposed=False)


@samples("conv3d")
def conv3d() -> Iterator[Call]:
    return _calls(3, is_depthwise=False, is_transposed=False)


@samples("conv2d_transpose")
def conv2d_transpose() -> Iterator[Call]:
    return _calls(2, is_depthwise=False, is_transposed=True)


@samples("depthwise_conv2d_transpose")
def depthwise_conv2d_transpose() -> Iterator[Call]:
    yield from _calls(2, is_depthwise=True, is_transposed=True)
    same: dict[str, Any] = {"padding_algorithm": "SAME", "groups": 3}
    yield call(floats(2, 3, 2, 3), floats(3, 2, 2, 3), [2, 2], [1, 1], **same)


@samples("conv3d_transpose")
def conv3d_transpose() -> Iterator[Call]:
    return _calls(3, is_depthwise=False, is_transposed=True)


@samples("conv2d_grad_grad", kernel=through("conv2d_grad", 2), empty_pieces=False)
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


def _deformations() -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...], Any]]:
    """The tensors, the attributes before ``im2col_step``, and the output's gradient."""
    x, offset, window = floats(4, 2, 3, 2), floats(4, 4, 2, 2), ([1, 1], [0, 0], [1, 1])
    filter, out = floats(4, 2, 2, 1), floats(4, 4, 2, 2)
    yield (x, offset, filter, floats(4, 2, 2, 2)), (*window, 1, 1), out
    yield (x, offset, floats(4, 1, 2, 1), None), (*window, 1, 2), out
    yield (x, floats(4, 8, 2, 2), filter, None), (*window, 2, 1), out
    for rows, other in [
        (1, ([2, 1], [0, 0], [1, 1])),
        (4, ([1, 1], [1, 0], [1, 1])),
        (1, ([1, 1], [0, 0], [2, 1])),
    ]:
        offset = floats(4, 4, rows, 2)
        yield (x, offset, filter, None), (*other, 1, 1), offset


@samples("deformable_conv")
def deformable_conv() -> Iterator[Call]:
    for number, (tensors, attributes, _) in enumerate(_deformations()):
        yield call(*tensors, *attributes, 2 if number else 4)


@samples("deformable_conv_grad")
def deformable_conv_grad() -> Iterator[Call]:
    """With a step above 1 the wheel's gradient is wrong, even on whole tensors."""
    for tensors, attributes, out_grad in _deformations():
        yield call(*tensors, out_grad, *attributes, 1)
