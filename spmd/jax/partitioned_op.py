"""An op for XLA to partition once it knows the shardings, by ``custom_partitioning``.

Shardy spreads shardings through the op by its factors, and then calls back for the program.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.custom_batching import custom_vmap
from jax.sharding import NamedSharding, PartitionSpec

from ..engine import BoundCall, Dims
from .arrays import DimAxes, dim_axes
from .internals import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
    devices_of,
    spec_on,
)

ShardyTerm = list[tuple[str, ...]]  # the factors of each dimension of one array


class DeviceProgram(NamedTuple):
    """``function`` takes a shard per operand, and returns a list with one per result or None."""

    function: Callable[..., list[Any]]
    operands: list[PartitionSpec]
    results: list[PartitionSpec]


class PartitionedOp(NamedTuple):
    """``whole`` is the op on whole arrays. ``program`` gets the mesh and the shardings."""

    whole: Callable[..., list[Any]]
    program: Callable[[Any, list[DimAxes]], DeviceProgram]
    operands: list[ShardyTerm]
    results: list[ShardyTerm]
    sizes: dict[str, int]


def terms(call: BoundCall, tensors: Sequence[Dims]) -> list[ShardyTerm]:
    """Shardy's factors. A dimension that must stay whole has none."""

    def factors(factor: int) -> tuple[str, ...]:
        parts = call.parts([factor])
        parts = [part for part in parts if call.sizes[part] != 1]
        is_known = all(call.sizes[part] > 0 for part in parts)
        is_split = is_known and not call.splits.keys().isdisjoint(parts)
        return tuple(f"f{part}" for part in parts) if is_split else ()

    return [list(map(factors, dims)) for dims in tensors]


def sizes(call: BoundCall) -> dict[str, int]:
    return {f"f{factor}": size for factor, size in enumerate(call.sizes)}


def partitioned(op: PartitionedOp, operands: Sequence[Any]) -> list[Any]:
    @custom_vmap
    def function(*arrays: Any) -> list[Any]:
        return _partition(op, arrays)

    @function.def_vmap
    def batched(size: int, is_batched: list[bool], *arrays: Any) -> Any:
        results = partitioned(_batched(op, is_batched, size), arrays)
        return results, jax.tree.map(lambda _: True, results)

    results: list[Any] = function(*operands)
    return results


def _partition(op: PartitionedOp, operands: Sequence[Any]) -> list[Any]:
    # Under jit an array that the kernel captures stays inside, where it is allowed.
    whole = jax.jit(op.whole)
    shapes = jax.eval_shape(whole, *operands)

    def partition(mesh: Any, arrays: Any, _: Any) -> Any:
        mesh, given = _read_shardings(mesh, arrays)
        function, needed, results = op.program(mesh, given)
        pairs = zip(shapes, results)
        placed = [None if y is None else NamedSharding(mesh, s) for y, s in pairs]
        return mesh, function, placed, tuple(NamedSharding(mesh, s) for s in needed)

    present = [(t, shape) for t, shape in zip(op.results, shapes) if shape is not None]
    rule = _rule([*zip(op.operands, operands), *present], len(operands), op.sizes)
    function = custom_partitioning(lambda *arrays: whole(*arrays))
    function.def_partition(partition, decode_shardings=False, sharding_rule=rule)
    results: list[Any] = function(*operands)
    return results


def _read_shardings(mesh: Any, arrays: Sequence[Any]) -> tuple[Any, list[DimAxes]]:
    """A mesh whose axes express the shardings that XLA chose, and those shardings.

    A reshape may spread one axis over two dimensions, so each axis is then cut into its prime
    factors. A sharding that even those cannot express is taken for a replica, which XLA makes.
    """
    if mesh.empty:  # the shardings that jit was given name no mesh
        mesh = jax.sharding.Mesh(devices_of(arrays[0].sharding), ("devices",))
    specs = [spec_on(mesh, x.sharding, x.ndim) for x in arrays]
    if None in specs:
        parts = {
            f"{name}.{number}": prime
            for name, size in mesh.shape.items()
            for number, prime in enumerate(_primes(size))
        }
        mesh = jax.sharding.Mesh(
            np.reshape(mesh.devices, list(parts.values())), tuple(parts)
        )
        specs = [spec_on(mesh, x.sharding, x.ndim) for x in arrays]
    return mesh, [dim_axes(s or PartitionSpec(), x.ndim) for s, x in zip(specs, arrays)]


def _primes(number: int) -> list[int]:
    prime = next((p for p in range(2, number + 1) if number % p == 0), None)
    return [] if prime is None else [prime, *_primes(number // prime)]


def _rule(
    tensors: Sequence[tuple[ShardyTerm, Any]], count: int, sizes: dict[str, int]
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


def _batched(op: PartitionedOp, is_batched: list[bool], size: int) -> PartitionedOp:
    """The op under ``vmap``: a new first dimension, which stays sharded as it comes."""
    in_axes = [0 if flag else None for flag in is_batched]
    factor = f"batch{len(op.sizes)}"

    def program(mesh: Any, given: list[DimAxes]) -> DeviceProgram:
        firsts = [dims[0] for dims, flag in zip(given, is_batched) if flag]
        even = (
            a for a in firsts if a and size % math.prod(map(mesh.shape.get, a)) == 0
        )
        batch = next(even, ())
        inner = [
            [
                tuple(a for a in axes if a not in batch)
                for axes in (dims[1:] if flag else dims)
            ]
            for dims, flag in zip(given, is_batched)
        ]
        function, operands, results = op.program(mesh, inner)
        return DeviceProgram(
            jax.vmap(function, in_axes),
            [
                PartitionSpec(batch or None, *spec) if flag else spec
                for spec, flag in zip(operands, is_batched)
            ],
            [PartitionSpec(batch or None, *spec) for spec in results],
        )

    return PartitionedOp(
        jax.vmap(op.whole, in_axes),
        program,
        [[(factor,), *t] if flag else t for t, flag in zip(op.operands, is_batched)],
        [[(factor,), *term] for term in op.results],
        {**op.sizes, factor: size},
    )
