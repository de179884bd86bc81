"""Activations that have a weight, or that combine several elements."""

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import along, check_choice, check_ints, check_rank


@rule("PreluInferSpmd", "PreluGradInferSpmd")
def prelu(
    x: TensorSpec, alpha: TensorSpec, /, *, data_format: str, mode: str
) -> Notation:
    check_choice("mode", mode, ("all", "channel", "element"))
    dims = letters(x.ndim)
    if mode == "all":
        slopes = "1" * alpha.ndim
    elif mode == "element":
        slopes = "1" + dims[1:] if dims else ""
    else:
        slopes = _vector(alpha, _channel(x, data_format))
    return notation([dims, slopes], [dims])


@rule("AffineChannelInferSpmd", "AffineChannelGradInferSpmd")
def affine_channel(
    x: TensorSpec, scale: TensorSpec, bias: TensorSpec, /, *, data_layout: str
) -> Notation:
    """The default layout has channels last. The kernels divide by the batch's size."""
    dims = letters(x.ndim)
    channel = _channel(x, "NHWC" if data_layout == "AnyLayout" else data_layout)
    others = dims.replace(channel, "")
    return notation(
        [dims, channel, channel], [dims], linear="x*scale+bias", nonempty=others
    )


@rule("MaxoutInferSpmd", "MaxoutGradInferSpmd")
def maxout(x: TensorSpec, /, *, groups: int, axis: int) -> Notation:
    check_ints("groups", groups, lowest=1)
    check_choice("axis", axis, (1, 3, -1))
    return notation(
        [along(4, axis, "(CG)")], [along(4, axis, "C")], sizes={"G": groups}
    )


@rule("SwiGLUInferSpmd", "SwiGLUGradInferSpmd")
def swiglu(x: TensorSpec, y: TensorSpec | None, /) -> Notation:
    """Without ``y`` the kernel halves the last dimension, which must then be whole."""
    if y is None:
        return notation("...(Hk),_->...k", sizes={"H": 2}, whole="k")
    dims = letters(x.ndim)
    return notation([dims, dims], [dims], linear="y")


def _channel(x: TensorSpec, data_format: str) -> str:
    check_choice("the layout", data_format, ("NCHW", "NHWC"))
    check_rank("x", x, lowest=2)
    return letters(x.ndim)[1 if data_format == "NCHW" else -1]


def _vector(tensor: TensorSpec, label: str) -> str:
    """The term of a vector that may be padded with dimensions of size 1."""
    at = next((i for i, size in enumerate(tensor.shape) if size != 1), 0)
    return "1" * at + label + "1" * (tensor.ndim - at - 1)
