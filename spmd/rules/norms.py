"""Norms of vectors and matrices, and the ops that rescale by one."""

import math
from collections.abc import Sequence

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import reduced

# How the norms of the pieces make the whole one. Every other order takes a root.
_COMBINED = {0: "sum", 1: "sum", math.inf: "max", -math.inf: "min"}
_TIES = "What an infinite order reduces is not split: a kernel may count the ties."


@rule("PNormInferSpmd")
def p_norm(
    x: TensorSpec, /, *, porder: float, axis: int, keepdim: bool, asvector: bool
) -> Notation:
    dims, out, gone = reduced(x.ndim, () if asvector else [axis], keepdim)
    return notation([dims], [out], reduce=_pending(gone, porder))


@rule("PNormGradInferSpmd", declines=_TIES)
def p_norm_grad(
    x: TensorSpec, /, *, porder: float, axis: int, keepdim: bool, asvector: bool
) -> Notation:
    """Once the whole norm is known, each element's gradient needs no other element."""
    dims, out, gone = reduced(x.ndim, () if asvector else [axis], keepdim)
    whole = gone if math.isinf(porder) else ""
    inputs = {"x": dims, "out": out, "out_grad": out}
    return notation(inputs, [dims], whole=whole, linear="out_grad", as_is=True)


@rule("FrobeniusNormInferSpmd")
def frobenius_norm(
    x: TensorSpec, /, *, axis: Sequence[int], keep_dim: bool, reduce_all: bool
) -> Notation:
    dims, out, _ = reduced(x.ndim, () if reduce_all else axis, keep_dim)
    return notation([dims], [out])


@rule("FrobeniusNormGradInferSpmd")
def frobenius_norm_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keep_dim: bool, reduce_all: bool
) -> Notation:
    dims, out, _ = reduced(x.ndim, () if reduce_all else axis, keep_dim)
    inputs = {"x": dims, "out": out, "out_grad": out}
    return notation(inputs, [dims], linear="out_grad", as_is=True)


@rule("SquaredL2NormInferSpmd", "SquaredL2NormGradInferSpmd")
def squared_l2_norm(x: TensorSpec, /) -> Notation:
    return notation("...->1", reduce={"...": "sum"})


@rule("L1NormInferSpmd", "L1NormGradInferSpmd")
def l1_norm(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "sum"})


@rule("DistInferSpmd")
def dist(x: TensorSpec, y: TensorSpec, /, *, p: float) -> Notation:
    return notation("...,...->", reduce=_pending("...", p))


@rule("DistGradInferSpmd", declines=_TIES)
def dist_grad(x: TensorSpec, y: TensorSpec, /, *, p: float) -> Notation:
    """Given the whole distance, the gradient is placed as that of a sum is."""
    return notation("...,...->", reduce={} if math.isinf(p) else {"...": "sum"})


@rule("NormInferSpmd", "NormGradInferSpmd")
def norm(x: TensorSpec, /, *, axis: int, is_test: bool) -> Notation:
    dims, lengths, gone = reduced(x.ndim, [axis], True)
    return notation([dims], [dims, None if is_test else lengths], whole=gone)


@rule("RenormInferSpmd", "RenormGradInferSpmd")
def renorm(x: TensorSpec, /, *, axis: int) -> Notation:
    """Each slice along ``axis`` is scaled by its own norm."""
    dims, _, slices = reduced(x.ndim, [axis], False)
    return notation([dims], [dims], shard=slices)


def _pending(factors: str, order: float) -> dict[str, str]:
    return {factors: _COMBINED[order]} if order in _COMBINED else {}
