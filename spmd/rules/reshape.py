"""Ops that give the same elements another shape."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, TensorSpec, notation, rule
from spmd.spec import KINDS

from ._regroup import regroup, resolve_shape


@rule("ReshapeInferSpmd")
def reshape(x: TensorSpec, /, *, shape: Sequence[int]) -> Notation:
    old, new, sizes = regroup(x.shape, resolve_shape(x.shape, shape))
    return notation(
        f"{old}->{new},0{old}?",
        sizes=sizes,
        linear="0",
        kinds=KINDS,
        constant=[1],
        # An unknown size is copied or inferred on each device, as it is on the whole.
        local=lambda piece: {
            "shape": [
                min(n, 0) if m < 0 else m for n, m in zip(shape, piece.shape(new))
            ]
        },
    )


@rule("ReshapeGradInferSpmd")
def reshape_grad(x: TensorSpec, out_grad: TensorSpec, /) -> Notation:
    is_xshape = x.shape[:1] == (0,) and 0 not in out_grad.shape
    old, new, sizes = regroup(x.shape[is_xshape:], out_grad.shape)
    return notation(f"{old}->{new},0{old}?", sizes=sizes, linear="0", shape_only=[0])
