"""Find a size as a simple expression of other sizes and of attributes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..simulator.data import Array

_MOST_ATOMS = 14
_DIVISORS = (2, 3, 4, 8, 16, 32, 64, 128)


class Formula(NamedTuple):
    """``sizes`` are the tensors' sizes that it reads, which a caller may leave unknown."""

    source: str
    values: Array  # one for each call
    sizes: tuple[str, ...] = ()
    is_sum: bool = False

    @property
    def operand(self) -> str:
        return f"({self.source})" if self.is_sum else self.source

    def guarded(self) -> str:
        """An expression that is -1, for unknown, when a size that it reads is."""
        sizes = list(dict.fromkeys(self.sizes))
        head, _, divisor = self.source.partition(" // ")
        if not sizes or ([head] == sizes and (divisor.isdigit() or not divisor)):
            return self.source
        least = sizes[0] if len(sizes) == 1 else f"min({', '.join(sizes)})"
        return f"{self.source} if {least} >= 0 else -1"


def find(target: Array, atoms: Sequence[Formula]) -> Formula | None:
    """The first that fits, of formulas that grow longer."""
    if (target == target[0]).all():
        return constant(int(target[0]), len(target))
    distinct: dict[bytes, Formula] = {}
    for atom in atoms:
        distinct.setdefault(atom.values.tobytes(), atom)
    varied = [atom for atom in distinct.values() if np.ptp(atom.values)][:_MOST_ATOMS]
    candidates: Iterable[Formula | None] = [
        *varied,
        *_extremes(list(distinct.values())),
    ]
    if len(set(target.tolist())) > 2:  # two points fit anything
        candidates = itertools.chain(candidates, _candidates(target, varied))
    for formula in candidates:
        if formula is not None and (formula.values == target).all():
            return formula
    return None


def constant(value: int, count: int) -> Formula:
    return Formula(str(value), np.full(count, value))


def _extremes(atoms: Sequence[Formula]) -> Iterator[Formula]:
    for a, b in itertools.combinations(atoms, 2):
        for name, pick in (("min", np.minimum), ("max", np.maximum)):
            source = f"{name}({a.source}, {b.source})"
            yield Formula(source, pick(a.values, b.values), a.sizes + b.sizes)


def _candidates(target: Array, atoms: Sequence[Formula]) -> Iterator[Formula | None]:
    yield _affine(target, atoms)
    divisors = [a for a in atoms if (a.values > 0).all()]
    divisors += [constant(n, len(target)) for n in _DIVISORS]
    products = [
        _times(a, b) for a, b in itertools.combinations_with_replacement(atoms, 2)
    ]
    for a, divisor in itertools.product([*atoms, *products], divisors):
        yield _over(a, divisor)
        yield _over(_plus(_plus(a, divisor), constant(1, len(target)), "-"), divisor)
    for product in products:
        yield _affine(target, [product, *atoms])
        yield from (_times(product, atom) for atom in atoms)
    for a in atoms:
        for n in _DIVISORS[:3]:
            yield _affine(target, [_over(a, constant(n, len(target)))])
    yield from _windows(target, atoms, divisors)


def _windows(
    target: Array, atoms: Sequence[Formula], divisors: Sequence[Formula]
) -> Iterator[Formula]:
    """How many windows fit: ``(size + 2 * padding - width) // stride + 1``."""
    one, two = (constant(n, len(target)) for n in (1, 2))
    numbers = [atom for atom in atoms if not atom.sizes]
    paddings = [None, *(_times(two, number) for number in numbers), *numbers]
    widths = [*atoms, *(constant(n, len(target)) for n in (1, 2, 3))]
    for width, dilation in itertools.product(atoms, numbers):
        widths.append(_plus(_times(dilation, _plus(width, one, "-")), one))
    spans = np.stack([width.values for width in widths])
    for size, padding in itertools.product(atoms, paddings):
        padded = size if padding is None else _plus(size, padding)
        for stride in divisors if size.sizes else ():
            counts = (padded.values - spans) // stride.values + 1
            for index in np.flatnonzero((counts == target).all(1)):
                yield _plus(_over(_plus(padded, widths[index], "-"), stride), one)


def _affine(target: Array, atoms: Sequence[Formula]) -> Formula | None:
    matrix = np.stack([*(atom.values for atom in atoms), np.ones_like(target)], 1)
    if len(np.unique(matrix, axis=0)) < len(atoms) + 3:
        return None
    weights = (
        np.linalg.lstsq(matrix, target, rcond=None)[0].round().astype(int).tolist()
    )
    used = [(w, a) for w, a in zip(weights, atoms) if w]
    words = [
        (
            f"{'+' if w > 0 else '-'} {f'{abs(w)} * ' * (abs(w) != 1)}{atom.source}"
            if " // " not in atom.source or abs(w) == 1
            else f"{'+' if w > 0 else '-'} {abs(w)} * ({atom.source})"
        )
        for w, atom in sorted(used, key=lambda pair: pair[0] < 0)
    ]
    if weights[-1]:
        words.append(f"{'+' if weights[-1] > 0 else '-'} {abs(weights[-1])}")
    sizes = tuple(size for _, atom in used for size in atom.sizes)
    source = " ".join(words).removeprefix("+ ")
    return Formula(source, matrix @ weights, sizes, len(words) > 1)


def _plus(a: Formula, b: Formula, sign: str = "+") -> Formula:
    values = a.values + b.values if sign == "+" else a.values - b.values
    right = b.source if sign == "+" else b.operand
    return Formula(f"{a.source} {sign} {right}", values, a.sizes + b.sizes, True)


def _times(a: Formula, b: Formula) -> Formula:
    return Formula(f"{a.operand} * {b.operand}", a.values * b.values, a.sizes + b.sizes)


def _over(a: Formula, b: Formula) -> Formula:
    source = f"{a.operand} // {b.operand}"
    return Formula(source, a.values // b.values, a.sizes + b.sizes)
