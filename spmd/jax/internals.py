"""Every name of JAX's that is private or experimental, and so may move in its next release."""

from __future__ import annotations

from typing import Any

from jax._src.core import NamedAxisEffect, get_axis_env
from jax._src.mesh import get_concrete_mesh
from jax._src.sharding_impls import parse_flatten_op_sharding
from jax._src.state.types import AccumEffect, WriteEffect
from jax.experimental.custom_partitioning import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
)
from jax.extend.core import unsafe_am_i_under_a_jit_DO_NOT_USE as is_staged
from jax.sharding import PartitionSpec

__all__ = [
    "DERIVATIVE_PARAMS",
    "DRAWS",
    "FOREIGN_CALLS",
    "HOST_CALLS",
    "ArrayMapping",
    "CompoundFactor",
    "SdyShardingRule",
    "axes_used",
    "custom_partitioning",
    "devices_of",
    "get_concrete_mesh",
    "is_staged",
    "mapped_away_axes",
    "spec_on",
    "written_refs",
]

# Primitives, by name: those that draw, that call Python, and that run code which is no jaxpr's.
DRAWS = frozenset(
    {
        "random_bits",
        "random_gamma",
        "rng_bit_generator",
        "rng_uniform",
        "threefry2x32",
        "prng_random_bits",
    }
)
HOST_CALLS = frozenset(
    {"pure_callback", "io_callback", "debug_callback", "debug_print", "buffer_callback"}
)
FOREIGN_CALLS = frozenset(
    {"pure_callback", "io_callback", "buffer_callback", "ffi_call", "pallas_call"}
)
# The parameters of an equation that only differentiation reads.
DERIVATIVE_PARAMS = frozenset(
    {"jvp_jaxpr_fun", "fwd_jaxpr_thunk", "bwd", "out_trees", "policy"}
)


def mapped_away_axes() -> frozenset[Any]:
    """The Explicit axes that shard a dimension which an enclosing ``vmap`` maps over."""
    return get_axis_env().explicit_mesh_axis_names


def axes_used(jaxpr: Any) -> set[Any]:
    """The mesh axes that a jaxpr names, in a collective or in ``axis_index``."""
    return {e.name for e in jaxpr.effects if isinstance(e, NamedAxisEffect)}


def written_refs(jaxpr: Any) -> set[Any]:
    """The variables of the Refs that a jaxpr takes or captures, and writes."""
    return {e.input for e in jaxpr.effects if isinstance(e, (WriteEffect, AccumEffect))}


def devices_of(sharding: Any) -> list[Any]:
    """A sharding's devices, in the order in which XLA numbers them."""
    return list(sharding._device_assignment)


def spec_on(mesh: Any, sharding: Any, ndim: int) -> PartitionSpec | None:
    """A sharding that XLA chose, if whole axes of ``mesh`` can express it."""
    try:
        tiling = sharding._to_xla_hlo_sharding(ndim)
        return parse_flatten_op_sharding(tiling, mesh)[0]
    except (AssertionError, KeyError, ValueError, StopIteration):
        return None
