"""Make an array partial and reduce one, on a device that has the mesh's axis names in scope.

No array is partial outside of a call: an addend is masked on the way in, and a partial
result is reduced on the way out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax

from ..core.spec import TensorSpec
from ..sharding.plan import IDENTITIES
from .arrays import AxisNames

_REDUCTIONS: dict[str, Callable[[Any, AxisNames], Any]] = {
    "sum": lax.psum,
    "avg": lax.pmean,
    "max": lax.pmax,
    "min": lax.pmin,
    "prod": lambda array, over: lax.all_gather(array, over, to="invarying").prod(0),
    "any": lambda array, over: lax.pmax(array != 0, over),
    "all": lambda array, over: lax.pmin(array != 0, over),
}


def make_partial(array: Any, spec: TensorSpec, names: AxisNames) -> Any:
    """This device's share of a replica."""
    for axis, kind in spec.placement.partial:
        if kind in IDENTITIES:
            identity = jnp.full_like(array, IDENTITIES[kind])
            array = jnp.where(lax.axis_index(names[axis]) == 0, array, identity)
    return array


def reduce_partial(array: Any, spec: TensorSpec, names: AxisNames) -> Any:
    if array is None:
        return None
    for kind in dict.fromkeys(spec.partial.values()):
        over = tuple(names[a] for a, k in spec.placement.partial if k == kind)
        array = _REDUCTIONS[kind](array, over).astype(array.dtype)
    return array
