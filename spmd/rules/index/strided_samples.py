"""Samples of the ops that address a tensor by strides, and of its views."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from spmd.core.signature import Kernel
from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


@samples("as_strided")
def as_strided() -> Iterator[Call]:
    yield call(floats(4, 3, 2), [2, 4, 3], [1, 6, 2])  # a transpose
    yield call(floats(4, 6), [4, 2, 3], [6, 3, 1])
    yield call(floats(3, 4, 2), [2, 4], [8, 2])  # a slice
    yield call(floats(4, 4), [3, 4], [3, 1])  # rows that overlap
    yield call(floats(4, 3), [3, 3], [3, 1], 24)
    yield call(floats(3, 4), [3, 3], [4, 1])


@kernel_of("as_strided")
def as_strided_kernel(x: Array, dims: Any, stride: Any, offset: int) -> Any:
    """A rule cannot check the offset, which is in bytes, since a spec has no dtype."""
    reach = sum((size - 1) * step for size, step in zip(dims, stride))
    if offset % x.itemsize or offset // x.itemsize + reach >= x.size:
        raise ValueError("the view does not lie on the tensor's elements")
    return paddle_op("as_strided", x, dims, stride, offset)


def _indexings() -> Iterator[tuple[Any, list[Any], tuple[Any, ...]]]:
    """A tensor, its indices and the attributes, as ``Tensor.__getitem__`` passes them."""
    rows = drawn(lambda rng: rng.permutation(5)[:4])
    # x[rows]
    yield floats(5, 3), [rows], ([4, 3], [0, 1], [5, -1, 4, 1], [24], 0)
    # x[:, rows]
    yield floats(3, 5, 2), [rows], ([3, 4, 2], [10, 0, 1], [5, -1, 1, 4, 1], [16], 0)
    # x[:, rows, columns]
    both = [rows, ints(4, high=2)]
    yield floats(3, 5, 2), both, (
        [3, 4],
        [10, 0],
        [5, 2, -1, 1, 4, -1, 1, 4],
        [16, 8],
        0,
    )
    # x[rows, 1:]
    yield floats(5, 3), [rows], ([4, 2], [0, 1], [5, -1, 4, 1], [24], 8)
    # x[rows, :2] and x[rows, ::2]
    yield floats(5, 3), [rows], ([4, 2], [0, 1], [5, -1, 4, 1], [24], 0)
    yield floats(5, 3), [rows], ([4, 2], [0, 2], [5, -1, 4, 1], [24], 0)
    # x[rows], of other sizes and types
    yield floats(6, 3), [rows], ([4, 3], [0, 1], [6, -1, 4, 1], [24], 0)
    wide = floats(5, 3, dtype="complex128")
    yield wide, [rows], ([4, 3], [0, 1], [5, -1, 4, 1], [48], 0)


def _indexing_kernel(op: str, position: int) -> Kernel:
    """Paddle's, for indices that step along dimensions of ``x``, as ``x[index]`` has them.

    A rule cannot check that, since a spec has no dtype. ``position`` is of ``index_dims``.
    """

    @kernel_of(op)
    def kernel(x: Array, *rest: Any) -> Any:
        own = {
            (n, x.itemsize * math.prod(x.shape[i + 1 :])) for i, n in enumerate(x.shape)
        }
        if not own.issuperset(zip(*rest[position - 1 : position + 1])):
            raise ValueError("an index's stride is that of no dimension of x")
        return paddle_op(op, x, *rest)

    return kernel


get_kernel = _indexing_kernel("index_elementwise_get", 4)
put_kernel = _indexing_kernel("index_elementwise_put", 5)
put_tensor_kernel = _indexing_kernel("index_elementwise_put_with_tensor", 5)


@samples("index_elementwise_get")
def index_elementwise_get() -> Iterator[Call]:
    for x, index, attributes in _indexings():
        yield call(x, index, *attributes)
    repeated, view = [ints(2, 3, high=3)], (
        [2, 3, 4],
        [0, 0, 1],
        [3, -1, 2, 3, 1],
        [32],
    )
    yield call(floats(3, 4), repeated, *view)
    yield call(floats(3, 4), repeated, *view, accumulate=False)


@samples("index_elementwise_put")
def index_elementwise_put() -> Iterator[Call]:
    for x, index, attributes in _indexings():
        yield call(x, index, 1.5, *attributes)


@samples("index_elementwise_put_with_tensor")
def index_elementwise_put_with_tensor() -> Iterator[Call]:
    for number, (x, index, attributes) in enumerate(_indexings()):
        shape = attributes[0][number % 2 :]  # every other value broadcasts
        dtype = "complex128" if attributes[3] == [48] else "float64"
        yield call(x, index, floats(*shape, dtype=dtype), *attributes)


@kernel_of("index_elementwise_put_with_tensor_grad")
def put_grad_kernel(
    x: Array, index: list[Array], value: Array, out_grad: Array, *attributes: Any
) -> Any:
    """The CPU kernel leaves the value's gradient unwritten."""
    x_grad = paddle_op("index_elementwise_put", out_grad, index, 0.0, *attributes)
    taken = paddle_op(
        "index_elementwise_get", out_grad, index, *attributes, True, False
    )
    return x_grad, taken.sum(tuple(range(taken.ndim - value.ndim)))


@samples("index_select_strided")
def index_select_strided() -> Iterator[Call]:
    yield call(floats(4, 3, 2), 2, 1)
    yield call(floats(3, 4), 0, 0)


@samples("view_dtype")
def view_dtype() -> Iterator[Call]:
    yield call(floats(4, 3, 2, dtype="complex64"), "float32")
    yield call(floats(3, 2, dtype="complex128"), "float64")
