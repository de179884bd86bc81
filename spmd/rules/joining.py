"""Ops that join tensors, or part one."""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, TensorSpec, normalize_axis, notation, rule
from spmd.spec import KINDS

from ._terms import along


@rule("ConcatInferSpmdDynamic", "ConcatGradInferSpmdDynamic")
def concat(x: Sequence[TensorSpec], /, *, axis: int) -> Notation:
    ndim = max(x[0].ndim, 1)
    axis = normalize_axis(axis, ndim)
    lengths = [part.shape[axis] for part in x if part.ndim == ndim]
    return notation(
        f"*{along(ndim, axis, 'K' if len(x) == 1 else '_')}->{along(ndim, axis, 'K')}",
        sizes={"K": -1 if -1 in lengths else sum(lengths)},
        linear="0",
        kinds=KINDS,
    )
