"""Fused attention, and rotary position embedding.

The factors are the batch ``b``, the queries ``s``, the keys ``t``, the keys' heads ``h``,
and the query heads ``g`` that share one of those.
"""

from __future__ import annotations

from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule

from ._checks import check_rank
from ._terms import stretched


def _query_heads(q: TensorSpec, k: TensorSpec | None) -> str:
    is_plain = k is None or q.shape[2:3] == k.shape[2:3] != (-1,)
    return "h" if is_plain else "(hg)"


def _attention(
    inputs: str,
    q: TensorSpec,
    heads: str,
    *,
    whole: str = "",
    linear: str = "",
    return_softmax: bool = False,
    softmax_lse: TensorSpec | None = None,
) -> Notation:
    """A gradient may be given a ``softmax_lse`` that its kernel padded beyond the queries."""
    check_rank("q", q, 4)
    is_padded = softmax_lse is not None and softmax_lse.shape[-1:] > q.shape[1:2] > (
        -1,
    )
    softmax = f"b{heads}st" if return_softmax else "-"
    return notation(
        f"{inputs}->bs{heads}e,{softmax},b{heads}{'_' if is_padded else 's'},2",
        whole="e" + whole + "s" * is_padded,
        linear=linear,
        constant=[1, 2, 3],
    )


def _flash_inputs(heads: str, attn_mask: TensorSpec | None) -> str:
    return f"bs{heads}d,bthd,bthe,_,{stretched(attn_mask, ['b', heads, 's', 't'])}"


@rule("FlashAttInferSpmd")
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
    """Queries may be split unless ``causal``, whose mask goes by a query's position.

    Declines to split v's last dimension, which the kernels tie to q's.
    """
    heads = _query_heads(q, k)
    return _attention(
        _flash_inputs(heads, attn_mask),
        q,
        heads,
        whole="s" * causal,
        linear="" if dropout and not is_test else "2",
        return_softmax=return_softmax,
    )


@rule("FlashAttGradInferSpmd")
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
    """Declines to split the keys, or v's last dimension, as the forward op never does."""
    heads = _query_heads(q, k)
    return _attention(
        _flash_inputs(heads, attn_mask),
        q,
        heads,
        whole="s" * causal,
        linear="" if dropout else "2",
        softmax_lse=softmax_lse,
    )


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
    inputs = f"bs{heads}d,bthd,bthe,{stretched(rows, ['b', masks, 't', '_'])},_"
    return _attention(inputs, q, heads, whole=whole, **options)


@rule("FlashMaskInferSpmd")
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
    """The mask names queries by position. Declines to split v's last dimension."""
    return _flashmask(
        q,
        k,
        startend_row_indices,
        linear="" if dropout and not is_test else "2",
        return_softmax=return_softmax,
    )


@rule("FlashMaskGradInferSpmd")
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
    """Declines to split the keys, or v's last dimension, as the forward op never does."""
    return _flashmask(
        q,
        k,
        startend_row_indices,
        linear="" if dropout else "2",
        softmax_lse=softmax_lse,
    )


def _packed(qkv: TensorSpec, attn_mask: TensorSpec | None, outputs: str) -> Notation:
    """Dimension 2 holds the groups of queries, then the keys and the values."""
    if qkv.ndim != 5 or 0 <= qkv.shape[2] < 3:
        raise SpmdError(f"qkv needs rank 5 and 3 or more in dimension 2: {qkv.shape}")
    groups = max(qkv.shape[2] - 2, -1)
    heads = "h" if groups == 1 else "(gh)"
    mask = stretched(attn_mask, ["b", heads, "s", "s"])
    return notation(
        f"bs_hd,_,{mask}->bs{heads}d,{outputs.format(heads=heads)},2",
        sizes={} if groups == 1 else {"g": groups},
        shard="bh",
        constant=[3],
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
    softmax = "b{heads}ss" if return_softmax else "-"
    return _packed(qkv, attn_mask, softmax + ",b{heads}s")


@rule("FlashAttPackedGradInferSpmd")
def flash_attn_qkvpacked_grad(
    qkv: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    seed_offset: TensorSpec,
    attn_mask: TensorSpec | None,
    /,
) -> Notation:
    return _packed(qkv, attn_mask, "-,b{heads}_")


@rule("FusedRopeInferSpmd")
def fused_rope(
    q: TensorSpec,
    k: TensorSpec | None,
    v: TensorSpec | None,
    sin: TensorSpec | None,
    cos: TensorSpec | None,
    position_ids: TensorSpec | None,
    /,
    *,
    time_major: bool = False,
) -> Notation:
    """The sequence may be split if sin and cos are given: else the kernel counts from 0.

    Declines to split a head, whose numbers turn in pairs, to place q, k and v apart, and
    to leave sin and cos pending.
    """
    return _rope((q, k, v), sin, cos, position_ids, time_major, is_gradient=False)


@rule("FusedRopeGradInferSpmd")
def fused_rope_grad(
    sin: TensorSpec | None,
    cos: TensorSpec | None,
    position_ids: TensorSpec | None,
    out_q_grad: TensorSpec,
    k: TensorSpec | None,
    v: TensorSpec | None,
    /,
    *,
    time_major: bool = False,
) -> Notation:
    """The same rotation, backwards. Declines what the forward op does."""
    turned = (out_q_grad, k, v)
    return _rope(turned, sin, cos, position_ids, time_major, is_gradient=True)


def _rope(
    turned: tuple[TensorSpec, TensorSpec | None, TensorSpec | None],
    sin: TensorSpec | None,
    cos: TensorSpec | None,
    position_ids: TensorSpec | None,
    time_major: bool,
    is_gradient: bool,
) -> Notation:
    q, k, v = turned
    lead, heads = "sb" if time_major else "bs", _query_heads(q, k or v)
    others = ["-" if tensor is None else f"{lead}hd" for tensor in (k, v)]
    rotated = ",".join([f"{lead}{heads}d", *others])
    # A table is looked up by position_ids, or else lies along the sequence.
    rows = "s" if position_ids is None else "t"
    tables = ",".join(
        f"{rows}d" if t is None or t.ndim == 2 else f"1{rows}1d" for t in (sin, cos)
    )
    return notation(
        (
            f"{tables},bs,{rotated}->{rotated}"
            if is_gradient
            else f"{rotated},{tables},bs->{rotated}"
        ),
        whole="ds" if sin is None or cos is None else "d",
        free="g" * (heads != "h"),
        linear="3+4+5" if is_gradient else "0+1+2",
        as_is=is_gradient,
    )
