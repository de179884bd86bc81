"""Ops that treat each element alone."""

from __future__ import annotations

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule

from ._terms import WIDE_DTYPES


@rule("ElementwiseUnaryInferSpmd")
def unary(x: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("ElementwiseUnaryGradInferSpmd")
def unary_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...->...")


@rule("ElementwiseBinaryInferSpmd", "ElementwiseBinaryGradInferSpmd")
def binary(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis)


@rule("AddInferSpmd", "AddGradInferSpmd")
def add(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0+1")


@rule("MultiplyInferSpmd", "MultiplyGradInferSpmd")
def multiply(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0*1")


@rule("DivideInferSpmd", "DivideGradInferSpmd")
def divide(x: TensorSpec, y: TensorSpec, /, *, axis: int = -1) -> Notation:
    return _broadcast(x, y, axis, linear="0")


@rule("WhereInferSpmd", "WhereGradInferSpmd")
def where(condition: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="1+2")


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
