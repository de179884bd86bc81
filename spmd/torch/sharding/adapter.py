"""DTensor's side of ``sharded``."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ...core.errors import SpmdError
from ...core.mesh import Coordinate
from ...core.signature import Kernel
from ...engine import BoundCall
from ...sharding.boundary import Entrance, Seen
from ...sharding.calls import OpCall
from ...sharding.comparison import Values
from ...sharding.eager import Eager, Writer
from ...sharding.effects import KernelGuard, is_same_memory
from ...sharding.exchanged import ExchangedCall
from ...sharding.function import Forward, Pullback, Tensors
from ...sharding.plan import Given, Plan
from ...sharding.public import named_after
from ...sharding.shortfalls import Shortfall
from ...sharding.step import Step
from .. import private
from ..matching import attribute
from ..private import AsyncCollectiveTensor, DTensorLayout
from . import functions, shards, strided, symbolic, versions
from .collectives import TorchCollectives
from .probes import PROBES, Epsilons, epsilon_of
from .schema_writes import SchemaWrites
from .traced import TracedGuard, graph_break_on_error
from .traced_merges import TracedExchanges

_REPLICATE, _SUM = Replicate(), Partial()


class OnDTensors(TorchCollectives, Eager):
    """Placements are held as a ``DTensorLayout``."""

    probes = PROBES

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self.schema_writes = SchemaWrites.of_kernel(self.kernel, self.op.signature)
        self._traced = TracedGuard(self.op.name, self.kernels)

    def entry(self) -> Kernel:
        """Dynamo cannot trace the engine. The stage after it runs this, and traces the tensors."""

        @private.uncompiled
        def call(*args: Any, **kwargs: Any) -> Any:
            if private.fake_mode() is None:
                return self.call(*args, **kwargs)
            with graph_break_on_error():
                return self.call(*args, **kwargs)

        opaque = named_after(self.op, lambda *args, **kwargs: call(*args, **kwargs))
        return torch.compiler.allow_in_graph(opaque)  # type: ignore[no-any-return,no-untyped-call]

    def guard(self) -> KernelGuard:
        return self._guard if private.fake_mode() is None else self._traced

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def needs_gradient(self, tensor: Any) -> bool:
        return tensor.requires_grad and torch.is_grad_enabled()

    def attribute(self, value: Any) -> Any:
        return attribute(value.tolist() if isinstance(value, torch.Tensor) else value)

    def coordinate(self, mesh: Any) -> Coordinate | None:
        found = mesh.get_coordinate()
        return None if found is None else tuple(found)

    def see(self, tensor: Any) -> Seen:
        mesh = layout = None
        if isinstance(tensor, DTensor):
            mesh, layout = tensor.device_mesh, private.layout_of(tensor)
        dtype = tensor.dtype
        is_inexact = dtype.is_floating_point or dtype.is_complex
        needed = tensor.requires_grad and torch.is_grad_enabled()
        return Seen(tensor.shape, mesh, layout, is_inexact, needed)

    def read(self, mesh: Any, seen: Seen) -> Given:
        return strided.read(mesh.shape, seen)

    def bind(self, call: OpCall, given: Sequence[Given]) -> BoundCall:
        return self.schema_writes.declare(super().bind(call, given))

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        own = self.schema_writes.obstacle(plan) or strided.obstacle(plan, given)
        return own or super().obstacle(plan, given)

    def written(self, plan: Plan) -> tuple[int, ...]:
        return tuple(sorted({*plan.written, *self.schema_writes.numbers(plan.call)}))

    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer:
        return strided.writer(plan, seen, self.reporter)

    def step(self, call: OpCall, tensors: Tensors, seen: tuple[Seen, ...]) -> Step:
        if private.fake_mode() is None:
            return super().step(call, tensors, seen)
        if self.checks:
            raise SpmdError(
                f"{self.op.name}: a call that is checked cannot be compiled"
            )
        if any(torch.SymInt in map(type, tensor.shape) for tensor in seen):
            mesh = self.one_mesh(seen)
            step = self.prepare(mesh, *symbolic.plan(self, call, mesh, tensors, seen))
            # Gradients are given the symbolic sizes, which the plan has as unknown.
            step.entrance = Entrance(self, mesh, step.inputs, seen, step.tracked)
        else:
            step = super().step(call, tensors, seen)
        if any(seen[number].mesh is None for number in step.written):
            raise SpmdError(
                f"{self.op.name}: a write to a plain tensor cannot be compiled"
            )
        return step

    def exchanged(self, call: OpCall, step: Step, tensors: Tensors) -> ExchangedCall:
        if private.fake_mode() is None:
            return super().exchanged(call, step, tensors)
        return TracedExchanges(self, call, step, tensors)

    def ready(self, tensor: Any) -> Any:
        if type(tensor) is not AsyncCollectiveTensor:
            return tensor
        arrived = shards.arrived(tensor).detach()
        return self.crossing([arrived], lambda gradients: gradients, [tensor])[0]

    def replicated(self, mesh: Any, ndim: int) -> DTensorLayout:
        return shards.replicated(mesh)

    def to_local(self, tensor: Any, seen: Seen, mesh: Any, placements: Any) -> Any:
        if seen.placements == placements:
            local = shards.arrived(private.shard_of(tensor))
        else:
            local = shards.move(tensor, mesh, placements)
        return shards.counting_writes(local).detach()

    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any:
        return shards.wrap(local, mesh, placements, shape)

    def home(self, seen: Seen, gradient: Any) -> Any:
        if not isinstance(gradient, DTensor):
            return gradient
        if seen.mesh is None:
            return gradient.full_tensor()
        layout, found = seen.placements, private.layout_of(gradient)
        placements = tuple(map(_home, layout.placements, found.placements))
        home = layout._replace(placements=placements, is_packed=found.is_packed)
        if home == found:
            return gradient
        if gradient.requires_grad:  # a second gradient will be taken
            return gradient.redistribute(placements=placements)
        local = shards.move(gradient, seen.mesh, home)
        return shards.wrap(local, seen.mesh, home, gradient.shape)

    def zeros_like(self, local: Any) -> Callable[[], Any]:
        shape, dtype, device = local.shape, local.dtype, local.device
        return functools.partial(torch.zeros, shape, dtype=dtype, device=device)

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        return functions.Differentiable.apply((forward, pullback), *tensors)  # type: ignore[no-any-return,no-untyped-call]

    def crossing(
        self,
        outputs: Tensors,
        pullback: Callable[[Tensors], Tensors],
        inputs: Tensors,
        needs_none: bool = False,
    ) -> Tensors:
        return functions.Crossing.apply((outputs, pullback), *inputs)  # type: ignore[no-any-return,no-untyped-call]

    def can_write_back(self, seen: Seen) -> bool:
        placements = seen.placements.placements if seen.mesh else ()
        return all(type(p) is Partial or not p.is_partial() for p in placements)

    def holds(self, tensor: Any, local: Any) -> bool:
        shard = private.shard_of(tensor) if isinstance(tensor, DTensor) else tensor
        if private.fake_mode() is not None or type(local) is not torch.Tensor:
            return True  # it has no pointer to go by
        return is_same_memory(shards.arrived(shard), local)

    def assign(self, tensor: Any, local: Any | None) -> None:
        if local is not None:
            shard = private.shard_of(tensor) if isinstance(tensor, DTensor) else tensor
            with torch.no_grad():
                shards.counting_writes(shards.arrived(shard)).detach().copy_(local)
        torch.autograd.graph.increment_version(tensor)

    def rebase(self, tensor: Any, source: Any) -> None:
        functions.Rebase.apply(tensor, source)  # type: ignore[no-untyped-call]

    def tie(
        self, tensors: Tensors, inputs: Tensors, outputs: Tensors, placed: list[Any]
    ) -> None:
        if private.fake_mode() is None:
            versions.tie(self.op.name, tensors, inputs, outputs, placed)

    def to_numpy(self, local: Any) -> Values:
        local = local.detach().resolve_conj().to_dense().cpu()
        is_narrow = local.is_floating_point() and local.element_size() < 4
        values: Values = (local.float() if is_narrow else local).numpy().copy()
        return values

    def from_numpy(self, values: Values, like: Any) -> Any:
        return torch.as_tensor(values).to(like.device, like.dtype)

    @contextlib.contextmanager
    def rounding(self) -> Iterator[set[float]]:
        with Epsilons() as mode:
            yield mode.found

    def epsilon(self, local: Any) -> float:
        return epsilon_of(local)

    def track(self, tensor: Any) -> None:
        tensor.requires_grad_()

    def gradients(self, outputs: Tensors, seeds: Tensors, inputs: Tensors) -> Tensors:
        return torch.autograd.grad(outputs, inputs, seeds, allow_unused=True)


def _home(tensor: Any, gradient: Any) -> Any:
    """A replica's gradient may stay a partial sum, as it does after DTensor's own ops."""
    if tensor.is_partial():
        return _REPLICATE
    return gradient if tensor.is_replicate() and gradient == _SUM else tensor
