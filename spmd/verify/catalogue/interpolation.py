"""Samples of the ops that resize images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import Recipe, floats
from ..declarations import Call, call, samples


def _resize(x: Recipe, method: str, **given: Any) -> Call:
    absent = dict.fromkeys(["out_size", "size_tensor", "scale_tensor"])
    return call(x, interp_method=method, **(absent | given))


@samples("nearest_interp")
def nearest_interp() -> Iterator[Call]:
    x = floats(2, 3, 4, 5)
    yield _resize(x, "nearest", scale=[2.0, 1.5], align_corners=False)
    yield _resize(x, "nearest", out_h=5, out_w=3, data_format="NHWC")


@samples("linear_interp")
def linear_interp() -> Iterator[Call]:
    yield _resize(floats(2, 3, 4), "linear", out_w=7)
    yield _resize(floats(3, 5, 4), "linear", scale=[1.5], data_format="NHWC")


@samples("bilinear_interp")
def bilinear_interp() -> Iterator[Call]:
    x = floats(2, 3, 4, 5)
    yield _resize(x, "bilinear", scale=[2.0, 0.7], align_corners=False, align_mode=0)
    yield _resize(x, "bilinear", out_size=np.array([5, 3], "int32"), data_format="NHWC")
    sizes = [np.array([6], "int32"), np.array([3], "int32")]
    yield _resize(x, "bilinear", size_tensor=sizes)


@samples("bicubic_interp")
def bicubic_interp() -> Iterator[Call]:
    x = floats(3, 2, 4, 5)
    yield _resize(x, "bicubic", out_h=6, out_w=3)
    yield _resize(x, "bicubic", scale_tensor=np.array([1.5, 2], "float32"))


@samples("trilinear_interp")
def trilinear_interp() -> Iterator[Call]:
    x = floats(2, 3, 2, 4, 3)
    yield _resize(x, "trilinear", out_d=3, out_h=2, out_w=5)
    yield _resize(x, "trilinear", out_d=2, out_h=3, out_w=2, data_format="NCDHW")
    yield _resize(x, "trilinear", scale=[2.0, 1.5, 0.5], data_format="NHWC")
