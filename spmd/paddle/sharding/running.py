"""Paddle's side of ``sharded``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import paddle

from ...core.errors import SpmdError
from ...core.mesh import Coordinate, smallest_piece
from ...core.spec import Placement, TensorSpec
from ...sharding.eager import Eager, Seen, Writer
from ...sharding.function import Forward, Pullback, Tensors
from ...sharding.planning import Given, Plan
from ...sharding.reporting import Shortfall
from . import moving
from .moving import Grid

_EMPTY_SHARD = Shortfall(
    "an output would have an empty shard, which Paddle cannot reshard",
    "Pad that dimension to a multiple of the number of devices",
)
_SPLIT_FACTOR = Shortfall(
    "an input whose Shard has a split_factor is gathered",
    "Reshard it to a plain Shard first",
)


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
        return paddle.empty([])

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return (None,) * ctx.count


class OnDistTensors(Eager):
    """Placements stay in the engine's terms until a tensor is made."""

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        return not tensor.stop_gradient and bool(paddle.is_grad_enabled())

    def attribute(self, value: Any) -> Any:
        value = value.tolist() if isinstance(value, paddle.Tensor) else value
        if isinstance(value, (list, tuple)):
            return tuple(map(self.attribute, value))
        if isinstance(value, paddle.dtype):
            return str(value).removeprefix("paddle.")
        return value

    def mesh_of(self, tensor: Any) -> Grid | None:
        return moving.grid_of(tensor) if tensor.is_dist() else None

    def coordinate(self, mesh: Grid) -> Coordinate | None:
        return mesh.coordinate

    def version(self, local: Any) -> int:
        return int(local.inplace_version)

    def see(self, tensor: Any) -> Seen:
        placement = None
        if tensor.is_dist():
            placement = moving.placement_of(tensor)
            if placement is None:
                self.reporter.report(_SPLIT_FACTOR)
        is_inexact = tensor.dtype not in moving.EXACT_DTYPES
        needed = is_inexact and self.needs_gradient(tensor)
        return Seen(tuple(tensor.shape), placement, is_inexact, needed)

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

    def to_local(self, tensor: Any, mesh: Grid, placements: Placement) -> Any:
        return moving.to_local(tensor, mesh, placements)

    def from_local(self, local: Any, mesh: Grid, placements: Any, shape: Any) -> Any:
        return moving.from_local(local, mesh, placements, shape)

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

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        return functools.partial(_home, self.see(tensor).placements, tensor.is_dist())


def _home(placement: Placement | None, is_dist: bool, gradient: Any) -> Any:
    """A replica's gradient may stay a partial sum, as that of Paddle's own ops does."""
    if not gradient.is_dist():
        return gradient
    grid, found = moving.grid_of(gradient), moving.placement_of(gradient)
    assert found is not None
    home = Placement(((),) * gradient.ndim)
    if placement is not None:
        used = set(dict(placement.partial)).union(*placement.dims)
        sums = [(a, k) for a, k in found.partial if k == "sum" and a not in used]
        home = Placement(placement.dims, tuple(sums))
    if is_dist and home == found:
        return gradient
    local = moving.to_local(gradient, grid, home)
    return moving.from_local(local, grid, home, gradient.shape) if is_dist else local
