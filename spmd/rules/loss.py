"""Losses, but for those with a softmax."""

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import check_choice, check_rank


@rule("ColumnLossInferSpmd", "ColumnLossGradInferSpmd")
def column_loss(input: TensorSpec, label: TensorSpec, /) -> Notation:
    return notation("n1,n1->n1")


@rule("HuberLossInferSpmd", "HuberLossGradInferSpmd")
def huber_loss(first: TensorSpec, second: TensorSpec, /) -> Notation:
    dims = letters(first.ndim)
    return notation([dims, dims], [dims, dims])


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
    """``normalize`` divides by the number of labels not ignored, so shards' means are merged."""
    dims = letters(x.ndim)
    return notation([dims, dims, dims], [dims], whole=dims if normalize else "")


@rule("KLDivLossInferSpmd", "KLDivLossGradInferSpmd")
def kldiv_loss(x: TensorSpec, label: TensorSpec, /, *, reduction: str) -> Notation:
    """The kernel reduces an empty piece to NaN, even by a sum."""
    check_choice("reduction", reduction, ("none", "sum", "mean", "batchmean"))
    dims = letters(x.ndim)
    if reduction == "none":
        return notation([dims, dims], [dims])
    averaged = {"sum": 0, "batchmean": 1, "mean": x.ndim}[reduction]
    kinds = {dim: "avg" if i < averaged else "sum" for i, dim in enumerate(dims)}
    return notation([dims, dims], [""], reduce=kinds, nonempty=dims)


@rule("IdentityLossInferSpmd", "IdentityLossGradInferSpmd")
def identity_loss(x: TensorSpec, /, *, reduction: int) -> Notation:
    """``reduction`` is 0 for the sum, 1 for the mean and 2 for none."""
    check_choice("reduction", reduction, (0, 1, 2))
    if reduction == 2:
        return notation("...->...", linear="x")
    return notation("...->", reduce={"...": ("sum", "avg")[reduction]}, linear="x")


@rule(
    "NllLossInferSpmd",
    declines="Under sum, total_weight would have to be whole for a partial input, and"
    " partial for a split batch.",
)
def nll_loss(
    input: TensorSpec,
    label: TensorSpec,
    weight: TensorSpec | None,
    /,
    *,
    reduction: str,
) -> Notation:
    """A mean divides by the weight of the labels that it sees, so it needs them all."""
    inputs, rows = _nll_terms(input, label, reduction)
    outputs = {"out": rows if reduction == "none" else "", "total_weight": ""}
    if reduction == "sum":
        return notation(inputs, outputs, reduce={rows: "sum"}, linear="weight")
    if reduction == "none":
        return notation(
            inputs, outputs, linear="input*weight", constant=["total_weight"]
        )
    merge = {rows: {"out": "avg by total_weight", "total_weight": "sum"}}
    return notation(
        inputs, outputs, linear="input", constant=["total_weight"], merge=merge
    )


@rule("NllLossGradInferSpmd")
def nll_loss_grad(
    input: TensorSpec, label: TensorSpec, /, *, reduction: str
) -> Notation:
    """The kernel is given the mean's divisor, so it splits where the forward op cannot."""
    inputs, rows = _nll_terms(input, label, reduction)
    return notation(
        inputs | {"total_weight": "", "out_grad": rows if reduction == "none" else ""},
        {"input_grad": inputs["input"]},
        whole="C",
        linear="weight*out_grad",
        shape_only=["input"] if reduction == "mean" else ["input", "total_weight"],
        as_is=True,
    )


def _nll_terms(
    input: TensorSpec, label: TensorSpec, reduction: str
) -> tuple[dict[str, str], str]:
    """The terms of the three inputs, and the rows'. Labels may be a column."""
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    check_rank("input", input, 2, 4)
    rows = letters(input.ndim - 1)
    column = "1" if input.ndim == label.ndim == 2 else ""
    scores = rows[0] + "C" + rows[1:]
    return {"input": scores, "label": rows + column, "weight": "C"}, rows
