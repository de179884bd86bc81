"""Samples of the ops that turn ids into vectors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples


@samples("embedding")
def embedding() -> Iterator[Call]:
    yield call(ints(4, 3, high=6), floats(6, 2))
    yield call(ints(5, high=4), floats(4, 3), padding_idx=1)


@kernel_of("embedding_grad")
def embedding_grad_kernel(*args: Any) -> Any:
    """With ``sparse``, Paddle's gives a row for each id. They stand for this dense table."""
    return paddle_op("embedding_grad", *args[:-1], False)


@samples("c_embedding")
def c_embedding() -> Iterator[Call]:
    yield call(floats(6, 2, dtype="float32"), ints(4, 3, high=6), vocab_size=6)
    yield call(floats(5, 4, dtype="float32"), ints(6, high=9), start_index=3)
    yield call(floats(1, 3, dtype="float32"), ints(4, high=3), start_index=1)
    yield call(floats(3, 1, dtype="float32"), ints(4, high=3))


@kernel_of("c_embedding_grad")
def c_embedding_grad_kernel(weight: Array, *rest: Any) -> Any:
    """Paddle's clears only the first half of a float64 table, so it gets a double one."""
    doubled = np.concatenate([weight, weight])
    return paddle_op("c_embedding_grad", doubled, *rest)[: len(weight)]


@samples("one_hot")
def one_hot() -> Iterator[Call]:
    yield call(ints(4, 3, high=5), 5)
    yield call(ints(high=4), 4)


@samples("embedding_with_scaled_gradient")
def scaled_embedding() -> Iterator[Call]:
    yield call(ints(2, 3, high=3), floats(3, 4))
    yield call(ints(5, high=4), floats(4, 3), 1)
