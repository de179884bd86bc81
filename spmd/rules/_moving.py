"""What the ops that only move elements have in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spmd import Notation, SpmdError, letters, normalize_axis, notation
from spmd.core.spec import KINDS


def moving(text: str, /, *, linear: str = "0", **options: Any) -> Notation:
    """Each output element is one input element or zero, so any pending reduction passes."""
    return notation(text, linear=linear, kinds=KINDS, **options)


def kinds_keeping(values: Iterable[Any]) -> Sequence[str]:
    """The reductions that leave these constants as they are, when every device has them."""
    return KINDS if all(value == 0 for value in values) else ("avg", "max", "min")


def dimension(axis: int, ndim: int) -> int:
    """As ``normalize_axis``, for an op that a scalar cannot serve."""
    if ndim == 0:
        raise SpmdError(f"axis {axis} is out of range for rank 0")
    return normalize_axis(axis, ndim)


def around(ndim: int, axis: int) -> tuple[str, str]:
    """The letters before the dimension ``axis``, and those after it."""
    dims, axis = letters(ndim), dimension(axis, ndim)
    return dims[:axis], dims[axis + 1 :]


def resized(ndim: int, lengths: Mapping[int, int]) -> tuple[str, str, dict[str, int]]:
    """Two terms that share all dimensions but those given a new length, and the lengths."""
    old, fresh = letters(ndim), letters(ndim, ndim)
    new = "".join([fresh[i] if i in lengths else old[i] for i in range(ndim)])
    return old, new, {fresh[i]: length for i, length in lengths.items()}
