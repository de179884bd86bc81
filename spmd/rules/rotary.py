"""Rotary position embedding, of a batch ``b`` of sequences ``s`` with ``h`` heads of keys."""

import itertools
import operator

from spmd import Notation, TensorSpec, notation, rule

_ROTATED = (
    "A head's numbers turn in pairs, so it is not split. q, k and v are placed apart only"
    " for lack of heads, and sin and cos are not left partial."
)


@rule("FusedRopeInferSpmd", declines=_ROTATED)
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
    """The sequence may be split if sin and cos are given: else the kernel counts from 0."""
    return _rope((q, k, v), sin, cos, position_ids, time_major, is_gradient=False)


@rule("FusedRopeGradInferSpmd", declines=_ROTATED)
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
    """The same rotation, backwards."""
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
    lead, heads = "sb" if time_major else "bs", _query_heads(q, k, v)
    rotated = {"q": lead + heads + "d", "k": k and lead + "hd", "v": v and lead + "hd"}
    # A table is looked up by position_ids, or else lies along the sequence.
    rows = "s" if position_ids is None else "t"
    tables = {
        name: [rows, "d"] if table is None or table.ndim == 2 else ["1", rows, "1", "d"]
        for name, table in (("sin", sin), ("cos", cos))
    }
    angles = {**tables, "position_ids": "bs"}
    return notation(
        {**angles, **rotated} if is_gradient else {**rotated, **angles},
        rotated,
        whole="ds" if sin is None or cos is None else "d",
        sizes={"r": v.shape[2]} if v and "r" in heads else {},
        free="" if heads == "h" else "g" if "h" in heads else "gh",
        linear="q+k+v",
        as_is=is_gradient,
    )


def _query_heads(q: TensorSpec, k: TensorSpec | None, v: TensorSpec | None) -> str:
    """The queries are split with the keys' heads, or on their own if those are too few."""
    keys = k or v
    if keys is None or {q.ndim, keys.ndim} != {4} or q.shape[2] == keys.shape[2] != -1:
        return "h"
    lengths = [q.mesh.shape[axis] for axis in q.dims[2]]
    counts = list(itertools.accumulate(lengths, operator.mul, initial=1))
    if keys.shape[2] in counts or keys.shape[2] % counts[-1] == 0:
        return "(hg)"
    if v is None:
        return "g"
    # The kernel wants a device's query heads to be a multiple of those of v.
    return "(gr)" if q.shape[2] % (counts[-1] * keys.shape[2]) == 0 else "(hg)"
