"""Find each factor's size from the tensors' shapes, and refuse shapes that disagree."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..core.errors import SpmdError
from ..core.spec import TensorSpec
from .factors import FactorMap, Key
from .grammar import ELLIPSIS

Broadcasts = frozenset[tuple[Key, int]]  # dimensions of size 1 that meet a larger one
_NO_BROADCASTS: Broadcasts = frozenset()


def measure(
    factor_map: FactorMap,
    stated: Mapping[str, int],
    tensors: Sequence[TensorSpec],
    strict: bool = True,
) -> tuple[list[int], Broadcasts]:
    """Sizes by factor, -1 where unknown. Unless ``strict``, the first size seen wins."""
    sizes = _stated_sizes(factor_map, stated)
    agree = True
    for tensor, dims in zip(tensors, factor_map.argument_dims):
        for size, factor in zip(tensor.shape, dims):
            if sizes[factor] is None:
                sizes[factor] = size
            elif sizes[factor] != size:
                agree = False
    broadcasts = _NO_BROADCASTS
    if not agree:
        sizes = _stated_sizes(factor_map, stated)
        broadcasts = _reconcile(factor_map, sizes, tensors, strict)
    known = [-1 if size is None else size for size in sizes]
    if factor_map.compounds:
        _solve_compounds(factor_map, known, strict)
    return known, broadcasts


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


def _solve_compounds(factor_map: FactorMap, sizes: list[int], strict: bool) -> None:
    has_news = True
    while has_news:  # solving one compound may unlock another
        has_news = False
        for compound, parts in factor_map.compounds.items():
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


def _misfit(
    factor_map: FactorMap, compound: int, total: int, product: int, unknown: list[int]
) -> str:
    wanted = f"a multiple of {product}" if unknown else product
    for use, dims in zip(factor_map.arguments, factor_map.argument_dims):
        if compound in dims:
            where = f"dimension {dims.index(compound)} of {use.name}"
            return f"{where} has size {total}, but it must be {wanted}"
    return f"({factor_map.labels[compound]}) has size {total}, but it must be {wanted}"
