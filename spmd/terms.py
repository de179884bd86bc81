"""Helpers for the terms of a notation."""

from __future__ import annotations

from .core.errors import SpmdError

__all__ = ["letters", "normalize_axis"]


def letters(count: int, start: int = 0) -> str:
    """``count`` distinct factors: ``abc``. Never capitals, which are left for the body."""
    if start + count <= 26:
        return "abcdefghijklmnopqrstuvwxyz"[start : start + max(count, 0)]
    # Any Unicode letter is a factor, and the ideographs are 20,000 in a row.
    numbers = range(start, start + count)
    return "".join(chr(ord("a") + n if n < 26 else 0x4E00 + n) for n in numbers)


def normalize_axis(axis: int, ndim: int) -> int:
    """Count a negative axis from the end. A scalar takes 0 and -1, as in Paddle."""
    if type(axis) is not int:
        raise SpmdError(f"an axis must be an integer, not {axis!r}")
    rank = max(ndim, 1)
    if not -rank <= axis < rank:
        raise SpmdError(f"axis {axis} is out of range for rank {ndim}")
    return axis % rank
