"""Find what the shapes do not tell a notation: other letters' sizes, and lists' lengths."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..body.expressions import (
    Const,
    ForEach,
    Imported,
    SizeOf,
    builtin,
    lift,
    new_variable,
    parameter,
    shape_of,
    size_of,
)
from .formulas import Formula, constant, find_formula
from .labels import ALL_WHOLE, ONE, Labelling, dimension_of


class StatedSizes(NamedTuple):
    stated: dict[int, Formula]  # by letter
    unknown: frozenset[int]  # letters
    lengths: dict[int, Formula]  # by output, where no argument is a list as long
    fixed: frozenset[int]  # stated letters that are an input's size in every call


def find_sizes(labels: Labelling, split: Collection[object]) -> StatedSizes | None:
    """None if the length of a list among the outputs follows no law."""
    atoms = atoms_of(labels)
    lengths = _lengths(labels, atoms)
    if lengths is None:
        return None
    products = [
        label
        for term in labels.terms[: labels.inputs]
        for label in term or ()
        if isinstance(label, tuple)
    ]
    known = {product[0] for product in products if len(product) == 1}
    stated = {}
    for letter in sorted(known.difference(split)):
        sizes = set(labels.sizes[letter].tolist()) - {0}
        if len(sizes) == 1:  # the kernel was seen to take no other
            stated[letter] = constant(sizes.pop(), len(labels.seen))
    fixed = frozenset(stated)
    wanted = {n: _formula(labels, n, atoms) for n in labels.letters if n not in known}
    # A block's size is stated though division would give it, so that others are refused.
    for letter, formula in wanted.items():
        if formula and isinstance(formula.expression, Const):
            stated[letter] = formula
            known.add(letter)
    # A size that is an attribute is stated first, and division then gives its fellow.
    for letter in sorted(wanted, key=lambda n: not (f := wanted[n]) or bool(f.sizes)):
        known = _with_quotients(known, products)
        if letter not in known and (formula := wanted[letter]):
            stated[letter] = formula
            known.add(letter)
    unknown = frozenset(wanted) - _with_quotients(known, products)
    return StatedSizes(stated, unknown, lengths, fixed)


def atoms_of(labels: Labelling) -> list[Formula]:
    """The numbers that a body can read, of which formulas are made."""
    return [*_input_sizes(labels), *integer_attributes(labels)]


def integer_attributes(labels: Labelling) -> Iterator[Formula]:
    """Each integer attribute; and of a list, its length, its elements and their sum."""
    for position, arg in enumerate(labels.signature.args):
        values, name = [s.values[position] for s in labels.seen], parameter(arg)
        if all(type(value) is int for value in values):
            yield Formula(name, np.array(values))
        elif arg.is_list and all(value is not None for value in values):
            lengths = np.array(list(map(len, values)))
            yield Formula(builtin("len")(name), lengths)
            if not all(type(item) is int for value in values for item in value):
                continue
            for i in range(0 if np.ptp(lengths) else lengths[0]):
                yield Formula(name.item(i), np.array([value[i] for value in values]))
            if np.ptp(lengths):
                yield Formula(builtin("sum")(name), np.array(list(map(sum, values))))


def _with_quotients(known: set[int], products: Sequence[tuple[int, ...]]) -> set[int]:
    """The engine finds the one unknown factor of an input's dimension by division."""
    for product in products:
        if len(left := set(product) - known) == 1:
            return _with_quotients(known | left, products)
    return known


def _formula(labels: Labelling, letter: int, atoms: list[Formula]) -> Formula | None:
    sizes = labels.sizes[letter]
    has = sizes > 0
    if has.all() or max(labels.holders(letter)) >= labels.inputs:
        return find_formula(sizes, atoms)
    return find_formula(sizes[has], [replace(a, values=a.values[has]) for a in atoms])


def _input_sizes(labels: Labelling) -> Iterator[Formula]:
    scheme, args = labels.scheme, labels.signature.args
    for operand, (arg, term) in enumerate(zip(labels.signature.tensors, labels.terms)):
        is_always_given = all(seen.shapes[operand] for seen in labels.seen)
        if not term or term == (ALL_WHOLE,) or not is_always_given:
            continue
        for index, label in enumerate(term):
            position = labels.position(operand, index)
            dim = scheme.axis if position is None else position
            if label in (*scheme.runs, ONE) or dim is None:
                continue
            rows = [
                [d[dimension_of(scheme, term, index, s, d)] for d in s.shapes[operand]]
                for s in labels.seen
            ]
            size = size_of(arg, dim)
            yield Formula(size, np.array([row[0] for row in rows]), (size,))
            if arg.is_list:
                t = new_variable("t", args)
                each = ForEach(SizeOf(t, lift(dim)), t, parameter(arg))
                totals = np.array(list(map(sum, rows)))
                yield Formula(builtin("sum")(each), totals, (builtin("min")(each),))
        if not arg.is_list and any(label in scheme.runs for label in term):
            counts = np.array([math.prod(s.shapes[operand][0]) for s in labels.seen])
            least = builtin("min")(shape_of(arg), default=0)
            yield Formula(Imported("math", "prod")(shape_of(arg)), counts, (least,))


def _lengths(labels: Labelling, atoms: list[Formula]) -> dict[int, Formula] | None:
    lengths = {}
    lists = [k for k, arg in enumerate(labels.signature.tensors) if arg.is_list]
    for operand, output in enumerate(labels.signature.outputs, labels.inputs):
        counts = [len(seen.shapes[operand]) for seen in labels.seen]
        if not output.is_list or not any(counts):
            continue
        if lists and counts == [len(seen.shapes[lists[0]]) for seen in labels.seen]:
            continue
        if (formula := find_formula(np.array(counts), atoms)) is None:
            return None
        lengths[operand] = formula
    return lengths
