"""Optimizer steps, and the ops of mixed-precision training that surround them.

A step treats each element alone, so a parameter, its gradient and its state lie alike.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from spmd import (
    Notation,
    Placed,
    SpmdError,
    TensorSpec,
    letters,
    notation,
    placed,
    rule,
)
from spmd.core.spec import shapes_agree
from spmd.engine import received

Tensors = Sequence[TensorSpec]

_BYTES = {
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
    "int32": 4,
    "int64": 8,
}


@rule("SgdInferSpmd")
def sgd(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[1], updated=[0, 3])


@rule("MomentumInferSpmd")
def momentum(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[3], updated=[0, 2, 4])


@rule("AdamInferSpmdDynamic", "AdamwInferSpmdDynamic")
def adam(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[2, 6, 7, 9], updated=[0, 3, 4, 5, 6, 7, 8])


@rule("AdamaxInferSpmd")
def adamax(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[2, 5], updated=[0, 3, 4, 6])


@rule("AdagradInferSpmd")
def adagrad(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[3], updated=[0, 2, 4])


@rule("DecayedAdagradInferSpmd")
def decayed_adagrad(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[3], updated=[0, 2])


@rule("AdadeltaInferSpmd")
def adadelta(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[4], updated=[0, 2, 3, 5])


@rule("RmspropInferSpmd")
def rmsprop(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[4], updated=[0, 3, 1, 5, 6])


@rule("NadamInferSpmd", "RadamInferSpmd")
def adam_with_schedule(*tensors: TensorSpec | None) -> Notation:
    """These keep their powers of beta per element.

    Declines pending sums, which would leave the parameter partial.
    """
    return _step(tensors, scalars=[2], updated=[0, 3, 4, 5, 6, 7, 8])


@rule("AsgdInferSpmd")
def asgd(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[2, 5], updated=[0, 3, 4, 6])


@rule("RpropInferSpmd")
def rprop(param: TensorSpec, /, *others: TensorSpec | None) -> Notation:
    """The learning rate is per element; its range and its two factors are pairs.

    Declines pending sums, which would leave the parameter partial.
    """
    d = letters(param.ndim)
    return notation(f"{d},{d},{d},{d},{d},2,2->{d},{d},{d},{d if others[3] else '-'}")


@rule("FtrlInferSpmd")
def ftrl(*tensors: TensorSpec | None) -> Notation:
    """Declines pending sums, which would leave the parameter partial."""
    return _step(tensors, scalars=[4], updated=[0, 1, 2])


@rule("MergedAdamInferSpmd")
def merged_adam(*lists: Tensors | None) -> Placed:
    """Declines pending sums, which would leave the parameter partial."""
    return _steps(lists, scalars=[2, 6, 7], updated=[0, 3, 4, 5, 6, 7, 8])


@rule("MergedMomentumInferSpmd")
def merged_momentum(*lists: Tensors | None) -> Placed:
    """Declines pending sums, which would leave the parameter partial."""
    return _steps(lists, scalars=[3], updated=[0, 2, 4])


@rule("CheckFiniteAndUnscaleSpmd")
def check_finite_and_unscale(x: Tensors, scale: TensorSpec, /) -> Placed:
    """Once the flag is set, ``out`` is to be discarded, and may differ between devices.

    Declines pending sums: finite shares may overflow when they are added.
    """
    settled = [tensor.with_placement(tensor.dims) for tensor in x]
    cut = {axis: "any" for tensor in x for axes in tensor.dims for axis in axes}
    found_infinite = TensorSpec((1,), scale.mesh, partial=cut)
    return placed([settled, scale.with_placement()], [settled, found_infinite])


@rule("UpdateLossScalingSpmd")
def update_loss_scaling(x: Tensors, /, *scalars: TensorSpec) -> Placed:
    """``x`` is kept or zeroed, and so may lie in any way.

    Declines a pending sum on the scale, whose growth is checked for overflow.
    """
    whole = [scalar.with_placement() for scalar in scalars]
    return placed([x, *whole], [x, *whole[1:]])


@rule("CoalesceTensorInferSpmd")
def coalesce_tensor(
    input: Tensors,
    /,
    *,
    dtype: str | None,
    copy_data: bool,
    set_constant: bool,
    use_align: bool,
    align_size: int,
    size_of_dtype: int,
) -> Notation:
    """Pieces laid end to end are no piece of the whole buffer, so nothing is sharded.

    Declines to shard a lone unpadded tensor, the one case in which they are.
    """
    terms, start = [], 0
    for tensor in input:
        terms.append(letters(tensor.ndim, start))
        start += tensor.ndim
    width = size_of_dtype if size_of_dtype > 0 else _BYTES.get(dtype or "", -1)
    size = _buffer_size(input, width, align_size) if use_align else _buffer_size(input)
    return notation(
        f"[{','.join(terms)}]->[{','.join(terms)}],K",
        sizes={"K": size},
        linear="0" if copy_data else "",
        shape_only=[0] if set_constant and not copy_data else (),
    )


def _step(
    tensors: Sequence[TensorSpec | None], scalars: Sequence[int], updated: Sequence[int]
) -> Notation:
    """By position: the one-element inputs, and the input that each output replaces."""
    dims = letters(tensors[0].ndim if tensors[0] else 0)
    terms = [
        "-" if tensor is None else "1" * tensor.ndim if position in scalars else dims
        for position, tensor in enumerate(tensors)
    ]
    return notation(
        f"{','.join(terms)}->{','.join([terms[position] for position in updated])}",
        constant=[i for i, position in enumerate(updated) if position in scalars],
    )


def _steps(
    lists: Sequence[Tensors | None], scalars: Sequence[int], updated: Sequence[int]
) -> Placed:
    """A step for each parameter, placed apart from the others."""
    count = len(lists[0] or ())
    columns = {i: tensors for i, tensors in enumerate(lists) if tensors}
    for position, tensors in columns.items():
        if len(tensors) != count and not (position in scalars and len(tensors) == 1):
            raise SpmdError(
                f"list {position} has {len(tensors)} tensor(s) for {count} parameter(s)"
            )
    alike = [tensors for i, tensors in columns.items() if i not in scalars]
    chosen = [_cheapest(group, n) for n, group in enumerate(zip(*alike))]
    inputs = [
        tensors
        and [
            tensor.with_placement(None if i in scalars else chosen[n].dims)
            for n, tensor in enumerate(tensors)
        ]
        for i, tensors in enumerate(lists)
    ]
    return placed(inputs, [inputs[position] for position in updated])


def _cheapest(group: Tensors, number: int) -> TensorSpec:
    """The tensor to whose sharding the rest of its group move at the least cost."""
    for tensor in group:
        if not shapes_agree(tensor.shape, group[0].shape):
            raise SpmdError(
                f"parameter {number} has shape {group[0].shape},"
                f" but its gradient or state has {tensor.shape}"
            )
    return min(
        group,
        key=lambda lead: sum([received(t, t.with_placement(lead.dims)) for t in group]),
    )


def _buffer_size(tensors: Tensors, width: int = 1, alignment: int = 1) -> int:
    """In elements, with each tensor padded. The default alignment is the device's own."""
    if width < 1 or alignment < 1 or any(-1 in tensor.shape for tensor in tensors):
        return -1
    lengths = (math.prod(tensor.shape) * width for tensor in tensors)
    return sum([(length + -length % alignment) // width for length in lengths])
