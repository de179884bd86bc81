"""The names of ops that move elements: by their shape, or through an index."""

from __future__ import annotations

from typing import Any

from ..direction import Direction, Directions, differentiable, reversible
from ..votes import cheapest, first_wins_or_wastes, regrouping, united
from . import kept_whole, loose_arguments
from .kept_whole import along, dimensions


def _joining(op: str) -> Directions:
    forward = Direction(op, "axis", merge=cheapest, pending=True, whole=along("out"))
    return reversible(forward, echo="out")


def _parting(op: str, attributes: str) -> Directions:
    forward = Direction(op, attributes, whole=along("x"))
    return reversible(
        forward, adapt=loose_arguments.any_length, merge=first_wins_or_wastes
    )


def _adapted(forward: Direction, **changes: Any) -> Directions:
    """A reversible row that adapts its arguments in reverse too."""
    return reversible(forward, adapt=forward.adapt, **changes)


_MATRIX = dimensions("x", -2, -1)

ROWS: dict[str, Directions] = {
    "reshape": reversible(
        Direction("reshape", "shape", merge=regrouping, pending=True),
        adapt=loose_arguments.shape_of_output,
        pending=True,
        flat=True,
    ),
    "flatten": reversible(
        Direction("flatten", "start_axis stop_axis", merge=regrouping, pending=True),
        flat=True,
    ),
    "squeeze": reversible(Direction("squeeze", "axis", whole=kept_whole.squeezable)),
    "unsqueeze": reversible(
        Direction("unsqueeze", "axis", whole=kept_whole.of_size_one)
    ),
    "transpose": reversible(Direction("transpose", "perm", merge=united, pending=True)),
    "concat": _joining("concat"),
    "stack": _joining("stack"),
    "split": _parting("split", "sections axis"),
    "split_with_num": _parting("split_with_num", "num axis"),
    "unbind": reversible(Direction("unbind", "axis")),
    "tile": reversible(
        Direction("tile", "repeat_times", merge=united, whole=kept_whole.repeated)
    ),
    "expand_as": differentiable(
        Direction("expand_as", "target_shape", adapt=loose_arguments.follow_y),
        voters="out_grad",
    ),
    "pad": differentiable(
        Direction("pad", "paddings pad_value"), unanswered="out_grad", voters="out_grad"
    ),
    "roll": differentiable(Direction("roll", "shifts axis", whole=along("x"))),
    "slice": _adapted(
        Direction(
            "slice",
            "axes starts ends infer_flags decrease_axis",
            adapt=loose_arguments.droppable_axes,
            whole=along("input", "axes"),
        )
    ),
    "strided_slice": differentiable(
        Direction(
            "strided_slice", "axes starts ends strides", whole=along("x", "axes")
        ),
        voters="out_grad x",
    ),
    "triu": reversible(Direction("triu", "diagonal", whole=_MATRIX)),
    "tril_triu": reversible(Direction("tril_triu", "diagonal lower", whole=_MATRIX)),
    "embedding": reversible(
        Direction(
            "embedding",
            "padding_idx sparse",
            adapt=loose_arguments.refuse_split_vocabulary,
        ),
        echo="out",
    ),
    "c_embedding": differentiable(
        Direction("c_embedding", "start_index vocab_size", voters="x weight"),
        attributes="start_index",
    ),
    "one_hot": reversible(Direction("one_hot", "num_classes")),
    "gather": reversible(Direction("gather", "axis"), echo="out"),
    "gather_nd": _adapted(
        Direction("gather_nd", adapt=loose_arguments.index_as_column), echo="out"
    ),
    "index_select": differentiable(
        Direction("index_select", "axis", merge=united), voters="x index"
    ),
    "take_along_axis": differentiable(
        Direction("take_along_axis", "axis"), voters="out_grad"
    ),
    "put_along_axis": differentiable(
        Direction("put_along_axis", "axis reduce include_self", whole=along("indices")),
        voters="out_grad",
    ),
    "index_put": differentiable(
        Direction("index_put", "accumulate", voters="x"), voters="x"
    ),
    "scatter": reversible(Direction("scatter", "overwrite", voters="updates")),
    "scatter_nd_add": _adapted(
        Direction(
            "scatter_nd_add", adapt=loose_arguments.index_as_column, voters="updates"
        )
    ),
}
