"""Running totals along one axis, which stays whole."""

from spmd import Notation, TensorSpec, letters, normalize_axis, notation, rule
from spmd.terms import reduced

_SCALAR = "Only a scalar would let a partial sum pass."


@rule("CumSumInferSpmdDynamic", "CumSumGradInferSpmd")
def cumsum(x: TensorSpec, /, *, axis: int, flatten: bool) -> Notation:
    dims, out, whole = _terms(x, axis, flatten)
    return notation([dims], [out], whole=whole, linear="x")


@rule("CumProdInferSpmd", "CumProdGradInferSpmd", declines=_SCALAR)
def cumprod(x: TensorSpec, /, *, dim: int) -> Notation:
    dims, out, whole = _terms(x, dim)
    return notation([dims], [out], whole=whole, linear="x", kinds=["prod"])


@rule("LogCumSumExpInferSpmd", "LogCumSumExpGradInferSpmd", declines=_SCALAR)
def logcumsumexp(x: TensorSpec, /, *, axis: int, flatten: bool) -> Notation:
    dims, out, whole = _terms(x, axis, flatten)
    return notation([dims], [out], whole=whole)


@rule("CummaxInferSpmd", "CummaxGradInferSpmd")
@rule(
    "CumminInferSpmd",
    "CumminGradInferSpmd",
    declines="Shards of the gradient are not scattered into a full-size partial sum.",
)
def running_extreme(x: TensorSpec, /, *, axis: int) -> Notation:
    dims, out, whole = _terms(x, axis)
    return notation([dims], [out, out], whole=whole)


def _terms(x: TensorSpec, axis: int, flatten: bool = False) -> tuple[str, str, str]:
    """The input's term, the output's, and the factors that the scan runs over."""
    if flatten:
        normalize_axis(axis, x.ndim)
        dims = letters(x.ndim)
        return dims, f"({dims})" if dims else "1", dims
    dims, _, scanned = reduced(x.ndim, [axis], False)
    return dims, dims, scanned
