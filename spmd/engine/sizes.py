"""Find each factor's size from the tensors' shapes, and refuse shapes that disagree."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence

from ..core.errors import SpmdError
from ..core.spec import TensorSpec
from .factors import ONE, FactorMap, Key
from .grammar import ELLIPSIS

Broadcasts = frozenset[tuple[Key, int]]  # dimensions of size 1 that meet a larger one
NO_BROADCASTS: Broadcasts = frozenset()
Sizes = tuple[int, ...]
Getter = Callable[[Sequence[int]], Sizes]


def getter(indices: Sequence[int]) -> Getter:
    """``itemgetter``, but it gives a tuple for one index or none as well."""
    if len(indices) > 1:
        return operator.itemgetter(*indices)
    if not indices:
        return lambda row: ()
    (index,) = indices
    return lambda row: (row[index],)


class SizeReader:
    """Reads the sizes of a call in which nothing broadcasts, with no loop in Python.

    The known sizes are laid in a row. Each factor takes the first that is its own, and the
    row that the factors give back must then be the same.
    """

    def __init__(self, factor_map: FactorMap, stated: Collection[str]) -> None:
        fixed = {f: n for f, n in enumerate(factor_map.sizes) if n is not None}
        _stated_sizes(factor_map, dict.fromkeys(stated, 0))
        # Only an absent tensor has a label with no factor. ``measure`` then takes its slow way.
        owners = [*fixed, *(factor_map.factors.get(label, ONE) for label in stated)]
        owners += [factor for dims in factor_map.argument_dims for factor in dims]
        first = {factor: i for i, factor in reversed([*enumerate(owners)])}
        self.fixed = tuple(fixed.values())
        self.read = getter(
            [first.get(f, len(owners)) for f in range(len(factor_map.sizes))]
        )
        self.write = getter(owners)


def measure(
    factor_map: FactorMap,
    reader: SizeReader,
    stated: Mapping[str, int],
    tensors: Sequence[TensorSpec],
    strict: bool,
) -> tuple[Sizes, Broadcasts]:
    """Sizes by factor, -1 where unknown. Unless ``strict``, the first size seen wins."""
    row = [*reader.fixed]
    if stated:
        row += stated.values()
        if set(map(type, row)) != {int} or min(row) < -1:
            _stated_sizes(factor_map, stated)
    for tensor in tensors:
        row += tensor.shape
    row.append(-1)
    sizes, broadcasts = reader.read(row), NO_BROADCASTS
    if [*reader.write(sizes), -1] != row:
        found = _stated_sizes(factor_map, stated)
        broadcasts = _reconcile(factor_map, found, tensors, strict)
        sizes = tuple([-1 if size is None else size for size in found])
    if factor_map.compounds:
        sizes = _solve_compounds(factor_map, list(sizes), strict)
    return sizes, broadcasts


def _stated_sizes(factor_map: FactorMap, stated: Mapping[str, int]) -> list[int | None]:
    sizes = factor_map.sizes.copy()
    for label, size in stated.items():
        if label not in factor_map.parsed.labels:
            factor_map.parsed.refuse(
                f"sizes names {label!r}, which is none of its factors"
            )
        if type(size) is not int or size < -1:
            raise SpmdError(f"the arguments give {size!r} as the size of '{label}'")
        if label in factor_map.factors:  # else only an absent tensor has it
            sizes[factor_map.factors[label]] = size
    return sizes


def _reconcile(
    factor_map: FactorMap,
    sizes: list[int | None],
    tensors: Sequence[TensorSpec],
    strict: bool,
) -> Broadcasts:
    sources: dict[int, str] = {}
    ones = []
    for tensor, use, dims in zip(
        tensors, factor_map.arguments, factor_map.argument_dims
    ):
        for dim, (size, factor) in enumerate(zip(tensor.shape, dims)):
            may_broadcast = (
                factor_map.parsed.broadcast or factor_map.labels[factor] == ELLIPSIS
            )
            if size == 1 and may_broadcast and use.key.side == "input":
                ones.append((use.key, dim, factor))
            elif sizes[factor] in (None, -1):
                sizes[factor], sources[factor] = size, use.name
            elif size not in (-1, sizes[factor]) and strict:
                source = f"{sources[factor]} has" if factor in sources else "it must be"
                raise SpmdError(
                    f"dimension {dim} of {use.name} has size {size},"
                    f" but {source} {sizes[factor]}"
                )
    for _, _, factor in ones:
        if sizes[factor] is None:
            sizes[factor] = 1
    return frozenset([(key, dim) for key, dim, factor in ones if sizes[factor] != 1])


def _solve_compounds(factor_map: FactorMap, sizes: list[int], strict: bool) -> Sizes:
    has_news = True
    while has_news:  # solving one compound may unlock another
        has_news = False
        for compound, parts in factor_map.compounds.items():
            known = list(map(sizes.__getitem__, parts))
            if min(known) >= 0 and sizes[compound] == math.prod(known):
                continue
            unknown = [part for part in parts if sizes[part] < 0]
            product = math.prod([sizes[part] for part in parts if sizes[part] >= 0])
            total = sizes[compound]
            if total < 0:
                sizes[compound] = -1 if unknown else product
            elif (
                total % product if unknown and product else total != product
            ) and strict:
                raise SpmdError(_misfit(factor_map, compound, total, product, unknown))
            elif len(unknown) == 1 and product:
                sizes[unknown[0]], has_news = total // product, True
    return tuple(sizes)


def _misfit(
    factor_map: FactorMap, compound: int, total: int, product: int, unknown: list[int]
) -> str:
    wanted = f"a multiple of {product}" if unknown else product
    for use, dims in zip(factor_map.arguments, factor_map.argument_dims):
        if compound in dims:
            where = f"dimension {dims.index(compound)} of {use.name}"
            return f"{where} has size {total}, but it must be {wanted}"
    return f"({factor_map.labels[compound]}) has size {total}, but it must be {wanted}"
