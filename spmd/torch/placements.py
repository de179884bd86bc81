"""Meshes and placements, to DTensor's terms and back. Nothing is approximated."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from ..core.errors import SpmdError, SpmdTypeError
from ..core.mesh import Mesh
from ..core.spec import TensorSpec
from .private import layout_of

# Not any and all: DTensor's bor and band work on the bits of integers.
_REDUCE_OPS = {
    "sum": "sum",
    "avg": "avg",
    "max": "max",
    "min": "min",
    "prod": "product",
}
KINDS = {reduce_op: kind for kind, reduce_op in _REDUCE_OPS.items()}


def from_device_mesh(mesh: DeviceMesh) -> Mesh:
    """The same grid, with the ranks as device ids."""
    _check_type(mesh, DeviceMesh)
    return Mesh(mesh.shape, mesh.mesh_dim_names, mesh.mesh.flatten().tolist())


def to_device_mesh(mesh: Mesh, device_type: str) -> DeviceMesh:
    """The same grid. It makes process groups, so every rank must call it."""
    _check_type(mesh, Mesh)
    ranks = torch.tensor(mesh.device_ids, device="cpu").reshape(mesh.shape)
    return DeviceMesh(device_type, ranks, mesh_dim_names=mesh.names)


def from_placements(
    shape: Iterable[int], mesh: Mesh | DeviceMesh, placements: Sequence[Placement]
) -> TensorSpec:
    """The tensor of that whole shape, with a placement per mesh dimension."""
    mesh = mesh if isinstance(mesh, Mesh) else from_device_mesh(mesh)
    sizes = [-1 if isinstance(size, torch.SymInt) else size for size in shape]
    if len(placements) != mesh.ndim:
        raise SpmdError(f"{mesh} needs {mesh.ndim} placement(s), not {placements}")
    dims: list[list[int]] = [[] for _ in sizes]
    partial = {}
    # Exact types, since subclasses such as _MaskPartial mean something else.
    for axis, placement in enumerate(placements):
        if type(placement) is Shard:
            if not -len(dims) <= placement.dim < len(dims):
                raise SpmdError(f"{placement!r} is out of range for rank {len(dims)}")
            dims[placement.dim].append(axis)
        elif type(placement) is Partial and placement.reduce_op in KINDS:
            partial[axis] = KINDS[placement.reduce_op]
        elif type(placement) is not Replicate:
            raise SpmdError(f"a TensorSpec cannot express {placement!r}")
    return TensorSpec(sizes, mesh, dims, partial)


def from_dtensor(tensor: DTensor) -> TensorSpec:
    _check_type(tensor, DTensor)
    if order := layout_of(tensor).shard_order:
        raise SpmdError(f"cannot read a shard order of its own: {order}")
    return from_placements(tensor.shape, tensor.device_mesh, tensor.placements)


def to_placements(tensor: TensorSpec) -> tuple[Placement, ...]:
    """A placement per mesh dimension, or SpmdError if DTensor has none that means this."""
    _check_type(tensor, TensorSpec)
    if cause := why_inexpressible(tensor):
        raise SpmdError(f"DTensor cannot express {tensor}: {cause}")
    placements: list[Placement] = [Replicate()] * tensor.mesh.ndim
    for dim, axes in enumerate(tensor.dims):
        for axis in axes:
            placements[axis] = Shard(dim)
    for axis, kind in tensor.partial.items():
        placements[axis] = Partial(_REDUCE_OPS[kind])
    return tuple(placements)


def why_inexpressible(tensor: TensorSpec) -> str | None:
    for dim, axes in enumerate(tensor.dims):
        if list(axes) != sorted(axes):
            return f"it cuts dimension {dim} in the mesh's order, not in {axes}"
    for kind in tensor.partial.values():
        if kind not in _REDUCE_OPS:
            return f"it has no pending '{kind}'"
    if tensor.placement.mixes_kinds():
        return "it mixes no pending reductions but sum and avg"
    return None


def _check_type(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise SpmdTypeError(
            f"expected a {expected.__name__}, not a {type(value).__name__}"
        )
