"""Terms of index tensors, for the ops that read through them and those that write."""

from spmd import SpmdError, TensorSpec, letters
from spmd.terms import along, check_rank


def picking(index: TensorSpec) -> tuple[str, str]:
    """The term of one index, a row or a column of them, and what it puts in the output."""
    check_rank("index", index, 0, 1, 2)
    return "I1"[: index.ndim], "I"[: index.ndim]


def addressed(x: TensorSpec, index: TensorSpec) -> tuple[str, str, str]:
    """The terms of ``x``, of an ``index`` of coordinate rows, and of what those pick."""
    if index.ndim == 0 or not 0 <= index.shape[-1] <= x.ndim:
        raise SpmdError(
            f"index has shape {index.shape}, but its last size must be from 0 to {x.ndim}"
        )
    depth, rows = index.shape[-1], letters(index.ndim - 1, x.ndim)
    dims = letters(x.ndim)
    return dims, rows + "_", rows + dims[depth:]


def aligned(
    x: TensorSpec, indices: TensorSpec, axis: int
) -> tuple[str, list[str], list[str]]:
    """The terms of ``x`` and of an index per element, and the factors that they share.

    Beside the axis, smaller indices address a corner of ``x``, which no cut would respect.
    Two unknown sizes may differ in just that way.
    """
    check_rank("indices", indices, x.ndim)
    dims, own = letters(x.ndim), list(along(x.ndim, axis, "I"))
    for i, (size, count) in enumerate(zip(x.shape, indices.shape)):
        if own[i] == "I" or size == count >= 0:
            continue
        if 0 <= size < count:
            raise SpmdError(
                f"dimension {i} of indices has size {count}, more than {size}"
            )
        own[i] = letters(1, x.ndim + i)
    return dims, own, [dim for dim in dims if dim in own]
