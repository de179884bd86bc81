"""Samples of more batched linear algebra."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

from .linalg_samples import definite


@samples("slogdet_v2")
def slogdet_v2() -> Iterator[Call]:
    """None is singular: Paddle's kernel then gives the whole batch no gradient."""
    yield call(floats(4, 3, 3, low=0.1))
    yield call(floats(2, 3, 2, 2, low=0.1))


@samples("lu_solve")
def lu_solve() -> Iterator[Call]:
    pivots = np.array([[1, 2], [2, 2], [2, 2], [1, 2]], "int32")
    yield call(floats(4, 2, 3), definite(4, 2, 2), pivots, "N")
    yield call(floats(2, 4), definite(2, 2), pivots[1], "T")


@samples("matrix_rank_tol")
def matrix_rank_tol() -> Iterator[Call]:
    yield call(floats(4, 3, 3), floats(4, low=0.5, high=3), False)
    yield call(floats(2, 3, 2, 3), floats(3, low=0.5, high=3), False)


@samples("matrix_rank_atol_rtol")
def matrix_rank_atol_rtol() -> Iterator[Call]:
    yield call(floats(4, 3, 3), floats(4, low=0.5, high=3), None)
    yield call(floats(4, 2, 3), floats(1, low=0.5), floats(4, low=0.1, high=0.9))


@samples("diag")
def diag() -> Iterator[Call]:
    yield call(floats(4, 6), 1)
    yield call(floats(5, 4), -1)
    yield call(floats(4, 4), 1)
    yield call(floats(3), -1)
    yield call(floats(3), padding_value=1.5)
    yield call(floats(3), -1, padding_value=1.5)
