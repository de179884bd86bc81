"""``sharded`` where each device is a process that sees its own shards: PyTorch and Paddle.

All that can be is worked out once, as a ``Step``, since the rest is paid for at every call.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.spec import TensorSpec
from ..engine import Transposed
from ..op import CACHE_SIZE
from .boundary import Border, Crossing, Seen
from .calls import Call, unpack
from .function import Sharded, Tensors
from .plan import Given, Plan

# From the side ("inputs" or "outputs"), a tensor's number and a spec, to placements.
Writer = Callable[[str, int, TensorSpec], Any]


class Step(NamedTuple):
    """A plan, for this process."""

    plan: Plan
    mesh: Any
    inputs: list[Border]
    outputs: list[Border]
    attributes: dict[str, Any]
    local_shapes: list[tuple[int, ...]]  # of the outputs
    moved: list[int]  # the inputs that the kernel gets copies of
    tracked: dict[int, None]  # an ordered set: the inputs that get gradients


class Eager(Crossing, Sharded):
    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self._steps = functools.lru_cache(CACHE_SIZE, typed=True)(self._step)

    @abc.abstractmethod
    def is_local(self, value: Any) -> bool:
        """Whether this is a tensor that is not distributed."""

    @abc.abstractmethod
    def coordinate(self, mesh: Any) -> Coordinate | None:
        """Where this process is, if it is in the mesh."""

    @abc.abstractmethod
    def read(self, mesh: Any, seen: Seen) -> Given: ...

    @abc.abstractmethod
    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer: ...

    @abc.abstractmethod
    def version(self, local: Any) -> int:
        """A number that changes when the tensor is changed in place."""

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        return functools.partial(self.home, self.see(tensor))

    def run(self, call: Call, tensors: Tensors) -> Any:
        if all(map(self.is_local, tensors)):
            return self.kernel(*call.values(tensors))
        if any(map(self.is_tensor, call.attributes)):
            self._check_attributes(call)
        seen = tuple(map(self.see, tensors))
        step = self.step(call, tensors, seen)
        plan = step.plan
        self.log(call, plan)
        inputs = self.enter(step.mesh, step.inputs, tensors, seen, step.tracked)
        returned = self._run_kernel(call, step, inputs)
        outputs = plan.read_outputs(
            call.signature, returned, step.local_shapes, self.is_local
        )
        shapes = plan.whole_shapes(outputs, tensors)
        sources = inputs if step.tracked else ()
        placed = self.leave(step.mesh, step.outputs, outputs, shapes, sources)
        return plan.pack(unpack(call.signature, returned), placed)

    def step(self, call: Call, tensors: Tensors, seen: tuple[Seen, ...]) -> Step:
        attributes = key = self.for_rule(call)
        for value in attributes:
            if type(value) is tuple:  # the cache tells 1 from 1.0 only at the top level
                key += value
        try:
            hash(key)
        except TypeError:  # the rule's checks convert it, or say what is wrong
            return self._step(seen, call.outline, *attributes)
        return self._steps(seen, call.outline, *key)

    def one_mesh(self, seen: Sequence[Seen]) -> Any:
        meshes = [tensor.mesh for tensor in seen if tensor.mesh is not None]
        if meshes.count(meshes[0]) < len(meshes):
            raise SpmdError(f"{self.op.name}: its tensors are on different meshes")
        if self.coordinate(meshes[0]) is None:
            raise SpmdError(f"{self.op.name}: this process is not in its tensors' mesh")
        return meshes[0]

    def prepare(self, mesh: Any, seen: Sequence[Seen], plan: Plan) -> Step:
        coordinate, write = self.coordinate(mesh), self.writer(plan, seen)
        assert coordinate is not None
        gradients = plan.gradients or Transposed((), ())

        def borders(side: str) -> list[Border]:
            found = [Border(write(side, *p)) for p in enumerate(getattr(plan, side))]
            for number, (spec, scale) in enumerate(getattr(gradients, side)):
                gradient = write(side, number, spec)
                found[number] = Border(found[number].placements, gradient, scale)
            return found

        inputs, unread = borders("inputs"), plan.call.table.unread
        moved = [
            number
            for number, (old, new) in enumerate(zip(plan.call.tensors, plan.inputs))
            if old != new
            or seen[number].placements not in (None, inputs[number].placements)
        ]
        return Step(
            plan,
            mesh,
            inputs,
            borders("outputs"),
            plan.answer.local_attrs(coordinate),
            [spec.local_shape(coordinate) for spec in plan.outputs],
            moved,
            dict.fromkeys(
                n for n, t in enumerate(seen) if t.needs_gradient and not unread[n]
            ),
        )

    def _step(self, seen: tuple[Seen, ...], outline: Any, *attributes: Any) -> Step:
        call = Call(self.op.signature, outline, attributes[: len(self.is_read)])
        mesh = self.one_mesh(seen)
        given = [self.read(mesh, tensor) for tensor in seen]
        return self.prepare(mesh, seen, self.plan(call, given))

    def _run_kernel(self, call: Call, step: Step, inputs: Tensors) -> Any:
        values = call.values(inputs, step.attributes)
        if not step.moved:
            return self.kernel(*values)
        copies = [inputs[number] for number in step.moved]
        versions = list(map(self.version, copies))
        returned = self.kernel(*values)
        if versions != list(map(self.version, copies)):
            raise SpmdError(
                f"{self.op.name}: the kernel changed an argument in place that had to be"
                " resharded, so it changed a copy. Place that argument as the rule asks"
            )
        return returned

    def _check_attributes(self, call: Call) -> None:
        for arg, value in zip(call.signature.attributes, call.attributes):
            if self.is_tensor(value) and (
                self.needs_gradient(value) or not self.is_local(value)
            ):
                raise SpmdError(
                    f"{self.op.name}: '{arg.name}' is distributed or needs a gradient,"
                    " so the YAML must declare it a Tensor"
                )
