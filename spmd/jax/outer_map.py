"""Run a call inside a caller's ``shard_map`` that tracks along which axes values vary.

The kernel's own map tracks nothing, so its results would be typed as equal along the caller's
axes, and their gradients summed wrongly. So the operands' types are erased on the way in and put
back on the way out. The call is rematerialised, as a residual with an erased type must not leave
it: the caller's map would take that for a replica.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import ManualAxisType, get_abstract_mesh

from .arrays import is_ref
from .jaxprs import record
from .traced_call import TracedCall


def is_under_checked_map() -> bool:
    manual = get_abstract_mesh().manual_axes
    return bool(manual and _varying(lax.axis_index(manual)))


def with_erased_types(
    traced: TracedCall, function: Callable[..., list[Any]], operands: Sequence[Any]
) -> list[Any]:
    recording = record(function, [retyped(x, frozenset()) for x in operands])
    named = traced.named_axes.intersection(get_abstract_mesh().manual_axes)
    axes = varying_axes([*operands, *recording.captured]) | named
    if not axes:
        return list(recording(*operands))

    def erased(array: Any) -> Any:
        return retyped(varying_along(array, axes), frozenset())

    def run(*arrays: Any) -> Any:
        results = recording.replay(*jax.tree.map(erased, arrays))
        return jax.tree.map(lambda y: retyped(y, axes), results)

    return list(jax.checkpoint(run, prevent_cse=False)(recording.captured, operands))


def varying_axes(arrays: Iterable[Any]) -> frozenset[Any]:
    return frozenset().union(*map(_varying, arrays))


def varying_along(array: Any, axes: frozenset[Any]) -> Any:
    """The transpose of this cast sums a replica's gradient over the caller's axes."""
    if not axes or array is None or is_ref(array):
        return array
    return lax.pcast(array, tuple(axes - _varying(array)), to="varying")


def _varying(array: Any) -> frozenset[Any]:
    return frozenset(jax.typeof(array).mat.varying)


def retyped(array: Any, varying: frozenset[Any]) -> Any:
    return _retype.bind(array, varying=varying)


_retype = Primitive("spmd_retype")
_retype.def_impl(lambda array, **_: array)
_retype.def_abstract_eval(
    lambda aval, varying: aval.update(manual_axis_type=ManualAxisType(varying=varying))
)
mlir.register_lowering(_retype, lambda _, array, **params: [array])
batching.defvectorized(_retype)
ad.deflinear2(_retype, lambda gradient, x, **_: [retyped(gradient, x.aval.mat.varying)])
