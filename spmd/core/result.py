"""What a rule answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, final

from .frozen import Frozen
from .mesh import Axes, Coordinate, Mesh, checked_coordinate
from .spec import Operand

LocalAttributes = Callable[[Coordinate], Mapping[str, Any]]

_NOTHING_SPLIT: Mapping[int, Axes] = {}


@final
class Result(Frozen):
    """How the inputs must be placed, and how the outputs are placed then.

    There is an entry per tensor argument and per output, in the YAML's order: a TensorSpec,
    a tuple of them, or None. Only the op knows which, so they are typed Any.
    """

    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]
    _mesh: Mesh
    _local: LocalAttributes | None
    _factor_axes: Mapping[int, Axes]  # the mesh dimensions that split each factor

    def __new__(
        cls,
        inputs: tuple[Operand, ...],
        outputs: tuple[Operand, ...],
        mesh: Mesh,
        local: LocalAttributes | None = None,
        factor_axes: Mapping[int, Axes] = _NOTHING_SPLIT,
    ) -> Result:
        result = object.__new__(cls)
        fields = result.__dict__
        fields["inputs"], fields["outputs"] = inputs, outputs
        fields["_mesh"], fields["_local"] = mesh, local
        fields["_factor_axes"] = factor_axes
        return result

    @property
    def has_local_attrs(self) -> bool:
        """False where every device is known to pass the call's own attributes."""
        return self._local is not None

    def local_attrs(self, coordinate: Sequence[int]) -> dict[str, Any]:
        """The attributes that the device at ``coordinate`` passes in place of the call's."""
        position = checked_coordinate(self._mesh, coordinate)
        given = {} if self._local is None else self._local(position)
        return {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        return self.inputs == other.inputs and self.outputs == other.outputs

    def __hash__(self) -> int:
        return hash((self.inputs, self.outputs))

    def __reduce__(self) -> tuple[Any, ...]:
        # A body's lambda cannot be pickled, but what it says for each device can.
        local = None
        if self._local is not None:
            table = {c: self.local_attrs(c) for c in self._mesh.coordinates()}
            local = table.__getitem__
        return Result, (self.inputs, self.outputs, self._mesh, local, self._factor_axes)

    def __repr__(self) -> str:
        return f"Result(inputs={self.inputs}, outputs={self.outputs})"
