"""Layers that normalise by statistics, which need whole what they are taken over."""

from spmd import Notation, TensorSpec, letters, normalize_axis, notation, rule
from spmd.terms import check_ints, check_rank, image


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
        [rows + row, f"({row})", f"({row})"],
        {"out": rows + row, "mean": rows, "variance": rows},
        whole=row,
        linear="scale+bias" if scale else "",
        constant=["mean", "variance"],
    )


@rule("RmsNormInferSpmd", "RmsNormGradInferSpmd")
def fused_rms_norm(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    outputs = {"out": "...k", "invvar": "..."}
    return notation(
        ["...k", "k"], outputs, whole="k", linear="scale", constant=["invvar"]
    )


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
        [dims, flat, dims, flat, flat],
        {"out": dims, "residual_out": dims if residual else None, "inv_var": rows},
        whole=row,
        linear="" if quant_scale > 0 else "norm_weight+norm_bias",
        constant=["residual_out", "inv_var"],
    )


@rule(
    "BatchNormInferSpmd",
    declines="Running statistics are never partial sums, so nor is x.",
)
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


@rule(
    "BatchNormGradInferSpmd",
    declines="A batch whose statistics the forward op took is not split, though with"
    " is_test Paddle's kernel treats them as constants.",
)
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
    is_frozen = use_global_stats or (is_test and not trainable_statistics)
    return _batch_norm(x, scale, data_format, is_frozen)


@rule("InstanceNormInferSpmd")
def instance_norm(
    x: TensorSpec, scale: TensorSpec | None, bias: TensorSpec | None, /
) -> Notation:
    """The statistics are flat, so channels split only where a device has one sample."""
    dims = _image(x, "NCHW", "C")
    return notation(
        [dims, "C", "C"],
        {"out": dims, "mean": "(NC)", "variance": "(NC)"},
        shard="NC",
        linear="scale+bias" if scale else "",
        constant=["mean", "variance"],
    )


@rule("InstanceNormGradInferSpmd")
def instance_norm_grad(x: TensorSpec, scale: TensorSpec | None, /) -> Notation:
    """The op is not given the bias, and takes it to be present if the scale is."""
    dims, bias = _image(x, "NCHW", "C"), "C" if scale else None
    return notation([dims, "C", bias], [dims, "(NC)", "(NC)"], shard="NC")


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
    return _group_norm(x, groups, data_format, linear="scale+bias" if scale else "")


@rule("GroupNormGradInferSpmd")
def group_norm_grad(x: TensorSpec, /, *, groups: int, data_format: str) -> Notation:
    """The kernel recovers its input from ``y``, and so needs the whole scale and bias."""
    return _group_norm(x, groups, data_format)


def _batch_norm(
    x: TensorSpec, scale: TensorSpec | None, data_format: str, is_frozen: bool
) -> Notation:
    """Unless they are frozen, the statistics are taken over all but the channels."""
    dims = _image(x, data_format, "C")
    statistics = dict.fromkeys(
        ["mean", "variance", "saved_mean", "saved_variance"], "C"
    )
    # With one value in each channel, Paddle's kernel returns x as it is.
    is_lone = all(n == 1 for dim, n in zip(dims, x.shape) if dim != "C")
    return notation(
        {"x": dims, "mean": "C", "variance": "C", "scale": "C", "bias": "C"},
        {"out": dims, **statistics, "reserve_space": "_"},
        shard=None if is_frozen else "C",
        linear="scale+bias" if scale and (is_frozen or not is_lone) else "",
        mutates=() if is_frozen else ["mean", "variance"],
        constant=[*statistics, "reserve_space"],
    )


def _group_norm(
    x: TensorSpec, groups: int, data_format: str, linear: str = ""
) -> Notation:
    """Channels split by whole groups, and each device is told how many it has."""
    check_ints("groups", groups, lowest=1)
    # The kernel knows one name for channels first, whatever the rank.
    is_misread = data_format.upper() in ("NCDHW", "ANYLAYOUT")
    dims = _image(x, "NHWC" if is_misread else data_format, "(GK)")
    return notation(
        [dims, "(GK)", "(GK)"],
        {"out": dims, "mean": "NG", "variance": "NG"},
        sizes={"G": groups},
        shard="NG",
        nonempty="G",
        linear=linear,
        constant=["mean", "variance"],
        local=lambda piece: {"groups": piece.size("G")} if piece.count("G") > 1 else {},
    )


def _rows(x: TensorSpec, begin_norm_axis: int) -> tuple[str, str]:
    """The factors that count the rows, and those of one row."""
    check_rank("x", x, lowest=1)
    dims, begin = letters(x.ndim), normalize_axis(begin_norm_axis, x.ndim)
    return dims[:begin], dims[begin:]


def _image(x: TensorSpec, data_format: str, channels: str) -> str:
    """A batch ``N`` with any number of spatial dimensions."""
    check_rank("x", x, lowest=2)
    return image(data_format, channels, letters(x.ndim - 2), batch="N")
