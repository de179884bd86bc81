"""Samples of the ops that normalise along one axis."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, kernel_of, samples

from .draws_samples import one_hot


@samples("softmax", "log_softmax")
def softmax() -> Iterator[Call]:
    yield call(floats(4, 6), axis=-1)
    yield call(floats(2, 3, 4), axis=1)
    yield call(floats(5), axis=0)
    yield call(floats(), axis=-1)


@samples("fused_softmax_mask")
def masked() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 5), floats(2, 1, 4, 5))


@samples("fused_softmax_mask_upper_triangle")
def causal() -> Iterator[Call]:
    yield call(floats(2, 3, 4, 4))


def _visible(scores: Array) -> Array:
    *_, queries, keys = scores.shape
    if queries != keys:
        raise ValueError("the kernel takes square matrices")
    return np.tri(keys, dtype=bool)


@kernel_of("fused_softmax_mask_upper_triangle")
def causal_kernel(x: Array) -> Any:
    """Paddle has this op, and its gradient, only on a GPU."""
    return paddle_op("softmax", np.where(_visible(x), x, -np.inf), -1)


@kernel_of("fused_softmax_mask_upper_triangle_grad")
def causal_grad_kernel(out: Array, out_grad: Array) -> Any:
    return paddle_op("softmax_grad", out * _visible(out), out_grad, -1)


@samples("gumbel_softmax")
def noisy_logits() -> Iterator[Call]:
    yield call(floats(4, 3))
    # Here the winner leads by more than any noise, so the outputs are compared exactly.
    yield call(one_hot(4, 3, height=1e3), hard=True)
    rows = one_hot(3, 2, 4, height=1e3)
    yield call(drawn(lambda rng: np.swapaxes(rows.draw(rng), 1, 2)), 0.5, True, 1)


@samples("gumbel_softmax_grad")
def soft_draws() -> Iterator[Call]:
    yield call(floats(4, 3, low=0.1), floats(4, 3), -1)
    yield call(floats(3, 4, 2, low=0.1), floats(3, 4, 2), 1)
