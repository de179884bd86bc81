"""Find the polynomial that says which partial inputs an op can take."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from ..simulator.shares import kinds_for
from .observations import Observation, is_inexact
from .trials import Outcome, Partial, Trials

Group = frozenset[int]  # inputs in which the op is jointly linear
Polynomial = tuple[
    tuple[int, ...], ...
]  # summands, each the inputs that are multiplied

EVIDENCE = 3  # calls on which a strategy could have failed
_LARGEST_GROUP = 4


def find_polynomial(
    trials: Trials, seen: Sequence[Observation], kind: str
) -> Polynomial:
    """Groups are proposed on the calls that have the most inputs, and checked on all."""
    telling = [s for s in seen if s.is_telling]
    fullest = sorted(telling, key=lambda s: -sum(map(bool, s.inputs)))[:EVIDENCE]
    if len(fullest) < EVIDENCE:
        return ()
    inputs = [
        k for k in range(len(fullest[0].inputs)) if _can_be_partial(fullest[0], k, kind)
    ]
    groups: list[Group] = []
    for group in _subsets(inputs):
        outcomes = trials.outcomes([(call, Partial(group, kind)) for call in fullest])
        if not any(group >= g for g in groups) and all(
            _passes(o, kind) for o in outcomes
        ):
            groups.append(group)
    while groups:
        polynomial = _polynomial(groups)
        failed = first_failure(trials, seen, polynomial, kind)
        if failed is None:
            return polynomial
        kept = [group for group in groups if not group >= failed]
        groups = kept if kept != groups else groups[:-1]
    return ()


def first_failure(
    trials: Trials, seen: Sequence[Observation], polynomial: Polynomial, kind: str
) -> Group | None:
    pending = [
        (call, Partial(group, kind))
        for call in seen
        for group in groups_of(polynomial, call)
        if all(kind in kinds_for(array) for k in group for array in call.inputs[k])
    ]
    for (call, partial), outcome in zip(pending, trials.outcomes(pending)):
        if not _passes(outcome, kind):
            trials.witnesses += [call] * (call is not seen[0] and kind == "sum")
            return partial.group
    return None


def _passes(outcome: Outcome | None, kind: str) -> bool:
    return outcome is not None and all(kind in ways for ways in outcome)


def summands_of(polynomial: Polynomial, seen: Observation) -> list[list[int]]:
    """Without the inputs that are absent."""
    summands = ([k for k in summand if seen.inputs[k]] for summand in polynomial)
    return [summand for summand in summands if summand]


def groups_of(polynomial: Polynomial, seen: Observation) -> set[Group]:
    """Those that the engine takes from it: exactly one input of each summand."""
    summands = summands_of(polynomial, seen)
    groups = map(frozenset, itertools.product(*summands)) if summands else ()
    return {g for g in groups if all(len(g.intersection(s)) == 1 for s in summands)}


def _polynomial(groups: Sequence[Group]) -> Polynomial:
    """Every summand has one input of each group."""
    inputs = sorted(frozenset().union(*groups))
    summands: list[Group] = []
    for some in _subsets(inputs, len(inputs)):
        if all(some & g for g in groups) and not any(some >= s for s in summands):
            summands.append(some)

    def place(
        k: int,
    ) -> tuple[int, int]:  # an addend is made partial in its first input
        return sum(k in summand for summand in summands) > 1, k

    return tuple(tuple(sorted(s, key=place)) for s in sorted(summands, key=sorted))


def _subsets(items: Iterable[int], largest: int = _LARGEST_GROUP) -> Iterator[Group]:
    items = list(items)
    for count in sorted({*range(1, min(largest, len(items)) + 1), len(items)} - {0}):
        yield from map(frozenset, itertools.combinations(items, count))


def _can_be_partial(seen: Observation, operand: int, kind: str) -> bool:
    """Shares of a narrow integer would overflow."""
    return bool(seen.inputs[operand]) and all(
        kind in kinds_for(a)
        and (is_inexact(a) or a.dtype.name in ("bool", "int32", "int64"))
        for a in seen.inputs[operand]
    )
