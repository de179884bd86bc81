"""Samples of the ops of mixed-precision training."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.paddle_kernels import paddle_dtype, paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples


@samples("check_finite_and_unscale_")
def finite_gradients() -> Iterator[Call]:
    yield call([floats(4, 6, low=-2), floats(5, low=-2)], floats(1, low=1))


# After an overflow the gradients are discarded, and the CPU kernel spoils some of them.
@samples("check_finite_and_unscale_", ignore=["out", "x"])
def an_overflow() -> Iterator[Call]:
    spoilt = np.ones((4, 6))
    spoilt[3, 1] = np.inf
    yield call([floats(5), spoilt], floats(1, low=1))


@samples("update_loss_scaling_")
def update_loss_scaling() -> Iterator[Call]:
    steps = np.array([1], "int32")
    for found in (False, True):
        state = (np.array([found]), floats(1, low=4, high=9), steps, steps)
        yield call([floats(4, 6), floats(5)], *state, 2, 2, 2.0, 0.5)


@samples("coalesce_tensor", "coalesce_tensor_")
def coalesce_tensor() -> Iterator[Call]:
    """Only a constant fills the padding, which is otherwise left unwritten."""
    x = [floats(4, 2), floats(5)]
    yield call(x, "float64", copy_data=True, use_align=False)
    yield call(x, "float64", set_constant=True, constant=1.5, align_size=32)
    yield call(x, "float64", True, True, align_size=8, size_of_dtype=8)
    x = [floats(3, dtype="float32"), floats(2, 2, dtype="float32")]
    yield call(x, "float32", set_constant=True, align_size=32)
    yield call(x, "float32", True, use_align=False, align_size=32)
    yield call(x, "float32", True, True, use_align=False, size_of_dtype=4)


@kernel_of("coalesce_tensor_")
def coalesce_in_place_kernel(tensors: Any, dtype: str, *rest: Any) -> Any:
    """Only static graphs can call the op under this name."""
    return paddle_op("coalesce_tensor", tensors, paddle_dtype(dtype), *rest)
