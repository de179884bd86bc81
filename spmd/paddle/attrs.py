"""Paddle's mutable descriptions of tensors, under Paddle's names.

As in Paddle, they hold copies of what they are given and give copies out.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence

from ..core.errors import SpmdError, SpmdTypeError
from ..core.mesh import Axes, integers
from .process_mesh import MeshLike, is_mesh, same_mesh


class TensorDistAttr:
    """How a tensor lies on a mesh. One that equals ``TensorDistAttr()`` means no tensor."""

    def __init__(self, other: TensorDistAttr | None = None, /) -> None:
        if not isinstance(other, TensorDistAttr | None):
            raise SpmdTypeError(f"expected a TensorDistAttr, not {other!r}")
        # The very object that was given: Paddle's mesh equals only Paddle's.
        self._process_mesh: MeshLike | None = None
        self._dims: tuple[Axes, ...] = ()
        # With its kind, so that a pending max is never taken for a sum downstream.
        self._partial: dict[int, str] = {}
        # Paddle's passes keep these on an attr. No rule reads them.
        self.batch_dim = 0
        self.chunk_id = 0
        self.annotated: dict[str, bool] = {}
        self._dynamic_dims: list[bool] | None = None
        if other is not None:
            _copy_fields(other, self)

    @property
    def process_mesh(self) -> MeshLike | None:
        return self._process_mesh

    @process_mesh.setter
    def process_mesh(self, mesh: MeshLike | None) -> None:
        if mesh is not None and not is_mesh(mesh):
            raise SpmdTypeError(f"expected a ProcessMesh, not {mesh!r}")
        self._process_mesh = mesh

    @property
    def dims_mapping(self) -> list[int]:
        """A mesh dimension or -1 per tensor dimension; the longest, if it has several."""
        sizes = self._process_mesh.shape if self._process_mesh else []
        return [longest(sizes, axes) if axes else -1 for axes in self._dims]

    @dims_mapping.setter
    def dims_mapping(self, mapping: Iterable[int]) -> None:
        axes = integers(mapping, "dims_mapping")
        self._dims = tuple(() if axis == -1 else (axis,) for axis in axes)

    @property
    def multi_dims_mapping(self) -> list[list[int]]:
        return [list(axes) for axes in self._dims]

    @multi_dims_mapping.setter
    def multi_dims_mapping(self, mapping: Iterable[Iterable[int]]) -> None:
        if not isinstance(mapping, Iterable):
            raise SpmdTypeError(f"multi_dims_mapping must be a list, not {mapping!r}")
        entries = [integers(axes, "an entry of multi_dims_mapping") for axes in mapping]
        self._dims = tuple(() if axes == (-1,) else axes for axes in entries)

    @property
    def dynamic_dims(self) -> list[bool]:
        if self._dynamic_dims is None:
            return [False] * len(self._dims)
        return list(self._dynamic_dims)

    @dynamic_dims.setter
    def dynamic_dims(self, flags: Iterable[bool]) -> None:
        self._dynamic_dims = list(flags)

    def mark_annotated(self, name: str) -> None:
        self.annotated[name] = True

    def is_annotated(self, name: str) -> bool:
        return self.annotated.get(name, False)

    def clear_annotated(self) -> None:
        self.annotated = {}

    @property
    def partial_status(self) -> dict[int, str]:
        """The kind of reduction that is pending over each partial mesh dimension."""
        return dict(self._partial)

    def _is_partial(self, mesh_dim: int = -1) -> bool:
        return bool(self._partial) if mesh_dim == -1 else mesh_dim in self._partial

    def _partial_dims(self) -> set[int]:
        return set(self._partial)

    def _set_partial_dims(self, dims: Iterable[int]) -> None:
        """Add a pending sum over each of these mesh dimensions."""
        axes = integers(dims, "partial dims")
        for axis in axes:
            if axis in self._partial:
                raise SpmdError(f"mesh dimension {axis} is partial already")
            if any(axis in sharding for sharding in self._dims):
                raise SpmdError(f"mesh dimension {axis} shards, so cannot be partial")
        self._partial.update(dict.fromkeys(axes, "sum"))

    def _clean_partial_dims(self, dims: Iterable[int]) -> None:
        axes = set(integers(dims, "partial dims"))
        for axis in sorted(axes - self._partial.keys()):
            raise SpmdError(f"mesh dimension {axis} is not partial")
        self._partial = {a: kind for a, kind in self._partial.items() if a not in axes}

    def _clean_partial_status(self) -> None:
        self._partial = {}

    def __copy__(self) -> TensorDistAttr:
        return TensorDistAttr(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorDistAttr):
            return NotImplemented
        return (
            self._dims == other._dims
            and self._partial == other._partial
            and same_mesh(self._process_mesh, other._process_mesh)
            and (self.batch_dim, self.chunk_id) == (other.batch_dim, other.chunk_id)
            and self.dynamic_dims == other.dynamic_dims
        )

    def __repr__(self) -> str:
        return (
            f"TensorDistAttr(process_mesh={self._process_mesh},"
            f" multi_dims_mapping={self.multi_dims_mapping}, partial={self._partial})"
        )


class DistTensorSpec:
    """``DistTensorSpec(shape, attr)``, a copy of another, or ``()`` for an absent tensor."""

    def __init__(
        self,
        shape: DistTensorSpec | Iterable[int] = (),
        dist_attr: TensorDistAttr | None = None,
    ) -> None:
        if isinstance(shape, DistTensorSpec) and dist_attr is None:
            _copy_fields(shape, self)
        else:
            self._shape: tuple[int, ...] = integers(shape, "a tensor's shape")
            self._attr: TensorDistAttr = TensorDistAttr(dist_attr)

    @property
    def shape(self) -> list[int]:
        return list(self._shape)

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        self._shape = integers(shape, "a tensor's shape")

    def dims_mapping(self) -> list[int]:
        return self._attr.dims_mapping

    def set_dims_mapping(self, mapping: Iterable[int]) -> None:
        self._attr.dims_mapping = mapping

    def process_mesh(self) -> MeshLike | None:
        return self._attr.process_mesh

    def set_process_mesh(self, mesh: MeshLike) -> None:
        self._attr.process_mesh = mesh

    def __copy__(self) -> DistTensorSpec:
        return DistTensorSpec(self)

    def __repr__(self) -> str:
        return f"DistTensorSpec({self.shape}, {self._attr})"


def longest(sizes: Sequence[int], axes: Axes) -> int:
    """The one mesh dimension that stands for several, where Paddle has room for one."""
    return max(axes, key=lambda axis: sizes[axis] if 0 <= axis < len(sizes) else 0)


def _copy_fields(source: object, target: object) -> None:
    """Copy every field, also those that a caller added. The mesh is immutable, so shared."""
    for name, value in vars(source).items():
        vars(target)[name] = value if name == "_process_mesh" else copy.copy(value)
