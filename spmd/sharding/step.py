"""A plan as one process carries it out, and what its earlier calls have shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.mesh import Coordinate
from .boundary import Border, Entrance, Exit
from .plan import Plan


@dataclass(slots=True)
class History:
    """The counts and flags are the same on every rank, so all communicate at the same calls."""

    calls: int = 0
    backward_calls: int = 0
    generators: Sequence[Any] = ()  # of the device that the kernel runs on
    has_drawn: bool = False  # on some rank
    is_probed: bool = False  # for draws from a seed of the kernel's own
    # Whether a merge's weights have gradients, once that has been tried.
    has_live_weights: bool | None = None
    # A bit for each output, and then each written input, that some rank differentiates.
    differentiable: int = 0
    # The inputs that a checksum showed to be written, though neither rule nor version did.
    written_unseen: frozenset[int] = frozenset()
    has_unused_input: bool = False  # that no rank gave a gradient
    checked: set[tuple[bool, ...]] = field(default_factory=set)  # by gradients needed


def is_watched(count: int) -> bool:
    """Whether the call of that number gets the checks that are too dear for every call.

    The first alone would not do: a warm-up on zeros writes nothing that shows.
    """
    return count & (count - 1) == 0


@dataclass(slots=True)
class Step:
    """All that can be worked out once, since the rest is paid for at every call."""

    plan: Plan
    mesh: Any
    coordinate: Coordinate
    inputs: list[Border]
    outputs: list[Border]
    attributes: dict[str, Any]
    local_shapes: list[tuple[int, ...]]  # of the kernel's outputs
    moved: frozenset[int]  # the inputs that the kernel gets copies of
    written: tuple[int, ...]  # the inputs that it is declared to write
    tracked: tuple[int, ...]  # the inputs that get gradients
    exchanges: bool  # whether the plan has any
    entrance: Entrance
    exit: Exit | None  # None if only a call shows its outputs' shapes
    history: History
