"""The mesh strategies worth considering: those that some tensor's placement suggests.

So no answer shards over a mesh dimension a factor that nobody had sharded over it.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from ..core.spec import Placement
from .table import Choice, MeshStrategy, StrategyTable, combine

# Each mesh dimension, with the indices of the strategies to try on it.
Suggestions = tuple[tuple[int, tuple[int, ...]], ...]
EXACT_LIMIT = 4096  # choices; past it, one mesh dimension is settled at a time


def suggest(
    table: StrategyTable,
    side: Literal["inputs", "outputs"],
    given: Sequence[Placement | None],
) -> Suggestions:
    """The strategies that the given placements suggest for each mesh dimension.

    Mesh dimensions come in the order in which the tensors use them, major first.
    """
    found: dict[int, set[int]] = {}
    barred: set[int] = set()
    for i, (placement, dims) in enumerate(zip(given, getattr(table, side))):
        if placement is None:
            continue
        for axes, factor in zip(placement.dims, dims):
            for axis in axes:
                found.setdefault(axis, set()).update(_splitting(table, factor))
        if not placement.partial:
            continue
        leaving = [(n, table.strategies[n]) for n in _leaving_partial(table, side)[i]]
        for axis, kind in placement.partial:
            # An addend suggests no sharding.
            found.setdefault(axis, set()).update(
                n
                for n, strategy in leaving
                if strategy.kind == kind
                and (strategy.factor is None or side == "outputs")
            )
        # Reductions that do not commute are settled together or not at all.
        if placement.mixes_kinds():
            barred.update(n for n, _ in leaving)
    return tuple([(axis, tuple(sorted(ns - barred))) for axis, ns in found.items()])


def _splitting(table: StrategyTable, factor: int) -> list[int]:
    """The strategies that shard a dimension with this factor."""
    parts = {factor, *table.factor_map.made_of.get(factor, ())}
    return [table.splits[part] for part in parts if part in table.splits]


@functools.lru_cache(maxsize=4096)
def _leaving_partial(table: StrategyTable, side: str) -> list[list[int]]:
    """For each tensor, the strategies in which it is partial."""
    found: list[list[int]] = [[] for _ in getattr(table, side)]
    for index, strategy in enumerate(table.strategies):
        for tensor in getattr(strategy, f"partial_{side}"):
            found[tensor].append(index)
    return found


@functools.lru_cache(maxsize=4096)
def every_mesh_strategy(
    table: StrategyTable, suggestions: Suggestions
) -> list[MeshStrategy] | None:
    """The suggested mesh strategies, the replicated one included, or None if too many."""
    if math.prod(len(indices) + 1 for _, indices in suggestions) > EXACT_LIMIT:
        return None
    choices = list(itertools.islice(_choices(table, suggestions), EXACT_LIMIT + 1))
    if len(choices) > EXACT_LIMIT:
        return None
    return [found for choice in choices if (found := combine(table, choice))]


def best(
    table: StrategyTable,
    suggestions: Suggestions,
    rank: Callable[[MeshStrategy], Any],
    is_possible: Callable[[MeshStrategy], bool],
) -> MeshStrategy:
    """The possible mesh strategy of least ``rank``, or else the one that replicates all."""
    replicated = combine(table, ())
    assert replicated is not None
    every = every_mesh_strategy(table, suggestions)
    if every is not None:
        return next(filter(is_possible, sorted(every, key=rank)), replicated)
    settled: Choice = ()
    found = replicated
    for axis, indices in suggestions:
        choices = [(*settled, (axis, index)) for index in indices]
        combined = {choice: combine(table, choice) for choice in choices}
        possible = {c: s for c, s in combined.items() if s and is_possible(s)}
        possible[settled] = found
        settled, found = min(possible.items(), key=lambda item: rank(item[1]))
    return found


def _choices(table: StrategyTable, suggestions: Suggestions) -> Iterator[Choice]:
    per_axis = [[*((axis, n) for n in indices), None] for axis, indices in suggestions]
    for picks in itertools.product(*per_axis):
        choice = tuple(filter(None, picks))
        splits = [n for _, n in choice if table.strategies[n].factor is not None]
        if len(set(splits)) == len(splits):
            yield choice
        else:
            yield from _orders(table, choice)


def _orders(table: StrategyTable, choice: Choice) -> Iterator[Choice]:
    """The choice with each factor's mesh dimensions in every order."""
    if not choice:
        yield ()
        return
    index = choice[0][1]
    same = tuple(pair for pair in choice if pair[1] == index)
    rest = tuple(pair for pair in choice if pair[1] != index)
    is_split = table.strategies[index].factor is not None
    for head in itertools.permutations(same) if is_split else [same]:
        for tail in _orders(table, rest):
            yield head + tail
