"""What all of an op's examples have in common. A raw kernel takes calls that break it."""

from __future__ import annotations

import enum
import itertools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..simulator.data import as_list
from .laws import Distinct, Ints, Verbatim
from .variant import Variant

_WORD = 8  # a stride or an offset in bytes may have to be a multiple of it

Relation = Callable[[Any, Any], Any]
Quantities = dict[tuple[Hashable, ...], Any]  # the first word of a key is its kind


def _divides(part: Any, whole: Any) -> bool:
    return bool(part > 0 and whole % part == 0)


_AT_MOST = (operator.le, operator.lt)
# That an attribute exceeds a size is not among these: a window or a limit does so in a small
# sample, and in no real call.
_RELATIONS: dict[tuple[str, str], tuple[Relation, ...]] = {
    ("int", "size"): (*_AT_MOST, _divides),
    ("int", "int"): (operator.lt, operator.le),
    ("int", "zero"): (operator.gt, operator.ge),
    ("float", "float"): (operator.lt,),
    ("float", "zero"): (operator.gt, operator.ge, operator.lt),
    ("float", "one"): (operator.lt,),
    ("bound", "size"): (operator.le,),
    ("bound", "int"): (operator.le,),
    ("greatest", "size"): (operator.le,),  # as a length is, which may equal the size
    ("total", "size"): (operator.eq,),
    ("segment", "int"): (operator.le,),
    ("segment", "size"): (operator.le,),
    ("unit", "int"): (_divides,),
    ("shape", "shape"): (operator.eq,),
    ("length", "length"): (operator.eq,),
    ("length", "rank"): (operator.eq,),
    ("rank", "zero"): (operator.gt,),
    ("axis", "axis"): (operator.ne,),
    ("axis", "rank"): (operator.lt,),
    ("axis", "zero"): (operator.ge,),
}
# One example cannot tell these from an accident, as when a matrix is square.
_IF_REPEATED = {("size", "size"), ("rank", "rank"), ("dtype", "dtype")}
# These may be the op's requirements, or accidents that keep a threshold from being crossed.
_DOUBTFUL = {("int", "size"), ("int", "int"), ("bound", "int"), ("shape", "shape")}
_DOUBTFUL |= {("segment", "size"), ("unit", "int")}


class Standing(enum.Enum):
    """Whether a call keeps the invariants. A doubtful one breaks only possible accidents."""

    KEPT = enum.auto()
    DOUBTFUL = enum.auto()
    BROKEN = enum.auto()


class Invariants:
    """Relations between sizes, attributes and the range of indices."""

    def __init__(self, examples: Sequence[Variant]) -> None:
        rows = list(map(_quantities, examples))
        keys = dict.fromkeys(key for row in rows for key in row)
        self._relations = []
        for left, right in itertools.permutations(keys, 2):
            kinds: Any = left[0], right[0]
            if kinds not in _RELATIONS and kinds not in _IF_REPEATED:
                continue
            pairs = {(r[left], r[right]) for r in rows if left in r and right in r}
            relations = _RELATIONS.get(kinds, (operator.eq,) * (len(pairs) > 1))
            if kinds[0] == kinds[1] == "int" and all(a == b for a, b in pairs):
                continue  # two defaults of 0 or 1 say nothing of each other
            if kinds == ("int", "size") and all(a < 2 for a, _ in pairs):
                relations = _AT_MOST
            if kinds == ("unit", "int") and not any(b for _, b in pairs):
                continue  # every number divides 0
            for holds in relations:
                if pairs and all(holds(*pair) for pair in pairs):
                    self._relations.append((left, holds, right))

    def standing(self, variant: Variant) -> Standing:
        row = _quantities(variant)
        found = Standing.KEPT
        for left, holds, right in self._relations:
            if left in row and right in row and not holds(row[left], row[right]):
                if (left[0], right[0]) not in _DOUBTFUL:
                    return Standing.BROKEN
                found = Standing.DOUBTFUL
        return found


def _quantities(variant: Variant) -> Quantities:
    found: Quantities = {("zero",): 0, ("one",): 1, ("unit",): _WORD}
    rank = variant.rank
    for spot, tensor in variant.tensors.items():
        shape = found["shape", spot] = tensor.shape
        found["dtype", spot] = tensor.dtype
        found["rank", spot] = len(shape)
        found.update({("size", spot, d): shape[d] for d in range(-len(shape), 0)})
        for position in variant.axes:
            axis = variant.values[position]
            if type(axis) is int and -len(shape) <= axis < len(shape):
                found["size", spot, "at", position] = shape[axis]
        if isinstance(tensor, (Ints, Distinct)):
            found["bound", spot] = tensor.high
            found["greatest", spot] = tensor.high - 1
        elif isinstance(tensor, Verbatim) and "int" in tensor.dtype:
            if tensor.totals:
                found["total", spot] = max(tensor.totals)
                found["segment", spot] = int(tensor.counts().max())
            else:
                found["greatest", spot] = int(tensor.recipe().max(initial=0))
                found["bound", spot] = found["greatest", spot] + 1
    for position, value in enumerate(variant.values):
        if variant.op.signature.args[position].type == "DataType":
            found["dtype", position] = value
        if isinstance(value, tuple):
            found["length", position] = len(value)
        for index, item in enumerate(as_list(value)):
            if position in variant.axes:
                found["axis", position, index] = item + rank * (item < 0)
            elif type(item) in (int, float):
                found[type(item).__name__, position, index] = item
    return found
