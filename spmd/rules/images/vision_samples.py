"""Samples of the ops that sample, warp or shift images."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import answer, answers, call, drawn, floats, kernel_of, samples
from spmd.verify.stated import Answer

from ...core.signature import Kernel


def boxes(count: int, side: int) -> Recipe:
    """Rows of left, top, right and bottom."""
    half = side / 2
    return drawn(lambda rng: rng.uniform(0, half, (count, 4)) + [0, 0, half, half])


@samples("roi_align")
def roi_align() -> Iterator[Call]:
    counts = np.array([4, 2], "int32")
    yield call(floats(2, 4, 8, 8), boxes(6, 16), counts, 3, 3, 0.5, -1, True)
    yield call(floats(1, 3, 6, 6), boxes(2, 6), None, 2, 1)
    yield call(floats(1, 2, 4, 4), boxes(2, 4), None, 2, 3)


@answers("roi_align")
def roi_align_answers() -> Iterator[Answer]:
    """A box may lie in any image, so only the channels stay sharded."""
    size = "pooled_height=3, pooled_width=3"
    yield answer(
        f"x=[2,4,16,16] S0,S1, boxes=[6,4] R,S1, boxes_num=[2] S0,R, {size}",
        inputs="x=R,S1, boxes=R,R, boxes_num=R,R",
        outputs="out=[6,4,3,3] R,S1",
    )
    yield answer(f"x=[1,4,16,16] S1, boxes=[6,4] R, {size}", outputs="out=[6,4,3,3] S1")


@answers("roi_align_grad")
def roi_align_grad_answers() -> Iterator[Answer]:
    yield answer(
        "x=[2,4,16,16] S0,S1, boxes=[6,4] R,S1, boxes_num=[2] S0,R,"
        " out_grad=[6,4,3,3] S0,R, pooled_height=3, pooled_width=3,"
        " spatial_scale=0.5, sampling_ratio=-1, aligned=True",
        inputs="x=R,S1, boxes=R,R, boxes_num=R,R, out_grad=R,S1",
        outputs="x_grad=[2,4,16,16] R,S1",
    )


def _counts(boxes: Array, boxes_num: Array | None) -> Array:
    """Without counts the CPU kernels want a legacy tensor type; all boxes are one image's."""
    return np.array([len(boxes)], "int32") if boxes_num is None else boxes_num


def _with_counts(op: str) -> Kernel:
    @kernel_of(op)
    def kernel(x: Array, boxes: Array, boxes_num: Array | None, *rest: Any) -> Any:
        return paddle_op(op, x, boxes, _counts(boxes, boxes_num), *rest)

    return kernel


roi_align_kernel = _with_counts("roi_align")
roi_align_grad_kernel = _with_counts("roi_align_grad")
roi_pool_grad_kernel = _with_counts("roi_pool_grad")


@samples("roi_pool")
def roi_pool() -> Iterator[Call]:
    yield call(floats(2, 4, 6, 5), boxes(5, 10), np.array([3, 2], "int32"), 2, 3, 0.5)
    yield call(floats(1, 3, 6, 6), boxes(2, 6), None, 2, 1)
    yield call(floats(1, 2, 4, 4), boxes(2, 4), None, 1, 3)


@kernel_of("roi_pool")
def roi_pool_kernel(x: Array, boxes: Array, boxes_num: Array | None, *rest: Any) -> Any:
    """Paddle keeps arg_max from Python. No two pixels are equal, so the maximum tells it."""
    counts = _counts(boxes, boxes_num)
    out = paddle_op("roi_pool", x, boxes, counts, *rest)
    pixels = np.repeat(x, counts, axis=0).reshape(*out.shape[:2], 1, 1, -1)
    matches = pixels == out[..., None]
    return out, np.where(matches.any(-1), matches.argmax(-1), -1)


@samples("grid_sample")
def grid_sample() -> Iterator[Call]:
    yield call(floats(2, 4, 5, 3), floats(2, 3, 6, 2, low=-1.2, high=1.2))
    yield call(floats(3, 2, 4, 4), floats(3, 2, 5, 2), "nearest", "reflection", False)
    yield call(floats(2, 3, 2, 4, 3), floats(2, 2, 3, 4, 3), padding_mode="border")


@samples("affine_grid")
def affine_grid() -> Iterator[Call]:
    yield call(floats(4, 2, 3), [4, 1, 3, 5])
    yield call(floats(3, 3, 4), [3, 2, 2, 4, 5], align_corners=False)


@samples("temporal_shift")
def temporal_shift() -> Iterator[Call]:
    yield call(floats(12, 4, 2, 3), 3)
    yield call(floats(6, 3, 2, 5), 2, 0.4, "NHWC")
    yield call(floats(4, 4, 2, 4), 2, data_format="AnyLayout")
    yield call(floats(3, 4, 1, 4), 3, data_format="NHWC")
