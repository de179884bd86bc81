"""Paddle's CPU kernels of the ops that only a static graph can call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from spmd.simulator.backends.paddle import load
from spmd.simulator.data import Array


def traced(
    op: str,
    inputs: Mapping[str, Array | None],
    outputs: Sequence[str],
    **attributes: Any,
) -> tuple[Array, ...]:
    """Run ``op`` through the old tracer, which knows its tensors by their old names."""
    paddle = load()
    framework = paddle.base.framework
    given = {k: [paddle.to_tensor(v)] for k, v in inputs.items() if v is not None}
    results = {name: [framework._create_tensor()] for name in outputs}
    framework._dygraph_tracer().trace_op(op, given, results, attributes, True, {})
    return tuple(tensor.numpy() for (tensor,) in results.values())
