"""A mesh under Paddle's names. Paddle's own serves too, wherever one is taken."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeGuard

from ..core.errors import SpmdError, SpmdTypeError
from ..core.mesh import Mesh, integers


class MeshLike(Protocol):
    """What Paddle's two ProcessMesh classes and this one share, known without importing."""

    @property
    def shape(self) -> list[int]: ...

    @property
    def process_ids(self) -> list[int]: ...

    @property
    def dim_names(self) -> list[str]: ...


class ProcessMesh:
    """A mesh of process ids: nested lists, an array, or a flat list with its ``shape``."""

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

    @property
    def mesh(self) -> Any:
        """The process ids as a numpy array of the mesh's shape."""
        import numpy  # optional, and only this needs it

        return numpy.reshape(self.process_ids, self.shape)

    def get_dim_size(self, dim: str | int | None) -> int:
        """The size of a dimension, given by name or number. That of None is 1."""
        if dim is None:
            return 1
        if dim in self.dim_names:
            return self.shape[self.dim_names.index(dim)]
        if isinstance(dim, int) and -self.ndim <= dim < self.ndim:
            return self.shape[dim]
        raise SpmdError(f"{self} has no dimension {dim!r}")

    def __eq__(self, other: object) -> bool:
        return same_mesh(self, other) if is_mesh(other) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._mesh.shape)

    def __repr__(self) -> str:
        return (
            f"ProcessMesh(shape={self.shape}, process_ids={self.process_ids},"
            f" dim_names={self.dim_names})"
        )


def is_mesh(value: object) -> TypeGuard[MeshLike]:
    return isinstance(value, ProcessMesh) or all(
        hasattr(value, name) for name in ("process_ids", "shape", "dim_names")
    )


def same_mesh(first: MeshLike | None, second: MeshLike | None) -> bool:
    """As in Paddle, the names of the dimensions do not count."""
    if first is second or first is None or second is None:
        return first is second
    return first.shape == second.shape and first.process_ids == second.process_ids


def engine_mesh(mesh: MeshLike) -> Mesh:
    if isinstance(mesh, ProcessMesh):
        return mesh._mesh
    return Mesh(mesh.shape, mesh.dim_names or None, mesh.process_ids)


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
