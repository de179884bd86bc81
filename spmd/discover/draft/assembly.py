"""Assemble a draft, with only those guards that refuse something which its notations take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import RuleError, SpmdError
from ...core.operands import leaves
from ...op import Op, op_of
from ...variations import Variant
from ..body.expressions import Dot, SizeOf, tensor_of
from ..body.function import Draft
from ..body.guards import Forbidden, Guard, LengthIn, OneOf, RankAtLeast, RankIn
from ..fit.branches import BodyFit
from ..fit.restrictions import Aspect, Restriction
from ..observe.observations import CallObserver, Observation, arguments_of
from .arguments import spell_letters
from .code import code_of
from .summary import summary_of

_HIGH_RANK = 4  # from which a kernel is taken to treat all ranks alike


def draft_of(op: Op, fit: BodyFit, observer: CallObserver) -> Draft:
    letters = spell_letters(list(fit.branches.values()))
    code = code_of(op.signature, fit, letters)
    bare = Draft(op.signature, (), code, summary_of(fit, letters))
    taken = [seen.arguments for seen in fit.worth]
    guards = {
        restriction: (
            guard.for_low_ranks(taken) if isinstance(guard, Forbidden) else guard
        )
        for restriction, guard in fit.guards.items()
        if guard
    }
    kept = [g for r, g in guards.items() if _is_always_stated(r, g, observer)]
    kept += _rank_limits(op, fit)
    # Equal shapes imply equal ranks, so the guards on shapes are weighed first.
    for restriction, guard in sorted(
        guards.items(), key=lambda p: _compares_ranks(p[1])
    ):
        outside = [
            seen.variant
            for seen in observer.seen.values()
            if not guard.holds(seen.arguments)
        ]
        if restriction.aspect is Aspect.RANK:
            outside += [
                v for v in observer.rejected if not guard.holds(arguments_of(v))
            ]
        if outside and guard not in kept:
            so_far = op_of(_guarded(bare, kept, fit).rule_for(op))
            if any(_takes(so_far, variant) for variant in outside):
                kept.append(guard)
    return _guarded(bare, kept, fit)


def first_misfit(
    op: Op, fit: BodyFit, draft: Draft, observer: CallObserver
) -> Observation | None:
    """A call that the draft treats otherwise than the fit does, or gives wrong shapes."""
    drafted = op_of(draft.rule_for(op))
    for seen in observer.seen.values():
        try:
            outputs = drafted.infer(*seen.arguments.values()).outputs
        except SpmdError:
            if seen in fit.worth:
                return seen
            continue
        told = [[spec.shape for spec in leaves([entry])] for entry in outputs]
        if seen not in fit.worth or not _agree(told, seen.shapes[len(seen.inputs) :]):
            return seen
    return None


def _agree(told: Any, real: Any) -> bool:
    if isinstance(told, int):
        return told in (-1, real)
    return len(told) == len(real) and all(map(_agree, told, real))


def _takes(op: Op, variant: Variant) -> bool:
    """A body that breaks on a call has not refused it."""
    try:
        op.infer(*arguments_of(variant).values())
    except SpmdError as error:
        return isinstance(error, RuleError)
    return True


def _compares_ranks(guard: Guard) -> bool:
    nodes = guard.statement.walk()
    return any(isinstance(node, Dot) and node.name == "ndim" for node in nodes)


def _is_always_stated(
    restriction: Restriction, guard: Guard, observer: CallObserver
) -> bool:
    """A value that was never seen is refused, whether the kernel takes it or not."""
    if isinstance(guard, (OneOf, LengthIn)) or restriction.aspect is Aspect.SWITCH:
        return True
    return restriction.aspect.is_of_values and bool(observer.refused(guard))


def _rank_limits(op: Op, fit: BodyFit) -> Iterator[Guard]:
    """Any rank will do only if the kernel was seen to take a high one."""
    for selector in fit.selectors:
        if (
            selector.is_rank
            and selector.is_exhaustive
            and selector.position is not None
        ):
            ranks = {selector.outcome(seen.arguments) for seen in fit.worth}
            yield RankIn(op.signature.args[selector.position], tuple(sorted(ranks)))
    schemes = (found.labels.scheme for found in fit.branches.values())
    for lead in sorted({scheme.lead for scheme in schemes if scheme.runs}):
        seen = _ranks(fit, lead)
        if len(seen) < 3 or seen[-1] < _HIGH_RANK:
            yield RankIn(op.signature.tensors[lead], seen)


def _guarded(bare: Draft, guards: Sequence[Guard], fit: BodyFit) -> Draft:
    """The checks of ranks come first, as a shape may be indexed only after them."""
    ranks = [guard for guard in guards if isinstance(guard, (RankIn, RankAtLeast))]
    checked = {guard.tensor for guard in ranks}
    indexed = _indexed([*(guard.statement for guard in guards), *bare.code])
    implied: list[Guard] = []
    for operand, arg in enumerate(bare.signature.tensors):
        seen = _ranks(fit, operand) if tensor_of(arg) in indexed else ()
        if seen and seen[0] and arg not in checked:
            implied.append(RankAtLeast(arg, seen[0]) if seen[1:] else RankIn(arg, seen))
    ordered = tuple(dict.fromkeys([*ranks, *implied, *guards]))
    return replace(bare, guards=ordered, implied=tuple(implied))


def _indexed(statements: Iterable[Any]) -> set[object]:
    nodes = (node for statement in statements for node in statement.walk())
    return {node.tensor for node in nodes if isinstance(node, SizeOf)}


def _ranks(fit: BodyFit, operand: int) -> tuple[int, ...]:
    return tuple(sorted({len(d) for seen in fit.worth for d in seen.shapes[operand]}))
