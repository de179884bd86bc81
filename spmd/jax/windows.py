"""Give a device the part of each input that its outputs need: a group's slice, or a halo.

Windows are clipped at a tensor's true ends, so they differ in length between devices. Every device
receives the same edges, and cuts its window from them in a branch for that length.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

from ..core.errors import RuleError
from ..core.mesh import Coordinate
from ..engine import Halo, along
from ..sharding.plan import Plan
from .arrays import AxisNames


class ShardWindows:
    """``own`` gives this device's entry of a list with one per device."""

    def __init__(
        self,
        plan: Plan,
        names: AxisNames,
        own: Callable[[list[int]], Any],
    ) -> None:
        self._plan, self._names, self._own = plan, names, own
        self._mesh, self._halos = plan.call.mesh, plan.exchanges.halos
        self._devices = list(self._mesh.coordinates())

    def lengths(self, coordinate: Coordinate) -> tuple[int, ...]:
        spans = (halo.window(self._mesh, coordinate).widened for halo in self._halos)
        return tuple(stop - start for start, stop in spans)

    def received(self, operands: Sequence[Any]) -> list[Any]:
        """Each input with its group sliced out, and with its neighbours' edges around it."""
        found = list(operands)
        for group in self._plan.exchanges.slices:
            index = self._own([group.index(self._mesh, d) for d in self._devices])
            for number, dim in group.inputs:
                found[number] = lax.dynamic_slice_in_dim(found[number], index, 1, dim)
        for halo in self._halos:
            before, after = self._margins(halo)
            for number, dim in halo.inputs:
                shard = found[number]
                earlier = self._edges(halo, shard, dim, before, -1)
                later = self._edges(halo, shard, dim, after, 1)
                found[number] = jnp.concatenate([*earlier[::-1], shard, *later], dim)
        return found

    def widened(self, received: Sequence[Any], lengths: Sequence[int]) -> list[Any]:
        found = list(received)
        for halo, length in zip(self._halos, lengths):
            before, _ = self._margins(halo)
            start = self._own(
                [before - self._overhang(halo, d)[0] for d in self._devices]
            )
            for number, dim in halo.inputs:
                found[number] = lax.dynamic_slice_in_dim(
                    found[number], start, length, dim
                )
        return found

    def cropped(
        self, op_name: str, results: Sequence[Any], at: Coordinate
    ) -> list[Any]:
        """``at`` is one of the devices whose windows are as long as this one's."""
        found = list(results)
        for halo in self._halos:
            kept = {d: halo.window(self._mesh, d).kept for d in self._devices}
            start = self._own([first for first, _ in kept.values()])
            length = kept[at][1] - kept[at][0]
            alike = (d for d in self._devices if self.lengths(d) == self.lengths(at))
            needed = max(kept[device][1] for device in alike)
            for number, dim in halo.outputs:
                if found[number] is None:
                    continue
                if (size := found[number].shape[dim]) < needed:
                    raise RuleError(
                        f"{op_name}: on a widened shard the kernel gives"
                        f" '{self._plan.call.output_names[number]}' {size} element(s) along"
                        f" dimension {dim}, but the halo needs {needed}"
                    )
                found[number] = lax.dynamic_slice_in_dim(
                    found[number], start, length, dim
                )
        return found

    def _overhang(self, halo: Halo, at: Coordinate) -> tuple[int, int]:
        """How far a device's window reaches before and after its shard. Either may be negative."""
        start, stop = halo.window(self._mesh, at).widened
        first, last = halo.held(self._mesh, at)
        return first - start, stop - last

    def _margins(self, halo: Halo) -> tuple[int, int]:
        before, after = zip(
            *(self._overhang(halo, at) for at in along(self._mesh, halo.axes))
        )
        return max(0, *before), max(0, *after)

    def _edges(
        self, halo: Halo, shard: Any, dim: int, width: int, side: int
    ) -> list[Any]:
        """``width`` elements from the shards on one side, nearest first. Past the end, zeros."""
        axes = tuple(sorted(halo.axes))  # ppermute numbers devices in the mesh's order
        numbers = {at: n for n, at in enumerate(along(self._mesh, axes))}
        ring = [numbers[at] for at in along(self._mesh, halo.axes)][::side]
        size, edges = shard.shape[dim], []
        for hops, taken in enumerate(range(0, width, size), 1):
            count = min(size, width - taken)
            start = 0 if side > 0 else size - count
            edge = lax.slice_in_dim(shard, start, start + count, axis=dim)
            pairs = list(zip(ring[hops:], ring))
            edges.append(lax.ppermute(edge, tuple(self._names[a] for a in axes), pairs))
        return edges
