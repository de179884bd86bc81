"""The names of ops that treat each element alone, and of the losses."""

from __future__ import annotations

from typing import Any

from ..direction import Direction, Directions, alone, differentiable, reversible
from ..votes import (
    first_wins,
    first_wins_or_wastes,
    united,
    united_evenly,
    united_if_alone,
)
from . import loose_arguments

_UNARY = """
    abs acos acosh asin asinh assign atan atanh bernoulli bitwise_not ceil celu conj cos
    cosh digamma elu erf erfinv exp expm1 fill floor hardshrink hardsigmoid hardswish
    hardtanh leaky_relu lgamma log log10 log1p log2 logical_not logit logsigmoid poisson
    pow reciprocal relu relu6 round rsqrt scale selu sigmoid sign silu sin sinh softplus
    softshrink softsign sqrt square stanh swish tan tanh tanh_shrink thresholded_relu trunc
"""
_BINARY = """
    add bitwise_and bitwise_or bitwise_xor divide elementwise_pow floor_divide fmax fmin
    greater_than heaviside less_than logical_and logical_or logical_xor maximum minimum
    not_equal remainder subtract trunc_divide
"""
_TRAINING = {
    "p": 0.5,
    "is_test": False,
    "mode": "upscale_in_train",
    "seed": 0,
    "fix_seed": False,
}


def _unary(op: str, **options: Any) -> Directions:
    return reversible(Direction(op, merge=united_evenly, **options))


ROWS: dict[str, Directions] = {
    **{op: _unary(op) for op in _UNARY.split()},
    **{op: reversible(Direction(op)) for op in _BINARY.split()},
    "clip": _unary("clip", assume={"min": 0.0, "max": 1.0}),
    "mish": _unary("mish", assume={"lambda": 20.0}),
    "dropout": _unary("dropout", tensors="x", outputs="out", assume=_TRAINING),
    "multiply": reversible(Direction("multiply", pending=True)),
    "elementwise_mul": reversible(Direction("multiply")),
    "add_n": alone(Direction("add_n", pending=True)),
    "where": reversible(Direction("where", voters="condition x")),
    "gelu": differentiable(
        Direction("gelu", "approximate", merge=united_evenly),
        voters="out_grad",
        merge=united,
    ),
    "swiglu": reversible(Direction("swiglu", merge=united_if_alone), merge=first_wins),
    "label_smooth": differentiable(
        Direction("label_smooth", "epsilon", merge=united_if_alone)
    ),
    "fused_dropout_add": reversible(
        Direction("fused_dropout_add", tensors="x y", assume=_TRAINING),
        voters="out",
        echo="seed_offset",
    ),
    "cross_entropy_with_softmax": reversible(
        Direction(
            "cross_entropy_with_softmax",
            "soft_label use_softmax numeric_stable_mode ignore_index axis",
            adapt=loose_arguments.refuse_split_classes,
        ),
        voters="loss softmax",
        merge=first_wins_or_wastes,
    ),
    "c_softmax_with_cross_entropy": alone(
        Direction("c_softmax_with_cross_entropy", "ignore_index rank nranks")
    ),
    "c_softmax_with_multi_label_cross_entropy": alone(
        Direction(
            "c_softmax_with_multi_label_cross_entropy",
            "ignore_index sum_multi_label_loss rank nranks",
        )
    ),
}
