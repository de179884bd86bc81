"""What discovery could not tell, and what might split if the kernel were changed."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.literals import literal
from ..core.operands import leaves
from ..simulator.data import is_inexact
from .body.function import Draft
from .body.guards import LengthIn, OneOf, Presence, RankIn
from .body.statements import Return, count_statements
from .draft.summary import listed, phrase_for
from .fit.branches import BodyFit
from .fit.labels import Unit
from .fit.notations import NotationFit
from .observe.observations import Observation, Observer
from .observe.trials import Cut

_MOST_STATEMENTS, _MOST_RETURNS = 20, 4  # in a body that a reader takes in at a glance
_PROBED = 6  # calls


def doubts_about(fit: BodyFit, draft: Draft) -> list[str]:
    """Each completes "could not tell: "."""
    doubts = [*_refused(fit, draft), *_of_sizes(fit), *_of_length(draft)]
    for n, output in enumerate(draft.signature.outputs):
        if not any(seen.outputs[n] for seen in fit.worth):
            doubts.append(f"the shape of {output.name}, which no call gave")
    return list(dict.fromkeys(doubts))


def hints_for(fit: BodyFit, observer: Observer) -> list[str]:
    """Whole dimensions that might split, were a device told where its shard lies."""
    hints = []
    for found in fit.branches.values():
        for unit in found.whole:
            phrase = phrase_for(found, unit)
            if isinstance(unit, int) and _is_indexed(found, unit):
                hints.append(f"{phrase}, given the offset of its indices")
            elif not found.labels.lacking(unit) and _is_positional(
                found, unit, observer
            ):
                hints.append(f"{phrase}, given its offset or its whole size")
    return list(dict.fromkeys(hints))


def _refused(fit: BodyFit, draft: Draft) -> Iterator[str]:
    for guard in draft.guards:
        match guard:
            case OneOf(attribute, choices):
                values = ", ".join(map(literal, choices))
                yield f"what other values of {attribute.name} than {values} do"
            case LengthIn(tensors, lengths):
                yield f"what other lengths of {tensors.name} than {listed(map(str, lengths))} do"
            case Presence():
                yield f"what {guard.unseen} does"
            # A rank that only precedes an index is one that the notation needs anyway.
            case RankIn(tensor, ranks) if guard not in draft.implied:
                yield f"what other ranks of {tensor.name} than {listed(map(str, ranks))} do"


def _of_sizes(fit: BodyFit) -> Iterator[str]:
    for found in fit.branches.values():
        labels, sizes = found.labels, found.sizes
        assert sizes is not None
        for letter in sorted(sizes.fixed):
            size = labels.sizes[letter].max()
            yield (
                f"whether {phrase_for(found, letter)} can have another size than {size},"
                " which the body hard-codes: add a sample with one"
            )
        for operand, output in enumerate(labels.signature.outputs, labels.inputs):
            if any(operand in labels.holders(letter) for letter in sizes.unknown):
                yield f"a size of {output.name}, which the body leaves unknown"


def _of_length(draft: Draft) -> Iterator[str]:
    nodes = (node for statement in draft.code for node in statement.walk())
    returns = sum(isinstance(node, Return) for node in nodes)
    statements = count_statements(draft.statements)
    if statements > _MOST_STATEMENTS or returns > _MOST_RETURNS:
        yield (
            f"whether the op needs a body this long ({statements} statements):"
            " it may follow a simpler rule, which discovery does not know"
        )


def _is_indexed(found: NotationFit, letter: int) -> bool:
    """Whether some input's integers stay under this size, and reach it."""
    labels = found.labels
    for operand in set(range(labels.inputs)) - set(labels.holders(letter)):
        pairs = [
            (int(array.max()), int(size))
            for seen, size in zip(labels.seen, labels.sizes[letter])
            for array in seen.inputs[operand][:1]
            if array.dtype.kind in "iu" and array.size and size > 2
        ]
        reached = {size for top, size in pairs if top + 1 == size}
        if len(reached) > 2 and all(top < size for top, size in pairs):
            return True
    return False


def _is_positional(found: NotationFit, unit: Unit, observer: Observer) -> bool:
    """Whether each element of the outputs depends on the inputs at its own place only."""
    cuts = {
        seen: cut
        for seen, cut in found.labels.cuts(unit)
        if cut.size > 2 and seen.is_telling and not (seen.draws or seen.written)
    }
    calls = [seen for seen in (*found.witnesses, *cuts) if seen in cuts][:_PROBED]
    return bool(calls) and all(
        _stays_in_place(seen, cuts[seen], index, observer)
        for seen in calls
        for index in (0, -1)
    )


def _stays_in_place(
    seen: Observation, cut: Cut, index: int, observer: Observer
) -> bool:
    """Whether a change to the inputs at one index changes the outputs only there."""
    inputs = [[array.copy() for array in arrays] for arrays in seen.inputs]
    for operand, element, dim in cut.dims:
        if operand < len(inputs) and is_inexact(inputs[operand][element]):
            np.moveaxis(inputs[operand][element], dim, 0)[index] *= -3.0
    outputs = observer.outputs_of(seen.case.with_tensors(leaves(inputs)))
    if outputs is None:
        return False
    changed = inputs + [leaves([entry]) for entry in outputs]
    plain = seen.inputs + seen.outputs
    return all(
        np.array_equal(
            np.delete(plain[k][e], index, d), np.delete(changed[k][e], index, d)
        )
        for k, e, d in cut.dims
    )
