"""Samples of the ops that change a shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from ._gradient_samples import linear_double_grad


@samples("reshape", "legacy_reshape")
def reshape() -> Iterator[Call]:
    yield call(floats(6, 4), [-1])
    yield call(floats(2, 12), [0, 4, 1, 3])
    yield call(floats(), [1, 1])


@samples("reshape")
def regroupings() -> Iterator[Call]:
    yield call(floats(6, 4), [4, 6])
    yield call(floats(2, 3, 5), [3, 2, 5])
    yield call(floats(2, 4, 3), [8, 3])
    yield call(floats(4, 2, 6), [0, -1, 2])
    yield call(floats(), [])
    yield call(floats(3, 0, 4), [0, -1, 2])
    yield call(floats(3, 0, 4), [0, 4, 2])


@kernel_of("legacy_reshape")
def legacy_reshape_kernel(x: Array, shape: Any) -> Any:
    """The static graph's name for the same kernel."""
    return paddle_op("reshape", x, shape)


@kernel_of("legacy_reshape_grad")
def legacy_reshape_grad_kernel(x: Array, out_grad: Array) -> Any:
    return paddle_op("reshape_grad", x, out_grad)


@samples("flatten")
def flatten() -> Iterator[Call]:
    yield call(floats(4, 3, 2), 0, 1)
    yield call(floats(3, 1, 4, 2), 1, -1)
    yield call(floats(5, 2), -1, -1)
    yield call(floats(), 0, -1)


@samples("squeeze")
def squeeze() -> Iterator[Call]:
    yield call(floats(2, 3), [0])
    yield call(floats(2, 1, 4, 1), [])
    yield call(floats(1, 2, 1), [-1, 1])
    yield call(floats(6), [])
    yield call(floats(), [0])


@samples("unsqueeze")
def unsqueeze() -> Iterator[Call]:
    yield call(floats(4, 3), [1, 0])
    yield call(floats(5), [-1, -3])
    yield call(floats(), [0])


@samples("as_complex")
def as_complex() -> Iterator[Call]:
    yield call(floats(4, 3, 2))
    yield call(floats(2))


@samples("as_real")
def as_real() -> Iterator[Call]:
    yield call(floats(4, 3, dtype="complex128"))
    yield call(floats(dtype="complex128"))


squeeze_double_grad = linear_double_grad("squeeze")


unsqueeze_double_grad = linear_double_grad("unsqueeze")


@kernel_of("reshape_double_grad")
def reshape_double_grad(grad: Array, dx: Array) -> Any:
    return dx.reshape(grad.shape)


@samples("view_shape")
def view_shape() -> Iterator[Call]:
    yield call(floats(6, 4), [-1])
    yield call(floats(2, 12), [2, 4, 1, 3])
    yield call(floats(2, 4, 3), [8, 3])
    yield call(floats(2, 12), [8, 3])
