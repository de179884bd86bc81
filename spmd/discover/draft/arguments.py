"""One fitted notation as the arguments of a call to ``notation``."""

from __future__ import annotations

import functools
import itertools
import operator
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...core.spec import KINDS, LINEAR_KINDS
from ..body.expressions import (
    NONE,
    And,
    Const,
    DictOf,
    Expr,
    Lambda,
    PairOf,
    Variable,
    builtin,
    from_terms,
    lift,
    new_variable,
    parameter,
    rank_of,
)
from ..fit.labels import ALL_WHOLE, FittedTerm, Label, Unit
from ..fit.notations import HaloFit, MergeFit, NotationFit
from ..fit.schemes import ELLIPSIS
from ..observe.trials import LocalAttribute

Letters = Mapping[int, str]  # each fitted letter's spelling

# What each option is where a branch does not state it.
DEFAULTS: Mapping[str, Expr] = {
    "sizes": NONE,
    "whole": Const(""),
    "reduce": NONE,
    "merge": NONE,
    "halo": NONE,
    "free": Const(""),
    "even": Const(""),
    "nonempty": Const(""),
    "broadcast": Const(False),
    "linear": Const(""),
    "kinds": lift(list(LINEAR_KINDS)),
    "shape_only": lift([]),
    "constant": lift([]),
    "local": NONE,
    "mutates": lift([]),
    "random": NONE,
}
_MOST_REORDERED = 8  # operands, when a branch borrows another's letters


def spell_letters(fits: Sequence[NotationFit]) -> list[Letters]:
    """So that the later notations read as much like the first as they can."""
    first, *others = fits
    model = _completed(first, {}, ())
    wanted, found = _features(first, model), [model]
    operands = range(min(len(first.labels.terms), _MOST_REORDERED))
    for other in others:
        options = (
            _completed(other, _borrowed(other, first, model, order), model.values())
            for order in itertools.permutations(operands, min(2, len(operands)))
        )
        found.append(max(options, key=lambda o: len(wanted & _features(other, o))))
    return found


def terms_of(fit: NotationFit, letters: Letters) -> list[Expr | None]:
    """None for an input that is absent, whose term can be anything."""
    labels, signature = fit.labels, fit.labels.signature
    terms: list[Expr | None] = []
    for operand, arg in enumerate((*signature.tensors, *signature.outputs)):
        term = labels.terms[operand]
        length = fit.sizes and fit.sizes.lengths.get(operand)
        if term is None:
            terms.append(None if operand < labels.inputs else NONE)
        elif term == (ALL_WHOLE,):
            whole = Const("_") * rank_of(arg)
            terms.append(And(parameter(arg), whole) if arg.optional else whole)
        elif length:
            each = lift([_term(fit, term, letters)]) * length.expression
            terms.append(from_terms("listed")(each))
        else:
            terms.append(_term(fit, term, letters, "*" if arg.is_list else ""))
    return terms


def options_of(fit: NotationFit, letters: Letters) -> dict[str, Expr]:
    """Those that are not at their defaults."""
    labels, splits, signature = fit.labels, fit.splits, fit.labels.signature
    operands = (*signature.tensors, *signature.outputs)

    def factors(units: Iterable[Unit]) -> Expr:
        return _joined(
            _word(fit, u if isinstance(u, str) else (u,), letters) for u in units
        )

    def names(some: Iterable[int]) -> Expr:
        return lift([operands[operand].name for operand in sorted(some)])

    kinds = dict.fromkeys(split.kind for split in splits.values() if split.kind)
    reductions = [
        (factors(u for u, split in splits.items() if split.kind == kind), Const(kind))
        for kind in kinds
    ]
    merges = [
        (factors([unit]), _folds(fit, each, letters))
        for unit, each in fit.exchanges.items()
        if isinstance(each, MergeFit)
    ]
    halos = [
        (factors([unit]), PairOf(each.before, each.after))
        for unit, each in fit.exchanges.items()
        if isinstance(each, HaloFit)
    ]
    stated = fit.sizes.stated if fit.sizes else {}
    sizes = [(Const(letters[n]), formula.or_unknown()) for n, formula in stated.items()]
    summands = (
        [parameter(operands[k]).name for k in s] for s in fit.polynomial.summands
    )
    given = (k for k in range(labels.inputs) if labels.terms[k] is not None)
    unread = given if fit.reads_only_shapes else ()
    draws = any(seen.draws for seen in labels.seen)
    options = {
        "sizes": _mapping(sizes),
        # The engine itself keeps whole what a result lacks.
        "whole": factors(u for u in fit.whole if labels.lacking(u) <= fit.constant),
        "reduce": _mapping(reductions),
        "merge": _mapping(merges),
        "halo": _mapping(halos),
        "free": factors(
            u for u, s in splits.items() if not s.kind and s.same - fit.constant
        ),
        "even": factors(u for u, split in splits.items() if split.is_even),
        "nonempty": factors(u for u, split in splits.items() if split.is_nonempty),
        "broadcast": Const(bool(labels.stretched)),
        "linear": Const("+".join(map("*".join, summands))),
        "kinds": from_terms("KINDS") if fit.kinds == KINDS else lift(list(fit.kinds)),
        "shape_only": names(unread),
        "constant": names(fit.constant),
        "local": _local(fit, letters),
        "mutates": names(labels.written),
        "random": (
            factors(u for u, s in splits.items() if s.is_random) if draws else NONE
        ),
    }
    return {name: value for name, value in options.items() if value != DEFAULTS[name]}


def _mapping(pairs: Sequence[tuple[Expr, Expr]]) -> Expr:
    return DictOf(tuple(pairs)) if pairs else NONE


def _folds(fit: NotationFit, merge: MergeFit, letters: Letters) -> Expr:
    signature = fit.labels.signature
    names = [arg.name for arg in (*signature.tensors, *signature.outputs)]
    pairs = []
    for output, kind, source, along in merge.folds:
        if along is not None:
            kind += f" {letters[along]}"
        elif source is not None:
            kind += (
                f"({names[source]})" if kind == "avg by exp" else f" {names[source]}"
            )
        pairs.append((Const(names[output]), Const(kind)))
    return _mapping(pairs)


def _local(fit: NotationFit, letters: Letters) -> Expr:
    """``lambda piece: {...}``. An attribute is scaled first, and then shifted."""
    args = fit.labels.signature.args
    piece = new_variable("piece", args)
    changes = [(local, int(u)) for u, s in fit.splits.items() for local in s.local]
    values: dict[int, Expr] = {}
    for local, letter in sorted(changes, key=lambda change: change[0].how != "size"):
        start, size, count = (
            piece.dot(name)(letters[letter]) for name in ("start", "size", "count")
        )
        value = values.get(local.position, parameter(args[local.position]))
        if local.how == "end":
            value = builtin("min")(value, parameter(args[local.start]) + start + size)
        elif local.how == "size":
            value = size if _is_size(fit, local, letter) else value // count
        else:
            value = value + start if local.how == "plus" else value - start
        values[local.position] = value
    pairs = [(Const(args[p].name), value) for p, value in sorted(values.items())]
    return Lambda(piece, _mapping(pairs)) if pairs else NONE


def _is_size(fit: NotationFit, local: LocalAttribute, letter: int) -> bool:
    values = [seen.values[local.position] for seen in fit.labels.seen]
    return bool(fit.labels.sizes[letter].tolist() == values)


def _term(
    fit: NotationFit, term: FittedTerm, letters: Letters, prefix: str = ""
) -> Expr:
    scheme = fit.labels.scheme
    words = [_word(fit, label, letters) for label in term]
    if scheme.axis and len(term) > 1 and (term[0], term[-1]) == scheme.runs:
        rank = rank_of(fit.labels.signature.tensors[scheme.lead])
        words = [from_terms("along")(rank, scheme.axis, _joined(words[1:-1]))]
    elif scheme.setup and term == scheme.runs:
        words = [Variable(scheme.setup[0].targets[0])]  # all the letters
    return _joined([Const(prefix), *words])


def _word(fit: NotationFit, label: Label, letters: Letters) -> Expr:
    if isinstance(label, str):
        scheme = fit.labels.scheme
        is_run = label != ELLIPSIS and (label in scheme.runs or label in scheme.units)
        return Variable(label) if is_run else Const(label)
    if len(label) > 1:
        return Const(f"({''.join(letters[letter] for letter in label)})")
    is_unknown = fit.sizes and label[0] in fit.sizes.unknown
    return Const("_" if is_unknown else letters[label[0]])


def _joined(words: Iterable[Expr]) -> Expr:
    """The sum of some strings, in which neighbouring constants become one."""
    parts: list[Expr] = []
    for word in words:
        if parts and isinstance(word, Const) and isinstance(parts[-1], Const):
            parts[-1] = Const(parts[-1].value + word.value)
        elif word != Const(""):
            parts.append(word)
    return functools.reduce(operator.add, parts) if parts else Const("")


def _completed(fit: NotationFit, letters: Letters, taken: Iterable[str]) -> Letters:
    """With a spelling for the rest: capitals where ``spmd.letters`` gives the small ones."""
    capitals = string.ascii_uppercase[10:] + string.ascii_uppercase[:10]
    alphabet = (
        capitals if fit.labels.scheme.setup else string.ascii_lowercase + capitals
    )
    others = map(chr, itertools.count(ord("\N{CJK UNIFIED IDEOGRAPH-6000}")))
    used = {*letters.values(), *taken}
    left = (c for c in itertools.chain(alphabet, others) if c not in used)
    return {n: letters.get(n) or next(left) for n in fit.labels.letters}


def _borrowed(
    fit: NotationFit, model: NotationFit, spelt: Letters, first: Sequence[int]
) -> Letters:
    """The model's spellings for the letters that stand where its do, operand by operand."""
    labels = fit.labels
    borrowed: dict[int, str] = {}
    if bool(labels.scheme.setup) != bool(model.labels.scheme.setup):
        return borrowed
    pairs = [
        pair
        for operand in (*first, *range(len(labels.terms)))
        for pair in zip(_letters_in(fit, operand), _letters_in(model, operand))
    ]
    for own, theirs in [*pairs, *itertools.product(labels.letters, spelt)]:
        is_new = own not in borrowed and spelt[theirs] not in borrowed.values()
        is_input = labels.holders(own)[0] < labels.inputs
        if is_new and (is_input or (own, theirs) in pairs):
            borrowed[own] = spelt[theirs]
    return borrowed


def _letters_in(fit: NotationFit, operand: int) -> Iterator[int]:
    term = fit.labels.terms[operand] or ()
    return (n for label in term if isinstance(label, tuple) for n in label)


def _features(fit: NotationFit, letters: Letters) -> set[object]:
    return {*enumerate(terms_of(fit, letters)), *options_of(fit, letters).items()}
