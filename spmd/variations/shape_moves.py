"""Moves that change a call's sizes and ranks.

A move gives steps. A step gives calls to try in turn until the kernel takes one: first the
change alone, then with what else may have to change with it.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

from ..simulator.data import as_list
from .variant import Spot, Variant

Attempts = Iterable[Variant | None]

HIGHEST_RANK = 6
_GUESSES = 12  # at a size that must follow another by an unknown law


def unused_sizes(variant: Variant) -> list[int]:
    """Equal sizes are taken to be tied, so a new one differs from all the others."""
    used = set(variant.numbers.values())
    return list(itertools.islice((n for n in itertools.count(2) if n not in used), 4))


def resize(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for tie in variant.ties:
        size = variant.numbers[tie[0]]
        dims = [spot for spot in tie if spot.dim is not None]
        scaled = [size * 2, size * 3, size // 2, size * 3 // 2]
        for spots in filter(None, [tie] if dims == tie else [tie, dims]):
            for new in rng.sample(unused_sizes(variant), 2):
                yield changing(variant, spots, new, rng)
            first, *others = rng.sample(scaled, len(scaled))
            # A size may have to stay a multiple of a block.
            spares = [variant.with_numbers(dict.fromkeys(spots, n)) for n in others]
            yield itertools.chain(changing(variant, spots, first, rng), spares)


def shrink_to_one(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for tie in variant.ties:
        yield changing(variant, tie, 1, rng)


def equalise(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for tie, other in itertools.permutations(variant.ties, 2):
        if rng.random() < 3 / len(variant.ties) or variant.numbers[tie[0]] == 1:
            new = variant.numbers[other[0]]
            yield (variant.with_numbers(dict.fromkeys(s, new)) for s in (tie, tie[:1]))


def changing(
    variant: Variant, spots: Sequence[Spot], new: int, rng: random.Random
) -> Attempts:
    """Set a number; failing that, scale or shift other sizes with it."""
    old = variant.numbers[spots[0]]
    change = dict.fromkeys(spots, new)
    alone = variant.with_numbers(change)
    yield alone
    if min(old, new) < 1 or old == new:
        return
    yield alone and alone.with_sections(old, new)
    others = [[s for s in tie if s not in change] for tie in variant.ties]
    sizes = [(tie, variant.numbers[tie[0]]) for tie in others if tie]
    scaled = [(tie, n * new // old) for tie, n in sizes if n * new % old == 0]
    for count in (1, 2, 3):
        for some in itertools.islice(itertools.combinations(scaled, count), _GUESSES):
            more = {spot: size for tie, size in some for spot in tie}
            yield variant.with_numbers(change | more)
    units = {1, -1, 2, *(n for _, n in sizes), *(2 * n for _, n in sizes)}
    shifted = [(tie, n + (new - old) * u) for tie, n in sizes for u in sorted(units)]
    rng.shuffle(shifted)
    shifted.sort(key=lambda pair: -variant.numbers[pair[0][0]])
    for tie, size in shifted[:_GUESSES]:
        yield variant.with_numbers(change | dict.fromkeys(tie, size))


def add_dimension(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    return inserting(variant, unused_sizes(variant)[:1])


def inserting(variant: Variant, sizes: Sequence[int]) -> Iterator[Attempts]:
    """New dimensions, in front of the tensors or beside each set of equal ones."""
    if variant.rank + len(sizes) > HIGHEST_RANK:
        return
    widest = [s for s, t in variant.tensors.items() if len(t.shape) == variant.rank]
    places = [{spot: 0 for spot in owners} for owners in (widest, variant.tensors)]
    for tie in variant.ties:
        dims = {s._replace(dim=None): s.dim for s in tie if s.dim is not None}
        places += [dims, {owner: dim + 1 for owner, dim in dims.items()}]
    for n, place in enumerate(places):
        if place and place not in places[:n]:
            shapes = {owner: list(variant.tensors[owner].shape) for owner in place}
            for owner, dim in place.items():
                shapes[owner][dim:dim] = sizes
            yield _reranked(variant, variant.with_shapes(shapes), min(place.values()))


def drop_dimension(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for tie in variant.ties:
        dims = {s._replace(dim=None): s.dim for s in tie if s.dim is not None}
        shapes = {owner: list(variant.tensors[owner].shape) for owner in dims}
        for owner, dim in dims.items():
            del shapes[owner][dim]
        if dims:
            yield _reranked(variant, variant.with_shapes(shapes), min(dims.values()))


def change_list(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Lists of tensors grow and shrink, together if they must."""
    lists = sorted({s.position for s in variant.tensors if s.element is not None})
    for positions in (*([p] for p in lists), *[lists] * (len(lists) > 1)):
        old = {Spot(p): variant.values[p] for p in positions}
        yield [variant.with_items({s: (*v, v[-1]) for s, v in old.items()})]
        if all(len(value) > 1 for value in old.values()):
            yield [variant.with_items({s: v[:-1] for s, v in old.items()})]
    for spot, tensor in variant.tensors.items():
        if spot.element == 0:
            for dim in range(len(tensor.shape)):
                new = {spot._replace(dim=dim): unused_sizes(variant)[0]}
                yield [variant.with_numbers(new)]


def _reranked(old: Variant, new: Variant | None, dim: int) -> Attempts:
    """A dimension came or went at ``dim``: axes and lists may have to follow."""
    if new is None:
        return
    yield new
    step = new.rank - old.rank
    shifted, sized = {}, {}
    for position, value in enumerate(old.values):
        items = as_list(value)
        if not step or not items or any(type(item) is not int for item in items):
            continue
        is_list = isinstance(value, tuple)
        if position in old.axes:
            normal = [item % max(old.rank, 1) for item in items]
            kept = [a + step * (a >= dim) for a in normal if step > 0 or a != dim]
            if kept:
                shifted[Spot(position)] = tuple(kept) if is_list else kept[0]
            if is_list and len(items) == old.rank:
                sized[Spot(position)] = (*kept, *[dim] * (step > 0))
        elif is_list and len(items) == old.rank:
            middle = [1] if step > 0 else []
            sized[Spot(position)] = (*items[:dim], *middle, *items[dim + (step < 0) :])
    yield new.with_items(shifted)
    yield new.with_items(shifted | sized)
