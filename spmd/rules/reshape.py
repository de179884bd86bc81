"""Ops that give the same elements another shape.

Older signatures save ``xshape``, an empty tensor of shape ``(0, *x.shape)``, and hand it to
the gradient in place of ``x``.
"""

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
from spmd.terms import KINDS

from ._regroup import regroup, regroup_as


@rule("ReshapeInferSpmd")
def reshape(x: TensorSpec, /, *, shape: Sequence[int]) -> Notation:
    return _reshape(x, shape, "shape")


@rule("ViewShapeInferSpmd")
def view_shape(x: TensorSpec, /, *, dims: Sequence[int]) -> Notation:
    return _reshape(x, dims, "dims")


def _reshape(x: TensorSpec, shape: Sequence[int], attribute: str) -> Notation:
    old, new, sizes = regroup_as(x.shape, shape)
    return _reshaping(
        old,
        new,
        sizes=sizes,
        # An unknown size is copied or inferred on each device, as it is on the whole.
        local=lambda piece: {
            attribute: [n if m < 0 else m for n, m in zip(shape, piece.shape(new))]
        },
    )


@rule("ReshapeGradInferSpmd", "FlattenGradInferSpmd")
def reshape_grad(x: TensorSpec, out_grad: TensorSpec, /) -> Notation:
    is_xshape = x.shape[:1] == (0,) and 0 not in out_grad.shape
    old, new, sizes = regroup(x.shape[is_xshape:], out_grad.shape)
    return _reshaping(old, new, sizes=sizes)


@rule("FlattenInferSpmd")
def flatten(x: TensorSpec, /, *, start_axis: int, stop_axis: int) -> Notation:
    start, stop = (normalize_axis(axis, x.ndim) for axis in (start_axis, stop_axis))
    if start > stop:
        raise SpmdError(f"start_axis {start_axis} comes after stop_axis {stop_axis}")
    dims = letters(x.ndim)
    merged = f"({dims[start : stop + 1]})" if dims else "1"
    return _reshaping(dims, dims[:start] + merged + dims[stop + 1 :])


@rule(
    "SqueezeInferSpmd",
    declines="Where nothing is dropped, one dimension must not have a shard of size 1.",
)
def squeeze(x: TensorSpec, /, *, axis: Sequence[int]) -> Notation:
    """The kernel would drop a piece of size 1 too, so each device is told what to drop.

    No axis means every axis, so where nothing goes it is told of one that is never 1.
    """
    old, new, gone = _squeezed(x.shape, axis)
    if gone or not old:
        return _reshaping(old, new, local=lambda piece: {"axis": gone})
    devices = x.mesh.size
    safe = [i for i, size in enumerate(x.shape) if size > 0 and devices % size]
    decoy = min(safe, key=lambda i: x.shape[i] % devices, default=(*axis, -1)[0])
    guard = {"even" if safe else "whole": old[decoy]}
    return _reshaping(old, new, local=lambda piece: {"axis": [decoy]}, **guard)


@rule("SqueezeGradInferSpmd")
def squeeze_grad(
    x: TensorSpec, out_grad: TensorSpec, /, *, axis: Sequence[int]
) -> Notation:
    is_xshape = x.shape[:1] == (0,) and x.shape.count(0) > out_grad.shape.count(0)
    old, new, _ = _squeezed(x.shape[is_xshape:], axis)
    return _reshaping(old, new)


@rule(
    "UnsqueezeInferSpmd",
    "UnsqueezeGradInferSpmd",
    "UnsqueezeWithXShapeInferSpmd",
)
def unsqueeze(x: TensorSpec, /, *, axis: Sequence[int]) -> Notation:
    return _unsqueezing(x.ndim, axis)


@rule("UnsqueezeWithXShapeGradInferSpmd")
def unsqueeze_grad(xshape: TensorSpec, /, *, axis: Sequence[int]) -> Notation:
    return _unsqueezing(max(xshape.ndim - 1, 0), axis)


@rule("AsComplexInferSpmd", "AsComplexGradInferSpmd")
def as_complex(x: TensorSpec, /) -> Notation:
    return notation("...2->...", linear="x")


@rule("AsRealInferSpmd", "AsRealGradInferSpmd")
def as_real(x: TensorSpec, /) -> Notation:
    return notation("...->...2", linear="x")


def _reshaping(old: str, new: Sequence[str], **options: Any) -> Notation:
    outputs = {"out": new, "xshape": f"0{old}?"}
    return notation(
        {"x": old}, outputs, linear="x", kinds=KINDS, constant=["xshape"], **options
    )


def _squeezed(shape: Sequence[int], axes: Sequence[int]) -> tuple[str, str, list[int]]:
    """Both terms, and the dimensions dropped. As in Paddle, a named unknown size is 1."""
    named = {normalize_axis(axis, len(shape)) for axis in axes}
    gone = [
        i
        for i, n in enumerate(shape)
        if (abs(n) == 1 and i in named if axes else n == 1)
    ]
    old = "".join(["1" if i in gone else d for i, d in enumerate(letters(len(shape)))])
    return old, old.replace("1", ""), gone


def _unsqueezing(ndim: int, axes: Sequence[int]) -> Notation:
    """Each axis counts in the shape that the ones before it have made."""
    new = list(letters(ndim))
    for axis in axes:
        new.insert(normalize_axis(axis, len(new) + 1), "1")
    return _reshaping(letters(ndim), new)
