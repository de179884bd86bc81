"""Give each operand a term that fits its shapes in all the calls. No kernel runs here."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.signature import Signature
from ...simulator.data import Array
from ...terms import letters
from ..observe.observations import Observation
from .labels import (
    ALL_WHOLE,
    ONE,
    WHOLE,
    Label,
    Labelling,
    Skeleton,
    dimension_of,
    run_letters,
)
from .schemes import ELLIPSIS, Scheme

RunSizes = dict[str, int]  # in one call, the size of each letter of the runs
_MOST_SINGLES = 6  # dimensions of an operand outside its runs


def match_shapes(
    signature: Signature, scheme: Scheme, seen: Sequence[Observation]
) -> Labelling | None:
    """The terms for those of the calls that the scheme takes, if there are any such."""
    known: list[RunSizes] = [{} for _ in seen]
    if scheme.setup:
        seen = [s for s in seen if scheme.runs_in(s) is not None]
        leads = (s.shapes[scheme.lead][0] for s in seen)
        known = [dict(zip(letters(len(shape)), shape)) for shape in leads]
    found = Labelling(signature, scheme, seen)
    skeletons: dict[int, Skeleton | None] = {}
    operands = range(found.inputs + len(signature.outputs))
    for operand in sorted(operands, key=lambda operand: operand != scheme.lead):
        count = sum(bool(s.shapes[operand]) for s in seen)
        if not count:
            continue
        if operand >= found.inputs and count < len(seen):
            return None
        skeletons[operand] = _first_skeleton(found, operand, known)
        if skeletons[operand] is not None:
            continue
        # Only a single input can do without a term of its own, and be kept whole.
        if operand >= found.inputs or signature.tensors[operand].is_list:
            return None
        if scheme.setup and (fewer := _most_that_fit(found, operand, known)):
            return match_shapes(signature, scheme, fewer)
        if operand == scheme.lead:
            return None
    for operand in operands:
        skeleton = skeletons.get(operand)
        if skeleton is None:
            found.terms.append((ALL_WHOLE,) if operand in skeletons else None)
            continue
        labels = (
            run or _label(found, operand, skeleton, index)
            for index, run in enumerate(skeleton)
        )
        found.terms.append(tuple(labels))
    return found if seen else None


def _first_skeleton(
    found: Labelling, operand: int, known: list[RunSizes]
) -> Skeleton | None:
    """An input may broadcast with the runs, and then raises their ``known`` sizes from 1."""
    is_input = operand < found.inputs
    for skeleton in _skeletons(found, operand, known):
        differing = []
        for seen, sizes in zip(found.seen, known):
            news = _broadcast_sizes(found.scheme, skeleton, seen, operand, sizes)
            if news is None or (news and not is_input):
                break
            differing += [(seen, sizes, letter, size) for letter, size in news]
        else:
            for seen, sizes, letter, size in differing:
                sizes[letter] = max(size, sizes.get(letter, 1))
                if found.scheme.setup:
                    found.stretched.add(seen)
            return skeleton
    return None


def _most_that_fit(
    found: Labelling, operand: int, known: list[RunSizes]
) -> list[Observation]:
    """The calls in which an input is as in the first. The notation will refuse the rest."""
    scheme, calls = found.scheme, list(zip(found.seen, known))
    first, first_sizes = next(call for call in calls if call[0].shapes[operand])
    fitting = [
        [
            seen
            for seen, sizes in calls
            if _broadcast_sizes(scheme, skeleton, seen, operand, sizes) is not None
        ]
        for skeleton in _skeletons(replace(found, seen=[first]), operand, [first_sizes])
        if any(skeleton)
    ]
    most = max(fitting, key=len, default=[])
    return most if len(calls) / 3 < len(most) < len(calls) else []


def _broadcast_sizes(
    scheme: Scheme, skeleton: Skeleton, seen: Observation, operand: int, sizes: RunSizes
) -> list[tuple[str, int]] | None:
    """An operand's sizes that agree with the runs' only by broadcasting.

    None if some do not agree at all.
    """
    news = []
    for shape in seen.shapes[operand]:
        found = run_letters(scheme, skeleton, seen, shape)
        if found is None:
            return None
        for letter, size in zip(found, shape):
            if letter == ONE and size != 1:
                return None
            if letter and letter != ONE and sizes.get(letter) != size:
                if 1 not in (size, sizes.get(letter, 1)):
                    return None
                news.append((letter, size))
        is_output = operand >= len(seen.inputs)
        span = len(shape) - len(skeleton) + 1
        if is_output and ELLIPSIS in skeleton and span < len(sizes):
            return None  # an output has all of the ellipsis
    return news


def _skeletons(
    found: Labelling, operand: int, known: Sequence[RunSizes]
) -> Iterator[Skeleton]:
    """Those that the operand's ranks allow."""
    scheme = found.scheme
    if scheme.around and operand == scheme.lead:
        yield (*[None] * scheme.around[0], ELLIPSIS, *[None] * scheme.around[1])
        return
    shapes = [(s, k, d) for s, k in zip(found.seen, known) for d in s.shapes[operand]]
    ranks = {len(shape) for *_, shape in shapes}
    is_number = operand < found.inputs and all(math.prod(d) == 1 for *_, d in shapes)
    if scheme.around and len(ranks) > 1 and not is_number:
        counts = Counter(len(shape) - len(sizes) for _, sizes, shape in shapes)
        for count, _ in counts.most_common(2):
            yield from _interleaved((ELLIPSIS,), count)
    pairs = [scheme.runs] if len(scheme.runs) == 2 else []
    for runs in (*pairs, *((run,) for run in scheme.runs)) if scheme.setup else ():
        spans = [
            (len(shape), sum(len((scheme.runs_in(s) or {})[run]) for run in runs))
            for s, _, shape in shapes
        ]
        singles = {rank - span for rank, span in spans}
        if len(singles) == 1 and any(span for _, span in spans):
            yield from _interleaved(runs, singles.pop())
    if len(ranks) == 1:
        yield (None,) * ranks.pop()


def _interleaved(runs: Sequence[str], singles: int) -> Iterator[Skeleton]:
    if 0 <= singles <= _MOST_SINGLES:
        length = len(runs) + singles
        for places in itertools.combinations(range(length), len(runs)):
            yield tuple(map(dict(zip(places, runs)).get, range(length)))


def _label(found: Labelling, operand: int, skeleton: Skeleton, index: int) -> Label:
    """The letter of a dimension outside the runs: an earlier one, if their sizes agree."""
    sizes = []
    for seen in found.seen:
        each = {
            shape[dimension_of(found.scheme, skeleton, index, seen, shape)]
            for shape in seen.shapes[operand]
        }
        if len(each) > 1:
            return WHOLE
        sizes.append(each.pop() if each else 0)
    column, is_input = np.array(sizes), operand < found.inputs
    if column.max() == 1 and (is_input or column.all()):
        return ONE
    tests = [_are_equal, _broadcast] if is_input else [_are_equal]
    for agree, (letter, other) in itertools.product(tests, enumerate(found.sizes)):
        both = (column > 0) & (other > 0) if is_input else column >= 0
        if agree(column[both], other[both]):
            found.sizes[letter] = np.maximum(column, other)
            differ = both & (column != other)
            found.stretched.update(itertools.compress(found.seen, differ))
            return (letter,)
    found.sizes.append(column)
    return (len(found.sizes) - 1,)


def _are_equal(sizes: Array, others: Array) -> bool:
    return bool(sizes.size and (sizes == others).all())


def _broadcast(sizes: Array, others: Array) -> bool:
    """Two sizes must have been equal at two values, as one might be chance."""
    is_shown = len(set(sizes[sizes == others].tolist()) - {1}) > 1
    return is_shown and bool(((sizes == others) | (sizes == 1) | (others == 1)).all())
