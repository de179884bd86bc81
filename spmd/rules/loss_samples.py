"""Samples of the losses without a softmax."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from .elementwise_samples import SHAPES, sprinkled


def chances(*shape: int, dtype: str = "float64") -> Recipe:
    return floats(*shape, low=0.1, high=0.9, dtype=dtype)


@samples("log_loss")
def log_loss() -> Iterator[Call]:
    yield call(chances(5, 1, dtype="float32"), chances(5, 1, dtype="float32"), 1e-4)


@samples("hinge_loss")
def hinge_loss() -> Iterator[Call]:
    yield call(floats(6, 1, dtype="float32"), ints(6, 1, high=2, dtype="float32"))


@samples("huber_loss")
def huber_loss() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), floats(*shape), 1.0)


@kernel_of("huber_loss")
def huber_loss_kernel(input: Array, label: Array, delta: float) -> Any:
    """Python is not handed the residual."""
    return paddle_op("huber_loss", input, label, delta), label - input


@samples("sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy() -> Iterator[Call]:
    yield call(floats(4, 3), sprinkled((4, 3), -100), None)
    yield call(floats(4, 3), sprinkled((4, 3), -100), None, normalize=True)
    yield call(floats(5), chances(5), floats(5, low=0.5))


@samples("kldiv_loss")
def kldiv_loss() -> Iterator[Call]:
    for reduction in ("none", "sum", "mean", "batchmean"):
        yield call(floats(4, 3), chances(4, 3), reduction)
    yield call(floats(5), floats(5), "sum", log_target=True)


@samples("identity_loss")
def identity_loss() -> Iterator[Call]:
    for reduction in range(3):
        yield call(floats(4, 3), reduction)
    yield call(floats())


@samples("nll_loss")
def nll_loss() -> Iterator[Call]:
    """No label is ignored in a reduction: Paddle's kernel then writes out of bounds."""
    yield call(floats(6, 4), ints(6, high=4), chances(4), 1, "none")
    yield call(floats(5, 4), ints(5, high=4), chances(4), reduction="sum")
    yield call(floats(6, 4), ints(6, high=4), chances(4), reduction="mean")
    yield call(floats(2, 4, 3, 2), ints(2, 3, 2, high=4), None, reduction="sum")
    yield call(floats(4, 3), ints(4, 1, high=3), None, reduction="none")
