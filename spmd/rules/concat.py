"""Ops that join tensors, or part one."""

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
from spmd.terms import KINDS, along, check_ints, listed

_TOGETHER = "A notation's outputs all vary together, so all inputs are partial or none."


@rule("ConcatInferSpmdDynamic", "ConcatGradInferSpmdDynamic")
def concat(x: Sequence[TensorSpec], /, *, axis: int) -> Notation:
    part = along(x[0].ndim, axis, "K" if len(x) == 1 else "_")
    out, sizes = along(x[0].ndim, axis, "K"), {"K": _total_length(x, axis)}
    return notation(["*" + part], [out], sizes=sizes, linear="x", kinds=KINDS)


@rule("SplitInferSpmdDynamic")
def split(x: TensorSpec, /, *, sections: Sequence[int], axis: int) -> Notation:
    check_ints("sections", sections, lowest=-1)
    if not sections or sections.count(-1) > 1:
        raise SpmdError(f"sections needs a size, and takes one -1 at most: {sections}")
    size, stated = _length(x, axis), sum(max(n, 0) for n in sections)
    if size >= 0 and (stated > size if -1 in sections else stated != size):
        raise SpmdError(f"the sections {sections} do not add up to the size {size}")
    rest = size - stated if size >= 0 else -1
    return _parting(x.ndim, axis, [rest if n < 0 else n for n in sections])


@rule("SplitWithNumInferSpmdDynamic")
def split_with_num(x: TensorSpec, /, *, num: int, axis: int) -> Notation:
    check_ints("num", num, lowest=1)
    size = _length(x, axis)
    if size > 0 and size % num:
        raise SpmdError(f"the size {size} does not split into {num} equal parts")
    return _parting(x.ndim, axis, [size // num] * num)  # which leaves -1 as it is


@rule("SplitGradInferSpmd")
def split_grad(out_grad: Sequence[TensorSpec], /, *, axis: int) -> Notation:
    ndim = out_grad[0].ndim
    part = along(ndim, axis, "K" if len(out_grad) == 1 else "_")
    return _parted(ndim, axis, "*" + part, sizes={"K": _total_length(out_grad, axis)})


@rule("StackInferSpmd", "StackGradInferSpmd")
def stack(x: Sequence[TensorSpec], /, *, axis: int) -> Notation:
    out = along(x[0].ndim + 1, axis, "K")
    parts = "*" + out.replace("K", "")
    return notation([parts], [out], sizes={"K": len(x)}, linear="x", kinds=KINDS)


@rule("UnbindInferSpmdDynamic")
def unbind(x: TensorSpec, /, *, axis: int, num: int = 0) -> Notation:
    check_ints("num", num, lowest=0)
    count = num or _length(x, axis)
    if count < 0:
        raise SpmdError(
            f"axis {axis} has an unknown size, so the outputs are uncounted"
        )
    parts = listed([along(x.ndim, axis, "")] * count)
    return _parted(x.ndim, axis, parts, sizes={"K": count}, whole="K")


@rule("UnbindGradInferSpmd")
def unbind_grad(out_grad: Sequence[TensorSpec], /, *, axis: int) -> Notation:
    ndim = out_grad[0].ndim + 1
    return _parted(ndim, axis, "*" + along(ndim, axis, ""), sizes={"K": len(out_grad)})


@rule("MeshgridInferSpmd", "MeshgridGradInferSpmd", declines=_TOGETHER)
def meshgrid(inputs: Sequence[TensorSpec], /) -> Notation:
    dims = [dim if x.ndim else "" for dim, x in zip(letters(len(inputs)), inputs)]
    grid = "".join(dim or "1" for dim in dims)
    return notation([listed(dims)], ["*" + grid], linear="inputs", kinds=KINDS)


@rule("BroadcastTensorsInferSpmd", "BroadcastTensorsGradInferSpmd", declines=_TOGETHER)
def broadcast_tensors(inputs: Sequence[TensorSpec], /) -> Notation:
    return notation("*...->*...", linear="inputs", kinds=KINDS)


def _length(x: TensorSpec, axis: int) -> int:
    return x.shape[along(x.ndim, axis, "K").index("K")]


def _total_length(parts: Sequence[TensorSpec], axis: int) -> int:
    axis = normalize_axis(axis, parts[0].ndim)
    lengths = [part.shape[axis] for part in parts if axis < part.ndim]
    return -1 if -1 in lengths else sum(lengths)


def _parting(ndim: int, axis: int, lengths: Sequence[int]) -> Notation:
    if len(lengths) == 1:
        part = listed([along(ndim, axis, "K")])
        return _parted(ndim, axis, part, local=lambda piece: {"sections": [-1]})
    labels = dict(zip(dict.fromkeys(lengths), letters(len(lengths), ndim)))
    parts = listed(along(ndim, axis, labels[length]) for length in lengths)
    return _parted(ndim, axis, parts, sizes={v: n for n, v in labels.items()})


def _parted(ndim: int, axis: int, parts: str | None, **options: Any) -> Notation:
    """Describe one tensor whose dimension ``K`` is shared out among a list."""
    whole = {"x": along(ndim, axis, "K")}
    return notation(whole, [parts], linear="x", kinds=KINDS, **options)
