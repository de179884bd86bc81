"""Samples of the reductions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_dtype, paddle_op
from spmd.simulator.sample import Call
from spmd.verify import (
    answer,
    answers,
    bools,
    call,
    drawn,
    floats,
    kernel_of,
    samples,
)
from spmd.verify.stated import Answer

from ._gradient_samples import linear_double_grad

# A shape, the axes to reduce, and whether to keep them.
AXES = [
    ((4, 6), [-1], False),
    ((2, 3, 4), [0, 2], True),
    ((5,), [], True),
    ((), [], False),
]


def tied(*shape: int) -> Recipe:
    """So few values that a row often has its extreme twice."""
    return drawn(lambda rng: rng.choice([-2.0, -1.0, 0.0, 1.0, 2.0], shape))


@samples("sum", "mean", "max", "min", "amax", "amin")
def reductions() -> Iterator[Call]:
    for shape, axis, keepdim in AXES:
        yield call(floats(*shape), axis=axis, keepdim=keepdim)


@samples("sum")
def sums_in_another_type() -> Iterator[Call]:
    yield call(floats(4, 6, high=9), axis=[-1], dtype="int64")


@samples("max", "min", "amax", "amin")
def ties() -> Iterator[Call]:
    yield call(tied(5, 6), axis=[1])


def _reduced(reduce: Callable[..., Array]) -> Iterator[tuple[Any, ...]]:
    """x, the output, its gradient and attributes: only the gradients take ``reduce_all``."""
    rng = np.random.default_rng(0)
    for shape, axis, keepdim, reduce_all in [
        *[(*row, False) for row in AXES],
        ((3, 4), [-1], True, True),
    ]:
        x = rng.choice([-2.0, -1.0, 1.0, 2.0], shape)  # with ties
        out = reduce(x, None if reduce_all else tuple(axis) or None, keepdims=keepdim)
        yield x, np.asarray(out), floats(*out.shape), axis, keepdim, reduce_all


@samples("sum_grad", "mean_grad")
def linear_gradients() -> Iterator[Call]:
    return (call(x, *rest) for x, _, *rest in _reduced(np.sum))


@samples("max_grad", "amax_grad")
def max_grad() -> Iterator[Call]:
    return (call(*values) for values in _reduced(np.max))


@samples("min_grad", "amin_grad")
def min_grad() -> Iterator[Call]:
    return (call(*values) for values in _reduced(np.min))


@samples("numel", "mean_all")
def whole_tensors() -> Iterator[Call]:
    for shape in [(4, 6), (5,), ()]:
        yield call(floats(*shape))


@answers("numel")
def numel_answers() -> Iterator[Answer]:
    """Each device counts its own shard, and a partial has the whole shape."""
    yield answer("x=[4,6] S0,S1", outputs="size=[] P(sum),P(sum)")
    yield answer("x=[4,6] R,S0", outputs="size=[] R,P(sum)")
    yield answer("x=[4,6] P(sum),S1", outputs="size=[] R,P(sum)")


@samples("prod", "logsumexp")
def reductions_with_a_flag() -> Iterator[Call]:
    for shape, axis, keepdim in AXES:
        yield call(floats(*shape), axis, keepdim, False)
    yield call(floats(3, 4), [], False, True)


@kernel_of("logsumexp")
def logsumexp_kernel(x: Array, *rest: Any) -> Any:
    """Paddle's gives NaN where all is -inf, for which ``sharded`` repeats the call gathered."""
    out = paddle_op("logsumexp", x, *rest)
    if_masked = paddle_op(
        "logsumexp", np.where(np.isneginf(x), 0, np.nan).astype(x.dtype), *rest
    )
    return np.where(np.isfinite(if_masked), -np.inf, out).astype(out.dtype)


@samples("prod")  # logsumexp's kernel takes its shape from the axes even so
def flag_over_axes() -> Iterator[Call]:
    yield call(floats(3, 4), [-1], True, True)


@samples("all")
def mostly_true() -> Iterator[Call]:
    for shape, axis, keepdim in AXES:
        yield call(bools(*shape, p=0.85), axis, keepdim)


@samples("any")
def mostly_false() -> Iterator[Call]:
    for shape, axis, keepdim in AXES:
        yield call(bools(*shape, p=0.15), axis, keepdim)


@samples("argmax", "argmin")
def positions() -> Iterator[Call]:
    yield call(floats(4, 6), -1)
    yield call(tied(2, 5, 3), 1, keepdims=True)
    yield call(floats(3, 4), 0, flatten=True)
    yield call(floats(3, 4), 0, keepdims=True, flatten=True)
    yield call(floats(), 0)
    yield call(floats(), 0, keepdims=True)
    yield call(floats(), 0, keepdims=True, flatten=True)


def _position(op: str, x: Array, axis: int, keep: bool, flat: bool, dtype: str) -> Any:
    """The wheel's binding spells ``flatten`` as no axis."""
    return paddle_op(op, x, None if flat else axis, keep, paddle_dtype(dtype))


@kernel_of("argmax")
def argmax_kernel(*args: Any) -> Any:
    return _position("argmax", *args)


@kernel_of("argmin")
def argmin_kernel(*args: Any) -> Any:
    return _position("argmin", *args)


@samples("nanmedian")
def nanmedian() -> Iterator[Call]:
    def holed(*shape: int) -> Recipe:
        return drawn(
            lambda rng: np.where(rng.random(shape) < 0.2, np.nan, rng.random(shape))
        )

    yield call(holed(4, 6), [-1], False, "avg")
    yield call(holed(2, 3, 4), [0, 2], True, "min")
    yield call(floats(5), [], True, "avg")
    yield call(holed(3, 4), [-1], True, "min")


@kernel_of("nanmedian_grad")
def nanmedian_grad_kernel(x: Array, medians: Array, out_grad: Array, *rest: Any) -> Any:
    """The wheel's kernel also takes the forward result."""
    out, _ = paddle_op("nanmedian", x, *rest)
    return paddle_op("nanmedian_grad", x, out, medians, out_grad, *rest)


@samples("trace")
def trace() -> Iterator[Call]:
    yield call(floats(4, 6))
    yield call(floats(5, 3, 4), offset=1, axis1=-1, axis2=0)
    yield call(floats(2, 6, 3), offset=-2, axis1=1, axis2=2)
    yield call(floats(3, 2, 4), offset=1, axis2=2)
    yield call(floats(2, 3, 4), axis1=2)


@samples("reduce_as")
def reduce_as() -> Iterator[Call]:
    yield call(floats(2, 3, 4), floats(3, 1))
    yield call(floats(4, 6), floats(1, 6))
    yield call(floats(2, 5), floats(5))
    yield call(floats(3, 4), floats())


mean_double_grad = linear_double_grad("mean")


@kernel_of("sum_double_grad")
def sum_double_grad(dx: Array, axis: Sequence[int], keepdim: bool) -> Any:
    return paddle_op("sum", dx, axis, paddle_dtype(None), keepdim)


@samples("median")
def median() -> Iterator[Call]:
    yield call(floats(3, 4, 2), [1], False, "avg")
    yield call(floats(4, 5), [-1], True, "min")
    yield call(floats(3, 4), [1], True, "min")
    yield call(floats(3, 4), [], False, "min")
