"""Try one strategy on one call: the simulator cuts it, runs the pieces and recombines them."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ...core.mesh import Coordinate
from ...core.spec import KINDS
from ...simulator.data import Array
from ...simulator.layout import Layout, Partition
from ...simulator.runner import Experiment
from ...simulator.shares import kinds_for
from .observations import CallObserver, Observation

DimIndex = tuple[int, int, int]  # an operand, an element of it, and a dimension
# For each result, the ways in which its devices' values make the whole: SPLIT, SAME or kinds.
Ways = Mapping[int, frozenset[str]]

SPLIT, SAME = "split", "same"
_MOST_AT_ONCE = 64
_MOST_PIECES = 16  # a longer size that is a prime is not cut evenly


class LocalAttribute(NamedTuple):
    """How a device rewrites the attribute at ``position``. An end has a ``start``."""

    position: int
    how: Literal["size", "plus", "minus", "end"]
    start: int = 0

    def value(self, values: Sequence[Any], size: int, start: int, stop: int) -> int:
        whole: int = values[self.position]
        if self.how == "size":
            return whole * (stop - start) // size
        if self.how == "end":
            return min(whole, int(values[self.start]) + stop)
        return whole + start if self.how == "plus" else whole - start


class Pending(NamedTuple):
    """A reduction that is pending on the inputs in ``group``."""

    group: frozenset[int]
    kind: str


class Cut(NamedTuple):
    """A split of a factor of ``size``, which is the major one of ``dims``."""

    dims: frozenset[DimIndex]
    size: int
    pieces: Literal["uneven", "even", "empty"] = "uneven"
    pending: Pending | None = None
    local: tuple[LocalAttribute, ...] = ()
    is_random: bool = False  # whether each device draws from a seed of its own

    def edges(self, seed: int) -> list[int]:
        """Where the pieces begin and end. Uneven ones lie anywhere, as on some mesh they may."""
        size, rng = self.size, random.Random(seed)
        if self.pieces == "empty":
            return [0, size, size]
        if self.pieces == "even":
            count = next(n for n in range(2, size + 1) if size % n == 0)
            return list(
                range(0, size + 1, size // count if count <= _MOST_PIECES else size)
            )
        count = min(size - 1, 2 if rng.random() < 0.25 else 1)
        return [0, *sorted(rng.sample(range(1, size), count)), size]


class Trials:
    """Remembers each outcome in its observation."""

    def __init__(self, observer: CallObserver) -> None:
        self._observer = observer
        # Calls that spoilt a strategy which had held on others.
        self.witnesses: list[Observation] = []

    def outcomes(
        self, trials: Sequence[tuple[Observation, Cut | Pending]]
    ) -> Iterator[Ways | None]:
        """None where the kernel fails on a device, or some result is wrong.

        The trials are of one strategy, so a way that fails in one call is not tried in the
        next. Most strategies fail at once or never, so ever more are sent together.
        """
        ahead, wanted = 1, frozenset({SAME, *KINDS})

        def is_due(seen: Observation, strategy: Cut | Pending) -> bool:
            tried = seen.outcomes.get(strategy)
            return tried is None or not wanted <= tried.candidates

        for n, (seen, strategy) in enumerate(trials):
            if is_due(seen, strategy):
                self._try([t for t in trials[n : n + ahead] if is_due(*t)], wanted)
                ahead = min(4 * ahead, _MOST_AT_ONCE)
            ways = seen.outcomes[strategy].ways
            if ways and (found := frozenset().union(*ways.values()) - {SPLIT}):
                wanted &= found
            yield ways

    def _try(
        self,
        trials: Sequence[tuple[Observation, Cut | Pending]],
        wanted: frozenset[str],
    ) -> None:
        experiments = [_experiment(seen, strategy, wanted) for seen, strategy in trials]
        fits = self._observer.runner.fits(self._observer.sample, experiments)
        for (seen, strategy), found in zip(trials, fits):
            is_run = isinstance(found, list) and seen.is_repeatable
            ways = _ways(seen, found) if is_run else None
            seen.outcomes[strategy] = _Tried(wanted, ways)


class _Tried(NamedTuple):
    candidates: frozenset[str]
    ways: Ways | None


def _experiment(
    seen: Observation, strategy: Cut | Pending, wanted: frozenset[str]
) -> Experiment:
    cut = strategy if isinstance(strategy, Cut) else None
    pending = strategy if isinstance(strategy, Pending) else strategy.pending
    edges = cut.edges(seen.seed) if cut else [0, 1, 2]
    dims = (
        {(operand, element): dim for operand, element, dim in cut.dims} if cut else {}
    )
    devices = len(edges) - 1

    def placed(operand: int, element: int, array: Array) -> Layout:
        if (dim := dims.get((operand, element))) is not None:
            step = array.shape[dim] // edges[-1]
            return Layout.split(array.shape, dim, [edge * step for edge in edges])
        if pending and operand in pending.group:
            return Layout.partial(array.shape, pending.kind, devices)
        return Layout.replicated(array.shape, devices)

    def candidates(operand: int, element: int, array: Array) -> list[Layout]:
        # A written argument lies after the kernel as it did before.
        if (operand, element) in dims or operand < len(seen.inputs):
            return [placed(operand, element, array)]
        kinds = tuple(kind for kind in kinds_for(array) if kind in wanted)
        if pending:
            kinds = tuple(kind for kind in kinds if kind == pending.kind)
        elif cut and cut.pieces != "even":
            kinds = tuple(kind for kind in kinds if kind != "avg")
        layouts = [Layout.partial(array.shape, kind, devices) for kind in kinds]
        if SAME in wanted:
            layouts.append(Layout.replicated(array.shape, devices))
        return layouts

    inputs = [
        (k, e, a) for k, arrays in enumerate(seen.inputs) for e, a in enumerate(arrays)
    ]
    partition = Partition(
        tuple(itertools.starmap(placed, inputs)),
        _attributes(seen, cut, edges) if cut and cut.local else None,
        (0,) if cut and cut.is_random else (),
    )
    written = frozenset(n for n, (k, _, _) in enumerate(inputs) if k in seen.written)
    case = (
        seen.case
        if seen.case.mutates == written
        else replace(seen.case, mutates=written)
    )
    return Experiment(
        case, partition, list(itertools.starmap(candidates, _results(seen)))
    )


def _results(seen: Observation) -> Iterator[tuple[int, int, Array]]:
    """The arrays that the simulator compares, in its order: outputs, then written inputs."""
    operands = [*seen.inputs, *seen.outputs]
    for operand in (*range(len(seen.inputs), len(operands)), *sorted(seen.written)):
        yield from ((operand, e, array) for e, array in enumerate(operands[operand]))


def _attributes(seen: Observation, cut: Cut, edges: Sequence[int]) -> Any:
    args = seen.variant.op.signature.args
    each = [
        {
            args[a.position].name: a.value(seen.values, cut.size, *span)
            for a in cut.local
        }
        for span in itertools.pairwise(edges)
    ]
    return functools.partial(_of_device, each)


def _of_device(
    each: Sequence[Mapping[str, Any]], device: Coordinate
) -> Mapping[str, Any]:
    return each[device[0]]


def _ways(seen: Observation, fitting: Any) -> Ways | None:
    ways: dict[int, frozenset[str]] = {}
    for (operand, _, _), layouts in zip(_results(seen), fitting):
        found = frozenset(map(_way, layouts))
        ways[operand] = found & ways.get(operand, found)
    return ways if all(ways.values()) else None


def _way(layout: Layout) -> str:
    if layout.edges is not None:
        return SPLIT
    return layout.placement.partial[0][1] if layout.placement.partial else SAME
