"""FlashAttention 2, on batches of sequences that have one length."""

from typing import Any

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import check_rank, stretched

from ._heads import (
    AS_FORWARD,
    TIED,
    mask_heads,
    packed_heads,
    padded,
    query_heads,
    weight_rows,
)

_BY_LOG_SUM_EXP = {"out": "avg by exp(softmax_lse)", "softmax_lse": "logsumexp"}


def _attention(
    q: TensorSpec,
    k: TensorSpec,
    heads: str,
    others: dict[str, str],
    *,
    whole: str,
    drops: bool,
    return_softmax: bool = False,
    softmax_lse: TensorSpec | None = None,
    merges_keys: bool = False,
) -> Notation:
    """``softmax_lse`` has InferMeta's shape, but a GPU kernel may pad it beyond the queries.

    The gradient's rule takes either shape.
    """
    check_rank("q", q, 4)
    check_rank("k", k, 4)
    saved = softmax_lse.shape[-1:] if softmax_lse else ()
    is_padded = q.shape[1] >= 0 and saved > q.shape[1:2]
    return notation(
        {"q": ["b", "s", heads, "d"], "k": "bthd", "v": "bthe", **others},
        {
            "out": ["b", "s", heads, "e"],
            "softmax": ["b", heads, "S", "T"] if return_softmax else None,
            "softmax_lse": ["b", heads, "_" if is_padded else "s"],
            "seed_offset": "2",
        },
        sizes=padded(q.shape[1], k.shape[1]) if return_softmax else {},
        whole=whole + ("es" if is_padded or return_softmax else "e"),
        linear="" if drops else "v",  # the shares of v might get two dropout masks
        random=weight_rows(heads) if drops else None,
        constant=["softmax", "softmax_lse", "seed_offset"],
        merge={"t": _BY_LOG_SUM_EXP} if merges_keys else {},
    )


def _flash(
    q: TensorSpec, k: TensorSpec, mask: TensorSpec | None, causal: bool, **options: Any
) -> Notation:
    """Queries may be split unless ``causal``, whose mask goes by a query's position."""
    heads = query_heads(q, k)
    others = {"seed": "_", "mask": stretched(mask, ["b", heads, "s", "t"])}
    return _attention(q, k, heads, others, whole="s" if causal else "", **options)


@rule("FlashAttInferSpmd", declines=TIED)
def flash_attn(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    fixed_seed_offset: TensorSpec | None,
    attn_mask: TensorSpec | None,
    /,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    is_test: bool = False,
) -> Notation:
    """Split keys are merged only in inference, as a kernel's ``softmax_lse`` has no gradient.

    Nor under a mask, for kernels differ in what it is for a query that sees no key.
    """
    drops = dropout and not is_test
    merges = is_test and not (causal or return_softmax or attn_mask)
    return _flash(
        q,
        k,
        attn_mask,
        causal,
        drops=drops,
        return_softmax=return_softmax,
        merges_keys=merges,
    )


@rule("FlashAttGradInferSpmd", declines=AS_FORWARD)
def flash_attn_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    seed_offset: TensorSpec,
    attn_mask: TensorSpec | None,
    /,
    *,
    dropout: float = 0.0,
    causal: bool = False,
) -> Notation:
    return _flash(q, k, attn_mask, causal, drops=dropout, softmax_lse=softmax_lse)


def _flashmask(
    q: TensorSpec, k: TensorSpec, rows: TensorSpec, **options: Any
) -> Notation:
    heads, (masks, whole) = query_heads(q, k), mask_heads(q, k, rows)
    others = {"rows": stretched(rows, ["b", masks, "t", "_"]), "seed": "_"}
    return _attention(q, k, heads, others, whole=whole, **options)


@rule("FlashMaskInferSpmd", declines=TIED)
def flashmask_attention(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    startend_row_indices: TensorSpec,
    fixed_seed_offset: TensorSpec | None,
    /,
    *,
    dropout: float,
    return_softmax: bool,
    is_test: bool,
) -> Notation:
    rows, drops = startend_row_indices, dropout and not is_test
    return _flashmask(q, k, rows, drops=drops, return_softmax=return_softmax)


@rule("FlashMaskGradInferSpmd", declines=AS_FORWARD)
def flashmask_attention_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    startend_row_indices: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    /,
    *,
    dropout: float,
) -> Notation:
    return _flashmask(
        q, k, startend_row_indices, drops=dropout, softmax_lse=softmax_lse
    )


def _packed(
    qkv: TensorSpec, mask: TensorSpec | None, return_softmax: bool, saved: str
) -> Notation:
    heads, sizes = packed_heads(qkv, 5)
    return notation(
        {"qkv": "bs_hd", "seed": "_", "mask": stretched(mask, ["b", heads, "s", "s"])},
        {
            "out": ["b", "s", heads, "d"],
            "softmax": ["b", heads, "S", "T"] if return_softmax else None,
            "softmax_lse": ["b", heads, saved],
            "seed_offset": "2",
        },
        sizes=sizes | (padded(qkv.shape[1], qkv.shape[1]) if return_softmax else {}),
        shard="bh",
        random="bh",
        constant=["seed_offset"],
    )


@rule("FlashAttPackedInferSpmd")
def flash_attn_qkvpacked(
    qkv: TensorSpec,
    fixed_seed_offset: TensorSpec | None,
    attn_mask: TensorSpec | None,
    /,
    *,
    return_softmax: bool,
) -> Notation:
    return _packed(qkv, attn_mask, return_softmax, saved="s")


@rule("FlashAttPackedGradInferSpmd")
def flash_attn_qkvpacked_grad(
    qkv: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    seed_offset: TensorSpec,
    attn_mask: TensorSpec | None,
    /,
) -> Notation:
    return _packed(qkv, attn_mask, False, saved="_")
