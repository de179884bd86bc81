"""Values that random data never have, on one shard only.

A kernel that looks for such a value in the whole tensor does not find it on the other
shards. A range that the sample states is a domain, and these values stay inside it.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..core.spec import Shape
from ..simulator.data import is_inexact, widened
from .laws import Bools, Floats, Ints, Law, Planted, Region, Verbatim
from .shape_moves import Attempts
from .variant import Spot, Variant
from .walk import in_turn


def rare_values(variant: Variant, rng: random.Random) -> Iterator[Attempts]:
    """One tensor at a time, the most telling values first. Ties are in all at once."""
    laws = [
        [{spot: rare} for rare in _rare(law)]
        for spot, law in variant.tensors.items()
        if math.prod(law.shape) > (0 if law.dtype == "bool" else 1)
    ]
    for items in in_turn([*laws, _coarse(variant.tensors)]):
        yield [variant.with_items(items)]


def plant(law: Law, value: float, region: Region) -> Planted:
    return Planted(law.shape, law.dtype, law, value, region)


def corner(shape: Shape) -> Region:
    """The last element, which one device holds however the tensor is split."""
    return tuple(range(size - 1, size) for size in shape)


def halves(shape: Shape) -> Iterator[Region]:
    """For each dimension, all that the second of two devices holds."""
    for dim, size in enumerate(shape):
        if size > 1:
            yield (*map(range, shape[:dim]), range((size + 1) // 2, size))


def _rare(law: Law) -> Iterator[Law]:
    shape = law.shape
    if isinstance(law, Floats) and law.is_open:
        yield from (plant(law, v, corner(shape)) for v in _not_finite(law.dtype))
        yield from (plant(law, 0.0, half) for half in halves(shape))
        yield plant(law, 0.0, corner(shape))
        yield from (plant(law, law.high, pair) for pair in _pairs(shape))
        if math.inf in _not_finite(law.dtype):  # as an additive mask has it
            yield from (plant(law, -math.inf, half) for half in halves(shape))
    elif isinstance(law, Floats):
        if law.low <= 0 <= law.high:
            yield from (plant(law, 0.0, half) for half in halves(shape))
            yield plant(law, 0.0, corner(shape))
        yield from (plant(law, law.high, pair) for pair in _pairs(shape))
        yield from (plant(law, law.low, pair) for pair in _pairs(shape))
    elif isinstance(law, Bools):
        for value in (False, True):
            yield from (plant(law, value, half) for half in halves(shape))
            yield plant(replace(law, p=float(not value)), value, corner(shape))
    elif isinstance(law, Ints) and law.high - law.low > 1:
        zero = [0] if law.low < 0 < law.high - 1 else []
        for end in (*zero, law.low, law.high - 1):
            yield from (plant(law, end, half) for half in halves(shape))
        yield from (plant(law, law.high - 1, pair) for pair in _pairs(shape))
        yield plant(replace(law, low=law.low + 1), law.low, corner(shape))
    elif isinstance(law, Verbatim):
        for masked in _masking_values(law):
            yield from (plant(law, masked, half) for half in halves(shape))
            yield plant(law, masked, corner(shape))


def _masking_values(law: Verbatim) -> list[float]:
    """What would mask an element, if the values are a mask's. Many samples mask nothing."""
    if law.dtype == "bool":
        return [False, True]
    values = widened(law.recipe())
    if (values == 1).all():
        return [0]
    is_additive = is_inexact(values) and ((values == 0) | (values == -math.inf)).all()
    return [-math.inf] if is_additive and math.inf in _not_finite(law.dtype) else []


def _pairs(shape: Shape) -> Iterator[Region]:
    """For each dimension, two elements that differ in it alone, and lie on two devices."""
    last = corner(shape)
    for dim, size in enumerate(shape):
        if size > 1:
            yield (*last[:dim], range(0, size, size - 1), *last[dim + 1 :])


def _not_finite(dtype: str) -> list[float]:
    """Some floats of 8 bits have no infinity."""
    with np.errstate(all="ignore"):
        has_infinity = np.isinf(np.array(math.inf).astype(dtype))
    return [math.inf, math.nan] if has_infinity else [math.nan]


def _coarse(tensors: Mapping[Spot, Law]) -> list[dict[Spot, Law]]:
    """Whole numbers tie often, and their sums and products tie whatever the rounding."""
    spots = [s for s, law in tensors.items() if isinstance(law, Floats) and law.is_open]
    return [
        {s: Ints(tensors[s].shape, tensors[s].dtype, low, high) for s in spots}
        for low, high in ((-2, 3), (1, 3))
        if spots
    ]
