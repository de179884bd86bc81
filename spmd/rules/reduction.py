"""Ops that reduce some dimensions away."""

from collections.abc import Sequence

from spmd import Notation, Piece, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import (
    KINDS,
    WIDE_DTYPES,
    check_choice,
    check_rank,
    normalize_axes,
    reduced,
    stretched,
)


@rule("ReductionSumInferSpmdDynamic", "ReductionSumGradInferSpmd")
def sum_(
    x: TensorSpec,
    /,
    *,
    axis: Sequence[int],
    keepdim: bool,
    dtype: str | None = None,
    reduce_all: bool = False,
) -> Notation:
    dims, out, gone = reduced(x.ndim, () if reduce_all else axis, keepdim)
    return notation(
        [dims],
        [out],
        reduce={gone: "any" if dtype == "bool" else "sum"},
        linear="x" if dtype in WIDE_DTYPES else "",
    )


@rule("NumelInferSpmd")
def numel(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "sum"}, shape_only=["x"])


@rule("ReductionMeanInferSpmdDynamic", "ReductionMeanGradInferSpmd")
def mean(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool = False
) -> Notation:
    """A spec has no dtype. This holds for floats: on integers each device would round."""
    dims, out, gone = reduced(x.ndim, () if reduce_all else axis, keepdim)
    return notation([dims], [out], reduce={gone: "avg"}, linear="x")


@rule("MeanAllInferSpmd", "MeanAllGradInferSpmd")
def mean_all(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "avg"}, linear="x")


@rule("ReductionMaxInferSpmdDynamic")
def max_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("max", x, axis, keepdim)


@rule("ReductionMinInferSpmd", "ReductionMinInferSpmdDynamic")
def min_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("min", x, axis, keepdim)


@rule("ReductionAllInferSpmdDynamic")
def all_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("all", x, axis, keepdim)


@rule("ReductionAnyInferSpmd", "ReductionAnyInferSpmdDynamic")
def any_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("any", x, axis, keepdim)


@rule("ReductionProdInferSpmd")
def prod(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    return _fold("prod", x, () if reduce_all else axis, keepdim)


@rule("ReductionGradInferSpmd")
def reduction_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool = False
) -> Notation:
    """Reduced axes stay whole, since a mean counts its elements, and a maximum its ties."""
    dims, out, _ = reduced(x.ndim, () if reduce_all else axis, keepdim)
    return notation([dims], [out])


@rule(
    "ReductionProdGradInferSpmd",
    declines="A reduced axis is not split: the gradient at a zero needs all the rest.",
)
def prod_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    return reduction_grad(x, axis=axis, keepdim=keepdim, reduce_all=reduce_all)


@rule("ArgMaxInferSpmdDynamic", "ArgMinInferSpmdDynamic")
def argmax(x: TensorSpec, /, *, axis: int, keepdims: bool, flatten: bool) -> Notation:
    dims, out, _ = reduced(x.ndim, () if flatten else [axis], keepdims)
    if not dims:  # along an axis, a scalar counts as a vector of one element
        return notation(
            [""], ["1" if keepdims and not flatten else ""], shape_only=["x"]
        )
    return notation([dims], [out])


@rule("LogSumExpInferSpmd")
def logsumexp(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    dims, out = _summed_in_logarithms(x, axis, keepdim, reduce_all)
    gone = "".join(dim for dim in dims if dim not in out)
    merge = {gone: {0: "logsumexp"}} if gone else {}
    return notation([dims], [out], linear="" if dims else "x", merge=merge)


@rule("LogSumExpGradInferSpmd")
def logsumexp_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    """Once the whole result is known, each element's gradient needs no other element."""
    dims, out = _summed_in_logarithms(x, axis, keepdim, reduce_all)
    inputs = {"x": dims, "out": out, "out_grad": out}
    return notation(inputs, [dims], linear="out_grad", as_is=True)


@rule("NanMedianInferSpmd", "NanMedianGradInferSpmd")
def nanmedian(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, mode: str
) -> Notation:
    check_choice("mode", mode, ("avg", "min"))
    dims, out, _ = reduced(x.ndim, axis, keepdim)
    return notation([dims], [out, out + "2" if mode == "avg" else out])


@rule("TraceInferSpmd", "TraceGradInferSpmd")
def trace(x: TensorSpec, /, *, offset: int, axis1: int, axis2: int) -> Notation:
    """Each device sums the stretch of the diagonal that crosses its block."""
    check_rank("x", x, lowest=2)
    dims, out, gone = reduced(x.ndim, [axis1, axis2], False)
    row, column = (dims[axis] for axis in normalize_axes([axis1, axis2], x.ndim))

    def local(piece: Piece) -> dict[str, int]:
        shift = piece.start(row) - piece.start(column)
        return {"offset": offset + shift} if shift else {}

    return notation(
        [dims], [out], reduce={gone: "sum"}, nonempty=gone, linear="x", local=local
    )


@rule("ReduceAsInferSpmd", "ReduceAsGradInferSpmd")
def reduce_as(x: TensorSpec, target: TensorSpec, /) -> Notation:
    if target.ndim > x.ndim:
        raise SpmdError(f"target has rank {target.ndim}, but x only {x.ndim}")
    dims = letters(x.ndim)
    out = stretched(target, dims)
    summed = {dim: "sum" for dim in dims if dim not in out}
    return notation(
        [dims, out], [out], reduce=summed, linear="x", shape_only=["target"]
    )


def _fold(kind: str, x: TensorSpec, axis: Sequence[int], keepdim: bool) -> Notation:
    """Describe a reduction of this ``kind``, which commutes with a partial of that kind."""
    dims, out, gone = reduced(x.ndim, axis, keepdim)
    kinds = [kind] if gone or kind in ("all", "any") else KINDS  # a scalar is copied
    return notation([dims], [out], reduce={gone: kind}, linear="x", kinds=kinds)


def _summed_in_logarithms(
    x: TensorSpec, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> tuple[str, str]:
    """The terms of logsumexp, whose kernel shapes its output by ``axis`` alone."""
    dims, out, gone = reduced(x.ndim, axis, keepdim)
    if reduce_all and gone != dims:
        raise SpmdError(
            f"reduce_all is set, but axis {list(axis)} leaves some dimensions"
        )
    return dims, out
