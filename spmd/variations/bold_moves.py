"""Moves that leave what the examples share, and so may make a call invalid.

Exploring may not make them, as it would blame a rule for that call. In discovery such a call
can only cost a strategy, and in mutation testing the unchanged rule tells whether it is valid.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace

from ..simulator.data import Recipe
from .induction import plain
from .laws import Bools, Floats, Ints, Law, Verbatim
from .shape_moves import Attempts, changing, inserting
from .variant import Spot, Variant

_LONG = (67, 130, 259, 520)  # past the usual blocks and windows
_MOST_UNTIED = 8  # dimensions of one size


def broadcast(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for spot, tensor in variant.tensors.items() if len(variant.tensors) > 1 else ():
        shape = tensor.shape
        for dim in range(len(shape)):
            yield [variant.with_shapes({spot: (*shape[:dim], 1, *shape[dim + 1 :])})]
            yield [variant.with_shapes({spot: shape[dim + 1 :]})]
        for other in variant.tensors.values():
            if len(other.shape) > len(shape):
                yield [variant.with_shapes({spot: other.shape})]


def stretch(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for tie in variant.ties:
        if all(spot.dim is None for spot in tie):
            continue  # an attribute, which could ask for a huge output
        size = variant.numbers[tie[0]]
        lengths = (n for long in reversed(_LONG) for n in (long, long // size * size))
        yield (v for n in lengths for v in _few(changing(variant, tie, n, rng)))


def untie(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Make one or two of some equal sizes differ from the rest, while all else stays."""
    for count in (1, 2):
        for tie in variant.ties:
            dims = [spot for spot in tie if spot.dim is not None][:_MOST_UNTIED]
            size = variant.numbers[tie[0]]
            for spots in itertools.combinations(
                dims if len(dims) > count else (), count
            ):
                news = (size + 1, 2 * size, max(size - 1, 2))
                yield (variant.with_numbers(dict.fromkeys(spots, n)) for n in news)


def deepen(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """High ranks, which distinct sizes would make too large."""
    for sizes in ((3, 2), (2, 3, 2), (2, 2, 3, 2)):
        yield from inserting(variant, sizes)


def flatten(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Vectors and scalars, which are many single moves away."""
    for axis in (0, -1):
        axes = {
            Spot(position): (
                (axis,) if isinstance(variant.values[position], tuple) else axis
            )
            for position in variant.axes
        }
        for keep in (slice(-1, None), slice(0, 0)):
            lower = variant.with_shapes(
                {s: t.shape[keep] for s, t in variant.tensors.items()}
            )
            yield [lower and lower.with_items(axes)]


def odd_numbers(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for spot, number in variant.numbers.items():
        if spot.dim is None:
            for new in (0, -1, -2, 4, 5, 8, 3 * abs(number) + 13):
                yield [variant.with_numbers({spot: new})]
    for position, value in enumerate(variant.values):
        if isinstance(value, float):
            for other in (0.0, -abs(value) or -1.0, 0.01, 0.9, 100.0):
                yield [variant.with_value(position, other)]
        elif isinstance(value, tuple) and position in variant.axes:
            yield [variant.with_value(position, ())]


def other_lists(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """A list of numbers, shorter, longer, reordered, all alike, or like another list."""
    args = variant.op.signature.args
    lists = {
        position: value
        for position, (arg, value) in enumerate(zip(args, variant.values))
        if arg.type != "Tensor" and isinstance(value, tuple)
    }
    for position, value in lists.items():
        item = rng.choice([*value, 1, 2])
        shuffled = tuple(rng.sample(value, len(value)))
        alike = [
            other for p, other in lists.items() if args[p].type == args[position].type
        ]
        lengths = value[1:], (*value, item), value * 2, (item,) * (len(value) or 2)
        for new in (*lengths, shuffled, rng.choice(alike)):
            yield [variant.with_value(position, new)]


def other_dtypes(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    for position, arg in enumerate(variant.op.signature.args):
        if arg.type == "DataType":
            for dtype in ("float32", "float64", "int64", "bool"):
                yield [variant.with_value(position, dtype)]


def other_values(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Values on both sides of whatever threshold the kernel may have."""
    for spot, tensor in variant.tensors.items():
        changed: list[Law] = []
        if isinstance(tensor, Floats):
            for factor in (100, 0.01):
                low, high = (
                    float(f"{b * factor:.3g}") for b in (tensor.low, tensor.high)
                )
                changed.append(replace(tensor, low=low, high=high))
            changed.append(Ints(tensor.shape, tensor.dtype, -(tensor.low < 0), 2))
        elif isinstance(tensor, Ints) and tensor.dtype.startswith("int"):
            changed.append(
                replace(tensor, high=max(min(4 * tensor.high, 127), tensor.high))
            )
        elif isinstance(tensor, Bools):
            changed += [replace(tensor, p=0.1), replace(tensor, p=0.9)]
        yield from ([variant.with_items({spot: new})] for new in changed)
    narrow = {s: t for s, t in variant.tensors.items() if isinstance(t, Floats)}
    wide = {
        s: replace(t, dtype="float64") for s, t in narrow.items() if "float" in t.dtype
    }
    yield [variant.with_items(wide)]


def markers(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """Labels that a kernel may skip: an attribute such as ``ignore_index``, or the usual."""
    numbers = {n for spot, n in variant.numbers.items() if spot.dim is None}
    for spot, tensor in variant.tensors.items():
        if isinstance(tensor, Ints) and tensor.dtype in ("int32", "int64"):
            for marker in sorted(numbers | {-1, -100}):
                yield [variant.with_items({spot: replace(tensor, marker=marker)})]


def unstructured(example: Variant) -> Variant:
    """Fixed data, drawn at random: it may be sorted or constant by mere accident."""
    fixed = {
        spot: plain(tensor) or tensor
        for spot, tensor in example.tensors.items()
        if isinstance(tensor, Verbatim)
        and not isinstance(tensor.origin, Recipe)
        and not tensor.totals  # counts that add up to a size are no accident
    }
    return example.with_items(fixed)


def _few(step: Attempts) -> Attempts:
    return (variant for variant, _ in zip(step, range(6)))


MOVES = (broadcast, stretch, deepen, flatten, odd_numbers, other_values, markers)
