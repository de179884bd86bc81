"""Every sound way to run a call, before its sizes and its mesh are known."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.mesh import Axes
from ..core.spec import Placement
from . import forward, gradient
from .described import Described, Strategy
from .exchange_table import ExchangeScope, ExchangeTable
from .factors import Dims, FactorMap
from .sizes import Broadcasts, getter

# (mesh dimension, index of a strategy) pairs. Mesh dimensions left out replicate, and of
# two that shard one factor the earlier is the major one.
Choice = tuple[tuple[int, int], ...]


class StrategyTable:
    """A call's strategies. ``inputs`` and ``outputs`` give a factor per tensor dimension."""

    def __init__(
        self,
        factor_map: FactorMap,
        broadcasts: Broadcasts,
        scope: ExchangeScope | None = None,
    ) -> None:
        op = Described(factor_map, broadcasts)
        direction = gradient if factor_map.is_gradient else forward
        self.factor_map = factor_map
        self.inputs = tuple(op.terms[use.key] for use in factor_map.arguments)
        self.outputs = tuple(op.terms[use.key] for use in factor_map.results)
        self.output_shapes = tuple(map(getter, self.outputs))
        self.strategies = tuple(dict.fromkeys(direction.strategies(op)))
        # With a scope, the strategies that need an exchange are among the others.
        self.exchanges = None
        if (
            scope
            and not factor_map.is_gradient
            and (table := ExchangeTable(op, scope)).factors
        ):
            self.exchanges = table
            kept = [s for s in self.strategies if s.factor not in table.factors]
            self.strategies = (
                *kept,
                *(Strategy.of(f, None, (), ()) for f in table.factors),
            )
        self.splits = {
            s.factor: n for n, s in enumerate(self.strategies) if s.factor is not None
        }
        self.unread: tuple[bool, ...] = direction.unread(op)
        # In a gradient's body, ``mutates`` speaks of the forward op.
        mutates = () if factor_map.is_gradient else factor_map.named.mutates
        self.written = tuple(
            i
            for i, use in enumerate(factor_map.arguments)
            if use.key.position in mutates
        )
        # Each device's kernel wrote its own state, so no collective can move one.
        self.pinned = [
            i
            for i, dims in enumerate(self.inputs)
            if dims and dims[0] in factor_map.states
        ]
        parsed, labels = factor_map.parsed, list(enumerate(factor_map.labels))
        # An average of averages needs equal pieces, and an empty piece has no maximum.
        self.even = {
            f for f, label in labels if label in parsed.even or op.reduction(f) == "avg"
        }
        self.nonempty = {
            f
            for f, label in labels
            if label in parsed.nonempty or op.reduction(f) in ("max", "min")
        }
        self.unordered = {f for f, label in labels if label in parsed.unordered}
        self.random = {f for f, label in labels if label in (parsed.random or ())}
        for compound in self.exchanges.slices if self.exchanges else ():
            if self.random.issuperset(factor_map.compounds[compound]):
                self.random.add(compound)


class MeshStrategy(NamedTuple):
    """A choice worked out. ``axes`` holds the mesh dimensions of each sharded factor."""

    axes: Mapping[int, Axes]
    inputs: tuple[Placement, ...]
    outputs: tuple[Placement, ...]
    depends_on_sizes: bool


@functools.lru_cache(maxsize=16384)
def combine(table: StrategyTable, choice: Choice) -> MeshStrategy | None:
    """The placements of a choice, or None if it leaves reductions that do not commute."""
    chosen = [(axis, table.strategies[index]) for axis, index in choice]
    axes: dict[int, Axes] = {}
    for axis, strategy in chosen:
        if strategy.factor is not None:
            axes[strategy.factor] = (*axes.get(strategy.factor, ()), axis)
    for compound, parts in table.factor_map.made_of.items():
        if not axes.keys().isdisjoint(parts):
            if compound in axes:  # a group slice cuts it as a whole
                return None
            axes[compound] = tuple(a for part in parts for a in axes.get(part, ()))
    exchanged = table.exchanges.factors if table.exchanges else []
    for factor, (output, _) in table.exchanges.halos.items() if table.exchanges else ():
        if factor in axes:
            axes[output] = axes[factor]
    chosen.sort(key=lambda pair: pair[0])
    inputs = _place(
        table.inputs, axes, [(a, s.kind, s.partial_inputs) for a, s in chosen]
    )
    outputs = _place(
        table.outputs, axes, [(a, s.kind, s.partial_outputs) for a, s in chosen]
    )
    if any(placement.mixes_kinds() for placement in (*inputs, *outputs)):
        return None
    fussy = table.even | table.nonempty | {*table.factor_map.compounds, *exchanged}
    return MeshStrategy(
        axes, inputs, outputs, bool(table.pinned) or not fussy.isdisjoint(axes)
    )


def _place(
    terms: Sequence[Dims],
    axes: Mapping[int, Axes],
    partials: Sequence[tuple[int, str | None, frozenset[int]]],
) -> tuple[Placement, ...]:
    return tuple(
        Placement(
            tuple([axes.get(factor, ()) for factor in dims]),
            tuple(
                [(axis, kind) for axis, kind, held in partials if kind and i in held]
            ),
        )
        for i, dims in enumerate(terms)
    )


table_for = functools.lru_cache(maxsize=4096)(StrategyTable)
