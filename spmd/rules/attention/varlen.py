"""Attention on sequences laid end to end. Offsets count all the tokens, so heads split."""

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import check_rank, stretched

from ._heads import AS_FORWARD, TIED, packed_heads, padded, query_heads


def _saved(softmax_lse: TensorSpec | None, heads: str) -> list[str]:
    """A gradient may be given a row per sequence, padded by its kernel."""
    return (
        [heads, "s"]
        if softmax_lse is None or softmax_lse.ndim == 2
        else ["_", heads, "_"]
    )


def _flash(
    tensors: dict[str, str],
    heads: str,
    sizes: dict[str, int],
    mask: TensorSpec | None,
    softmax_lse: TensorSpec | None,
    may_drop: bool,
) -> Notation:
    hidden = stretched(mask, ["_", heads, "_", "_"])
    return notation(
        {
            **tensors,
            "query_offsets": "_",
            "key_offsets": "_",
            "seed": "_",
            "mask": hidden,
        },
        {
            "out": ["s", heads, "d"],
            "softmax": [heads, "S", "T"] if "S" in sizes else None,
            "softmax_lse": _saved(softmax_lse, heads),
            "seed_offset": "2",
        },
        sizes=sizes,
        whole="sd",
        linear="" if may_drop else "v",
        random=heads.strip("()") if may_drop else None,
        constant=["softmax", "softmax_lse", "seed_offset"],
    )


def _unpadded(
    q: TensorSpec,
    k: TensorSpec,
    mask: TensorSpec | None,
    dropout: float,
    return_softmax: bool = False,
    softmax_lse: TensorSpec | None = None,
) -> Notation:
    check_rank("q", q, 3)
    check_rank("k", k, 3)
    heads = query_heads(q, k, axis=1)
    sizes = padded(q.shape[0], k.shape[0]) if return_softmax else {}
    tensors = {"q": f"s{heads}d", "k": "thd", "v": "thd"}
    return _flash(tensors, heads, sizes, mask, softmax_lse, may_drop=dropout != 0)


@rule("FlashAttUnpaddedInferSpmd", declines=TIED)
def flash_attn_unpadded(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    query_offsets: TensorSpec,
    key_offsets: TensorSpec,
    seed: TensorSpec | None,
    mask: TensorSpec | None,
    /,
    *,
    dropout: float,
    return_softmax: bool,
) -> Notation:
    return _unpadded(q, k, mask, dropout, return_softmax)


@rule("FlashAttUnpaddedGradInferSpmd", declines=AS_FORWARD)
def flash_attn_unpadded_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    query_offsets: TensorSpec,
    key_offsets: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    seed_offset: TensorSpec,
    mask: TensorSpec | None,
    /,
    *,
    dropout: float,
) -> Notation:
    return _unpadded(q, k, mask, dropout, softmax_lse=softmax_lse)


@rule("FlashAttVarlenPackedInferSpmd")
def flash_attn_varlen_qkvpacked(
    qkv: TensorSpec,
    query_offsets: TensorSpec,
    key_offsets: TensorSpec,
    seed: TensorSpec | None,
    mask: TensorSpec | None,
    /,
    *,
    return_softmax: bool,
) -> Notation:
    heads, sizes = packed_heads(qkv, 4)
    sizes |= padded(qkv.shape[0], qkv.shape[0]) if return_softmax else {}
    return _flash({"qkv": "s_hd"}, heads, sizes, mask, None, may_drop=True)


@rule("FlashAttVarlenPackedGradInferSpmd")
def flash_attn_varlen_qkvpacked_grad(
    qkv: TensorSpec,
    query_offsets: TensorSpec,
    key_offsets: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    seed_offset: TensorSpec,
    mask: TensorSpec | None,
    /,
) -> Notation:
    heads, sizes = packed_heads(qkv, 4)
    return _flash({"qkv": "s_hd"}, heads, sizes, mask, softmax_lse, may_drop=True)


@rule("FlashAttV3VarlenInferSpmd", declines=TIED)
def flash_attn_v3_varlen(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    query_offsets: TensorSpec,
    key_offsets: TensorSpec,
    queries_used: TensorSpec | None,
    keys_used: TensorSpec | None,
    q_v: TensorSpec | None,
    /,
    *descales: TensorSpec | None,
) -> Notation:
    return _v3(q, k, "" if q_v or any(descales) else "v")


@rule("FlashAttV3VarlenGradInferSpmd", declines=AS_FORWARD)
def flash_attn_v3_varlen_grad(
    q: TensorSpec, k: TensorSpec, v: TensorSpec, /
) -> Notation:
    return _v3(q, k, "v")


def _v3(q: TensorSpec, k: TensorSpec, linear: str) -> Notation:
    heads = query_heads(q, k, axis=1)
    out = ["s", heads, "e"]
    return notation(
        [["s", heads, "d"], "thd", "the", *"____", out, "_h", "_h", "_h"],
        {"out": out, "softmax_lse": [heads, "s"]},
        whole="se",
        linear=linear,
        constant=["softmax_lse"],
    )
