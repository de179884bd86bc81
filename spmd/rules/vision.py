"""Ops that sample images at given positions."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule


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
    sizes = {"p": pooled_height, "q": pooled_width}
    return notation("nchw,rk,_->rcpq", shard="c", sizes=sizes, linear="0")
