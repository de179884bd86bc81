"""Moves that change a call's attributes, and which of its optionals it has."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

from .laws import Floats
from .shape_moves import Attempts, changing
from .variant import Spot, Variant

_FIRST_VALUES: dict[str, tuple[Any, ...]] = {
    "bool": (False, True),
    "int": (1, 2),
    "float": (0.5, 2.0),
    "Scalar": (0.5, 2.0),
}


def flip(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for position, value in enumerate(variant.values):
        if isinstance(value, bool):
            yield setting(variant, position, not value)


def flip_all(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Some branch may need every flag set, or every flag other than it is."""
    flags = {Spot(p): v for p, v in enumerate(variant.values) if isinstance(v, bool)}
    if len(flags) > 1:
        yield [variant.with_items(dict.fromkeys(flags, True))]
        yield [variant.with_items({spot: not flag for spot, flag in flags.items()})]


def switch_on(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """A number that is 0 or -1 often means that a feature is off."""
    for position, value in enumerate(variant.values):
        if type(value) is int and value in (0, -1) and position not in variant.axes:
            yield (variant.with_value(position, number) for number in (2, 1))
        elif isinstance(value, float) and value == 0:
            yield [variant.with_value(position, 0.5)]


def move_axis(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    rank = variant.rank
    for position in sorted(variant.axes):
        value = variant.values[position]
        if not isinstance(value, tuple):
            for axis in (*range(rank + 1), *range(-rank - 1, 0)):
                yield [variant.with_value(position, axis)]
                yield _with_its_dimension(variant, position, axis)
            continue
        for count in (len(value), len(value), *range(1, rank + 1)):
            axes = rng.sample(range(rank), min(count, rank))
            negative = [axis - rank * rng.randrange(2) for axis in axes]
            for choice in (axes, negative):
                yield [variant.with_value(position, tuple(choice))]


def change_number(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for spot, number in variant.numbers.items():
        if spot.dim is None:
            nearby = {number + 1, number - 1, number * 2, number // 2, 1, 2, 3}
            for new in sorted(nearby - {number}):
                if new > 0 or number < 0:
                    yield changing(variant, [spot], new, rng)
    for position, value in enumerate(variant.values):
        if isinstance(value, float):
            sign = math.copysign(1, value)
            for other in (value * 2, value / 2, sign * 0.5, sign, sign * 2, sign * 3):
                yield [variant.with_value(position, other)]


def change_optional(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for position, arg in enumerate(variant.op.signature.args):
        if not arg.optional:
            continue
        if variant.values[position] is not None:
            yield [variant.with_value(position, None)]
        elif arg.type != "Tensor":
            for value in _FIRST_VALUES.get(arg.type, ()):
                yield [variant.with_value(position, (value,) if arg.is_list else value)]
        elif not arg.is_list:
            guesses = _invented(variant, arg.name)
            yield map(functools.partial(variant.with_value, position), guesses)


class Borrow:
    """The move that gives an attribute another example's value, or its default."""

    def __init__(self, examples: Sequence[Variant]) -> None:
        op = examples[0].op
        self._values = {
            position: list(
                dict.fromkeys(
                    [example.values[position] for example in examples]
                    + ([op.defaults[arg.name]] if arg.name in op.defaults else [])
                )
            )
            for position, arg in enumerate(op.signature.args)
            if arg.type != "Tensor"
        }

    def __call__(self, variant: Variant, rng: random.Random) -> Iterator[Attempts]:
        for position, values in self._values.items():
            for value in values:
                if value != variant.values[position]:
                    yield setting(variant, position, value)


def setting(variant: Variant, position: int, value: Any) -> Attempts:
    """Set an attribute; failing that, transpose tensors, as a flag or a format may ask."""
    changed = variant.with_value(position, value)
    yield changed
    shapes = {s: t.shape for s, t in variant.tensors.items() if len(t.shape) > 1}
    for spot, shape in shapes.items():
        yield changed.with_shapes({spot: (*shape[:-2], shape[-1], shape[-2])})
    widest = {s: shape for s, shape in shapes.items() if len(shape) == variant.rank > 2}
    for owners in (widest, dict(itertools.islice(widest.items(), 1))):
        last = {s: (d[0], *d[2:], d[1]) for s, d in owners.items()}
        first = {s: (d[0], d[-1], *d[1:-1]) for s, d in owners.items()}
        yield from map(changed.with_shapes, (last, first))


def _with_its_dimension(variant: Variant, position: int, axis: int) -> Attempts:
    """A new axis, with the other tensors' shapes in the same relation to it."""
    rank, old = variant.rank, variant.values[position]
    if old is None or not -rank <= min(old, axis) <= max(old, axis) < rank:
        return
    changed = variant.with_value(position, axis)
    shapes = {spot: tensor.shape for spot, tensor in variant.tensors.items()}
    lead = max(shapes.values(), key=len)
    moved = {}
    for spot, shape in shapes.items():
        if len(shape) == rank:
            dims = list(shape)
            size = dims.pop(old)
            moved[spot] = (*dims[: axis % rank], size, *dims[axis % rank :])
    yield changed.with_shapes(moved)
    tails = {
        lead[old:]: lead[axis:],
        (math.prod(lead[old:]),): (math.prod(lead[axis:]),),
    }
    others = {s: tails[d] for s, d in list(shapes.items())[1:] if d in tails}
    yield changed.with_shapes(others)


def _invented(variant: Variant, name: str) -> Iterator[Floats]:
    """An optional that no example shows: one of the other tensors' shapes, or a part."""
    tensors = list(variant.tensors.values())
    dtypes = [t.dtype for t in tensors if "float" in t.dtype]
    shapes = [tensor.shape for tensor in tensors]
    sizes = list(dict.fromkeys(size for shape in shapes for size in reversed(shape)))
    rows = [(*a[:-1], size) for a in shapes[:1] for size in sizes]
    guesses = [*shapes[:1], *((size,) for size in sizes), *rows, *shapes, (1,)]
    if "residual" not in name and "mask" not in name:
        guesses.sort(key=lambda shape: (shape == (1,), len(shape)))  # a bias, a scale
    for shape in dict.fromkeys(guesses):
        yield Floats(shape, (dtypes or ["float64"])[0], 0.5, 2.0)
