"""Samples of pooling, and of the other ops on an image's windows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..data import Recipe, floats, ints
from ..declarations import Call, call, samples


def _pool(x: Recipe, kind: str, kernel_size: list[int], **given: Any) -> Call:
    usual = {
        "strides": kernel_size,
        "paddings": [0] * len(kernel_size),
        "ceil_mode": False,
        "exclusive": True,
        "data_format": "NCHW" if len(kernel_size) == 2 else "NCDHW",
        "global_pooling": False,
        "adaptive": False,
        "padding_algorithm": "EXPLICIT",
    }
    return call(x, kernel_size, pooling_type=kind, **(usual | given))


@samples("pool2d")
def pool2d() -> Iterator[Call]:
    x = floats(2, 3, 4, 6)
    yield _pool(x, "max", [2, 3], strides=[2, 2], ceil_mode=True)
    yield _pool(x, "avg", [2, 2], paddings=[1, 0], exclusive=False, data_format="NHWC")
    yield _pool(x, "avg", [1, 4], adaptive=True)
    yield _pool(floats(2, 2, 3, 4), "max", [2, 2], global_pooling=True)
    yield _pool(floats(2, 1, 2, 4), "max", [1, 2], adaptive=True)
    yield _pool(x, "avg", [3, 2], padding_algorithm="SAME")


@samples("pool3d")
def pool3d() -> Iterator[Call]:
    x = floats(2, 3, 4, 5, 2)
    yield _pool(x, "max", [2, 3, 1], strides=[2, 2, 1], paddings=[0, 1, 0])
    yield _pool(x, "avg", [1, 1, 1], global_pooling=True, data_format="NDHWC")


@samples("lp_pool2d")
def lp_pool2d() -> Iterator[Call]:
    x = floats(2, 3, 4, 5, low=0.5)
    yield _pool(x, "lp", [2, 3], strides=[2, 1], norm_type=2.0)
    yield _pool(x, "lp", [2, 3], ceil_mode=True, data_format="NHWC", norm_type=3.0)


@samples("max_pool2d_with_index")
def max_pool2d_with_index() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 6), [2, 3], [2, 2], [0, 1], ceil_mode=True)
    yield call(floats(3, 4, 5, 4), [2, 3], adaptive=True)
    yield call(floats(2, 2, 4, 3), [2, 2], global_pooling=True)


@samples("max_pool3d_with_index")
def max_pool3d_with_index() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 5, 3), [2, 3, 2], [2, 2, 1], [0, 1, 0])
    yield call(floats(3, 2, 3, 4, 2), [2, 3, 1], adaptive=True)


@samples("unpool")
def unpool() -> Iterator[Call]:
    indices = ints(4, 3, 2, 3, high=24, dtype="int32")
    yield call(floats(4, 3, 2, 3), indices, [2, 2], [2, 2], [0, 0], [4, 6], "NCHW")


@samples("unpool3d")
def unpool3d() -> Iterator[Call]:
    indices = ints(3, 4, 2, 1, 2, high=18, dtype="int32")
    yield call(floats(3, 4, 2, 1, 2), indices, [2, 2, 2], output_size=[3, 2, 3])


@samples("unfold")
def unfold() -> Iterator[Call]:
    yield call(floats(3, 4, 5, 6), [2, 3], [1, 2], [1, 0, 2, 1], [2, 1])
    yield call(floats(2, 3, 4, 3), [3, 2], [1, 1], [0, 0, 0, 0], [1, 1])


@samples("fold")
def fold() -> Iterator[Call]:
    yield call(floats(3, 8, 9), [4, 5], [2, 1], [2, 2], [1, 0, 1, 0], [1, 1])
    yield call(floats(2, 12, 6), [4, 4], [2, 2], [1, 1], [0, 0, 0, 0], [2, 1])
