"""Give a call the gradient that its backward kernel computes, by ``custom_vjp``."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

import jax

from ..core.errors import SpmdError
from ..sharding.function import Forward, Pullback, Tensors
from .arrays import is_inexact, is_tracer
from .derivatives import without_derivative
from .internals import is_staged, matmul_precision
from .jaxprs import record
from .keys import DrawCuts
from .outer_map import varying_along, varying_axes

_noted_cuts = contextvars.ContextVar[list[DrawCuts] | None]("cuts", default=None)


def note_draws(cuts: DrawCuts) -> None:
    """Say how a call's draws are cut, in case a backward kernel has to repeat them."""
    if (noted := _noted_cuts.get()) is not None:
        noted.append(cuts)


def with_pullback(
    op_name: str, forward: Forward, pullback: Pullback, tensors: Tensors, is_local: bool
) -> Tensors:
    """``is_local`` says that the tensors are on no mesh, so ``forward`` is the kernel itself."""
    # Under a caller's shard_map, each device's gradient of a replica is only its share.
    axes = varying_axes(tensors)
    tensors = tuple(varying_along(tensor, axes) for tensor in tensors)
    recording, captured = None, []
    cuts: list[DrawCuts] = []
    if not is_local or is_staged():
        # JAX may trace a forward rule much later, when the kernel's closure has changed.
        recording = _noting(cuts, record, lambda *inputs: forward(inputs), tensors)
        refusal = (
            f"{op_name}: the kernel captures an array that needs a gradient, or has one as an"
            " attribute, and the backward kernel gives none for it. Pass it as a Tensor"
        )
        captured = [
            without_derivative(x, refusal) if is_tracer(x) and is_inexact(x) else x
            for x in recording.captured
        ]

    def run(consts: Tensors, inputs: Tensors) -> Any:
        return recording.replay(consts, inputs) if recording else forward(inputs)

    precision = matmul_precision()

    def backward(saved: Tensors, gradients: Tensors) -> Any:
        again: list[DrawCuts] = []
        with jax.default_matmul_precision(precision):
            found = _noting(again, pullback, saved, gradients)
        if not all(map(DrawCuts.is_alike, cuts, again)):
            raise SpmdError(
                f"{op_name}: the backward kernel's shards are not the forward kernel's, so it"
                " would draw other numbers. Shard the arguments as the output is sharded, and"
                " state the same random= for both ops"
            )
        return None, tuple(varying_along(gradient, axes) for gradient in found)

    function = jax.custom_vjp(lambda consts, inputs: run(consts, inputs)[0])
    function.defvjp(run, backward)
    return list(function(captured, tensors))


def _noting(cuts: list[DrawCuts], function: Callable[..., Any], *args: Any) -> Any:
    token = _noted_cuts.set(cuts)
    try:
        return function(*args)
    finally:
        _noted_cuts.reset(token)
