"""The one hand-written description, which serves the op and its gradient."""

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
    """A box may lie anywhere in any image, so only the channels can be split."""
    bins = {"p": pooled_height, "q": pooled_width}
    return notation("nchw,rk,_->rcpq", shard="c", sizes=bins)
