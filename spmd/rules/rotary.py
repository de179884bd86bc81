"""Rotary position embedding, of a batch ``b`` of sequences ``s`` with ``h`` heads of keys.

Each of those has ``g`` heads of queries.
"""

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
    """The gradient is the same rotation, backwards."""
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
    keys, lead = k or v, "sb" if time_major else "bs"
    count = keys.shape[2] if keys and keys.ndim == 4 else 0
    is_grouped = count != 0 and (count < 0 or q.shape[2:3] != (count,))
    heads = "(hg)" if is_grouped else "h"
    rotated = {"q": lead + heads + "d", "k": k and lead + "hd", "v": v and lead + "hd"}
    # A table is looked up by position_ids, or else lies along the sequence.
    rows = "s" if position_ids is None else "t"
    tables = {
        name: [rows, "d"] if table is None or table.ndim == 2 else ["1", rows, "1", "d"]
        for name, table in (("sin", sin), ("cos", cos))
    }
    angles = {**tables, "position_ids": "bs"}
    # Each head turns alone, so q can be split where the keys have too few heads.
    is_apart = is_grouped and count != 1 and any(count % n for n in q.mesh.shape)
    return notation(
        {**angles, **rotated} if is_gradient else {**rotated, **angles},
        rotated,
        whole="ds" if sin is None or cos is None else "d",
        free="g" if is_grouped else "",
        unordered="g" if is_apart else "",
        even="hg" if is_apart and v else "",  # the kernel wants a multiple of v's heads
        linear="q+k+v",
        as_is=is_gradient,
    )
