"""Ops that sample, warp or shift images."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.core.spec import KINDS

from ._checks import check_at_least
from ._windows import image, image_sizes


@rule("RoiAlignInferSpmd", "RoiAlignGradInferSpmd")
def roi_align(
    x: TensorSpec,
    boxes: TensorSpec,
    boxes_num: TensorSpec | None,
    /,
    *,
    pooled_height: int,
    pooled_width: int,
) -> Notation:
    """Boxes name images and pixels by global position, so only channels can be split.

    Declines to split the boxes of a lone image, so that the rule is one for any batch.
    """
    sizes = _bins(pooled_height, pooled_width)
    return notation("nchw,rk,_->rcpq", shard="c", sizes=sizes, linear="0")


@rule("RoiPoolInferSpmd", "RoiPoolGradInferSpmd")
def roi_pool(
    *tensors: TensorSpec | None, pooled_height: int, pooled_width: int
) -> Notation:
    """Declines to split the boxes of a lone image, as roi_align does."""
    sizes = _bins(pooled_height, pooled_width)
    return notation("nchw,rk,_->rcpq,rcpq", shard="c", sizes=sizes)


@rule("GridSampleInferSpmd", "GridSampleGradInferSpmd")
def grid_sample(x: TensorSpec, grid: TensorSpec, /) -> Notation:
    count = len(image_sizes(x, "NCHW"))
    points = "pqr"[:count]
    return notation(f"nc{'_' * count},n{points}{count}->nc{points}", linear="0")


@rule("AffineGridInferSpmd", "AffineGridGradInferSpmd")
def affine_grid(input: TensorSpec, /, *, output_shape: Sequence[int]) -> Notation:
    if len(output_shape) not in (4, 5):
        raise SpmdError(f"output_shape needs 4 or 5 numbers, not {output_shape}")
    check_at_least("output_shape", 0, *output_shape[2:])
    count = len(output_shape) - 2
    points = "pqr"[:count]
    return notation(
        f"n{count}{count + 1}->n{points}{count}",
        sizes=dict(zip(points, output_shape[2:])),
        linear="0",
        local=lambda piece: {"output_shape": (piece.size("n"), *output_shape[1:])},
    )


@rule("TemporalShiftInferSpmd", "TemporalShiftGradInferSpmd")
def temporal_shift(x: TensorSpec, /, *, seg_num: int, data_format: str) -> Notation:
    """Frames move within a clip of ``seg_num``, in a direction that their channel decides."""
    check_at_least("seg_num", 1, seg_num)
    term = image(data_format, "c", "hw", batch="(nt)")
    return notation(
        f"{term}->{term}", sizes={"t": seg_num}, whole="tc", linear="0", kinds=KINDS
    )


def _bins(height: int, width: int) -> dict[str, int]:
    check_at_least("the pooled size", 1, height, width)
    return {"p": height, "q": width}
