"""Give the caller's tensors what a kernel wrote to their shards, and let autograd follow."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.spec import shapes_agree
from .backward import Backward
from .boundary import Boundary, Exit, Seen
from .calls import OpCall
from .function import Sharded, Tensors
from .probes import Probes
from .step import Step


class WriteBack(Boundary, Sharded):
    """What a write needs of a framework, and the way back."""

    probes: Probes

    @abc.abstractmethod
    def can_write_back(self, seen: Seen) -> bool:
        """Whether a tensor can be given the placements that this one has."""

    @abc.abstractmethod
    def holds(self, tensor: Any, local: Any) -> bool:
        """Whether a local tensor is on the memory of this tensor's shard."""

    @abc.abstractmethod
    def assign(self, tensor: Any, local: Any | None) -> None:
        """Count a write to the caller's tensor, and copy ``local`` into its shard if given."""

    @abc.abstractmethod
    def rebase(self, tensor: Any, source: Any) -> None:
        """Let autograd take the tensor's present value for that of ``source``."""

    def tie(
        self, tensors: Tensors, inputs: Tensors, outputs: Tensors, placed: list[Any]
    ) -> None:
        """Let autograd notice later changes to the tensors of a call that it has recorded."""

    def copy_written(
        self, step: Step, tensors: Tensors, seen: Sequence[Seen], inputs: list[Any]
    ) -> None:
        """A written input that moves may still share memory with the caller's, and must not."""
        for number in step.moved.intersection(step.written):
            if any(t is tensors[number] for n, t in enumerate(tensors) if n != number):
                raise SpmdError(
                    f"{self.op.name}: '{step.plan.call.input_names[number]}' is written, has"
                    " to be resharded, and is passed twice, so the kernel would see two"
                    " copies. Place it as the rule asks, or pass a clone"
                )
            inputs[number] = inputs[number].clone()

    def write_back(
        self, step: Step, number: int, tensor: Any, seen: Seen, new: Any
    ) -> None:
        """Give the caller's tensor the value that the kernel wrote to its input ``new``."""
        local, mesh = None, step.mesh
        wanted = step.plan.inputs[number].local_shape(step.coordinate)
        if not shapes_agree(new.shape, wanted):
            raise SpmdError(
                f"{self.op.name}: the kernel resized '{step.plan.call.input_names[number]}',"
                " which a shard cannot pass on to its tensor. Pass a tensor of the final shape"
            )
        if number in step.moved:
            placed = self.from_local(
                new, mesh, step.inputs[number].placements, seen.shape
            )
            home = seen.placements or self.replicated(mesh, len(seen.shape))
            local = self.to_local(placed, self.see(placed), mesh, home)
        elif not self.holds(tensor, new):  # as after ``new.data = ...``
            local = new
        self.assign(tensor, local)

    def leave_written(
        self,
        step: Step,
        tensors: Tensors,
        seen: Sequence[Seen],
        inputs: Tensors,
        outputs: Tensors,
        written: dict[int, bool],
        differentiable: int,
    ) -> list[Any]:
        """A write that autograd recorded leaves as an output, which the caller's tensor becomes.

        An output that is a written input is the caller's tensor, as on one device.
        """
        callers = {id(inputs[number]): tensors[number] for number in written}
        parts = [None if id(output) in callers else output for output in outputs]
        borders = list(step.outputs)
        shapes = list(step.plan.whole_shapes(outputs, tensors))
        for number, is_recorded in written.items():
            is_elsewhere = differentiable >> len(parts) & 1
            border = step.inputs[number]
            borders.append(border._replace(scale=1 / border.scale))
            shapes.append(seen[number].shape)
            parts.append(inputs[number] if is_recorded or is_elsewhere else None)
        placed = Exit(self, step.mesh, borders, shapes)(parts, inputs, differentiable)
        for number, source in zip(written, placed[len(outputs) :]):
            if source is not None and self.needs_gradient(source):
                self._check_rebasing(step, number, tensors[number], seen[number])
        for number, source in zip(written, placed[len(outputs) :]):
            self.write_back(step, number, tensors[number], seen[number], inputs[number])
            if source is not None and self.needs_gradient(source):
                self.rebase(tensors[number], source)
        if step.tracked:
            self.tie(tensors, inputs, parts[: len(outputs)], placed)
        return [callers.get(id(output), new) for output, new in zip(outputs, placed)]

    def _check_rebasing(self, step: Step, number: int, tensor: Any, seen: Seen) -> None:
        name = step.plan.call.input_names[number]
        if seen.mesh is None:
            cause = "is a plain tensor. Make it a distributed one"
        elif tensor.is_leaf and seen.needs_gradient:
            cause = (
                "is a leaf that needs a gradient. Write it with gradients switched off"
            )
        else:
            return
        raise SpmdError(
            f"{self.op.name}: autograd records the kernel's write to '{name}', which {cause}"
        )

    def run_with_backward(
        self, backward: Backward, call: OpCall, tensors: Tensors
    ) -> Any:
        """A backward op has no gradient for a write, so autograd must not depend on one."""
        tracked = list(filter(self.needs_gradient, tensors))
        versions = list(map(self.probes.version, tracked))
        returned = super().run_with_backward(backward, call, tensors)
        is_changed = versions != list(map(self.probes.version, tracked))
        if is_changed and not all(map(self.probes.is_local, tensors)):
            raise SpmdError(
                f"{self.op.name}: the kernel changed an argument in place that needs a"
                " gradient, which a backward kernel cannot give. Return the new value instead"
            )
        return returned
