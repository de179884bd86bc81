"""Ops that turn quantised values back into floats."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule


@rule("DequantizeInferSpmd")
def dequantize(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    """Shares of narrow integers may wrap around, so only the scale can be pending."""
    return notation(f"...,{'1' * scale.ndim}->...", linear="1")


@rule("FakeDequantizeInferSpmd")
def fake_dequantize(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    return notation(f"...,{'1' * scale.ndim}->...", linear="0*1")


@rule("DequantizeLogInferSpmd")
def dequantize_log(x: TensorSpec, table: TensorSpec, /) -> Notation:
    return notation("...,_->...", linear="1")
