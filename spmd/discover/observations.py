"""What the kernel makes of whole calls."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.spec import Shape
from ..simulator.data import Array, as_list
from ..variations import KernelProbe, Variant

_NO_LUCK = 12  # elements that a random kernel would hardly give twice
_LARGEST_OUTPUT = 400_000


class Observation:
    """A valid call. Its operands are its tensor arguments and then its outputs.

    Each operand is a list of arrays: one, none if it is absent, or a list's elements.
    """

    def __init__(
        self, variant: Variant, values: list[Any], outputs: list[Any], seed: int
    ) -> None:
        args = variant.op.signature.args
        self.variant = variant
        self.values = values
        self.seed = seed
        self.positions = [i for i, arg in enumerate(args) if arg.type == "Tensor"]
        self.inputs: list[list[Array]] = [as_list(values[i]) for i in self.positions]
        self.outputs: list[list[Array]] = list(map(present, outputs))
        self.shapes: list[list[Shape]] = [
            [array.shape for array in operand] for operand in self.inputs + self.outputs
        ]
        self.is_random = False
        self.memo: dict[Any, Any] = {}  # of whatever has been tried on it

    @functools.cached_property
    def is_telling(self) -> bool:
        """Whether a wrong strategy could show: any gives zeros from zeros."""
        for array in (array for operand in self.outputs for array in operand):
            values = np.unique(array[np.isfinite(array)])
            if values.size > 1 or (array.size == 1 and values.any()):
                return True
        return False

    def with_inputs(self, inputs: Sequence[Sequence[Array]]) -> list[Any]:
        values = list(self.values)
        for position, arrays in zip(self.positions, inputs):
            if arrays:
                is_list = isinstance(values[position], list)
                values[position] = list(arrays) if is_list else arrays[0]
        return values


class Observer:
    """Runs each call that it is asked about, and keeps what it sees."""

    def __init__(self, run: KernelProbe) -> None:
        self.run = run
        self.seen: dict[Variant, Observation] = {}
        self.rejected: list[Variant] = []
        # The settings under which the kernel repeats itself.
        self._steady: set[object] = set()

    def accepts(self, variant: Variant) -> bool:
        if variant not in self.seen:
            found = self._observe(variant)
            if found is None:
                self.rejected.append(variant)
                return False
            self.seen[variant] = found
        return True

    def _observe(self, variant: Variant) -> Observation | None:
        seed = len(self.seen)
        values = variant.draw(np.random.default_rng(seed))
        runs = self.run(values, values)
        if runs is None:
            return None
        found = Observation(variant, values, runs[0], seed)
        arrays = [array for operand in found.outputs for array in operand]
        if not 0 < sum(array.size for array in arrays) <= _LARGEST_OUTPUT:
            return None
        again = [a for entry in runs[1] for a in present(entry)]
        found.is_random = len(again) != len(arrays) or not all(
            map(_same, arrays, again)
        )
        pairs = zip(variant.op.signature.args, variant.values)
        settings = tuple(v is None if a.type == "Tensor" else v for a, v in pairs)
        if not found.is_random and sum(array.size for array in arrays) >= _NO_LUCK:
            self._steady.add(settings)
        # No attribute makes it random, so it reads past a tensor's end: the call is invalid.
        return None if found.is_random and settings in self._steady else found


def present(entry: Any) -> list[Array]:
    return [array for array in as_list(entry) if array is not None]


def is_inexact(array: Array) -> bool:
    return array.dtype.kind not in "biu"


def _same(one: Array, other: Array) -> bool:
    """Threads may add in another order from run to run."""
    if one.shape != other.shape:
        return False
    if one.tobytes() == other.tobytes():
        return True
    with np.errstate(all="ignore"):
        one, other = one.astype(complex), other.astype(complex)
        return bool(np.allclose(one, other, 1e-5, 0, equal_nan=True))
