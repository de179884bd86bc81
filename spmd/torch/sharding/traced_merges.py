"""A merge while ``torch.compile`` traces it.

Some data calls for the gathered factor, and a graph cannot branch on data. So it holds two ops
that mostly do nothing. For such data they make the call eagerly, and overwrite the merged
outputs and the inputs' gradients.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ...core.errors import SpmdError
from ...sharding.calls import OpCall
from ...sharding.eager import Eager
from ...sharding.exchanged import ExchangedCall, not_repeatable
from ...sharding.function import Tensors
from ...sharding.step import Step
from .. import private
from ..matching import specialised
from . import graph_ops

_CALLS: list[_GatheredCall] = []  # an op takes no function, so it takes an index here


class TracedExchanges(ExchangedCall):
    def __init__(self, adapter: Eager, call: OpCall, step: Step, tensors: Tensors):
        super().__init__(adapter, adapter.op.name, step)
        self._gathered = _GatheredCall(adapter, call, step, tensors[0].device.type)
        self._sizes = [size for tensor in tensors for size in tensor.shape]
        self._inputs: list[Tensor] = []
        self._operands: tuple[Any, ...] = ()  # that both ops start with
        self._seeds: dict[int, Tensor] = {}  # the merged outputs' gradients, by number

    def before(self, inputs: Tensors) -> list[Any]:
        found, tracked = list(inputs), self._step.tracked
        if self._exchanges.merges and not self._gathered.obstacle:
            self._inputs = [tensor.detach() for tensor in inputs]
            aliases = [inputs[number].detach() for number in tracked]
            sources = [inputs[number] for number in tracked]
            crossed = self._adapter.crossing(aliases, self._mend_gradients, sources)
            for number, tensor in zip(tracked, crossed):
                found[number] = tensor
        return super().before(found)

    def after(self, outputs: Tensors) -> list[Any]:
        found = super().after(outputs)
        doubts = [*self.sure_signs(), *(nan.any() for _, nan in self.nan_weights())]
        if not doubts:
            return found
        mesh = self._step.mesh
        is_needed = graph_ops.on_any_rank(
            torch.stack(doubts).any(), graph_ops.group_names(mesh), mesh.device_type
        )
        _CALLS.append(self._gathered)
        self._operands = is_needed, len(_CALLS) - 1, self._inputs, self._sizes
        mended = {n: y.detach().clone() for n, y in enumerate(found) if y is not None}
        _overwrite_outputs(*self._operands, list(mended), list(mended.values()))
        tracked = [number for number in mended if found[number].requires_grad]

        def keep_seeds(gradients: Tensors) -> Tensors:
            self._seeds = {n: g for n, g in zip(tracked, gradients) if g is not None}
            return gradients

        sources = [found[number] for number in tracked]
        crossed = self._adapter.crossing(
            [mended[n] for n in tracked], keep_seeds, sources
        )
        mended.update(zip(tracked, crossed))
        return list(map(mended.get, range(len(found))))

    def is_blind(self) -> bool:
        return False

    def needs_whole(self) -> bool:
        return False

    def _mend_gradients(self, gradients: Tensors) -> Tensors:
        if not (self._operands and self._seeds):
            return gradients
        tracked = self._step.tracked
        found = {n: g.clone() for n, g in zip(tracked, gradients) if g is not None}
        seeded = list(self._seeds), list(self._seeds.values())
        _overwrite_gradients(
            *self._operands, *seeded, list(found), list(found.values())
        )
        return list(map(found.get, tracked))


class _GatheredCall:
    """The call as eager mode repeats it, from shards to shards that lie as the step's do."""

    def __init__(self, adapter: Eager, call: OpCall, step: Step, device: str) -> None:
        self._adapter, self._plan = adapter, step.plan
        self._mesh = private.real_mesh(step.mesh)
        self._inputs, self._outputs = step.inputs, step.outputs
        self._tracked = step.tracked
        self._autocast = (
            device,
            torch.get_autocast_dtype(device),
            torch.is_autocast_enabled(device),
        )
        self.obstacle = ""
        if step.written:
            self.obstacle = "has written an argument"
        elif step.plan.draws:
            self.obstacle = "is compiled and draws random numbers"
        elif any(map(adapter.is_tensor, private.tree_leaves(call.attributes))):
            self.obstacle = "is compiled and has a tensor for an attribute"
        elif step.plan.exchanges.merges:
            self._call = call._replace(attributes=specialised(call.attributes))

    @contextlib.contextmanager
    def run(
        self, shards: Tensors, sizes: Sequence[int]
    ) -> Iterator[tuple[Tensors, Tensors]]:
        """The distributed inputs and outputs. ``sizes`` are the inputs' shapes, end to end."""
        adapter, rest = self._adapter, iter(sizes)
        if self.obstacle:
            raise SpmdError(not_repeatable(adapter.op.name, self.obstacle))
        with private.above_autograd(), torch.set_grad_enabled(bool(self._tracked)):
            inputs = [
                adapter.from_local(
                    shard,
                    self._mesh,
                    border.placements,
                    [*itertools.islice(rest, shard.ndim)],
                )
                for shard, border in zip(shards, self._inputs)
            ]
            for number in self._tracked:
                inputs[number].requires_grad_()
            with torch.autocast(*self._autocast):
                returned = adapter.unmerged.run(self._call, inputs)
            yield inputs, self._plan.placed_outputs(self._call.signature, returned)

    def output(self, number: int, tensor: Any) -> Any:
        return self._shard(tensor.detach(), self._outputs[number].placements)

    def seed(self, number: int, shard: Any, output: Any) -> Any:
        _, placements, scale = self._outputs[number]
        return self._adapter.from_local(
            shard / scale, self._mesh, placements, output.shape
        )

    def gradient(self, number: int, tensor: Any) -> Any:
        _, placements, scale = self._inputs[number]
        return self._shard(tensor, placements) / scale

    def _shard(self, tensor: Any, placements: Any) -> Any:
        seen = self._adapter.see(tensor)
        return self._adapter.to_local(tensor, seen, self._mesh, placements)


@torch.library.custom_op(
    "spmdgen::overwrite_outputs", mutates_args=["merged"], tags=graph_ops.WAITS
)
def _overwrite_outputs(
    is_needed: Tensor,
    index: int,
    shards: list[Tensor],
    sizes: list[int],
    numbers: list[int],
    merged: list[Tensor],
) -> None:
    if is_needed:
        call = _CALLS[index]
        with call.run(shards, sizes) as (_, outputs):
            found = [call.output(number, outputs[number]) for number in numbers]
        for old, new in zip(merged, found):
            old.copy_(new)


@torch.library.custom_op(
    "spmdgen::overwrite_gradients", mutates_args=["gradients"], tags=graph_ops.WAITS
)
def _overwrite_gradients(
    is_needed: Tensor,
    index: int,
    shards: list[Tensor],
    sizes: list[int],
    seeded: list[int],
    seeds: list[Tensor],
    numbers: list[int],
    gradients: list[Tensor],
) -> None:
    if is_needed:
        call = _CALLS[index]
        with call.run(shards, sizes) as (inputs, outputs):
            wholes = torch.autograd.grad(
                [outputs[number] for number in seeded],
                [inputs[number] for number in numbers],
                [call.seed(n, seed, outputs[n]) for n, seed in zip(seeded, seeds)],
                materialize_grads=True,
            )
            found = list(map(call.gradient, numbers, wholes))
        for old, new in zip(gradients, found):
            old.copy_(new)
