"""The PyLayers through which ``sharded`` joins the autograd graph.

A layer takes the inputs that need gradients as one list. All else comes from the function
``given``, since Paddle would search a plain argument for more inputs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle
import paddle.distributed as dist
from paddle.base import core

from ...core.errors import SpmdError
from ...sharding.function import Tensors
from .reshard import Grid, grid_of


def tracked_list(tensors: Tensors) -> tuple[list[Any], list[int | None]]:
    """A layer's list, and for each entry its place among ``tensors``.

    If ``paddle.grad`` asks for only some inputs of a layer, the layer must return None for the
    others, and is not told which. Of a list only the first counts, so a stand-in goes first.
    """
    places: list[Any] = [n for n, t in enumerate(tensors) if not t.stop_gradient]
    tracked = [tensors[place] for place in places]
    if len(tracked) < 2:
        return tracked, places
    distributed = next(filter(paddle.Tensor.is_dist, tracked), None)
    grid = None if distributed is None else grid_of(distributed)
    return [_stand_in(grid), *tracked], [None, *places]


@functools.cache
def _stand_in(_: Grid | None) -> Any:
    """A bare shard has no autograd state, so ``paddle.grad`` never leaves it out.

    A layer moves it to the mesh of its other inputs, so each mesh has its own.
    """
    here = core.ProcessMesh([1], [dist.get_rank()], ["here"])
    whole = core.dtensor_from_local(paddle.zeros([1]), here, [dist.Replicate()])
    return whole._local_value()


class DifferentiableLayer(paddle.autograd.PyLayer):  # type: ignore[misc]
    """A forward pass with a gradient of its own."""

    @staticmethod
    def forward(ctx: Any, given: Callable[[], Any], tracked: Any) -> Any:
        ctx.op_name, ctx.places, (outputs, saved), ctx.pullback = given()
        ctx.save_for_backward(*saved)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return _pulled_back(ctx, ctx.saved_tensor(), gradients)


class CrossingLayer(paddle.autograd.PyLayer):  # type: ignore[misc]
    """Outputs that are already computed, and their pullback."""

    @staticmethod
    def forward(ctx: Any, given: Callable[[], Any], tracked: Any) -> Any:
        ctx.op_name, ctx.places, outputs, ctx.pullback, ctx.materialize_grads = given()
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return _pulled_back(ctx, gradients)


def _pulled_back(ctx: Any, *arguments: Tensors) -> tuple[list[Any]]:
    if paddle.is_grad_enabled():
        raise SpmdError(
            f"{ctx.op_name}: in Paddle a sharded op has no second gradient,"
            " so it cannot take create_graph=True"
        )
    found = ctx.pullback(*arguments)
    return ([None if place is None else found[place] for place in ctx.places],)
