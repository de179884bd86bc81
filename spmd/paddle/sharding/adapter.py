"""Paddle's side of ``sharded``."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import paddle

from ...core.mesh import Coordinate, smallest_piece
from ...core.spec import Placement, TensorSpec
from ...engine import Span
from ...op import CACHE_SIZE
from ...sharding.boundary import Conversion, Seen
from ...sharding.calls import OpCall
from ...sharding.comparison import Values
from ...sharding.eager import Eager, Writer
from ...sharding.effects import is_same_memory
from ...sharding.function import PLAIN_TYPES, Forward, Pullback, Tensors
from ...sharding.plan import Given, Plan
from ...sharding.shortfalls import Shortfall
from . import layers, reshard
from .probes import PROBES
from .reshard import Grid
from .shortcut import Shortcut, describe, has_shortcut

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
_USUAL_FLOATS = {id(paddle.bfloat16), id(paddle.float16), id(paddle.float32)}
_new = tuple.__new__  # a NamedTuple's own constructor is a Python function


def _is_inexact(dtype: Any) -> bool:
    """Hashing a dtype takes as long as all else that is read of a tensor."""
    return id(dtype) in _USUAL_FLOATS or dtype not in _EXACT


class OnDistTensors(Eager):
    """Placements stay in the engine's terms until a tensor is made."""

    probes = PROBES
    xp = paddle

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self._shortcuts: dict[tuple[Any, ...], Shortcut | None] = {}
        self._deciding = [
            is_read or number in self._switches
            for number, is_read in enumerate(self.is_read)
        ]

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        count = len(self._leading)
        tensors, attributes = args[:count], (args + self._defaults[len(args) :])[count:]
        kinds = tuple(map(type, attributes))
        is_usual = len(args) in self._counts and PLAIN_TYPES.issuperset(kinds)
        if is_usual and not kwargs and (described := describe(tensors)):
            key = (*described, kinds, *itertools.compress(attributes, self._deciding))
            shortcut = self._shortcuts.get(key)
            if shortcut is None and key not in self._shortcuts:
                if len(self._shortcuts) >= CACHE_SIZE:
                    self._shortcuts.clear()
                self._shortcuts[key] = self._shortcut(tensors, attributes)
            if shortcut and not self.reporter.is_logging:
                return shortcut(tensors, attributes)
        return super().call(*args, **kwargs)

    def _shortcut(self, tensors: Tensors, attributes: Any) -> Shortcut | None:
        signature = self.op.signature
        if (
            self.checks
            or self._backward
            or not 0 < len(tensors) == len(signature.tensors)
        ):
            return None
        seen = tuple(map(self.see, tensors))
        step = self.step(OpCall(signature, self._leading, attributes), tensors, seen)
        return Shortcut(self, step, tensors, seen) if has_shortcut(step) else None

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        return (
            paddle.is_grad_enabled()
            and not tensor.stop_gradient
            and _is_inexact(tensor.dtype)
        )

    def attribute(self, value: Any) -> Any:
        value = value.tolist() if isinstance(value, paddle.Tensor) else value
        if isinstance(value, (list, tuple)):
            return tuple(map(self.attribute, value))
        if isinstance(value, paddle.dtype):
            return str(value).removeprefix("paddle.")
        return value

    def coordinate(self, mesh: Grid) -> Coordinate | None:
        return mesh.coordinate

    def see(self, tensor: Any) -> Seen:
        grid = placement = None
        shape = tuple(tensor.shape)
        if tensor.is_dist():
            grid = reshard.grid_of(tensor)
            placement = reshard.placement_of(tensor, len(shape))
            if placement is None:
                self.reporter.report(_SPLIT_FACTOR)
        is_inexact = _is_inexact(tensor.dtype)
        needed = is_inexact and paddle.is_grad_enabled() and not tensor.stop_gradient
        return _new(Seen, (shape, grid, placement, is_inexact, needed))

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
        return _EMPTY_SHARD if has_empty else super().obstacle(plan, given)

    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer:
        return lambda side, number, spec: spec.placement

    def to_local(self, tensor: Any, seen: Seen, mesh: Grid, placements: Any) -> Any:
        if seen.placements == placements:
            return tensor._local_value()
        return reshard.to_local(tensor, mesh, seen.placements, placements)

    def from_local(self, local: Any, mesh: Grid, placements: Any, shape: Any) -> Any:
        return reshard.from_local(local, mesh, placements, shape)

    def replicated(self, mesh: Grid, ndim: int) -> Placement:
        return Placement(((),) * ndim)

    def zeros_like(self, local: Any) -> Callable[[], Any]:
        return functools.partial(paddle.zeros, local.shape, local.dtype)

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        tracked, places = layers.tracked_list(tensors)
        return layers.DifferentiableLayer.apply(  # type: ignore[no-any-return]
            lambda: (self.op.name, places, forward(tensors), pullback), tracked
        )

    def crossing(
        self,
        outputs: Tensors,
        pullback: Callable[[Tensors], Tensors],
        inputs: Tensors,
        needs_none: bool = False,
    ) -> Tensors:
        tracked, places = layers.tracked_list(inputs)
        return layers.CrossingLayer.apply(  # type: ignore[no-any-return]
            lambda: (self.op.name, places, outputs, pullback, not needs_none), tracked
        )

    def takes_none(self, tensor: Any) -> bool:
        """Paddle's own gradient kernels crash on it."""
        return bool(tensor.is_leaf)

    def can_write_back(self, seen: Seen) -> bool:
        return seen.mesh is None or seen.placements is not None

    def holds(self, tensor: Any, local: Any) -> bool:
        shard = tensor._local_value() if tensor.is_dist() else tensor
        return 0 in local.shape or is_same_memory(shard, local)

    def assign(self, tensor: Any, local: Any | None) -> None:
        if local is not None:
            PROBES.overwrite(
                tensor._local_value() if tensor.is_dist() else tensor, local
            )

    def rebase(self, tensor: Any, source: Any) -> None:
        """A layer that works in place would count as a second write, after the kernel's."""
        seen = self.see(tensor)
        same = self.from_local(
            tensor._local_value(), seen.mesh, seen.placements, seen.shape
        )
        tensor._inplace_assign(*self.crossing([same], lambda found: found, [source]))

    def placements_of(self, spec: TensorSpec) -> Placement:
        return spec.placement

    def alias(self, local: Any) -> Any:
        return reshard.view(local.detach())

    def narrow(self, local: Any, dim: int, span: Span) -> Any:
        return reshard.narrow(local, dim, span[0], span[1] - span[0])

    def widened(self, local: Any) -> Any:
        if local.dtype == paddle.bool:
            return local.astype("int32")
        is_narrow = local.dtype not in _EXACT and local.element_size() < 4
        return local.astype("float32") if is_narrow else local

    def cast(self, local: Any, like: Any) -> Any:
        return local if local.dtype == like.dtype else local.astype(like.dtype)

    def permute(self, local: Any, dims: Sequence[int]) -> Any:
        return local.transpose(list(dims))

    def argsort(self, local: Any, dim: int, descending: bool) -> Any:
        return paddle.argsort(local, dim, descending, stable=True)

    def take(self, local: Any, indices: Any, dim: int) -> Any:
        return paddle.take_along_axis(local, indices.contiguous(), dim)

    def resized_zeros(self, local: Any, dim: int, length: int) -> Any:
        shape = [length if d == dim else size for d, size in enumerate(local.shape)]
        return paddle.zeros(shape, local.dtype)

    def to_numpy(self, local: Any) -> Values:
        is_narrow = local.dtype not in _EXACT and local.element_size() < 4
        return np.array((local.astype("float32") if is_narrow else local).numpy())

    def from_numpy(self, values: Values, like: Any) -> Any:
        return paddle.to_tensor(values, place=like.place).astype(like.dtype)

    def epsilon(self, local: Any) -> float:
        return 0.0 if local.dtype in _EXACT else float(paddle.finfo(local.dtype).eps)

    def rounding(self) -> contextlib.AbstractContextManager[set[float]]:
        is_cast = paddle.is_autocast_enabled()
        cast = (
            {float(paddle.finfo(paddle.get_autocast_dtype()).eps)} if is_cast else set()
        )
        return contextlib.nullcontext(cast)

    def track(self, tensor: Any) -> None:
        tensor.stop_gradient = False

    def gradients(self, outputs: Tensors, seeds: Tensors, inputs: Tensors) -> Tensors:
        # paddle.grad crashes if it is given seeds for distributed inputs.
        products = [(output * seed).sum() for output, seed in zip(outputs, seeds)]
        return paddle.grad(products, inputs, allow_unused=True)  # type: ignore[no-any-return]

    def taking(self, seen: Seen, mesh: Grid, placements: Any) -> Conversion:
        if seen.placements == placements:
            return paddle.Tensor._local_value  # type: ignore[no-any-return]
        return super().taking(seen, mesh, placements)

    def placing(self, mesh: Grid, placements: Any, shape: Any) -> Conversion:
        return reshard.placing(mesh, placements, tuple(shape))

    def homing_part(self, seen: Seen, mesh: Grid, placements: Any) -> Conversion:
        home = seen.placements
        if home is None or home.dims != placements.dims:
            return super().homing_part(seen, mesh, placements)
        place = self.placing(mesh, Placement(home.dims), seen.shape)
        if not placements.partial:
            return place
        return lambda local: place(reshard.reduced(local, mesh, placements.partial))

    def home(self, seen: Seen, gradient: Any) -> Any:
        """Never partial: Paddle adds up the gradients of two passes whatever their placements."""
        if not gradient.is_dist():
            return gradient
        ndim = len(seen.shape)
        found = reshard.placement_of(gradient, ndim)
        home = Placement(seen.placements.dims if seen.placements else ((),) * ndim)
        if home == found and seen.mesh is not None:
            return gradient
        grid = reshard.grid_of(gradient)
        local = reshard.to_local(gradient, grid, found, home)
        return reshard.from_local(local, grid, home, seen.shape) if seen.mesh else local
