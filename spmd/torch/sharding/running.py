"""DTensor's side of ``sharded``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ...core.mesh import Coordinate
from ...sharding.calls import Call
from ...sharding.eager import Eager, Seen, Step, Writer
from ...sharding.function import Forward, Pullback, Tensors
from ...sharding.planning import IDENTITIES, Given, Plan
from ...sharding.reporting import Shortfall
from ..matching import attribute
from . import placing, symbolic

_REPLICATE, _SUM = Replicate(), Partial()
_IDENTITIES = {_SUM: IDENTITIES["sum"], Partial("product"): IDENTITIES["prod"]}


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: tuple[Forward, Pullback], *tensors: Any) -> Any:
        forward, ctx.pullback = passes
        outputs, saved = forward(tensors)
        ctx.save_for_backward(*saved)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *ctx.pullback(ctx.saved_tensors, gradients)


class OnDTensors(Eager):
    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        return tensor.requires_grad and torch.is_grad_enabled()  # type: ignore[no-any-return]

    def attribute(self, value: Any) -> Any:
        return attribute(value.tolist() if isinstance(value, torch.Tensor) else value)

    def mesh_of(self, tensor: Any) -> Any:
        return tensor.device_mesh if isinstance(tensor, DTensor) else None

    def coordinate(self, mesh: Any) -> Coordinate | None:
        found = mesh.get_coordinate()
        return None if found is None else tuple(found)

    def version(self, local: Any) -> int:
        return 0 if local.is_inference() else int(local._version)

    def see(self, tensor: Any) -> Seen:
        dtype = tensor.dtype
        return Seen(
            tensor.shape,
            tensor.placements if isinstance(tensor, DTensor) else None,
            dtype.is_floating_point or dtype.is_complex,
            self.needs_gradient(tensor),
        )

    def read(self, mesh: Any, seen: Seen) -> Given:
        return placing.read(mesh.shape, seen)

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        return placing.obstacle(plan, given)

    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer:
        return placing.writer(plan, seen, self.reporter)

    def step(self, call: Call, mesh: Any, seen: tuple[Seen, ...]) -> Step:
        if all(type(size) is int for tensor in seen for size in tensor.shape):
            return super().step(call, mesh, seen)
        return self.prepare(mesh, *symbolic.plan(self, call, mesh, seen))

    def to_local(self, tensor: Any, mesh: Any, placements: Any) -> Any:
        if torch.is_grad_enabled():
            with torch.no_grad():
                return self.to_local(tensor, mesh, placements)
        if not isinstance(tensor, DTensor):
            tensor = DTensor.from_local(tensor, mesh)
        if tensor.placements == placements:
            return tensor.to_local().detach()
        # DTensor makes nothing partial on request, so that step is taken here.
        begun = [
            axis
            for axis, (old, new) in enumerate(zip(tensor.placements, placements))
            if new.is_partial() and not (type(old) is Partial and old == new)
        ]
        whole = [_REPLICATE if a in begun else p for a, p in enumerate(placements)]
        local = tensor.redistribute(mesh, whole).to_local().detach()
        for axis in begun:
            if placements[axis] in _IDENTITIES and mesh.get_coordinate()[axis]:
                return torch.full_like(local, _IDENTITIES[placements[axis]])
        return local

    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any:
        strides, stride = [], 1
        for size in reversed(shape):
            strides.append(stride)
            stride *= size
        return DTensor.from_local(
            local.contiguous(),
            mesh,
            placements,
            shape=torch.Size(shape),
            stride=tuple(reversed(strides)),
        )

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        return _Differentiable.apply((forward, pullback), *tensors)  # type: ignore[no-any-return,no-untyped-call]

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        if isinstance(tensor, DTensor):
            return functools.partial(_home, tensor.placements)
        return _whole


def _home(placements: Sequence[Any], gradient: Any) -> Any:
    """A replica's gradient may stay a partial sum, as that of DTensor's own ops does."""
    if not isinstance(gradient, DTensor) or gradient.placements == placements:
        return gradient
    home = tuple(
        [
            _REPLICATE if old.is_partial() else new if (old, new) == _KEPT else old
            for old, new in zip(placements, gradient.placements)
        ]
    )
    if home == gradient.placements:
        return gradient
    return gradient.redistribute(placements=home)


_KEPT = _REPLICATE, _SUM


def _whole(gradient: Any) -> Any:
    return gradient.full_tensor() if isinstance(gradient, DTensor) else gradient
