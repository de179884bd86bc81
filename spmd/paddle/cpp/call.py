"""One call of a C++ stub, put to one op."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ...core.errors import SpmdError
from ...core.mesh import Mesh
from ...core.operands import leaves
from ...core.result import Result
from ...core.signature import NONE, Arg
from ...core.spec import Operand, TensorSpec
from ...core.text import format_tensor
from ...engine import choose
from ...op import Op
from .resharding import can_move, can_reshard
from .wire import MetaTensor, PlacedEntry

Placements = tuple[tuple[PlacedEntry, ...], tuple[PlacedEntry, ...]]  # in, and out


class StubCall:
    """``names`` has the op's name for each of the C++ function's ``values``, or ``""``."""

    def __init__(self, op: Op, names: Sequence[str], values: Sequence[Any]) -> None:
        self._op, self._names = op, names
        self._passed = dict(zip(names, values))
        self._args = {arg.name: arg for arg in op.signature.args}
        if unknown := set(names) - {"", *self._args}:
            raise SpmdError(
                f"{op.name}: the library passes '{min(unknown)}', which the package's op"
                " lacks: generate both from one YAML, and build again"
            )
        self._tensors = [
            (arg.name, tensor)
            for arg in op.signature.tensors
            for tensor in self._tensors_of(arg)
            if not tensor.is_absent
        ]
        try:
            self._mesh = self._one_mesh()
            self._values = {name: self._value(arg) for name, arg in self._args.items()}
        except SpmdError as error:
            raise SpmdError(f"{op.name}: {error}") from None
        self._call = op.bind(list(self._values.values()))
        self._has_data = any(tensor.has_data for _, tensor in self._tensors)
        self._on_gloo = self._has_data and _runs_on_cpu()
        # An input that Paddle cannot reshard has to stay, and its outputs with it.
        self._is_stuck = not all(map(can_reshard, self._call.tensors))

    def cheapest(self) -> Placements:
        try:
            return self._placements(choose(self._call, self._accepts))
        except SpmdError as error:
            raise SpmdError(f"{self._op.name}: {error}") from None

    def replicated(self) -> Placements:
        return self._placements(self._call.replicated())

    def _tensors_of(self, arg: Arg) -> Sequence[MetaTensor]:
        value = self._passed.get(arg.name, ())
        return [value] if isinstance(value, MetaTensor) else value

    def _one_mesh(self) -> Mesh:
        placed = [(name, t) for name, t in self._tensors if t.mesh_shape]
        if not placed:
            raise SpmdError("no tensor has a process_mesh")
        first, home = placed[0]
        for name, tensor in placed:
            if (tensor.mesh_shape, tensor.process_ids) != (
                home.mesh_shape,
                home.process_ids,
            ):
                raise SpmdError(
                    f"{name} and {first} are on different meshes: reshard one"
                )
        return Mesh(home.mesh_shape)

    def _value(self, arg: Arg) -> Any:
        if arg.name not in self._passed:  # the kernel does not take it either
            return self._op.defaults.get(arg.name, NONE)
        value = self._passed[arg.name]
        if arg.type == "int" and isinstance(value, float) and value.is_integer():
            return int(value)  # a Scalar has the type of whatever its caller wrote
        if arg.type != "Tensor":
            return value
        tensors = self._tensors_of(arg)
        if all(tensor.is_absent for tensor in tensors):
            return None
        specs = tuple(self._spec(arg.name, tensor) for tensor in tensors)
        return specs if arg.is_list else specs[0]

    def _spec(self, name: str, tensor: MetaTensor) -> TensorSpec:
        if tensor.is_absent:
            raise SpmdError(f"{name} holds an empty tensor among others")
        # A mapping that shards nothing says the same at any length.
        dims = tensor.dims if any(tensor.dims) else None
        try:
            return TensorSpec(tensor.shape, self._mesh, dims, tensor.partial)
        except SpmdError as error:
            raise SpmdError(f"{name}: {error}") from None

    def _accepts(self, answer: Result) -> bool:
        call, inputs = self._call, leaves(answer.inputs)
        return (
            not call.random_axes(answer)
            and self._moved_write(answer) is None
            and (self._is_stuck or all(map(can_reshard, leaves(answer.outputs))))
            and all(
                can_move(*pair, self._on_gloo) for pair in zip(call.tensors, inputs)
            )
            and not any(map(_stays_interleaved, (t for _, t in self._tensors), inputs))
            and self._keeps_attributes(answer)
        )

    def _moved_write(self, answer: Result) -> str | None:
        """A written argument that the answer moves, so that the kernel would write a copy."""
        call, inputs = self._call, leaves(answer.inputs)
        moved = (n for n in call.written if inputs[n] != call.tensors[n])
        return next((call.input_names[n] for n in moved), None)

    def _keeps_attributes(self, answer: Result) -> bool:
        """Paddle gives every device the call's own attributes."""
        if not answer.has_local_attrs:
            return True
        own = self._values
        if not any(any(t.dims) for t in leaves(answer.inputs + answer.outputs)):
            # On whole tensors, the body may only have spelt them otherwise.
            own = own | self._call.replicated().local_attrs([0] * self._mesh.ndim)
        return all(
            own[name] == value
            for device in self._mesh.coordinates()
            for name, value in answer.local_attrs(device).items()
        )

    def _placements(self, answer: Result) -> Placements:
        if name := self._moved_write(answer):
            raise SpmdError(
                f"the kernel writes {name}, which cannot stay placed as it is, and Paddle"
                " would not copy the new value back: reshard it before the call"
            )
        moves = zip(self._call.input_names, self._call.tensors, leaves(answer.inputs))
        for name, given, wanted in moves if self._has_data else ():
            if given != wanted and not can_reshard(given):
                raise SpmdError(
                    f"{name} has to be gathered, but Paddle cannot reshard"
                    f" {format_tensor(given)}: pad it to a multiple of the number of devices"
                )
        signature = self._op.signature
        found = dict(zip((arg.name for arg in signature.tensors), answer.inputs))
        inputs = [self._args[name] for name in self._names if name in found]
        return (
            tuple(_entry(a, found[a.name], len(self._tensors_of(a))) for a in inputs),
            tuple(map(_entry, signature.outputs, answer.outputs)),
        )


def _entry(arg: Arg, operand: Operand, absent: int = 0) -> PlacedEntry:
    """Paddle wants an attr for each item of a list, also for those that are absent."""
    if not operand:
        return (None,) * absent if arg.is_list else None
    if isinstance(operand, tuple):
        return tuple(tensor.placement for tensor in operand)
    return operand.placement


def _stays_interleaved(given: MetaTensor, wanted: TensorSpec) -> bool:
    """No placement of a rule's has a split factor, so such a dimension is gathered."""
    return any(
        new and axis in old and factor > 1
        for axis, factor in enumerate(given.split_factors)
        for old, new in zip(given.dims, wanted.dims)
    )


def _runs_on_cpu() -> bool:
    """Whoever has a tensor with data has imported Paddle."""
    return bool(sys.modules["paddle"].get_device() == "cpu")
