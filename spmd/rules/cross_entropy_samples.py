"""Samples of the losses that pick a class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

COLLECTIVE = "its kernel communicates"


@samples("cross_entropy_with_softmax")
def cross_entropy() -> Iterator[Call]:
    yield call(floats(4, 6), ints(4, 1, high=6), ignore_index=2)
    yield call(floats(2, 4, 3), ints(2, 1, 3, high=4), axis=1)
    yield call(floats(4, 3), floats(4, 3, low=0, high=1), True, axis=-2)
    yield call(floats(5, 4, low=0.1, high=1), ints(5, 1, high=4), use_softmax=False)
    yield call(floats(3, 4, low=0.1, high=1), floats(3, 4, low=0), True, False)


@samples("c_softmax_with_cross_entropy", unverified=COLLECTIVE)
def parallel() -> Iterator[Call]:
    yield call(floats(4, 6), ints(4, 1, high=6), ignore_index=2, nranks=1)
    yield call(floats(2, 3, 4), ints(2, 3, 2, high=4), nranks=1)


@samples("c_softmax_with_multi_label_cross_entropy", unverified=COLLECTIVE)
def parallel_multi_label() -> Iterator[Call]:
    yield call(floats(4, 6), ints(4, 2, high=6), floats(4, 2), 2, nranks=1)
    yield call(floats(5, 4), ints(5, 3, high=4), floats(5, 3), -100, False, nranks=1)


@samples("label_smooth")
def label_smooth() -> Iterator[Call]:
    yield call(floats(4, 6), None, 0.25)
    yield call(floats(5), None, 0.0)
    yield call(floats(2, 3, 4), floats(4), 0.25)
    yield call(floats(3, 4), floats(1, 4), 0.25)


@kernel_of("c_softmax_with_cross_entropy", "c_softmax_with_multi_label_cross_entropy")
def no_kernel(*_: Any) -> Any:
    """Paddle's CPU kernels are placeholders that only raise."""
    raise NotImplementedError(COLLECTIVE)


def _hits(softmax: Array, label: Array, rank: int) -> Array:
    """For each label, a one-hot row over the classes that this rank holds."""
    if softmax.shape[:-1] != label.shape[:-1]:
        raise ValueError("softmax and label differ in their rows")
    held = softmax.shape[-1]
    return np.asarray(label[..., None] == rank * held + np.arange(held))


@kernel_of("c_softmax_with_cross_entropy_grad")
def parallel_grad_kernel(
    softmax: Array, label: Array, loss_grad: Array, ignore_index: int, *ring: int
) -> Any:
    """In numpy, as Paddle has no CPU kernel. A gradient needs no communication."""
    counted = (label != ignore_index).all(-1, keepdims=True)
    return (
        (softmax - _hits(softmax, label, _rank_in(*ring)).mean(-2))
        * counted
        * loss_grad
    )


@kernel_of("c_softmax_with_multi_label_cross_entropy_grad")
def parallel_multi_label_grad_kernel(
    softmax: Array,
    label: Array,
    smooth_weight: Array,
    loss_grad: Array,
    ignore_index: int,
    sum_multi_label_loss: bool,
    *ring: int,
) -> Any:
    """In numpy too. As on a GPU, only the first of a row's loss gradients is read."""
    hits = _hits(softmax, label, _rank_in(*ring))
    ignored = (hits & (label == ignore_index)[..., None]).any(-2)
    target = (hits * smooth_weight[..., None]).sum(-2)
    return (softmax - target) * ~ignored * loss_grad[..., :1]


def _rank_in(_ring_id: int, rank: int, nranks: int) -> int:
    if not 0 <= rank < nranks:
        raise ValueError(f"there is no rank {rank} among {nranks}")
    return rank
