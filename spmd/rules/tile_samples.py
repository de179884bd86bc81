"""Samples of the ops that repeat elements."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from ._gradient_samples import linear_double_grad


@samples("tile")
def tile() -> Iterator[Call]:
    yield call(floats(4, 3), [2])
    yield call(floats(2, 1), [3, 1, 4])
    yield call(floats(), [2])


@samples("expand")
def expand() -> Iterator[Call]:
    yield call(floats(4, 1), [2, -1, 3])
    yield call(floats(1, 5), [1, 5])
    yield call(floats(3, 2), [3, 2])
    yield call(floats(), [4])


@samples("expand_as")
def expand_as() -> Iterator[Call]:
    yield call(floats(4, 1), floats(2, 4, 3), [2, 4, 3])
    yield call(floats(1, 5), None, [4, 5])


@samples("repeat_interleave")
def repeat_interleave() -> Iterator[Call]:
    yield call(floats(3, 4), 2, -1)
    yield call(floats(5), 3, 0)
    yield call(floats(2, 3), 2, 0)


@kernel_of("repeat_interleave")
def repeat_interleave_kernel(*args: Any) -> Any:
    """Newer kernels take the output's size too, or -1 to work it out."""
    return paddle_op("repeat_interleave", *args, -1)


@kernel_of("repeat_interleave_grad")
def repeat_interleave_grad_kernel(*args: Any) -> Any:
    return paddle_op("repeat_interleave_grad", *args, -1)


expand_double_grad = linear_double_grad("expand")


tile_double_grad = linear_double_grad("tile")
