"""The one hand-written description, which serves the op and its gradient."""

from spmd import Notation, TensorSpec, notation, rule


@rule("RoiAlign", "RoiAlignGrad")
def roi_align(x: TensorSpec, boxes: TensorSpec, /, *, size: int) -> Notation:
    """A box names its image and pixels by global position, so those stay whole."""
    return notation("nchw,r5->rcpp", shard="cr", sizes={"p": size}, linear="0")
