"""Between Paddle's distributed tensors and this process's shards.

``reshard`` is asked only for what it does on every backend and at every size: to gather even
shards, or to reduce, over one mesh dimension. Left to itself it needs collectives that gloo
lacks, takes every partial that it keeps for a sum, and crashes on an empty shard.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist
from paddle.base import core

from ...core.mesh import Axes, Mesh, count_pieces, cut
from ...core.spec import KINDS, Placement
from ...sharding.boundary import Conversion
from ...sharding.plan import IDENTITIES

_REDUCE_TYPES = {
    kind: getattr(dist.ReduceType, f"kRed{kind.title()}") for kind in KINDS
}
_KINDS = {reduce_type: kind for kind, reduce_type in _REDUCE_TYPES.items()}


class Grid:
    """A process mesh, as this process sees it. Equal meshes have one grid."""

    def __init__(self, mesh: Any) -> None:
        self._ranks = np.reshape(mesh.process_ids, mesh.shape)
        self.mesh = Mesh(mesh.shape)
        self.process_mesh = dist.ProcessMesh(self._ranks, mesh.dim_names)
        coordinates = dict(zip(mesh.process_ids, self.mesh.coordinates()))
        self.coordinate = coordinates.get(dist.get_rank())

    @functools.cached_property
    def lines(self) -> list[Any]:
        """For each mesh dimension, the mesh of this process and its neighbours along it."""
        assert self.coordinate is not None
        here, lines = self.coordinate, []
        for axis, name in enumerate(self.process_mesh.dim_names):
            index: Any = (*here[:axis], slice(None), *here[axis + 1 :])
            lines.append(dist.ProcessMesh(self._ranks[index], [name]))
        return lines

    def piece(self, size: int, axes: Axes) -> tuple[int, int]:
        assert self.coordinate is not None
        return cut(size, self.mesh, axes, self.coordinate)


_grids: list[Grid] = []  # a program has few meshes, and Paddle's are slow to hash
_is_same_mesh = core.ProcessMesh.__eq__
# By their text, as a tensor's placements are views of its own memory.
_placements: dict[tuple[str, int], Placement | None] = {}


def grid_of(tensor: Any) -> Grid:
    mesh = tensor.process_mesh
    for grid in _grids:
        if _is_same_mesh(mesh, grid.process_mesh):
            return grid
    _grids.append(Grid(mesh))
    return _grids[-1]


def placement_of(tensor: Any, ndim: int) -> Placement | None:
    """None if a shard has a split factor, which no placement of a rule's says."""
    key = tensor._placements_str, ndim
    if key not in _placements:
        _placements[key] = _read(tensor.placements, ndim)
    return _placements[key]


def _read(placements: Sequence[Any], ndim: int) -> Placement | None:
    shards, partial = [], []
    for axis, placement in enumerate(placements):
        if placement.is_partial():
            partial.append((axis, _KINDS[placement.reduce_type()]))
        elif isinstance(placement, dist.Shard):
            if placement.get_split_factor() > 1:
                return None
            shards.append((placement.get_co_shard_order(), axis))
        elif placement.is_shard():  # one with an order may come without methods
            orders = itertools.product(range(ndim), range(len(placements)))
            order = next(
                n for d, n in orders if placement == dist.Shard(d, shard_order=n)
            )
            shards.append((order, axis))
    dims = [
        tuple(axis for _, axis in sorted(shards) if placements[axis].is_shard(dim))
        for dim in range(ndim)
    ]
    return Placement(tuple(dims), tuple(partial))


def from_local(
    local: Any, grid: Grid, placement: Placement, shape: Sequence[int]
) -> Any:
    return placing(grid, placement, tuple(shape))(local)


@functools.lru_cache(maxsize=1024)
def placing(grid: Grid, placement: Placement, shape: tuple[int, ...]) -> Conversion:
    """From this process's shard to the distributed tensor."""
    mesh, placements = grid.process_mesh, _write(placement, grid.mesh.ndim)
    if not _is_even(grid, placement, shape):
        return lambda local: _wrap(local, shape, mesh, placements)
    # This way is much quicker, but it guesses the shape.
    return lambda local: core.dtensor_from_local(
        local.detach().contiguous(), mesh, placements
    )


def _is_even(grid: Grid, placement: Placement, shape: tuple[int, ...]) -> bool:
    return all(
        size > 0 and len(axes) < 2 and size % count_pieces(grid.mesh, axes) == 0
        for size, axes in zip(shape, placement.dims)
    )


def to_local(
    tensor: Any, grid: Grid, given: Placement | None, wanted: Placement
) -> Any:
    """This process's part of ``tensor`` once it is placed as ``wanted``."""
    with paddle.no_grad():
        if given is not None and _goes_directly(tensor, grid, given, wanted):
            placements = _write(wanted, grid.mesh.ndim)
            return dist.reshard(tensor, grid.process_mesh, placements)._local_value()
        whole = Placement(((),) * tensor.ndim)
        if given is None and tensor.is_dist():
            placements = _write(whole, grid.mesh.ndim)
            tensor = dist.reshard(tensor, grid.process_mesh, placements)
        local = tensor._local_value() if tensor.is_dist() else view(tensor.detach())
        return _move(local, tensor.shape, grid, given or whole, wanted)


def reduced(local: Any, grid: Grid, partial: Iterable[tuple[int, str]]) -> Any:
    """A shard, once the reductions that are pending over these mesh dimensions are done."""
    for axis, kind in partial:
        if grid.mesh.shape[axis] > 1:
            pending = dist.Partial(_REDUCE_TYPES[kind])
            local = _replicate(local, local.shape, grid.lines[axis], pending)
    return local


def gather_numbers(grid: Grid, numbers: Sequence[int]) -> list[list[int]]:
    """Every process's numbers, in the mesh's order."""
    rows = np.array([numbers], np.int64)
    if grid.mesh.size > 1 and len(numbers):
        local = paddle.to_tensor(rows)
        for line in reversed(grid.lines):
            local = _gather(local, 0, len(local) * line.shape[0], line)
        rows = local.numpy()
    return rows.tolist()  # type: ignore[no-any-return]


def view(tensor: Any) -> Any:
    """A PyLayer that returned the very storage of an input would be taken to work in place."""
    return (
        tensor.transpose([*range(tensor.ndim)])
        if tensor.ndim
        else tensor.reshape([1]).reshape([])
    )


def _goes_directly(
    tensor: Any, grid: Grid, given: Placement, wanted: Placement
) -> bool:
    """Whether Paddle can use its all-to-all and reduce-scatter, which move less."""
    return (
        not tensor.place.is_cpu_place()
        and not wanted.partial
        and all(kind == "sum" for _, kind in given.partial)
        and all(_is_even(grid, p, tuple(tensor.shape)) for p in (given, wanted))
    )


def _move(
    local: Any, shape: Sequence[int], grid: Grid, given: Placement, wanted: Placement
) -> Any:
    local = reduced(local, grid, [p for p in given.partial if p not in wanted.partial])
    held = list(given.dims)
    for dim, (size, axes) in enumerate(zip(shape, wanted.dims)):
        while held[dim] != axes[: len(held[dim])]:
            held[dim], axis = held[dim][:-1], held[dim][-1]
            local = _gather(
                local, dim, grid.piece(size, held[dim])[1], grid.lines[axis]
            )
    for dim, (size, axes) in enumerate(zip(shape, wanted.dims)):
        if held[dim] != axes:
            start, length = grid.piece(size, axes)
            local = narrow(local, dim, start - grid.piece(size, held[dim])[0], length)
    assert grid.coordinate is not None
    for axis, kind in set(wanted.partial) - set(given.partial):
        if kind in IDENTITIES and grid.coordinate[axis]:
            return paddle.full(local.shape, IDENTITIES[kind], local.dtype)
    return local


def _gather(local: Any, dim: int, length: int, line: Any) -> Any:
    step, shape = -(-length // line.shape[0]), list(local.shape)
    if shape[dim] < step:
        shape[dim] = step - shape[dim]
        padding = paddle.zeros(shape, local.dtype)
        local = paddle.concat([local, padding], dim) if local.size else padding
    shape[dim] = step * line.shape[0]
    gathered = _replicate(local, shape, line, dist.Shard(dim))
    return gathered if shape[dim] == length else narrow(gathered, dim, 0, length)


def _replicate(local: Any, shape: Sequence[int], line: Any, placement: Any) -> Any:
    if 0 in shape:
        return paddle.zeros(shape, local.dtype)
    if line.shape[0] == 1:
        return local
    tensor = _wrap(local, shape, line, [placement])
    whole = dist.reshard(tensor, line, [dist.Replicate()])._local_value()
    return whole if shape else whole.reshape([])  # averaging gives a scalar a dimension


def narrow(local: Any, dim: int, start: int, length: int) -> Any:
    shape = [length if d == dim else size for d, size in enumerate(local.shape)]
    if 0 in shape:
        return paddle.zeros(shape, local.dtype)
    return paddle.slice(local, [dim], [start], [start + length]).contiguous()


def _wrap(local: Any, shape: Sequence[int], mesh: Any, placements: list[Any]) -> Any:
    if not shape:  # with no dims, Tensor would take the value for the whole one
        return core.dtensor_from_local(local.detach(), mesh, placements)
    # dtensor_from_local would guess an uneven shape, and collectives ignore strides.
    return paddle.Tensor(
        local.contiguous(), dims=list(shape), process_mesh=mesh, placements=placements
    )


@functools.lru_cache(maxsize=1024)
def _write(placement: Placement, ndim: int) -> list[Any]:
    placements = [dist.Replicate()] * ndim
    for dim, axes in enumerate(placement.dims):
        for order, axis in enumerate(axes):
            shared = {"shard_order": order} if len(axes) > 1 else {}
            placements[axis] = dist.Shard(dim, **shared)
    for axis, kind in placement.partial:
        placements[axis] = dist.Partial(_REDUCE_TYPES[kind])
    return placements
