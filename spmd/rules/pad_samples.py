"""Samples of the ops that add a border."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples


@samples("pad")
def pad() -> Iterator[Call]:
    yield call(floats(4, 6), [0, 0, 1, 2], 0.0)
    yield call(floats(3, 4, 2), [1, 0, 0, 0, 0, 0], 1.5)
    yield call(floats(5), [0, 0], 1.5)
    yield call(floats(2, 3), [0, 0, 1, 2], -1.0)


@samples("pad3d")
def pad3d() -> Iterator[Call]:
    yield call(floats(2, 1, 2, 3, 4), [1, 2, 0, 0, 0, 1], "constant", 1.5)
    yield call(floats(1, 2, 4, 3, 2), [0, 0, 2, 1, 0, 0], "reflect", 1.5, "NDHWC")
    yield call(floats(1, 3, 2, 1, 4), [1, 0, 0, 0, 0, 0], "circular")
    yield call(floats(2, 1, 2, 3, 4), [-1, 1, 0, -1, 0, 0])
    yield call(floats(1, 2, 2, 2, 3), [1, 0, 0, 0, 0, 0], "reflect", 1.5, "NDHWC")
    yield call(floats(1, 2, 2, 2, 3), [1, 0, 0, 0, 0, 0], "reflect")


@kernel_of("pad_double_grad")
def pad_double_grad(dx: Array, paddings: Sequence[int], _: float) -> Any:
    return paddle_op("pad", dx, paddings, 0.0)


@kernel_of("pad3d_double_grad")
def pad3d_double_grad(
    dx: Array, paddings: Any, mode: str, _: float, layout: str
) -> Any:
    return paddle_op("pad3d", dx, paddings, mode, 0.0, layout)
