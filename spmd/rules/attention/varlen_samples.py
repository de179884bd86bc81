"""Samples of attention on sequences laid end to end, in numpy: Paddle has no CPU kernels.

These kernels draw no dropout and cap no score. With dropout a rule only offers less.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from . import _plain_samples as plain

SEED = np.array([7, 0])
OFFSETS, KEY_OFFSETS = np.array([0, 2, 5], "int32"), np.array([0, 3, 6], "int32")
Q, GROUPED, K = floats(5, 2, 2), floats(5, 4, 2), floats(6, 2, 2)


@samples("flash_attn_unpadded")
def flash_attn_unpadded() -> Iterator[Call]:
    offsets = OFFSETS, KEY_OFFSETS
    yield call(GROUPED, K, K, *offsets, None, None, 3, 3, 0.7, causal=True)
    yield call(
        Q, K, K, *offsets, SEED, floats(2, 2, 3, 3), 3, 3, 0.5, 0.1, is_test=True
    )
    yield call(Q, K, K, *offsets, None, None, 3, 3, 0.7, return_softmax=True)


def _bias(queries: Array, keys: Array, mask: Array | None, causal: bool) -> Array:
    """``mask`` has a padded block for each sequence."""
    bias = plain.end_to_end(queries, keys, causal)
    if mask is None:
        return bias
    bias = np.tile(bias, (mask.shape[1], 1, 1))
    for block, rows, columns in zip(mask, plain.spans(queries), plain.spans(keys)):
        _, height, width = bias[:, rows, columns].shape
        bias[:, rows, columns] += block[:, :height, :width]
    return bias


@kernel_of("flash_attn_unpadded")
def unpadded_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    queries, keys, _, mask, _, _, scale, _, causal, return_softmax, *_ = rest
    bias = _bias(queries, keys, mask, causal)
    (out,), (lse,), (softmax,) = plain.attend(q[None], k[None], v[None], bias, scale)
    tiles = [(0, 0), *((0, -size % 128) for size in softmax.shape[1:])]
    return out, np.pad(softmax, tiles) if return_softmax else None, lse, SEED


def _grads(qkv: Any, bias: Array, scale: float, saved: Any) -> tuple[Array, ...]:
    q, k, v, out, lse, grad = (tensor[None] for tensor in (*qkv, *saved))
    return tuple(
        g[0] for g in plain.attend_grad(q, k, v, bias, scale, out, lse, grad)[:3]
    )


@kernel_of("flash_attn_unpadded_grad")
def unpadded_grad_kernel(*args: Any) -> Any:
    queries, keys, out, lse, _, mask, grad, _, _, scale, _, causal, *_ = args[3:]
    return _grads(args[:3], _bias(queries, keys, mask, causal), scale, (out, lse, grad))


@samples("flash_attn_varlen_qkvpacked")
def flash_attn_varlen_qkvpacked() -> Iterator[Call]:
    offsets, unpadded = (OFFSETS, OFFSETS), {"varlen_padded": False}
    yield call(
        floats(5, 3, 4, 2), *offsets, SEED, floats(2, 4, 3, 3), 3, 3, 0.7, **unpadded
    )
    yield call(
        floats(5, 4, 2, 2), *offsets, None, None, 3, 3, 0.5, causal=True, **unpadded
    )
    yield call(
        floats(5, 3, 2, 2),
        *offsets,
        None,
        None,
        3,
        3,
        0.5,
        return_softmax=True,
        **unpadded,
    )


def _unpack(qkv: Array) -> tuple[Array, Array, Array]:
    length, parts, heads, width = qkv.shape
    return (
        qkv[:, :-2].reshape(length, heads * (parts - 2), width),
        qkv[:, -2],
        qkv[:, -1],
    )


@kernel_of("flash_attn_varlen_qkvpacked")
def packed_kernel(qkv: Array, *rest: Any) -> Any:
    return unpadded_kernel(*_unpack(qkv), *rest)


@kernel_of("flash_attn_varlen_qkvpacked_grad")
def packed_grad_kernel(qkv: Array, *rest: Any) -> Any:
    q, k, v = unpadded_grad_kernel(*_unpack(qkv), *rest)
    return np.concatenate(
        [q.reshape(qkv[:, :-2].shape), k[:, None], v[:, None]], axis=1
    )


@samples("flash_attn_v3_varlen")
def flash_attn_v3_varlen() -> Iterator[Call]:
    offsets, tuning = (OFFSETS, KEY_OFFSETS), (0.0, 1, False, False, 0)
    used, by = np.array([2, 2], "int32"), floats(2, 2, low=0.5)
    yield call(GROUPED, K, K, *offsets, *[None] * 6, 3, 3, 0.7, True, -1, -1, *tuning)
    yield call(
        Q,
        K,
        K,
        *offsets,
        used,
        used,
        Q,
        None,
        None,
        None,
        3,
        3,
        0.5,
        False,
        1,
        1,
        *tuning,
    )
    yield call(
        Q,
        K,
        K,
        *offsets,
        None,
        None,
        None,
        by,
        by,
        by,
        3,
        3,
        0.5,
        False,
        -1,
        -1,
        *tuning,
    )


def _v3_bias(offsets: Any, used: Any, bounds: Any) -> Array:
    """Only the first ``used`` tokens of a sequence take part."""
    bias = plain.end_to_end(*offsets, *bounds)
    for side, starts, counts in zip((bias, bias.T), offsets, used):
        for span, count in zip(plain.spans(starts), () if counts is None else counts):
            side[span][count:] = -np.inf
    return bias


@kernel_of("flash_attn_v3_varlen")
def v3_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    offsets, q_v, scale = rest[:2], rest[4], rest[10]
    q, k, v = (
        (
            t
            if by is None
            else t
            * plain.per_query_head(by, t.shape[1], 1).repeat(np.diff(starts), 0)[
                ..., None
            ]
        )
        for t, by, starts in zip((q, k, v), rest[5:8], (*offsets, offsets[1]))
    )
    extras = None if q_v is None else q_v[None], None, None, None
    bias = _v3_bias(offsets, rest[2:4], rest[11:14])
    (out,), (lse,) = plain.attend_v3(q[None], k[None], v[None], extras, bias, scale)
    return out, lse


@kernel_of("flash_attn_v3_varlen_grad")
def v3_grad_kernel(*args: Any) -> Any:
    bias = _v3_bias(args[5:7], args[7:9], args[13:16])
    return _grads(args[:3], bias, args[10], (*args[3:5], args[9]))
