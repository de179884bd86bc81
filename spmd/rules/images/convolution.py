"""Convolutions. Unless its windows lie side by side, a spatial dimension needs a halo."""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import check_ints, check_rank, image

from ._windows import Axis, Spatial, Window, image_sizes, spatial_terms, windows


@rule(
    "Conv2dInferSpmd",
    "Conv2dGradInferSpmd",
    declines="The filter's window is not split, which only a lone window would allow.",
)
@rule("Conv3dInferSpmd", "Conv3dGradInferSpmd")
@rule("DepthwiseConv2dInferSpmd", "DepthwiseConv2dGradInferSpmd")
def conv(
    x: TensorSpec,
    filter: TensorSpec,
    /,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    padding_algorithm: str,
    dilations: Sequence[int],
    groups: int,
    data_format: str,
) -> Notation:
    # These kernels take all but NHWC and NDHWC, in capitals, for channels first.
    is_misread = data_format in ("NLC", "NWC") or not data_format.isupper()
    layout = "NCHW" if is_misread else data_format
    sizes, kernel = _geometry(x, filter, layout)
    slid = windows(sizes, kernel, strides, paddings, dilations, padding_algorithm)
    spatial = spatial_terms(window.slide() for window in slid)
    return _grouped(spatial, len(sizes), groups, layout, is_transposed=False)


@rule(
    "DepthwiseConvBiasInferSpmd",
    "DepthwiseConvBiasGradInferSpmd",
    declines="The filter's window is not split, even where it covers the image.",
)
def depthwise_conv_bias(
    x: TensorSpec,
    filter: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    padding_algorithm: str,
    dilations: Sequence[int],
    groups: int,
    data_format: str,
) -> Notation:
    """Each channel is a group, and gives ``o`` channels."""
    sizes, kernel = _geometry(x, filter, data_format)
    slid = windows(sizes, kernel, strides, paddings, dilations, padding_algorithm)
    spatial = spatial_terms(window.slide() for window in slid)
    return notation(
        [image(data_format, "g", spatial.source), "(go)1" + "_" * len(sizes), "(go)"],
        [image(data_format, "(go)", spatial.target)],
        sizes=spatial.sizes | {"g": groups},
        nonempty="go" + spatial.tiled,
        linear="x*filter+bias",
        halo=spatial.halo,
        local=lambda piece: {"groups": piece.size("g")},
    )


@rule(
    "DeformableConvInferSpmd",
    "DeformableConvGradInferSpmd",
    declines="Channels are not split where groups of them share the offsets.",
)
def deformable_conv(
    x: TensorSpec,
    offset: TensorSpec,
    filter: TensorSpec,
    mask: TensorSpec | None,
    /,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    deformable_groups: int,
    groups: int,
) -> Notation:
    """The kernel takes ``im2col_step`` images at a time, which must divide its batch."""
    check_rank("filter", filter, 4)
    slid = windows(
        image_sizes(x, "NCHW", [2]), filter.shape[2:], strides, paddings, dilations
    )
    sizes = dict(zip("pq", (window.slide().size for window in slid)))
    return notation(
        "n(gc)__,n(dhwt)pq,ochw,n(dhw)pq->nopq",
        sizes=sizes | {"g": groups, "d": deformable_groups, "t": 2},
        shard="no" if groups == deformable_groups == 1 else "n",
        nonempty="no",
        linear="x*filter*mask",
        local=lambda piece: {"im2col_step": 1} if piece.count("n") > 1 else {},
    )


@rule(
    "ConvTransposeInferSpmd",
    "ConvTransposeGradInferSpmd",
    declines="Under SAME with a stride, the kernel pads a shard by its own size.",
)
@rule("Conv2dTransposeInferSpmd", "Conv2dTransposeGradInferSpmd")
def conv_transpose(
    x: TensorSpec,
    filter: TensorSpec,
    /,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    output_padding: Sequence[int],
    output_size: Sequence[int],
    padding_algorithm: str,
    dilations: Sequence[int],
    groups: int,
    data_format: str,
) -> Notation:
    # These kernels know one name for channels last, whatever the rank.
    layout = "NCHW" if data_format.upper() == "NDHWC" else data_format
    sizes, kernel = _geometry(x, filter, layout)
    for name, given in ("output_padding", output_padding), ("output_size", output_size):
        if len(given) not in (0, len(sizes)):
            raise SpmdError(f"{name} needs {len(sizes)} numbers or none, not {given}")
        check_ints(name, given, lowest=0)
    slid = windows(sizes, kernel, strides, paddings, dilations, padding_algorithm)
    extras = output_padding or [0] * len(sizes)
    axes = [_spread(w, extra, padding_algorithm) for w, extra in zip(slid, extras)]
    for size, window in zip(output_size, slid):
        least = _spread(window, 0, padding_algorithm).size
        if least >= 0 and not least <= size < least + window.stride:
            most = least + window.stride - 1
            raise SpmdError(f"output_size takes from {least} to {most}, not {size}")
    spatial = spatial_terms(map(Axis, output_size) if output_size else axes, True)
    return _grouped(spatial, len(sizes), groups, layout, is_transposed=True)


def _geometry(
    x: TensorSpec, filter: TensorSpec, data_format: str
) -> tuple[Sequence[int], Sequence[int]]:
    sizes = image_sizes(x, data_format)
    check_rank("filter", filter, x.ndim)
    return sizes, filter.shape[2:]


def _spread(window: Window, extra: int, algorithm: str) -> Axis:
    size, extent, stride, padding, _ = window
    if size < 0 or extent < 0:
        return Axis(-1)
    length = (size - 1) * stride + extent - padding + extra
    if length < 0:
        raise SpmdError(f"a padding of {padding} is more than the whole output")
    is_tiled = not extra and (algorithm != "SAME" or stride == 1)
    return Axis(length, window.tile if is_tiled else 0)


def _grouped(
    spatial: Spatial, count: int, groups: int, layout: str, is_transposed: bool
) -> Notation:
    """The filter's first dimension spans the groups, and its second lies within one."""
    check_ints("groups", groups, lowest=1)
    g, c, o = ("g", "(gc)", "(go)") if groups > 1 else ("", "c", "o")
    filter = (c + "o" if is_transposed else o + "c") + "_" * count
    return notation(
        [image(layout, c, spatial.source), filter],
        [image(layout, o, spatial.target)],
        sizes=spatial.sizes | dict.fromkeys(g, groups),
        reduce={"c": "sum"},
        nonempty=g + "co" + spatial.tiled,  # the kernels mishandle empty channels
        linear="x*filter",
        halo=spatial.halo,
        local=(lambda piece: {"groups": piece.size("g")}) if g else None,
    )
