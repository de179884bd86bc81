"""Dropout. Devices that hold the same piece must draw the same mask for it."""

from __future__ import annotations

from spmd import Notation, TensorSpec, letters, notation, rule

from ._terms import whole_term


@rule("DropoutFwdInferSpmd")
def dropout(
    x: TensorSpec, seed_tensor: TensorSpec | None, /, *, p: float, is_test: bool
) -> Notation:
    """A pending sum passes only if nothing is drawn: its shares might get two masks."""
    dims = letters(x.ndim)
    return notation(
        f"{dims},{whole_term(seed_tensor)}->{dims},{dims}",
        linear="0" if is_test or p == 0 else "",
        constant=[1],
    )


@rule("DropoutBwdInferSpmd")
def dropout_grad(out_grad: TensorSpec, /) -> Notation:
    return notation("...,_->...,...")


@rule("FusedDropoutAddSpmd")
def dropout_add(
    x: TensorSpec,
    y: TensorSpec,
    seed_tensor: TensorSpec | None,
    /,
    *,
    p: float,
    is_test: bool,
) -> Notation:
    dims = letters(x.ndim)
    return notation(
        f"{dims},{dims},{whole_term(seed_tensor)}->{dims},2",
        linear="0+1" if is_test or p == 0 else "",
        constant=[1],
    )


@rule("FusedDropoutAddGradInferSpmd")
def dropout_add_grad(out_grad: TensorSpec, /) -> Notation:
    """The kernel draws its piece's mask again, so pass ``out_grad`` cut as ``out`` was.

    No argument tells how that was, and the rule keeps the cut that it is given.
    """
    return notation("...,...,_->...,2", constant=[1])
