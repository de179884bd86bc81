"""Fused attention.

The factors are the batch ``b``, the queries ``s``, the keys ``t``, the keys' heads ``h``,
and the query heads ``g`` that share one of those.
"""

from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import check_rank, stretched

_TIED = "The kernels tie v's last dimension to q's, so it is not split."
_AS_FORWARD = "The forward op never splits the keys, or v's last dimension."


def _query_heads(q: TensorSpec, k: TensorSpec) -> str:
    return "h" if q.shape[2:3] == k.shape[2:3] != (-1,) else "(hg)"


def _attention(
    q: TensorSpec,
    heads: str,
    others: dict[str, str],
    *,
    whole: str,
    drops: bool,
    return_softmax: bool = False,
    softmax_lse: TensorSpec | None = None,
) -> Notation:
    """A gradient may be given a ``softmax_lse`` that its kernel padded beyond the queries."""
    check_rank("q", q, 4)
    saved = softmax_lse.shape[-1:] if softmax_lse else ()
    is_padded = q.shape[1] >= 0 and saved > q.shape[1:2]
    return notation(
        {"q": ["b", "s", heads, "d"], "k": "bthd", "v": "bthe", **others},
        {
            "out": ["b", "s", heads, "e"],
            "softmax": ["b", heads, "s", "t"] if return_softmax else None,
            "softmax_lse": ["b", heads, "_" if is_padded else "s"],
            "seed_offset": "2",
        },
        whole="e" + whole + "s" * is_padded,
        linear="" if drops else "v",  # the shares of v might get two dropout masks
        constant=["softmax", "softmax_lse", "seed_offset"],
    )


def _flash(
    q: TensorSpec, k: TensorSpec, mask: TensorSpec | None, causal: bool, **options: Any
) -> Notation:
    """Queries may be split unless ``causal``, whose mask goes by a query's position."""
    heads = _query_heads(q, k)
    others = {"seed": "_", "mask": stretched(mask, ["b", heads, "s", "t"])}
    return _attention(q, heads, others, whole="s" * causal, **options)


@rule("FlashAttInferSpmd", declines=_TIED)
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
    drops = dropout and not is_test
    return _flash(q, k, attn_mask, causal, drops=drops, return_softmax=return_softmax)


@rule("FlashAttGradInferSpmd", declines=_AS_FORWARD)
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
    """``rows`` has a mask per head of k, or of q. Unknown sizes may hide which it is."""
    check_rank("startend_row_indices", rows, 4)
    heads, count = _query_heads(q, k), rows.shape[1:2]
    if count == k.shape[2:3] != (-1,):
        masks, whole = "h", "s"
    elif heads == "h" or count == (1,) or -1 not in count + k.shape[2:3]:
        masks, whole = heads, "s"
    else:
        masks, whole = "_", "shg"
    others = {"rows": stretched(rows, ["b", masks, "t", "_"]), "seed": "_"}
    return _attention(q, heads, others, whole=whole, **options)


@rule("FlashMaskInferSpmd", declines=_TIED)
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
    """The mask names queries by position."""
    rows, drops = startend_row_indices, dropout and not is_test
    return _flashmask(q, k, rows, drops=drops, return_softmax=return_softmax)


@rule("FlashMaskGradInferSpmd", declines=_AS_FORWARD)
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
    """Dimension 2 holds the groups of queries, then the keys and the values."""
    if qkv.ndim != 5 or 0 <= qkv.shape[2] < 3:
        raise SpmdError(f"qkv needs rank 5 and 3 or more in dimension 2: {qkv.shape}")
    groups = max(qkv.shape[2] - 2, -1)
    heads = "h" if groups == 1 else "(gh)"
    scores = ["b", heads, "s", "s"]
    return notation(
        {"qkv": "bs_hd", "seed": "_", "mask": stretched(mask, scores)},
        {
            "out": ["b", "s", heads, "d"],
            "softmax": scores if return_softmax else None,
            "softmax_lse": ["b", heads, saved],
            "seed_offset": "2",
        },
        sizes={} if groups == 1 else {"g": groups},
        shard="bh",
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
