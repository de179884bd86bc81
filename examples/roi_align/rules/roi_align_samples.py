"""Calls on which ``verify`` runs the real kernels, whole and in pieces."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from roi_ops import backward_kernel, forward_kernel

from spmd.verify import call, drawn, floats, kernel_of, samples

Array = NDArray[np.float64]


def forward(x: Array, boxes: Array, size: int, scale: float) -> Array:
    return forward_kernel(torch.tensor(x), torch.tensor(boxes), size, scale).numpy()


@kernel_of("roi_align_grad")
def backward(x: Array, boxes: Array, grad: Array, size: int, scale: float) -> Array:
    return backward_kernel(
        torch.tensor(x), torch.tensor(boxes), torch.tensor(grad), size, scale
    ).numpy()


def six_boxes(rng: np.random.Generator) -> Array:
    corners = rng.uniform(0, 4, (6, 4)) + [0, 0, 4, 4]
    return np.column_stack([np.arange(6) % 2, corners])


@samples("roi_align", kernel=forward)
def calls() -> Iterator[object]:
    yield call(floats(2, 4, 8, 8), drawn(six_boxes), 2)
    yield call(floats(2, 3, 4, 5), drawn(six_boxes), 3, scale=0.5)
