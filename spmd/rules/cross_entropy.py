"""Losses that pick a class, and the smoothing of their labels."""

from __future__ import annotations

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.core.spec import LINEAR_KINDS
from spmd.engine import Piece

from ._terms import along


@rule("CrossEntropyWithSoftmaxInferSpmd")
def cross_entropy(
    input: TensorSpec, label: TensorSpec, /, *, soft_label: bool, axis: int
) -> Notation:
    """Declines to split the classes for soft labels without a softmax, a plain sum.

    So the rule is one for every mode, and the ``c_`` ops are the ones that split them.
    """
    terms = _terms(input.ndim, soft_label, axis)
    return notation(terms, whole="K", linear="1" if soft_label else "", constant=[0])


@rule("CrossEntropyWithSoftmaxGradInferSpmd")
def cross_entropy_grad(
    label: TensorSpec, softmax: TensorSpec, /, *, soft_label: bool, axis: int
) -> Notation:
    """Declines to split soft labels' classes: that holds only if each row sums to 1."""
    return notation(_terms(softmax.ndim, soft_label, axis), whole="K")


@rule("CSoftmaxWithCrossEntropyInferSpmd")
def parallel_cross_entropy(logits: TensorSpec, label: TensorSpec, /) -> Notation:
    """The kernel all-reduces over the vocabulary's pieces, so the loss comes out whole.

    ``ring_id`` must name the devices that hold those pieces: one, if it is not cut.
    """
    rows = letters(logits.ndim - 1)
    terms = f"{rows}V,{rows}_->{rows}V,{rows}1"
    return notation(terms, free="V", even="V", local=_place_in_ring)


@rule("CSoftmaxWithCrossEntropyGradSpmd")
def parallel_cross_entropy_grad(softmax: TensorSpec, /) -> Notation:
    rows = letters(softmax.ndim - 1)
    terms = f"{rows}V,{rows}_,{rows}1->{rows}V"
    return notation(terms, even="V", linear="2", local=_place_in_ring, as_is=True)


@rule("CSoftmaxWithMultiLabelCrossEntropyInferSpmd")
def parallel_multi_label(
    logits: TensorSpec,
    label: TensorSpec,
    smooth_weight: TensorSpec,
    /,
    *,
    sum_multi_label_loss: bool,
) -> Notation:
    """As with one label. A row's labels stay together, as its gradient needs them."""
    rows, loss = letters(logits.ndim - 1), "1" if sum_multi_label_loss else "L"
    terms = f"{rows}V,{rows}L,{rows}L->{rows}V,{rows}{loss}"
    return notation(terms, free="V", even="V", local=_place_in_ring)


@rule("CSoftmaxWithMultiLabelCrossEntropyGradSpmd")
def parallel_multi_label_grad(
    softmax: TensorSpec, /, *, sum_multi_label_loss: bool
) -> Notation:
    rows, loss = letters(softmax.ndim - 1), "1" if sum_multi_label_loss else "L"
    terms = f"{rows}V,{rows}L,{rows}L,{rows}{loss}->{rows}V"
    return notation(terms, even="V", linear="3", local=_place_in_ring, as_is=True)


@rule("LabelSmoothInferSpmd")
def label_smooth(
    label: TensorSpec, prior_dist: TensorSpec | None, /, *, epsilon: float
) -> Notation:
    """Without a prior the kernel adds ``epsilon`` over the classes that it sees."""
    rows = letters(label.ndim - 1)
    prior = "" if prior_dist is None else "1" * (prior_dist.ndim - 1)
    is_uniform = prior_dist is None and epsilon != 0
    return notation(
        f"{rows}K,{prior}K->{rows}K",
        whole="K" if is_uniform else "",
        linear="0+1",
        kinds=["avg"] if is_uniform else LINEAR_KINDS,
    )


def _terms(ndim: int, soft_label: bool, axis: int) -> str:
    if ndim == 0:
        raise SpmdError("a scalar has no dimension of classes")
    classes, one = along(ndim, axis, "K"), along(ndim, axis, "1")
    return f"{classes},{classes if soft_label else one}->{classes},{one}"


def _place_in_ring(piece: Piece) -> dict[str, int]:
    """The kernel takes its first class to be ``rank`` times the number that it holds."""
    rank = piece.start("V") // max(piece.size("V"), 1)
    return {"rank": rank, "nranks": piece.count("V")}
