"""Attention in numpy, for the variants that differ in how they hide and scale the scores.

Tensors are (batch, position, head, width), and ``bias`` broadcasts to (batch, head, query, key).
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from spmd.simulator.data import Array


def per_query_head(tensor: Array, heads: int, axis: int = 2) -> Array:
    return np.repeat(tensor, heads // max(tensor.shape[axis], 1), axis)


def hiding(is_visible: Any) -> Array:
    return np.where(is_visible, 0, -np.inf)


def window(
    queries: int, keys: int, causal: bool, left: int = -1, right: int = -1
) -> Array:
    """The last query lines up with the last key. A negative bound is none."""
    ahead = np.arange(keys) - np.arange(queries)[:, None] - (keys - queries)
    right = 0 if causal else right
    return hiding(((left < 0) | (ahead >= -left)) & ((right < 0) | (ahead <= right)))


def scores_of(q: Array, k: Array) -> Array:
    return np.asarray(np.einsum("bshd,bthd->bhst", q, per_query_head(k, q.shape[2])))


def _softmax(scores: Array, lse: Array) -> Array:
    """A query that sees no key attends to nothing."""
    return np.where(np.isneginf(scores), 0, np.exp(scores - lse[..., None]))


def kept_weights(q: Array, k: Array, dropout: float) -> Any:
    """What dropout multiplies the softmax by. A gradient draws it again, from the same seed."""
    if not dropout:
        return 1
    shape = len(q), q.shape[2], q.shape[1], k.shape[1]
    return (np.random.random(shape) >= dropout) / (1 - dropout)


def attend(
    q: Array, k: Array, v: Array, bias: Any, scale: float, kept: Any = 1
) -> tuple[Array, ...]:
    """The output, the scores' log-sum-exp, and their softmax."""
    scores = scores_of(q, k) * scale + bias
    lse = np.log(np.exp(scores).sum(-1))
    softmax = _softmax(scores, lse)
    return (
        np.einsum("bhst,bthe->bshe", softmax * kept, per_query_head(v, q.shape[2])),
        lse,
        softmax,
    )


def attend_grad(
    q: Array,
    k: Array,
    v: Array,
    bias: Any,
    scale: float,
    out: Array,
    lse: Array,
    grad: Array,
    kept: Any = 1,
) -> tuple[Array, ...]:
    """The gradients of q, k, v and the scores."""
    heads = q.shape[2]
    softmax = _softmax(scores_of(q, k) * scale + bias, lse)
    slopes = softmax * (
        scores_of(grad, v) * kept - np.einsum("bshe,bshe->bhs", grad, out)[..., None]
    )
    owners = per_query_head(np.eye(k.shape[2]), heads, axis=0)
    return (
        np.einsum("bhst,bthd->bshd", slopes, per_query_head(k, heads)) * scale,
        owners.T @ np.einsum("bhst,bshd->bthd", slopes, q) * scale,
        owners.T @ np.einsum("bhst,bshe->bthe", softmax * kept, grad),
        slopes,
    )


def attend_v3(
    q: Array, k: Array, v: Array, extras: Any, bias: Array, scale: float
) -> Any:
    """``extras`` are a second query that scores v, and a factor per head for q, k and v."""
    q_v, *descales = extras
    q, k, v = (
        t if by is None else t * per_query_head(by, t.shape[2], 1)[:, None, :, None]
        for t, by in zip((q, k, v), descales)
    )
    return attend(
        q, k, v, bias if q_v is None else bias + scores_of(q_v, v) * scale, scale
    )[:2]


def between_rows(q: Array, bounds: Array, causal: bool) -> Array:
    """Each key hides from one or two ranges of queries. Ends that are left out are open."""
    ends = list(np.moveaxis(bounds, -1, 0)[:, :, :, None, :])
    if len(ends) == 1:
        ends.append(np.inf)
    elif len(ends) == 2 and not causal:
        ends[1:1] = [np.inf, 0]
    rows = np.arange(q.shape[1])[:, None]
    hidden = [(low <= rows) & (rows < high) for low, high in zip(ends[::2], ends[1::2])]
    return per_query_head(hiding(~np.any(hidden, axis=0)), q.shape[2], axis=1)


def end_to_end(query_offsets: Array, key_offsets: Array, *bounds: Any) -> Array:
    """The bias under which each sequence sees itself alone, through ``window``'s bounds."""
    bias = np.full((query_offsets[-1], key_offsets[-1]), -np.inf)
    for rows, columns in zip(spans(query_offsets), spans(key_offsets)):
        bias[rows, columns] = window(*bias[rows, columns].shape, *bounds)
    return bias


def spans(offsets: Array) -> list[slice]:
    return [slice(start, end) for start, end in pairwise(offsets)]
