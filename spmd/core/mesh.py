"""The device mesh, and how it cuts a dimension into pieces."""

from __future__ import annotations

import itertools
import math
import operator
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, final

from .errors import SpmdError, SpmdTypeError
from .frozen import Frozen

Axes = tuple[int, ...]  # mesh dimensions, major first
Coordinate = tuple[int, ...]

_meshes: weakref.WeakValueDictionary[object, Mesh] = weakref.WeakValueDictionary()
_meshes_lock = threading.Lock()


@final
class Mesh(Frozen):
    """A grid of devices. Device ids are in row-major order, and default to 0, 1, 2, ...

    Equal meshes are one object, so comparing and hashing do not grow with the mesh.
    """

    __slots__ = ("__weakref__", "_device_ids", "names", "shape")
    shape: tuple[int, ...]
    names: tuple[str, ...] | None
    _device_ids: tuple[int, ...] | None

    def __new__(
        cls,
        shape: Iterable[int],
        names: Iterable[str] | None = None,
        device_ids: Iterable[int] | None = None,
    ) -> Mesh:
        sizes = integers(shape, "a mesh's shape")
        if not sizes or min(sizes) < 1:
            raise SpmdError(f"a mesh needs one or more positive sizes, not {sizes}")
        fields = {
            "shape": sizes,
            "names": _checked_names(names, len(sizes)),
            "_device_ids": _checked_ids(device_ids, math.prod(sizes)),
        }
        mesh = super().__new__(cls)
        for name, value in fields.items():
            object.__setattr__(mesh, name, value)
        with _meshes_lock:
            return _meshes.setdefault(tuple(fields.values()), mesh)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def device_ids(self) -> tuple[int, ...]:
        return self._device_ids or tuple(range(self.size))

    def coordinates(self) -> Iterator[Coordinate]:
        """Every device's position, in the order of ``device_ids``."""
        return itertools.product(*map(range, self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return Mesh, (self.shape, self.names, self._device_ids)

    def __repr__(self) -> str:
        names = f", names={self.names}" if self.names else ""
        ids = f", device_ids={self._device_ids}" if self._device_ids else ""
        return f"Mesh({self.shape}{names}{ids})"


def integers(values: Any, what: str) -> tuple[int, ...]:
    """Plain ints from any integer type but bool."""
    try:
        items = tuple(values)
        if bool not in map(type, items):
            return tuple(map(operator.index, items))
    except TypeError:
        pass
    raise SpmdTypeError(f"{what} must be a sequence of integers, not {values!r}")


def checked_coordinate(mesh: Mesh, coordinate: Sequence[int]) -> Coordinate:
    position = integers(coordinate, "a device's coordinate")
    if len(position) != mesh.ndim or not all(
        0 <= index < size for index, size in zip(position, mesh.shape)
    ):
        raise SpmdError(f"{mesh} has no device at {position}")
    return position


def count_pieces(mesh: Mesh, axes: Axes) -> int:
    return math.prod([mesh.shape[axis] for axis in axes])


def cut(size: int, mesh: Mesh, axes: Axes, coordinate: Coordinate) -> tuple[int, int]:
    """The start and length of one device's piece of a dimension, as DTensor cuts it."""
    start = 0
    for axis in axes:
        step = -(-size // mesh.shape[axis])
        skipped = min(step * coordinate[axis], size)
        start, size = start + skipped, min(step, size - skipped)
    return start, size


def smallest_piece(size: int, mesh: Mesh, axes: Axes) -> int:
    # A longer piece can give the emptier cut: 4 over 3 is 2, 2, 0, and 3 is 1, 1, 1.
    lengths = {size}
    for axis in axes:
        count = mesh.shape[axis]
        steps = {length: -(-length // count) for length in lengths}
        last = {max(length - step * (count - 1), 0) for length, step in steps.items()}
        lengths = last | set(steps.values())
    return min(lengths)


def _checked_names(names: Iterable[str] | None, ndim: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    is_sequence = isinstance(names, Iterable) and not isinstance(names, str)
    given = tuple(names) if is_sequence else ()
    if not is_sequence or not all(isinstance(name, str) for name in given):
        raise SpmdTypeError(f"a mesh's names must be strings in a sequence: {names!r}")
    if len(given) != ndim or len(set(given)) != ndim:
        raise SpmdError(f"the mesh needs {ndim} distinct names, not {given}")
    return given


def _checked_ids(ids: Iterable[int] | None, size: int) -> tuple[int, ...] | None:
    if ids is None:
        return None
    given = integers(ids, "a mesh's device ids")
    if len(given) != size or len(set(given)) != size or min(given) < 0:
        raise SpmdError(f"the mesh needs {size} distinct device ids, none negative")
    return None if given == tuple(range(size)) else given
