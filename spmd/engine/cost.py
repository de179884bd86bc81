"""How much data a change of placement moves."""

from __future__ import annotations

import functools
import math
from collections.abc import Container

from ..core.spec import Placement, TensorSpec


@functools.lru_cache(maxsize=16384)
def weight(mesh: tuple[int, ...], given: Placement, wanted: Placement) -> int:
    """The share of a tensor that each device receives, times the mesh's size squared.

    That unit keeps it an integer, so equal costs tie exactly. Taking a slice is free, and
    so is turning a replica into a partial. Reductions are costed as ring collectives.
    """
    unit = math.prod(mesh) ** 2
    held = needed = in_common = 1
    for old, new in zip(given.dims, wanted.dims):
        held *= math.prod(mesh[axis] for axis in old)
        needed *= math.prod(mesh[axis] for axis in new)
        for old_axis, new_axis in zip(old, new):
            if old_axis != new_axis:
                break
            in_common *= mesh[old_axis]
    gathering = unit // needed - unit * in_common // (held * needed)

    sharded = {axis for axes in wanted.dims for axis in axes}
    settled = [item[0] for item in given.partial if item not in wanted.partial]
    scattered = math.prod(mesh[axis] for axis in settled if axis in sharded)
    reduced = math.prod(mesh[axis] for axis in settled if axis not in sharded)
    piece = unit // (held * scattered)
    return gathering + piece * (scattered - 1) + 2 * (piece - piece // reduced)


def settling(mesh: tuple[int, ...], placement: Placement, axes: Container[int]) -> int:
    """The ``weight`` of a reduce-scatter over ``axes``, the cheapest end of a partial."""
    held = math.prod(mesh[axis] for cut in placement.dims for axis in cut)
    scattered = math.prod(mesh[axis] for axis, _ in placement.partial if axis in axes)
    return math.prod(mesh) ** 2 // (held * scattered) * (scattered - 1)


def volume(shape: tuple[int, ...]) -> int:
    """The number of elements, with an unknown size counted as 1."""
    return abs(math.prod(shape))


def received(given: TensorSpec, wanted: TensorSpec) -> float:
    """The elements that a device receives when ``given`` is placed as ``wanted``."""
    share = weight(given.mesh.shape, given.placement, wanted.placement)
    return share * volume(given.shape) / given.mesh.size**2
