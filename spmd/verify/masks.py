"""Try each merge with one shard wholly masked, which random data all but never do.

There a kernel's mean is 0/0 and its maximum is -inf, and a fold must still give the whole's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.operands import leaves
from ..core.result import Result
from ..simulator.case import Case
from ..simulator.data import Array, Recipe, is_finite, is_inexact
from ..simulator.errors import BrokenSamples
from ..simulator.ground_truth import altered, origins
from ..simulator.layout import Layout, index_of
from ..simulator.recombination import Mismatch
from ..simulator.sample import Sample
from ..simulator.simulation import Simulation
from ..simulator.validation import partition_of, validate

_IGNORED_LABELS = (
    -100,
    -1,
    0,
)  # the usual ones, for a kernel that has no attribute for it


class Masking(NamedTuple):
    """Set the first device's shard of the array ``number`` to ``value``."""

    sample: Sample
    case: Case
    answer: Result
    number: int
    value: Any

    def __str__(self) -> str:
        return f"with {self.value} in all of the first shard of {self.case.label(self.number)}"


def maskings(sample: Sample, case: Case, answer: Result) -> Iterator[Masking]:
    if (
        case.forward
        or not partition_of(Simulation(sample, case), answer).exchanges.merges
    ):
        return
    attributes = [value for value in case.values if type(value) is int]
    inputs = zip(leaves(answer.inputs), case.arrays, origins(sample))
    for number, (spec, array, origin) in enumerate(inputs):
        for value in _masks(array, origin, attributes) if any(spec.dims) else ():
            yield Masking(sample, case, answer, number, value)


def mismatch_when_masked(masking: Masking) -> tuple[Mismatch, Case] | None:
    """Work for a worker. None too if the kernel does not take such data."""
    sample, case, answer, number, value = masking
    spec, numbers = leaves(answer.inputs)[number], iter(range(len(case.arrays)))
    bounds, _ = Layout.of(spec).parts[(0,) * spec.mesh.ndim]

    def mask(array: Array, _: object) -> Array:
        if next(numbers) == number:
            array = array.copy()
            array[index_of(bounds)] = value
        return array

    try:
        # It is not called altered, since a NaN in place of a number must count.
        masked = altered(sample, replace(case, note=""), mask, "")
    except BrokenSamples:
        return None
    simulation = Simulation(sample, masked)
    if not all(is_finite(output.whole) for output in simulation.outputs):
        return None
    mismatch = validate(simulation, answer)
    if mismatch is None:
        return None
    remedy = (
        "On a shard that is wholly masked, a log-sum-exp must be -inf and a count 0"
    )
    return mismatch._replace(cause=f"{mismatch.cause}. {remedy}"), masked


def _masks(array: Array, origin: Any, attributes: list[int]) -> list[Any]:
    """The values that may mask an element. A stated range of floats is the kernel's domain."""
    bounds = origin.bounds if isinstance(origin, Recipe) else None
    if array.dtype == bool:
        return [False, True]
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        # Any other negative label might index out of bounds.
        usual = [n for n in _IGNORED_LABELS if n == -100 or bounds and bounds[0] <= n]
        fitting = (n for n in (*attributes, *usual) if limits.min <= n <= limits.max)
        return list(dict.fromkeys(fitting))
    if isinstance(origin, Recipe) and origin.is_open:
        return [-np.inf, 0.0]
    if bounds is not None:
        return [0.0] if bounds[0] <= 0 <= bounds[1] else []
    return [
        value
        for value in (-np.inf, 0.0)
        if is_inexact(array) and (array == value).any()
    ]
