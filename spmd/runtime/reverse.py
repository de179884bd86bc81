"""Inference from outputs to inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import engine
from ..core.errors import SpmdError, SpmdTypeError
from ..core.operands import leaves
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
        asked = _asked(call, [outputs] if isinstance(outputs, TensorSpec) else outputs)
    except SpmdError as error:
        raise type(error)(f"{op.name}: {error}") from None
    inputs = iter(engine.reverse(call, asked).inputs)
    args_and_values = zip(op.signature.args, values)
    return op.infer(
        *(next(inputs) if a.type == "Tensor" else v for a, v in args_and_values)
    )


def _asked(call: BoundCall, outputs: Sequence[OperandLike]) -> list[TensorSpec | None]:
    """What is asked of each output tensor, checked against the call's own outputs."""
    own = call.replicated().outputs
    if not isinstance(outputs, Sequence) or len(outputs) != len(own):
        raise SpmdError(f"ask for {len(own)} output(s), with None for any placement")
    asked: list[TensorSpec | None] = []
    for position, entry in enumerate(outputs):
        count = len(leaves([own[position]]))
        tensors = list(entry) if isinstance(entry, Sequence) else [entry]
        if entry is not None and len(tensors) != count:
            raise SpmdError(f"output {position} holds {count} tensor(s)")
        asked += [None] * count if entry is None else tensors
    for name, tensor, like in zip(call.output_names, asked, leaves(own)):
        if tensor is not None:
            _check(name, tensor, like)
    return asked


def _check(name: str, tensor: TensorSpec, like: TensorSpec) -> None:
    if not isinstance(tensor, TensorSpec):
        raise SpmdTypeError(f"{name} must be a TensorSpec, not {tensor!r}")
    if tensor.mesh is not like.mesh:
        raise SpmdError(f"{name} is on {tensor.mesh}, not on {like.mesh}")
    if not shapes_agree(tensor.shape, like.shape):
        raise SpmdError(f"{name} has shape {like.shape}, not {tensor.shape}")
