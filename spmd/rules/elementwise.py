"""Ops that treat each element alone."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.core.spec import KINDS, LINEAR_KINDS

from ._terms import WIDE_DTYPES


@rule("ElementwiseUnaryInferSpmd", "ClipInferSpmd")
def unary(x: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("ElementwiseUnaryGradInferSpmd", "ClipGradInferSpmd", "PowGradInferSpmd")
def unary_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("ClassifyFloatInferSpmd")
def classify(x: TensorSpec, /) -> Notation:
    """Declines pending sums: finite shares may overflow, and infinite ones make a NaN."""
    return notation("...->...")


@rule("LinearUnaryInferSpmd")
def linear_unary(x: TensorSpec, /) -> Notation:
    """A spec has no dtype. ``div_scale`` is linear on floats, but rounds integers."""
    return notation("...->...", linear="0")


@rule("AssignInferSpmd")
def assign(x: TensorSpec, /) -> Notation:
    return notation("...->...", linear="0", kinds=KINDS)


@rule("AssignOutInferSpmd")
def assign_out(x: TensorSpec, output: TensorSpec, /) -> Notation:
    """The kernel resizes ``output``, so one of another shape has no say.

    Declines to leave ``output`` pending where ``x`` is cut, as it becomes the result.
    """
    dims = letters(x.ndim)
    old = dims if output.shape == x.shape else "_" * output.ndim
    return notation(f"{dims},{old}->{dims}", linear="0", kinds=KINDS, shape_only=[1])


@rule("AssignOutGradInferSpmd", "LabelSmoothGradInferSpmd")
def first_of_two_grad(out_grad: TensorSpec, /) -> Notation:
    """The second input has no gradient, and no part in the first's."""
    return notation("...,_->...")


@rule("ScaleInferSpmd")
def scale(x: TensorSpec, /, *, bias: float) -> Notation:
    """A sum would count the bias once per device; an average does not."""
    return notation("...->...", linear="0", kinds=["avg"] if bias else LINEAR_KINDS)


@rule("IncrementInferSpmd")
def increment(x: TensorSpec, /, *, value: float) -> Notation:
    if any(size not in (1, -1) for size in x.shape):
        raise SpmdError(f"x must have one element, but has shape {x.shape}")
    ones, kinds = "1" * x.ndim, ["avg"] if value else LINEAR_KINDS
    return notation(f"{ones}->{ones}", linear="0", kinds=kinds)


@rule("PowInferSpmd")
def power(x: TensorSpec, /, *, y: float) -> Notation:
    return notation("...->...", linear="0" if y == 1 else "")


@rule("ShardIndexInferSpmd")
def shard_index(input: TensorSpec, /) -> Notation:
    return notation("...a1->...a1")


@rule("ElementwiseBinaryInferSpmd", "ElementwiseBinaryGradInferSpmd")
def binary(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis)


@rule("SameShapeBinaryInferSpmd", "SameShapeBinaryGradInferSpmd")
def same_shape_binary(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """For kernels that do not broadcast."""
    dims = letters(x.ndim)
    return notation(f"{dims},{dims}->{dims}")


@rule("AddInferSpmd", "AddGradInferSpmd")
def add(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0+1")


@rule("AddNInferSpmd", "AddNGradInferSpmd")
def add_n(inputs: Sequence[TensorSpec], /) -> Notation:
    dims = letters(inputs[0].ndim)
    return notation(f"*{dims}->{dims}", linear="0")


@rule("MultiplyInferSpmd", "MultiplyGradInferSpmd")
def multiply(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0*1")


@rule("DivideInferSpmd", "DivideGradInferSpmd")
def divide(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0")


@rule("WhereInferSpmd", "WhereGradInferSpmd")
def where(condition: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="1+2")


@rule("LerpInferSpmd", "LerpGradInferSpmd")
def lerp(x: TensorSpec, y: TensorSpec, weight: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="0+1")


@rule("CastInferSpmd")
def cast(x: TensorSpec, /, *, dtype: str | None) -> Notation:
    return notation("...->...", linear="0" if dtype in WIDE_DTYPES else "")


@rule("CastGradInferSpmd")
def cast_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...->...", linear="0")


@rule("FullLikeInferSpmd")
def full_like(x: TensorSpec, /) -> Notation:
    return notation("...->...", shape_only=[0])


def _broadcast(x: TensorSpec, y: TensorSpec, axis: int, linear: str = "") -> Notation:
    """With an ``axis``, the lower rank lines up there, and not at the end."""
    if axis == -1 or x.ndim == y.ndim:
        return notation("...,...->...", linear=linear)
    low, high = sorted((x.ndim, y.ndim))
    if not 0 <= axis <= high - low:
        raise SpmdError(f"axis {axis} is out of range for ranks {x.ndim} and {y.ndim}")
    out, short = letters(high), letters(low, axis)
    terms = f"{out},{short}" if x.ndim == high else f"{short},{out}"
    return notation(f"{terms}->{out}", broadcast=True, linear=linear)
