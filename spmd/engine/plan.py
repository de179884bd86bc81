"""Every sound way to run a call, before its sizes and its mesh are known."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..mesh import Axes
from ..spec import Placement
from . import forward, gradient
from .described import Described
from .layout import Dims, Layout
from .sizes import Broadcasts

# (mesh dimension, index of a strategy) pairs. Mesh dimensions left out replicate, and of
# two that shard one factor the earlier is the major one.
Choice = tuple[tuple[int, int], ...]


class Plan:
    """``inputs`` and ``outputs`` give a factor per dimension of the call's tensors."""

    def __init__(self, layout: Layout, broadcasts: Broadcasts) -> None:
        op = Described(layout, broadcasts)
        direction = gradient if layout.is_gradient else forward
        self.layout = layout
        self.inputs = tuple(op.terms[use.key] for use in layout.arguments)
        self.outputs = tuple(op.terms[use.key] for use in layout.results)
        self.strategies = tuple(dict.fromkeys(direction.strategies(op)))
        self.splits = {
            s.factor: n for n, s in enumerate(self.strategies) if s.factor is not None
        }
        self.unread: tuple[bool, ...] = direction.unread(op)
        form, labels = layout.form, list(enumerate(layout.labels))
        # An average of averages needs equal pieces, and nothing has no maximum.
        self.even = {
            f for f, label in labels if label in form.even or op.reduction(f) == "avg"
        }
        self.nonempty = {
            f
            for f, label in labels
            if label in form.nonempty or op.reduction(f) in ("max", "min")
        }


class Arrangement(NamedTuple):
    """A choice worked out. ``axes`` holds the mesh dimensions of each sharded factor."""

    axes: Mapping[int, Axes]
    inputs: tuple[Placement, ...]
    outputs: tuple[Placement, ...]
    depends_on_sizes: bool


@functools.lru_cache(maxsize=16384)
def arrange(plan: Plan, choice: Choice) -> Arrangement | None:
    """None where the choice would leave reductions pending that do not commute."""
    chosen = [(axis, plan.strategies[index]) for axis, index in choice]
    axes: dict[int, Axes] = {}
    for axis, strategy in chosen:
        if strategy.factor is not None:
            axes[strategy.factor] = (*axes.get(strategy.factor, ()), axis)
    for compound, parts in plan.layout.compounds.items():
        if not axes.keys().isdisjoint(parts):
            axes[compound] = tuple(a for part in parts for a in axes.get(part, ()))
    chosen.sort(key=lambda pair: pair[0])
    inputs = _place(plan.inputs, axes, [(a, s.inputs) for a, s in chosen])
    outputs = _place(plan.outputs, axes, [(a, s.outputs) for a, s in chosen])
    if any(placement.mixes_kinds() for placement in (*inputs, *outputs)):
        return None
    fussy = plan.even | plan.nonempty | plan.layout.compounds.keys()
    return Arrangement(axes, inputs, outputs, not fussy.isdisjoint(axes))


def _place(
    terms: Sequence[Dims],
    axes: Mapping[int, Axes],
    pending: Sequence[tuple[int, Sequence[str | None]]],
) -> tuple[Placement, ...]:
    return tuple(
        Placement(
            tuple([axes.get(factor, ()) for factor in dims]),
            tuple([(axis, kind) for axis, kinds in pending if (kind := kinds[i])]),
        )
        for i, dims in enumerate(terms)
    )


plan_for = functools.lru_cache(maxsize=4096)(Plan)
