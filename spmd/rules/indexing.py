"""Ops that read at given positions. An index is global, so what it indexes stays whole."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule

from ._indices import addressed, aligned, listed
from ._moving import around, moving


@rule("GatherInferSpmd", "GatherGradInferSpmd")
def gather(x: TensorSpec, index: TensorSpec, /, *, axis: int) -> Notation:
    before, after = around(x.ndim, axis)
    indices, picked = listed(index)
    return moving(f"{before}K{after},{indices}->{before}{picked}{after}")


@rule("GatherNdInferSpmd", "GatherNdGradInferSpmd")
def gather_nd(x: TensorSpec, index: TensorSpec, /) -> Notation:
    dims, indices, picked = addressed(x, index)
    return moving(f"{dims},{indices}->{picked}")


@rule("IndexSampleInferSpmd", "IndexSampleGradInferSpmd")
def index_sample(x: TensorSpec, index: TensorSpec, /) -> Notation:
    return moving("nK,nI->nI")


@rule("TakeAlongAxisInferSpmd", "TakeAlongAxisGradInferSpmd")
def take_along_axis(x: TensorSpec, indices: TensorSpec, /, *, axis: int) -> Notation:
    dims, picked, common = aligned(x, indices, axis)
    return moving(f"{dims},{picked}->{picked}", shard=f"{common}I")


@rule("MaskedSelectInferSpmd", "MaskedSelectGradInferSpmd")
def masked_select(x: TensorSpec, mask: TensorSpec, /) -> Notation:
    """Declines to shard: how much each device would select depends on the data."""
    return moving("...,...->_")


@rule("NonzeroInferSpmd")
def nonzero(condition: TensorSpec, /) -> Notation:
    return notation("...->_R", sizes={"R": condition.ndim})
