"""Find dimensions that are products of factors, such as grouped heads or blocks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...simulator.data import Array
from .labels import Labelling, Unit
from .sizes import integer_attributes
from .splits import Split, Splitter, divides


def with_compounds(
    labels: Labelling, splitter: Splitter
) -> tuple[Labelling, dict[Unit, Split]]:
    """The terms with every compound factor that lets more be split, and their splits."""
    splits = splitter.splits(labels)
    for compound, major in _proposals(labels, splits):
        is_split = splitter.split(compound, major) is not None
        if is_split and _worth(splitter.splits(compound)) > _worth(splits):
            return with_compounds(compound, splitter)
    return labels, splits


def improvable(labels: Labelling, splits: Mapping[Unit, Split]) -> list[int]:
    """The plain letters that stay whole, or whose split repeats some result."""
    return [
        letter
        for letter in labels.letters
        if all(len(label) == 1 for _, _, label in labels.uses(letter))
        and (letter not in splits or (splits[letter].same and not splits[letter].kind))
    ]


def _worth(splits: Mapping[Unit, Split]) -> int:
    return sum(split.worth * len(split.cuts) for split in splits.values())


def _proposals(
    labels: Labelling, splits: Mapping[Unit, Split]
) -> Iterator[tuple[Labelling, int]]:
    """Terms in which some dimensions share a major factor, and that factor."""
    letters = improvable(labels, splits)
    for major, sizes in _majors(labels, letters):
        multiples = [
            n for n in letters if n != major and divides(sizes, labels.sizes[n])
        ]
        # All of them, or all but one that is a multiple by chance.
        for count in range(len(multiples), max(len(multiples) - 2, 0), -1):
            for some in itertools.combinations(multiples, count):
                compound, letter = _compounded(labels, major, sizes, some)
                if letter in compound.units:
                    yield compound, letter


def _majors(
    labels: Labelling, letters: Sequence[int]
) -> list[tuple[int | None, Array]]:
    """A letter, or sizes that no dimension has: an attribute, or a number of blocks."""
    found: dict[bytes, tuple[int | None, Array]] = {}
    for letter in letters:
        found[labels.sizes[letter].tobytes()] = letter, labels.sizes[letter]
    numbers = [a.values for a in integer_attributes(labels) if a.values.max() > 1]
    for sizes in (labels.sizes[letter] for letter in letters):
        block = np.full_like(sizes, np.gcd.reduce(sizes))
        for divisor in (*numbers, block):
            if divides(divisor, sizes):
                for major in (divisor, sizes // np.maximum(divisor, 1)):
                    if np.ptp(major):
                        found.setdefault(major.tobytes(), (None, major))
    return sorted(found.values(), key=lambda pair: -pair[1].sum())


def _compounded(
    labels: Labelling, major: int | None, sizes: Array, multiples: Sequence[int]
) -> tuple[Labelling, int]:
    columns = list(labels.sizes)

    def minor(column: Array) -> int:
        """A letter that has these sizes. Two constant sizes may be equal by chance."""
        for known, other in enumerate(columns):
            is_new = known >= len(labels.sizes)
            is_shared = known not in multiples and known != major and np.ptp(other)
            if (is_new or is_shared) and (column == other).all():
                return known
        columns.append(column)
        return len(columns) - 1

    if major is None:
        major = len(columns)
        columns.append(sizes)
    products: dict[object, tuple[int, ...]] = {
        (n,): (major, minor(columns[n] // np.maximum(sizes, 1))) for n in multiples
    }
    terms = [
        t and tuple(products.get(label, label) for label in t) for t in labels.terms
    ]
    return replace(labels, terms=terms, sizes=columns), major
