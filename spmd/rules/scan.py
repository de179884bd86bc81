"""Running totals along one axis, which stays whole."""

from __future__ import annotations

from spmd import Notation, TensorSpec, letters, normalize_axis, notation, rule

from ._terms import reduction_terms


@rule("CumSumInferSpmdDynamic", "CumSumGradInferSpmd")
def cumsum(x: TensorSpec, /, *, axis: int, flatten: bool) -> Notation:
    dims, out, whole = _terms(x, axis, flatten)
    return notation(f"{dims}->{out}", whole=whole, linear="0")


@rule("CumProdInferSpmd", "CumProdGradInferSpmd")
def cumprod(x: TensorSpec, /, *, dim: int) -> Notation:
    """Declines to pass a pending sum through a scalar, which alone would allow it."""
    dims, out, whole = _terms(x, dim)
    return notation(f"{dims}->{out}", whole=whole, linear="0", kinds=["prod"])


@rule("LogCumSumExpInferSpmd", "LogCumSumExpGradInferSpmd")
def logcumsumexp(x: TensorSpec, /, *, axis: int, flatten: bool) -> Notation:
    """Declines to pass a pending sum through a scalar, which alone would allow it."""
    dims, out, whole = _terms(x, axis, flatten)
    return notation(f"{dims}->{out}", whole=whole)


@rule("CummaxInferSpmd", "CummaxGradInferSpmd")
@rule("CumminInferSpmd", "CumminGradInferSpmd")
def running_extreme(x: TensorSpec, /, *, axis: int) -> Notation:
    """Declines to scatter pieces of the gradient into a full-size pending sum."""
    dims, out, whole = _terms(x, axis)
    return notation(f"{dims}->{out},{out}", whole=whole)


def _terms(x: TensorSpec, axis: int, flatten: bool = False) -> tuple[str, str, str]:
    """The input's term, the output's, and the factors that the scan runs over."""
    if flatten:
        normalize_axis(axis, x.ndim)
        dims = letters(x.ndim)
        return dims, f"({dims})" if dims else "1", dims
    dims, _, scanned = reduction_terms(x.ndim, [axis], False)
    return dims, dims, scanned
