"""Lay a fit's branches out as statements, with as few of them as will do."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.signature import Signature
from ..body.emitter import source_of
from ..body.expressions import (
    NONE,
    Application,
    Conditional,
    Const,
    Expr,
    Or,
    Variable,
    from_spmd,
    from_terms,
    new_variable,
    rank_of,
)
from ..body.statements import (
    UNUSED,
    Assignment,
    If,
    RaiseError,
    Return,
    Statement,
    Suite,
)
from ..fit.branches import OTHER, BodyFit, Selector
from ..fit.schemes import Scheme
from .arguments import DEFAULTS, Letters, options_of, terms_of

Fields = Mapping[
    int | str, Expr
]  # each term by its operand, and each option by its name


class _Branch(NamedTuple):
    """It has no field for an absent input, whose term can be anything."""

    outcomes: Mapping[Selector, Any]
    scheme: Scheme
    fields: Fields


def code_of(signature: Signature, fit: BodyFit, letters: Sequence[Letters]) -> Suite:
    branches = []
    for (outcomes, found), own in zip(fit.branches.items(), letters):
        terms = {k: t for k, t in enumerate(terms_of(found, own)) if t is not None}
        fields: dict[Any, Expr] = {**terms, **options_of(found, own)}
        selected = dict(zip(fit.selectors, outcomes))
        branches.append(_Branch(selected, found.labels.scheme, fields))
    return _Arranger(signature, branches).suite(branches, fit.selectors)


class _Arranger:
    def __init__(self, signature: Signature, branches: Sequence[_Branch]) -> None:
        self._signature = signature
        self._operands = (*signature.tensors, *signature.outputs)
        self._outcomes = {
            selector: list(dict.fromkeys(b.outcomes[selector] for b in branches))
            for selector in branches[0].outcomes
        }

    def suite(
        self, branches: Sequence[_Branch], selectors: Sequence[Selector]
    ) -> Suite:
        if not branches:
            subjects = dict.fromkeys(source_of(s.subject) for s in self._outcomes)
            return (
                RaiseError(
                    f"no rule is known for these values of {', '.join(subjects)}"
                ),
            )
        if merged := self._merged(branches, selectors):
            return merged
        selector, *others = selectors
        suites: dict[Suite, list[Any]] = {}
        for outcome in self._outcomes[selector]:
            some = [b for b in branches if b.outcomes[selector] == outcome]
            suites.setdefault(self.suite(some, others), []).append(outcome)
        # The general case comes last, and needs no test.
        *early, last = sorted(
            suites,
            key=lambda s: (
                OTHER in suites[s] and len(suites) > 2,
                len(suites[s]),
                len(s),
            ),
        )
        tests = (functools.reduce(Or, map(selector.test, suites[s])) for s in early)
        return (*map(If, tests, early), *last)

    def _merged(
        self, branches: Sequence[_Branch], selectors: Sequence[Selector]
    ) -> Suite | None:
        """One ``return`` for all, if each term and option depends on one selector at most."""
        combinations = math.prod(len(self._outcomes[s]) for s in selectors)
        if len(branches) < combinations or len({b.scheme.setup for b in branches}) > 1:
            return None
        fields: dict[int | str, Expr] = {}
        choices = 0
        for name in (*range(len(self._operands)), *DEFAULTS):
            default = DEFAULTS.get(str(name))
            given = [(b, v) for b in branches if (v := b.fields.get(name, default))]
            chosen = _choice(given, selectors)
            if chosen is None:
                return None
            if chosen != default:
                fields[name] = chosen
            choices += len({value for _, value in given}) > 1
        if choices > max(len(selectors), 2):
            return None
        setup, merged = _with_keepdim(self._signature, branches[0].scheme, fields)
        statements = self._returning(merged)
        return (*_needed(setup, statements), *statements)

    def _returning(self, fields: Fields) -> Suite:
        count, notation = len(self._signature.tensors), from_spmd("notation")
        terms = [fields[k] for k in range(len(self._operands))]
        options = {k: v for k, v in fields.items() if isinstance(k, str)}
        plain = ["-" if t == NONE else t.value for t in terms if isinstance(t, Const)]
        if len(plain) == len(terms):
            text = f"{','.join(plain[:count])}->{','.join(plain[count:])}"
            return (Return(notation(text, **options)),)
        named: dict[Expr, Variable] = {}
        for arg, term in zip(self._operands, terms):
            is_repeated = terms.count(term) > 1 and not isinstance(
                term, (Const, Variable)
            )
            has_choice = any(isinstance(node, Conditional) for node in term.walk())
            if (is_repeated or has_choice) and term not in named:
                named[term] = new_variable(f"{arg.name}_dims", self._signature.args)
        terms = [named.get(term, term) for term in terms]
        assignments = (Assignment((v.name,), term) for term, v in named.items())
        return (*assignments, Return(notation(terms[:count], terms[count:], **options)))


def _choice(
    given: Sequence[tuple[_Branch, Expr]], selectors: Sequence[Selector]
) -> Expr | None:
    """An expression with each branch's value, if one selector decides it."""
    values = {value for _, value in given}
    if len(values) < 2:
        return values.pop() if values else Const("")
    for selector in selectors:
        pairs = dict.fromkeys((b.outcomes[selector], value) for b, value in given)
        if len({outcome for outcome, _ in pairs}) < len(pairs):
            continue
        counts = Counter(value for _, value in pairs)
        # The last needs no test: the commonest value, or else the least remarkable.
        ordered = sorted(
            pairs,
            key=lambda pair: (
                pair[0] is OTHER and len(pairs) > 2,
                counts[pair[1]],
                pair[0] is False,
                pair[1] in (NONE, Const("")),
            ),
        )
        chosen = last = ordered[-1][1]
        for outcome, value in reversed(ordered):
            if value != last:
                chosen = _conditional(selector.test(outcome), value, chosen)
        return chosen
    return None


def _conditional(test: Expr, then: Expr, otherwise: Expr) -> Expr:
    """Two calls that differ in their last argument become one."""
    match then, otherwise:
        case Application(f, (*same, a), ()), Application(g, (*others, b), ()):
            if (f, same) == (g, others) and isinstance(then, Application):
                return replace(then, args=(*same, Conditional(test, a, b)))
    return Conditional(test, then, otherwise)


def _with_keepdim(
    signature: Signature, scheme: Scheme, fields: Fields
) -> tuple[Sequence[Assignment], Fields]:
    """A flag that keeps reduced dimensions is passed to ``reduced``, if nothing else differs."""
    if scheme.reduces is None:
        return scheme.setup, fields
    _, kept, ones, _ = map(Variable, scheme.runs)
    users = {v for v in fields.values() if v.variables() & {kept.name, ones.name}}
    match list(users):
        case [Conditional(flag, then, otherwise)] if (then, otherwise) == (ones, kept):
            rank = rank_of(signature.tensors[scheme.lead])
            reduced = from_terms("reduced")(rank, scheme.reduces, flag)
            merged = {k: kept if v in users else v for k, v in fields.items()}
            return [replace(scheme.setup[0], value=reduced)], merged
    return scheme.setup, fields


def _needed(setup: Sequence[Assignment], code: Sequence[Statement]) -> list[Assignment]:
    """The assignments that the code reads."""
    read = set().union(*(statement.variables() for statement in code))
    needed = []
    for assignment in reversed(setup):
        targets = tuple(t if t in read else UNUSED for t in assignment.targets)
        if set(targets) != {UNUSED}:
            needed.append(replace(assignment, targets=targets))
            read |= assignment.variables()
    return needed[::-1]
