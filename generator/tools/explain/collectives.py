"""Name the steps that take a tensor from one placement to another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from spmd import TensorSpec
from spmd.engine import received


class ReshardStep(NamedTuple):
    """``elements`` is what a device receives, and None for a step that is local."""

    name: str
    elements: float | None = None


def steps(given: TensorSpec, wanted: TensorSpec) -> list[ReshardStep]:
    """The steps, whose sizes add up to the measure by which the policy chose ``wanted``."""
    mesh = given.mesh

    def over(name: str, axes: Iterable[int]) -> str:
        # Along a mesh dimension of size 1 there is nobody to talk to.
        real = sorted(axis for axis in axes if mesh.shape[axis] > 1)
        names = [mesh.names[axis] if mesh.names else str(axis) for axis in real]
        return f"{name} over {'+'.join(names)}" if real else ""

    before, after = (set().union(*tensor.dims) for tensor in (given, wanted))
    moved = before - _unmoved(given, wanted)
    settled = {a for a, kind in given.partial.items() if wanted.partial.get(a) != kind}
    begun = {a for a, kind in wanted.partial.items() if given.partial.get(a) != kind}
    scattered = {axis: given.partial[axis] for axis in settled & after}

    exchange = [over("all-gather", moved - after), over("all-to-all", moved & after)]
    exchanging = received(given.with_placement(given.dims), wanted)
    unreduced = received(given.with_placement(given.dims, scattered), wanted)
    found = [
        ReshardStep(over("reduce-scatter", scattered), unreduced - exchanging),
        ReshardStep(
            over("all-reduce", settled - after), received(given, wanted) - unreduced
        ),
        ReshardStep(" and ".join(filter(None, exchange)), exchanging),
        ReshardStep(over("slice", after - before - settled)),
        ReshardStep(over("make partial", begun)),
    ]
    return [step for step in found if step.name]


def _unmoved(given: TensorSpec, wanted: TensorSpec) -> set[int]:
    """Mesh dimensions that cut the same tensor dimension, after the same major ones."""
    return {
        axis
        for old, new in zip(given.dims, wanted.dims)
        for count, axis in enumerate(old, 1)
        if old[:count] == new[:count]
    }
