"""The input placements to try: all of them, or a seeded sample where they are too many."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence

from ..core.mesh import Mesh
from ..core.spec import Placement, TensorSpec, assemble
from ..simulator.data import Array
from ..simulator.shares import kinds_for

Combination = tuple[Placement, ...]


def to_try(
    arrays: Sequence[Array], mesh: Mesh, limit: int, rng: random.Random
) -> list[tuple[TensorSpec, ...]]:
    """About ``limit`` ways to place the arrays, the simplest first."""
    options = [_of_one(a.ndim, mesh.ndim, kinds_for(a)[:1]) for a in arrays]
    if math.prod(map(len, options)) <= limit:
        found = list(itertools.product(*options))
    else:
        found = _sampled(arrays, options, limit, rng)
    found += _with_other_kinds(found, arrays, max(limit // 25, 2), rng)
    specs = [
        functools.cache(functools.partial(assemble, a.shape, mesh)) for a in arrays
    ]
    ordered = sorted(dict.fromkeys(found), key=_complexity)
    return [tuple([spec(p) for spec, p in zip(specs, c)]) for c in ordered]


@functools.cache
def _of_one(rank: int, mesh_ndim: int, kinds: tuple[str, ...]) -> list[Placement]:
    """Every placement of one tensor, replicated first."""
    found = []
    for uses in itertools.product([None, *range(rank), *kinds], repeat=mesh_ndim):
        partial = tuple((a, use) for a, use in enumerate(uses) if isinstance(use, str))
        per_dim = ([a for a, use in enumerate(uses) if use == d] for d in range(rank))
        for dims in itertools.product(*map(itertools.permutations, per_dim)):
            found.append(Placement(dims, partial))
    return found


def _sampled(
    arrays: Sequence[Array],
    options: Sequence[list[Placement]],
    limit: int,
    rng: random.Random,
) -> list[Combination]:
    plain = tuple(placements[0] for placements in options)
    alone = [
        (*plain[:i], placement, *plain[i + 1 :])
        for i, placements in enumerate(options)
        for placement in placements[1:]
    ]
    aligned = list(dict.fromkeys(_aligned(arrays, options)))
    found = [plain]
    for kind, share in ((aligned, limit // 4), (alone, limit // 3)):
        found += rng.sample(kind, min(len(kind), share))
    while len(found) < limit:
        busy = rng.choice((0.5, 1.0))
        found.append(
            tuple(rng.choice(p) if rng.random() < busy else p[0] for p in options)
        )
    return found


def _aligned(
    arrays: Sequence[Array], options: Sequence[list[Placement]]
) -> Iterator[Combination]:
    """One tensor's placement copied to the dimensions of the same size in the others.

    Programs place tensors so, but chance would hardly do it for more than two.
    """
    leaders = {array.shape: placements for array, placements in zip(arrays, options)}
    for shape, placements in leaders.items():
        for lead in placements[1:]:
            by_size = {size: axes for size, axes in zip(shape, lead.dims) if axes}
            followers = []
            for array in arrays:
                left = dict(by_size)
                dims = tuple(left.pop(size, ()) for size in array.shape)
                is_twin = array.shape == shape
                kinds = kinds_for(array)[:1] if is_twin else ()
                partial = tuple((a, kind) for a, _ in lead.partial for kind in kinds)
                followers.append(Placement(lead.dims if is_twin else dims, partial))
            yield tuple(followers)


def _with_other_kinds(
    found: Sequence[Combination],
    arrays: Sequence[Array],
    count: int,
    rng: random.Random,
) -> list[Combination]:
    """Some of the pending sums again, as maxima and so on, and mixed with sums."""
    pending = sorted((c for c in found if any(p.partial for p in c)), key=_complexity)
    varied = []
    for kind in ("avg", "max", "min", "prod", "all"):
        allowed = [kind in kinds_for(array) for array in arrays]
        picked = [
            *pending[: len(arrays)],
            *rng.sample(pending, min(count, len(pending))),
        ]
        for combination in picked if any(allowed) else ():
            axes = rng.choice([(0,), (0, 1, 2)])
            varied.append(
                tuple(
                    Placement(
                        p.dims,
                        tuple(
                            (a, kind if ok and a in axes else k) for a, k in p.partial
                        ),
                    )
                    for p, ok in zip(combination, allowed)
                )
            )
    return varied


def _complexity(combination: Combination) -> int:
    return sum([sum(map(len, p.dims)) + len(p.partial) for p in combination])
