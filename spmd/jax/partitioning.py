"""Run a program where the shardings are not known until XLA compiles: on an Auto mesh.

Shardy spreads shardings through the op by its factors, and then calls back for the program.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.custom_batching import custom_vmap
from jax.experimental.custom_partitioning import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
)
from jax.sharding import NamedSharding, PartitionSpec

from ..core.errors import SpmdError
from ..engine import BoundCall, Dims
from .programs import Names, Program

Dimensions = list[Names]  # the mesh's axes that shard each dimension
Term = list[tuple[str, ...]]  # the factors of each dimension


class Partitioned(NamedTuple):
    """``whole`` is the op on whole arrays. ``program`` gets the mesh and the shardings."""

    name: str
    whole: Callable[..., list[Any]]
    program: Callable[[Any, list[Dimensions]], Program]
    operands: list[Term]
    results: list[Term]
    sizes: dict[str, int]


def dimensions(spec: PartitionSpec, ndim: int) -> Dimensions:
    entries = [*spec.partitions, *[None] * (ndim - len(spec.partitions))]
    return [
        (entry,) if isinstance(entry, str) else tuple(entry or ()) for entry in entries
    ]


def terms(call: BoundCall, tensors: Sequence[Dims]) -> list[Term]:
    """Shardy's factors. A dimension that must stay whole has none."""
    table = call.table

    def factors(factor: int) -> tuple[str, ...]:
        parts = table.factor_map.parts([factor])
        parts = [part for part in parts if call.sizes[part] != 1]
        is_known = all(call.sizes[part] > 0 for part in parts)
        is_split = is_known and not table.splits.keys().isdisjoint(parts)
        return tuple(f"f{part}" for part in parts) if is_split else ()

    return [list(map(factors, dims)) for dims in tensors]


def sizes(call: BoundCall) -> dict[str, int]:
    return {f"f{factor}": size for factor, size in enumerate(call.sizes)}


def run(op: Partitioned, operands: Sequence[Any]) -> list[Any]:
    @custom_vmap
    def function(*arrays: Any) -> list[Any]:
        return _partition(op, arrays)

    @function.def_vmap
    def batched(size: int, is_batched: list[bool], *arrays: Any) -> Any:
        results = run(_batched(op, is_batched, size), arrays)
        return results, jax.tree.map(lambda _: True, results)

    results: list[Any] = function(*operands)
    return results


def _partition(op: Partitioned, operands: Sequence[Any]) -> list[Any]:
    # Under jit an array that the kernel captures stays inside, where it is allowed.
    whole = jax.jit(op.whole)
    traced, shapes = jax.make_jaxpr(whole, return_shape=True)(*operands)
    if traced.consts:
        raise SpmdError(
            f"{op.name}: the kernel captures a traced array, which XLA cannot partition."
            " Pass it as an argument"
        )

    def partition(mesh: Any, arrays: Any, _: Any) -> Any:
        given = [dimensions(array.sharding.spec, array.ndim) for array in arrays]
        function, needed, results = op.program(mesh, given)
        pairs = zip(shapes, results)
        placed = [None if y is None else NamedSharding(mesh, s) for y, s in pairs]
        return mesh, function, placed, tuple(NamedSharding(mesh, s) for s in needed)

    present = [(t, shape) for t, shape in zip(op.results, shapes) if shape is not None]
    rule = _rule([*zip(op.operands, operands), *present], len(operands), op.sizes)
    function = custom_partitioning(lambda *arrays: whole(*arrays))
    function.def_partition(partition, sharding_rule=rule)
    results: list[Any] = function(*operands)
    return results


def _rule(
    tensors: Sequence[tuple[Term, Any]], count: int, sizes: dict[str, int]
) -> SdyShardingRule:
    """The first ``count`` tensors are the operands."""
    mappings, plain = [], set()
    parts: set[str] = set()
    for number, (term, array) in enumerate(tensors):
        dims: list[Any] = []
        for dim, factors in enumerate([*term, *[()] * (array.ndim - len(term))]):
            if len(factors) > 1:
                dims.append(CompoundFactor(*factors))
                parts.update(factors)
            else:
                dims.append(factors[0] if factors else f"own{number}_{dim}")
                plain.add(dims[-1])
        mappings.append(ArrayMapping(*dims))
    stated: Any = {factor: sizes[factor] for factor in parts - plain}
    return SdyShardingRule(tuple(mappings[:count]), tuple(mappings[count:]), **stated)


def _batched(op: Partitioned, is_batched: list[bool], size: int) -> Partitioned:
    """The op under ``vmap``: a new first dimension, which stays sharded as it comes."""
    in_axes = [0 if flag else None for flag in is_batched]
    factor = f"batch{len(op.sizes)}"

    def program(mesh: Any, given: list[Dimensions]) -> Program:
        firsts = [dims[0] for dims, flag in zip(given, is_batched) if flag]
        even = (
            a for a in firsts if a and size % math.prod(map(mesh.shape.get, a)) == 0
        )
        batch = next(even, ())
        inner = [
            [tuple(a for a in axes if a not in batch) for axes in dims[flag:]]
            for dims, flag in zip(given, is_batched)
        ]
        function, operands, results = op.program(mesh, inner)
        return Program(
            jax.vmap(function, in_axes),
            [
                PartitionSpec(batch or None, *spec) if flag else spec
                for spec, flag in zip(operands, is_batched)
            ],
            [PartitionSpec(batch or None, *spec) for spec in results],
        )

    return Partitioned(
        op.name,
        jax.vmap(op.whole, in_axes),
        program,
        [[(factor,), *t] if flag else t for t, flag in zip(op.operands, is_batched)],
        [[(factor,), *term] for term in op.results],
        {**op.sizes, factor: size},
    )
