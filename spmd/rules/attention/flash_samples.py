"""Samples of fused attention, in numpy: Paddle has no CPU kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from . import _plain_samples as plain

_SEED = np.array([7, 0])


@samples("flash_attn")
def flash_attn() -> Iterator[Call]:
    q, k, v = floats(2, 4, 3, 2), floats(2, 5, 3, 2), floats(2, 5, 3, 2)
    yield call(q, k, v, None, floats(2, 1, 4, 5), return_softmax=True)
    grouped = floats(3, 4, 2, 2)
    yield call(floats(3, 4, 4, 2), grouped, grouped, _SEED, None, causal=True)
    shared = floats(2, 3, 1, 2)
    yield call(
        floats(2, 5, 4, 2), shared, shared, None, floats(1, 4, 5, 3), is_test=True
    )
    yield call(shared, shared, shared, None, None, dropout=0.25, is_test=True)


@samples("flash_attn_qkvpacked")
def flash_attn_qkvpacked() -> Iterator[Call]:
    yield call(floats(2, 5, 3, 4, 2), None, floats(2, 1, 5, 5), return_softmax=True)
    yield call(floats(3, 4, 4, 2, 2), _SEED, None, causal=True)


@samples("flashmask_attention")
def flashmask_attention() -> Iterator[Call]:
    q, k = floats(2, 4, 4, 2), floats(2, 4, 2, 2)
    rows = ints(2, 2, 4, 1, low=1, high=5, dtype="int32")
    yield call(q, k, k, rows, _SEED, causal=True, return_softmax=True)
    q = floats(3, 5, 2, 2)
    yield call(q, q, q, ints(3, 1, 5, 4, high=6, dtype="int32"), None)
    q, k = floats(1, 3, 4, 2), floats(1, 3, 2, 2)
    rows = ints(1, 4, 3, 2, high=4, dtype="int32")  # a mask for each query head
    yield call(q, k, k, rows, None, is_test=True)
    yield call(
        k, k, k, ints(1, 1, 3, 2, high=4, dtype="int32"), None, 0.25, is_test=True
    )


@samples("flash_attn")
def in_training() -> Iterator[Call]:
    yield call(*[floats(2, 3, 2, 2)] * 3, None, None, 0.25)


@samples("flash_attn_qkvpacked")
def packed_in_training() -> Iterator[Call]:
    yield call(floats(2, 3, 3, 2, 2), None, None, 0.25)


@samples("flashmask_attention")
def masked_in_training() -> Iterator[Call]:
    rows = ints(2, 1, 3, 2, high=4, dtype="int32")
    yield call(*[floats(2, 3, 2, 2)] * 3, rows, None, 0.25)


def _bias(q: Array, k: Array, mask: Array | None, causal: bool) -> Array:
    return plain.window(q.shape[1], k.shape[1], causal) + (0 if mask is None else mask)


@kernel_of("flash_attn")
def attend(
    q: Array, k: Array, v: Array, seed: Array | None, mask: Array | None, *rest: Any
) -> Any:
    dropout, causal, return_softmax, is_test, _ = rest
    kept = plain.kept_weights(q, k, 0 if is_test else dropout)
    out, lse, softmax = plain.attend(
        q, k, v, _bias(q, k, mask, causal), q.shape[3] ** -0.5, kept
    )
    tiles = [(0, 0), (0, 0), *((0, -size % 128) for size in softmax.shape[2:])]
    return out, np.pad(softmax, tiles) if return_softmax else None, lse, _SEED


@kernel_of("flash_attn_grad")
def attend_grad(q: Array, k: Array, v: Array, out: Array, *rest: Any) -> Any:
    lse, _, mask, grad, dropout, causal = rest
    bias, kept = _bias(q, k, mask, causal), plain.kept_weights(q, k, dropout)
    return plain.attend_grad(q, k, v, bias, q.shape[3] ** -0.5, out, lse, grad, kept)[
        :3
    ]


def _unpack(qkv: Array) -> tuple[Array, Array, Array]:
    batch, length, parts, heads, width = qkv.shape
    q = qkv[:, :, :-2].reshape(batch, length, heads * (parts - 2), width)
    return q, qkv[:, :, -2], qkv[:, :, -1]


@kernel_of("flash_attn_qkvpacked")
def attend_packed(qkv: Array, *rest: Any) -> Any:
    return attend(*_unpack(qkv), *rest)


@kernel_of("flash_attn_qkvpacked_grad")
def attend_packed_grad(qkv: Array, *rest: Any) -> Any:
    batch, length, parts, heads, width = qkv.shape
    q, k, v = attend_grad(*_unpack(qkv), *rest)
    q = q.reshape(batch, length, parts - 2, heads, width)
    return np.concatenate([q, k[:, :, None], v[:, :, None]], axis=2)


@kernel_of("flashmask_attention")
def attend_masked(q: Array, k: Array, v: Array, bounds: Array, *rest: Any) -> Any:
    seed, dropout, causal, *flags = rest
    mask = plain.between_rows(q, bounds, causal)
    return attend(q, k, v, seed, mask, dropout, causal, *flags)


@kernel_of("flashmask_attention_grad")
def attend_masked_grad(q: Array, k: Array, v: Array, bounds: Array, *rest: Any) -> Any:
    out, lse, seed, grad, dropout, causal = rest
    mask = plain.between_rows(q, bounds, causal)
    return attend_grad(q, k, v, out, lse, seed, mask, grad, dropout, causal)
