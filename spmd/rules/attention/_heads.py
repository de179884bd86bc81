"""The terms of attention's heads.

The factors are the batch ``b``, the queries ``s``, the keys ``t``, the keys' heads ``h``,
and the query heads ``g`` that share one of those.
"""

from spmd import SpmdError, TensorSpec
from spmd.terms import check_rank

TIED = "The kernels tie v's last dimension to q's, so it is not split."
AS_FORWARD = "The forward op never splits the keys, or v's last dimension."


def query_heads(q: TensorSpec, k: TensorSpec, axis: int = 2) -> str:
    counts = q.shape[axis : axis + 1], k.shape[axis : axis + 1]
    return "h" if counts[0] == counts[1] != (-1,) else "(hg)"


def weight_rows(heads: str) -> str:
    """The factors along which dropout draws anew, of those that a batch can be split on."""
    return "bs" + heads.strip("()")


def mask_heads(q: TensorSpec, k: TensorSpec, rows: TensorSpec) -> tuple[str, str]:
    """The term of the heads of ``rows``, which are k's or q's, and what must stay whole.

    Unknown sizes may hide which it is. The mask names queries by position.
    """
    check_rank("startend_row_indices", rows, 4)
    heads, count = query_heads(q, k), rows.shape[1:2]
    if count == k.shape[2:3] != (-1,):
        return "h", "s"
    if heads == "h" or count == (1,) or -1 not in count + k.shape[2:3]:
        return heads, "s"
    return "_", "shg"


def packed_heads(qkv: TensorSpec, rank: int) -> tuple[str, dict[str, int]]:
    """The query heads, and their sizes. ``qkv`` lists the groups, the keys and the values."""
    if qkv.ndim != rank or 0 <= qkv.shape[-3] < 3:
        raise SpmdError(
            f"qkv needs rank {rank} and 3 or more in dimension {rank - 3}: {qkv.shape}"
        )
    groups = max(qkv.shape[-3] - 2, -1)
    return ("h", {}) if groups == 1 else ("(gh)", {"g": groups})


def padded(queries: int, keys: int) -> dict[str, int]:
    """The sizes ``S`` and ``T`` of a softmax that is returned in whole tiles of 128."""
    lengths = {"S": queries, "T": keys}
    return {label: n + -n % 128 if n >= 0 else -1 for label, n in lengths.items()}
