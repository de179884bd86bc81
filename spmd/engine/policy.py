"""The default policy: move the least data, and break ties by argument order."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..spec import Placement, TensorSpec
from .cost import volume, weight
from .plan import Arrangement, Plan, arrange
from .problem import Problem, keep_pending
from .search import best, every_arrangement, suggest


class _Candidate(NamedTuple):
    """Sorts so that, at equal cost, the one that spares the earlier argument is first."""

    weights: tuple[int, ...]
    changes: tuple[bool, ...]
    arrangement: Arrangement


def choose(problem: Problem) -> Arrangement:
    plan, mesh = problem.plan, problem.mesh.shape
    given = tuple([tensor._placement for tensor in problem.tensors])
    standing = _as_it_stands(plan, given)
    if standing is not None and problem.fits(standing):
        return standing
    candidates = _candidates(plan, mesh, given)
    if candidates is None:
        suggestions = suggest(plan, "inputs", given)
        return best(problem, suggestions, functools.partial(_rank, problem))
    volumes = list(map(volume, problem.tensors))
    costs = [sum(map(operator.mul, c.weights, volumes)) for c in candidates]
    cheapest_first = sorted(range(len(costs)), key=costs.__getitem__)
    return next(
        filter(problem.fits, (candidates[i].arrangement for i in cheapest_first))
    )


def choose_for_outputs(
    problem: Problem, asked: Sequence[TensorSpec | None]
) -> Arrangement:
    """Come nearest to the outputs asked for, and then to the inputs as they are."""
    plan, mesh = problem.plan, problem.mesh.shape
    placements = [None if tensor is None else tensor._placement for tensor in asked]
    # Forward inference would not find a sharding that shows on no input.
    held = {None, *(f for dims in plan.inputs for f in plan.layout.parts(dims))}
    suggestions = tuple(
        (axis, tuple(n for n in indices if plan.strategies[n].factor in held))
        for axis, indices in suggest(plan, "outputs", placements)
    )

    def rank(arrangement: Arrangement) -> Any:
        pairs = [(t, p) for t, p in zip(asked, arrangement.outputs) if t is not None]
        cost, *ties = _rank(problem, arrangement)
        return (
            sum(weight(mesh, t._placement, p) * volume(t) for t, p in pairs),
            [t._placement != p for t, p in pairs],
            cost,
            # A pending output is better had by sharding the work than by repeating it.
            sum(len(placement.partial) for placement in arrangement.inputs),
            ties,
        )

    return best(problem, suggestions, rank)


@functools.lru_cache(maxsize=4096)
def _as_it_stands(plan: Plan, given: tuple[Placement, ...]) -> Arrangement | None:
    """Most calls need no resharding, and the first suggestions show that with no search."""
    suggestions = suggest(plan, "inputs", given)
    found = arrange(plan, tuple([(a, ns[0]) for a, ns in suggestions if ns]))
    return found if found is not None and found.inputs == given else None


@functools.lru_cache(maxsize=4096)
def _candidates(
    plan: Plan, mesh: tuple[int, ...], given: tuple[Placement, ...]
) -> list[_Candidate] | None:
    arrangements = every_arrangement(plan, suggest(plan, "inputs", given))
    if arrangements is None:
        return None
    weighed = [_weigh(plan, mesh, given, found) for found in arrangements]
    return sorted(weighed, key=operator.itemgetter(0, 1))


def _weigh(
    plan: Plan, mesh: tuple[int, ...], given: Sequence[Placement], found: Arrangement
) -> _Candidate:
    weights, changes = [], []
    for old, new, unread in zip(given, found.inputs, plan.unread):
        new = keep_pending(old, new) if unread else new
        changes.append(old != new)
        weights.append(weight(mesh, old, new) if changes[-1] else 0)
    return _Candidate(tuple(weights), tuple(changes), found)


def _rank(problem: Problem, arrangement: Arrangement) -> Any:
    given = [tensor._placement for tensor in problem.tensors]
    weights, changes, _ = _weigh(problem.plan, problem.mesh.shape, given, arrangement)
    cost = sum(map(operator.mul, weights, map(volume, problem.tensors)))
    return cost, weights, changes
