"""The one ranking of answers: move the least data, and break ties by argument order."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..core.errors import SpmdError
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import Placement, TensorSpec
from .call import BoundCall, Pattern, required
from .cost import settling, volume, weight
from .search import best, every_mesh_strategy, suggest
from .table import MeshStrategy, combine


class _Candidate(NamedTuple):
    """A mesh strategy and its costs. Of equal ones, the first spares the earlier argument."""

    weights: tuple[int, ...]  # of moving each input
    changes: tuple[bool, ...]
    owed: tuple[int, ...]  # the weights of settling each output, or none if all are 0
    mesh_strategy: MeshStrategy


def choose(call: BoundCall, accepts: Callable[[Result], bool] | None = None) -> Result:
    """The cheapest answer that ``accepts`` takes; failing any, the one that replicates all."""
    preferred = call.stated or call.answer(_cheapest(call))
    if accepts is None or accepts(preferred):
        return preferred
    found = _search(call, lambda s: call.fits(s) and accepts(call.answer(s)))
    return call.answer(found)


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
    volumes = [volume(tensor.shape) for tensor in call.tensors]

    def rank(found: MeshStrategy) -> Any:
        pairs = [(t, p) for t, p in zip(asked, found.outputs) if t is not None]
        weights, changes = _moves(call.pattern, mesh, found)
        return (
            sum(weight(mesh, t.placement, p) * volume(t.shape) for t, p in pairs),
            [t.placement != p for t, p in pairs],
            sum(map(operator.mul, weights, volumes)),
            # A partial output is better had by sharding the work than by repeating it.
            sum(len(placement.partial) for placement in found.inputs),
            weights,
            changes,
        )

    def fits(found: MeshStrategy) -> bool:
        """An opaque state goes where the answer says: it is the forward op that places it."""
        return call.fits(found, pinned=False)

    return call.answer(best(table, suggestions, rank, fits))


def _cheapest(call: BoundCall) -> MeshStrategy:
    if call.table.exchanges:  # a strategy that moves no input may still cost more
        return _search(call, call.fits)
    settled = _settled(call.pattern, call.mesh.shape)
    if settled is not None and call.fits(settled):
        return settled
    candidates = _candidates(call.pattern, call.mesh.shape)
    if candidates is None or call.table.pinned:
        return _search(call, call.fits)
    costs = _costs(call, candidates)
    while True:  # replicating everything is among them, and fits
        index = costs.index(min(costs))
        if call.fits(found := candidates[index].mesh_strategy):
            return found
        costs[index] = math.inf


def _search(
    call: BoundCall, is_possible: Callable[[MeshStrategy], bool]
) -> MeshStrategy:
    pattern, table = call.pattern, call.table

    def rank(found: MeshStrategy) -> Any:
        candidate = _weigh(pattern, call.mesh.shape, found)
        cost = _costs(call, [candidate])[0] + _exchange_cost(call, found)
        return cost, candidate.weights, candidate.changes

    found = best(table, suggest(table, "inputs", pattern.given), rank, is_possible)
    for i in table.pinned:
        if found.inputs[i] != pattern.given[i]:
            raise SpmdError(
                f"{table.factor_map.arguments[i].name} is each device's own state, so it"
                " cannot be moved: pass it as the forward op placed it"
            )
    return found


def _exchange_cost(call: BoundCall, found: MeshStrategy) -> float:
    """In the unit of ``weight`` times a volume."""
    if not call.table.exchanges or not call.fits(found):
        return 0
    answer = call.answer(found)
    received = call.exchanges(answer).received(
        leaves(answer.inputs), leaves(answer.outputs)
    )
    return received * call.mesh.size**2


def _costs(call: BoundCall, candidates: Sequence[_Candidate]) -> list[float]:
    """Each candidate's cost. One that moves nothing is free, whatever it leaves partial."""
    volumes = [volume(tensor.shape) for tensor in call.tensors]
    outputs = None
    costs: list[float] = []
    for weights, _, owed, _ in candidates:
        cost = sum(map(operator.mul, weights, volumes))
        if cost and owed:
            outputs = outputs or [
                volume(s(call.sizes)) for s in call.table.output_shapes
            ]
            cost += sum(map(operator.mul, owed, outputs))
        costs.append(cost)
    return costs


@functools.lru_cache(maxsize=16384)
def _settled(pattern: Pattern, mesh: tuple[int, ...]) -> MeshStrategy | None:
    """The mesh strategy that is cheapest at every size that it fits, if there is one."""
    # Most calls need no resharding, and the first suggestions show that with no search.
    suggestions = suggest(pattern.table, "inputs", pattern.given)
    found = combine(pattern.table, tuple([(a, ns[0]) for a, ns in suggestions if ns]))
    if found is not None and found.inputs == pattern.given:
        return found
    candidates = _candidates(pattern, mesh) or []
    return candidates[0].mesh_strategy if len(candidates) == 1 else None


@functools.lru_cache(maxsize=4096)
def _candidates(pattern: Pattern, mesh: tuple[int, ...]) -> list[_Candidate] | None:
    suggestions = suggest(pattern.table, "inputs", pattern.given)
    every = every_mesh_strategy(pattern.table, suggestions)
    if every is None:
        return None
    weighed = [_weigh(pattern, mesh, found) for found in every]
    first, *others = sorted(weighed, key=operator.itemgetter(0, 1))
    if first.mesh_strategy.depends_on_sizes or any(first.owed):
        return [first, *others]
    # A candidate that moves no less of any input loses to the first at every size.
    return [
        first,
        *(c for c in others if any(map(operator.lt, c.weights, first.weights))),
    ]


def _weigh(pattern: Pattern, mesh: tuple[int, ...], found: MeshStrategy) -> _Candidate:
    owed: tuple[int, ...] = ()
    if any(p.partial for p in found.outputs) and (axes := _conflicts(pattern)):
        owed = tuple([settling(mesh, placement, axes) for placement in found.outputs])
    return _Candidate(*_moves(pattern, mesh, found), owed, found)


def _moves(
    pattern: Pattern, mesh: tuple[int, ...], found: MeshStrategy
) -> tuple[tuple[int, ...], tuple[bool, ...]]:
    given, wanted = pattern.given, required(pattern, found)
    changes = tuple(map(operator.ne, given, wanted))
    triples = zip(given, wanted, changes)
    weights = [weight(mesh, g, w) if c else 0 for g, w, c in triples]
    for i in pattern.table.written:  # its new value goes back to where it was
        weights[i] += weight(mesh, wanted[i], given[i])
    return tuple(weights), changes


@functools.lru_cache(maxsize=4096)
def _conflicts(pattern: Pattern) -> frozenset[int]:
    """The mesh dimensions on which every strategy has to move some input.

    There a partial output counts as the reduction that it leaves to do. Elsewhere it is
    what the caller's placements ask for, as in a row-parallel layer.
    """
    conflicts = set()
    for axis, indices in suggest(pattern.table, "inputs", pattern.given):
        given = [_role(placement, axis) for placement in pattern.given]
        for choice in [*(((axis, index),) for index in indices), ()]:
            found = combine(pattern.table, choice)
            wanted = required(pattern, found) if found else ()
            if wanted and all(
                g in (None, _role(w, axis)) for g, w in zip(given, wanted)
            ):
                break
        else:
            conflicts.add(axis)
    return frozenset(conflicts)


def _role(placement: Placement, axis: int) -> int | str | None:
    """The dimension that ``axis`` shards, or the kind that is partial over it."""
    for dim, axes in enumerate(placement.dims):
        if axis in axes:
            return dim
    return dict(placement.partial).get(axis)
