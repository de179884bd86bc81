"""Samples of the convolutions."""

from __future__ import annotations

from collections.abc import Iterator

from ..data import floats
from ..declarations import Call, call, samples


@samples("conv2d")
def conv2d() -> Iterator[Call]:
    yield call(floats(2, 4, 5, 6), floats(3, 4, 2, 3), [1, 2], [1, 0, 2, 1])
    yield call(floats(3, 4, 4, 5), floats(6, 2, 3, 2), dilations=[1, 2], groups=2)
    x, filter = floats(2, 4, 5, 3), floats(4, 3, 2, 1)  # windows side by side
    yield call(x, filter, [2, 1], [1, 1], "VALID", data_format="NHWC")
    yield call(floats(1, 2, 5, 4), floats(2, 2, 3, 2), [2, 3], [0, 0], "SAME", [2, 1])


@samples("depthwise_conv2d")
def depthwise_conv2d() -> Iterator[Call]:
    yield call(floats(2, 4, 5, 6), floats(8, 1, 3, 2), paddings=[1, 0], groups=4)
    yield call(floats(3, 4, 4, 5), floats(5, 1, 3, 2), groups=5, data_format="NHWC")


@samples("conv3d")
def conv3d() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 5, 4), floats(4, 3, 1, 2, 3), [1, 2, 1], [0, 1, 0])
    x, filter = floats(3, 3, 4, 3, 4), floats(2, 2, 2, 3, 2)
    yield call(x, filter, padding_algorithm="SAME", groups=2, data_format="NDHWC")


@samples("conv2d_transpose")
def conv2d_transpose() -> Iterator[Call]:
    yield call(floats(2, 4, 3, 5), floats(4, 3, 3, 2), [2, 1], [1, 0], [1, 0])
    x, filter = floats(3, 2, 3, 4), floats(4, 3, 2, 3)
    yield call(x, filter, [2, 2], output_size=[5, 7], groups=2, data_format="NHWC")
    yield call(floats(1, 3, 4, 3), floats(3, 2, 2, 1), [2, 1])  # windows side by side
    yield call(floats(2, 2, 4, 5), floats(2, 1, 2, 3), [2, 3], padding_algorithm="SAME")


@samples("depthwise_conv2d_transpose")
def depthwise_conv2d_transpose() -> Iterator[Call]:
    yield call(floats(2, 4, 3, 5), floats(4, 2, 3, 2), [2, 1], groups=4)
    yield call(floats(3, 2, 4, 5), floats(5, 1, 2, 3), groups=5, data_format="NHWC")


@samples("conv3d_transpose")
def conv3d_transpose() -> Iterator[Call]:
    yield call(floats(2, 4, 2, 3, 2), floats(4, 3, 2, 2, 3), [2, 1, 2], [0, 1, 0])
    x, filter = floats(3, 2, 3, 2, 4), floats(4, 1, 2, 2, 2)
    yield call(x, filter, dilations=[1, 2, 1], groups=2, data_format="NHWC")
