"""Ops that repeat elements."""

from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, along, check_ints


@rule("TileInferSpmdDynamic", "TileGradInferSpmd", "TileGradInferSpmdDynamic")
def tile(x: TensorSpec, /, *, repeat_times: Sequence[int]) -> Notation:
    """The copies may be shared out: each device then makes fewer of them."""
    check_ints("repeat_times", repeat_times, lowest=0)
    ndim = max(x.ndim, len(repeat_times))
    counts = [1] * (ndim - len(repeat_times)) + list(repeat_times)
    dims = [""] * (ndim - x.ndim) + list(letters(x.ndim))
    copies = ["" if n == 1 else letters(1, ndim + i) for i, n in enumerate(counts)]
    out = [f"({c}{d})" if c or d else "1" for c, d in zip(copies, dims)]
    return notation(
        [letters(x.ndim)],
        [out],
        sizes={copy: count for copy, count in zip(copies, counts) if copy},
        free=copies,
        nonempty=copies,
        linear="x",
        kinds=KINDS,
        local=lambda piece: {"repeat_times": [piece.size(c or "1") for c in copies]},
    )


@rule("ExpandInferSpmd", "ExpandGradInferSpmd")
def expand(x: TensorSpec, /, *, shape: Sequence[int]) -> Notation:
    check_ints("shape", shape, lowest=-1)
    added = len(shape) - x.ndim
    if -1 in shape[: max(added, 0)]:
        raise SpmdError(
            f"the shape {tuple(shape)} has a -1 for a dimension that x lacks"
        )
    own = (1,) * added + x.shape
    target = [size if wanted < 0 else wanted for wanted, size in zip(shape, own)]
    old, new, options = _expanded(x.shape, target)
    return notation(
        [old], [new], local=lambda piece: {"shape": piece.shape(new)}, **options
    )


@rule("ExpandAsInferSpmd")
def expand_as(
    x: TensorSpec, y: TensorSpec | None, /, *, target_shape: Sequence[int]
) -> Notation:
    """The shape of ``y``, if it is given, counts in place of ``target_shape``."""
    if y is None:
        check_ints("target_shape", target_shape, lowest=0)
    return _expanding_as(x.shape, target_shape if y is None else y.shape)


@rule("ExpandAsGradInferSpmd")
def expand_as_grad(x: TensorSpec, out_grad: TensorSpec, /) -> Notation:
    return _expanding_as(x.shape, out_grad.shape)


@rule("RepeatInterleaveInferSpmd", "RepeatInterleaveGradInferSpmd")
def repeat_interleave(x: TensorSpec, /, *, repeats: int, axis: int) -> Notation:
    check_ints("repeats", repeats, lowest=1)
    dims, out = along(x.ndim, axis, "K"), along(x.ndim, axis, "(KR)")
    return notation([dims], [out], sizes={"R": repeats}, linear="x", kinds=KINDS)


def _expanding_as(shape: Sequence[int], target: Sequence[int]) -> Notation:
    old, new, options = _expanded(shape, target)
    return notation(
        {"x": old, "y": new},
        [new],
        shape_only=["y"],
        local=lambda piece: {"target_shape": piece.shape(new)},
        **options,
    )


def _expanded(
    shape: Sequence[int], target: Sequence[int]
) -> tuple[str, str, dict[str, Any]]:
    """Both terms, and the options that let a device make just its part of the copies."""
    if len(target) < len(shape):
        raise SpmdError(
            f"cannot expand {tuple(shape)} to the lower rank of {tuple(target)}"
        )
    new, added = letters(len(target)), len(target) - len(shape)
    old, free, whole = "", new[:added], ""
    for dim, size, wanted in zip(new[added:], shape, target[added:]):
        if size == 1 != wanted:
            old, free = old + "1", free + dim
        elif size < 0 <= wanted:  # it may turn out 1, or not
            old, whole = old + "_", whole + dim
        else:
            old += dim
    options = {"sizes": dict(zip(new, target)), "free": free, "whole": whole}
    return old, new, {**options, "linear": "x", "kinds": KINDS}
