"""Samples of pooling, and of the other ops on an image's windows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from spmd.simulator.data import Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, samples

# An image's size, the window's, and attributes. Unless they say otherwise, windows lie side
# by side, which a padding or a last window that is cut short spoils.
WINDOWS: list[tuple[tuple[int, int], tuple[int, int], dict[str, Any]]] = [
    ((4, 6), (2, 3), {"strides": [2, 2], "ceil_mode": True}),
    ((4, 4), (2, 2), {"paddings": [1, 0], "exclusive": False}),
    ((5, 4), (2, 2), {"ceil_mode": True, "data_format": "last"}),
    ((4, 6), (1, 4), {"strides": [2, 2], "adaptive": True}),
    ((2, 4), (1, 2), {"adaptive": True, "exclusive": False}),
    ((3, 4), (2, 2), {"global_pooling": True, "ceil_mode": True, "strides": [1, 2]}),
    ((2, 4), (2, 2), {"global_pooling": True, "data_format": "last"}),
    ((4, 5), (1, 4), {"padding_algorithm": "SAME", "strides": [1, 2]}),
    ((5, 7), (2, 3), {}),
    ((5, 7), (2, 3), {"ceil_mode": True}),
    ((4, 5), (3, 2), {"ceil_mode": True, "paddings": [1, 0], "strides": [2, 2]}),
    ((4, 6), (2, 2), {"padding_algorithm": "VALID", "paddings": [1, 1]}),
    ((2, 4), (1, 2), {"global_pooling": True, "adaptive": True}),
]


def _windows(count: int) -> Iterator[tuple[Recipe, dict[str, Any]]]:
    """With three spatial dimensions, the last is one that the window leaves as it is."""
    more = count - 2
    for sizes, window, given in WINDOWS:
        pixels, is_last = (*sizes, *[2] * more), "data_format" in given
        layouts = ("NCDHW", "NDHWC") if more else ("NCHW", "NHWC")
        flags = dict.fromkeys(["ceil_mode", "global_pooling", "adaptive"], False)
        attributes = {
            **flags,
            "exclusive": True,
            "padding_algorithm": "EXPLICIT",
            **given,
            "kernel_size": [*window, *[1] * more],
            "strides": [*given.get("strides", window), *[1] * more],
            "paddings": [*given.get("paddings", (0, 0)), *[0] * more],
            "data_format": layouts[is_last],
        }
        shape = (2, *pixels, 2) if is_last else (2, 2, *pixels)
        yield floats(*shape, low=0.5, high=4), attributes


def _pools(count: int) -> Iterator[Call]:
    kinds = ["max", "avg", "avg", "avg", "max", "max", "avg", "avg"]
    kinds += ["avg", "max", "avg", "max", "avg"]
    for (x, attributes), kind in zip(_windows(count), kinds, strict=True):
        yield call(x, pooling_type=kind, **attributes)


@samples("pool2d")
def pool2d() -> Iterator[Call]:
    return _pools(2)


@samples("pool3d")
def pool3d() -> Iterator[Call]:
    return _pools(3)


@samples("lp_pool2d")
def lp_pool2d() -> Iterator[Call]:
    for number, (x, attributes) in enumerate(_windows(2)):
        yield call(x, pooling_type="lp", norm_type=2.0 + number % 2, **attributes)


def _with_index(count: int) -> Iterator[Call]:
    for x, attributes in _windows(count):
        del attributes["exclusive"], attributes["padding_algorithm"]
        is_copy = attributes["global_pooling"] and attributes["adaptive"]
        if attributes.pop("data_format").startswith("NC") and not is_copy:
            yield call(x, **attributes)


@samples("max_pool2d_with_index")
def max_pool2d_with_index() -> Iterator[Call]:
    return _with_index(2)


@samples("max_pool3d_with_index")
def max_pool3d_with_index() -> Iterator[Call]:
    return _with_index(3)


@samples("unpool")
def unpool() -> Iterator[Call]:
    indices = ints(4, 3, 2, 3, high=24, dtype="int32")
    yield call(floats(4, 3, 2, 3), indices, [2, 2], [2, 2], [0, 0], [4, 6], "NCHW")
    indices = ints(2, 2, 1, 2, high=8, dtype="int32")
    yield call(floats(2, 2, 1, 2), indices, [2, 2], [2, 2], [0, 0], [2, 4], "NCHW")


@samples("unpool3d")
def unpool3d() -> Iterator[Call]:
    indices = ints(3, 4, 2, 1, 2, high=18, dtype="int32")
    yield call(floats(3, 4, 2, 1, 2), indices, [2, 2, 2], output_size=[3, 2, 3])
    indices = ints(2, 2, 1, 1, 2, high=8, dtype="int32")
    yield call(floats(2, 2, 1, 1, 2), indices, [2, 2, 2], output_size=[2, 1, 4])


# An image's size; the patches' size, strides, paddings and dilations; and their number.
PATCHES = [
    ([4, 5], ([2, 2], [1, 2], [1, 0, 1, 0], [2, 1]), 8),
    ([4, 5], ([2, 2], [1, 2], [0, 0, 0, 0], [1, 1]), 6),
    ([4, 5], ([2, 1], [2, 2], [0, 0, 0, 0], [2, 1]), 3),
    ([4, 3], ([2, 1], [1, 2], [0, 0, 0, 0], [2, 1]), 4),
    ([4, 3], ([2, 2], [2, 2], [1, 0, 1, 0], [2, 1]), 2),
]


@samples("unfold")
def unfold() -> Iterator[Call]:
    for sizes, window, _ in PATCHES:
        yield call(floats(2, 3, *sizes), *window)
    yield call(floats(2, 2, 3, 4), [2, 3], [1, 2], [1, 0, 2, 1], [2, 1])


@samples("fold")
def fold() -> Iterator[Call]:
    for sizes, window, count in PATCHES:
        yield call(floats(2, 3 * math.prod(window[0]), count), sizes, *window)
