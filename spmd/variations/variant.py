"""One call of an op, in a form that can be changed, compared and printed."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.literals import literal
from ..core.mesh import Mesh
from ..core.signature import python_name
from ..core.spec import TensorSpec
from ..op import Op
from ..simulator.data import realise
from ..simulator.sample import Call
from .laws import Distinct, Ints, Law, Verbatim, spread


class Spot(NamedTuple):
    """Where a call holds an integer: a tensor's size, or an attribute if ``dim`` is None."""

    position: int
    element: int | None = None
    dim: int | None = None


@dataclass(frozen=True)
class Variant:
    """``values`` are all the op's arguments. ``axes`` are the positions of those that name
    dimensions."""

    values: tuple[Any, ...]
    op: Op = field(compare=False, repr=False)
    axes: frozenset[int] = field(compare=False, repr=False)

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self.values)

    @functools.cached_property
    def tensors(self) -> dict[Spot, Law]:
        return {s: item for s, item in self._items() if isinstance(item, Law)}

    @functools.cached_property
    def numbers(self) -> dict[Spot, int]:
        """Every size, and every integer among the attributes that is no axis."""
        found = {
            spot._replace(dim=dim): size
            for spot, tensor in self.tensors.items()
            for dim, size in enumerate(tensor.shape)
        }
        for spot, item in self._items():
            if type(item) is int and spot.position not in self.axes:
                found[spot] = item
        return found

    @functools.cached_property
    def ties(self) -> list[list[Spot]]:
        """The spots that hold each size, attributes among them."""
        by_value = defaultdict(list)
        for spot, number in self.numbers.items():
            if spot.dim is not None or number > 1:
                by_value[number].append(spot)
        return list(by_value.values())

    @property
    def rank(self) -> int:
        return max((len(tensor.shape) for tensor in self.tensors.values()), default=0)

    @property
    def elements(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.tensors.values())

    @property
    def outline(self) -> tuple[Any, ...]:
        """All that a rule sees of the call: its shapes and attributes."""
        return tuple(
            (s, i.shape if isinstance(i, Law) else i) for s, i in self._items()
        )

    def with_items(self, items: Mapping[Spot, Any]) -> Variant:
        values = list(self.values)
        for (position, element, _), item in items.items():
            if element is not None:
                old = values[position]
                item = (*old[:element], item, *old[element + 1 :])
            values[position] = item
        return replace(self, values=tuple(values))

    def with_value(self, position: int, value: Any) -> Variant:
        return self.with_items({Spot(position): value})

    def with_shapes(self, shapes: Mapping[Spot, Sequence[int]]) -> Variant | None:
        """None if some tensor's values cannot take its shape."""
        resized = {s: self.tensors[s].resized(tuple(new)) for s, new in shapes.items()}
        return None if None in resized.values() else self.with_items(resized)

    def with_numbers(self, numbers: Mapping[Spot, int]) -> Variant | None:
        """Indices stay under the size that bounded them."""
        shapes: dict[Spot, list[int]] = {}
        for spot, number in numbers.items():
            if spot.dim is not None:
                if number < 1:
                    return None
                owner = spot._replace(dim=None)
                shape = shapes.setdefault(owner, list(self.tensors[owner].shape))
                shape[spot.dim] = number
        changed = self.with_shapes(shapes)
        if changed is None:
            return None
        items: dict[Spot, Any] = {s: n for s, n in numbers.items() if s.dim is None}
        for owner, tensor in changed.tensors.items():
            old = self.tensors[owner]
            if isinstance(tensor, Verbatim):
                total = self._follower(max(tensor.totals, default=-1), numbers)
                if total is not None:
                    items[owner] = tensor.segmented(tensor.shape[0], total)
            if isinstance(tensor, (Ints, Distinct)) and old.high == tensor.high:  # type: ignore[attr-defined]
                items[owner] = replace(tensor, high=self._bound(owner, tensor, numbers))
        return None if None in items.values() else changed.with_items(items)

    def is_possible(self) -> bool:
        """Whether its tensors can be drawn."""
        return bool(self.tensors) and not any(
            (isinstance(t, Distinct) and t.high < t.shape[-1])
            or (isinstance(t, Ints) and t.high <= t.low)
            for t in self.tensors.values()
        )

    def call(self) -> Call:
        return Call(tuple(self._mapped(lambda tensor: tensor.recipe())), {})

    def draw(self, rng: np.random.Generator) -> list[Any]:
        return self._mapped(lambda tensor: realise(tensor.recipe(), False, rng))

    def specs(self, mesh: Mesh) -> list[Any]:
        """The arguments for a rule, all replicated."""
        return self._mapped(lambda tensor: TensorSpec(tensor.shape, mesh))

    def source(self) -> str:
        """``call(floats(4, 6), axis=0)``."""
        words, by_name = [], False
        for arg, value in zip(self.op.signature.args, self.values):
            default = self.op.defaults.get(arg.name, None if arg.optional else ...)
            is_default = type(value) is type(default) and value == default
            by_name = by_name or arg.type != "Tensor" or is_default
            if not is_default:
                words.append(f"{python_name(arg.name)}=" * by_name + spell(value))
        return f"call({', '.join(words)})"

    def _items(self) -> Iterator[tuple[Spot, Any]]:
        for position, value in enumerate(self.values):
            if isinstance(value, tuple):
                yield from ((Spot(position, i), item) for i, item in enumerate(value))
            else:
                yield Spot(position), value

    def _mapped(self, convert: Any) -> list[Any]:
        def one(arg: Any, value: Any) -> Any:
            if arg.type != "Tensor" or value is None:
                return value
            return list(map(convert, value)) if arg.is_list else convert(value)

        return list(map(one, self.op.signature.args, self.values))

    def _follower(self, size: int, new: Mapping[Spot, int]) -> int | None:
        """What ``size`` becomes, if every dimension that has it changes alike."""
        dims = [s for s, n in self.numbers.items() if n == size and s.dim is not None]
        sizes = {new.get(spot, size) for spot in dims}
        return sizes.pop() if len(sizes) == 1 and size not in sizes else None

    def with_sections(self, old: int, new: int) -> Variant | None:
        """Lists of counts that add up to ``old``, or of offsets that end there, for ``new``."""
        items: dict[Spot, Any] = {}
        for position, value in enumerate(self.values):
            is_list = isinstance(value, tuple) and position not in self.axes
            if not is_list or len(value) < 2 or any(type(n) is not int for n in value):
                continue
            if sum(value) == old and value[-1] != old:
                counts = spread(value, new)
                items[Spot(position)] = counts and tuple(counts)
            elif value[-1] in (old, new) and list(value[:-1]) == sorted(value[:-1]):
                edges = itertools.pairwise([0, *value[:-1], old])
                counts = spread([b - a for a, b in edges], new)
                items[Spot(position)] = counts and tuple(itertools.accumulate(counts))
        return self.with_items(items) if items and all(items.values()) else None

    def _bound(
        self, owner: Spot, tensor: Ints | Distinct, new: Mapping[Spot, int]
    ) -> int:
        others = {
            spot: number
            for spot, number in self.numbers.items()
            if spot[:2] != owner[:2] and number >= tensor.high > 2
        }
        if not others or (isinstance(tensor, Ints) and tensor.low < 0):
            return tensor.high
        tightest = min(others.values())
        bound = min(new.get(s, n) for s, n in others.items() if n == tightest)
        return bound if tightest == tensor.high else min(bound, tensor.high)


def spell(value: Any) -> str:
    """An argument as Python."""
    listed = list(value) if isinstance(value, tuple) else value
    return literal(
        listed, lambda law: law.source() if isinstance(law, Law) else repr(law)
    )
