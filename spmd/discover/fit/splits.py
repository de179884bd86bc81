"""Find, by trial, which factors of some terms can be split, and what that takes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.spec import KINDS
from ...simulator.data import Array
from ..observe.observations import Observation
from ..observe.trials import SAME, Cut, LocalAttribute, Pending, Trials
from .labels import Labelling, Unit
from .linearity import EVIDENCE, Polynomial

CallCuts = Sequence[tuple[Observation, Cut]]

_EMPTY_TRIALS = 12  # calls
_DISTRIBUTION_TRIALS = 3  # calls: each takes many runs of the kernel
# What a strategy is worth. A split that leaves every result sharded saves the most, one
# that leaves a reduction to do less, and one that repeats a result on each device least.
_SHARDED_WORTH, _PARTIAL_WORTH, _REPEATED_WORTH = 6, 4, 2


class Recombination(NamedTuple):
    """``kind`` combines the results that lack a factor, but for those that are the ``same``."""

    kind: str | None
    same: frozenset[int]


class Split(NamedTuple):
    """How a unit is split. ``cuts`` are its strategies in the calls seen."""

    kind: str | None
    same: frozenset[int]
    local: tuple[LocalAttribute, ...]
    is_even: bool
    is_nonempty: bool
    is_random: bool  # whether its shards draw independently
    cuts: CallCuts

    @property
    def worth(self) -> int:
        if self.kind:
            return _PARTIAL_WORTH
        return _REPEATED_WORTH if self.same else _SHARDED_WORTH


class Splitter:
    """``unvarying`` are the outputs that have one value in all calls, and so show nothing.

    Where the kernel ``reads_only_shapes``, an output that is uniform shows all there is.
    """

    def __init__(
        self,
        trials: Trials,
        polynomial: Polynomial,
        unvarying: frozenset[int],
        reads_only_shapes: bool,
    ) -> None:
        self._reads_only_shapes = reads_only_shapes
        self._trials = trials
        self._polynomial = polynomial
        self._unvarying = unvarying

    def splits(self, labels: Labelling) -> dict[Unit, Split]:
        found = {unit: self.split(labels, unit) for unit in labels.units}
        return {unit: split for unit, split in found.items() if split}

    def split(self, labels: Labelling, unit: Unit) -> Split | None:
        """None if the unit must stay whole, or if too few calls could show that it must."""
        holders = labels.holders(unit) if isinstance(unit, int) else []
        if len(set(holders)) < len(holders):
            return None
        cuts, lacking = labels.cuts(unit), labels.lacking(unit)
        if (
            sum(seen.is_telling or self._reads_only_shapes for seen, _ in cuts)
            < EVIDENCE
        ):
            return None
        if not self._unvarying.isdisjoint(lacking):
            return None
        for local, (is_random, some) in itertools.product(
            _local_attributes(labels, unit), _with_draws(cuts)
        ):
            plain = (
                [(s, cut._replace(local=local)) for s, cut in some] if local else some
            )
            for tried, kinds in self._attempts(
                plain, lacking, lacking & labels.written
            ):
                found = self._judge(tried, lacking, kinds)
                # If no result changes, nothing reads these values; or not in these calls.
                if found is None or found.same == labels.results:
                    continue
                is_even = any(_is_multiple(labels, unit, each) for each in local)
                is_nonempty = not is_even and self._fails_empty(tried, lacking, found)
                return Split(*found, local, is_even, is_nonempty, is_random, cuts)
        return None

    def _attempts(
        self, cuts: CallCuts, lacking: frozenset[int], written: frozenset[int]
    ) -> Iterator[tuple[CallCuts, set[str]]]:
        """The cuts as the engine would make them for each kind, with those kinds.

        Addends of a sum go in as partials, and so do written inputs that lack the factor.
        The plain cuts come first, so that nothing is made partial without need.
        """
        apart = set(KINDS) if written else {"avg"}
        if lacking and any(self._addends(*cut, written) for cut in cuts):
            apart.add("sum")
        yield cuts, {*KINDS, SAME} - apart
        for kind in (kind for kind in KINDS if lacking and kind in apart):
            changed = []
            for seen, cut in cuts:
                addends = self._addends(seen, cut, written) if kind == "sum" else ()
                pending = Pending(written.union(addends), kind)
                pieces = "even" if kind == "avg" else cut.pieces
                changed.append((seen, cut._replace(pieces=pieces, pending=pending)))
            yield changed, {kind}

    def _judge(
        self, tried: CallCuts, lacking: frozenset[int], kinds: set[str]
    ) -> Recombination | None:
        """The one way to recombine that works in every call."""
        possible = dict.fromkeys(lacking, frozenset({*KINDS, SAME}))
        found, before = None, None
        for (seen, _), ways in zip(tried, self._trials.outcomes(tried)):
            if ways is None:
                found = None
            elif ways != before:
                possible = {k: w & ways.get(k, w) for k, w in possible.items()}
                found = _recombination(possible, kinds)
            if found is None:
                if before is not None:
                    self._trials.witnesses.append(seen)
                return None
            before = ways
        return found

    def _fails_empty(
        self, tried: CallCuts, lacking: frozenset[int], found: Recombination
    ) -> bool:
        if not lacking or found.kind in (
            "avg",
            "max",
            "min",
        ):  # the engine sees to those
            return False
        steady = [(seen, cut) for seen, cut in tried if not cut.is_random]
        empty = [(s, cut._replace(pieces="empty")) for s, cut in steady[:_EMPTY_TRIALS]]
        wanted = {k: SAME if k in found.same else found.kind for k in lacking}
        return any(
            ways is None or any(wanted[k] not in ways[k] for k in lacking & ways.keys())
            for ways in self._trials.outcomes(empty)
        )

    def _addends(
        self, seen: Observation, cut: Cut, written: frozenset[int]
    ) -> list[int]:
        """One input of each summand that lacks the factor, as the engine picks them."""
        holders = {operand for operand, _, _ in cut.dims}
        summands = self._polynomial.summands_in(seen)
        addends = [summand for summand in summands if holders.isdisjoint(summand)]
        if len(addends) == len(summands):
            return []
        return [next((k for k in s if k in written), s[0]) for s in addends]


def divides(parts: Array, wholes: Array) -> bool:
    """In every call that has the whole."""
    has = wholes != 0
    if not (has.any() and (parts[has] > 0).all() and (wholes >= 0).all()):
        return False
    return not (wholes[has] % parts[has]).any()


def _with_draws(cuts: CallCuts) -> Iterator[tuple[bool, CallCuts]]:
    """The cuts with one seed for all devices, and then with one for each.

    The calls that draw nothing come first: they are exact, and refute a split soonest.
    """
    steady = [(seen, cut) for seen, cut in cuts if not seen.draws]
    drawing = [(seen, cut) for seen, cut in cuts if seen.draws]
    yield False, steady + drawing
    if drawing:
        best = sorted(
            drawing, key=lambda p: not (p[0].is_telling and p[0].depends_on_seed)
        )
        # With no exact call beside them, they must also cover the flags and optionals.
        each = (
            {} if steady else {seen.switches: (seen, cut) for seen, cut in best[::-1]}
        )
        few = list(dict.fromkeys([*best[:_DISTRIBUTION_TRIALS], *each.values()]))
        yield True, steady + [(seen, cut._replace(is_random=True)) for seen, cut in few]


def _recombination(
    possible: dict[int, frozenset[str]], kinds: set[str]
) -> Recombination | None:
    same = frozenset(k for k, ways in possible.items() if SAME in ways)
    others = [ways for k, ways in possible.items() if k not in same]
    if not others and (not possible or SAME in kinds):
        return Recombination(None, same)
    shared = kinds.intersection(*others or possible.values())
    return next((Recombination(kind, same) for kind in KINDS if kind in shared), None)


def _local_attributes(
    labels: Labelling, unit: Unit
) -> Iterator[tuple[LocalAttribute, ...]]:
    """The attributes that a device might need its own values of: at first none."""
    yield ()
    if not isinstance(unit, int):
        return
    columns = {
        position: np.array([seen.values[position] for seen in labels.seen])
        for position in range(len(labels.signature.args))
        if position not in labels.seen[0].variant.axes
        and all(type(seen.values[position]) is int for seen in labels.seen)
    }
    sized = [
        LocalAttribute(position, "size")
        for position, column in columns.items()
        if divides(labels.sizes[unit], column)
    ]
    sizes = dict.fromkeys([(), tuple(sized), *((local,) for local in sized)])
    offsets: list[tuple[LocalAttribute, ...]] = [()]
    for position in columns:
        offsets.append((LocalAttribute(position, "plus"),))
        offsets.append((LocalAttribute(position, "minus"),))
    for start, end in itertools.combinations(columns, 2):
        offsets.append(
            (LocalAttribute(start, "plus"), LocalAttribute(end, "end", start))
        )
    for offset, size in itertools.product(offsets, sizes):
        both = size + offset
        if both and len({local.position for local in both}) == len(both):
            yield both


def _is_multiple(labels: Labelling, unit: Unit, local: LocalAttribute) -> bool:
    """Whether an attribute is a multiple of the factor's size, and not that size."""
    values = [seen.values[local.position] for seen in labels.seen]
    return local.how == "size" and values != labels.sizes[int(unit)].tolist()
