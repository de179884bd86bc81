"""Samples of dropout."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

SEED = np.array([7], "int32")
# A shape, then seed_tensor, p, is_test, mode, seed and fix_seed.
FIXED = [
    ((4, 3), (None, 0.25, True, "downgrade_in_infer", 0, False)),
    ((5,), (SEED, 0.0, False, "upscale_in_train", 0, False)),
    ((), (None, 0.5, True, "upscale_in_train", 0, False)),
    ((4, 3), (None, 0.25, True, "upscale_in_train", 7, True)),
]
DRAWN = (None, 0.5, False, "upscale_in_train", 0, False)


@samples("dropout")
def fixed() -> Iterator[Call]:
    for shape, rest in FIXED:
        yield call(floats(*shape), *rest)


@samples("dropout")
def in_training() -> Iterator[Call]:
    yield call(floats(4, 6), *DRAWN)
    yield call(floats(4, 6), *DRAWN[:-2], 7, True)


@samples("fused_dropout_add")
def fixed_with_residual() -> Iterator[Call]:
    for shape, rest in FIXED:
        yield call(floats(*shape), floats(*shape), *rest)


@samples("fused_dropout_add")
def in_training_with_residual() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 6), *DRAWN)
    yield call(floats(4, 6), floats(4, 6), *DRAWN[:-2], 7, True)


@kernel_of("dropout")
def dropout_kernel(x: Array, *rest: Any) -> Any:
    """Python is not handed the mask, so it is read off the output."""
    if rest[0] is not None and rest[0].shape != SEED.shape:
        raise ValueError("Paddle's seed_tensor holds one number")
    out = paddle_op("dropout", x, *rest)
    is_test = rest[2]
    return out, np.asarray(
        np.ones(x.shape) if is_test or not rest[1] else out != 0, "uint8"
    )


@kernel_of("fused_dropout_add")
def dropout_add_kernel(x: Array, y: Array, *rest: Any) -> Any:
    """Paddle has no CPU kernel for the two together."""
    out = paddle_op("add_n", [dropout_kernel(x, *rest)[0], y])
    return out, np.zeros(2, "int64")


@kernel_of("fused_dropout_add_grad")
def dropout_add_grad_kernel(
    seed_offset: Array, out_grad: Array, p: float, is_test: bool, mode: str, _: bool
) -> Any:
    """The forward kernel saves no mask, so this draws it again."""
    if seed_offset.shape != (2,):
        raise ValueError("seed_offset must hold a seed and an offset")
    _, kept = dropout_kernel(np.ones_like(out_grad), None, p, is_test, mode, 0, False)
    return paddle_op("dropout_grad", kept, out_grad, p, is_test, mode), out_grad
