"""DTensor's side of ``sharded``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ...core.mesh import Coordinate
from ...sharding.boundary import Seen
from ...sharding.calls import Call
from ...sharding.eager import Eager, Step, Writer
from ...sharding.function import Forward, Kernel, Pullback, Tensors
from ...sharding.plan import IDENTITIES, Given, Plan
from ...sharding.public import named_after
from ...sharding.shortfalls import Shortfall
from ..matching import attribute
from . import strided, symbolic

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
    def entry(self) -> Kernel:
        # Dynamo cannot trace the engine. The stage after it runs this, and traces the tensors.
        return torch.compiler.allow_in_graph(named_after(self.op, self.call))  # type: ignore[no-any-return,no-untyped-call]

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        return tensor.requires_grad and torch.is_grad_enabled()

    def attribute(self, value: Any) -> Any:
        return attribute(value.tolist() if isinstance(value, torch.Tensor) else value)

    def is_local(self, value: Any) -> bool:
        return not isinstance(value, DTensor) and isinstance(value, torch.Tensor)

    def coordinate(self, mesh: Any) -> Coordinate | None:
        found = mesh.get_coordinate()
        return None if found is None else tuple(found)

    def version(self, local: Any) -> int:
        return 0 if local.is_inference() else int(local._version)

    def see(self, tensor: Any) -> Seen:
        mesh = placements = None
        if isinstance(tensor, DTensor):
            mesh, placements = tensor.device_mesh, tensor.placements
        dtype = tensor.dtype
        is_inexact = dtype.is_floating_point or dtype.is_complex
        needed = tensor.requires_grad and torch.is_grad_enabled()
        return Seen(tensor.shape, mesh, placements, is_inexact, needed)

    def read(self, mesh: Any, seen: Seen) -> Given:
        return strided.read(mesh.shape, seen)

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        return strided.obstacle(plan, given)

    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer:
        return strided.writer(plan, seen, self.reporter)

    def step(self, call: Call, tensors: Tensors, seen: tuple[Seen, ...]) -> Step:
        for tensor in seen:
            if torch.SymInt in map(type, tensor.shape):
                mesh = self.one_mesh(seen)
                return self.prepare(
                    mesh, *symbolic.plan(self, call, mesh, tensors, seen)
                )
        return super().step(call, tensors, seen)

    def to_local(self, tensor: Any, seen: Seen, mesh: Any, placements: Any) -> Any:
        if seen.placements == placements:
            return tensor.to_local().detach()
        return _move(tensor, mesh, placements)

    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any:
        strides, stride = [], 1
        for size in reversed(shape):
            strides.append(stride)
            stride *= size
        return DTensor.from_local(
            local.detach().contiguous(),
            mesh,
            placements,
            shape=torch.Size(shape),
            stride=tuple(reversed(strides)),
        )

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        return _Differentiable.apply((forward, pullback), *tensors)  # type: ignore[no-any-return,no-untyped-call]

    def home(self, seen: Seen, gradient: Any) -> Any:
        if not isinstance(gradient, DTensor):
            return gradient
        if seen.mesh is None:
            return gradient.full_tensor()
        found = gradient.placements
        home = tuple(map(_home, seen.placements, found))
        return gradient if home == found else gradient.redistribute(placements=home)


def _home(tensor: Any, gradient: Any) -> Any:
    """A replica's gradient may stay a partial sum, as it does after DTensor's own ops."""
    if tensor.is_partial():
        return _REPLICATE
    return gradient if tensor.is_replicate() and gradient == _SUM else tensor


def _move(tensor: Any, mesh: Any, placements: Any) -> Any:
    if not isinstance(tensor, DTensor):
        tensor = DTensor.from_local(tensor, mesh)
    # DTensor makes nothing partial on request, so that step is taken here.
    begun = [
        axis
        for axis, (old, new) in enumerate(zip(tensor.placements, placements))
        if new.is_partial() and not (type(old) is Partial and old == new)
    ]
    whole = [_REPLICATE if axis in begun else p for axis, p in enumerate(placements)]
    local = tensor.redistribute(mesh, whole).to_local().detach()
    for axis in begun:
        if placements[axis] in _IDENTITIES and mesh.get_coordinate()[axis]:
            return torch.full_like(local, _IDENTITIES[placements[axis]])
    return local
