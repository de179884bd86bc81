"""Plan a call whose sizes ``torch.compile`` keeps symbolic.

The answer is the one that eager mode gives at the sizes being traced. A size stays symbolic if
the rule gives that answer without knowing it. The graph is specialised on the others.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor
from torch.fx.experimental.symbolic_shapes import (
    has_guarding_hint,
    optimization_hint,
)

from ...core.errors import SpmdError
from ...core.operands import leaves
from ...core.result import Result
from ...engine import choose
from ...sharding.boundary import Seen
from ...sharding.calls import OpCall
from ...sharding.eager import Eager
from ...sharding.function import Tensors
from ...sharding.plan import Plan
from .strided import stride_of


def plan(
    sharded: Eager, call: OpCall, mesh: Any, tensors: Tensors, seen: Sequence[Seen]
) -> tuple[list[Seen], Plan]:
    """The tensors with -1 for each size that stays symbolic, and their plan."""
    symbols = {
        str(size): size
        for tensor in seen
        for size in tensor.shape
        if isinstance(size, torch.SymInt)
    }
    # A size that depends on the data has no value to specialise on.
    unknown = {name for name, size in symbols.items() if not has_guarding_hint(size)}
    strided = {
        str(tensor.shape[placement.dim])
        for tensor in seen
        for placement in (tensor.placements.placements if tensor.mesh else ())
        if stride_of(placement) > 1
    }
    found = sharded.plan(call, [sharded.read(mesh, t) for t in _sized(seen, unknown)])
    wanted = _placements(found.answer)
    for name in symbols:
        if name in unknown or name in strided:
            continue
        given = [sharded.read(mesh, t) for t in _sized(seen, {*unknown, name})]
        try:
            bound = sharded.with_exchanges(sharded.bind(call, given), given)
            general = Plan(bound, choose(bound, lambda a: _placements(a) == wanted))
            is_same = _placements(general.answer) == wanted
        except SpmdError:  # the body needs that size
            continue
        if is_same and not (
            general.obstacle(given) or sharded.obstacle(general, given)
        ):
            found = general
            unknown.add(name)
    general_seen = _sized(seen, unknown)
    for tensor, how in zip(tensors, general_seen):
        for dim, size in enumerate(how.shape):
            if size >= 0:
                _pin(tensor, dim)
    return general_seen, found


def _pin(tensor: Any, dim: int) -> None:
    """Recompile when this size changes.

    ``int(size)`` does not do that for a DTensor: Dynamo leaves the guard of a size that has
    become a constant to its check of the tensor, and makes that of the local tensor alone.
    """
    size = tensor.shape[dim]
    bool((size - optimization_hint(size)) % 2**48 == 0)
    int((tensor.to_local() if isinstance(tensor, DTensor) else tensor).shape[dim])


def _sized(seen: Sequence[Seen], unknown: Collection[str]) -> list[Seen]:
    def known(size: Any) -> int:
        return -1 if str(size) in unknown else optimization_hint(size)

    return [tensor._replace(shape=tuple(map(known, tensor.shape))) for tensor in seen]


def _placements(answer: Result) -> object:
    """All of an answer that the traced graph holds."""
    tensors = leaves(answer.inputs + answer.outputs)
    attributes = list(map(answer.local_attrs, tensors[0].mesh.coordinates()))
    return [tensor.placement for tensor in tensors], attributes
