"""Ops that sample, warp or shift images."""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS, check_ints, image

from ._windows import first_only_if_nchw, image_sizes

_LONE = (
    "The boxes of a lone image are not split, so that the rule is one for any batch."
)


@rule("RoiAlignInferSpmd", "RoiAlignGradInferSpmd", declines=_LONE)
def roi_align(
    x: TensorSpec,
    boxes: TensorSpec,
    boxes_num: TensorSpec | None,
    /,
    *,
    pooled_height: int,
    pooled_width: int,
) -> Notation:
    """Boxes name images and pixels by global position, so only channels can be split."""
    sizes = _bins(pooled_height, pooled_width)
    return notation("nchw,rk,_->rcpq", shard="c", sizes=sizes, linear="x")


@rule("RoiPoolInferSpmd", "RoiPoolGradInferSpmd", declines=_LONE)
def roi_pool(
    x: TensorSpec,
    boxes: TensorSpec,
    boxes_num: TensorSpec | None,
    /,
    *,
    pooled_height: int,
    pooled_width: int,
) -> Notation:
    sizes = _bins(pooled_height, pooled_width)
    return notation("nchw,rk,_->rcpq,rcpq", shard="c", sizes=sizes)


@rule("GridSampleInferSpmd", "GridSampleGradInferSpmd")
def grid_sample(x: TensorSpec, grid: TensorSpec, /) -> Notation:
    count = len(image_sizes(x, "NCHW"))
    points = "pqr"[:count]
    inputs = ["nc" + "_" * count, ["n", *points, str(count)]]
    return notation(inputs, ["nc" + points], linear="x")


@rule("AffineGridInferSpmd", "AffineGridGradInferSpmd")
def affine_grid(x: TensorSpec, /, *, output_shape: Sequence[int]) -> Notation:
    if len(output_shape) not in (4, 5):
        raise SpmdError(f"output_shape needs 4 or 5 numbers, not {output_shape}")
    check_ints("output_shape", output_shape[2:], lowest=0)
    count = len(output_shape) - 2
    points = "pqr"[:count]
    return notation(
        [["n", str(count), str(count + 1)]],
        [["n", *points, str(count)]],
        sizes=dict(zip(points, output_shape[2:])),
        linear="x",
        local=lambda piece: {"output_shape": (piece.size("n"), *output_shape[1:])},
    )


@rule("TemporalShiftInferSpmd", "TemporalShiftGradInferSpmd")
def temporal_shift(x: TensorSpec, /, *, seg_num: int, data_format: str) -> Notation:
    """Frames move within a clip of ``seg_num``, in a direction that their channel decides."""
    check_ints("seg_num", seg_num, lowest=1)
    term = image(first_only_if_nchw(data_format), "c", "hw", batch="(nt)")
    return notation(
        [term], [term], sizes={"t": seg_num}, whole="tc", linear="x", kinds=KINDS
    )


def _bins(height: int, width: int) -> dict[str, int]:
    check_ints("the pooled size", (height, width), lowest=1)
    return {"p": height, "q": width}
