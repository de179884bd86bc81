"""Samples of the ops that gather or pool rows by an index."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import bools, call, floats, ints, kernel_of, samples

POOLS = ("SUM", "MEAN", "MAX", "MIN")


@samples("segment_pool")
def segment_pool() -> Iterator[Call]:
    for pool, row in zip(POOLS, [(3, 2), (4,), (3,), (4,)]):
        yield call(floats(5, *row), np.array([0, 0, 1, 3, 3]), pool)


@kernel_of("segment_pool")
def segment_pool_kernel(x: Array, ids: Array, pool: str) -> Any:
    """Python is not handed the counts, here or below."""
    counts = np.bincount(ids)[:, None].astype(x.dtype)
    return paddle_op("segment_pool", x, ids, pool), counts if pool == "MEAN" else None


@samples("send_u_recv")
def send_u_recv() -> Iterator[Call]:
    nodes = ints(6, high=4)
    for pool, size in zip((*POOLS, "SUM"), (0, 5, 0, 5, 6)):
        yield call(floats(4, 3), nodes, nodes, pool, [size])
    yield call(floats(4, 3), ints(2, high=4), ints(2, high=4), "SUM", [5])


@kernel_of("send_u_recv")
def send_u_recv_kernel(x: Array, sources: Array, targets: Array, *rest: Any) -> Any:
    out = paddle_op("send_u_recv", x, sources, targets, *rest)
    counts = np.bincount(targets, minlength=len(out)).astype("int32")
    return out, counts if rest[0] == "MEAN" else None


@samples("send_uv")
def send_uv() -> Iterator[Call]:
    nodes = ints(5, high=3)
    yield call(floats(3, 4), floats(3, 4), nodes, nodes, "ADD")
    yield call(floats(3, 2, 4), floats(3, 2, 1), nodes, nodes, "MUL")


@samples("multiplex")
def multiplex() -> Iterator[Call]:
    yield call([floats(4, 3)] * 2, ints(4, 1, high=2, dtype="int32"))


@samples("repeat_interleave_with_tensor_index")
def repeat_by_tensor() -> Iterator[Call]:
    yield call(floats(4, 3, 2), np.array([2, 0, 3]), 1)
    yield call(floats(3, 4), np.array([1, 2, 2]), -2, output_size=5)
    yield call(floats(3, 2), np.array([1, 0, 2]), -2)
    yield call(floats(2, 3), np.array([2, 1, 1]), -1)


@samples("embedding_grad_add_to")
def embedding_grad_add_to() -> Iterator[Call]:
    yield call(ints(2, 3, high=5), floats(5, 4), floats(2, 3, 4))
    yield call(ints(5, high=3), floats(3, 2), floats(5, 2))


@kernel_of("embedding_grad_add_to")
def embedding_grad_add_to_kernel(ids: Array, total: Array, out_grad: Array) -> Any:
    """The wheel has no CPU kernel."""
    np.add.at(total, ids, out_grad)
    return total


@samples("masked_fill")
def masked_fill() -> Iterator[Call]:
    yield call(floats(4, 3), bools(4, 3), floats())
    yield call(floats(2, 3, 4), bools(2, 1, 4), floats(1))
    yield call(floats(4), bools(3, 4), floats())


# The CPU kernel of the gradient takes the value for one number.
@samples("masked_fill", differences=True)
def masked_fill_from_a_tensor() -> Iterator[Call]:
    yield call(floats(4, 3), bools(4, 3), floats(3))


@samples("send_u_recv_grad")
def send_u_recv_grad() -> Iterator[Call]:
    """Only a maximum or a minimum needs ``out``, and only a mean the counts."""
    x = np.random.default_rng(0).random((4, 3))
    edges = np.array([0, 1, 2, 0, 3, 3]), np.array([1, 2, 1, 0, 2, 3])
    for pool in POOLS:
        pick = {"MAX": np.max, "MIN": np.min}.get(pool)
        out = pick and np.array([pick(x[edges[0][edges[1] == n]], 0) for n in range(4)])
        counts = np.bincount(edges[1]).astype("int32") if pool == "MEAN" else None
        yield call(x, *edges, out, counts, floats(4, 3), pool)
