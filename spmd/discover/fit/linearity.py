"""Find the polynomial that says which partial inputs an op can take."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...simulator.data import is_inexact, is_key
from ...simulator.shares import kinds_for
from ..observe.observations import Observation
from ..observe.trials import SAME, Pending, Trials, Ways

InputSet = frozenset[int]  # a *group* is one in which the op is jointly linear

EVIDENCE = 3  # calls on which a strategy could have failed
_LARGEST_GROUP = 4  # short of all the inputs
_MOST_GROUPS = 200  # that are tried


class Polynomial(NamedTuple):
    """Each summand is the inputs that are multiplied.

    ``constant`` are the outputs that stay whole where the others become partial.
    ``written`` are the inputs that the kernel changes, which are in every group.
    """

    summands: tuple[tuple[int, ...], ...] = ()
    constant: frozenset[int] = frozenset()
    written: InputSet = frozenset()

    def summands_in(self, seen: Observation) -> list[list[int]]:
        """Without the inputs that are absent."""
        present = ([k for k in summand if seen.inputs[k]] for summand in self.summands)
        return [summand for summand in present if summand]

    def groups_in(self, seen: Observation) -> set[InputSet]:
        """Those that the engine takes from it: exactly one input of each summand."""
        summands = self.summands_in(seen)
        written = {k for k in self.written if seen.inputs[k]}
        groups = map(frozenset, itertools.product(*summands)) if summands else ()
        return {
            group
            for group in groups
            if written <= group
            and all(len(group.intersection(s)) == 1 for s in summands)
        }


def find_polynomial(
    trials: Trials, seen: Sequence[Observation], kind: str
) -> Polynomial:
    """Groups are proposed on the calls that have the most inputs, and checked on all."""
    telling = [s for s in seen if s.is_telling and s.is_repeatable and s.is_finite]
    fullest = sorted(telling, key=lambda s: -sum(map(bool, s.inputs)))[:EVIDENCE]
    if len(fullest) < EVIDENCE:
        return Polynomial()
    written = frozenset(k for k in seen[0].written if fullest[0].inputs[k])
    groups, constant = _propose(trials, fullest, kind, written)
    while groups:
        polynomial = Polynomial(_summands(groups), constant, written)
        failed = first_failure(trials, seen, polynomial, kind)
        if failed is None:
            return polynomial
        kept = [group for group in groups if not group >= failed]
        groups = kept if kept != groups else groups[:-1]
    return Polynomial()


def reads_only_shapes(trials: Trials, seen: Sequence[Observation]) -> bool:
    """Whether the results are the same in every call, whatever the inputs' values."""
    if seen[0].written or len(seen) < EVIDENCE:
        return False
    pending = [
        (call, Pending(frozenset([k]), kinds_for(arrays[0])[0]))
        for call in seen
        for k, arrays in enumerate(call.inputs)
        if arrays and not is_key(arrays[0])
    ]
    return bool(pending) and all(
        ways and all(SAME in found for found in ways.values())
        for ways in trials.outcomes(pending)
    )


def first_failure(
    trials: Trials, seen: Sequence[Observation], polynomial: Polynomial, kind: str
) -> InputSet | None:
    """A group of the polynomial through which, in some call, ``kind`` does not pass."""
    pending = [
        (call, Pending(group, kind))
        for call in seen
        for group in sorted(polynomial.groups_in(call), key=sorted)
        if all(kind in kinds_for(array) for k in group for array in call.inputs[k])
    ]
    for (call, strategy), ways in zip(pending, trials.outcomes(pending)):
        if not _passes(ways, kind, polynomial.constant):
            if call is not seen[0] and kind == "sum":
                trials.witnesses.append(call)
            return strategy.group
    return None


def _propose(
    trials: Trials, calls: Sequence[Observation], kind: str, written: InputSet
) -> tuple[list[InputSet], frozenset[int]]:
    """The groups that pass on a few calls, and the outputs that they leave constant."""
    first = calls[0]
    inputs = [k for k in range(len(first.inputs)) if _can_be_partial(first, k, kind)]
    if not written <= set(inputs):
        return [], frozenset()

    groups: dict[frozenset[int], list[InputSet]] = {}  # by the outputs left constant
    for some in _subsets(inputs):
        group = some | written
        if kind != "avg" and any(group >= g for gs in groups.values() for g in gs):
            continue
        constant = _left_constant(trials, calls, Pending(group, kind))
        if constant is not None and constant.isdisjoint(written):
            # An average passes through each summand of an affine op alone, and through
            # all at once. The larger group tells such a sum from a product.
            others = [g for g in groups.get(constant, ()) if not group >= g]
            groups[constant] = [*others, group]
    fewest = min(groups, key=len, default=frozenset[int]())
    return groups.get(fewest, []), fewest


def _left_constant(
    trials: Trials, calls: Sequence[Observation], pending: Pending
) -> frozenset[int] | None:
    """The results that stay whole while others become partial. None if that is not so."""
    possible: dict[int, frozenset[str]] = {}
    for ways in trials.outcomes([(call, pending) for call in calls]):
        if ways is None:
            return None
        possible = {
            k: w & possible.get(k, w) for k, w in (possible | dict(ways)).items()
        }
    constant = frozenset(k for k, ways in possible.items() if pending.kind not in ways)
    is_valid = all(SAME in possible[k] for k in constant)
    return constant if is_valid and len(constant) < len(possible) else None


def _passes(ways: Ways | None, kind: str, constant: frozenset[int]) -> bool:
    return ways is not None and all(
        (SAME if operand in constant else kind) in found
        for operand, found in ways.items()
    )


def _summands(groups: Sequence[InputSet]) -> tuple[tuple[int, ...], ...]:
    """The smallest sets of inputs that have a member of every group."""
    summands: set[InputSet] = {frozenset()}
    for group in groups:
        grown = {s if s & group else s | {k} for s in summands for k in group}
        summands = {s for s in grown if not any(other < s for other in grown)}

    def place(k: int) -> tuple[bool, int]:
        """An addend is made partial in its first input, which is best not a shared one."""
        return sum(k in summand for summand in summands) > 1, k

    return tuple(tuple(sorted(s, key=place)) for s in sorted(summands, key=sorted))


def _subsets(inputs: Sequence[int]) -> Iterable[InputSet]:
    """The small ones, and then all the inputs."""

    def small() -> Iterator[InputSet]:
        for count in range(1, _LARGEST_GROUP + 1):
            yield from map(frozenset, itertools.combinations(inputs, count))

    some = [*itertools.islice(small(), _MOST_GROUPS), frozenset(inputs)]
    return dict.fromkeys(filter(None, some))


def _can_be_partial(seen: Observation, operand: int, kind: str) -> bool:
    """Shares of a narrow integer would overflow."""
    return bool(seen.inputs[operand]) and all(
        not is_key(a)
        and kind in kinds_for(a)
        and (is_inexact(a) or a.dtype.name in ("bool", "int32", "int64"))
        for a in seen.inputs[operand]
    )
