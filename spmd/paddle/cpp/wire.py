"""The bytes that pass between a C++ stub and Python. bridge.h is the other end.

A question is a row of values, each a tag, an int64 size, and so many bytes. The bytes of a
list or a tensor only count the values that follow as its items.

A reply is a row of int64: the inputs' entries and the outputs', each after their count. An
entry is -1 and an attr, or a count and so many attrs. An attr is -1 if absent, or else its
rank, each dimension's counted mesh dimensions, and its counted (mesh dimension, kind) pairs.
"""

from __future__ import annotations

import io
import struct
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...core.mesh import Axes
from ...core.spec import Placement, Shape

_KINDS = ("sum", "max", "min", "prod", "avg", "any", "all")  # as phi::ReduceType

PlacedEntry = Placement | tuple[Placement | None, ...] | None


class MetaTensor(NamedTuple):
    """What Paddle tells a rule of one tensor."""

    shape: Shape
    dims: tuple[Axes, ...]
    pending: tuple[int, ...]  # a mesh dimension and its kind of partial, in turn
    split_factors: tuple[int, ...]  # by mesh dimension; above 1, shards are interleaved
    mesh_shape: Shape
    process_ids: tuple[int, ...]
    dim_names: tuple[str, ...]
    has_data: bool  # in dynamic mode, where Paddle reshards it at once

    @property
    def is_absent(self) -> bool:
        return not self.mesh_shape and self.shape in ((), (0,))

    @property
    def partial(self) -> dict[int, str]:
        pairs = zip(self.pending[::2], self.pending[1::2])
        return {axis: _KINDS[kind] for axis, kind in pairs}


def decode(question: bytes) -> Iterator[Any]:
    stream = io.BytesIO(question)
    while stream.tell() < len(question):
        yield _value(stream)


def encode(inputs: Sequence[PlacedEntry], outputs: Sequence[PlacedEntry]) -> bytes:
    words = array("q")
    for entries in inputs, outputs:
        words.append(len(entries))
        for entry in entries:
            if entry is None or isinstance(entry, Placement):
                words.extend([-1, *_attr(entry)])
            else:
                words.extend([len(entry), *(w for item in entry for w in _attr(item))])
    return words.tobytes()


def _value(stream: io.BytesIO) -> Any:
    tag, size = struct.unpack("=cq", stream.read(9))
    data = stream.read(size)
    match tag:
        case b"[" | b"t":
            items = tuple(_value(stream) for _ in range(array("q", data)[0]))
            return MetaTensor(*items) if tag == b"t" else items
        case b"v":
            return tuple(array("q", data))
        case b"s":
            return data.decode(errors="replace")
        case b"c":
            return complex(*array("d", data))
        case b"?":
            return any(data)
        case b"n":
            return None
    return struct.unpack(tag, data)[0]


def _attr(placement: Placement | None) -> Iterator[int]:
    if placement is None:
        yield -1
        return
    yield len(placement.dims)
    for axes in placement.dims:
        yield from (len(axes), *axes)
    yield len(placement.partial)
    for axis, kind in placement.partial:
        yield from (axis, _KINDS.index(kind))
