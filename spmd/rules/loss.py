"""Losses, but for those with a softmax."""

from __future__ import annotations

from spmd import Notation, TensorSpec, letters, notation, rule

from ._checks import check_choice, check_rank


@rule("ColumnLossInferSpmd", "ColumnLossGradInferSpmd")
def column_loss(input: TensorSpec, label: TensorSpec, /) -> Notation:
    return notation("n1,n1->n1")


@rule("HuberLossInferSpmd", "HuberLossGradInferSpmd")
def huber_loss(first: TensorSpec, second: TensorSpec, /) -> Notation:
    dims = letters(first.ndim)
    return notation(f"{dims},{dims}->{dims},{dims}")


@rule(
    "SigmoidCrossEntropyWithLogitsInferSpmd",
    "SigmoidCrossEntropyWithLogitsGradInferSpmd",
)
def sigmoid_cross_entropy(
    x: TensorSpec,
    label: TensorSpec,
    pos_weight: TensorSpec | None,
    /,
    *,
    normalize: bool,
) -> Notation:
    """``normalize`` divides by the number of labels not ignored, so it needs them all."""
    dims = letters(x.ndim)
    return notation(f"{dims},{dims},{dims}->{dims}", whole=dims if normalize else "")


@rule("KLDivLossInferSpmd", "KLDivLossGradInferSpmd")
def kldiv_loss(x: TensorSpec, label: TensorSpec, /, *, reduction: str) -> Notation:
    """The kernel reduces an empty piece to NaN, even by a sum."""
    check_choice("reduction", reduction, ("none", "sum", "mean", "batchmean"))
    dims = letters(x.ndim)
    if reduction == "none":
        return notation(f"{dims},{dims}->{dims}")
    averaged = {"sum": 0, "batchmean": 1, "mean": x.ndim}[reduction]
    kinds = {dim: "avg" if i < averaged else "sum" for i, dim in enumerate(dims)}
    return notation(f"{dims},{dims}->", reduce=kinds, nonempty=dims)


@rule("IdentityLossInferSpmd", "IdentityLossGradInferSpmd")
def identity_loss(x: TensorSpec, /, *, reduction: int) -> Notation:
    """``reduction`` is 0 for the sum, 1 for the mean and 2 for none."""
    check_choice("reduction", reduction, (0, 1, 2))
    if reduction == 2:
        return notation("...->...", linear="0")
    return notation("...->", reduce={"...": ("sum", "avg")[reduction]}, linear="0")


@rule("NllLossInferSpmd")
def nll_loss(
    input: TensorSpec,
    label: TensorSpec,
    weight: TensorSpec | None,
    /,
    *,
    reduction: str,
) -> Notation:
    """A mean divides by the weight of the labels that it sees, so it needs them all.

    Declines a pending ``input`` under "sum": ``total_weight`` would have to be whole for
    that, and pending for a split batch.
    """
    inputs, rows = _nll_terms(input, label, reduction)
    if reduction == "none":
        return notation(f"{inputs}->{rows},", linear="0*2", constant=[1])
    if reduction == "sum":
        return notation(f"{inputs}->,", reduce={rows: "sum"}, linear="2")
    return notation(f"{inputs}->,", linear="0", constant=[1])


@rule("NllLossGradInferSpmd")
def nll_loss_grad(
    input: TensorSpec, label: TensorSpec, /, *, reduction: str
) -> Notation:
    """It is handed the mean's divisor, so it splits where the forward op cannot."""
    inputs, rows = _nll_terms(input, label, reduction)
    return notation(
        f"{inputs},,{rows if reduction == 'none' else ''}->{rows[0]}C{rows[1:]}",
        whole="C",
        linear="2*4",
        shape_only=[0] if reduction == "mean" else [0, 3],
        as_is=True,
    )


def _nll_terms(input: TensorSpec, label: TensorSpec, reduction: str) -> tuple[str, str]:
    """The terms of the three inputs together, and the rows'. Labels may be a column."""
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    check_rank("input", input, 2, 4)
    rows = letters(input.ndim - 1)
    column = "1" * (input.ndim == label.ndim == 2)
    return f"{rows[0]}C{rows[1:]},{rows}{column},C", rows
