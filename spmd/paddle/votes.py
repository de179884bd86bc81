"""Paddle's ways of settling which mesh dimension shards which factor.

Each turns votes into claims, strongest first. A claim is only a wish: the policy grants
those that the op's notation and sizes allow.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from ..core.mesh import Axes, count_pieces
from ..core.spec import TensorSpec
from ..engine import ELLIPSIS, BoundCall
from .attrs import longest


class Vote(NamedTuple):
    """A tensor as it was given, and each dimension's factor: None if it stays whole."""

    name: str
    tensor: TensorSpec
    factors: tuple[int | None, ...]

    def wishes(self) -> list[tuple[int, Axes]]:
        pairs = zip(self.factors, self.tensor.dims)
        return [(factor, axes) for factor, axes in pairs if factor is not None and axes]


Claim = tuple[int, int]  # a mesh dimension, and the factor that it is to shard
VoteMerger = Callable[[BoundCall, Sequence[Vote]], list[Claim]]


def first_wins(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """Give each factor one mesh dimension, and refuse tensors that disagree on it."""
    claims: dict[int, tuple[int, str]] = {}
    for vote in votes:
        for factor, axes in vote.wishes():
            axis = longest(call.mesh.shape, axes)
            earlier, name = claims.setdefault(factor, (axis, vote.name))
            if earlier != axis:
                raise conflict(name, earlier, vote.name, axis)
    return [(axis, factor) for factor, (axis, _) in claims.items()]


def first_wins_or_wastes(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """As ``first_wins``, but a dimension that is then gathered can win a mesh dimension."""
    first: dict[int, int | None] = {}
    for vote in votes:
        for factor, axes in zip(vote.factors, vote.tensor.dims):
            first = {**dict.fromkeys(axes, factor), **first}
    return [(a, factor) for a, factor in first_wins(call, votes) if first[a] == factor]


def conflict(name: str, axis: int, other: str, other_axis: int) -> NotImplementedError:
    return NotImplementedError(
        f"{name} shards a dimension over mesh dimension {axis},"
        f" and {other} shards the same over {other_axis}"
    )


def united(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """A factor gets every mesh dimension that some tensor gives it, while they divide it."""
    wished = _unite(call, votes)
    return _share_out(call, wished, uneven=wished)


def united_evenly(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    return _share_out(call, _unite(call, votes), uneven=())


def united_if_alone(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    return (united if len(votes) == 1 else first_wins)(call, votes)


def contracting(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """In a product, batch factors choose first and summed ones last, each largest first."""
    wished = _unite(call, votes)
    batch, free, summed = {}, {}, {}
    for factor in sorted(wished, key=lambda factor: -call.sizes[factor]):
        if call.reduction(factor):
            summed[factor] = wished[factor]
        elif call.labels[factor] == ELLIPSIS or all(
            factor in dims for dims in call.input_factors
        ):
            batch[factor] = wished[factor]
        else:
            free[factor] = wished[factor]
    return _share_out(call, batch | free | summed, uneven=free)


def _unite(call: BoundCall, votes: Sequence[Vote]) -> dict[int, Axes]:
    """Where tensors disagree on a factor, its longer mesh dimension is the major one."""
    wished: dict[int, Axes] = {}
    for factor, axes in (wish for vote in votes for wish in vote.wishes()):
        earlier = wished.setdefault(factor, axes)
        if set(earlier) < set(axes):
            wished[factor] = axes
        elif not set(axes) <= set(earlier):
            both = dict.fromkeys((*earlier, *axes))
            wished[factor] = tuple(sorted(both, key=lambda a: -call.mesh.shape[a]))
    return wished


def _share_out(
    call: BoundCall, wished: Mapping[int, Axes], uneven: Container[int]
) -> list[Claim]:
    """Give each mesh dimension to one factor. It must divide all but those in ``uneven``."""
    owners: dict[int, int] = {}
    for factor, axes in wished.items():
        axes = tuple(axis for axis in axes if axis not in owners)
        while len(axes) > (factor in uneven) and not _divides(call, factor, axes):
            axes = axes[:-1]
        owners.update(dict.fromkeys(axes, factor))
    return list(owners.items())


def _divides(call: BoundCall, factor: int, axes: Axes) -> bool:
    size = call.sizes[factor]
    return size < 0 or size % count_pieces(call.mesh, axes) == 0


def regrouping(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """Where a reshape merges dimensions, the first takes over its sharded neighbours."""
    leaders: dict[int, int] = {}
    for compound in sorted(call.compounds.values()):
        parts = [part for part in compound if call.sizes[part] != 1]
        for part in parts:
            leaders[part] = leaders.get(parts[0], parts[0])
    claims: list[Claim] = []
    for vote in votes:
        previous = None  # the leader of the last dimension, if that one stays sharded
        for factor, axes, size in zip(
            vote.factors, vote.tensor.dims, vote.tensor.shape
        ):
            if factor is None or not axes:
                previous = previous if size == 1 else None
                continue
            leader = leaders.get(factor, factor)
            fits = factor not in leaders or _divides(call, factor, axes)
            previous = leader if fits and leader in (factor, previous) else None
            if previous is not None:
                claims += [(axis, leader) for axis in axes]
    return claims


def cheapest(call: BoundCall, votes: Sequence[Vote]) -> list[Claim]:
    """Keep what all tensors agree on. Other mesh dimensions shard what moves least."""
    axes = range(call.mesh.ndim)
    uses = {axis: {_use(vote, axis) for vote in votes} for axis in axes}
    claims = [
        (axis, use)
        for axis in axes
        for use in uses[axis]
        if len(uses[axis]) == 1 and isinstance(use, int)
    ]
    widest = max(votes, key=lambda vote: len(vote.factors))
    for axis in (axis for axis in axes if len(uses[axis]) > 1):
        taken = {None, *(factor for _, factor in claims)}
        costs = {
            factor: sum(_cost(vote, factor) for vote in votes)
            for factor in widest.factors
            if factor is not None
            and factor not in taken
            and not 0 <= call.sizes[factor] < call.mesh.shape[axis]
        }
        if costs:
            claims.append((axis, min(costs, key=costs.__getitem__)))
    return claims


def _use(vote: Vote, axis: int) -> int | str | None:
    """The factor that a mesh dimension shards, or what else it does to the tensor."""
    for factor, axes in zip(vote.factors, vote.tensor.dims):
        if axes[:1] == (axis,):
            return "gathered" if factor is None else factor
    return vote.tensor.partial.get(axis)


def _cost(vote: Vote, factor: int) -> int:
    if any(factor == sharded for sharded, _ in vote.wishes()):
        return 0
    origin = (0,) * vote.tensor.mesh.ndim
    return abs(math.prod(vote.tensor.local_shape(origin)))
