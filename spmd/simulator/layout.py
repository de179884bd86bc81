"""How a tensor lies on the simulated devices, and how a whole call does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.mesh import Axes, Coordinate, Mesh, cut
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import Placement, Shape, TensorSpec, assemble
from ..engine import Exchanges
from .data import Array

Bounds = tuple[tuple[int, int], ...]  # the start and length of a piece, per dimension
SharePath = tuple[
    tuple[str, int, int], ...
]  # per pending reduction: kind, count, index
_NO_EXCHANGES = Exchanges()


class Replica(NamedTuple):
    """One copy of a piece. Several devices hold it if they each have a share of it."""

    bounds: Bounds
    shape: Shape
    devices: list[Coordinate]


class Layout(NamedTuple):
    """A placement of a tensor whose sizes are all known.

    With ``edges``, the mesh has one dimension, and device ``i`` holds the elements from
    ``edges[i]`` to ``edges[i + 1]`` of the sharded dimension.
    """

    shape: Shape
    mesh: Mesh
    placement: Placement
    edges: tuple[int, ...] | None = None

    @classmethod
    def of(cls, spec: TensorSpec, shape: Shape | None = None) -> Layout:
        """Pass the real ``shape`` where the spec's may hold unknown sizes."""
        return cls(spec.shape if shape is None else shape, spec.mesh, spec.placement)

    @classmethod
    def replicated(cls, shape: Shape, devices: int) -> Layout:
        return cls(shape, Mesh((devices,)), Placement(((),) * len(shape)))

    @classmethod
    def split(cls, shape: Shape, dim: int, edges: Sequence[int]) -> Layout:
        dims = tuple((0,) if d == dim else () for d in range(len(shape)))
        return cls(shape, Mesh((len(edges) - 1,)), Placement(dims), tuple(edges))

    @classmethod
    def partial(cls, shape: Shape, kind: str, devices: int) -> Layout:
        placement = Placement(((),) * len(shape), ((0, kind),))
        return cls(shape, Mesh((devices,)), placement)

    @property
    def spec(self) -> TensorSpec:
        return assemble(self.shape, self.mesh, self.placement)

    @property
    def parts(self) -> Mapping[Coordinate, tuple[Bounds, SharePath]]:
        """Which piece each device holds, and which share of that."""
        return _parts(self)

    @property
    def replicas(self) -> Sequence[Replica]:
        return _replicas(self)


class Partition(NamedTuple):
    """One way to hand a call to the devices.

    Attributes:
        inputs: A layout for each of the call's arrays.
        attributes: Gives those that a device passes in place of the call's.
        independent: The mesh dimensions along which devices draw from different seeds.
        outputs: The answer's output specs, for a gradient op or for exchanges.
        exchanges: The slices, halos and merges around the kernel.
    """

    inputs: tuple[Layout, ...]
    attributes: Callable[[Coordinate], Mapping[str, Any]] | None = None
    independent: Axes = ()
    outputs: Sequence[Any] = ()
    exchanges: Exchanges = _NO_EXCHANGES

    @classmethod
    def of(
        cls,
        answer: Result,
        independent: Axes = (),
        exchanges: Exchanges = _NO_EXCHANGES,
    ) -> Partition:
        inputs = tuple(map(Layout.of, leaves(answer.inputs)))
        attributes = answer.local_attrs if answer.has_local_attrs else None
        return cls(inputs, attributes, independent, answer.outputs, exchanges)

    @property
    def mesh(self) -> Mesh:
        return self.inputs[0].mesh

    @property
    def has_partial(self) -> bool:
        return any(layout.placement.partial for layout in self.inputs)

    @property
    def reorders_sums(self) -> bool:
        """Whether even an output that is no partial is added up in another order."""
        return self.has_partial or bool(self.exchanges.merges)


def index_of(bounds: Bounds) -> Any:
    """The ellipsis keeps a scalar's piece an array."""
    return *[slice(start, start + length) for start, length in bounds], ...


def take(array: Array, bounds: Bounds) -> Array:
    piece: Array = array[index_of(bounds)]
    return piece


@functools.lru_cache(maxsize=16384)
def _parts(layout: Layout) -> dict[Coordinate, tuple[Bounds, SharePath]]:
    shape, mesh, placement, edges = layout

    def extent(size: int, axes: Axes, at: Coordinate) -> tuple[int, int]:
        if edges is None or not axes:
            return cut(size, mesh, axes, at)
        return edges[at[0]], edges[at[0] + 1] - edges[at[0]]

    return {
        at: (
            tuple([extent(n, axes, at) for n, axes in zip(shape, placement.dims)]),
            tuple([(kind, mesh.shape[a], at[a]) for a, kind in placement.partial]),
        )
        for at in mesh.coordinates()
    }


@functools.lru_cache(maxsize=16384)
def _replicas(layout: Layout) -> list[Replica]:
    pending = dict(layout.placement.partial)
    found: dict[Coordinate, Replica] = {}
    for at, (bounds, _) in _parts(layout).items():
        first = tuple([0 if axis in pending else n for axis, n in enumerate(at)])
        if first not in found:
            found[first] = Replica(bounds, tuple([n for _, n in bounds]), [])
        found[first].devices.append(at)
    return list(found.values())
