"""The names of reductions, scans, sorts and normalisations."""

from __future__ import annotations

from typing import Any

from ..direction import Direction, Directions, alone, differentiable, reversible
from ..votes import first_wins_or_wastes, united
from . import loose_arguments
from .kept_whole import dimensions, doubtful_channels, every_dimension

_SOME_AXES = {"reduce_all": False}
_BATCH_STATISTICS = {
    "is_test": False,
    "momentum": 0.9,
    "epsilon": 1e-5,
    "data_format": "NCHW",
    "use_global_stats": False,
    "trainable_statistics": False,
}


def _reduction(op: str, attributes: str = "axis keepdim", **options: Any) -> Directions:
    return reversible(Direction(op, attributes, **options), echo="out")


ROWS: dict[str, Directions] = {
    **{
        op: _reduction(op) for op in ("all", "amax", "amin", "any", "max", "min", "sum")
    },
    "prod": _reduction("prod", assume=_SOME_AXES),
    "frobenius_norm": _reduction("frobenius_norm", "axis keep_dim", assume=_SOME_AXES),
    "logsumexp": _reduction("logsumexp", "axis keepdim reduce_all"),
    "p_norm": _reduction("p_norm", "porder axis epsilon keepdim asvector"),
    "mean_all": differentiable(Direction("mean_all"), whole=every_dimension("x")),
    **{
        op: reversible(Direction(op, "axis keepdims flatten"))
        for op in ("argmax", "argmin")
    },
    **{
        op: reversible(Direction(op, "axis", merge=united))
        for op in ("softmax", "log_softmax")
    },
    "cumsum": reversible(Direction("cumsum", "axis flatten exclusive reverse")),
    **{
        op: differentiable(Direction(op, "axis _", assume={"dtype": "int64"}))
        for op in ("cummax", "cummin")
    },
    "argsort": differentiable(
        Direction("argsort", "axis descending stable", merge=united), voters="x"
    ),
    "topk": differentiable(Direction("topk", "k axis largest sorted")),
    "nonzero": reversible(Direction("nonzero")),
    "unique": alone(
        Direction("unique", "return_index return_inverse return_counts axis _")
    ),
    "layer_norm": reversible(
        Direction("layer_norm", "epsilon begin_norm_axis", voters="x"),
        merge=first_wins_or_wastes,
    ),
    "fused_rms_norm": reversible(
        Direction("fused_rms_norm", "epsilon", voters="x"), merge=first_wins_or_wastes
    ),
    "batch_norm": alone(
        Direction(
            "batch_norm",
            voters="x",
            assume=_BATCH_STATISTICS,
            whole=doubtful_channels("x", "mean", 0),
        )
    ),
    "group_norm": alone(
        Direction(
            "group_norm", voters="x", assume={"groups": 1}, whole=dimensions("x", 1)
        )
    ),
    "instance_norm": differentiable(
        Direction(
            "instance_norm", "epsilon", voters="x", unfolded="saved_mean saved_variance"
        ),
        tensors="x scale bias saved_mean saved_variance y_grad",
        unanswered="bias",
        adapt=loose_arguments.flat_statistics,
        voters="x",
    ),
}

# reduce_base's last argument picks one of these, in the order of Paddle's ReduceType.
BY_REDUCE_TYPE = [
    (ROWS.get(op) or _reduction(op))[0]
    for op in ("sum", "max", "min", "prod", "mean", "any", "all")
]
