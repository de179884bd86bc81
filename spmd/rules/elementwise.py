"""Ops that treat each element alone."""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, WIDE_DTYPES


@rule("ElementwiseUnaryInferSpmd", "ClipInferSpmd")
@rule("CeluInfoSpmd", "EluInfoSpmd", "GeluInferSpmd", "LogitInfoSpmd", "MishInfoSpmd")
@rule("RoundInfoSpmd", "SeluInfoSpmd", "SoftplusInfoSpmd", "SoftshrinkInfoSpmd")
@rule("StanhInfoSpmd", "ThresholdedReluInfoSpmd")
def unary(x: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("ElementwiseUnaryGradInferSpmd", "ClipGradInferSpmd", "PowGradInferSpmd")
@rule("CeluGradInfoSpmd", "EluGradInfoSpmd", "GeluGradInferSpmd", "LogitGradInfoSpmd")
@rule("MishGradInfoSpmd", "SeluGradInfoSpmd", "SoftplusGradInfoSpmd")
@rule("SoftshrinkGradInfoSpmd", "StanhGradInfoSpmd", "ThresholdedReluGradInfoSpmd")
def unary_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule(
    "ClassifyFloatInferSpmd",
    declines="Finite shares of a partial sum may overflow, and infinite ones make a NaN.",
)
def classify(x: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("LinearUnaryInferSpmd", "DivScaleInferSpmd")
def linear_unary(x: TensorSpec, /) -> Notation:
    """A spec has no dtype. ``div_scale`` is linear on floats, but rounds integers."""
    return notation("...->...", linear="x")


@rule("AssignInferSpmd")
def assign(x: TensorSpec, /) -> Notation:
    return notation("...->...", linear="x", kinds=KINDS)


@rule(
    "AssignOutInferSpmd",
    declines="output becomes the result, so it is not left partial where x is split.",
)
def assign_out(x: TensorSpec, output: TensorSpec, /) -> Notation:
    """The kernel resizes ``output``, unless a shard of ``x`` happens to have its shape."""
    dims, is_written = letters(x.ndim), output.shape == x.shape
    may_match = not is_written and output.ndim == x.ndim and 0 not in output.shape
    return notation(
        [dims, dims if is_written else "_" * output.ndim],
        [dims],
        whole=dims if may_match else "",
        linear="x",
        kinds=KINDS,
        shape_only=["output"],
        mutates=["output"] if is_written else (),
    )


@rule("AssignOutGradInferSpmd", "LabelSmoothGradInferSpmd")
def first_of_two_grad(out_grad: TensorSpec, /) -> Notation:
    """The second input has no gradient, and the first's does not read it."""
    return notation("...,_->...")


@rule("ScaleInferSpmd")
def scale(x: TensorSpec, /, *, bias: float) -> Notation:
    """A sum would count the bias once per device; an average does not."""
    return notation("...->...", linear="x", kinds=["avg"] if bias else ["sum", "avg"])


@rule("IncrementInferSpmd")
def increment(x: TensorSpec, /, *, value: float) -> Notation:
    if any(size not in (1, -1) for size in x.shape):
        raise SpmdError(f"x must have one element, but has shape {x.shape}")
    ones, kinds = "1" * x.ndim, ["avg"] if value else ["sum", "avg"]
    return notation([ones], [ones], linear="x", kinds=kinds)


@rule("PowInferSpmd")
def power(x: TensorSpec, /, *, y: float) -> Notation:
    return notation("...->...", linear="x" if y == 1 else "")


@rule("ShardIndexInferSpmd")
def shard_index(input: TensorSpec, /) -> Notation:
    return notation("...a1->...a1")


@rule("ElementwiseBinaryInferSpmd", "ElementwiseBinaryGradInferSpmd")
def binary(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis)


@rule(
    "NextAfterInferSpmd",
    declines="A partial x would be stepped once on each device, which rounding hides.",
)
def next_after(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...,...->...")


@rule("SameShapeBinaryInferSpmd", "SameShapeBinaryGradInferSpmd")
def same_shape_binary(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """The kernels of these ops do not broadcast."""
    dims = letters(x.ndim)
    return notation([dims, dims], [dims])


@rule("AddInferSpmd", "AddGradInferSpmd")
def add(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="x+y")


@rule(
    "AddDoubleGradInferSpmd",
    declines="The result is split only as the gradients given are.",
)
def add_double_grad(
    y: TensorSpec, grad_out: TensorSpec, x: TensorSpec | None, /, *, axis: int = -1
) -> Notation:
    """Only an optional gradient has the shape of x. Without it the output's will do."""
    return _broadcast(x or grad_out, y, axis, linear="0+1")


@rule("AddNInferSpmd", "AddNGradInferSpmd")
def add_n(inputs: Sequence[TensorSpec], /) -> Notation:
    dims = letters(inputs[0].ndim)
    return notation(["*" + dims], [dims], linear="inputs")


@rule("MultiplyInferSpmd", "MultiplyGradInferSpmd")
@rule("ElementwiseBinaryWithPartialInferSpmd")
def multiply(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="x*y")


@rule("DivideInferSpmd", "DivideGradInferSpmd")
def divide(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="x")


@rule("WhereInferSpmd", "WhereGradInferSpmd")
def where(condition: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="x+y")


@rule("LerpInferSpmd", "LerpGradInferSpmd")
def lerp(x: TensorSpec, y: TensorSpec, weight: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="x+y")


@rule("CastInferSpmd")
def cast(x: TensorSpec, /, *, dtype: str | None) -> Notation:
    return notation("...->...", linear="x" if dtype in WIDE_DTYPES else "")


@rule("CastGradInferSpmd")
def cast_grad(out_grad: TensorSpec, /) -> Notation:
    return notation({"x": "..."}, {"out": "..."}, linear="x")


@rule("FullLikeInferSpmd", "EmptyLikeInferSpmd")
def full_like(x: TensorSpec, /) -> Notation:
    return notation("...->...", shape_only=["x"])


def _broadcast(x: TensorSpec, y: TensorSpec, axis: int, linear: str = "") -> Notation:
    """With an ``axis``, the lower rank lines up there, and not at the end."""
    if axis == -1 or x.ndim == y.ndim:
        return notation("...,...->...", linear=linear)
    low, high = sorted((x.ndim, y.ndim))
    if not 0 <= axis <= high - low:
        raise SpmdError(f"axis {axis} is out of range for ranks {x.ndim} and {y.ndim}")
    out, short = letters(high), letters(low, axis)
    inputs = [out, short] if x.ndim == high else [short, out]
    return notation(inputs, [out], broadcast=True, linear=linear)
