"""DTensor's placements as a rule sees them, and back, with strided shards kept.

A strided shard gives a device every n-th block of a dimension: ``view`` makes one when it
merges two sharded dimensions, and FSDP2 on top of tensor parallelism makes another. A kernel
that takes any piece of a factor takes those blocks end to end, so the rule sees a plain shard,
and every tensor that has the factor is then strided in the same way.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from torch.distributed.tensor import Partial

from ...core.mesh import Mesh, count_pieces
from ...core.spec import TensorSpec
from ...sharding.boundary import Seen
from ...sharding.eager import Writer
from ...sharding.plan import Given, Plan
from ...sharding.shortfalls import Reporter, Shortfall
from ..placements import KINDS, to_placements, why_inexpressible
from ..private import DTensorLayout

_OWN_PARTIAL = Shortfall(
    "DTensor has a reduction of its own pending on an input",
    "Redistribute that input to Replicate first",
)
_STRIDE_LOST = Shortfall(
    "a strided shard is gathered and cut again, as it is uneven, differs from another"
    " input's, or lies on a dimension where the kernel needs a contiguous piece",
    "Redistribute that input to Shard once, or call the op before the view",
)
_OWN_ORDER = Shortfall(
    "an input with a shard_order of its own is cut again in the mesh's order",
    "Shard it in the mesh's order",
)
_INEXPRESSIBLE = Shortfall(
    "DTensor has no placement for the rule's answer",
    "Shard each dimension over one mesh dimension, or in the mesh's order,"
    " and replicate what any or all would reduce",
)


def stride_of(placement: Any) -> int:
    """Into how many blocks a dimension is cut before each is sharded."""
    return int(getattr(placement, "split_factor", 1))


def read(mesh_shape: Sequence[int], seen: Seen) -> Given:
    mesh = Mesh(mesh_shape)
    placements: Any = seen.placements.placements if seen.mesh else ()
    dims: list[list[int]] = [[] for _ in seen.shape]
    partial, unfit = {}, []
    for axis, placement in reversed(list(enumerate(placements))):
        if placement.is_partial():
            partial[axis] = KINDS.get(placement.reduce_op, "sum")
            if type(placement) is not Partial or placement.reduce_op not in KINDS:
                unfit.append((axis, _OWN_PARTIAL))
        elif not placement.is_replicate():
            # A stride of as many blocks as later mesh dimensions cut puts those first.
            later, stride = dims[placement.dim], stride_of(placement)
            cuts = [count_pieces(mesh, tuple(later[:n])) for n in range(len(later) + 1)]
            later.insert(cuts.index(stride) if stride in cuts else 0, axis)
    spec = TensorSpec(seen.shape, mesh, dims, partial)
    return Given(spec, seen.is_inexact, seen.needs_gradient, tuple(unfit))


def obstacle(plan: Plan, given: Sequence[Given]) -> Shortfall | None:
    call = plan.call
    # Only a strided shard says an order other than the mesh's, so an input must bring it.
    brought = {
        (factor, axes)
        for tensor, factors in zip(given, call.input_factors)
        for factor, axes, size in zip(factors, tensor.spec.dims, tensor.spec.shape)
        if plan.call.stated is None and size % count_pieces(plan.call.mesh, axes) == 0
    }
    for spec, factors in zip(
        plan.inputs + plan.outputs, call.input_factors + call.output_factors
    ):
        dims = [
            sorted(axes) if (factor, axes) in brought else axes
            for factor, axes in zip(factors, spec.dims)
        ]
        if why_inexpressible(spec.with_placement(dims, spec.partial)):
            return _INEXPRESSIBLE
    return None


def writer(plan: Plan, seen: Sequence[Seen], reporter: Reporter) -> Writer:
    factors = {"inputs": plan.call.input_factors, "outputs": plan.call.output_factors}
    strided: dict[int, dict[int, Any]] = {}  # by factor, and then by mesh dimension
    is_order: dict[int, bool | None] = (
        {}
    )  # by factor, as in the DTensorLayout that brought it
    kept = []
    for number, (given, wanted) in enumerate(zip(plan.call.tensors, plan.inputs)):
        layout = seen[number].placements
        if layout and layout.shard_order:
            reporter.report(_OWN_ORDER)
        for dim, axes in enumerate(given.dims):
            cuts = {axis: layout.placements[axis] for axis in axes}
            if axes != wanted.dims[dim] or all(
                stride_of(p) == 1 for p in cuts.values()
            ):
                continue
            kept.append((number, cuts))
            factor = factors["inputs"][number][dim]
            if _may_stride(plan, factor, given.shape[dim], cuts):
                strided.setdefault(factor, cuts)
                is_order.setdefault(factor, layout.is_order)

    def write(side: str, number: int, spec: TensorSpec) -> DTensorLayout:
        in_order = spec.with_placement(map(sorted, spec.dims), spec.partial)
        found: list[Any] = list(to_placements(in_order))
        as_order = None
        for dim, factor in enumerate(factors[side][number]):
            for axis, cut in strided.get(factor, {}).items():
                if stride_of(cut) > 1:
                    found[axis] = type(cut)(dim, split_factor=stride_of(cut))
                    as_order = is_order[factor]
        return DTensorLayout(tuple(found), as_order)

    for number, cuts in kept:
        written = write("inputs", number, plan.inputs[number]).placements
        if any(written[axis] != cut for axis, cut in cuts.items()):
            reporter.report(_STRIDE_LOST)
    return write


def _may_stride(plan: Plan, factor: int, size: int, cuts: dict[int, Any]) -> bool:
    """``cuts`` are one dimension's placements, from its major mesh dimension on."""
    mesh = plan.call.mesh
    if plan.call.stated is not None:
        return False
    for axis in sorted(cuts):
        if size % (stride_of(cuts[axis]) * mesh.shape[axis]):
            return False
        size //= mesh.shape[axis]
    order = list(cuts)
    is_contiguous = all(
        stride_of(cut) == math.prod(mesh.shape[a] for a in order[:n] if a > axis)
        for n, (axis, cut) in enumerate(cuts.items())
    )
    if is_contiguous:
        return True
    if plan.exchanges.halos or any(
        f.kind == "index" for m in plan.exchanges.merges for f in m.folds
    ):
        return False  # neighbours and indices go by position
    compounds = plan.call.compounds
    is_part = factor in compounds or any(factor in p for p in compounds.values())
    # An attribute that differs between devices may be an offset into a contiguous piece.
    attributes = list(map(plan.answer.local_attrs, mesh.coordinates()))
    return not is_part and attributes.count(attributes[0]) == len(attributes)
