"""Samples of rotary embedding, in numpy: Paddle has no CPU kernel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples


@samples("fused_rotary_position_embedding")
def fused_rope() -> Iterator[Call]:
    q, k, table = floats(2, 3, 4, 4), floats(2, 3, 2, 4), floats(1, 3, 1, 4)
    yield call(q, k, k, table, table, None)
    yield call(q, None, None, None, None, None, False)
    yield call(q, None, k, table, None, None)
    yield call(q, None, q, None, None, None)
    table, ids = floats(6, 4), ints(3, 2, high=6)
    yield call(q, q, None, table, table, ids, False, time_major=True)
    yield call(q, floats(2, 3, 1, 4), None, None, None, None)
    k = floats(1, 2, 2, 2)  # fewer heads than some meshes have devices
    yield call(floats(1, 2, 12, 2), k, k, None, None, None)
    yield call(floats(1, 2, 4, 2), k, None, None, None, None)


def _rotate(
    x: Array | None, tables: tuple[Any, ...], attributes: tuple[Any, ...], back: bool
) -> Array | None:
    if x is None:
        return None
    (sin, cos, ids), (adjacent, time_major, base) = tables, attributes
    x = x.swapaxes(0, 1) if time_major else x
    length, width = x.shape[1], x.shape[3]
    if sin is None or cos is None:
        angles = np.outer(
            np.arange(length), base ** -(np.arange(width) // 2 * 2 / width)
        )
        sin, cos, ids = np.sin(angles), np.cos(angles), None
    rows = slice(None) if ids is None else ids
    sin, cos = (t.reshape(-1, width)[rows][..., None, :] for t in (sin, cos))
    quarter, half = np.array([[0, 1], [-1, 0]]), np.eye(width // 2)
    turn = np.kron(half, quarter) if adjacent else np.kron(quarter, half)
    out: Array = x * cos + ((x * sin) @ turn.T if back else (x @ turn) * sin)
    return out.swapaxes(0, 1) if time_major else out


@kernel_of("fused_rotary_position_embedding")
def rope_kernel(*args: Any) -> Any:
    q, _, v = args[:3]
    if v is not None and q.shape[2] % max(v.shape[2], 1):
        raise ValueError("as on a GPU, q's heads must be a multiple of v's")
    return tuple(_rotate(x, args[3:6], args[6:], back=False) for x in args[:3])


@kernel_of("fused_rotary_position_embedding_grad")
def rope_grad_kernel(*args: Any) -> Any:
    return tuple(_rotate(x, args[:3], args[6:], back=True) for x in args[3:6])
