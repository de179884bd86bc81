"""Samples of the running totals."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


@samples("cumsum", "cumprod", "cummax", "cummin", "logcumsumexp")
def scans() -> Iterator[Call]:
    yield call(floats(4, 6), -1)
    yield call(floats(2, 5, 3), 1)


@samples("cumsum", "cumprod", "logcumsumexp")  # the others' gradient kernels refuse it
def scalars() -> Iterator[Call]:
    yield call(floats(), 0)


@samples("cumsum", "cumprod", "logcumsumexp")
def scans_from_the_end() -> Iterator[Call]:
    yield call(floats(5, 4), 0, exclusive=True, reverse=True)


@samples("cumsum", "logcumsumexp")
def flat_scans() -> Iterator[Call]:
    yield call(floats(4, 3), -1, flatten=True)
    yield call(floats(), -1, flatten=True)
