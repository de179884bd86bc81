"""Norms of vectors and matrices, and the ops that rescale by one."""

from __future__ import annotations

import math
from collections.abc import Sequence

from spmd import Notation, TensorSpec, notation, rule

from ._terms import along, reduction_terms

# How the norms of the pieces make the whole one. Every other order takes a root.
_COMBINED = {0: "sum", 1: "sum", math.inf: "max", -math.inf: "min"}


@rule("PNormInferSpmd")
def p_norm(
    x: TensorSpec, /, *, porder: float, axis: int, keepdim: bool, asvector: bool
) -> Notation:
    dims, out, gone = reduction_terms(x.ndim, () if asvector else [axis], keepdim)
    return notation(f"{dims}->{out}", reduce=_pending(gone, porder))


@rule("PNormGradInferSpmd")
def p_norm_grad(
    x: TensorSpec, /, *, porder: float, axis: int, keepdim: bool, asvector: bool
) -> Notation:
    """Once the whole norm is known, each element's gradient needs no other element.

    Declines to cut the axis of an infinite order, where a kernel may count the ties.
    """
    dims, out, gone = reduction_terms(x.ndim, () if asvector else [axis], keepdim)
    whole = gone if math.isinf(porder) else ""
    return notation(f"{dims},{out},{out}->{dims}", whole=whole, linear="2", as_is=True)


@rule("FrobeniusNormInferSpmd")
def frobenius_norm(
    x: TensorSpec, /, *, axis: Sequence[int], keep_dim: bool, reduce_all: bool
) -> Notation:
    dims, out, _ = reduction_terms(x.ndim, () if reduce_all else axis, keep_dim)
    return notation(f"{dims}->{out}")


@rule("FrobeniusNormGradInferSpmd")
def frobenius_norm_grad(
    x: TensorSpec, /, *, axis: Sequence[int], keep_dim: bool, reduce_all: bool
) -> Notation:
    dims, out, _ = reduction_terms(x.ndim, () if reduce_all else axis, keep_dim)
    return notation(f"{dims},{out},{out}->{dims}", linear="2", as_is=True)


@rule("SquaredL2NormInferSpmd", "SquaredL2NormGradInferSpmd")
def squared_l2_norm(x: TensorSpec, /) -> Notation:
    return notation("...->1", reduce={"...": "sum"})


@rule("L1NormInferSpmd", "L1NormGradInferSpmd")
def l1_norm(x: TensorSpec, /) -> Notation:
    return notation("...->", reduce={"...": "sum"})


@rule("DistInferSpmd")
def dist(x: TensorSpec, y: TensorSpec, /, *, p: float) -> Notation:
    return notation("...,...->", reduce=_pending("...", p))


@rule("DistGradInferSpmd")
def dist_grad(x: TensorSpec, y: TensorSpec, /, *, p: float) -> Notation:
    """Given the whole distance, the gradient is placed as that of a sum is.

    Declines to cut anything for an infinite order, where a kernel may count the ties.
    """
    return notation("...,...->", reduce={} if math.isinf(p) else {"...": "sum"})


@rule("NormInferSpmd", "NormGradInferSpmd")
def norm(x: TensorSpec, /, *, axis: int, is_test: bool) -> Notation:
    dims, lengths, gone = reduction_terms(x.ndim, [axis], True)
    return notation(f"{dims}->{dims},{'-' if is_test else lengths}", whole=gone)


@rule("RenormInferSpmd", "RenormGradInferSpmd")
def renorm(x: TensorSpec, /, *, axis: int) -> Notation:
    """Each slice along ``axis`` is scaled by its own norm."""
    dims = along(x.ndim, axis, "K")
    return notation(f"{dims}->{dims}", shard="K" if x.ndim else "")


def _pending(factors: str, order: float) -> dict[str, str]:
    return {factors: _COMBINED[order]} if order in _COMBINED else {}
