"""What discovery could not tell, and what might split if the kernel were changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..core.literals import literal
from .body.function import Draft
from .body.guards import LengthIn, OneOf, Presence, RankIn
from .body.statements import Return, count_statements
from .draft.summary import listed, phrase_for
from .fit.branches import BodyFit
from .fit.labels import Unit
from .fit.notations import NotationFit
from .observe.observations import CallObserver, Observation
from .observe.perturbation import lies_between_halves, reach
from .observe.trials import Cut

_MOST_STATEMENTS, _MOST_RETURNS = 20, 4  # in a body that a reader takes in at a glance
_PROBED = 6  # calls
_LOCAL = "with a local attribute"


def doubts_about(fit: BodyFit, draft: Draft) -> list[str]:
    """Each completes "could not tell: "."""
    doubts = [*_refused(fit, draft), *_of_sizes(fit), *_of_length(draft)]
    for n, output in enumerate(draft.signature.outputs):
        if not any(seen.outputs[n] for seen in fit.worth):
            doubts.append(f"the shape of {output.name}, which no call gave")
    return list(dict.fromkeys(doubts))


def hints_for(fit: BodyFit, observer: CallObserver) -> list[str]:
    """Whole dimensions that might split, if the kernel took or returned something more."""
    hints = []
    for found in fit.branches.values():
        for unit in found.whole:
            phrase, lacking = phrase_for(found, unit), found.labels.lacking(unit)
            cuts = _probed(found, unit)
            if (
                lacking
                and cuts
                and all(lies_between_halves(*c, observer) for c in cuts)
            ):
                hints.append(
                    f"with a merge: {phrase}, if the kernel also returned the weight of its"
                    " average, which is a mean's count or a softmax's log-sum-exp"
                )
            elif isinstance(unit, int) and _is_indexed(found, unit):
                hints.append(f"{_LOCAL}: {phrase}, given the offset of its indices")
            elif not lacking and cuts and _stays_in_place(cuts, observer):
                hints.append(f"{_LOCAL}: {phrase}, given its offset or its whole size")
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


def _probed(found: NotationFit, unit: Unit) -> list[tuple[Observation, Cut]]:
    """A few ordinary calls in which the unit can be cut, the counterexamples first."""
    cuts = {
        seen: cut
        for seen, cut in found.labels.cuts(unit)
        if cut.size > 2 and seen.is_telling and seen.is_finite and seen.outputs
        if not (seen.draws or seen.written)
    }
    witnesses = () if found.labels.lacking(unit) else found.witnesses
    return [(s, cuts[s]) for s in (*witnesses, *cuts) if s in cuts][:_PROBED]


def _stays_in_place(
    cuts: Sequence[tuple[Observation, Cut]], observer: CallObserver
) -> bool:
    """Whether each element of the outputs depends on the inputs at its own place only."""
    return all(reach(*pair, end, observer) == 0 for pair in cuts for end in (0, -1))
