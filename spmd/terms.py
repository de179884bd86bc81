"""Helpers for bodies: they build a notation's terms, and refuse invalid calls.

A term comes back as a string, so ``+`` extends it and ``notation([term], [term])`` takes it.
``letters`` and ``normalize_axis`` are exported by ``spmd`` itself.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence

from .core.errors import SpmdError
from .core.spec import KINDS, TensorSpec
from .engine import received

__all__ = [
    "KINDS",
    "WIDE_DTYPES",
    "along",
    "check_choice",
    "check_ints",
    "check_rank",
    "image",
    "listed",
    "normalize_axes",
    "received",
    "reduced",
    "stretched",
]

WIDE_DTYPES = (None, "float32", "float64", "complex64", "complex128")
"""The casts that a partial sum survives. A narrower type rounds each device's share."""

_CHANNELS_FIRST = ("NC", "NCW", "NCL", "NCHW", "NCDHW", "ANYLAYOUT")
_CHANNELS_LAST = ("NWC", "NLC", "NHWC", "NDHWC")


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
    rank = ndim or 1
    if not -rank <= axis < rank:
        raise SpmdError(f"axis {axis} is out of range for rank {ndim}")
    return axis % rank


def normalize_axes(axes: Sequence[int], ndim: int) -> list[int]:
    """``normalize_axis`` of each, refusing a dimension that is named twice."""
    normal = [normalize_axis(axis, ndim) for axis in axes]
    if len(set(normal)) != len(normal):
        raise SpmdError(f"the axes {tuple(axes)} name a dimension twice")
    return normal


@functools.lru_cache(maxsize=1024, typed=True)
def along(ndim: int, axis: int, label: str) -> str:
    """A letter per dimension, but ``label`` at ``axis``: ``along(3, 1, "K")`` is ``aKc``.

    An empty label drops the dimension. A scalar has no axis, and is refused.
    """
    if ndim == 0:
        raise SpmdError(f"axis {axis} is out of range for rank 0")
    dims, axis = letters(ndim), normalize_axis(axis, ndim)
    return dims[:axis] + label + dims[axis + 1 :]


def reduced(ndim: int, axes: Sequence[int], keepdim: bool) -> tuple[str, str, str]:
    """A reduction's input term, output term and reduced factors. No axes means all.

    ``reduced(3, [1], True)`` is ``("abc", "a1c", "b")``.
    """
    dims = letters(ndim)
    gone = normalize_axes(axes, ndim) if axes else range(ndim)
    left = "1" if keepdim else ""
    kept = [(left if i in gone else dim) for i, dim in enumerate(dims)]
    return dims, "".join(kept), "".join([d for i, d in enumerate(dims) if i in gone])


def stretched(tensor: TensorSpec | None, labels: Sequence[str]) -> str:
    """The term of a tensor that broadcasts to ``labels``: ``1t`` for (1, 8) and ``bst``."""
    if tensor is None or tensor.ndim > len(labels):
        return "".join(labels)  # the engine refuses the rank, and names the tensor
    pairs = zip(tensor.shape, labels[len(labels) - tensor.ndim :])
    return "".join(["1" if size == 1 else label for size, label in pairs])


def listed(terms: Iterable[Sequence[str]]) -> str | None:
    """The term of a list of tensors, from each one's: ``[ab,bc]``. None if it has none."""
    written = ["".join(term) for term in terms]
    return f"[{','.join(written)}]" if written else None


def image(data_format: str, channels: str, pixels: str, batch: str = "n") -> str:
    """The term of a batch of images: ``image("NHWC", "c", "hw")`` is ``nhwc``."""
    if data_format.upper() in _CHANNELS_LAST:
        return batch + pixels + channels
    if data_format.upper() in _CHANNELS_FIRST:
        return batch + channels + pixels
    raise SpmdError(f"{data_format!r} is not a data format")


def check_rank(name: str, tensor: TensorSpec, *ranks: int, lowest: int = 0) -> None:
    """Refuse a tensor whose rank is none of ``ranks``, or is under ``lowest``."""
    if tensor.ndim < lowest or (ranks and tensor.ndim not in ranks):
        wanted = " or ".join(map(str, ranks or (lowest, "more")))
        raise SpmdError(f"{name} has rank {tensor.ndim}, but needs rank {wanted}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an attribute that is none of ``choices``."""
    if value not in choices:
        wanted = ", ".join(map(str, choices))
        raise SpmdError(f"{name} must be one of {wanted}, not {value!r}")


def check_ints(
    name: str,
    values: int | Sequence[int],
    *,
    lowest: int | None = None,
    count: int | None = None,
) -> None:
    """Refuse a number, or a list, unless it is ``count`` integers from ``lowest`` up."""
    items = values if isinstance(values, (tuple, list)) else (values,)
    if count not in (None, len(items)):
        raise SpmdError(f"{name} has {len(items)} element(s), but needs {count}")
    if lowest is not None:
        for item in items:
            if type(item) is not int or item < lowest:
                raise SpmdError(f"{name} takes integers from {lowest} up, not {item!r}")
