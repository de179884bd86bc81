"""The arrangements worth considering: those that some tensor's placement suggests.

So no answer shards over a mesh dimension a factor that nobody had sharded over it.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from ..spec import Placement
from .plan import Arrangement, Choice, Plan, arrange
from .problem import Problem

# Each mesh dimension, with the indices of the strategies to try on it.
Suggestions = tuple[tuple[int, tuple[int, ...]], ...]
EXACT_LIMIT = 4096  # choices; past it, one mesh dimension is settled at a time


def suggest(
    plan: Plan,
    side: Literal["inputs", "outputs"],
    given: Sequence[Placement | None],
) -> Suggestions:
    """Mesh dimensions come in the order in which the tensors use them, major first."""
    found: dict[int, set[int]] = {}
    barred: set[int] = set()
    compounds, splits = plan.layout.compounds, plan.splits
    for i, (placement, dims) in enumerate(zip(given, getattr(plan, side))):
        if placement is None:
            continue
        for axes, factor in zip(placement.dims, dims):
            for axis in axes:
                parts = compounds.get(factor, (factor,))
                found.setdefault(axis, set()).update(
                    [splits[p] for p in parts if p in splits]
                )
        if not placement.partial:
            continue
        pending = _leaving_pending(plan, side, i)
        for axis, kind in placement.partial:
            found.setdefault(axis, set()).update(pending.get(kind, ()))
        # Reductions that do not commute are settled together or not at all.
        if placement.mixes_kinds():
            barred.update(
                n for n, s in enumerate(plan.strategies) if getattr(s, side)[i]
            )
    return tuple([(axis, tuple(sorted(ns - barred))) for axis, ns in found.items()])


@functools.lru_cache(maxsize=4096)
def _leaving_pending(plan: Plan, side: str, tensor: int) -> dict[str | None, list[int]]:
    """Strategies by what they leave pending on a tensor. An addend suggests no sharding."""
    found: dict[str | None, list[int]] = {}
    for index, strategy in enumerate(plan.strategies):
        if strategy.factor is None or side == "outputs":
            found.setdefault(getattr(strategy, side)[tensor], []).append(index)
    return found


@functools.lru_cache(maxsize=4096)
def every_arrangement(plan: Plan, suggestions: Suggestions) -> list[Arrangement] | None:
    """None if there are too many. Replicating everything is always among them."""
    if math.prod(len(indices) + 1 for _, indices in suggestions) > EXACT_LIMIT:
        return None
    choices = list(itertools.islice(_choices(plan, suggestions), EXACT_LIMIT + 1))
    if len(choices) > EXACT_LIMIT:
        return None
    return [found for choice in choices if (found := arrange(plan, choice))]


def best(
    problem: Problem, suggestions: Suggestions, rank: Callable[[Arrangement], Any]
) -> Arrangement:
    """The arrangement of least ``rank`` that fits the sizes."""
    arrangements = every_arrangement(problem.plan, suggestions)
    if arrangements is not None:
        return min(filter(problem.fits, arrangements), key=rank)
    settled: Choice = ()
    for axis, indices in suggestions:
        options = [*((*settled, (axis, index)) for index in indices), settled]
        arranged = {choice: arrange(problem.plan, choice) for choice in options}
        fitting = {c: a for c, a in arranged.items() if a and problem.fits(a)}
        settled = min(fitting, key=lambda choice: rank(fitting[choice]))
    return fitting[settled]


def _choices(plan: Plan, suggestions: Suggestions) -> Iterator[Choice]:
    per_axis = [[*((axis, n) for n in indices), None] for axis, indices in suggestions]
    for picks in itertools.product(*per_axis):
        choice = tuple(filter(None, picks))
        splits = [n for _, n in choice if plan.strategies[n].factor is not None]
        if len(set(splits)) == len(splits):
            yield choice
        else:
            yield from _orders(plan, choice)


def _orders(plan: Plan, choice: Choice) -> Iterator[Choice]:
    """The choice with each factor's mesh dimensions in every order."""
    if not choice:
        yield ()
        return
    index = choice[0][1]
    same = tuple(pair for pair in choice if pair[1] == index)
    rest = tuple(pair for pair in choice if pair[1] != index)
    is_split = plan.strategies[index].factor is not None
    for head in itertools.permutations(same) if is_split else [same]:
        for tail in _orders(plan, rest):
            yield head + tail
