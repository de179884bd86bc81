"""Ops that normalise along one axis."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule

from ._terms import along


@rule("SoftmaxInferSpmd", "SoftmaxGradInferSpmd")
def softmax(x: TensorSpec, /, *, axis: int) -> Notation:
    dims = along(x.ndim, axis, "K")
    return notation(f"{dims}->{dims}", whole="K" if x.ndim else "")
