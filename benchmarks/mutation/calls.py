"""Many calls near an op's samples, to tell a harmful mutant from a harmless one.

Unlike the variations of ``verify --explore``, these do not keep what the samples share, since
that is what is in question. The unchanged rule and the kernel decide which are valid.
"""

from __future__ import annotations

import contextlib
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.signature import Arg
from spmd.op import Op
from spmd.simulator.data import as_list
from spmd.simulator.ground_truth import draw_blind
from spmd.simulator.sample import Sample
from spmd.verify import bools, call, floats, ints

CALLS = 300  # for each op
ATTEMPTS = 1200
_SIZES = (1, 1, 2, 3, 4, 5, 6, 8)
_LARGEST = 600  # elements of a tensor
_MESH = Mesh((2,))


class Tensor(NamedTuple):
    """``like`` is the array of a sample, whose range of values a new shape keeps."""

    shape: tuple[int, ...]
    like: Any

    def recipe(self) -> Any:
        like = self.like
        if like.shape == self.shape:
            return like
        if like.dtype == bool:
            return bools(*self.shape)
        finite = like[np.isfinite(like)].real
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        if like.dtype.kind in "iu":
            return ints(*self.shape, low=low, high=int(high) + 1, dtype=like.dtype.name)
        return floats(*self.shape, low=low, high=high, dtype=like.dtype.name)


def root(sample: Sample) -> Sample:
    """The forward op's sample, from which a gradient's is derived."""
    return root(sample.forward) if sample.forward else sample


def with_call(sample: Sample, values: Sequence[Any]) -> Sample:
    forward = sample.forward and with_call(sample.forward, values)
    return replace(sample, call=call(*_each(values, Tensor.recipe)), forward=forward)


def nearby(samples: Sequence[Sample], words: Sequence[str]) -> list[tuple[int, Any]]:
    """The values of new calls, each with the number of the sample that it came from."""
    op, rng = samples[0].op, random.Random(samples[0].op.name)
    found = [(n, _values(sample)) for n, sample in enumerate(samples)]
    seen = {repr(_each(values, lambda t: t.shape)) for _, values in found}
    mover = _Mover(op, [values for _, values in found], words, rng)
    for _ in range(ATTEMPTS):
        number, values = rng.choice(
            found if rng.random() < 0.6 else found[: len(samples)]
        )
        for _ in range(rng.choice((1, 1, 2, 3))):
            values = mover.move(values)
        if (key := repr(_each(values, lambda t: t.shape))) not in seen:
            seen.add(key)
            with contextlib.suppress(SpmdError):
                op.bind(_each(values, lambda t: TensorSpec(t.shape, _MESH)))
                found.append((number, values))
    new = found[len(samples) :]
    return rng.sample(new, min(len(new), CALLS))


def _values(sample: Sample) -> list[Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(convert, value))
        return Tensor(value.shape, value) if isinstance(value, np.ndarray) else value

    return list(map(convert, draw_blind(sample, [0]).values))


def _each(values: Sequence[Any], change: Callable[[Tensor], Any]) -> list[Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return _each(value, change)
        return change(value) if isinstance(value, Tensor) else value

    return list(map(changed, values))


class _Mover:
    """``words`` are the strings that an attribute may be given."""

    def __init__(
        self, op: Op, examples: list[Any], words: Sequence[str], rng: random.Random
    ) -> None:
        self.args, self.examples = op.signature.args, examples
        self.words, self.rng = words, rng
        read = [position for _, position in op.bound[1].attributes]
        self.varied = read + [i for i, arg in enumerate(self.args) if arg.optional]

    def move(self, values: list[Any]) -> list[Any]:
        rng, values = self.rng, list(values)
        if not self.varied or rng.random() < 0.35:
            return self._reshape(values)
        at = rng.choice(self.varied)
        if rng.random() < 0.3:
            values[at] = rng.choice(self.examples)[at]
        elif self.args[at].type != "Tensor":
            values[at] = self._attribute(self.args[at], values[at], values)
        elif values[at] is None and not self.args[at].is_list:
            tensors: list[Any] = [v for v in values if isinstance(v, Tensor)]
            values[at] = rng.choice(tensors or [None])
        else:
            values[at] = None
        return values

    def _attribute(self, arg: Arg, value: Any, values: list[Any]) -> Any:
        rng = self.rng
        if not arg.is_list:
            return self._element(arg.type, value)
        items, new = list(value), self._element(arg.type, rng.choice([*value, 1]))
        at = rng.randrange(len(items) or 1)
        lists = [v for a, v in zip(self.args, values) if a[1:3] == arg[1:3]]
        changed = [*items[:at], new, *items[at + 1 :]]
        shorter, same = items[:at] + items[at + 1 :], [new] * (len(items) or 2)
        others = rng.choice(lists), rng.sample(items, len(items))
        return tuple(
            rng.choice([changed, changed, same, shorter, [*items, new], *others])
        )

    def _element(self, type_: str, value: Any) -> Any:
        if type_ == "bool":
            return not value
        if type_ == "str":
            return self.rng.choice(
                [word for word in self.words if word.isupper() == value.isupper()]
                or [value]
            )
        if type_ == "DataType":
            return self.rng.choice(["float32", "float64", "int64", "bool"])
        if type_ == "int" or (type_ == "Scalar" and type(value) is int):
            return self.rng.choice([-2, -1, 0, 0, 1, 1, 2, 2, 3, 4, value + 1])
        return self.rng.choice([0.0, 0.5, 1.0, 2.0, 3.0])

    def _reshape(self, values: list[Any]) -> list[Any]:
        rng = self.rng
        tensors = [
            t
            for v in values
            for t in ([v] if isinstance(v, Tensor) else as_list(v))
            if isinstance(t, Tensor)
        ]
        one = rng.choice(tensors)
        at, new = rng.randrange(len(one.shape) or 1), rng.choice(_SIZES)
        old = one.shape[at : at + 1]
        edits: list[Callable[[tuple[int, ...]], tuple[int, ...]]] = [
            lambda shape: tuple(new if (n,) == old else n for n in shape),
            lambda shape: tuple(new if (n,) == old else n for n in shape),
            lambda shape: (*shape[:at], new, *shape[at + 1 :]),
            lambda shape: (*shape[:at], new, *shape[at:]),
            lambda shape: shape[:at] + shape[at + 1 :],
        ]
        edit, scope = rng.choice(edits), rng.choice(("all", "all", "rank", "one"))

        def changed(tensor: Tensor) -> Tensor:
            is_alike = scope == "rank" and len(tensor.shape) == len(one.shape)
            shape = edit(tensor.shape)
            is_meant = scope == "all" or is_alike or tensor is one
            is_small = math.prod(shape) <= _LARGEST
            return tensor._replace(shape=shape) if is_meant and is_small else tensor

        return _each(values, changed)
