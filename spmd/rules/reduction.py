"""Ops that reduce some dimensions away."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, Piece, SpmdError, TensorSpec, letters, notation, rule
from spmd.core.spec import KINDS

from ._checks import check_choice, check_lowest_rank
from ._terms import WIDE_DTYPES, normalize_axes, reduction_terms, stretched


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
    dims, out, gone = reduction_terms(x.ndim, () if reduce_all else axis, keepdim)
    return notation(
        f"{dims}->{out}",
        reduce={gone: "any" if dtype == "bool" else "sum"},
        linear="0" if dtype in WIDE_DTYPES else "",
    )


@rule("NumelInferSpmd")
def numel(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "sum"}, shape_only=[0])


@rule("ReductionMeanInferSpmdDynamic", "ReductionMeanGradInferSpmd")
def mean(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool = False
) -> Notation:
    """A spec has no dtype. This holds for floats: on integers each device would round."""
    dims, out, gone = reduction_terms(x.ndim, () if reduce_all else axis, keepdim)
    return notation(f"{dims}->{out}", reduce={gone: "avg"}, linear="0")


@rule("MeanAllInferSpmd", "MeanAllGradInferSpmd")
def mean_all(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "avg"}, linear="0")


@rule("ReductionMaxInferSpmdDynamic")
def max_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("max", x, axis, keepdim)


@rule("ReductionMinInferSpmd")
def min_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("min", x, axis, keepdim)


@rule("ReductionAllInferSpmdDynamic")
def all_(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    return _fold("all", x, axis, keepdim)


@rule("ReductionAnyInferSpmd")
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
    """Sound for any reduction: a mean counts its elements, and a maximum its ties."""
    dims, out, _ = reduction_terms(x.ndim, () if reduce_all else axis, keepdim)
    return notation(f"{dims}->{out}")


@rule("ReductionProdGradInferSpmd")
def prod_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    """Declines to cut a reduced axis: the gradient at a zero needs the other factors."""
    return reduction_grad(x, axis=axis, keepdim=keepdim, reduce_all=reduce_all)


@rule("ArgMaxInferSpmdDynamic")
def argmax(x: TensorSpec, /, *, axis: int, keepdims: bool, flatten: bool) -> Notation:
    dims, out, _ = reduction_terms(x.ndim, () if flatten else [axis], keepdims)
    return notation(f"{dims}->{out}", shape_only=() if dims else [0])


@rule("LogSumExpInferSpmd")
def logsumexp(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    dims, out, _ = reduction_terms(x.ndim, () if reduce_all else axis, keepdim)
    return notation(f"{dims}->{out}", linear="" if dims else "0")


@rule("LogSumExpGradInferSpmd")
def logsumexp_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, reduce_all: bool
) -> Notation:
    """Once the whole result is known, each element's gradient needs no other element."""
    dims, out, _ = reduction_terms(x.ndim, () if reduce_all else axis, keepdim)
    return notation(f"{dims},{out},{out}->{dims}", linear="2", as_is=True)


@rule("NanMedianInferSpmd", "NanMedianGradInferSpmd")
def nanmedian(
    x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool, mode: str
) -> Notation:
    check_choice("mode", mode, ("avg", "min"))
    dims, out, _ = reduction_terms(x.ndim, axis, keepdim)
    return notation(f"{dims}->{out},{out}{'2' if mode == 'avg' else ''}")


@rule("TraceInferSpmd", "TraceGradInferSpmd")
def trace(x: TensorSpec, /, *, offset: int, axis1: int, axis2: int) -> Notation:
    """Each device sums the stretch of the diagonal that crosses its block."""
    check_lowest_rank("x", x, 2)
    dims, out, gone = reduction_terms(x.ndim, [axis1, axis2], False)
    row, column = (dims[axis] for axis in normalize_axes([axis1, axis2], x.ndim))

    def local(piece: Piece) -> dict[str, int]:
        shift = piece.start(row) - piece.start(column)
        return {"offset": offset + shift} if shift else {}

    return notation(
        f"{dims}->{out}", reduce={gone: "sum"}, nonempty=gone, linear="0", local=local
    )


@rule("ReduceAsInferSpmd", "ReduceAsGradInferSpmd")
def reduce_as(x: TensorSpec, target: TensorSpec, /) -> Notation:
    if target.ndim > x.ndim:
        raise SpmdError(f"target has rank {target.ndim}, but x only {x.ndim}")
    dims = letters(x.ndim)
    out = stretched(target, dims)
    gone = "".join([dim for dim in dims if dim not in out])
    return notation(
        f"{dims},{out}->{out}", reduce={gone: "sum"}, linear="0", shape_only=[1]
    )


def _fold(kind: str, x: TensorSpec, axis: Sequence[int], keepdim: bool) -> Notation:
    """The reduction ``kind`` itself, which commutes with a pending one of that kind."""
    dims, out, gone = reduction_terms(x.ndim, axis, keepdim)
    kinds = [kind] if gone or kind in ("all", "any") else KINDS  # a scalar is copied
    return notation(f"{dims}->{out}", reduce={gone: kind}, linear="0", kinds=kinds)
