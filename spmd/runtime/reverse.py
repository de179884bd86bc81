"""Inference from outputs to inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import engine
from ..core.errors import SpmdError, SpmdTypeError
from ..core.result import Result
from ..core.spec import TensorSpec, shapes_agree
from ..engine import BoundCall
from ..op import Rule, op_of
from .placed import OperandLike


def reverse(
    rule: Rule,
    outputs: TensorSpec | Sequence[OperandLike],
    /,
    *args: Any,
    **kwargs: Any,
) -> Result:
    """Place a call's inputs so that its outputs come out as asked, or as near as they can.

    ``outputs`` has an entry per output, None where any placement will do. The other
    arguments are the call's. The result is what ``rule`` answers for the inputs found.
    """
    op = op_of(rule)
    values = op.arguments(args, kwargs)
    call = op.bind(values)
    if call.stated is not None:
        raise SpmdError(f"{op.name}: its body gives no notation, so it has no reverse")
    try:
        asked = _spread(call, [outputs] if isinstance(outputs, TensorSpec) else outputs)
    except SpmdError as error:
        raise type(error)(f"{op.name}: {error}") from None
    inputs = iter(engine.reverse(call, asked).inputs)
    args_and_values = zip(op.signature.args, values)
    return op.infer(
        *(next(inputs) if a.type == "Tensor" else v for a, v in args_and_values)
    )


def _spread(call: BoundCall, outputs: Sequence[OperandLike]) -> list[TensorSpec | None]:
    factor_map = call.table.factor_map
    counts = factor_map.result_counts
    if not isinstance(outputs, Sequence) or len(outputs) != len(counts):
        raise SpmdError(f"ask for {len(counts)} output(s), with None for any placement")
    asked: list[TensorSpec | None] = []
    for position, (entry, count) in enumerate(zip(outputs, counts)):
        tensors = list(entry) if isinstance(entry, Sequence) else [entry]
        if entry is None:
            asked += [None] * abs(count or 0)
        elif len(tensors) == abs(count or 0):
            asked += tensors
        else:
            raise SpmdError(f"output {position} holds {abs(count or 0)} tensor(s)")
    for tensor, use, dims in zip(asked, factor_map.results, call.table.outputs):
        if tensor is not None:
            _check(call, use.name, tensor, [call.sizes[f] for f in dims])
    return asked


def _check(call: BoundCall, name: str, tensor: TensorSpec, shape: list[int]) -> None:
    if not isinstance(tensor, TensorSpec):
        raise SpmdTypeError(f"{name} must be a TensorSpec, not {tensor!r}")
    if tensor.mesh is not call.mesh:
        raise SpmdError(f"{name} is on {tensor.mesh}, not on {call.mesh}")
    if not shapes_agree(tensor.shape, shape):
        raise SpmdError(f"{name} has shape {tuple(shape)}, not {tensor.shape}")
