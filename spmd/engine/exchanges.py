"""What devices exchange around the kernel, in an answer that is more than placements.

A merge folds the shards' outputs into whole ones. A halo widens each shard by its neighbours'
edges. A group slice lets a device take, of a replicated input, the one group that it needs.
Tensors go by their numbers in the call, with lists spread out.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.mesh import Axes, Coordinate, Mesh, count_pieces, cut
from ..core.spec import TensorSpec
from .exchange_grammar import Reach

TensorDim = tuple[int, int]  # a tensor's number, and one of its dimensions
Span = tuple[int, int]  # a start and a stop

# All-reduces of an output's size. A weight that is itself an output is counted there.
_ALL_REDUCES = {"logsumexp": 2, "max": 3, "min": 3}
_STACKED = "largest", "smallest", "prod"


class Fold(NamedTuple):
    """How one output is made from the shards' outputs."""

    output: int
    kind: str  # as in exchange_grammar
    source: int | None = (
        None  # the output that weights this one, or that this one indexes
    )
    # For each dimension of a weighted output, the weight's that it matches, or None.
    alignment: tuple[int | None, ...] = ()
    dim: int = 0  # along which a top k lies, counted from the end


class Merge(NamedTuple):
    factor: int
    axes: Axes
    size: int
    folds: tuple[Fold, ...]

    @property
    def has_ties(self) -> bool:
        """Whether shards that tie would split a gradient otherwise than one device does."""
        indexed = {fold.source for fold in self.folds if fold.kind == "index"}
        return any(
            f.kind in ("max", "min") and f.output not in indexed for f in self.folds
        )

    def received(self, outputs: Sequence[TensorSpec]) -> float:
        """The elements that a device receives, with ring collectives."""
        count = count_pieces(outputs[0].mesh, self.axes)
        kinds: dict[int | None, str] = {fold.output: fold.kind for fold in self.folds}
        total = 0.0
        for fold in self.folds:
            volume = _largest_volume(outputs[fold.output])
            if kinds[fold.source if fold.kind == "index" else fold.output] in _STACKED:
                total += volume * (count - 1)
            else:
                total += (
                    volume * 2 * (count - 1) / count * _ALL_REDUCES.get(fold.kind, 1)
                )
        return total


class HaloWindow(NamedTuple):
    """One device's part of a halo."""

    widened: Span  # of the inputs, in the whole tensor
    kept: Span  # of the kernel's outputs


class Halo(NamedTuple):
    factor: int
    output_factor: int
    axes: Axes
    size: int
    output_size: int
    reach: Reach
    inputs: tuple[TensorDim, ...]
    outputs: tuple[TensorDim, ...]

    def held(self, mesh: Mesh, coordinate: Coordinate) -> Span:
        """The device's shard of the inputs, before it is widened."""
        start, length = cut(self.size, mesh, self.axes, coordinate)
        return start, start + length

    def window(self, mesh: Mesh, coordinate: Coordinate) -> HaloWindow:
        """The ends move by whole strides, so the kernel's windows and padding fall as they did."""
        before, after, stride, _ = self.reach
        first, length = cut(self.output_size, mesh, self.axes, coordinate)
        start = max((first * stride - before) // stride, 0) * stride
        stop = min((first + length - 1) * stride + after + 1, self.size)
        stop += (self.size - stop) % stride
        if first + length == self.output_size:
            stop = self.size
        skipped = first - start // stride
        return HaloWindow((min(start, stop), stop), (skipped, skipped + length))

    def received(self, inputs: Sequence[TensorSpec]) -> float:
        """The elements that the device with the most to receive gets."""
        mesh, most = inputs[0].mesh, 0
        for coordinate in along(mesh, self.axes):
            start, stop = widened = self.window(mesh, coordinate).widened
            own_start, own_stop = overlap(widened, self.held(mesh, coordinate))
            most = max(most, (stop - start) - (own_stop - own_start))
        return most * sum(_largest_volume(inputs[n], dim) for n, dim in self.inputs)


@dataclass(frozen=True)
class GroupSlice:
    """A compound ``(hg)`` is cut into more pieces than ``h`` has elements.

    The inputs that have only ``h`` stay replicated, and each device takes its element of them.
    """

    factor: int  # the compound
    axes: Axes
    size: int  # of h
    inputs: tuple[TensorDim, ...]

    def index(self, mesh: Mesh, coordinate: Coordinate) -> int:
        count = count_pieces(mesh, self.axes)
        return cut(count, mesh, self.axes, coordinate)[0] // (count // self.size)


class Exchanges(NamedTuple):
    """In this order: slice, widen, run the kernel, crop, and merge."""

    slices: tuple[GroupSlice, ...] = ()
    halos: tuple[Halo, ...] = ()
    merges: tuple[Merge, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.slices or self.halos or self.merges)

    def received(
        self, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
    ) -> float:
        widening = sum(halo.received(inputs) for halo in self.halos)
        return widening + sum(merge.received(outputs) for merge in self.merges)

    def logarithmic_weights(self) -> set[int]:
        """The outputs whose exponentials weight others, and which so need gradients of their own."""
        folds = (fold for merge in self.merges for fold in merge.folds)
        return {
            f.source for f in folds if f.kind == "avg by exp" and f.source is not None
        }

    def merged_axes(self, output: int) -> Axes:
        merges = (m for m in self.merges if any(f.output == output for f in m.folds))
        return tuple(axis for merge in merges for axis in merge.axes)

    def kernel_shapes(
        self, outputs: Sequence[TensorSpec], coordinate: Coordinate
    ) -> list[tuple[int, ...]]:
        """Of the kernel's outputs on one device, before they are cropped. -1 is any size."""
        shapes = [list(spec.local_shape(coordinate)) for spec in outputs]
        for halo in self.halos:
            start, stop = halo.window(outputs[0].mesh, coordinate).widened
            for number, dim in halo.outputs:
                shapes[number][dim] = (
                    stop - start if halo.factor == halo.output_factor else -1
                )
        return list(map(tuple, shapes))


def along(
    mesh: Mesh, axes: Axes, through: Coordinate | None = None
) -> list[Coordinate]:
    """The devices that differ from one only along ``axes``, of which the first is major."""
    base, found = through or (0,) * mesh.ndim, []
    for indices in itertools.product(*(range(mesh.shape[axis]) for axis in axes)):
        moved = dict(zip(axes, indices))
        found.append(tuple(moved.get(axis, index) for axis, index in enumerate(base)))
    return found


def overlap(first: Span, second: Span) -> Span:
    """An empty one if they do not meet."""
    start = max(first[0], second[0])
    return start, max(start, min(first[1], second[1]))


def _largest_volume(spec: TensorSpec, without: int | None = None) -> int:
    shape = spec.local_shape((0,) * spec.mesh.ndim)
    return abs(math.prod(size for dim, size in enumerate(shape) if dim != without))
