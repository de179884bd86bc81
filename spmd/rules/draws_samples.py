"""Samples of the ops that draw random numbers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


@samples("exponential_", "gaussian_inplace")
def fills() -> Iterator[Call]:
    yield call(floats(4, 3), 0.5)
    yield call(floats(5), 2.0)


@samples("gaussian_inplace")
def seeded_fill() -> Iterator[Call]:
    yield call(floats(4, 3), seed=7)


@samples("uniform_inplace")
def uniform_fill() -> Iterator[Call]:
    yield call(floats(4, 3))
    yield call(floats(4, 4), diag_num=4, diag_step=4)
    yield call(floats(4, 3), seed=7)


@kernel_of("uniform_inplace_grad")
def uniform_fill_grad_kernel(out_grad: Array, *rest: Any) -> Any:
    return np.zeros_like(out_grad)


@samples("standard_gamma", "dirichlet")
def concentrations() -> Iterator[Call]:
    yield call(floats(4, 3, low=0.5))


@samples("binomial")
def trials() -> Iterator[Call]:
    for shape in (4, 3), (5,):
        chances = ints(*shape, high=2, dtype="float64")
        yield call(ints(*shape, low=1, dtype="float64"), chances)
    yield call(ints(4, 3, low=1, dtype="float64"), floats(4, 3, low=0.1, high=0.9))


@samples("rrelu")
def rrelu() -> Iterator[Call]:
    yield call(floats(4, 3), is_test=True)
    yield call(floats(5), 0.25, 0.25)
    yield call(floats(4, 3))


@kernel_of("rrelu")
def rrelu_kernel(x: Array, *rest: Any) -> Any:
    """Python is not handed the slopes, so they are read off the output."""
    out = paddle_op("rrelu", x, *rest)
    return out, out / x


def one_hot(*shape: int, height: float = 1.0) -> Recipe:
    return drawn(
        lambda rng: np.eye(shape[-1])[rng.integers(0, shape[-1], shape[:-1])] * height
    )


@samples("multinomial")
def classes() -> Iterator[Call]:
    yield call(floats(4, 3, low=0.1, high=1), 2)
    yield call(one_hot(4, 5))
    yield call(one_hot(3, 4), 2, replacement=True)
    yield call(one_hot(4), 3, replacement=True)


@samples("top_p_sampling")
def top_p_sampling() -> Iterator[Call]:
    x, ps = floats(4, 5, low=0.1, high=0.3), floats(4, 1, low=0.2, high=0.9)
    yield call(x, ps, None, None, mode="truncated")
    floor = floats(4, 1, low=0.1, high=0.25)
    yield call(x, ps, floor, ints(4, 1), k=2, mode="non-truncated")
    yield call(x, ps, None, None, k=2, mode="truncated")


@kernel_of("top_p_sampling")
def top_p_kernel(x: Array, ps: Array, floor: Any, seeds: Any, *rest: Any) -> Any:
    """The wheel has no CPU kernel. In this one a row's draw depends on its seed alone."""
    _, k, _ = rest
    order = np.argsort(-x, 1)
    ranked = np.take_along_axis(x, order, 1)
    kept = (ranked.cumsum(1) - ranked < ps) & (
        ranked >= (0 if floor is None else floor)
    )
    drawn_ranks = (-1 if seeds is None else seeds) % np.maximum(
        kept.sum(1, keepdims=True), 1
    )
    ids = np.take_along_axis(order, drawn_ranks, 1)
    best = (ranked[:, :k], order[:, :k]) if k > 0 else (None, None)
    return np.take_along_axis(x, ids, 1), ids, *best
