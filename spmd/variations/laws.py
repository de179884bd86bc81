"""A sample's tensor as a shape and a law for its values, so that it can take other shapes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.literals import literal
from ..core.spec import Shape
from ..simulator.data import (
    ANY_FLOATS,
    Array,
    Recipe,
    bools,
    drawn,
    floats,
    ints,
    planted,
    realise,
)
from .traits import Trait, traits_of

Region = tuple[range, ...]  # the indices along each dimension

_MOST_DRAWS = 40  # that are laid side by side; a larger tensor repeats them
_MOST_VALUES = 20_000  # of a tensor that would be printed value by value


@dataclass(frozen=True)
class Law:
    """How a tensor's values are drawn."""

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
    """``is_open`` says that the range is no domain: the kernel should take any float."""

    low: float = ANY_FLOATS[0]
    high: float = ANY_FLOATS[1]
    is_open: bool = False

    def recipe(self) -> Recipe:
        return floats(*self.shape, dtype=self.dtype, **self._range)

    def source(self) -> str:
        stated = {name: (bound, None) for name, bound in self._range.items()}
        return self._call("floats", **stated, dtype=(self.dtype, "float64"))

    @property
    def _range(self) -> dict[str, float]:
        if self.is_open and (self.low, self.high) == ANY_FLOATS:
            return {}
        return {"low": self.low, "high": self.high}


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
class Counting(Law):
    """Each row counts up from ``start``, as positions do."""

    start: int

    def recipe(self) -> Array:
        row = np.arange(self.start, self.start + self.shape[-1]).astype(self.dtype)
        return np.broadcast_to(row, self.shape).copy()

    def source(self) -> str:
        zeros = f"rng.integers(1, size={self.shape})"
        counted = f"[*range({self.start}, {self.start + self.shape[-1]})]"
        return self._drawn(f"({zeros} + {counted})")

    def resized(self, shape: Shape) -> Law | None:
        return replace(self, shape=shape) if shape else None


@dataclass(frozen=True)
class Planted(Law):
    """The values of ``base``, but for one value throughout a region."""

    base: Law
    value: float
    region: Region

    def recipe(self) -> Recipe:
        return planted(self.base.recipe(), self.value, self.region)

    def source(self) -> str:
        spans = (str(r[0] if len(r) == 1 else r) for r in self.region)
        value = literal(self.value)
        return f"planted({self.base.source()}, {value}, at=[{', '.join(spans)}])"

    def resized(self, shape: Shape) -> Law | None:
        return self if shape == self.shape else None


@dataclass(frozen=True)
class Keys(Law):
    """JAX's typed keys. ``dtype`` is their algorithm, and each has so many 32-bit ``words``."""

    words: int

    def recipe(self) -> Recipe:
        def draw(rng: np.random.Generator) -> Array:
            keys = np.empty(self.shape, [(self.dtype, "uint32", (self.words,))])
            keys[self.dtype] = rng.integers(2**32, size=(*self.shape, self.words))
            return keys

        return drawn(draw)

    def source(self) -> str:
        bits = f"rng.integers(2**32, size={(*self.shape, self.words)}, dtype='uint32')"
        return (
            f"drawn(lambda rng: jax.random.wrap_key_data({bits}, impl={self.dtype!r}))"
        )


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
        text = literal(array.tolist())
        if self.dtype in ("float64", "int64", "bool", "complex128"):
            return text
        flat = f"rng.choice([{text}], 1)[0, ...]"  # an array, with no import of numpy
        return f"drawn(lambda rng: {flat}.astype({self.dtype!r}))"

    def resized(self, shape: Shape) -> Law | None:
        if shape == self.shape:
            return self
        if self.totals:
            is_list = len(shape) == 1 and shape[0] > 1
            return self.segmented(shape[0], max(self.totals)) if is_list else None
        if 0 in self.shape or math.prod(shape) > max(_MOST_VALUES, len(self.data)):
            return None
        array = self._tiled(shape, np.random.default_rng(0))
        for name, axis in sorted(self.traits):
            if name in ("rising", "falling") and -axis <= array.ndim:
                array = np.sort(array, axis)
                array = np.flip(array, axis) if name == "falling" else array
        # A dimension of size 1 has every trait.
        long = {axis for axis in range(-len(shape), 0) if shape[axis] > 1}
        needed = {trait for trait in self.traits if trait[1] in (0, *long)}
        if array.size > 1 and not needed <= traits_of(array):
            return None
        return replace(self, shape=shape, data=array.tobytes())

    def counts(self) -> Array:
        """The lengths of the segments that values with ``totals`` describe."""
        values = self.recipe().astype(np.int64)
        if not self._is_offsets:
            return values
        return np.diff(values) if values[0] == 0 else np.diff(values, prepend=0)

    def segmented(self, length: int, total: int) -> Verbatim | None:
        """So many counts or offsets, in like proportions, for that total."""
        if len(self.totals) > 1:  # they could be counts or offsets
            return None
        counts = self.counts()
        start = [0] * (self.shape[0] - len(counts))
        shares = spread(np.resize(counts, length - len(start)).tolist(), total)
        if shares is None:
            return None
        new = np.cumsum(start + shares) if self._is_offsets else np.array(shares)
        data = new.astype(self.dtype).tobytes()
        return replace(self, shape=(length,), data=data, totals=frozenset([total]))

    @property
    def _is_offsets(self) -> bool:
        return ("rising", -1) in self.traits and self.recipe()[-1] in self.totals

    def _tiled(self, shape: Shape, rng: np.random.Generator) -> Array:
        def draw() -> Array:
            array: Array = realise(self.origin, False, rng)
            extra = array.ndim - len(shape)
            return np.asarray(array[(0,) * extra + (None,) * -extra])

        block = draw().shape
        counts = [-(-size // have) for size, have in zip(shape, block)]
        tiles = [draw() for _ in range(min(math.prod(counts), _MOST_DRAWS))]
        picks = rng.permutation(math.prod(counts)).reshape(counts) % len(tiles)
        pairs = [
            axis + offset for axis in range(len(shape)) for offset in (0, len(shape))
        ]
        laid = np.stack(tiles)[picks].transpose(pairs)
        whole = laid.reshape([count * have for count, have in zip(counts, block)])
        return np.asarray(whole[tuple(map(slice, shape))])


def spread(counts: Sequence[int], total: int) -> list[int] | None:
    """Counts in like proportions that add up to ``total``. Only a 0 becomes a 0."""
    least = [min(count, 1) for count in counts]
    if min(counts) < 0 or not 0 < sum(least) <= total:
        return None
    spare = total - sum(least)
    edges = [spare * edge // sum(counts) for edge in itertools.accumulate([0, *counts])]
    return [one + b - a for one, (a, b) in zip(least, itertools.pairwise(edges))]
