"""Layers that normalise by statistics, which need whole what they are taken over."""

from __future__ import annotations

from spmd import (
    Notation,
    TensorSpec,
    letters,
    normalize_axis,
    notation,
    rule,
)

from ._checks import check_at_least, check_lowest_rank
from ._windows import image


@rule("LayerNormInferSpmd", "LayerNormGradInferSpmd")
def layer_norm(
    x: TensorSpec,
    scale: TensorSpec | None,
    bias: TensorSpec | None,
    /,
    *,
    begin_norm_axis: int,
) -> Notation:
    rows, row = _rows(x, begin_norm_axis)
    return notation(
        f"{rows}{row},({row}),({row})->{rows}{row},{rows},{rows}",
        whole=row,
        linear="1+2" if scale else "",
        constant=[1, 2],
    )


@rule("RmsNormInferSpmd", "RmsNormGradInferSpmd")
def fused_rms_norm(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    return notation("...k,k->...k,...", whole="k", linear="1", constant=[1])


@rule("RmsNormResidualInferSpmd", "RmsNormResidualGradInferSpmd")
def rms_norm(
    x: TensorSpec,
    bias: TensorSpec | None,
    residual: TensorSpec | None,
    norm_weight: TensorSpec,
    norm_bias: TensorSpec | None,
    /,
    *,
    begin_norm_axis: int,
    quant_scale: float,
) -> Notation:
    rows, row = _rows(x, begin_norm_axis)
    dims, flat = rows + row, f"({row})"
    return notation(
        f"{dims},{flat},{dims},{flat},{flat}->{dims},{dims if residual else '-'},{rows}",
        whole=row,
        linear="" if quant_scale > 0 else "3+4",
        constant=[1, 2],
    )


@rule("BatchNormInferSpmd")
def batch_norm(
    x: TensorSpec,
    mean: TensorSpec,
    variance: TensorSpec,
    scale: TensorSpec | None,
    bias: TensorSpec | None,
    /,
    *,
    is_test: bool,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> Notation:
    is_frozen = use_global_stats or (is_test and not trainable_statistics)
    return _batch_norm(x, scale, data_format, is_frozen)


@rule("BatchNormGradInferSpmd")
def batch_norm_grad(
    x: TensorSpec,
    scale: TensorSpec | None,
    /,
    *,
    is_test: bool,
    data_format: str,
    use_global_stats: bool,
    trainable_statistics: bool,
) -> Notation:
    """Declines to split a batch whose statistics the forward op took.

    With ``is_test``, Paddle's kernel treats them as constants even then.
    """
    is_frozen = use_global_stats or (is_test and not trainable_statistics)
    return _batch_norm(x, scale, data_format, is_frozen)


@rule("InstanceNormInferSpmd")
def instance_norm(
    x: TensorSpec, scale: TensorSpec | None, bias: TensorSpec | None, /
) -> Notation:
    """The statistics are flat, so channels split only where a device has one sample."""
    dims = _image(x, "NCHW", "C")
    return notation(
        f"{dims},C,C->{dims},(NC),(NC)",
        shard="NC",
        linear="1+2" if scale else "",
        constant=[1, 2],
    )


@rule("InstanceNormGradInferSpmd")
def instance_norm_grad(x: TensorSpec, scale: TensorSpec | None, /) -> Notation:
    """It is not given the bias, and takes it to be present if the scale is."""
    dims, bias = _image(x, "NCHW", "C"), "C" if scale else "-"
    return notation(f"{dims},C,{bias}->{dims},(NC),(NC)", shard="NC")


@rule("GroupNormInferSpmd")
def group_norm(
    x: TensorSpec,
    scale: TensorSpec | None,
    bias: TensorSpec | None,
    /,
    *,
    groups: int,
    data_format: str,
) -> Notation:
    return _group_norm(x, groups, data_format, linear="1+2" if scale else "")


@rule("GroupNormGradInferSpmd")
def group_norm_grad(x: TensorSpec, /, *, groups: int, data_format: str) -> Notation:
    """The kernel recovers its input from ``y``, and so needs the whole scale and bias."""
    return _group_norm(x, groups, data_format)


def _batch_norm(
    x: TensorSpec, scale: TensorSpec | None, data_format: str, is_frozen: bool
) -> Notation:
    """Unless they are frozen, the statistics are taken over all but the channels."""
    dims = _image(x, data_format, "C")
    return notation(
        f"{dims},C,C,C,C->{dims},C,C,C,C,_",
        shard=None if is_frozen else "C",
        linear="3+4" if scale else "",
        constant=[1, 2, 3, 4, 5],
    )


def _group_norm(
    x: TensorSpec, groups: int, data_format: str, linear: str = ""
) -> Notation:
    """Channels split by whole groups, and each device is told how many it has."""
    check_at_least("groups", 1, groups)
    dims = _image(x, data_format, "(GK)")
    return notation(
        f"{dims},(GK),(GK)->{dims},NG,NG",
        sizes={"G": groups},
        shard="NG",
        nonempty="G",
        linear=linear,
        constant=[1, 2],
        local=lambda piece: {"groups": piece.size("G")} if piece.count("G") > 1 else {},
    )


def _rows(x: TensorSpec, begin_norm_axis: int) -> tuple[str, str]:
    """The factors that count the rows, and those of one row."""
    check_lowest_rank("x", x, 1)
    dims, begin = letters(x.ndim), normalize_axis(begin_norm_axis, x.ndim)
    return dims[:begin], dims[begin:]


def _image(x: TensorSpec, data_format: str, channels: str) -> str:
    """A batch ``N`` with any number of spatial dimensions."""
    check_lowest_rank("x", x, 2)
    return image(data_format, channels, letters(x.ndim - 2), batch="N")
