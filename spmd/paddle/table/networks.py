"""The names of products, convolutions, attention and mixtures of experts."""

from __future__ import annotations

from ..direction import Direction, Directions, alone, differentiable, reversible
from ..votes import contracting, first_wins_or_wastes, united_evenly
from . import kept_whole, loose_arguments
from .kept_whole import dimensions


def _convolution(op: str, own: str = "") -> Directions:
    attributes = (
        f"strides paddings {own} padding_algorithm groups dilations data_format"
    )
    return differentiable(Direction(op, attributes, whole=kept_whole.grouped_channels))


_NO_RESERVE = {"reserve_space": 0}

ROWS: dict[str, Directions] = {
    "matmul": reversible(
        Direction("matmul", "transpose_x transpose_y", merge=contracting, strict=True),
        merge=united_evenly,
        echo="out",
    ),
    "bmm": differentiable(Direction("bmm", merge=contracting), voters="x y"),
    "einsum": differentiable(
        Direction("einsum", "equation", outputs="out"),
        unanswered="inner_cache",
        adapt=loose_arguments.cache_of_operands,
        voters="x_shape",
    ),
    "linear_v2": alone(
        Direction(
            "linear_v2",
            "transpose_weight",
            outputs="out reserve_space",
            blanks=_NO_RESERVE,
            voters="input weight",
            whole=kept_whole.sharded_contraction,
        )
    ),
    "fused_gemm_epilogue": alone(
        Direction(
            "fused_gemm_epilogue",
            "trans_x trans_y",
            assume={"activation": "none"},
            blanks=_NO_RESERVE,
            voters="x y",
        )
    ),
    "fused_linear_param_grad_add": alone(
        Direction(
            "fused_linear_param_grad_add",
            "multi_precision has_bias",
            voters="x dout",
            merge=contracting,
        )
    ),
    "conv2d": reversible(
        Direction(
            "conv2d",
            adapt=loose_arguments.unknown_image,
            whole=kept_whole.doubtful_channels("input", "filter", 1),
        ),
        adapt=loose_arguments.unknown_image,
        echo="out",
    ),
    "conv3d": _convolution("conv3d"),
    "depthwise_conv2d": _convolution("depthwise_conv2d"),
    "conv2d_transpose": _convolution("conv2d_transpose", "output_padding output_size"),
    "roi_align": differentiable(
        Direction(
            "roi_align",
            "pooled_height pooled_width spatial_scale sampling_ratio aligned",
        )
    ),
    "flash_attention": reversible(
        Direction(
            "flash_attn",
            "dropout causal return_softmax is_test",
            adapt=loose_arguments.with_softmax,
            voters="q k attn_mask",
            whole=dimensions("q", 1),
        ),
        adapt=loose_arguments.with_softmax,
        voters="softmax_lse v",
        echo="softmax seed_offset",
    ),
    "fused_rotary_position_embedding": reversible(
        Direction(
            "fused_rotary_position_embedding",
            "use_neox_rotary_style time_major rotary_emb_base",
            blanks=dict.fromkeys(("k", "v", "out_k", "out_v"), 0),
            voters="q k v position_ids",
            merge=first_wins_or_wastes,
            whole=kept_whole.unplaced_sequence,
        )
    ),
    "moe_combine": differentiable(
        Direction("moe_combine"),
        outputs="x_grad combine_weights_grad scatter_index",
        whole=dimensions("combine_weights", 1),
    ),
    "moe_gate_dispatch": differentiable(
        Direction("moe_gate_dispatch", "k capacity use_pad")
    ),
}
