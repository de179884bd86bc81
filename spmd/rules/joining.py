"""Ops that join tensors, or part one."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, rule

from ._checks import check_at_least
from ._moving import around, dimension, moving

Tensors = Sequence[TensorSpec]


@rule("ConcatInferSpmdDynamic", "ConcatGradInferSpmdDynamic")
def concat(x: Tensors, /, *, axis: int) -> Notation:
    before, after = around(x[0].ndim, axis)
    part = "K" if len(x) == 1 else "_"
    sizes = {"K": _total_length(x, len(before))}
    return moving(f"*{before}{part}{after}->{before}K{after}", sizes=sizes)


@rule("SplitInferSpmdDynamic")
def split(x: TensorSpec, /, *, sections: Sequence[int], axis: int) -> Notation:
    check_at_least("sections", -1, *sections)
    if not sections or sections.count(-1) > 1:
        raise SpmdError(f"sections needs a size, and takes one -1 at most: {sections}")
    size, stated = x.shape[dimension(axis, x.ndim)], sum(max(n, 0) for n in sections)
    if size >= 0 and (stated > size if -1 in sections else stated != size):
        raise SpmdError(f"the sections {sections} do not add up to the size {size}")
    rest = size - stated if size >= 0 else -1
    return _parting(x.ndim, axis, [rest if n < 0 else n for n in sections])


@rule("SplitWithNumInferSpmdDynamic")
def split_with_num(x: TensorSpec, /, *, num: int, axis: int) -> Notation:
    check_at_least("num", 1, num)
    size = x.shape[dimension(axis, x.ndim)]
    if size > 0 and size % num:
        raise SpmdError(f"the size {size} does not split into {num} equal parts")
    return _parting(x.ndim, axis, [size // num] * num)  # which leaves -1 as it is


@rule("SplitGradInferSpmd")
def split_grad(out_grad: Tensors, /, *, axis: int) -> Notation:
    before, after = around(out_grad[0].ndim, axis)
    part = "K" if len(out_grad) == 1 else "_"
    sizes = {"K": _total_length(out_grad, len(before))}
    return moving(f"{before}K{after}->*{before}{part}{after}", sizes=sizes)


@rule("StackInferSpmd", "StackGradInferSpmd")
def stack(x: Tensors, /, *, axis: int) -> Notation:
    before, after = around(x[0].ndim + 1, axis)
    return moving(f"*{before}{after}->{before}K{after}", sizes={"K": len(x)})


@rule("UnbindInferSpmdDynamic")
def unbind(x: TensorSpec, /, *, axis: int, num: int = 0) -> Notation:
    check_at_least("num", 0, num)
    before, after = around(x.ndim, axis)
    count = num or x.shape[len(before)]
    if count < 0:
        raise SpmdError(
            f"axis {axis} has an unknown size, so the outputs are uncounted"
        )
    parts = f"[{','.join([before + after] * count)}]" if count else "-"
    return moving(f"{before}K{after}->{parts}", sizes={"K": count}, whole="K")


@rule("UnbindGradInferSpmd")
def unbind_grad(out_grad: Tensors, /, *, axis: int) -> Notation:
    before, after = around(out_grad[0].ndim + 1, axis)
    return moving(f"{before}K{after}->*{before}{after}", sizes={"K": len(out_grad)})


@rule("MeshgridInferSpmd", "MeshgridGradInferSpmd")
def meshgrid(inputs: Tensors, /) -> Notation:
    """Declines a pending sum on only some inputs: a notation's outputs all vary together."""
    dims = [dim if x.ndim else "" for dim, x in zip(letters(len(inputs)), inputs)]
    return moving(f"[{','.join(dims)}]->*{''.join([dim or '1' for dim in dims])}")


@rule("BroadcastTensorsInferSpmd", "BroadcastTensorsGradInferSpmd")
def broadcast_tensors(inputs: Tensors, /) -> Notation:
    """Declines a pending sum on only some inputs: a notation's outputs all vary together."""
    return moving("*...->*...")


def _total_length(parts: Tensors, axis: int) -> int:
    lengths = [part.shape[axis] for part in parts if axis < part.ndim]
    return -1 if -1 in lengths else sum(lengths)


def _parting(ndim: int, axis: int, lengths: Sequence[int]) -> Notation:
    before, after = around(ndim, axis)
    whole = f"{before}K{after}"
    if len(lengths) == 1:
        return moving(f"{whole}->[{whole}]", local=lambda piece: {"sections": [-1]})
    own = letters(len(lengths), ndim)
    parts = ",".join([before + dim + after for dim in own])
    return moving(f"{whole}->[{parts}]", sizes=dict(zip(own, lengths)))
