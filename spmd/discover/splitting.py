"""Find which factors of some terms can be split, and what that takes."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.spec import KINDS
from ..simulator.data import Array
from .linearity import EVIDENCE, Polynomial, summands_of
from .matching import Terms, Unit
from .observations import Observation
from .sizing import attributes
from .trials import SAME, Cut, Local, Trials

Attempt = tuple[Observation, Cut]
# One kind for the outputs that lack a factor, and those of them that need none.
Combination = tuple[str | None, frozenset[int]]

_EMPTY_TRIALS = 12


class Split(NamedTuple):
    """``kind`` combines the outputs that lack the factor, but for those that are the ``same``.

    ``counts`` has the number of strategies that it gives in each call.
    """

    kind: str | None
    same: frozenset[int]
    local: tuple[Local, ...]
    even: bool
    nonempty: bool
    counts: Counter[Observation]


class Splitter:
    """``constant`` are the outputs that never vary, and so bear witness to nothing."""

    def __init__(
        self, trials: Trials, polynomial: Polynomial, constant: frozenset[int]
    ) -> None:
        self._trials = trials
        self._polynomial = polynomial
        self._constant = constant

    def split(self, terms: Terms) -> tuple[Terms, dict[Unit, Split]]:
        """The terms come back with compound factors, where those let more be split."""
        splits = self._each(terms)
        while better := next(self._with_compound(terms, splits), None):
            terms, splits = better, self._each(better)
        return terms, splits

    def _each(self, terms: Terms) -> dict[Unit, Split]:
        units: list[Unit] = [*terms.frame.units, *range(len(terms.sizes))]
        found = {unit: self._find(terms, unit) for unit in units}
        return {unit: split for unit, split in found.items() if split}

    def _find(self, terms: Terms, unit: Unit) -> Split | None:
        holders = terms.holders(unit) if isinstance(unit, int) else [0]
        if (
            not holders
            or len(set(holders)) < len(holders)
            or holders[0] >= terms.inputs
        ):
            return None
        cuts = [
            (seen, Cut(dims, size))
            for call, seen in enumerate(terms.seen)
            for dims, size in terms.cuts(unit, call)
        ]
        if sum(seen.is_telling for seen, _ in cuts) < EVIDENCE:
            return None
        lacking = terms.lacking(unit)
        present = sum(term is not None for term in terms.terms[terms.inputs :])
        if not self._constant.isdisjoint(lacking):
            return None
        for local in _rewrites(terms, unit):
            for tried, kinds in self._attempts(cuts, local, bool(lacking)):
                found = self._judge(tried, lacking, kinds)
                # If no output changes, nothing reads these values; or not in these calls.
                if found is not None and len(found[1]) < present:
                    even = any(_is_share(terms, unit, attribute) for attribute in local)
                    nonempty = (
                        bool(lacking)
                        and not even
                        and self._fails_empty(tried, lacking, *found)
                    )
                    return Split(
                        *found, local, even, nonempty, Counter(s for s, _ in cuts)
                    )
        return None

    def _attempts(
        self, cuts: Sequence[Attempt], local: tuple[Local, ...], is_reduced: bool
    ) -> Iterator[tuple[Sequence[Attempt], set[str]]]:
        """Each with the ways to combine that it can show. Only a sum has addends."""
        plain = [(s, cut._replace(local=local)) for s, cut in cuts] if local else cuts
        kinds = {*KINDS, SAME} - {"avg"}
        if is_reduced and self._polynomial:
            summed = [(s, c._replace(addends=self._addends(s, c))) for s, c in plain]
            if any(cut.addends for _, cut in summed):
                kinds.remove("sum")
                yield summed, {"sum"}
        yield plain, kinds
        if is_reduced:
            yield [(s, cut._replace(pieces="even")) for s, cut in plain], {"avg"}

    def _judge(
        self, tried: Sequence[Attempt], lacking: frozenset[int], kinds: set[str]
    ) -> Combination | None:
        ways = dict.fromkeys(lacking, frozenset({*KINDS, SAME}))
        found, before = None, None
        for (seen, _), outcome in zip(tried, self._trials.outcomes(tried)):
            if outcome is None or outcome != before:
                ways = {
                    k: w & outcome[k - len(seen.inputs)]
                    for k, w in ways.items()
                    if outcome
                }
                found = _combination(ways, kinds) if outcome else None
            if found is None:
                self._trials.witnesses += [seen] * (before is not None)
                return None
            before = outcome
        return found

    def _fails_empty(
        self,
        tried: Sequence[Attempt],
        lacking: frozenset[int],
        kind: str | None,
        same: frozenset[int],
    ) -> bool:
        if kind in ("avg", "max", "min"):  # the engine knows
            return False
        empty = [(s, cut._replace(pieces="empty")) for s, cut in tried[:_EMPTY_TRIALS]]
        first = len(tried[0][0].inputs)
        return not all(
            outcome
            and all(
                (SAME if k in same else kind) in outcome[k - first] for k in lacking
            )
            for outcome in self._trials.outcomes(empty)
        )

    def _addends(self, seen: Observation, cut: Cut) -> frozenset[int]:
        holders = {operand for operand, _, _ in cut.dims}
        summands = summands_of(self._polynomial, seen)
        lacking = [summand[0] for summand in summands if holders.isdisjoint(summand)]
        return frozenset(lacking if len(lacking) < len(summands) else ())

    def _with_compound(
        self, terms: Terms, splits: dict[Unit, Split]
    ) -> Iterator[Terms]:
        """Terms in which some whole dimensions share a major factor that can be split."""
        items = [i for term in terms.terms for i in term or () if isinstance(i, tuple)]
        taken = {letter for item in items if len(item) > 1 for letter in item}
        free = [
            n for n in dict.fromkeys(i[0] for i in items) if n not in {*splits, *taken}
        ]
        for major, sizes in _majors(terms, free):
            multiples = [
                n for n in free if n != major and _divides(sizes, terms.sizes[n])
            ]
            for count in range(len(multiples), max(len(multiples) - 2, 0), -1):
                for some in itertools.combinations(multiples, count):
                    compound, letter = _compounded(terms, major, sizes, some)
                    if self._find(compound, letter):
                        yield compound


def _combination(
    ways: dict[int, frozenset[str]], kinds: set[str]
) -> Combination | None:
    same = frozenset(k for k, found in ways.items() if SAME in found)
    others = [found for k, found in ways.items() if k not in same]
    if not others and (not ways or SAME in kinds):
        return None, same
    possible = kinds.intersection(*others or ways.values())
    return next(((kind, same) for kind in KINDS if kind in possible), None)


def _rewrites(terms: Terms, unit: Unit) -> Iterator[tuple[Local, ...]]:
    """The attributes that a device might need its own values of: at first none."""
    yield ()
    if not isinstance(unit, int):
        return
    columns = {
        position: np.array([seen.values[position] for seen in terms.seen])
        for position in range(len(terms.signature.args))
        if position not in terms.seen[0].variant.axes
        and all(type(seen.values[position]) is int for seen in terms.seen)
    }
    sized = [
        Local(p, "size") for p, c in columns.items() if _divides(terms.sizes[unit], c)
    ]
    sizes = dict.fromkeys([(), tuple(sized), *((local,) for local in sized)])
    offsets: list[tuple[Local, ...]] = [()]
    for position in columns:
        offsets += [(Local(position, "plus"),), (Local(position, "minus"),)]
    for start, end in itertools.combinations(columns, 2):
        offsets.append((Local(start, "plus"), Local(end, "end", start)))
    for offset, size in itertools.product(offsets, sizes):
        both = size + offset
        if both and len({local.position for local in both}) == len(both):
            yield both


def _is_share(terms: Terms, unit: Unit, local: Local) -> bool:
    """Whether an attribute is a multiple of the factor's size, and not that size."""
    values = [seen.values[local.position] for seen in terms.seen]
    return local.how == "size" and values != terms.sizes[int(unit)].tolist()


def _divides(part: Array, whole: Array) -> bool:
    has = whole != 0
    return bool(has.any() and (part[has] > 0).all() and (whole >= 0).all()) and not (
        (whole[has] % part[has]).any()
    )


def _majors(terms: Terms, free: Sequence[int]) -> list[tuple[int | None, Array]]:
    """A letter, or sizes that no dimension has: an attribute, or a number of blocks."""
    found: dict[bytes, tuple[int | None, Array]] = {}
    for letter in free:
        found[terms.sizes[letter].tobytes()] = letter, terms.sizes[letter]
    numbers = [atom.values for atom in attributes(terms) if atom.values.max() > 1]
    for letter in free:
        sizes = terms.sizes[letter]
        block = np.full_like(sizes, np.gcd.reduce(sizes))
        for divisor in (*numbers, block):
            for major in (
                (divisor, sizes // np.maximum(divisor, 1))
                if _divides(divisor, sizes)
                else ()
            ):
                if np.ptp(major):
                    found.setdefault(major.tobytes(), (None, major))
    return sorted(found.values(), key=lambda pair: -pair[1].sum())


def _compounded(
    terms: Terms, major: int | None, sizes: Array, multiples: Sequence[int]
) -> tuple[Terms, int]:
    columns = list(terms.sizes)

    def letter(column: Array) -> int:
        for known, other in enumerate(columns):
            is_shared = known not in multiples and known != major and np.ptp(other)
            if (is_shared or known >= len(terms.sizes)) and (column == other).all():
                return known
        columns.append(column)
        return len(columns) - 1

    if major is None:
        major = len(columns)
        columns.append(sizes)
    products: dict[object, tuple[int, ...]] = {
        (n,): (major, letter(columns[n] // np.maximum(sizes, 1))) for n in multiples
    }
    rewritten = [
        t and tuple(products.get(item, item) for item in t) for t in terms.terms
    ]
    return replace(terms, terms=rewritten, sizes=columns), major
