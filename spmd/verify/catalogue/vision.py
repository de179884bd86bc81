"""Samples of the ops that sample images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..data import Array, Recipe, drawn, floats
from ..declarations import Call, call, kernel_of, samples
from ..paddle_kernels import paddle_op


def boxes(count: int, side: int) -> Recipe:
    """Rows of left, top, right and bottom."""
    half = side / 2
    return drawn(lambda rng: rng.uniform(0, half, (count, 4)) + [0, 0, half, half])


@samples("roi_align")
def roi_align() -> Iterator[Call]:
    counts = np.array([4, 2], "int32")
    yield call(floats(2, 4, 8, 8), boxes(6, 16), counts, 3, 3, 0.5, -1, True)
    yield call(floats(1, 3, 6, 6), boxes(2, 6), None, 2, 1)


def _counts(boxes: Array, boxes_num: Array | None) -> Array:
    """Without counts the CPU kernels want a legacy tensor type; all boxes are one image's."""
    return np.array([len(boxes)], "int32") if boxes_num is None else boxes_num


@kernel_of("roi_align")
def roi_align_kernel(
    x: Array, boxes: Array, boxes_num: Array | None, *rest: Any
) -> Any:
    return paddle_op("roi_align", x, boxes, _counts(boxes, boxes_num), *rest)


@kernel_of("roi_align_grad")
def roi_align_grad_kernel(
    x: Array, boxes: Array, boxes_num: Array | None, *rest: Any
) -> Any:
    return paddle_op("roi_align_grad", x, boxes, _counts(boxes, boxes_num), *rest)
