"""What Paddle's C++ reshards rightly, which is all that a rule inside Paddle may ask for."""

from __future__ import annotations

from ...core.mesh import count_pieces, smallest_piece
from ...core.spec import TensorSpec


def can_reshard(spec: TensorSpec) -> bool:
    """Paddle crashes on an empty shard, and pads a dimension for one mesh dimension only."""
    return all(
        smallest_piece(size, spec.mesh, axes) > 0
        and (len(axes) == 1 or size % count_pieces(spec.mesh, axes) == 0)
        for size, axes in zip(spec.shape, spec.dims)
        if axes and size >= 0
    )


def can_move(given: TensorSpec, wanted: TensorSpec, on_gloo: bool = False) -> bool:
    """Whether Paddle turns ``given`` into ``wanted``, with the same value."""
    if given == wanted:
        return True
    if not (can_reshard(given) and can_reshard(wanted) and _is_noticed(given, wanted)):
        return False
    # Paddle makes a partial by zeroing all devices but one, whatever its kind.
    for axis, kind in wanted.partial.items():
        if kind != "sum" or given.partial.get(axis, kind) != kind:
            return False
    sharded = {axis for axes in wanted.dims for axis in axes}
    scattered = {kind for axis, kind in given.partial.items() if axis in sharded}
    is_all_to_all = given.mesh.ndim == 1 and any(given.dims) and any(wanted.dims)
    if scattered or is_all_to_all:
        # Gloo lacks both collectives, and a reduce-scatter always sums.
        is_even = _is_even(given) and _is_even(wanted)
        return is_even and not on_gloo and scattered <= {"sum"}
    return True


def _is_noticed(given: TensorSpec, wanted: TensorSpec) -> bool:
    """Paddle looks at one mesh dimension of each tensor dimension to see if it must move."""
    return given.partial != wanted.partial or any(
        old != new and set(old).isdisjoint(new)
        for old, new in zip(given.dims, wanted.dims)
    )


def _is_even(spec: TensorSpec) -> bool:
    sizes = zip(spec.shape, spec.dims)
    return all(n < 0 or n % count_pieces(spec.mesh, axes) == 0 for n, axes in sizes)
