"""Ops that read at given positions. An index is global, so what it indexes stays whole."""

from spmd import Notation, TensorSpec, notation, rule
from spmd.terms import KINDS, along

from ._indices import addressed, aligned, picking


@rule("GatherInferSpmd", "GatherGradInferSpmd")
@rule("IndexSelectInferSpmd", "IndexSelectGradInferSpmd")
def gather(x: TensorSpec, index: TensorSpec, /, *, axis: int) -> Notation:
    dims = along(x.ndim, axis, "K")
    indices, picked = picking(index)
    out = dims.replace("K", picked)
    return notation([dims, indices], [out], linear="x", kinds=KINDS)


@rule("GatherNdInferSpmd", "GatherNdGradInferSpmd")
def gather_nd(x: TensorSpec, index: TensorSpec, /) -> Notation:
    dims, indices, picked = addressed(x, index)
    return notation([dims, indices], [picked], linear="x", kinds=KINDS)


@rule("IndexSampleInferSpmd", "IndexSampleGradInferSpmd")
def index_sample(x: TensorSpec, index: TensorSpec, /) -> Notation:
    return notation("nK,nI->nI", linear="x", kinds=KINDS)


@rule("TakeAlongAxisInferSpmd", "TakeAlongAxisGradInferSpmd")
def take_along_axis(x: TensorSpec, indices: TensorSpec, /, *, axis: int) -> Notation:
    dims, picked, common = aligned(x, indices, axis)
    shard = [*common, "I"]
    return notation([dims, picked], [picked], shard=shard, linear="x", kinds=KINDS)


@rule(
    "MaskedSelectInferSpmd",
    "MaskedSelectGradInferSpmd",
    declines="How much each device would select depends on the data.",
)
def masked_select(x: TensorSpec, mask: TensorSpec, /) -> Notation:
    return notation("...,...->_", linear="x", kinds=KINDS)


@rule("NonzeroInferSpmd", "NonZeroInferSpmd")
def nonzero(condition: TensorSpec, /) -> Notation:
    return notation("...->_R", sizes={"R": condition.ndim})
