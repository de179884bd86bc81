"""Say what the shapes do not tell a notation: the other letters' sizes, and lists' lengths."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ..core.signature import python_name
from . import formulas
from .formulas import Formula
from .matching import ALL_WHOLE, ONE, Terms, offset


class Sizes(NamedTuple):
    stated: dict[int, Formula]  # by letter
    unknown: frozenset[int]  # letters
    lengths: dict[int, Formula]  # by operand, where no argument is a list as long


def find_sizes(terms: Terms, split: Collection[object]) -> Sizes | None:
    """None if the length of a list among the outputs follows no law."""
    atoms = [*_sizes(terms), *attributes(terms)]
    items = [
        item
        for term in terms.terms[: terms.inputs]
        for item in term or ()
        if isinstance(item, tuple)
    ]
    stated = {}
    for letter in (item[0] for item in items if len(item) == 1):
        values = set(terms.sizes[letter].tolist()) - {0}
        if len(values) == 1 and letter not in split:  # no other size was ever taken
            stated[letter] = formulas.constant(values.pop(), len(terms.seen))
    known = {item[0] for item in items if len(item) == 1}
    wanted = [n for n in range(len(terms.sizes)) if terms.holders(n) and n not in known]
    found = {letter: _formula(terms, letter, atoms) for letter in wanted}
    # A size that is an attribute is stated, and division then gives its fellow factor.
    for letter in sorted(
        wanted, key=lambda n: (f := found[n]) is None or bool(f.sizes)
    ):
        for item in items * 2:
            if len(left := set(item) - known) == 1:
                known |= left
        if letter not in known and (formula := found[letter]):
            stated[letter] = formula
            known.add(letter)
    for item in items:
        known |= left if len(left := set(item) - known) == 1 else set()
    lengths = _lengths(terms, atoms)
    return (
        None if lengths is None else Sizes(stated, frozenset(wanted) - known, lengths)
    )


def attributes(terms: Terms) -> Iterator[Formula]:
    """Each integer attribute, and the elements of a list that has one length."""
    for position, arg in enumerate(terms.signature.args):
        values, name = [s.values[position] for s in terms.seen], python_name(arg.name)
        if all(type(value) is int for value in values):
            yield Formula(name, np.array(values))
        elif arg.is_list and None not in values:
            lengths = np.array(list(map(len, values)))
            yield Formula(f"len({name})", lengths)
            if all(type(item) is int for value in values for item in value):
                for i in range(lengths[0] if not np.ptp(lengths) else 0):
                    yield Formula(f"{name}[{i}]", np.array([v[i] for v in values]))


def _formula(terms: Terms, letter: int, atoms: list[Formula]) -> Formula | None:
    sizes = terms.sizes[letter]
    has = sizes > 0
    if has.all() or max(terms.holders(letter)) >= terms.inputs:
        return formulas.find(sizes, atoms)
    return formulas.find(sizes[has], [a._replace(values=a.values[has]) for a in atoms])


def _sizes(terms: Terms) -> Iterator[Formula]:
    frame = terms.frame
    for operand, (arg, term) in enumerate(zip(terms.signature.tensors, terms.terms)):
        if (
            not term
            or term == (ALL_WHOLE,)
            or not all(s.shapes[operand] for s in terms.seen)
        ):
            continue
        name = python_name(arg.name)
        runs = [i for i, item in enumerate(term) if item in frame.runs]
        for index, item in enumerate(term):
            is_between = bool(runs) and runs[0] < index < runs[-1]
            if item in (*frame.runs, ONE) or (is_between and not frame.middle):
                continue
            at = (
                frame.middle
                if is_between
                else index - len(term) * bool(runs and index > runs[0])
            )
            rows = [
                [d[offset(frame, term, index, s, d)] for d in s.shapes[operand]]
                for s in terms.seen
            ]
            first = f"{name}{'[0]' * arg.is_list}.shape[{at}]"
            yield Formula(first, np.array([row[0] for row in rows]), (first,))
            if arg.is_list:
                each = f"(t.shape[{at}] for t in {name})"
                yield Formula(
                    f"sum{each}", np.array(list(map(sum, rows))), (f"min{each}",)
                )
        if runs and not arg.is_list:
            counts = np.array([math.prod(s.shapes[operand][0]) for s in terms.seen])
            yield Formula(
                f"math.prod({name}.shape)", counts, (f"min({name}.shape, default=0)",)
            )


def _lengths(terms: Terms, atoms: list[Formula]) -> dict[int, Formula] | None:
    lengths = {}
    lists = [k for k, arg in enumerate(terms.signature.tensors) if arg.is_list]
    for operand, output in enumerate(terms.signature.outputs, terms.inputs):
        counts = np.array([len(seen.shapes[operand]) for seen in terms.seen])
        if not output.is_list or not counts.any():
            continue
        if lists and counts.tolist() == [len(s.shapes[lists[0]]) for s in terms.seen]:
            continue
        if (formula := formulas.find(counts, atoms)) is None:
            return None
        lengths[operand] = formula
    return lengths
