"""Random numbers where each device is a process: seed the shards, and notice other draws."""

from __future__ import annotations

import contextlib
import pickle
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.mesh import Coordinate
from .captured import CapturedState
from .plan import Plan
from .probes import Probes

SEEDS = 2**62
_GOLDEN = (
    0x9E3779B97F4A7C15  # odd, so shards differ in the low bits that some seeds keep
)


def needs_shared_draw(plan: Plan) -> bool:
    """Whether some devices must draw alike, however their own generators were seeded."""
    sizes = enumerate(plan.call.mesh.shape)
    return any(size > 1 and axis not in plan.random_axes for axis, size in sizes)


def shard_index(plan: Plan, coordinate: Coordinate) -> int:
    index = 0
    for axis in plan.random_axes:
        index = index * plan.call.mesh.shape[axis] + coordinate[axis]
    return index


def shard_seed(draw: int, index: int) -> int:
    return (draw + index * _GOLDEN) % SEEDS


@contextlib.contextmanager
def preserved(generators: Sequence[Any]) -> Iterator[None]:
    states = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states):
            generator.set_state(state)


@contextlib.contextmanager
def seeded(
    probes: Probes, generators: Sequence[Any], plan: Plan, mesh: Any, index: int
) -> Iterator[None]:
    """Seed the generators for one shard.

    The seed comes from one draw of the program's stream, so recomputation repeats it.
    """
    draw = probes.draw(generators[0])
    if needs_shared_draw(plan):
        (draw,), *_ = probes.exchange(mesh, [draw])
    with preserved(generators):
        for generator in generators:
            generator.manual_seed(shard_seed(draw, index))
        yield


def were_in_step(probes: Probes, mesh: Any, drawn: Sequence[tuple[Any, Any]]) -> bool:
    """Whether these generators had these states on every rank."""
    with preserved([generator for generator, _ in drawn]):
        for generator, state in drawn:
            generator.set_state(state)
        draws = sum(probes.draw(generator) for generator, _ in drawn) % SEEDS
    return all(theirs == [draws] for theirs in probes.exchange(mesh, [draws]))


class OtherGenerators:
    """The generators that a kernel captures, and Python's and numpy's, as they are now."""

    def __init__(self, probes: Probes, captured: CapturedState, own: Sequence[Any]):
        self._probes = probes
        native = [g for g in captured.find(probes.is_generator) if g not in own]
        self._native = [(generator, generator.get_state()) for generator in native]
        self._host = captured.find(_is_host_generator)
        # Other threads draw from the global ones, so they count only if the code names them.
        if "random" in captured.names:
            self._host += [random, np.random]
        self._states = list(map(_host_state, self._host))

    def have_drawn(self) -> bool:
        now = list(map(_host_state, self._host))
        return pickle.dumps(now) != pickle.dumps(self._states) or any(
            self._probes.has_drawn(*pair) for pair in self._native
        )

    def restore(self) -> None:
        for generator, state in self._native:
            generator.set_state(state)
        for generator, state in zip(self._host, self._states):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = state
            elif hasattr(generator, "setstate"):
                generator.setstate(state)
            else:
                generator.set_state(state)


def _is_host_generator(value: Any) -> bool:
    kinds = random.Random, np.random.RandomState, np.random.Generator
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def _host_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return (
        generator.getstate()
        if hasattr(generator, "getstate")
        else generator.get_state()
    )
