"""Samples of batched linear algebra."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


def definite(*shape: int) -> Recipe:
    """Symmetric matrices that are far from singular."""

    def draw(rng: np.random.Generator) -> Array:
        root = rng.uniform(-1, 1, shape)
        return np.asarray(root @ root.swapaxes(-1, -2) + np.eye(shape[-1]))

    return drawn(draw)


@samples("cholesky", "inverse", "det", "slogdet", "eigh", "eigvalsh")
def definite_matrices() -> Iterator[Call]:
    yield call(definite(4, 3, 3))
    yield call(definite(3, 2, 4, 4))
    yield call(definite(4, 4))


@samples("eigvalsh")
def eigenvalues_alone() -> Iterator[Call]:
    yield call(definite(4, 2, 2), is_test=True)


@samples("eigvalsh_grad")
def eigvalsh_grad() -> Iterator[Call]:
    """Inference saves no vectors, and so has no gradient."""
    for shape in (4, 3, 3), (3, 2, 4, 4), (4, 4):
        yield call(floats(*shape), floats(*shape[:-1]), "L", False)


def _matrix_by_matrix(
    op: str, like: Array, tensors: Any, attributes: Any = ()
) -> Array:
    """On a batch, even a whole one, the wheel's kernels of these gradients are wrong."""
    x_grad = np.empty_like(like)
    for index in np.ndindex(like.shape[:-2]):
        x_grad[index] = paddle_op(op, *(t[index] for t in tensors), *attributes)
    return x_grad


@kernel_of("eigh_grad")
def eigh_grad_kernel(*tensors: Array) -> Array:
    return _matrix_by_matrix("eigh_grad", tensors[1], tensors)


@kernel_of("eigvalsh_grad")
def eigvalsh_grad_kernel(vectors: Array, values_grad: Array, *rest: Any) -> Array:
    return _matrix_by_matrix("eigvalsh_grad", vectors, (vectors, values_grad), rest)


@samples("eigvals")
def square_matrices() -> Iterator[Call]:
    yield call(floats(4, 3, 3))
    yield call(floats(3, 2, 2, 2, dtype="complex128"))


@samples("matrix_power")
def matrix_power() -> Iterator[Call]:
    for n in (-2, 0, 1, 3):
        yield call(definite(5, 2, 2), n)


# The wheel's gradient of solve fails where a batch of several dimensions has a size of 1.
@samples("solve", differences=True)
@samples("triangular_solve")
def systems() -> Iterator[Call]:
    yield call(definite(4, 3, 3), floats(4, 3, 2))
    yield call(definite(3, 1, 2, 2), floats(1, 4, 2, 5))
    yield call(definite(4, 4), floats(4, 6))
    yield call(definite(3, 3), floats(2, 3, 1))
    yield call(definite(2, 4, 4), floats(4, 3))


@samples("solve", differences=True)
def vectors_and_their_lookalikes() -> Iterator[Call]:
    yield call(definite(4, 3, 3), floats(3))
    yield call(definite(4, 3, 3), floats(4, 3))
    yield call(definite(4, 2, 2), floats(2, 2))
    yield call(definite(2, 2, 2), floats(2, 4))
    yield call(definite(2, 3, 3, 3), floats(2, 3, 3))


@samples("cholesky_solve")
def cholesky_solve() -> Iterator[Call]:
    yield call(floats(4, 3, 2), definite(4, 3, 3))
    yield call(floats(3, 2, 5), definite(2, 2), upper=True)
    yield call(floats(2, 2, 3), definite(1, 2, 2))
    yield call(floats(3, 4), definite(2, 3, 3))


@samples("qr", "svd", "lu")
def oblong_matrices() -> Iterator[Call]:
    yield call(floats(5, 4, 3))
    yield call(floats(4, 4))
    yield call(floats(3, 2, 2, 4))


@samples("qr")
def complete_qr() -> Iterator[Call]:
    yield call(floats(4, 2, 3), "complete")


@samples("qr", differences=True)
def triangle_alone() -> Iterator[Call]:
    """The wheel has no gradient without q."""
    yield call(floats(4, 3, 2), "r")


@samples("svd")
def full_svd() -> Iterator[Call]:
    yield call(floats(4, 3, 2), True)


@samples("svd_grad")
def svd_grad() -> Iterator[Call]:
    """The gradient of an output that was not used is absent."""
    rng = np.random.default_rng(0)
    for shape, is_full, unused in [
        ((5, 4, 3), False, ()),
        ((4, 4), False, (0, 1)),
        ((3, 2, 2, 4), False, (2,)),
        ((4, 3, 2), True, ()),
    ]:
        x = rng.uniform(-2, 2, shape)
        u, s, vh = np.linalg.svd(x, is_full)
        grads = [
            None if i in unused else floats(*a.shape) for i, a in enumerate((u, vh, s))
        ]
        yield call(x, u, vh, s, *grads, is_full)


@samples("lu_unpack")
def lu_unpack() -> Iterator[Call]:
    yield call(floats(5, 4, 3), ints(5, 3, low=1, high=5, dtype="int32"))
    yield call(floats(4, 2, 3), ints(4, 2, low=1, high=3, dtype="int32"))
    x, pivots = floats(4, 2, 2), ints(4, 2, low=1, high=3, dtype="int32")
    yield call(x, pivots, unpack_pivots=False)
    yield call(x, pivots, unpack_ludata=False)


@samples("lu_unpack_grad")
def lu_unpack_grad() -> Iterator[Call]:
    """Without the factors there is nothing to differentiate."""
    for rows, columns, has_pivots in (4, 3, True), (2, 3, True), (2, 2, False):
        side = min(rows, columns)
        x, pivots = floats(4, rows, columns), ints(
            4, side, low=1, high=3, dtype="int32"
        )
        factors = floats(4, rows, side), floats(4, side, columns)
        pmat = floats(4, rows, rows) if has_pivots else floats(0)
        yield call(x, pivots, *factors, pmat, *factors, True, has_pivots)


@samples("matrix_rank")
def matrix_rank() -> Iterator[Call]:
    yield call(floats(5, 4, 3), 1.5, False)
    yield call(definite(3, 2, 4, 4), 2.0, False, True)
    yield call(drawn(lambda rng: rng.integers(0, 2, (6, 3, 4)) * 1.0), 0.0)


@samples("cross")
def cross() -> Iterator[Call]:
    yield call(floats(6, 3), floats(6, 3))  # half of the first axis has size 3 too
    yield call(floats(3, 4, 3), floats(3, 4, 3), -1)
    yield call(floats(2, 3, 3), floats(2, 3, 3))
