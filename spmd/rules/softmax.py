"""Ops that normalise along one axis."""

from spmd import Notation, TensorSpec, normalize_axis, notation, rule
from spmd.terms import along


@rule("SoftmaxInferSpmd", "SoftmaxGradInferSpmd")
def softmax(x: TensorSpec, /, *, axis: int) -> Notation:
    if not x.ndim:  # a scalar is always normalised to 1
        normalize_axis(axis, 0)
        return notation("->", shape_only=["x"])
    dims = along(x.ndim, axis, "K")
    return notation([dims], [dims], whole="K")


@rule("GumbelSoftmaxInferSpmd")
def gumbel_softmax(x: TensorSpec, /, *, axis: int) -> Notation:
    if not x.ndim:
        return softmax(x, axis=axis)
    dims = along(x.ndim, axis, "K")
    return notation([dims], [dims], whole="K", random=dims)


@rule("FusedSoftmaxMaskInferSpmd")
def masked_softmax(x: TensorSpec, mask: TensorSpec, /) -> Notation:
    return notation("bhqk,b1qk->bhqk", whole="k")


@rule("FusedSoftmaxMaskGradInferSpmd")
def masked_softmax_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("bhqk,b1qk->bhqk", whole="k")


@rule("CausalSoftmaxInferSpmd", "CausalSoftmaxGradInferSpmd")
def causal_softmax(x: TensorSpec, /) -> Notation:
    """A row's position tells how much of it is masked, so rows stay whole too."""
    return notation("bhss->bhss")
