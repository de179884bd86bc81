"""A tensor's shape and how it lies on a mesh."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, final

from .errors import SpmdError, SpmdTypeError
from .frozen import Frozen, FrozenDict
from .mesh import Axes, Mesh, checked_coordinate, cut, integers

KINDS = ("sum", "avg", "max", "min", "prod", "any", "all")
LINEAR_KINDS = ("sum", "avg")

Shape = tuple[int, ...]
DimsLike = Iterable[int | str | Sequence[int | str]]
PartialLike = Mapping[int, str] | Mapping[str, str] | Iterable[int]


class Placement(NamedTuple):
    """A spec without its sizes and mesh. ``partial`` is sorted by mesh dimension."""

    dims: tuple[Axes, ...]
    partial: tuple[tuple[int, str], ...] = ()

    def mixes_kinds(self) -> bool:
        """Whether its pending reductions give another value in another order."""
        if len(self.partial) < 2:
            return False
        kinds = {kind for _, kind in self.partial}
        return len(kinds) > 1 and not kinds.issubset(LINEAR_KINDS)


@final
class TensorSpec(Frozen):
    """An immutable description of one distributed tensor.

    ``shape`` is the whole tensor's, with -1 for an unknown size. Each entry of ``dims`` is
    -1, a mesh dimension (by number or name), or a sequence of them, major first.
    ``partial`` maps a mesh dimension to the reduction that is pending over it.
    """

    __slots__ = ("_hash", "mesh", "placement", "shape")
    shape: Shape
    mesh: Mesh
    placement: Placement
    _hash: int

    def __new__(
        cls,
        shape: Iterable[int],
        mesh: Mesh,
        dims: DimsLike | None = None,
        partial: PartialLike | None = None,
    ) -> TensorSpec:
        sizes = integers(shape, "a tensor's shape")
        if sizes and min(sizes) < -1:
            raise SpmdError(f"a size is -1 (unknown) or more, but the shape is {sizes}")
        if not isinstance(mesh, Mesh):
            raise SpmdTypeError(f"mesh must be a Mesh, not {mesh!r}")
        placement = Placement(
            ((),) * len(sizes) if dims is None else _read_dims(dims, mesh),
            () if partial is None else _read_partial(partial, mesh),
        )
        _check_placement(placement, sizes)
        return assemble(sizes, mesh, placement)

    @property
    def dims(self) -> tuple[Axes, ...]:
        return self.placement.dims

    @property
    def partial(self) -> Mapping[int, str]:
        return FrozenDict(self.placement.partial)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def with_placement(
        self, dims: DimsLike | None = None, partial: PartialLike | None = None
    ) -> TensorSpec:
        """The same tensor placed otherwise: replicated, if nothing is given."""
        return TensorSpec(self.shape, self.mesh, dims, partial)

    def local_shape(self, coordinate: Sequence[int]) -> Shape:
        """The shape of the piece on the device at ``coordinate``."""
        position = checked_coordinate(self.mesh, coordinate)
        return tuple(
            size if size < 0 else cut(size, self.mesh, axes, position)[1]
            for size, axes in zip(self.shape, self.dims)
        )

    def local_slices(self, coordinate: Sequence[int]) -> tuple[slice, ...]:
        """The index that takes that device's piece out of the whole tensor."""
        position = checked_coordinate(self.mesh, coordinate)
        if -1 in self.shape:
            raise SpmdError(f"cannot cut a tensor of unknown size: {self}")
        cuts = (cut(s, self.mesh, a, position) for s, a in zip(self.shape, self.dims))
        return tuple(slice(start, start + length) for start, length in cuts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if type(other) is not TensorSpec:
            return NotImplemented
        return (
            self.shape == other.shape
            and self.mesh is other.mesh
            and self.placement == other.placement
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorSpec, (self.shape, self.mesh, self.dims, dict(self.partial))

    def __repr__(self) -> str:
        dims = tuple(a[0] if len(a) == 1 else a or -1 for a in self.dims)
        partial = f", {self.partial}" if self.partial else ""
        return f"TensorSpec({self.shape}, {self.mesh}, {dims}{partial})"


Operand = TensorSpec | tuple[TensorSpec, ...] | None  # one argument or output of an op

_set = object.__setattr__


def assemble(shape: Shape, mesh: Mesh, placement: Placement) -> TensorSpec:
    """A spec from parts that are known to be valid."""
    spec = object.__new__(TensorSpec)
    _set(spec, "shape", shape)
    _set(spec, "mesh", mesh)
    _set(spec, "placement", placement)
    _set(spec, "_hash", hash((shape, mesh, placement)))
    return spec


def shapes_agree(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes can be equal, where an unknown size may be any."""
    sizes = zip(first, second)
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in sizes)


def regroup(
    tensors: Sequence[TensorSpec], counts: tuple[int | None, ...]
) -> tuple[Operand, ...]:
    """Group tensors into entries. A count of -1 takes one, None none, and n a tuple of n."""
    if counts.count(-1) == len(counts):
        return tuple(tensors)
    rest = iter(tensors)
    entries: list[Operand] = []
    for count in counts:
        if count is None:
            entries.append(None)
        elif count < 0:
            entries.append(next(rest))
        else:
            entries.append(tuple([next(rest) for _ in range(count)]))
    return tuple(entries)


def _read_axis(axis: object, mesh: Mesh) -> int:
    if isinstance(axis, str):
        if axis not in (mesh.names or ()):
            raise SpmdError(f"{mesh} has no dimension named {axis!r}")
        return (mesh.names or ()).index(axis)
    number = axis if type(axis) is int else integers([axis], "mesh dimensions")[0]
    if not 0 <= number < len(mesh.shape):
        raise SpmdError(f"mesh dimension {number} is out of range for {mesh}")
    return number


def _read_dims(dims: DimsLike, mesh: Mesh) -> tuple[Axes, ...]:
    if isinstance(dims, str) or not isinstance(dims, Iterable):
        raise SpmdTypeError(f"dims must be a sequence, not {dims!r}")
    read: list[Axes] = []
    for entry in dims:
        if isinstance(entry, (int, str)) or not isinstance(entry, Iterable):
            read.append(() if entry == -1 else (_read_axis(entry, mesh),))
        else:
            read.append(tuple([_read_axis(axis, mesh) for axis in entry]))
    return tuple(read)


def _read_partial(partial: PartialLike, mesh: Mesh) -> tuple[tuple[int, str], ...]:
    if isinstance(partial, Mapping):
        items: list[tuple[object, str]] = list(partial.items())
    elif isinstance(partial, Iterable) and not isinstance(partial, str):
        items = [(axis, "sum") for axis in partial]
    else:
        raise SpmdTypeError(f"partial must be like {{0: 'sum'}}, not {partial!r}")
    for _, kind in items:
        if kind not in KINDS:
            raise SpmdError(f"a partial is one of {', '.join(KINDS)}, not {kind!r}")
    return tuple(sorted([(_read_axis(axis, mesh), kind) for axis, kind in items]))


def _check_placement(placement: Placement, shape: Shape) -> None:
    if len(placement.dims) != len(shape):
        raise SpmdError(
            f"dims has {len(placement.dims)} entries,"
            f" but the shape {shape} has rank {len(shape)}"
        )
    used = [axis for axes in placement.dims for axis in axes]
    used += [axis for axis, _ in placement.partial]
    if len(set(used)) != len(used):
        twice = next(axis for axis in used if used.count(axis) > 1)
        raise SpmdError(f"mesh dimension {twice} is used twice in one tensor")
