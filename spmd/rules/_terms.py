"""Terms that several families build."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spmd import SpmdError, TensorSpec, letters, normalize_axis

# Casting shares to a narrower type rounds each of them, and then they no longer add up.
WIDE_DTYPES = (None, "float32", "float64", "complex64", "complex128")


def along(ndim: int, axis: int, label: str) -> str:
    """A letter per dimension, with ``label`` in place of the one at ``axis``."""
    dims, axis = letters(ndim), normalize_axis(axis, ndim)
    return dims[:axis] + label + dims[axis + 1 :] if ndim else ""


def normalize_axes(axes: Iterable[int], ndim: int) -> list[int]:
    normal = [normalize_axis(axis, ndim) for axis in axes]
    if len(set(normal)) != len(normal):
        raise SpmdError(f"the axes {tuple(axes)} name a dimension twice")
    return normal


def reduction_terms(
    ndim: int, axes: Sequence[int], keepdim: bool
) -> tuple[str, str, str]:
    """The input's term, the output's, and the factors reduced. No axes means all."""
    dims = letters(ndim)
    gone = normalize_axes(axes, ndim) if axes else range(ndim)
    kept = [("1" * keepdim if i in gone else dim) for i, dim in enumerate(dims)]
    return dims, "".join(kept), "".join([d for i, d in enumerate(dims) if i in gone])


def whole_term(tensor: TensorSpec | None) -> str:
    """The term of an optional tensor of any rank that is never sharded."""
    return "" if tensor is None else "_" * tensor.ndim


def stretched(tensor: TensorSpec | None, labels: Sequence[str]) -> str:
    """The last ``labels``, one per dimension, with ``1`` where the tensor has that size."""
    if tensor is None or tensor.ndim > len(labels):
        return "".join(labels)  # the engine refuses the rank, and names the tensor
    pairs = zip(tensor.shape, labels[len(labels) - tensor.ndim :])
    return "".join(["1" if size == 1 else label for size, label in pairs])
