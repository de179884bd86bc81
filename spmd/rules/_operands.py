"""Terms for operands that broadcast against others which may not."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import TensorSpec


def stretched(tensor: TensorSpec | None, labels: Sequence[str]) -> str:
    """The last ``labels``, one per dimension, with ``1`` where the tensor has that size."""
    if tensor is None or tensor.ndim > len(labels):
        return "".join(labels)  # the engine refuses the rank, and names the tensor
    pairs = zip(tensor.shape, labels[len(labels) - tensor.ndim :])
    return "".join(["1" if size == 1 else label for size, label in pairs])
