"""Carry out an answer's exchanges on arrays: slice and widen the inputs, crop and merge outputs.

Outputs are spread out here, and numbered as the answer's specs are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.mesh import Coordinate, Mesh, cut
from ..core.operands import leaves
from ..engine import Merge, along, fold
from .data import Array, as_list, is_inexact, widened
from .errors import BrokenSamples
from .layout import Bounds, Partition


def input_bounds(partition: Partition, device: Coordinate) -> list[Bounds]:
    """What the kernel sees of each input: its shard, or a slice or a widening of that."""
    mesh = partition.mesh
    bounds = [list(layout.parts[device][0]) for layout in partition.inputs]
    for group in partition.exchanges.slices:
        for number, dim in group.inputs:
            bounds[number][dim] = group.index(mesh, device), 1
    for halo in partition.exchanges.halos:
        start, stop = halo.window(mesh, device).widened
        for number, dim in halo.inputs:
            bounds[number][dim] = start, stop - start
    return list(map(tuple, bounds))


def spread(partition: Partition, entries: Sequence[Any]) -> list[Any]:
    """A kernel's outputs: an array or None for each that the answer has a spec for."""
    found: list[Any] = []
    for specs, entry in zip(partition.outputs, entries):
        count = len(as_list(specs))
        found += [*leaves([entry]), *[None] * count][:count]
    return found


def regrouped(
    partition: Partition, entries: Sequence[Any], arrays: list[Any]
) -> list[Any]:
    """The outputs as entries again, undoing ``spread``. Entries that the answer lacks stay as they are."""
    rest = iter(arrays)
    grouped = []
    for specs, entry in zip(partition.outputs, entries):
        items = [next(rest) for _ in as_list(specs)]
        grouped.append(
            entry if specs is None else items if isinstance(specs, tuple) else items[0]
        )
    return grouped


def kept_index(partition: Partition, device: Coordinate, number: int, ndim: int) -> Any:
    """The part of one of the kernel's outputs that is the device's shard."""
    index = [slice(None)] * ndim
    for halo in partition.exchanges.halos:
        for dim in (dim for n, dim in halo.outputs if n == number and dim < ndim):
            index[dim] = slice(*halo.window(partition.mesh, device).kept)
    return *index, ...


def cropped(partition: Partition, device: Coordinate, arrays: list[Any]) -> list[Any]:
    specs = leaves(partition.outputs)
    shapes = partition.exchanges.kernel_shapes(specs, device)
    for halo in partition.exchanges.halos:
        for number, dim in halo.outputs:
            length = shapes[number][dim]
            if arrays[number] is not None and length not in (
                -1,
                *arrays[number].shape[dim : dim + 1],
            ):
                raise BrokenSamples(
                    f"a widened piece of length {length} gives shape {arrays[number].shape}"
                )
    return [
        None if array is None else array[kept_index(partition, device, n, array.ndim)]
        for n, array in enumerate(arrays)
    ]


def merged(
    merge: Merge, mesh: Mesh, through: Coordinate, arrays: Sequence[list[Any]]
) -> list[list[Any]]:
    """From the outputs of each device that is ``along`` the merge, its outputs after it."""
    stacks: list[Any] = [None] * len(arrays[0])
    for each in merge.folds:
        shards = [outputs[each.output] for outputs in arrays]
        if len({np.shape(shard) for shard in shards}) > 1:
            raise BrokenSamples(
                "its shards give an output that is merged different shapes"
            )
        if all(shard is not None for shard in shards):
            stacks[each.output] = np.stack(shards)
    for each in merge.folds:
        if (
            each.source is not None
            and stacks[each.output] is not None
            and stacks[each.source] is None
        ):
            raise BrokenSamples("it does not return an output that the merge needs")
    devices = along(mesh, merge.axes, through)
    starts = [cut(merge.size, mesh, merge.axes, device)[0] for device in devices]
    with np.errstate(all="ignore"):
        folded = fold(merge, stacks, _StackedDevices(starts)).outputs
    return [
        [own if stack is None else stack[n, ...] for own, stack in zip(outputs, folded)]
        for n, outputs in enumerate(arrays)
    ]


class _Starts:
    """Each device's start, to be added to a stack of any rank."""

    __array_ufunc__ = None  # so that numpy leaves the addition to ``__radd__``

    def __init__(self, starts: Sequence[int]) -> None:
        self._starts = np.array(starts)

    def __radd__(self, stack: Array) -> Any:
        return stack + self._starts.reshape(-1, *[1] * (stack.ndim - 1))


class _StackedDevices:
    """The engine's DeviceGroup for all devices at once, along a first dimension."""

    xp: Any = np

    def __init__(self, starts: Sequence[int]) -> None:
        self.count = len(starts)
        self.start: Any = _Starts(starts)

    def sum(self, array: Array) -> Any:
        return self._on_each(array.sum(0))

    def extreme(self, array: Array, kind: str) -> Any:
        return self._on_each(array.max(0) if kind == "max" else array.min(0))

    def concatenate(self, array: Array, dim: int) -> Any:
        return self._on_each(np.concatenate(list(array), dim))

    def constant(self, array: Array) -> Any:
        return array

    def is_inexact(self, array: Array) -> bool:
        return is_inexact(array)

    def widened(self, array: Array) -> Any:
        return array.astype(int) if array.dtype == bool else widened(array)

    def cast(self, array: Array, like: Array) -> Any:
        return array.astype(like.dtype)

    def aligned(self, array: Array, alignment: Sequence[int | None]) -> Any:
        kept = [dim + 1 for dim in alignment if dim is not None]
        others = [dim for dim in range(1, array.ndim) if dim not in kept]
        shape = [1 if dim is None else array.shape[dim + 1] for dim in alignment]
        return array.transpose(0, *kept, *others).reshape(self.count, *shape)

    def argsort(self, array: Array, dim: int, descending: bool) -> Any:
        if not descending:
            return np.argsort(array, dim, kind="stable")
        backwards = np.argsort(np.flip(array, dim), dim, kind="stable")
        return array.shape[dim] - 1 - np.flip(backwards, dim)

    def take(self, array: Array, indices: Array, dim: int) -> Any:
        return np.take_along_axis(array, indices, dim)

    def _on_each(self, array: Array) -> Array:
        return np.broadcast_to(array, (self.count, *np.shape(array)))
