"""Give each operand a term that fits its shapes in all the calls."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.signature import Signature
from ..core.spec import Shape
from ..simulator.data import Array
from ..terms import letters
from .frames import ELLIPSIS, Frame
from .observations import Observation
from .trials import Dim

WHOLE, ONE, ALL_WHOLE = "_", "1", "___"  # the last is any number of whole dimensions
# A run of the frame, one of the above, or the letters whose product is one dimension.
Item = str | tuple[int, ...]
Term = tuple[Item, ...]
Pattern = tuple[str | None, ...]  # runs, and None for each dimension between them
Unit = str | int  # what is split as one: a unit of the frame, or a letter
_MOST_SINGLES = 6


@dataclass
class Terms:
    """``terms`` has None for an operand that is always absent.

    ``sizes`` has each letter's size in each call, and 0 where it is absent.
    """

    signature: Signature
    frame: Frame
    seen: Sequence[Observation]
    terms: list[Term | None] = field(default_factory=list)
    sizes: list[Array] = field(default_factory=list)
    stretched: set[Observation] = field(
        default_factory=set
    )  # where a letter broadcasts

    @property
    def inputs(self) -> int:
        return len(self.signature.tensors)

    @property
    def broadcast(self) -> bool:
        return bool(self.stretched)

    @functools.cached_property
    def _patterns(self) -> list[Pattern]:
        runs = self.frame.runs
        return [
            tuple(str(i) if i in runs else None for i in term or ())
            for term in self.terms
        ]

    def holders(self, letter: int) -> list[int]:
        """The operands that have a letter, once for each time."""
        return [
            operand
            for operand, term in enumerate(self.terms)
            for item in term or ()
            if isinstance(item, tuple) and letter in item
        ]

    def cuts(self, unit: Unit, call: int) -> Iterator[tuple[frozenset[Dim], int]]:
        """For each factor of the unit that can be cut in a call: its dimensions and size."""
        seen = self.seen[call]
        if isinstance(unit, int):
            dims = self._dims_of_letter(unit, call)
            if dims and self.sizes[unit][call] > 1:
                yield dims, int(self.sizes[unit][call])
            return
        by_label = self._dims_of_runs(seen)
        values = {} if unit == ELLIPSIS else self.frame.evaluate(seen) or {}
        for label in values.get(unit, by_label):
            found = frozenset(by_label.get(label, ()))
            if found:
                yield found, max(seen.shapes[k][e][d] for k, e, d in found)

    def lacking(self, unit: Unit) -> frozenset[int]:
        """The outputs that lack a unit. None is known to, if no call can cut it."""
        outputs = {
            k for k in range(self.inputs, len(self.terms)) if self.terms[k] is not None
        }
        if isinstance(unit, int):
            return frozenset(outputs.difference(self.holders(unit)))
        for call in range(len(self.seen)):
            for dims, _ in self.cuts(unit, call):
                return frozenset(outputs.difference(operand for operand, _, _ in dims))
        return frozenset()

    def _dims_of_letter(self, letter: int, call: int) -> frozenset[Dim] | None:
        seen, dims = self.seen[call], []
        for operand, index, item in self.uses(letter):
            if any(self.sizes[major][call] > 1 for major in item[: item.index(letter)]):
                return None
            term = self.terms[operand] or ()
            for element, shape in enumerate(seen.shapes[operand]):
                dim = offset(self.frame, term, index, seen, shape)
                if shape[dim] > 1:
                    dims.append((operand, element, dim))
        return frozenset(dims) if any(k < self.inputs for k, _, _ in dims) else None

    def uses(self, letter: int) -> list[tuple[int, int, tuple[int, ...]]]:
        return [
            (operand, index, item)
            for operand, term in enumerate(self.terms)
            for index, item in enumerate(term or ())
            if isinstance(item, tuple) and letter in item
        ]

    def _dims_of_runs(self, seen: Observation) -> dict[str, list[Dim]]:
        found = defaultdict(list)
        for operand, pattern in enumerate(self._patterns):
            for element, shape in enumerate(
                seen.shapes[operand] if any(pattern) else ()
            ):
                for dim, label in enumerate(
                    _labels(self.frame, pattern, seen, shape) or ()
                ):
                    if label and shape[dim] > 1:
                        found[label].append((operand, element, dim))
        return found


def match(
    signature: Signature, frame: Frame, seen: Sequence[Observation]
) -> Terms | None:
    """The terms for those of the calls that the frame takes, if there are any such."""
    known: list[dict[str, int]] = [{} for _ in seen]
    if frame.setup:
        seen = [s for s in seen if frame.evaluate(s) is not None]
        leads = (s.shapes[frame.lead][0] for s in seen)
        known = [dict(zip(letters(len(shape)), shape)) for shape in leads]
    found = Terms(signature, frame, seen)
    patterns: dict[int, Pattern | None] = {}
    operands = range(found.inputs + len(signature.outputs))
    for operand in sorted(operands, key=lambda operand: operand != frame.lead):
        count = sum(bool(s.shapes[operand]) for s in seen)
        if count:
            patterns[operand] = _pattern(found, operand, known)
            is_plain = operand < found.inputs and not signature.tensors[operand].is_list
            may_refuse = patterns[operand] is None and is_plain and frame.setup
            if may_refuse and (fewer := _most_that_fit(found, operand, known)):
                return match(signature, frame, fewer)
            if patterns[operand] is None and (not is_plain or operand == frame.lead):
                return None
            if operand >= found.inputs and count < len(seen):
                return None
    for operand in operands:
        pattern = patterns.get(operand)
        if pattern is None:
            found.terms.append((ALL_WHOLE,) if operand in patterns else None)
        else:
            items = (
                run or _single(found, operand, pattern, i)
                for i, run in enumerate(pattern)
            )
            found.terms.append(tuple(items))
    return found if seen else None


def offset(
    frame: Frame,
    term: Sequence[Item | None],
    index: int,
    seen: Observation,
    shape: Shape,
) -> int:
    """The dimension that an item of a term stands for."""
    runs = [i for i, item in enumerate(term) if item in frame.runs]
    if not runs or index < runs[0]:
        return index
    if index > runs[-1]:
        return len(shape) - len(term) + index
    return index - 1 + len((frame.evaluate(seen) or {})[str(term[runs[0]])])


def _labels(
    frame: Frame, pattern: Pattern, seen: Observation, shape: Shape
) -> Sequence[str | None] | None:
    """A label for each dimension that is in a run. None if the rank does not fit."""
    if frame.setup:
        values = frame.evaluate(seen) or {}
        labels = [x for run in pattern for x in (values[run] if run else [None])]
        return labels if len(labels) == len(shape) else None
    return _broadcast_labels(pattern, len(shape))


@functools.cache
def _broadcast_labels(pattern: Pattern, rank: int) -> Sequence[str | None] | None:
    span = rank - pattern.count(None)
    labels = [x for run in pattern for x in (letters(span)[::-1] if run else [None])]
    return labels if len(labels) == rank else None


def _pattern(found: Terms, operand: int, known: list[dict[str, int]]) -> Pattern | None:
    """The first that fits. ``known`` has the runs' sizes, which an input may raise from 1."""
    is_input = operand < found.inputs
    for pattern in _candidates(found, operand, known):
        raised, stretched = [], []
        for seen, sizes in zip(found.seen, known):
            news = _agreement(found.frame, pattern, seen, operand, sizes)
            if news is None or (not is_input and news):
                break
            raised += [(sizes, label, size) for label, size in news]
            stretched += [seen] * bool(news and found.frame.setup)
        else:
            for sizes, label, size in raised:
                sizes[label] = max(size, sizes.get(label, 1))
            found.stretched.update(stretched)
            return pattern
    return None


def _most_that_fit(
    found: Terms, operand: int, known: list[dict[str, int]]
) -> list[Observation]:
    """The calls in which an input is as in the first. The notation will refuse the rest."""
    frame, pairs = found.frame, list(zip(found.seen, known))
    first, sizes = next(pair for pair in pairs if pair[0].shapes[operand])
    fitting = [
        [s for s, k in pairs if _agreement(frame, pattern, s, operand, k) is not None]
        for pattern in _candidates(replace(found, seen=[first]), operand, [sizes])
        if any(pattern)
    ]
    most = max(fitting, key=len, default=[])
    return most if len(pairs) / 3 < len(most) < len(pairs) else []


def _agreement(
    frame: Frame,
    pattern: Pattern,
    seen: Observation,
    operand: int,
    sizes: dict[str, int],
) -> list[tuple[str, int]] | None:
    """The sizes that agree only by broadcasting, or None if some do not at all."""
    news = []
    for shape in seen.shapes[operand]:
        labels = _labels(frame, pattern, seen, shape)
        if labels is None:
            return None
        for label, size in zip(labels, shape):
            if label == ONE and size != 1:
                return None
            if label and label != ONE and sizes.get(label) != size:
                if 1 not in (size, sizes.get(label, 1)):
                    return None
                news.append((label, size))
        is_output = operand >= len(seen.inputs)
        if (
            is_output
            and ELLIPSIS in pattern
            and len(shape) - len(pattern) + 1 < len(sizes)
        ):
            return None
    return news


def _candidates(
    found: Terms, operand: int, known: Sequence[dict[str, int]]
) -> Iterator[Pattern]:
    frame = found.frame
    shapes = [(s, k, d) for s, k in zip(found.seen, known) for d in s.shapes[operand]]
    ranks = {len(shape) for *_, shape in shapes}
    if frame.around and operand == frame.lead:
        yield (*[None] * frame.around[0], ELLIPSIS, *[None] * frame.around[1])
        return
    is_number = operand < found.inputs and all(math.prod(d) == 1 for *_, d in shapes)
    if frame.around and len(ranks) > 1 and not is_number:
        counts = Counter(len(shape) - len(sizes) for _, sizes, shape in shapes)
        for count, _ in counts.most_common(2):
            yield from _spread((ELLIPSIS,), count)
    pairs = itertools.combinations(frame.runs, 2) if len(frame.runs) == 2 else ()
    for runs in (*pairs, *((run,) for run in frame.runs)) if frame.setup else ():
        spans = [
            (len(shape), sum(len((frame.evaluate(s) or {})[run]) for run in runs))
            for s, _, shape in shapes
        ]
        singles = {rank - span for rank, span in spans}
        if len(singles) == 1 and any(span for _, span in spans):
            yield from _spread(runs, singles.pop())
    if len(ranks) == 1:
        yield (None,) * ranks.pop()


def _spread(runs: Sequence[str], singles: int) -> Iterator[Pattern]:
    length = len(runs) + singles
    for places in itertools.combinations(range(length), len(runs)):
        if 0 <= singles <= _MOST_SINGLES:
            at = dict(zip(places, runs))
            yield tuple(map(at.get, range(length)))


def _single(found: Terms, operand: int, pattern: Pattern, index: int) -> Item:
    """The letter of a dimension between the runs: an earlier one if their sizes agree."""
    sizes = []
    for seen in found.seen:
        shapes = seen.shapes[operand]
        each = {d[offset(found.frame, pattern, index, seen, d)] for d in shapes}
        if len(each) > 1:
            return WHOLE
        sizes.append(math.prod(each) if each else 0)
    column, is_input = np.array(sizes), operand < found.inputs
    if column.max() == 1 == column[column > 0].min() and (is_input or column.all()):
        return ONE
    for is_exact in (True, False) if is_input else (True,):
        for letter, other in enumerate(found.sizes):
            both = (column > 0) & (other > 0) if is_input else column > -1
            a, b = column[both], other[both]
            if is_exact:
                agree = both.any() and (a == b).all()
            else:
                is_shown = len(set(a[a == b].tolist()) - {1}) > 1
                agree = is_shown and ((a == b) | (a == 1) | (b == 1)).all()
            if agree:
                found.sizes[letter] = np.maximum(column, other)
                found.stretched.update(
                    itertools.compress(found.seen, both & (column != other))
                )
                return (letter,)
    found.sizes.append(column)
    return (len(found.sizes) - 1,)
