"""Ops that reduce some dimensions away."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, TensorSpec, notation, rule

from ._terms import WIDE_DTYPES, reduction_terms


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
