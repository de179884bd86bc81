"""Samples of the ops that order elements."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_dtype, paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


@samples("argsort")
def argsort() -> Iterator[Call]:
    yield call(floats(4, 6))
    yield call(floats(5, 3, 2), 0, descending=True)
    yield call(floats())


@samples("topk", "kthvalue")
def ranked() -> Iterator[Call]:
    yield call(floats(4, 6), 2)
    yield call(floats(5, 3, 2), 3, 0, False)
    yield call(floats(3, 4), 2, 0, True)


@samples("topk")
def other_orders() -> Iterator[Call]:
    yield call(floats(2, 7), 2, largest=False)
    yield call(floats(2, 7), 2, sorted=False)


@samples("topk", "kthvalue", differences=True)
def ranked_scalar() -> Iterator[Call]:
    """For a scalar, Paddle's kthvalue_grad gives 1 whatever out_grad is."""
    yield call(floats(), 1)


@samples("mode")
def mode() -> Iterator[Call]:
    yield call(ints(4, 6, high=3, dtype="float64"))
    yield call(ints(5, 3, 2, high=3, dtype="float64"), 0, keepdim=True)
    yield call(ints(4, 3, high=2, dtype="float64"), 0)


def ascending(*shape: int) -> Recipe:
    return drawn(lambda rng: np.sort(rng.uniform(-2, 2, shape)))


@samples("searchsorted")
def searchsorted() -> Iterator[Call]:
    yield call(ascending(6), floats(4, 3))
    yield call(ascending(4, 5), floats(4, 3), right=True)


@samples("unique")
def unique() -> Iterator[Call]:
    yield call(ints(4, 3, high=6), True, True, True, [])
    yield call(ints(6, 2, high=2), False, True, False, [-2])
    yield call(ints(5, high=3), False, False, False, [])
    yield call(ints(4, 2, high=2), True, False, False, [-2])


@kernel_of("unique")
def unique_kernel(x: Array, *attributes: Any) -> Any:
    """Paddle returns an empty tensor for an output that was not asked for."""
    *asked, axis, dtype = attributes
    axis = [a % x.ndim for a in axis]  # the kernel crashes on a negative one
    out, *extras = paddle_op("unique", x, *asked, axis, paddle_dtype(dtype))
    return out, *(extra if is_asked else None for extra, is_asked in zip(extras, asked))
