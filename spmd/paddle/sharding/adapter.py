"""Paddle's side of ``sharded``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import paddle

from ...core.errors import SpmdError
from ...core.mesh import Coordinate, smallest_piece
from ...core.spec import Placement, TensorSpec
from ...sharding.boundary import Seen
from ...sharding.eager import Eager, Writer
from ...sharding.function import Forward, Pullback, Tensors
from ...sharding.plan import Given, Plan
from ...sharding.shortfalls import Shortfall
from . import reshard
from .reshard import Grid

_EMPTY_SHARD = Shortfall(
    "an output would have an empty shard, which Paddle cannot reshard",
    "Pad that dimension to a multiple of the number of devices",
)
_SPLIT_FACTOR = Shortfall(
    "an input whose Shard has a split_factor is gathered",
    "Reshard it to a plain Shard first",
)
_EXACT = {
    getattr(paddle, name)
    for name in ("bool", "uint8", "int8", "int16", "int32", "int64")
}
_NOTHING = paddle.zeros([])


class _Differentiable(paddle.autograd.PyLayer):  # type: ignore[misc]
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


class _Token(paddle.autograd.PyLayer):  # type: ignore[misc]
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


class OnDistTensors(Eager):
    """Placements stay in the engine's terms until a tensor is made."""

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        is_tracked = not tensor.stop_gradient and paddle.is_grad_enabled()
        return is_tracked and tensor.dtype not in _EXACT

    def attribute(self, value: Any) -> Any:
        value = value.tolist() if isinstance(value, paddle.Tensor) else value
        if isinstance(value, (list, tuple)):
            return tuple(map(self.attribute, value))
        if isinstance(value, paddle.dtype):
            return str(value).removeprefix("paddle.")
        return value

    def is_local(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor) and not value.is_dist()

    def coordinate(self, mesh: Grid) -> Coordinate | None:
        return mesh.coordinate

    def version(self, local: Any) -> int:
        return int(local.inplace_version)

    def see(self, tensor: Any) -> Seen:
        grid = placement = None
        shape = tuple(tensor.shape)
        if tensor.is_dist():
            grid = reshard.grid_of(tensor)
            placement = reshard.read(tuple(tensor.placements), len(shape))
            if placement is None:
                self.reporter.report(_SPLIT_FACTOR)
        is_inexact = tensor.dtype not in _EXACT
        needed = is_inexact and not tensor.stop_gradient and paddle.is_grad_enabled()
        return Seen(shape, grid, placement, is_inexact, needed)

    def read(self, mesh: Grid, seen: Seen) -> Given:
        dims, partial = seen.placements or (None, ())
        spec = TensorSpec(seen.shape, mesh.mesh, dims, dict(partial))
        return Given(spec, seen.is_inexact, seen.needs_gradient)

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        has_empty = any(
            axes and size >= 0 and not smallest_piece(size, spec.mesh, axes)
            for spec in plan.outputs
            for size, axes in zip(spec.shape, spec.dims)
        )
        return _EMPTY_SHARD if has_empty else None

    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer:
        return lambda side, number, spec: spec.placement

    def to_local(self, tensor: Any, seen: Seen, mesh: Grid, placements: Any) -> Any:
        if seen.placements == placements:
            return tensor._local_value()
        return reshard.to_local(tensor, mesh, seen.placements, placements)

    def from_local(self, local: Any, mesh: Grid, placements: Any, shape: Any) -> Any:
        return reshard.from_local(local, mesh, placements, shape)

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        numbers = [n for n, tensor in enumerate(tensors) if not tensor.stop_gradient]
        tracked = [tensors[number] for number in numbers]
        token = [_Token.apply(*tracked)] if len(tracked) > 1 else []

        def once(saved: Tensors, gradients: Tensors) -> Tensors:
            if paddle.is_grad_enabled():
                raise SpmdError(
                    f"{self.op.name}: in Paddle a sharded op has no second gradient,"
                    " so it cannot take create_graph=True"
                )
            found = pullback(saved, gradients)
            return [None] * len(token) + [found[number] for number in numbers]

        run = functools.partial(forward, tensors)
        return _Differentiable.apply(run, once, token + tracked)  # type: ignore[no-any-return]

    def home(self, seen: Seen, gradient: Any) -> Any:
        """Never partial: Paddle adds up the gradients of two passes whatever their placements."""
        if not gradient.is_dist():
            return gradient
        ndim = len(seen.shape)
        found = reshard.read(tuple(gradient.placements), ndim)
        home = Placement(seen.placements.dims if seen.placements else ((),) * ndim)
        if home == found and seen.mesh is not None:
            return gradient
        grid = reshard.grid_of(gradient)
        local = reshard.to_local(gradient, grid, found, home)
        return reshard.from_local(local, grid, home, seen.shape) if seen.mesh else local
