"""The default policy: move the least data, and break ties by argument order."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..core.result import Result
from ..core.spec import Placement, TensorSpec
from .call import BoundCall, keep_pending
from .cost import volume, weight
from .search import best, every_mesh_strategy, suggest
from .table import MeshStrategy, StrategyTable, combine


class _Candidate(NamedTuple):
    """Sorts so that, at equal cost, the one that spares the earlier argument is first."""

    weights: tuple[int, ...]
    changes: tuple[bool, ...]
    mesh_strategy: MeshStrategy


def choose(call: BoundCall, accepts: Callable[[Result], bool] | None = None) -> Result:
    """The cheapest answer that ``accepts`` takes; failing any, the one that replicates all."""
    preferred = call.stated or call.answer(_cheapest(call))
    if accepts is None or accepts(preferred):
        return preferred
    given = [tensor.placement for tensor in call.tensors]
    suggestions = suggest(call.table, "inputs", given)

    def is_possible(found: MeshStrategy) -> bool:
        return call.fits(found) and accepts(call.answer(found))

    rank = functools.partial(_rank, call)
    return call.answer(best(call.table, suggestions, rank, is_possible))


def _cheapest(call: BoundCall) -> MeshStrategy:
    table, mesh = call.table, call.mesh.shape
    given = tuple([tensor.placement for tensor in call.tensors])
    standing = _as_it_stands(table, given)
    if standing is not None and call.fits(standing):
        return standing
    candidates = _candidates(table, mesh, given)
    if candidates is None:
        suggestions = suggest(table, "inputs", given)
        return best(table, suggestions, functools.partial(_rank, call), call.fits)
    volumes = list(map(volume, call.tensors))
    costs = [sum(map(operator.mul, c.weights, volumes)) for c in candidates]
    cheapest_first = sorted(range(len(costs)), key=costs.__getitem__)
    return next(
        filter(call.fits, (candidates[i].mesh_strategy for i in cheapest_first))
    )


def reverse(call: BoundCall, asked: Sequence[TensorSpec | None]) -> Result:
    """Come nearest to the outputs asked for, and then to the inputs as they are."""
    table, mesh = call.table, call.mesh.shape
    placements = [None if tensor is None else tensor.placement for tensor in asked]
    # Forward inference would not find a sharding that shows on no input.
    held = {None, *(f for dims in table.inputs for f in table.factor_map.parts(dims))}
    suggestions = tuple(
        (axis, tuple(n for n in indices if table.strategies[n].factor in held))
        for axis, indices in suggest(table, "outputs", placements)
    )

    def rank(mesh_strategy: MeshStrategy) -> Any:
        pairs = [(t, p) for t, p in zip(asked, mesh_strategy.outputs) if t is not None]
        cost, *ties = _rank(call, mesh_strategy)
        return (
            sum(weight(mesh, t.placement, p) * volume(t) for t, p in pairs),
            [t.placement != p for t, p in pairs],
            cost,
            # A pending output is better had by sharding the work than by repeating it.
            sum(len(placement.partial) for placement in mesh_strategy.inputs),
            ties,
        )

    return call.answer(best(table, suggestions, rank, call.fits))


@functools.lru_cache(maxsize=4096)
def _as_it_stands(
    table: StrategyTable, given: tuple[Placement, ...]
) -> MeshStrategy | None:
    """Most calls need no resharding, and the first suggestions show that with no search."""
    suggestions = suggest(table, "inputs", given)
    found = combine(table, tuple([(a, ns[0]) for a, ns in suggestions if ns]))
    return found if found is not None and found.inputs == given else None


@functools.lru_cache(maxsize=4096)
def _candidates(
    table: StrategyTable, mesh: tuple[int, ...], given: tuple[Placement, ...]
) -> list[_Candidate] | None:
    mesh_strategies = every_mesh_strategy(table, suggest(table, "inputs", given))
    if mesh_strategies is None:
        return None
    weighed = [_weigh(table, mesh, given, found) for found in mesh_strategies]
    return sorted(weighed, key=operator.itemgetter(0, 1))


def _weigh(
    table: StrategyTable,
    mesh: tuple[int, ...],
    given: Sequence[Placement],
    found: MeshStrategy,
) -> _Candidate:
    weights, changes = [], []
    for old, new, unread in zip(given, found.inputs, table.unread):
        new = keep_pending(old, new) if unread else new
        changes.append(old != new)
        weights.append(weight(mesh, old, new) if changes[-1] else 0)
    return _Candidate(tuple(weights), tuple(changes), found)


def _rank(call: BoundCall, mesh_strategy: MeshStrategy) -> Any:
    given = [tensor.placement for tensor in call.tensors]
    weights, changes, _ = _weigh(call.table, call.mesh.shape, given, mesh_strategy)
    cost = sum(map(operator.mul, weights, map(volume, call.tensors)))
    return cost, weights, changes
