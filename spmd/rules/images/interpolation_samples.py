"""Samples of the ops that resize images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


def _resizes(method: str, count: int) -> Iterator[Call]:
    """A tensor prevails over a scale, and a scale over stated sizes."""
    x, sizes = floats(2, 3, *(2, 4, 3)[-count:]), np.array([3, 5, 2][-count:], "int32")
    double = [2.0, 1.7, 0.7][:count]
    usual = dict.fromkeys(["out_size", "size_tensor", "scale_tensor"])
    stated = {"out_d": 3, "out_h": 2, "out_w": 5, "interp_method": method}
    changes: list[dict[str, Any]] = [
        {"data_format": "AnyLayout"},
        {"scale": double, "align_corners": False, "out_d": 2},
        {"scale": [4.0] * count, "data_format": "NCDHW"},
        {"out_size": sizes, "out_h": 3, "out_w": 4},
        {
            "size_tensor": list(sizes[:, None]),
            "out_d": 2,
            "out_w": 4,
            "data_format": "NHWC",
        },
        {"scale_tensor": np.full(count, 1.7, "float32"), "align_corners": False},
    ]
    if count > 1:  # the kernels go by the method, and not by the op's name
        other = "nearest" if method != "nearest" else "bilinear"
        changes.append(
            {"scale": double, "align_corners": False, "interp_method": other}
        )
    for change in changes:
        yield call(x, **(usual | stated | change))


@samples("nearest_interp")
def nearest_interp() -> Iterator[Call]:
    return _resizes("nearest", 2)


@samples("linear_interp")
def linear_interp() -> Iterator[Call]:
    return _resizes("linear", 1)


@samples("bilinear_interp")
def bilinear_interp() -> Iterator[Call]:
    return _resizes("bilinear", 2)


@samples("bicubic_interp")
def bicubic_interp() -> Iterator[Call]:
    return _resizes("bicubic", 2)


@samples("trilinear_interp")
def trilinear_interp() -> Iterator[Call]:
    return _resizes("trilinear", 3)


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
