"""Ops that order the elements along an axis, which therefore stays whole."""

import math
from collections.abc import Sequence
from typing import Any

from spmd import (
    Notation,
    SpmdError,
    TensorSpec,
    letters,
    normalize_axis,
    notation,
    rule,
)
from spmd.terms import KINDS, along, check_ints


@rule("ArgsortInferSpmd", "ArgsortGradInferSpmd")
@rule("ArgSortInferSpmd", "ArgSortGradInferSpmd")
def argsort(x: TensorSpec, /, *, axis: int) -> Notation:
    return _ordering(x, axis, "K", whole="K")


@rule("TopkInferSpmd", "TopkGradInferSpmd")
@rule("TopkInferSpmdDynamic", "TopkGradInferSpmdDynamic")
def topk(x: TensorSpec, /, *, k: int, axis: int, **order: Any) -> Notation:
    """Each shard's best are merged, if the op says which are best and that they are sorted."""
    _check_k(x, k, axis)
    merge = {}
    if order.get("sorted") and "largest" in order:
        best = "largest" if order["largest"] else "smallest"
        merge["K"] = {0: f"{best} along T", 1: "index of 0"}
    return _ordering(x, axis, "T", sizes={"T": k}, merge=merge)


@rule(
    "KthvalueInferSpmd", "KthvalueGradInferSpmd", "ModeInferSpmd", "ModeGradInferSpmd"
)
def kthvalue(x: TensorSpec, /, *, axis: int, keepdim: bool, k: int = 1) -> Notation:
    _check_k(x, k, axis)
    return _ordering(x, axis, "1" if keepdim else "")


@rule(
    "SearchsortedInferSpmd",
    declines="The positions found in each shard would add up, but for a NaN.",
)
def searchsorted(sequence: TensorSpec, values: TensorSpec, /) -> Notation:
    if sequence.ndim <= 1:
        return notation("K,...->...")
    rows = letters(sequence.ndim - 1)
    return notation([rows + "K", rows + "V"], [rows + "V"])


@rule("UniqueInferSpmd")
def unique(
    x: TensorSpec,
    /,
    *,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: Sequence[int],
) -> Notation:
    """Whole slices are compared, so every dimension stays whole."""
    if len(axis) > 1:
        raise SpmdError(f"axis takes one element at most, not {tuple(axis)}")
    dims, out, sizes = "...", "U", {"K": -1 if -1 in x.shape else math.prod(x.shape)}
    if axis:
        dims, out, sizes = along(x.ndim, axis[0], "K"), along(x.ndim, axis[0], "U"), {}
    asked = zip("UKU", (return_index, return_inverse, return_counts))
    extras = [term if is_asked else None for term, is_asked in asked]
    sizes = sizes if return_inverse else {}
    return notation([dims], [out, *extras], sizes=sizes, shard="")


def _ordering(x: TensorSpec, axis: int, label: str, **options: Any) -> Notation:
    """Describe values and their indices, both with ``label`` for the axis."""
    if not x.ndim:
        normalize_axis(axis, 0)
        outputs = {"out": "", "indices": ""}
        return notation(
            {"x": ""}, outputs, linear="x", kinds=KINDS, constant=["indices"]
        )
    out = along(x.ndim, axis, label)
    return notation([along(x.ndim, axis, "K")], [out, out], **options)


def _check_k(x: TensorSpec, k: int, axis: int) -> None:
    check_ints("k", k, lowest=1)
    size = (x.shape or (1,))[normalize_axis(axis, x.ndim)]
    if 0 < size < k:
        raise SpmdError(f"k is {k}, but axis {axis} has only {size} element(s)")
