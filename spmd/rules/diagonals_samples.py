"""Samples of the ops on diagonals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples


@samples("tril", "triu")
def triangles() -> Iterator[Call]:
    yield call(floats(4, 6), 1)
    yield call(floats(2, 5, 3), -1)


@samples("tril_triu")
def either_triangle() -> Iterator[Call]:
    yield call(floats(4, 6), 1, lower=True)
    yield call(floats(2, 5, 3))


@kernel_of("tril_triu")
def tril_triu_kernel(x: Array, diagonal: int, lower: bool) -> Any:
    """The legacy op is now two."""
    return paddle_op("tril" if lower else "triu", x, diagonal)


@kernel_of("tril_triu_grad")
def tril_triu_grad_kernel(out_grad: Array, diagonal: int, lower: bool) -> Any:
    return paddle_op("tril_grad" if lower else "triu_grad", out_grad, diagonal)


@samples("diag_embed")
def diag_embed() -> Iterator[Call]:
    yield call(floats(4, 3))
    yield call(floats(3, 2, 4), -1, 2, 0)
    yield call(floats(2, 3), 1, 0)
    yield call(floats(2, 3), 0, 0, 1)
    yield call(floats(2, 2), 0, -2, 0)


@samples("diagonal")
def diagonal() -> Iterator[Call]:
    yield call(floats(4, 5, 3), 2)
    yield call(floats(3, 2, 5), -3, -1, 0)
    yield call(floats(2, 3, 4), 2, 0, 2)
    yield call(floats(2, 3, 4), 0, 2, 1)
    yield call(floats(3, 2), 0)


@samples("fill_diagonal_tensor")
def fill_diagonal_tensor() -> Iterator[Call]:
    yield call(floats(4, 2, 3), floats(2, 3), 1, 2, 0)
    yield call(floats(4, 5), floats(3), -1)
    yield call(floats(3, 2, 4), floats(2, 3), 1, 0, 2)
    yield call(floats(2, 3, 4), floats(2, 2), 1, 2, 1)
    yield call(floats(3, 3), floats(1, 3))
