"""Ops that turn quantised values back into floats."""

from spmd import Notation, TensorSpec, notation, rule


@rule("DequantizeInferSpmd")
def dequantize(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    """Shares of narrow integers may wrap around, so only the scale can be pending."""
    return notation(["...", "1" * scale.ndim], ["..."], linear="scale")


@rule("FakeDequantizeInferSpmd")
def fake_dequantize(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    return notation(["...", "1" * scale.ndim], ["..."], linear="x*scale")


@rule("DequantizeLogInferSpmd")
def dequantize_log(x: TensorSpec, table: TensorSpec, /) -> Notation:
    return notation("...,_->...", linear="table")
