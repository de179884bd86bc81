"""Paddle's mutable descriptions of meshes and tensors, under Paddle's names.

As in Paddle, they hold copies of what they are given and give copies out.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..core.errors import SpmdError, SpmdTypeError
from ..core.mesh import Axes, Mesh, integers


class ProcessMesh:
    """Process ids as nested lists or an array; or flat, with their ``shape``."""

    def __init__(
        self,
        mesh: Any = None,
        dim_names: Sequence[str] | None = None,
        shape: Iterable[int] | None = None,
        process_ids: Iterable[int] | None = None,
    ) -> None:
        if mesh is not None:
            shape, process_ids = _unnest(mesh)
        if shape is None or process_ids is None:
            raise SpmdTypeError("ProcessMesh takes a mesh, or a shape and process_ids")
        sizes = integers(shape, "a mesh's shape")
        if dim_names is None:
            dim_names = [f"d{i}" for i in range(len(sizes))]
        self._mesh = Mesh(sizes, dim_names, process_ids)

    @property
    def shape(self) -> list[int]:
        return list(self._mesh.shape)

    @property
    def process_ids(self) -> list[int]:
        return list(self._mesh.device_ids)

    @property
    def dim_names(self) -> list[str]:
        return list(self._mesh.names or ())

    @property
    def ndim(self) -> int:
        return self._mesh.ndim

    @property
    def size(self) -> int:
        return self._mesh.size

    def __eq__(self, other: object) -> bool:
        """The names of the dimensions do not count."""
        if not isinstance(other, ProcessMesh):
            return NotImplemented
        return self._mesh is other._mesh or (
            self.shape == other.shape and self.process_ids == other.process_ids
        )

    def __hash__(self) -> int:
        return hash(self._mesh.shape)

    def __repr__(self) -> str:
        return (
            f"ProcessMesh(shape={self.shape}, process_ids={self.process_ids},"
            f" dim_names={self.dim_names})"
        )


class TensorDistAttr:
    """How a tensor lies on a mesh. One that equals ``TensorDistAttr()`` means no tensor."""

    def __init__(self, other: TensorDistAttr | None = None, /) -> None:
        if not isinstance(other, TensorDistAttr | None):
            raise SpmdTypeError(f"expected a TensorDistAttr, not {other!r}")
        self._process_mesh: ProcessMesh | None = other._process_mesh if other else None
        self._dims: tuple[Axes, ...] = other._dims if other else ()
        # With its kind, so that a pending max is never taken for a sum downstream.
        self._partial: dict[int, str] = dict(other._partial) if other else {}

    @property
    def process_mesh(self) -> ProcessMesh | None:
        return self._process_mesh

    @process_mesh.setter
    def process_mesh(self, mesh: ProcessMesh) -> None:
        if not isinstance(mesh, ProcessMesh):
            raise SpmdTypeError(f"expected spmd.paddle's ProcessMesh, not {mesh!r}")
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
            and self._process_mesh == other._process_mesh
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
            dist_attr = shape._attr
            shape = shape._shape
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

    def process_mesh(self) -> ProcessMesh | None:
        return self._attr.process_mesh

    def set_process_mesh(self, mesh: ProcessMesh) -> None:
        self._attr.process_mesh = mesh

    def __copy__(self) -> DistTensorSpec:
        return DistTensorSpec(self)

    def __repr__(self) -> str:
        return f"DistTensorSpec({self.shape}, {self._attr})"


def longest(sizes: Sequence[int], axes: Axes) -> int:
    """The one mesh dimension that stands for several, where Paddle has room for one."""
    return max(axes, key=lambda axis: sizes[axis] if 0 <= axis < len(sizes) else 0)


def _unnest(mesh: Any) -> tuple[list[int], list[Any]]:
    """The shape of nested lists, and their items in row-major order."""
    items = [mesh.tolist() if hasattr(mesh, "tolist") else mesh]
    shape: list[int] = []
    while items and all(isinstance(item, (list, tuple, range)) for item in items):
        if len({len(item) for item in items}) > 1:
            raise SpmdError(f"a mesh must be rectangular, but it is {mesh!r}")
        shape.append(len(items[0]))
        items = [part for item in items for part in item]
    if not shape:
        raise SpmdTypeError(f"a mesh is nested lists of process ids, not {mesh!r}")
    return shape, items
