"""Ops that put a tensor's elements in another order."""

from collections.abc import Sequence

from spmd import Notation, TensorSpec, letters, normalize_axis, notation, rule
from spmd.terms import KINDS, check_choice, check_ints, image, normalize_axes


@rule("TransposeInferSpmd", "TransposeGradInferSpmd")
def transpose(x: TensorSpec, /, *, perm: Sequence[int]) -> Notation:
    check_ints("perm", perm, count=x.ndim)
    dims = letters(x.ndim)
    out = [dims[axis] for axis in normalize_axes(perm, x.ndim)]
    return notation([dims], [out], linear="x", kinds=KINDS)


@rule("FlipInferSpmd", "FlipGradInferSpmd")
def flip(x: TensorSpec, /, *, axis: Sequence[int]) -> Notation:
    return _reordering(x.ndim, normalize_axes(axis, x.ndim))


@rule("RollInferSpmd", "RollGradInferSpmd")
@rule("RollInferSpmdDynamic", "RollGradInferSpmdDynamic")
def roll(x: TensorSpec, /, *, shifts: Sequence[int], axis: Sequence[int]) -> Notation:
    """With no axis the kernel rolls the flattened tensor."""
    check_ints("shifts", shifts, count=len(axis) or 1)
    axes = [normalize_axis(a, x.ndim) for a in axis]
    rolled = [a for a, shift in zip(axes, shifts) if shift]
    return _reordering(x.ndim, rolled if axis else range(x.ndim))


@rule("PixelShuffleInferSpmd", "PixelShuffleGradInferSpmd")
def pixel_shuffle(
    x: TensorSpec, /, *, upscale_factor: int, data_format: str
) -> Notation:
    check_ints("upscale_factor", upscale_factor, lowest=1)
    deep, wide = _pixel_terms(data_format)
    sizes = dict.fromkeys("RS", upscale_factor)
    return notation([deep], [wide], sizes=sizes, whole="RS", linear="x", kinds=KINDS)


@rule("PixelUnshuffleInferSpmd", "PixelUnshuffleGradInferSpmd")
def pixel_unshuffle(
    x: TensorSpec, /, *, downscale_factor: int, data_format: str
) -> Notation:
    check_ints("downscale_factor", downscale_factor, lowest=1)
    deep, wide = _pixel_terms(data_format)
    sizes = dict.fromkeys("RS", downscale_factor)
    return notation([wide], [deep], sizes=sizes, whole="RS", linear="x", kinds=KINDS)


@rule("ChannelShuffleInferSpmd", "ChannelShuffleGradInferSpmd")
def channel_shuffle(x: TensorSpec, /, *, groups: int, data_format: str) -> Notation:
    check_ints("groups", groups, lowest=1)
    check_choice("data_format", data_format, ("NCHW", "NHWC"))
    old, new = (image(data_format, channels, "hw") for channels in ("(Gc)", "(cG)"))
    return notation(
        [old], [new], sizes={"G": groups}, shard="nhw", linear="x", kinds=KINDS
    )


def _reordering(ndim: int, axes: Sequence[int]) -> Notation:
    dims = letters(ndim)
    whole = [dim for i, dim in enumerate(dims) if i in axes]
    return notation([dims], [dims], whole=whole, linear="x", kinds=KINDS)


def _pixel_terms(data_format: str) -> tuple[str, str]:
    check_choice("data_format", data_format, ("NCHW", "NHWC"))
    return image(data_format, "(cRS)", "hw"), image(data_format, "c", "(hR)(wS)")
