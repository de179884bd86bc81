"""Each operand's term, and the dimensions that a factor stands for in one call."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...core.signature import Signature
from ...core.spec import Shape
from ...simulator.data import Array
from ...terms import letters
from ..observe.observations import Observation
from ..observe.trials import Cut, DimIndex
from .schemes import ELLIPSIS, Scheme

WHOLE, ONE, ALL_WHOLE = "_", "1", "___"  # the last is any number of whole dimensions
# A run of the scheme, one of the above, or the letters whose product is one dimension.
Label = str | tuple[int, ...]
FittedTerm = tuple[Label, ...]
Skeleton = tuple[str | None, ...]  # a term's runs, and None for each other dimension
Unit = str | int  # what is split as one: a unit of the scheme, or a letter


@dataclass
class Labelling:
    """Terms that fit the shapes of the calls ``seen``. A letter is a number here.

    ``terms`` has None for an operand that is always absent. ``sizes`` has each letter's
    size in each call, and 0 where it is absent. ``stretched`` are the calls in which a
    letter broadcasts.
    """

    signature: Signature
    scheme: Scheme
    seen: Sequence[Observation]
    terms: list[FittedTerm | None] = field(default_factory=list)
    sizes: list[Array] = field(default_factory=list)
    stretched: set[Observation] = field(default_factory=set)

    @functools.cached_property
    def inputs(self) -> int:
        return len(self.signature.tensors)

    @functools.cached_property
    def written(self) -> frozenset[int]:
        return frozenset(k for k in self.seen[0].written if self.terms[k] is not None)

    @property
    def results(self) -> frozenset[int]:
        """The operands that the kernel gives values to."""
        outputs = range(self.inputs, len(self.terms))
        return self.written.union(k for k in outputs if self.terms[k] is not None)

    @property
    def letters(self) -> list[int]:
        """In the order in which the terms have them."""
        labels = (label for term in self.terms for label in term or ())
        products = (label for label in labels if isinstance(label, tuple))
        return list(dict.fromkeys(n for product in products for n in product))

    @property
    def units(self) -> list[Unit]:
        """Those that some input has."""
        given = (n for n in self.letters if self.holders(n)[0] < self.inputs)
        return [*self.scheme.units, *given]

    def uses(self, letter: int) -> list[tuple[int, int, tuple[int, ...]]]:
        """Each operand that has a letter, the index in its term, and the label there."""
        return [
            (operand, index, label)
            for operand, term in enumerate(self.terms)
            for index, label in enumerate(term or ())
            if isinstance(label, tuple) and letter in label
        ]

    def holders(self, letter: int) -> list[int]:
        """The operands that have a letter, once for each time."""
        return [operand for operand, _, _ in self.uses(letter)]

    def cuts(self, unit: Unit) -> list[tuple[Observation, Cut]]:
        """A cut for each factor of the unit, in each call where it is longer than 1."""
        if isinstance(unit, int):
            return list(self._cuts_of_letter(unit))
        return [(s, cut) for s in self.seen for cut in self._cuts_of_run(unit, s)]

    def lacking(self, unit: Unit) -> frozenset[int]:
        """The results that lack a unit. None is known to, if no call can cut it."""
        if isinstance(unit, int):
            return self.results.difference(self.holders(unit))
        for seen in self.seen:
            for cut in self._cuts_of_run(unit, seen):
                return self.results.difference(k for k, _, _ in cut.dims)
        return frozenset()

    def position(self, operand: int, index: int) -> int | None:
        """The dimension of a term's label, from the end if a run precedes it.

        None if it lies between two runs.
        """
        term = self.terms[operand] or ()
        runs = [i for i, label in enumerate(term) if label in self.scheme.runs]
        if not runs or index < runs[0]:
            return index
        return index - len(term) if index > runs[-1] else None

    def _cuts_of_letter(self, letter: int) -> Iterator[tuple[Observation, Cut]]:
        uses = self.uses(letter)
        majors = {n for _, _, label in uses for n in label[: label.index(letter)]}
        for call, seen in enumerate(self.seen):
            size = int(self.sizes[letter][call])
            # A minor factor's shards are contiguous only where the major one is 1.
            if size < 2 or any(self.sizes[major][call] > 1 for major in majors):
                continue
            dims = []
            for operand, index, _ in uses:
                term = self.terms[operand] or ()
                for element, shape in enumerate(seen.shapes[operand]):
                    dim = dimension_of(self.scheme, term, index, seen, shape)
                    if shape[dim] > 1:
                        dims.append((operand, element, dim))
            if any(operand < self.inputs for operand, _, _ in dims):
                yield seen, Cut(frozenset(dims), size)

    def _cuts_of_run(self, unit: str, seen: Observation) -> Iterator[Cut]:
        by_letter: dict[str, list[DimIndex]] = defaultdict(list)
        for operand, skeleton in self._skeletons.items():
            for element, shape in enumerate(seen.shapes[operand]):
                found = run_letters(self.scheme, skeleton, seen, shape) or ()
                for dim, letter in enumerate(found):
                    if letter and shape[dim] > 1:
                        by_letter[letter].append((operand, element, dim))
        runs = self.scheme.runs_in(seen) or {}
        for letter in list(by_letter) if unit == ELLIPSIS else runs[unit]:
            if dims := by_letter.get(letter):
                size = max(seen.shapes[k][e][d] for k, e, d in dims)
                yield Cut(frozenset(dims), size)

    @functools.cached_property
    def _skeletons(self) -> dict[int, Skeleton]:
        """Of the operands that have a run."""
        runs = self.scheme.runs
        skeletons = (
            tuple(str(label) if label in runs else None for label in term or ())
            for term in self.terms
        )
        return {k: skeleton for k, skeleton in enumerate(skeletons) if any(skeleton)}


def dimension_of(
    scheme: Scheme,
    term: Sequence[Label | None],
    index: int,
    seen: Observation,
    shape: Shape,
) -> int:
    """The dimension that a term's label stands for in one call."""
    runs = [i for i, label in enumerate(term) if label in scheme.runs]
    if not runs or index < runs[0]:
        return index
    if index > runs[-1]:
        return len(shape) - len(term) + index
    return index - 1 + len((scheme.runs_in(seen) or {})[str(term[runs[0]])])


def run_letters(
    scheme: Scheme, skeleton: Skeleton, seen: Observation, shape: Shape
) -> Sequence[str | None] | None:
    """For each dimension, its letter if it is in a run. None if the rank does not fit."""
    if not scheme.setup:
        return _ellipsis_letters(skeleton, len(shape))
    runs = scheme.runs_in(seen) or {}
    found = [x for run in skeleton for x in (runs[run] if run else [None])]
    return found if len(found) == len(shape) else None


@functools.cache
def _ellipsis_letters(skeleton: Skeleton, rank: int) -> Sequence[str | None] | None:
    """Lettered from the end, as broadcasting aligns them."""
    span = rank - skeleton.count(None)
    found = [x for run in skeleton for x in (letters(span)[::-1] if run else [None])]
    return found if len(found) == rank else None
