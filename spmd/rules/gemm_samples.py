"""Samples of the batched, grouped and fused matrix products."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from ._legacy_samples import traced


@samples("baddbmm")
def baddbmm() -> Iterator[Call]:
    x, y = floats(2, 3, 4), floats(2, 4, 2)
    yield call(floats(2, 3, 2), x, y, beta=0.5, alpha=3.0)
    yield call(floats(1, 3, 1), x, y)
    yield call(floats(2, 1, 2), x, y)


@samples("batched_gemm")
def batched_gemm() -> Iterator[Call]:
    rows = floats(6, 4)
    yield call(rows, floats(3, 4, 2), [2, 2, 2], False, False)
    yield call(rows, floats(3, 5, 4), [1, 0, 5], False, True)
    yield call(rows, floats(6, 3), [3, 3], True, False)
    yield call(rows, floats(6, 3), [2, 4], True, False)
    yield call(rows, floats(2, 4, 2), [3, 3], False, False)
    yield call(rows, floats(2, 2, 4), [3, 3], False, True)


@kernel_of("batched_gemm")
def batched_gemm_kernel(
    lhs: Array, rhs: Array, sizes: Sequence[int], *rest: Any
) -> Any:
    """The wheel has no CPU kernel."""
    trans_lhs, trans_rhs = rest
    owners = np.repeat(range(len(sizes)), sizes)
    if trans_lhs:
        return np.stack(
            [lhs[owners == e].T @ rhs[owners == e] for e in range(len(sizes))]
        )
    weights = rhs.swapaxes(1, 2) if trans_rhs else rhs
    return np.einsum("sk,skn->sn", lhs, weights[owners])


@samples("fc")
def fc() -> Iterator[Call]:
    x = floats(2, 3, 4)
    yield call(x, floats(4, 3), floats(3), 2)
    yield call(x, floats(12, 2), None, 1)
    yield call(floats(3, 4), floats(4, 5), floats(1, 5), 1, "relu")
    yield call(floats(3, 2), floats(6, 7), floats(3), 1, "relu", True)


@kernel_of("fc")
def fc_kernel(x: Array, weight: Array, bias: Array | None, *rest: Any) -> Any:
    names = ("in_num_col_dims", "activation_type", "padding_weights")
    inputs = {"Input": x, "W": weight, "Bias": bias}
    return traced("fc", inputs, ["Out"], **dict(zip(names, rest)))


@samples("apply_per_channel_scale", kernel=np.multiply)
def per_channel_scale() -> Iterator[Call]:
    yield call(floats(3, 4), floats(4))
