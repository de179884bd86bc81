"""Name the steps that take a tensor from one placement to another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from spmd import Mesh, TensorSpec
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
        return f"{name} over {axis_names(mesh, real)}" if real else ""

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


def change(given: TensorSpec, wanted: TensorSpec) -> str:
    """The steps from one placement to the other, each with what a device receives."""
    per = " per unit of unknown size" if -1 in given.shape else ""
    told = [
        f"{name} (local)" if size is None else f"{name} ({amount(size)}{per})"
        for name, size in steps(given, wanted)
    ]
    return ", ".join(told) or "none"


def amount(elements: float) -> str:
    number = f"{elements:,.2f}".rstrip("0").rstrip(".")
    if 0 < elements < 1:
        number = f"{elements:.2g}"
    return "1 element" if number == "1" else f"{number} elements"


def axis_names(mesh: Mesh, axes: Iterable[int]) -> str:
    """``dp+tp``"""
    return "+".join(mesh.names[axis] if mesh.names else str(axis) for axis in axes)


def _unmoved(given: TensorSpec, wanted: TensorSpec) -> set[int]:
    """Mesh dimensions that cut the same tensor dimension, after the same major ones."""
    return {
        axis
        for old, new in zip(given.dims, wanted.dims)
        for count, axis in enumerate(old, 1)
        if old[:count] == new[:count]
    }
