"""Two calls from a running program to Python, for where JAX's own callbacks would hang."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_batching import sequential_vmap
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from jax.sharding import PartitionSpec

from .internals import debug_effect, lower_host_call, unmapped_mesh


def host_bytes(function: Callable[..., bytes], size: int, arrays: Sequence[Any]) -> Any:
    """What ``function`` makes of the arrays, padded with zeros to ``size`` bytes.

    ``pure_callback`` first copies large arrays on the CPU's thread pool, and waits for ever if
    host devices hold all of its threads.
    """

    def padded(*values: Any) -> Any:
        return [np.frombuffer(function(*values)[:size].ljust(size, b"\0"), np.uint8)]

    return sequential_vmap(lambda *xs: _bytes.bind(*xs, function=padded, size=size))(
        *arrays
    )


def call_on_every_device(function: Callable[[Any], None], array: Any) -> None:
    """``jax.debug.callback``, which outside of a shard_map would call on one device alone."""
    _everywhere.bind(array, function=function)


def _lower_bytes(context: Any, *operands: Any, function: Any, size: int) -> Any:
    return lower_host_call(context, function, operands)


def _lower_everywhere(context: Any, operand: Any, *, function: Any) -> Any:
    call = functools.partial(jax.debug.callback, function)
    if (mesh := unmapped_mesh(context)) is not None:
        call = jax.shard_map(call, mesh=mesh, in_specs=PartitionSpec(), out_specs=None)
    return mlir.lower_fun(lambda array: call(array) or [])(context, operand)


def _batch_everywhere(_: Any, arrays: Any, dims: Any, *, function: Any) -> Any:
    """The function is called once, with the batch as the first dimension."""
    (array,), (dim,) = arrays, dims
    return (
        _everywhere.bind(jax.numpy.moveaxis(array, dim or 0, 0), function=function),
        [],
    )


_bytes = Primitive("spmd_host_bytes")
_bytes.def_abstract_eval(lambda *_, size, **__: jax.core.ShapedArray((size,), np.uint8))
mlir.register_lowering(_bytes, _lower_bytes, cacheable=False)

_everywhere = Primitive("spmd_call_on_every_device")
_everywhere.multiple_results = True
_everywhere.def_effectful_abstract_eval(lambda *_, **__: ([], {debug_effect}))
mlir.register_lowering(_everywhere, _lower_everywhere, cacheable=False)
batching.fancy_primitive_batchers[_everywhere] = _batch_everywhere
