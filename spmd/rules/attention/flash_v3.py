"""FlashAttention 3, and the other kernels that take batches of padded sequences."""

from spmd import Notation, SpmdError, TensorSpec, notation, rule
from spmd.terms import check_choice, check_rank, stretched

from ._heads import AS_FORWARD, TIED, mask_heads, query_heads, weight_rows

_CUMULATIVE = "Lengths that are summed over the batch keep it whole."


@rule("FlashAttV3InferSpmd", declines=TIED)
def flash_attn_v3(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    q_v: TensorSpec | None,
    /,
    *descales: TensorSpec | None,
    is_causal: bool,
    window_size_left: int,
    window_size_right: int,
) -> Notation:
    """A causal mask and a window go by a query's position. ``q_v`` scores v itself."""
    heads = query_heads(q, k)
    by_position = is_causal or max(window_size_left, window_size_right) >= 0
    out = ["b", "s", heads, "e"]
    return notation(
        [["b", "s", heads, "d"], "bthd", "bthe", out, "bh", "bh", "bh"],
        {"out": out, "softmax_lse": ["b", heads, "s"]},
        whole="es" if by_position else "e",
        linear="" if q_v or any(descales) else "v",  # with a descale, v has 8 bits
        constant=["softmax_lse"],
    )


@rule("FlashAttV3GradInferSpmd", declines=AS_FORWARD)
def flash_attn_v3_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    /,
    *,
    is_causal: bool,
    window_size_left: int,
    window_size_right: int,
) -> Notation:
    window = {
        "window_size_left": window_size_left,
        "window_size_right": window_size_right,
    }
    return flash_attn_v3(q, k, v, None, is_causal=is_causal, **window)


@rule("FlashMaskV2InferSpmd", declines=TIED)
def flashmask_attention_v2(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    rows: TensorSpec,
    block_mask: TensorSpec | None,
    /,
) -> Notation:
    heads, (masks, whole) = query_heads(q, k), mask_heads(q, k, rows)
    hidden = [
        stretched(rows, ["b", masks, "t", "_"]),
        stretched(block_mask, ["b", masks, "_", "_"]),
    ]
    return notation(
        [["b", "s", heads, "d"], "bthd", "bthe", *hidden],
        {"out": ["b", "s", heads, "e"], "softmax_lse": ["b", heads, "s"]},
        whole="e" + whole,
        linear="v",
        constant=["softmax_lse"],
    )


@rule("FlashMaskV2GradInferSpmd", declines=AS_FORWARD)
def flashmask_attention_v2_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    out: TensorSpec,
    softmax_lse: TensorSpec,
    rows: TensorSpec,
    block_mask: TensorSpec | None,
    /,
) -> Notation:
    return flashmask_attention_v2(q, k, v, rows, block_mask)


@rule("FusedDotProductAttentionInferSpmd", declines=f"{TIED} {_CUMULATIVE}")
@rule("FusedDotProductAttentionGradInferSpmd")
def fused_dot_product_attention(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    bias: TensorSpec | None,
    query_offsets: TensorSpec | None,
    key_offsets: TensorSpec | None,
    /,
    *,
    dropout_probability: float,
    mask_type_str: str,
) -> Notation:
    masks = ("none", "causal", "padding", "padding_causal")
    check_choice("mask_type_str", mask_type_str, masks)
    heads = query_heads(q, k)
    for name, offsets in ("cu_seqlen_q", query_offsets), ("cu_seqlen_kv", key_offsets):
        counts = (*offsets.shape, q.shape[0]) if offsets else (-1,)
        if min(counts) >= 0 and counts[:-1] != (q.shape[0] + 1,):
            raise SpmdError(f"{name} needs an offset for each sequence, and one more")
    out, scores = ["b", "s", heads, "d"], ["b", heads, "s", "t"]
    whole = "d" if mask_type_str == "none" else "ds"
    if query_offsets or key_offsets:
        whole += "b"
    return notation(
        [out, "bthd", "bthd", stretched(bias, scores), "_", "_"],
        {"out": out, "statistics": ["b", heads, "s", "1"], "rng_state": "2"},
        whole=whole,
        linear="" if dropout_probability else "v",
        random=weight_rows(heads) if dropout_probability else None,
        constant=["statistics", "rng_state"],
    )


def _cutlass(
    bias: TensorSpec | None, saved: str, is_packed: bool, dropout_p: float
) -> Notation:
    """The queries stay whole, as ``logsumexp`` holds them padded or not at all."""
    return notation(
        {
            "q": "bshd",
            "k": "bthd",
            "v": "bthe",
            "bias": stretched(bias, "bhst"),
            **dict.fromkeys(
                ["query_offsets", "key_offsets", "diagonals", "lengths"], "_"
            ),
        },
        {"out": "bshe", "logsumexp": saved, "seed_and_offset": "2"},
        whole="seb" if is_packed else "se",
        linear="" if dropout_p else "v",
        random="bh" if dropout_p else None,
        constant=["logsumexp", "seed_and_offset"],
    )


@rule("MemoryEfficientAttentionInferSpmd", declines=f"{TIED} {_CUMULATIVE}")
def memory_efficient_attention(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    bias: TensorSpec | None,
    /,
    *per_sequence: TensorSpec | None,
    dropout_p: float,
) -> Notation:
    return _cutlass(bias, "hb", any(per_sequence), dropout_p)


@rule("MemoryEfficientAttentionGradInferSpmd", declines=AS_FORWARD)
def memory_efficient_attention_grad(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    bias: TensorSpec | None,
    query_offsets: TensorSpec | None,
    key_offsets: TensorSpec | None,
    out: TensorSpec,
    logsumexp: TensorSpec,
    /,
    *,
    dropout_p: float,
) -> Notation:
    """``logsumexp`` has the shape that InferMeta gave it, or one row per sequence and head."""
    is_packed = bool(query_offsets or key_offsets)
    saved = "hb" if logsumexp.ndim == 2 else "_h_" if is_packed else "bh_"
    return _cutlass(bias, saved, is_packed, dropout_p)


@rule("VariableLengthAttentionInferSpmd", declines=TIED)
def variable_length_attention(
    q: TensorSpec,
    k: TensorSpec,
    v: TensorSpec,
    query_lengths: TensorSpec,
    key_lengths: TensorSpec,
    mask: TensorSpec | None,
    /,
) -> Notation:
    """The heads come before the positions here."""
    check_rank("query", q, 4)
    heads = query_heads(q, k, axis=1)
    lengths = ["b" + "1" * (t.ndim - 1) for t in (query_lengths, key_lengths)]
    hidden = stretched(mask, ["b", heads, "_", "_"])
    return notation(
        [["b", heads, "s", "d"], "bhtd", "bhte", *lengths, hidden],
        [["b", heads, "s", "e"]],
        whole="se",
        linear="v",
    )


@rule(
    "MaskedMultiheadAttentionInferSpmd",
    declines="Heads lie within x's rows, and are not split.",
)
def masked_multihead_attention(
    x: TensorSpec,
    cache: TensorSpec,
    bias: TensorSpec | None,
    mask: TensorSpec | None,
    offsets: TensorSpec | None,
    lengths: TensorSpec | None,
    rotary: TensorSpec | None,
    beams: TensorSpec | None,
    /,
    *per_channel: TensorSpec | None,
) -> Notation:
    """One step of decoding. Beams and offsets point to other rows, and keep the batch whole."""
    check_rank("x", x, 2)
    check_rank("cache_kv", cache, 5)
    _, _, heads, _, width = cache.shape
    size = -1 if -1 in (x.shape[1], heads, width) else x.shape[1] - 2 * heads * width
    whole = [t and "_" * t.ndim for t in (bias, offsets, beams, *per_channel)]
    return notation(
        [
            "b_",
            "2bhtd",
            whole[0],
            stretched(mask, "b___"),
            whole[1],
            lengths and "b" + "1" * (lengths.ndim - 1),
            "2b___",
            *whole[2:],
        ],
        ["bo", "2bhtd", whole[2]],
        sizes={"o": size},
        shard="" if offsets or beams else "b",
        mutates=["cache"],
    )
