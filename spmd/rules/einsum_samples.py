"""Samples of einsum.

The judge is ``paddle.einsum``. The op under it takes only one or two operands and an explicit
output, and its cache is in a layout of its own, so here the operands stand in for that.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from spmd.simulator.backends.paddle import load
from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples


@samples("einsum")
def einsum() -> Iterator[Call]:
    yield call([floats(2, 1, 3, 4), floats(5, 4, 2)], "...ij,...jk->...ki")
    yield call([floats(4, 3), floats(3, 5), floats(5, 2)], "kj, jb, ba")
    yield call([floats(4, 3, 4)], "iji->j")
    yield call([floats(1, 3, 1)], "iji->j")
    yield call([floats(4, 3), floats(2)], "ij,k->i")


def _tensors(arrays: list[Array]) -> list[Any]:
    return [load().to_tensor(array, stop_gradient=False) for array in arrays]


@kernel_of("einsum")
def einsum_kernel(x: list[Array], equation: str) -> Any:
    return load().einsum(equation, *_tensors(x)).numpy(), x, x


@kernel_of("einsum_grad")
def einsum_grad_kernel(
    x_shape: list[Array], inner_cache: list[Array], out_grad: Array, equation: str
) -> Any:
    if [a.shape for a in x_shape] != [a.shape for a in inner_cache]:
        raise ValueError("x_shape and inner_cache are of different operands")
    paddle, operands = load(), _tensors(inner_cache)
    out = paddle.einsum(equation, *operands)
    return [g.numpy() for g in paddle.grad(out, operands, _tensors([out_grad]))]
