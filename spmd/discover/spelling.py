"""One description as the arguments of ``notation``, in Python."""

from __future__ import annotations

import itertools
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..core.signature import python_name
from ..core.spec import KINDS, LINEAR_KINDS
from .describing import Description
from .frames import ELLIPSIS, tensor_source, unused_name
from .matching import ALL_WHOLE, Item, Term, Terms, Unit
from .trials import Local

Names = Mapping[int, str]  # each letter's


def name_letters(descriptions: Sequence[Description]) -> list[Names]:
    """So that the later descriptions read as much like the first as they can."""
    first, *others = descriptions
    names = _completed(first, {}, ())
    found = [names]
    for other in others:
        orders = itertools.permutations(range(len(first.terms.terms)), 2)
        options = (
            _completed(other, _borrowed(other, first, names, o), names.values())
            for o in orders
        )
        wanted = _features(first, names)
        found.append(max(options, key=lambda n: len(wanted & _features(other, n))))
    return found


def term_sources(found: Description, names: Names) -> list[str | None]:
    """None for an input that is absent, whose term can be anything."""
    terms = found.terms
    signature = terms.signature
    sources: list[str | None] = []
    for operand, arg in enumerate((*signature.tensors, *signature.outputs)):
        term = terms.terms[operand]
        length = found.sizes and found.sizes.lengths.get(operand)
        if term is None:
            sources.append(None if operand < terms.inputs else "None")
        elif term == (ALL_WHOLE,):
            name = python_name(arg.name)
            sources.append(
                f'{name} and "_" * {name}.ndim'
                if arg.optional
                else f'"_" * {name}.ndim'
            )
        elif length:
            sources.append(f"listed([{_term(found, term, names)}] * {length.operand})")
        else:
            sources.append(_term(found, term, names, "*" * arg.is_list))
    return sources


def option_sources(found: Description, names: Names) -> dict[str, str]:
    terms, splits = found.terms, found.splits
    signature = terms.signature

    def factors(units: Iterable[Unit]) -> str:
        return _joined(
            [
                (names[u], False) if isinstance(u, int) else (u, u != ELLIPSIS)
                for u in units
            ]
        )

    kinds = dict.fromkeys(split.kind for split in splits.values() if split.kind)
    reductions = [
        f'{factors(u for u, s in splits.items() if s.kind == kind)}: "{kind}"'
        for kind in kinds
    ]
    stated = found.sizes.stated if found.sizes else {}
    sizes = [f'"{names[n]}": {f.guarded()}' for n, f in stated.items() if n in names]
    summands = (
        [python_name(signature.tensors[k].name) for k in s] for s in found.polynomial
    )
    constant = [
        signature.outputs[k - terms.inputs].name for k in sorted(found.constant)
    ]
    options = {
        "sizes": f"{{{', '.join(sizes)}}}",
        # The engine itself keeps whole what an output lacks.
        "whole": factors(
            u for u in whole_units(found) if terms.lacking(u) <= found.constant
        ),
        "reduce": f"{{{', '.join(reductions)}}}",
        "free": factors(u for u, s in splits.items() if s.same and not s.kind),
        "even": factors(u for u, s in splits.items() if s.even),
        "nonempty": factors(u for u, s in splits.items() if s.nonempty),
        "broadcast": "True" * terms.broadcast,
        "linear": repr("+".join(map("*".join, summands))),
        "kinds": {KINDS: "KINDS", LINEAR_KINDS: ""}.get(
            tuple(found.kinds), repr(found.kinds)
        ),
        "constant": repr(constant),
        "local": _local(found, names),
    }
    return {
        name: text
        for name, text in options.items()
        if text not in ("", "''", "{}", "[]")
    }


def whole_units(found: Description) -> list[Unit]:
    terms = found.terms
    letters = (n for n in _in_order(terms) if min(terms.holders(n)) < terms.inputs)
    units: list[Unit] = [*terms.frame.units, *letters]
    return [unit for unit in units if unit not in found.splits]


def _local(found: Description, names: Names) -> str:
    args = found.terms.signature.args
    piece = unused_name("piece", found.terms.signature)
    uses: dict[int, list[tuple[Local, str, bool]]] = {}
    for unit, split in found.splits.items():
        for local in split.local:
            uses.setdefault(local.position, []).append(
                (local, names[int(unit)], split.even)
            )
    entries = []
    for position, changes in sorted(uses.items()):
        text = python_name(args[position].name)
        for local, letter, _ in sorted(
            changes, key=lambda change: change[0].how != "size"
        ):
            start, size, count = (
                f'{piece}.{f}("{letter}")' for f in ("start", "size", "count")
            )
            if local.how == "end":
                text = f"min({text}, {python_name(args[local.start].name)} + {start} + {size})"
            elif local.how != "size":
                text += f" {'+' if local.how == 'plus' else '-'} {start}"
            elif _equals(found.terms, position, letter, names):
                text = size
            else:
                text += f" // {count}"
        entries.append(f"{args[position].name!r}: {text}")
    return f"lambda {piece}: {{{', '.join(entries)}}}" if entries else ""


def _equals(terms: Terms, position: int, letter: str, names: Names) -> bool:
    sizes = next(terms.sizes[n] for n, name in names.items() if name == letter)
    return bool(sizes.tolist() == [seen.values[position] for seen in terms.seen])


def _term(found: Description, term: Term, names: Names, prefix: str = "") -> str:
    frame = found.terms.frame
    words = [_word(found, item, names) for item in term]
    if frame.middle and len(term) > 1 and (term[0], term[-1]) == frame.runs:
        lead = tensor_source(found.terms.signature, frame.lead)
        words = [(f"along({lead}.ndim, {frame.middle}, {_joined(words[1:-1])})", True)]
    elif frame.setup and term == frame.runs:
        words = [(frame.setup[0][0], True)]  # all the letters
    return _joined([(prefix, False), *words])


def _word(found: Description, item: Item, names: Names) -> tuple[str, bool]:
    """Its text, and whether that is an expression."""
    if isinstance(item, str):
        return item, item != ELLIPSIS and item in found.terms.frame.runs
    if len(item) > 1:
        return f"({''.join(names[letter] for letter in item)})", False
    return (
        "_" if found.sizes and item[0] in found.sizes.unknown else names[item[0]]
    ), False


def _joined(words: Sequence[tuple[str, bool]]) -> str:
    parts = []
    for is_expression, some in itertools.groupby(words, lambda word: word[1]):
        texts = [text for text, _ in some]
        parts += texts if is_expression else [repr("".join(texts))] * any(texts)
    return " + ".join(parts) or "''"


def _in_order(terms: Terms) -> list[int]:
    items = (item for term in terms.terms for item in term or ())
    return list(
        dict.fromkeys(n for item in items if isinstance(item, tuple) for n in item)
    )


def _completed(found: Description, names: Names, taken: Iterable[str]) -> Names:
    """Capitals where ``letters`` gives the small ones."""
    capitals = string.ascii_uppercase[10:] + string.ascii_uppercase[:10]
    alphabet = (
        capitals if found.terms.frame.setup else string.ascii_lowercase + capitals
    )
    used = {*names.values(), *taken}
    left = (letter for letter in alphabet if letter not in used)
    return {n: names.get(n) or next(left) for n in _in_order(found.terms)}


def _borrowed(
    found: Description, model: Description, names: Names, first: Sequence[int]
) -> Names:
    """The model's names for the letters that stand where they do, operand by operand."""
    borrowed: dict[int, str] = {}
    if bool(found.terms.frame.setup) != bool(model.terms.frame.setup):
        return borrowed
    pairs = [
        pair
        for operand in (*first, *range(len(model.terms.terms)))
        for pair in zip(_letters(found, operand), _letters(model, operand))
    ]
    for own, theirs in [*pairs, *itertools.product(_in_order(found.terms), names)]:
        is_new = own not in borrowed and names[theirs] not in borrowed.values()
        is_input = min(found.terms.holders(own)) < found.terms.inputs
        if is_new and (is_input or (own, theirs) in pairs):
            borrowed[own] = names[theirs]
    return borrowed


def _letters(found: Description, operand: int) -> Iterator[int]:
    items = found.terms.terms[operand] or ()
    return (n for item in items if isinstance(item, tuple) for n in item)


def _features(found: Description, names: Names) -> set[object]:
    return {
        *enumerate(term_sources(found, names)),
        *option_sources(found, names).items(),
    }
