"""A sample's tensor as a shape and a law for its values, so that it can take other shapes."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.spec import Shape
from ..simulator.data import Array, Recipe, bools, drawn, floats, ints, realise
from .traits import DISTINCT_ROWS, Trait, traits_of

_DRAWS = 24  # a trait of so many draws is no accident
_MOST_TILES = 40
_ENOUGH_VALUES = 100_000


@dataclass(frozen=True)
class Law:
    shape: Shape
    dtype: str

    def recipe(self) -> Any:
        raise NotImplementedError

    def source(self) -> str:
        """Python for ``recipe()``, with only the names of ``spmd.verify``."""
        raise NotImplementedError

    def resized(self, shape: Shape) -> Law | None:
        """None if values like these cannot have that shape."""
        return replace(self, shape=shape)

    def _call(self, function: str, **options: tuple[Any, Any]) -> str:
        """Each option is its value and its default."""
        named = [f"{k}={v!r}" for k, (v, default) in options.items() if v != default]
        return f"{function}({', '.join([*map(str, self.shape), *named])})"

    def _drawn(self, expression: str) -> str:
        cast = "" if self.dtype == "int64" else f".astype({self.dtype!r})"
        return f"drawn(lambda rng: {expression}{cast})"


@dataclass(frozen=True)
class Floats(Law):
    low: float = -2.0
    high: float = 2.0

    def recipe(self) -> Recipe:
        return floats(*self.shape, low=self.low, high=self.high, dtype=self.dtype)

    def source(self) -> str:
        dtype = self.dtype, "float64"
        return self._call(
            "floats", low=(self.low, -2), high=(self.high, 2), dtype=dtype
        )


@dataclass(frozen=True)
class Bools(Law):
    p: float = 0.5

    def recipe(self) -> Recipe:
        return bools(*self.shape, p=self.p)

    def source(self) -> str:
        return self._call("bools", p=(self.p, 0.5))


@dataclass(frozen=True)
class Ints(Law):
    """``marker`` is a value outside the range, as a label that is to be ignored."""

    low: int
    high: int
    marker: int | None = None

    def recipe(self) -> Recipe:
        plain = ints(*self.shape, low=self.low, high=self.high, dtype=self.dtype)
        if self.marker is None:
            return plain
        values = [self.marker] * self._markers + [*range(self.low, self.high)]
        return drawn(lambda rng: rng.choice(values, self.shape).astype(self.dtype))

    def source(self) -> str:
        if self.marker is None:
            low, dtype = (self.low, 0), (self.dtype, "int64")
            return self._call("ints", low=low, high=(self.high, None), dtype=dtype)
        values = (
            f"[{self.marker}] * {self._markers} + [*range({self.low}, {self.high})]"
        )
        return self._drawn(f"rng.choice({values}, {self.shape})")

    @property
    def _markers(self) -> int:
        return (self.high - self.low + 1) // 2


@dataclass(frozen=True)
class Distinct(Law):
    """Each row holds different numbers under ``high``: a permutation, if it is that long."""

    high: int

    def recipe(self) -> Recipe:
        *rows, length = self.shape

        def draw(rng: np.random.Generator) -> Array:
            order = rng.random((*rows, self.high)).argsort()
            return order[..., :length].astype(self.dtype)

        return drawn(draw)

    def source(self) -> str:
        *rows, length = self.shape
        part = f"[..., :{length}]" if length < self.high else ""
        return self._drawn(f"rng.random({(*rows, self.high)}).argsort(){part}")

    def resized(self, shape: Shape) -> Law | None:
        if not shape:
            return None
        is_permutation = self.shape[-1] == self.high
        high = shape[-1] if is_permutation else self.high
        return replace(self, shape=shape, high=high)


@dataclass(frozen=True)
class Verbatim(Law):
    """Values of no known law. Other shapes are cut from draws laid side by side.

    ``totals`` are the sizes of the call that these values add up to, or end at.
    """

    data: bytes = field(repr=False)
    origin: Any = field(compare=False, repr=False)
    traits: frozenset[Trait] = field(compare=False, repr=False)
    totals: frozenset[int] = field(compare=False, repr=False)

    def recipe(self) -> Array:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape).copy()

    def source(self) -> str:
        array = self.recipe()
        if array.dtype.name not in ("int64", "bool") and array.dtype.kind not in "iuc":
            array = array.astype(float)
        text = repr(array.tolist())
        for word in ("inf", "nan"):
            text = text.replace(word, f"float({word!r})")
        if self.dtype in ("float64", "int64", "bool", "complex128"):
            return text
        flat = f"rng.choice([{text}], 1)[0, ...]"  # an array, with no import of numpy
        return f"drawn(lambda rng: {flat}.astype({self.dtype!r}))"

    def resized(self, shape: Shape) -> Law | None:
        if shape == self.shape:
            return self
        if (
            self.totals
            or 0 in self.shape
            or math.prod(shape) > _MOST_TILES * math.prod(self.shape)
        ):
            return None
        array = self._tiled(shape, np.random.default_rng(0))
        # A dimension of size 1 has every trait.
        long = {axis for axis in range(-len(shape), 0) if shape[axis] > 1}
        needed = {trait for trait in self.traits if trait[1] in (0, *long)}
        if array.size > 1 and not needed <= traits_of(array):
            return None
        return replace(self, shape=shape, data=array.tobytes())

    def _tiled(self, shape: Shape, rng: np.random.Generator) -> Array:
        def draw() -> Array:
            array: Array = realise(self.origin, False, rng)
            extra = array.ndim - len(shape)
            return np.asarray(array[(0,) * extra + (None,) * -extra])

        block = draw().shape

        def fill(axis: int) -> Array:
            if axis == len(shape):
                return draw()
            count = -(-shape[axis] // block[axis])
            joined = np.concatenate([fill(axis + 1) for _ in range(count)], axis)
            return joined.take(range(shape[axis]), axis)

        return fill(0)


def exactly(value: Any, sizes: Collection[int], seed: Sequence[int]) -> Verbatim:
    """A recipe or fixed data as it is. ``sizes`` are those of the call's tensors."""
    draws = _draws(value, seed)
    first = draws[0]
    traits = frozenset.intersection(*map(traits_of, draws))
    totals: set[int] = set()
    if first.dtype.kind in "iu" and first.ndim == 1 and first.size > 1:
        ends = [
            {a.sum(), *([a[-1]] if ("rising", -1) in traits else ())} for a in draws
        ]
        totals = set(sizes).intersection(*ends) - {0, 1}
    return Verbatim(
        first.shape, first.dtype.name, first.tobytes(), value, traits, frozenset(totals)
    )


def generalised(given: Verbatim) -> Law:
    """The simplest law that keeps the structure of the values, or else the values."""
    if given.totals:
        return given
    if not given.traits:
        return plain(given, strict=True) or given
    is_distinct = given.traits - {("distinct", 0)} == {DISTINCT_ROWS}
    if is_distinct and ("distinct", 0) not in given.traits:
        values = np.stack(_draws(given.origin))
        if values.min() >= 0 and values.max() < _ENOUGH_VALUES:
            return Distinct(given.shape, given.dtype, int(values.max()) + 1)
    return given


def plain(given: Verbatim, strict: bool = False) -> Law | None:
    """Independent values in the same range. ``strict`` refuses to lose infinities."""
    shape, dtype = given.shape, given.dtype
    values = np.concatenate([array.ravel() for array in _draws(given.origin)])
    if values.dtype.kind == "b":
        return Bools(shape, dtype, min(max(round(float(values.mean()), 1), 0.1), 0.9))
    if values.dtype.kind in "iu" and values.size:
        seen = np.unique(values).tolist()
        is_marked = len(seen) > 1 and seen[0] < 0 <= seen[1] and seen[0] + seen[-1] != 0
        if is_marked and seen[-1] < _ENOUGH_VALUES:
            return Ints(shape, dtype, 0, seen[-1] + 1, seen[0])
        high = min(
            seen[-1] + (1 if strict or len(seen) > 1 else 2), np.iinfo(dtype).max
        )
        return Ints(shape, dtype, seen[0], max(high, seen[0] + 1))
    if values.dtype.kind in "OSU":
        return None
    values = values.real.astype(float)
    finite = values[np.isfinite(values)]
    if not finite.size or finite.min() == finite.max():
        size = abs(float(finite[0])) if finite.size else 0.0
        return None if strict else Floats(shape, dtype, size / 2, size * 1.5 or 1.0)
    if strict and finite.size < values.size:
        return None
    if strict and (finite == finite.round()).all():
        low, high = int(finite.min()), int(finite.max()) + 1
        return Ints(shape, dtype, low, high) if high - low < 100 else None
    return Floats(shape, dtype, *_rounded(float(finite.min()), float(finite.max())))


def _draws(value: Any, seed: Sequence[int] = (0,)) -> Sequence[Array]:
    rng = np.random.default_rng(seed)
    first: Array = realise(value, False, rng)
    count = min(
        _DRAWS * (1 + 16 // max(first.size, 1)), _ENOUGH_VALUES // (first.size + 1)
    )
    others = (
        realise(value, False, rng) for _ in range(count * isinstance(value, Recipe))
    )
    return [first, *(array for array in others if array.shape == first.shape)]


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Bounds as a person would write them, which keep their signs."""
    digits = 1 - math.floor(math.log10(high - low))

    def tidy(bound: float) -> float:
        return round(bound, digits) or float(f"{bound:.1g}")

    return tidy(low), tidy(high)
