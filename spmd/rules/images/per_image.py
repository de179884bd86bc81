"""Ops on images that treat each image, and perhaps each channel, alone."""

from collections.abc import Sequence

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import check_ints, check_rank


@rule("FractionalMaxPoolInferSpmd", "FractionalMaxPoolGradInferSpmd")
def fractional_max_pool(x: TensorSpec, /, *, output_size: Sequence[int]) -> Notation:
    """The windows' uneven steps, and the mask's positions, go by the whole image."""
    check_rank("x", x, 4, 5)
    check_ints("output_size", output_size, lowest=1, count=x.ndim - 2)
    pixels = letters(x.ndim - 2)
    return notation(
        ["NC" + "_" * len(pixels)],
        ["NC" + pixels] * 2,
        sizes=dict(zip(pixels, output_size)),
        random="",  # with no random_u, one draw places the windows of every image
        nonempty="NC",
    )


@rule("YoloBoxInferSpmd")
def yolo_box(
    x: TensorSpec, image_sizes: TensorSpec, /, *, anchors: Sequence[int], class_num: int
) -> Notation:
    """The output has a box for each anchor ``a`` at each pixel."""
    sizes = {"a": len(anchors) // 2, "k": class_num}
    return notation("n_hw,n2->n(ahw)4,n(ahw)k", sizes=sizes, shard="n", nonempty="n")
