"""Resizing images."""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import KINDS, check_ints, image, listed

from ._windows import Axis, first_only_if_nchw, image_sizes, spatial_terms

# The kernels multiply by the scale's reciprocal, which only for these is exact.
_EXACT_SCALES = (1, 2, 4, 8, 16, 32)


@rule("InterpolateInferSpmd", "InterpolateGradInferSpmd")
def interpolate(
    x: TensorSpec,
    out_size: TensorSpec | None,
    size_tensor: Sequence[TensorSpec] | None,
    scale_tensor: TensorSpec | None,
    /,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Sequence[float],
    interp_method: str,
    align_corners: bool,
) -> Notation:
    """Pixels are split only where each is repeated, as in doubling by nearest neighbour."""
    layout = first_only_if_nchw(data_format)
    sizes = image_sizes(x, layout, (1, 2, 3))
    copies = interp_method == "nearest"
    if out_size is not None or size_tensor or scale_tensor is not None:
        axes = [Axis(-1)] * len(sizes)
    else:
        stated = (out_d, out_h, out_w)[-len(sizes) :]
        axes = _resized(sizes, stated, scale, copies and not align_corners)
    source, target, known, tiled, _ = spatial_terms(axes, enlarges=True)
    lengths = listed("_" * tensor.ndim for tensor in size_tensor or ()) or "*_"
    factors = scale_tensor and "_" * scale_tensor.ndim
    return notation(
        [image(layout, "c", source), "_", lengths, factors],
        [image(layout, "c", target)],
        sizes=known,
        nonempty=tiled,
        linear="x",
        kinds=KINDS if copies else ["sum", "avg"],
    )


def _resized(
    sizes: Sequence[int], stated: Sequence[int], scale: Sequence[float], repeats: bool
) -> list[Axis]:
    """A scale prevails over stated sizes."""
    if not scale:
        check_ints("the output's size", stated, lowest=1, count=len(sizes))
        return [Axis(size) for size in stated]
    if len(scale) < len(sizes) or not all(0 < s < float("inf") for s in scale):
        raise SpmdError(f"scale needs {len(sizes)} positive numbers, not {scale}")
    return [
        Axis(
            int(size * factor) if size >= 0 else -1,
            int(factor) if repeats and factor in _EXACT_SCALES else 0,
        )
        for size, factor in zip(sizes, scale)
    ]
