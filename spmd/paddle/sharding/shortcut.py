"""A quicker way through a call that repeats an earlier one, and in which nothing moves.

Finding its step and joining the graph cost such a call more than a small kernel does. The
kernel runs under the usual guard, and whatever is unusual goes back to the general code.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import paddle

from ...sharding.boundary import Seen
from ...sharding.eager import Eager
from ...sharding.function import Tensors
from ...sharding.step import Step
from . import layers, reshard

_shard_of = paddle.Tensor._local_value


def describe(tensors: Sequence[Any]) -> list[Any] | None:
    """All that a shortcut depends on in some tensors. None unless they are distributed."""
    found: list[Any] = [paddle.is_grad_enabled()]
    for tensor in tensors:
        if not (isinstance(tensor, paddle.Tensor) and tensor.is_dist()):
            return None
        found += (
            reshard.grid_of(tensor),
            tensor._placements_str,
            tuple(tensor.shape),
            id(tensor.dtype),  # there is one object for each, which is slow to hash
            tensor.stop_gradient,
            tensor.is_leaf,
        )
    return found


def has_shortcut(step: Step) -> bool:
    plan, borders = step.plan, (*step.inputs, *step.outputs)
    is_plain = not (
        step.moved or step.written or step.exchanges or step.attributes or plan.draws
    )
    is_simple = plan.has_one_output and plan.has_known_shapes
    return is_plain and is_simple and all(border.scale == 1 for border in borders)


class Shortcut:
    """For calls with tensors that ``describe`` cannot tell from these."""

    def __init__(
        self, adapter: Eager, step: Step, tensors: Tensors, seen: Sequence[Seen]
    ) -> None:
        assert step.exit is not None
        self._adapter, self._step, self._seen = adapter, step, seen
        self._name, self._guard = adapter.op.name, adapter.guard()
        self._exit, plan = step.exit, step.plan
        signature, is_local = adapter.op.signature, adapter.probes.is_local
        self._read = lambda returned: plan.read_outputs(
            signature, returned, step.local_shapes, is_local
        )
        self._place = adapter.placing(
            step.mesh, step.outputs[0].placements, plan.shapes[0]
        )
        self._unused = functools.partial(self._guard.unused_everywhere, step)
        self._if_absent = [
            (adapter.takes_none(tensors[n]), adapter.zeros_like(_shard_of(tensors[n])))
            for n in step.tracked
        ]
        listed, self._places = layers.tracked_list([tensors[n] for n in step.tracked])
        self._first = listed[: len(listed) - len(step.tracked)]

    def __call__(self, tensors: Tensors, attributes: Sequence[Any]) -> Any:
        step, name = self._step, self._name
        inputs, nodes = list(map(_shard_of, tensors)), [None] * len(tensors)
        if tracked := step.tracked:
            shards = [inputs[number] for number in tracked]
            entered = layers.CrossingLayer.apply(
                lambda: (name, self._places, shards, self._pull_inputs, False),
                self._first + [tensors[number] for number in tracked],
            )
            node = self._adapter.probes.node(entered[0])
            for number, tensor in zip(tracked, entered):
                inputs[number], nodes[number] = tensor, node
        kernel = functools.partial(self._adapter.kernel, *inputs, *attributes)
        _, outputs, written = self._guard.run(step, inputs, kernel, self._read, nodes)
        (output,) = outputs
        needs_gradient = self._adapter.needs_gradient
        if written or output is None or needs_gradient(output) != bool(tracked):
            return self._adapter.leave(
                step, tensors, self._seen, inputs, outputs, written
            )[0]
        placed = self._place(output)
        if not tracked:
            return placed
        return layers.CrossingLayer.apply(
            lambda: (name, (0,), (placed,), self._pull_output, True), outputs
        )[0]

    def _pull_output(self, gradients: Tensors) -> Tensors:
        (gradient,), wanted = gradients, self._step.outputs[0].gradient
        is_placed = gradient is not None and gradient.is_dist()
        if is_placed and reshard.placement_of(gradient, len(wanted.dims)) == wanted:
            return [_shard_of(gradient)]
        return self._exit.pullback([0], 1, gradients)

    def _pull_inputs(self, gradients: Tensors) -> Tensors:
        entrance = self._step.entrance
        for gradient in gradients:
            if gradient is None:
                return entrance.pullback(self._if_absent, self._unused, gradients)
        self._unused([False] * len(gradients))  # another rank may lack one
        return [home(gradient) for home, gradient in zip(entrance.homings, gradients)]
