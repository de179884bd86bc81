"""Kinds of JAX's arrays, and their shardings in the mesh's axis names."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import PartitionSpec

from ..core.spec import TensorSpec
from .internals import ArrayImpl

AxisNames = tuple[str, ...]
DimAxes = list[AxisNames]  # the mesh's axes that shard each dimension of one array


def is_array(value: Any) -> bool:
    return isinstance(value, (ArrayImpl, jax.Array, np.ndarray, np.generic, jax.Ref))


def is_ref(value: Any) -> bool:
    # Asking about Ref costs ten times as much, at every call.
    return not isinstance(value, ArrayImpl) and isinstance(value, jax.Ref)


def is_tracer(value: Any) -> bool:
    return isinstance(value, jax.core.Tracer)


def is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def is_key(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jax.dtypes.prng_key))


def dim_axes(spec: PartitionSpec, ndim: int) -> DimAxes:
    entries = [*spec.partitions, *[None] * (ndim - len(spec.partitions))]
    return [
        (entry,) if isinstance(entry, str) else tuple(entry or ()) for entry in entries
    ]


def named_dims(spec: TensorSpec, names: AxisNames) -> DimAxes:
    return [tuple(names[axis] for axis in axes) for axes in spec.dims]


def partition_spec(dims: Iterable[AxisNames]) -> PartitionSpec:
    return PartitionSpec(*(axes or None for axes in dims))


def placed_as(arrays: Any, models: Any) -> Any:
    """Each array with its model's sharding, where that is part of its type."""

    def placed(array: Any, model: Any) -> Any:
        sharding = jax.typeof(model).sharding
        return jax.reshard(array, sharding) if sharding.mesh.explicit_axes else array

    return jax.tree.map(placed, arrays, models)
