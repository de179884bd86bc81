"""The PyLayers through which ``sharded`` joins the autograd graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

_NOTHING = paddle.zeros([])


class DifferentiableLayer(paddle.autograd.PyLayer):  # type: ignore[misc]
    """``tracked`` are the inputs that need gradients, as one list."""

    @staticmethod
    def forward(ctx: Any, run: Callable[[], Any], pullback: Any, tracked: Any) -> Any:
        outputs, saved = run()
        ctx.save_for_backward(*saved)
        ctx.pullback = pullback
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return (ctx.pullback(ctx.saved_tensor(), gradients),)


class Token(paddle.autograd.PyLayer):  # type: ignore[misc]
    """A tensor that lies on the way to each of the inputs, and carries no gradient.

    If ``paddle.grad`` asks for only some inputs of a layer, the layer must return None for the
    others, and is not told which. Of a list only the first counts, so this one goes first.
    """

    @staticmethod
    def forward(ctx: Any, *tensors: Any) -> Any:
        ctx.count = len(tensors)
        return _NOTHING.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return (None,) * ctx.count


class CrossingLayer(paddle.autograd.PyLayer):  # type: ignore[misc]
    """Outputs that are already computed. ``given`` gives them, so that they are no inputs."""

    @staticmethod
    def forward(
        ctx: Any,
        given: Callable[[], Any],
        needs_none: bool,
        pullback: Any,
        tracked: Any,
    ) -> Any:
        ctx.pullback = pullback
        ctx.set_materialize_grads(not needs_none)
        return given()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return (ctx.pullback(gradients),)
