"""``sharded`` where each device is a process, and sees its own shards: PyTorch and Paddle.

A tensor crosses into the kernel and out of it at a border. Each crossing's gradient is the
opposite crossing, at the gradient's placement.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.spec import TensorSpec
from ..op import CACHE_SIZE, Rule
from .calls import Call, pack, refill
from .function import Kernel, Sharded, Tensors
from .planning import Given, Plan


class Seen(NamedTuple):
    """All that a plan depends on in one tensor. A plain tensor has no placements."""

    shape: tuple[Any, ...]
    placements: Hashable
    is_inexact: bool
    needs_gradient: bool


class Border(NamedTuple):
    """The placements of a tensor and of its gradient, in the framework's terms."""

    placements: Any
    gradient: Any = None
    scale: float = 1

    def transposed(self) -> Border:
        return Border(self.gradient, self.placements)


class Step(NamedTuple):
    """A plan, for this process. ``moved`` numbers the inputs that the kernel gets copies of."""

    plan: Plan
    inputs: list[Border]
    outputs: list[Border]
    attributes: dict[str, Any]
    shapes: list[tuple[int, ...]]
    moved: list[int]
    differentiated: list[int]


# From the side ("inputs" or "outputs"), a tensor's number and a spec, to placements.
Writer = Callable[[str, int, TensorSpec], Any]


class Eager(Sharded):
    def __init__(
        self, rule: Rule, kernel: Kernel, backward: Kernel | None, strict: bool
    ) -> None:
        super().__init__(rule, kernel, backward, strict)
        self._steps = functools.lru_cache(CACHE_SIZE, typed=True)(self._step)

    @abc.abstractmethod
    def mesh_of(self, tensor: Any) -> Any:
        """None for a plain tensor."""

    @abc.abstractmethod
    def coordinate(self, mesh: Any) -> Coordinate | None:
        """Where this process is, if it is in the mesh."""

    @abc.abstractmethod
    def see(self, tensor: Any) -> Seen: ...

    @abc.abstractmethod
    def read(self, mesh: Any, seen: Seen) -> Given: ...

    @abc.abstractmethod
    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer: ...

    @abc.abstractmethod
    def to_local(self, tensor: Any, mesh: Any, placements: Any) -> Any:
        """This device's part of a tensor once it is placed so. A plain one is a replica."""

    @abc.abstractmethod
    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any: ...

    @abc.abstractmethod
    def version(self, local: Any) -> int:
        """A number that changes when the tensor is changed in place."""

    def run(self, call: Call, tensors: Tensors) -> Any:
        mesh = self._one_mesh(call, tensors)
        if mesh is None:
            return self.kernel(*call.values(tensors))
        seen = tuple(map(self.see, tensors))
        step = self.step(call, mesh, seen)
        self.log(call, step.plan)
        inputs = self._enter_all(mesh, step, tensors)
        versions = [self.version(inputs[number]) for number in step.moved]
        returned = self.kernel(*call.values(inputs, step.attributes))
        if versions != [self.version(inputs[number]) for number in step.moved]:
            raise SpmdError(
                f"{self.op.name}: the kernel changed an argument in place that had to be"
                " resharded, so it changed a copy. Place that argument as the rule asks"
            )
        outputs = step.plan.read_outputs(
            call.signature, returned, step.shapes, self._is_local
        )
        sizes = [tensor.shape for tensor in seen]
        shapes = [
            None if local is None else step.plan.whole_shape(number, local.shape, sizes)
            for number, local in enumerate(outputs)
        ]
        placed = self._leave_all(mesh, step, outputs, shapes, inputs)
        return pack(refill(step.plan.answer.outputs, placed))

    def step(self, call: Call, mesh: Any, seen: tuple[Seen, ...]) -> Step:
        attributes = self.for_rule(call)
        # The cache tells 1 from 1.0 and True only at its key's top level.
        items = [item for a in attributes if type(a) is tuple for item in a]
        try:
            hash(attributes)
        except TypeError:  # the rule's checks convert it, or say what is wrong
            return self._step(mesh, seen, call.outline, *attributes)
        return self._steps(mesh, seen, call.outline, *attributes, *items)

    def prepare(self, mesh: Any, seen: Sequence[Seen], plan: Plan) -> Step:
        coordinate = self.coordinate(mesh)
        if coordinate is None:
            raise SpmdError(f"{self.op.name}: this process is not in the tensors' mesh")
        write = self.writer(plan, seen)

        def borders(side: str) -> list[Border]:
            found = [Border(write(side, *p)) for p in enumerate(getattr(plan, side))]
            for number, gradient in enumerate(getattr(plan.gradients, side, ())):
                placements = write(side, number, gradient.spec)
                found[number] = Border(found[number][0], placements, gradient.scale)
            return found

        inputs, unread = borders("inputs"), plan.call.table.unread
        return Step(
            plan,
            inputs,
            borders("outputs"),
            plan.answer.local_attrs(coordinate),
            [spec.local_shape(coordinate) for spec in plan.outputs],
            [
                number
                for number, (old, new) in enumerate(zip(plan.call.tensors, plan.inputs))
                if old != new
                or seen[number].placements not in (None, inputs[number].placements)
            ],
            [n for n, tensor in enumerate(seen) if tensor.needs_gradient > unread[n]],
        )

    def _step(
        self, mesh: Any, seen: tuple[Seen, ...], outline: Any, *attributes: Any
    ) -> Step:
        call = Call(self.op.signature, outline, attributes[: len(self.is_read)])
        given = [self.read(mesh, tensor) for tensor in seen]
        return self.prepare(mesh, seen, self.plan(call, given))

    def _one_mesh(self, call: Call, tensors: Tensors) -> Any:
        meshes = [mesh for mesh in map(self.mesh_of, tensors) if mesh is not None]
        if not meshes:
            return None
        if meshes.count(meshes[0]) < len(meshes):
            raise SpmdError(f"{self.op.name}: its tensors are on different meshes")
        for number, value in enumerate(call.attributes):
            if self.is_tensor(value) and (
                self.needs_gradient(value) or not self._is_local(value)
            ):
                raise SpmdError(
                    f"{self.op.name}: '{call.signature.attributes[number].name}' is"
                    " distributed or needs a gradient, so the YAML must declare it a Tensor"
                )
        return meshes[0]

    def _is_local(self, value: Any) -> bool:
        return self.is_tensor(value) and self.mesh_of(value) is None

    def _enter_all(self, mesh: Any, step: Step, tensors: Tensors) -> list[Any]:
        numbers = step.differentiated
        borders = [step.inputs[number] for number in numbers]
        entered = self._enter(mesh, borders, [tensors[number] for number in numbers])
        tracked = dict(zip(numbers, entered))
        return [
            tracked[n] if n in tracked else self.to_local(tensor, mesh, border[0])
            for n, (tensor, border) in enumerate(zip(tensors, step.inputs))
        ]

    def _leave_all(
        self, mesh: Any, step: Step, outputs: Tensors, shapes: Any, inputs: Tensors
    ) -> list[Any]:
        present = {n: local for n, local in enumerate(outputs) if local is not None}
        anchors = [inputs[number] for number in step.differentiated[:1]]
        numbers = [n for n in present if anchors and self.needs_gradient(present[n])]
        if anchors and not numbers and any(0 in local.shape for local in inputs):
            # A kernel may answer an empty shard with new zeros. This process must still
            # take part in the backward pass, or the others would wait for it.
            numbers = [n for n in present if self.see(present[n]).is_inexact]
        else:
            anchors = []
        left = self._leave(
            mesh,
            [step.outputs[n] for n in numbers],
            [*(outputs[n] for n in numbers), *anchors],
            [shapes[n] for n in numbers],
        )
        placed = dict(zip(numbers, left))
        for n in present.keys() - placed.keys():
            placed[n] = self.from_local(present[n], mesh, step.outputs[n][0], shapes[n])
        return [placed.get(number) for number in range(len(outputs))]

    def _enter(self, mesh: Any, borders: Sequence[Border], tensors: Tensors) -> Tensors:
        """One step for all, so that an input which only some devices use gets zeros here."""
        shapes = [tensor.shape for tensor in tensors]
        homes = list(map(self.homing, tensors))

        def forward(wholes: Tensors) -> tuple[Tensors, Tensors]:
            return [self.to_local(t, mesh, b[0]) for t, b in zip(wholes, borders)], ()

        def pullback(_: Tensors, gradients: Tensors) -> Tensors:
            opposite = [border.transposed() for border in borders]
            found = self._leave(mesh, opposite, _scaled(gradients, borders), shapes)
            return [home(gradient) for home, gradient in zip(homes, found)]

        return self._cross(forward, pullback, tensors)

    def _leave(
        self, mesh: Any, borders: Sequence[Border], tensors: Tensors, shapes: Any
    ) -> Tensors:
        """Tensors beyond the last border only tie the results into the backward pass."""
        anchors = [None] * (len(tensors) - len(borders))

        def forward(parts: Tensors) -> tuple[Tensors, Tensors]:
            triples = zip(parts, borders, shapes)
            return [self.from_local(t, mesh, b[0], s) for t, b, s in triples], ()

        def pullback(_: Tensors, gradients: Tensors) -> Tensors:
            opposite = [border.transposed() for border in borders]
            return [*_scaled(self._enter(mesh, opposite, gradients), borders), *anchors]

        return self._cross(forward, pullback, tensors) if borders else ()

    def _cross(self, forward: Any, pullback: Any, tensors: Tensors) -> Tensors:
        if any(map(self.needs_gradient, tensors)):
            return self.differentiable(forward, pullback, tensors)
        crossed: Tensors = forward(tensors)[0]
        return crossed


def _scaled(gradients: Tensors, borders: Sequence[Border]) -> list[Any]:
    return [g if b.scale == 1 else g * b.scale for g, b in zip(gradients, borders)]
