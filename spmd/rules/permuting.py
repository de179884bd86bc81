"""Ops that put a tensor's elements in another order."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, TensorSpec, letters, normalize_axis, rule

from ._checks import check_at_least, check_count
from ._moving import moving
from ._terms import normalize_axes
from ._windows import check_layout, image


@rule("TransposeInferSpmd", "TransposeGradInferSpmd")
def transpose(x: TensorSpec, /, *, perm: Sequence[int]) -> Notation:
    check_count("perm", perm, x.ndim)
    dims = letters(x.ndim)
    return moving(f"{dims}->{''.join([dims[i] for i in normalize_axes(perm, x.ndim)])}")


@rule("FlipInferSpmd", "FlipGradInferSpmd")
def flip(x: TensorSpec, /, *, axis: Sequence[int]) -> Notation:
    return _reordering(x.ndim, normalize_axes(axis, x.ndim))


@rule("RollInferSpmd", "RollGradInferSpmd")
def roll(x: TensorSpec, /, *, shifts: Sequence[int], axis: Sequence[int]) -> Notation:
    """With no axis it rolls the flattened tensor."""
    check_count("shifts", shifts, len(axis) or 1)
    axes = [normalize_axis(a, x.ndim) for a in axis]
    rolled = [a for a, shift in zip(axes, shifts) if shift]
    return _reordering(x.ndim, rolled if axis else range(x.ndim))


@rule("PixelShuffleInferSpmd", "PixelShuffleGradInferSpmd")
def pixel_shuffle(
    x: TensorSpec, /, *, upscale_factor: int, data_format: str
) -> Notation:
    check_at_least("upscale_factor", 1, upscale_factor)
    deep, wide = _pixel_terms(x, data_format)
    sizes = dict.fromkeys("RS", upscale_factor)
    return moving(f"{deep}->{wide}", sizes=sizes, whole="RS")


@rule("PixelUnshuffleInferSpmd", "PixelUnshuffleGradInferSpmd")
def pixel_unshuffle(
    x: TensorSpec, /, *, downscale_factor: int, data_format: str
) -> Notation:
    check_at_least("downscale_factor", 1, downscale_factor)
    deep, wide = _pixel_terms(x, data_format)
    sizes = dict.fromkeys("RS", downscale_factor)
    return moving(f"{wide}->{deep}", sizes=sizes, whole="RS")


@rule("ChannelShuffleInferSpmd", "ChannelShuffleGradInferSpmd")
def channel_shuffle(x: TensorSpec, /, *, groups: int, data_format: str) -> Notation:
    check_at_least("groups", 1, groups)
    check_layout(x, data_format)
    old, new = (image(data_format, channels, "hw") for channels in ("(Gc)", "(cG)"))
    return moving(f"{old}->{new}", sizes={"G": groups}, shard="nhw")


def _reordering(ndim: int, axes: Sequence[int]) -> Notation:
    dims = letters(ndim)
    whole = "".join([dim for i, dim in enumerate(dims) if i in axes])
    return moving(f"{dims}->{dims}", whole=whole)


def _pixel_terms(x: TensorSpec, data_format: str) -> tuple[str, str]:
    check_layout(x, data_format)
    return image(data_format, "(cRS)", "hw"), image(data_format, "c", "(hR)(wS)")
