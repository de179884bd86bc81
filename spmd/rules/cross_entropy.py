"""Losses that pick a class, and the smoothing of their labels."""

from spmd import Notation, Piece, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import along


@rule(
    "CrossEntropyWithSoftmaxInferSpmd",
    declines="Soft labels without a softmax are a plain sum over the classes, but the rule"
    " is one for every mode. The c_ ops are the ones that split the classes.",
)
def cross_entropy(
    input: TensorSpec, label: TensorSpec, /, *, soft_label: bool, axis: int
) -> Notation:
    linear = "label" if soft_label else ""
    terms = _terms(input.ndim, soft_label, axis)
    return notation(*terms, whole="K", linear=linear, constant=["softmax"])


@rule(
    "CrossEntropyWithSoftmaxGradInferSpmd",
    declines="Soft labels' classes can be split only if each row sums to 1.",
)
def cross_entropy_grad(
    label: TensorSpec, softmax: TensorSpec, /, *, soft_label: bool, axis: int
) -> Notation:
    return notation(*_terms(softmax.ndim, soft_label, axis), whole="K")


@rule("CSoftmaxWithCrossEntropyInferSpmd")
def parallel_cross_entropy(logits: TensorSpec, label: TensorSpec, /) -> Notation:
    """The kernel all-reduces over the vocabulary's pieces, so the loss comes out whole.

    ``ring_id`` must name the devices that hold those pieces: one, if it is not cut.
    """
    rows = letters(logits.ndim - 1)
    inputs, outputs = [rows + "V", rows + "_"], [rows + "V", rows + "1"]
    return notation(inputs, outputs, free="V", even="V", local=_place_in_ring)


@rule("CSoftmaxWithCrossEntropyGradSpmd")
def parallel_cross_entropy_grad(softmax: TensorSpec, /) -> Notation:
    rows = letters(softmax.ndim - 1)
    return _parallel_grad(rows, label=rows + "_", loss_grad=rows + "1")


@rule("CSoftmaxWithMultiLabelCrossEntropyInferSpmd")
def parallel_multi_label(
    logits: TensorSpec,
    label: TensorSpec,
    smooth_weight: TensorSpec,
    /,
    *,
    sum_multi_label_loss: bool,
) -> Notation:
    """The vocabulary splits as with one label. The gradient needs a row's labels together."""
    rows, loss = letters(logits.ndim - 1), "1" if sum_multi_label_loss else "L"
    inputs, outputs = [rows + "V", rows + "L", rows + "L"], [rows + "V", rows + loss]
    return notation(inputs, outputs, free="V", even="V", local=_place_in_ring)


@rule("CSoftmaxWithMultiLabelCrossEntropyGradSpmd")
def parallel_multi_label_grad(
    softmax: TensorSpec, /, *, sum_multi_label_loss: bool
) -> Notation:
    rows, loss = letters(softmax.ndim - 1), "1" if sum_multi_label_loss else "L"
    labels = rows + "L"
    return _parallel_grad(rows, label=labels, weight=labels, loss_grad=rows + loss)


@rule("LabelSmoothInferSpmd")
def label_smooth(
    label: TensorSpec, prior_dist: TensorSpec | None, /, *, epsilon: float
) -> Notation:
    """Without a prior the kernel adds ``epsilon`` over the classes that it sees."""
    rows = letters(label.ndim - 1)
    prior = "" if prior_dist is None else "1" * (prior_dist.ndim - 1)
    is_uniform = prior_dist is None and epsilon != 0
    return notation(
        [rows + "K", prior + "K"],
        [rows + "K"],
        whole="K" if is_uniform else "",
        linear="label+prior_dist",
        kinds=["avg"] if is_uniform else ["sum", "avg"],
    )


def _terms(ndim: int, soft_label: bool, axis: int) -> tuple[list[str], dict[str, str]]:
    if ndim == 0:
        raise SpmdError("a scalar has no dimension of classes")
    classes, one = along(ndim, axis, "K"), along(ndim, axis, "1")
    return [classes, classes if soft_label else one], {"softmax": classes, "loss": one}


def _parallel_grad(rows: str, **others: str) -> Notation:
    return notation(
        {"softmax": rows + "V", **others},
        {"logits_grad": rows + "V"},
        even="V",
        linear="loss_grad",
        local=_place_in_ring,
        as_is=True,
    )


def _place_in_ring(piece: Piece) -> dict[str, int]:
    """The kernel takes its first class to be ``rank`` times the number that it holds."""
    rank = piece.start("V") // max(piece.size("V"), 1)
    return {"rank": rank, "nranks": piece.count("V")}
