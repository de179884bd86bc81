"""Between Paddle's loose descriptions of tensors and the engine's strict ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..core.errors import SpmdError, SpmdTypeError
from ..core.mesh import Axes
from ..core.spec import TensorSpec
from .attrs import DistTensorSpec, TensorDistAttr
from .process_mesh import MeshLike, engine_mesh

DistAttrs = TensorDistAttr | list[TensorDistAttr]
InferredAttrs = tuple[
    list[DistAttrs], list[DistAttrs]
]  # for the inputs, and for the outputs


def specs_in(name: str, value: Any, is_list: bool) -> list[DistTensorSpec]:
    """Paddle takes a list of one tensor for that tensor, and the other way round."""
    specs = list(value) if isinstance(value, (list, tuple)) else [value]
    is_typed = all(isinstance(spec, DistTensorSpec) for spec in specs)
    if not is_typed or not (is_list or len(specs) == 1):
        wanted = "a list of DistTensorSpec" if is_list else "a DistTensorSpec"
        raise SpmdTypeError(f"{name} must be {wanted}, not {value!r}")
    return specs


def first_mesh(specs: Iterable[DistTensorSpec]) -> MeshLike:
    for spec in specs:
        if mesh := spec.process_mesh():
            return mesh
    raise SpmdError("no tensor has a process_mesh")


def is_empty(spec: DistTensorSpec) -> bool:
    return not spec.shape and spec.process_mesh() is None


def is_placeholder(spec: DistTensorSpec) -> bool:
    """Whether this is one of the ways in which Paddle's tests leave out an optional."""
    return spec.shape in ([], [0])


def mapped_rank(spec: DistTensorSpec) -> int:
    """A scalar may be mapped as a vector of one, as Paddle's ``gather`` wants its index."""
    return len(spec.shape) or int(len(spec._attr._dims) == 1)


def repeats_a_mesh_dimension(spec: DistTensorSpec) -> bool:
    used = [axis for axes in spec._attr._dims for axis in axes]
    return len(set(used)) < len(used)


def read(name: str, spec: DistTensorSpec, mesh: MeshLike) -> TensorSpec:
    """A mapping is cut or padded to the rank, and a mesh dimension keeps its first use."""
    used: set[int] = set()
    dims: list[Axes] = [()] * len(spec.shape)
    for dim, axes in zip(range(len(dims)), spec._attr._dims):
        dims[dim] = tuple(axis for axis in dict.fromkeys(axes) if axis not in used)
        used.update(axes)
    partial = {a: kind for a, kind in spec._attr._partial.items() if a not in used}
    try:
        return TensorSpec(spec.shape, engine_mesh(mesh), dims, partial)
    except SpmdError as error:
        raise SpmdError(f"{name}: {error}") from None


def write(
    mesh: MeshLike, dims: Iterable[Axes], partial: Mapping[int, str] | None = None
) -> TensorDistAttr:
    attr = TensorDistAttr()
    attr._process_mesh, attr._dims = mesh, tuple(dims)
    attr._partial = dict(partial or {})
    return attr
