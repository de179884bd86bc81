"""Samples of FlashAttention 3 and its kin, in numpy: Paddle has no CPU kernels.

These kernels draw no dropout and cap no score. With dropout a rule only offers less.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from . import _plain_samples as plain

SEED = np.array([7, 0])
TUNING = (0.0, 1, False, False, 0)  # from softcap on
Q, GROUPED, K = floats(2, 3, 2, 2), floats(2, 3, 4, 2), floats(2, 4, 2, 2)
OFFSETS = np.array([0, 2, 5], "int32")


@samples("flash_attn_v3")
def flash_attn_v3() -> Iterator[Call]:
    absent, by = [None] * 4, floats(2, 2, low=0.5)
    yield call(GROUPED, K, K, *absent, 0.7, False, -1, -1, *TUNING)
    yield call(Q, K, K, *absent, 0.7, True, -1, -1, *TUNING)
    yield call(Q, K, K, *absent, 0.7, False, 0, -1, *TUNING)
    yield call(Q, K, K, *absent, 0.7, False, -1, 1, *TUNING)
    yield call(Q, K, K, Q, None, None, None, 0.5, False, -1, -1, *TUNING)
    yield call(Q, K, K, Q, None, None, None, 0.5, True, -1, -1, *TUNING)
    yield call(Q, K, K, None, by, by, by, 0.5, False, -1, -1, *TUNING)


@kernel_of("flash_attn_v3")
def v3_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    bias = plain.window(q.shape[1], k.shape[1], *rest[5:8])
    return plain.attend_v3(q, k, v, rest[:4], bias, rest[4])


@kernel_of("flash_attn_v3_grad")
def v3_grad_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    bias = plain.window(q.shape[1], k.shape[1], *rest[4:7])
    return plain.attend_grad(q, k, v, bias, rest[3], *rest[:3])[:3]


@samples("flashmask_attention_v2")
def flashmask_attention_v2() -> Iterator[Call]:
    q, rows = floats(2, 4, 4, 2), ints(2, 2, 4, 1, low=1, high=5, dtype="int32")
    yield call(q, K, K, rows, None, 0.7, True)
    blocks = np.array([1, 0, 1, 1], "int32").reshape(2, 2, 1, 1)
    yield call(K, K, K, rows, blocks, 0.7, True)
    yield call(K, K, K, ints(2, 1, 4, 4, high=5, dtype="int32"), None, 0.5, False)


def _flashmask(q: Array, rows: Array, blocks: Array | None, causal: bool) -> Any:
    length = q.shape[1]
    bias = plain.between_rows(q, rows, causal) + plain.window(
        length, rows.shape[2], causal
    )
    if blocks is None:
        return bias
    visible = blocks.repeat(128, 2)[:, :, :length].repeat(128, 3)[..., : rows.shape[2]]
    return bias + plain.hiding(plain.per_query_head(visible, q.shape[2], 1))


@kernel_of("flashmask_attention_v2")
def flashmask_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    rows, blocks, scale, causal = rest
    return plain.attend(q, k, v, _flashmask(q, rows, blocks, causal), scale)[:2]


@kernel_of("flashmask_attention_v2_grad")
def flashmask_grad_kernel(q: Array, k: Array, v: Array, *rest: Any) -> Any:
    out, lse, rows, blocks, grad, scale, causal = rest
    bias = _flashmask(q, rows, blocks, causal)
    return plain.attend_grad(q, k, v, bias, scale, out, lse, grad)[:3]


@samples("fused_dot_product_attention")
def fused_dot_product_attention() -> Iterator[Call]:
    biased = {"bias_type_str": "post_scale_bias"}
    yield call(Q, K, K, floats(1, 2, 3, 4), None, None, 0.7, 0.0, **biased)
    yield call(GROUPED, K, K, None, None, None, 0.7, 0.0, mask_type_str="causal")
    yield call(Q, K, K, None, OFFSETS, OFFSETS, 0.5, 0.1, mask_type_str="padding")
    yield call(Q, K, K, None, None, OFFSETS, 0.5, 0.0, mask_type_str="padding")
    yield call(Q, K, K, None, None, None, 0.5, 0.1)


def _within(lengths: Array, size: int) -> Array:
    return np.arange(size) < lengths.reshape(-1, 1)


def _cudnn_bias(q: Array, k: Array, bias: Any, offsets: Any, mask_type: str) -> Array:
    total = plain.window(q.shape[1], k.shape[1], "causal" in mask_type)
    if "padding" in mask_type:
        total = (
            total + plain.hiding(_within(np.diff(offsets), k.shape[1]))[:, None, None]
        )
    return total if bias is None else total + bias


def _summed_to(slopes: Array, bias: Array | None) -> Array | None:
    if bias is None:
        return None
    shape = (1,) * (slopes.ndim - bias.ndim) + bias.shape
    stretched = [axis for axis, size in enumerate(shape) if size == 1]
    return np.asarray(slopes.sum(tuple(stretched)).reshape(bias.shape))


@kernel_of("fused_dot_product_attention")
def cudnn_kernel(q: Array, k: Array, v: Array, bias: Any, *rest: Any) -> Any:
    _, offsets, scale, _, _, mask_type, _ = rest
    out, lse, _ = plain.attend(
        q, k, v, _cudnn_bias(q, k, bias, offsets, mask_type), scale
    )
    return out, lse[..., None], SEED


@kernel_of("fused_dot_product_attention_grad")
def cudnn_grad_kernel(q: Array, k: Array, v: Array, bias: Any, *rest: Any) -> Any:
    _, offsets, out, lse, _, grad, scale, _, mask_type, _ = rest
    total = _cudnn_bias(q, k, bias, offsets, mask_type)
    *grads, slopes = plain.attend_grad(q, k, v, total, scale, out, lse[..., 0], grad)
    return *grads, _summed_to(slopes, bias)


@samples("memory_efficient_attention", ignore=["logsumexp"])
def memory_efficient_attention() -> Iterator[Call]:
    absent, packed = [None] * 4, floats(1, 5, 4, 2)
    yield call(Q, K, K, floats(2, 2, 3, 4), *absent, -1, -1, False, 0.0, 0.7, False)
    yield call(Q, K, K, None, *absent, -1, -1, True, 0.1, 0.7, True)
    per_sequence = OFFSETS, OFFSETS, np.zeros(2, "int32"), np.diff(OFFSETS)
    yield call(packed, packed, packed, None, *per_sequence, 3, 3, True, 0.0, 0.5, False)


def _cutlass_bias(q: Array, k: Array, bias: Any, offsets: Any, causal: bool) -> Array:
    if offsets[0] is not None:
        return plain.end_to_end(*offsets, causal)
    total = plain.window(q.shape[1], k.shape[1], causal)
    return total if bias is None else total + bias


@kernel_of("memory_efficient_attention")
def cutlass_kernel(q: Array, k: Array, v: Array, bias: Any, *rest: Any) -> Any:
    """InferMeta leaves no room for a sum per query, so the gradient works it out again."""
    causal, _, scale, _ = rest[6:]
    out, lse, _ = plain.attend(
        q, k, v, _cutlass_bias(q, k, bias, rest[:2], causal), scale
    )
    return out, lse.sum(-1).T, SEED


@kernel_of("memory_efficient_attention_grad")
def cutlass_grad_kernel(q: Array, k: Array, v: Array, bias: Any, *rest: Any) -> Any:
    out, _, _, grad, _, _, causal, _, scale = rest[2:]
    total = _cutlass_bias(q, k, bias, rest[:2], causal)
    _, lse, _ = plain.attend(q, k, v, total, scale)
    *grads, slopes = plain.attend_grad(q, k, v, total, scale, out, lse, grad)
    return *grads, _summed_to(slopes, bias)


@samples("variable_length_memory_efficient_attention")
def variable_length_attention() -> Iterator[Call]:
    q, k, lengths = floats(2, 4, 3, 2), floats(2, 2, 3, 2), np.array([2, 3], "int32")
    yield call(q, k, k, lengths, lengths, floats(2, 1, 3, 3), 0.7, False, 0)
    yield call(k, k, k, lengths[:, None], lengths[:, None], None, 0.5, True, 0)


@kernel_of("variable_length_memory_efficient_attention")
def variable_length_kernel(*args: Any) -> Any:
    q, k, v = (tensor.swapaxes(1, 2) for tensor in args[:3])
    queries, keys, mask, scale, causal, _ = args[3:]
    visible = (
        _within(queries, q.shape[1])[..., None] & _within(keys, k.shape[1])[:, None]
    )
    bias = plain.hiding(visible)[:, None] + plain.window(q.shape[1], k.shape[1], causal)
    return plain.attend(q, k, v, bias if mask is None else bias + mask, scale)[
        0
    ].swapaxes(1, 2)


@samples("masked_multihead_attention_")
def masked_multihead_attention() -> Iterator[Call]:
    x, cache, row = floats(4, 12), floats(2, 4, 2, 3, 2), floats(4)
    steps, tables = ints(4, 1, high=3, dtype="int32"), floats(2, 4, 1, 1, 2)
    beams = ints(2, 2, 3, high=2, dtype="int32")
    yield call(x, cache, None, floats(4, 1, 1, 3), *[None] * 7, 1, 0)
    yield call(
        x, cache, floats(3, 2, 2), None, None, steps, tables, None, None, row, row, 1, 1
    )
    yield call(
        x,
        cache,
        None,
        None,
        None,
        steps,
        None,
        beams,
        floats(3, 2, 2),
        None,
        None,
        1,
        0,
    )


@kernel_of("masked_multihead_attention_")
def decoding_kernel(x: Array, cache: Array, bias: Any, mask: Any, *rest: Any) -> Any:
    """As on a GPU, ``cum_offsets`` is not read. With no lengths, the mask tells the step."""
    _, steps, tables, beams, scales, shift, smooth = rest[:7]
    _, batch, heads, length, width = cache.shape
    qkv = x.reshape(batch, 3, heads, width) * (1 if scales is None else scales)
    qkv = qkv + (0 if bias is None else bias)
    if tables is not None:
        turned = (qkv[:, :2].reshape(-1, 2)[:, ::-1] * [-1, 1]).reshape(
            qkv[:, :2].shape
        )
        qkv[:, :2] = qkv[:, :2] * tables[0] + turned * tables[1]
    rows = np.arange(batch)
    steps = np.full(batch, mask.shape[-1] - 1) if steps is None else steps.ravel()
    cache[:, rows, :, steps] = qkv[:, 1:]
    sources = rows[:, None]
    if beams is not None:
        sources = sources // beams.shape[1] * beams.shape[1] + beams.reshape(
            batch, length
        )
    k, v = cache.swapaxes(2, 3)[:, sources, np.arange(length)]
    bias = plain.hiding(_within(steps + 1, length))[:, None, None] + (
        0 if mask is None else mask
    )
    out = plain.attend(qkv[:, :1], k, v, bias, width**-0.5)[0].reshape(
        batch, heads * width
    )
    return out if shift is None else (out + shift) * smooth, cache, beams
