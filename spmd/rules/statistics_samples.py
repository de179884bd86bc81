"""Samples of the statistics, and of the comparisons of whole tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


@samples("var", "std", "variance")
def spread() -> Iterator[Call]:
    yield call(floats(4, 3, 2), [1], False)
    yield call(floats(3, 4, 2), [0, -1], True)
    yield call(floats(4, 3), [1], True)
    yield call(floats(3, 4), [], False)


@samples("var", "std")
def biased_spread() -> Iterator[Call]:
    yield call(floats(4, 3), [-1], True, unbiased=False, correction=0.0)


def _with_gaps(*shape: int) -> Recipe:
    return drawn(
        lambda rng: np.where(rng.random(shape) < 0.3, np.nan, rng.random(shape))
    )


@samples("nansum")
def nansum() -> Iterator[Call]:
    yield call(_with_gaps(4, 3, 2), [1])
    yield call(_with_gaps(3, 4), [], keepdim=True)
    yield call(_with_gaps(3, 4), [1], "float64", keepdim=True)
    yield call(floats(3, 4), [1], "bool")


@samples("nansum_grad")
def nansum_grad() -> Iterator[Call]:
    yield call(_with_gaps(4, 3, 2), floats(4, 2), [1], False)
    yield call(_with_gaps(3, 4), floats(3, 1), [1], True)
    yield call(_with_gaps(3, 4), floats(1, 1), [], True)
    yield call(_with_gaps(3, 4), floats(), [1], False, reduce_all=True)


@samples("max_with_index", "min_with_index")
def extreme_with_index() -> Iterator[Call]:
    yield call(floats(4, 3, 2), 1)
    yield call(floats(3, 4), -1, keepdim=True)
    yield call(floats(5), -1, flatten=True)


@kernel_of("max_with_index")
def max_kernel(x: Array, dim: int, keepdim: bool, flatten: bool) -> Any:
    """The wheel has these two for GPUs alone."""
    axis: Any = None if flatten else dim
    return x.max(axis, keepdims=keepdim), x.argmax(axis, keepdims=keepdim)


@kernel_of("min_with_index")
def min_kernel(x: Array, *rest: Any) -> Any:
    values, indices = max_kernel(-x, *rest)
    return -values, indices


@kernel_of("max_with_index_grad", "min_with_index_grad")
def extreme_grad_kernel(x: Array, values: Array, indices: Array, *rest: Any) -> Any:
    grad, dim, keepdim = rest
    if not keepdim:
        indices, grad = np.expand_dims(indices, dim), np.expand_dims(grad, dim)
    x_grad = np.zeros_like(x)
    np.put_along_axis(x_grad, indices, grad, dim)
    return x_grad


def _nearly_ones(*shape: int) -> Recipe:
    """All ones, but in about half of the draws for one element."""
    size = np.prod(shape)
    return drawn(
        lambda rng: (np.arange(size) != rng.integers(2 * size)).reshape(shape) * 1.0
    )


@samples("allclose", "equal_all")
def comparisons() -> Iterator[Call]:
    yield call(np.ones((4, 3)), _nearly_ones(4, 3))
    yield call(np.ones(5), _nearly_ones(5))
    yield call(np.arange(6.0).reshape(2, 3), np.arange(6.0).reshape(2, 3))


@samples("equal_all")
def two_shapes() -> Iterator[Call]:
    yield call(np.ones((4, 2)), np.ones((2, 4)))
    yield call(np.ones((3, 4)), np.ones(3))


@samples("histogram")
def histogram() -> Iterator[Call]:
    x = floats(4, 3)
    yield call(x, None, 4, -2.0, 2.0)
    yield call(x, x, 3, -3.0, 2.0)
    yield call(floats(6), None, 3)
    yield call(floats(6), floats(6, low=0.5), 3, -2.0, 3.0, density=True)
    yield call(floats(6), None, 4, -2.0, 2.0, density=True)


@samples("number_count")
def number_count() -> Iterator[Call]:
    yield call(ints(4, 3, high=5), 5)
    yield call(ints(6, low=-1, high=3), 3)


@kernel_of("number_count")
def number_count_kernel(numbers: Array, upper_range: int) -> Any:
    """The wheel's CPU kernel only raises. A negative number counts for nothing."""
    return np.bincount(numbers[numbers >= 0], minlength=upper_range)
