"""The autograd functions through which ``sharded`` joins the graph."""

from __future__ import annotations

from typing import Any

import torch

from ...sharding.function import Forward, Pullback
from .. import private


class Differentiable(torch.autograd.Function):
    """A forward pass with a gradient of its own. An unused output's gradient is zeros."""

    @staticmethod
    def forward(ctx: Any, passes: tuple[Forward, Pullback], *tensors: Any) -> Any:
        forward, ctx.pullback = passes
        outputs, saved = forward(tensors)
        ctx.save_for_backward(*saved)
        return tuple(outputs)

    @staticmethod
    @private.uncompiled
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *ctx.pullback(ctx.saved_tensors, gradients)


class Crossing(torch.autograd.Function):
    """Outputs that are already computed, and their pullback."""

    @staticmethod
    def forward(ctx: Any, given: tuple[Any, Any], *inputs: Any) -> Any:
        outputs, ctx.pullback = given
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    @private.uncompiled
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *ctx.pullback(gradients)


class Rebase(torch.autograd.Function):
    """From now on the tensor's gradient goes to ``source``, whose value it already holds."""

    @staticmethod
    def forward(ctx: Any, tensor: Any, source: Any) -> Any:
        ctx.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        # Zeros and not None: if the tensor is a view, they replace its part of the base's.
        return torch.zeros_like(gradient) if ctx.needs_input_grad[0] else None, gradient
