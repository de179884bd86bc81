"""Each name that Paddle registers: its op, its arguments, and what Paddle declines.

Nothing here says how an op shards. A row can only pick among what the op's body allows.
"""

from . import networks, pointwise, rearrangements, reductions

_ALIASES = {
    "elementwise_add": "add",
    "elementwise_binary": "maximum",
    "elementwise_div": "divide",
    "elementwise_unary": "relu",
    "expand_as_v2": "expand_as",
    "lookup_table_v2": "embedding",
    "matmul_v2": "matmul",
    "reduce_max": "max",
    "reduce_sum": "sum",
    "reshape2": "reshape",
    "softmax_with_cross_entropy": "cross_entropy_with_softmax",
    # This name takes axes, which its op lacks: it is a sum, of squares that it takes first.
    "squared_l2_norm": "sum",
    "transpose2": "transpose",
    "unsqueeze2": "unsqueeze",
}

TABLE = {**pointwise.ROWS, **reductions.ROWS, **rearrangements.ROWS, **networks.ROWS}
TABLE.update({alias: TABLE[name] for alias, name in _ALIASES.items()})
