"""Find a size as a simple expression of other sizes and of attributes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...simulator.data import Array
from ..body.expressions import Conditional, Const, Expr, Operation, builtin

_MOST_ATOMS = 14
_DIVISORS = (2, 3, 4, 8, 16, 32, 64, 128)


@dataclass(frozen=True, eq=False)
class Formula:
    """An expression, with its value in each call.

    ``sizes`` are the tensors' sizes that it reads, which a caller may leave unknown.
    """

    expression: Expr
    values: Array
    sizes: tuple[Expr, ...] = ()

    def __add__(self, other: Formula) -> Formula:
        return self._combined("+", other, self.values + other.values)

    def __sub__(self, other: Formula) -> Formula:
        return self._combined("-", other, self.values - other.values)

    def __mul__(self, other: Formula) -> Formula:
        return self._combined("*", other, self.values * other.values)

    def __floordiv__(self, other: Formula) -> Formula:
        return self._combined("//", other, self.values // other.values)

    def or_unknown(self) -> Expr:
        """The expression, made to give -1, for unknown, when a size that it reads is."""
        sizes = list(dict.fromkeys(self.sizes))
        match self.expression:
            case Operation(size, "//", Const()) if [size] == sizes:  # -1 // n is -1
                return self.expression
        if sizes in ([], [self.expression]):
            return self.expression
        least = sizes[0] if len(sizes) == 1 else builtin("min")(*sizes)
        return Conditional(least.compare(">=", 0), self.expression, Const(-1))

    def _combined(self, symbol: str, other: Formula, values: Array) -> Formula:
        expression = Operation(self.expression, symbol, other.expression)
        return Formula(expression, values, self.sizes + other.sizes)


def find_formula(target: Array, atoms: Sequence[Formula]) -> Formula | None:
    """The first that gives ``target`` in every call, of formulas that grow longer."""
    if (target == target[0]).all():
        return constant(int(target[0]), len(target))
    distinct: dict[bytes, Formula] = {}
    for atom in atoms:
        distinct.setdefault(atom.values.tobytes(), atom)
    varied = [atom for atom in distinct.values() if np.ptp(atom.values)][:_MOST_ATOMS]
    candidates: Iterable[Formula | None] = [*varied, *_extremes([*distinct.values()])]
    if len(set(target.tolist())) > 2:  # two points fit anything
        candidates = itertools.chain(candidates, _longer(target, varied))
    for formula in candidates:
        if formula is not None and (formula.values == target).all():
            return formula
    return None


def constant(value: int, calls: int) -> Formula:
    return Formula(Const(value), np.full(calls, value))


def _extremes(atoms: Sequence[Formula]) -> Iterator[Formula]:
    for a, b in itertools.combinations(atoms[: 2 * _MOST_ATOMS], 2):
        for name, pick in (("min", np.minimum), ("max", np.maximum)):
            expression = builtin(name)(a.expression, b.expression)
            yield Formula(expression, pick(a.values, b.values), a.sizes + b.sizes)


def _longer(target: Array, atoms: Sequence[Formula]) -> Iterator[Formula | None]:
    yield _affine(target, atoms)
    one = constant(1, len(target))
    numbers = [constant(n, len(target)) for n in _DIVISORS]
    divisors = [atom for atom in atoms if (atom.values > 0).all()]
    products = [a * b for a, b in itertools.combinations_with_replacement(atoms, 2)]
    for a in (*atoms, *products):
        for divisor in divisors:
            yield a // divisor
            yield (a + divisor - one) // divisor
            yield a // divisor + one
        for n, number in zip(_DIVISORS, numbers):
            yield a // number
            yield (a + constant(n - 1, len(target))) // number
    for product in products:
        yield _affine(target, [product, *atoms])
        yield from (product * atom for atom in atoms)
    for a, number in itertools.product(atoms, numbers[:3]):
        yield _affine(target, [a // number])
    yield from _windows(target, atoms, divisors + numbers)


def _windows(
    target: Array, atoms: Sequence[Formula], strides: Sequence[Formula]
) -> Iterator[Formula]:
    """How many windows fit: ``(size + 2 * padding - width) // stride + 1``."""
    one, two, three = (constant(n, len(target)) for n in (1, 2, 3))
    numbers = [atom for atom in atoms if not atom.sizes]
    paddings = [None, *(two * number for number in numbers), *numbers]
    widths = [*atoms, one, two, three]
    for width, dilation in itertools.product(atoms, numbers):
        widths.append(dilation * (width - one) + one)
    spans = np.stack([width.values for width in widths])
    for size, padding in itertools.product(atoms, paddings):
        padded = size if padding is None else size + padding
        for stride in strides if size.sizes else ():
            counts = (padded.values - spans) // stride.values + 1
            for index in np.flatnonzero((counts == target).all(1)):
                yield (padded - widths[index]) // stride + one


def _affine(target: Array, atoms: Sequence[Formula]) -> Formula | None:
    """A sum of whole multiples of the atoms, and a constant."""
    calls = len(target)
    matrix = np.stack([*(atom.values for atom in atoms), np.ones_like(target)], 1)
    solution = np.linalg.lstsq(matrix, target, rcond=None)[0]
    *weights, offset = solution.round().astype(int).tolist()
    if (matrix @ [*weights, offset] != target).any():
        return None
    if len(np.unique(matrix, axis=0)) < len(atoms) + 3:  # too few calls to tell
        return None
    summands = [
        (weight, atom if abs(weight) == 1 else constant(abs(weight), calls) * atom)
        for weight, atom in zip(weights, atoms)
        if weight
    ]
    if offset:
        summands.append((offset, constant(abs(offset), calls)))
    positives = [summand for summand in summands if summand[0] > 0]
    if not positives:
        return None
    summands.remove(positives[0])
    total = positives[0][1]
    for weight, summand in summands:
        total = total + summand if weight > 0 else total - summand
    return total
