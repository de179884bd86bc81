"""Samples of the convolutions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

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
