"""Every name of JAX's that is private or experimental, and so may move in its next release."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jax._src.array import ArrayImpl
from jax._src.callback import _callback_op_sharding
from jax._src.config import default_matmul_precision
from jax._src.core import NamedAxisEffect, ShardingTypeError, get_axis_env
from jax._src.core import unsafe_am_i_under_a_jit as is_staged
from jax._src.debugging import debug_effect
from jax._src.lax.lax import _convert_element_type
from jax._src.mesh import get_concrete_mesh
from jax._src.sharding_impls import ShardingContext, parse_flatten_op_sharding
from jax._src.state.types import AccumEffect, WriteEffect
from jax.experimental.custom_partitioning import (
    ArrayMapping,
    CompoundFactor,
    SdyShardingRule,
    custom_partitioning,
)
from jax.interpreters import mlir
from jax.interpreters.partial_eval import dce_jaxpr_consts
from jax.sharding import AbstractMesh, PartitionSpec

__all__ = [
    "DRAWS",
    "FOREIGN_CALLS",
    "HOST_CALLS",
    "INCIDENTAL_PARAMS",
    "ArrayImpl",
    "ArrayMapping",
    "CompoundFactor",
    "SdyShardingRule",
    "ShardingTypeError",
    "axes_used",
    "custom_partitioning",
    "debug_effect",
    "devices_of",
    "get_concrete_mesh",
    "is_staged",
    "lower_host_call",
    "mapped_away_axes",
    "matmul_precision",
    "reads_first_argument",
    "spec_on",
    "unmapped_mesh",
    "weakly_typed",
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
# The parameters of an equation that bear on its derivative or its devices, and not on its value.
INCIDENTAL_PARAMS = frozenset(
    {"jvp_jaxpr_fun", "fwd_jaxpr_thunk", "bwd", "out_trees", "policy", "ctx_mesh"}
)


def matmul_precision() -> Any:
    """What ``jax.default_matmul_precision`` has set here."""
    return default_matmul_precision.value


def mapped_away_axes() -> frozenset[Any]:
    """The Explicit axes that shard a dimension which an enclosing ``vmap`` maps over."""
    return frozenset(get_axis_env().explicit_mesh_axis_names)


def axes_used(jaxpr: Any) -> set[Any]:
    """The mesh axes that a jaxpr names, in a collective or in ``axis_index``."""
    return {e.name for e in jaxpr.effects if isinstance(e, NamedAxisEffect)}


def written_refs(jaxpr: Any) -> set[Any]:
    """The variables of the Refs that a jaxpr takes or captures, and writes."""
    return {e.input for e in jaxpr.effects if isinstance(e, (WriteEffect, AccumEffect))}


def reads_first_argument(jaxpr: Any) -> bool:
    """Whether any output or effect of a jaxpr depends on its first argument."""
    _, _, used = dce_jaxpr_consts(jaxpr, [True] * len(jaxpr.outvars))
    return bool(used[0])


def weakly_typed(array: Any) -> Any:
    """The array as a Python number is typed, so that it widens no dtype that it meets."""
    return _convert_element_type(array, array.dtype, weak_type=True)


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


def lower_host_call(context: Any, function: Callable[..., Any], operands: Any) -> Any:
    """Lower a call of ``function``, which takes numpy arrays and returns a list of them."""
    avals = context.avals_in, context.avals_out
    sharding = _callback_op_sharding(
        context.module_context.axis_context, None, avals[1]
    )
    results, _, _ = mlir.emit_python_callback(
        context,
        function,
        None,
        operands,
        *avals,
        has_side_effect=False,
        returns_token=False,
        sharding=sharding,
    )
    return results


def unmapped_mesh(context: Any) -> Any:
    """The mesh of the program being lowered, if it has several devices and no shard_map here."""
    axes = context.module_context.axis_context
    if not isinstance(axes, ShardingContext) or axes.num_devices == 1:
        return None
    return axes.abstract_mesh or AbstractMesh((axes.num_devices,), ("devices",))
