"""JAX's side of ``sharded``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import PartitionSpec, get_abstract_mesh

from ..core.errors import SpmdError
from ..core.mesh import count_pieces
from ..sharding.calls import Call
from ..sharding.function import Forward, Pullback, Sharded, Tensors
from ..sharding.plan import Given, Plan
from ..sharding.shortfalls import Shortfall
from .programs import Traced, is_array, is_inexact
from .tracing import Trace

_UNEVEN = Shortfall(
    "XLA would pad uneven shards, and the kernel would take the padding for data",
    "Pad that dimension to a multiple of the number of devices",
)
_MIXED = Shortfall(
    "the mesh mixes Auto axes with others, and the rule is not used on the Auto ones",
    "Make those axes Explicit",
)


class _Static(NamedTuple):
    """What a trace depends on besides its operands' types."""

    call: Call
    types: tuple[type, ...]  # tell 1 from 1.0
    mesh: Any
    specs: tuple[PartitionSpec, ...] | None  # of arrays that lie on an Auto mesh


class OnArrays(Sharded):
    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self._jitted = jax.jit(self._trace, static_argnums=0)

    def is_tensor(self, value: Any) -> bool:
        return is_array(value)

    def needs_gradient(self, tensor: Any) -> bool:
        return isinstance(tensor, jax.core.Tracer) and is_inexact(tensor)

    def attribute(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return tuple(map(self.attribute, value))
        if isinstance(value, (np.dtype, type)):
            return np.dtype(value).name
        return value

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        is_even = all(
            size < 0 or size % count_pieces(spec.mesh, axes) == 0
            for spec in plan.inputs + plan.outputs
            for size, axes in zip(spec.shape, spec.dims)
        )
        return None if is_even else _UNEVEN

    def run(self, call: Call, tensors: Tensors) -> Any:
        mesh, specs = self._mesh_of(tensors)
        if mesh.auto_axes and not mesh.are_all_axes_auto:
            self.reporter.report(_MIXED)
        if _is_local(mesh):
            return self.kernel(*call.values(tensors))
        attributes, arrays = [], []
        for arg, value, is_read in zip(
            call.signature.attributes, call.attributes, self.is_read
        ):
            if isinstance(value, jax.Array) and not is_read:
                arrays.append(value)
                value = Traced
            elif isinstance(value, jax.core.Tracer):
                raise SpmdError(
                    f"{self.op.name}: the rule reads '{arg.name}', so it cannot be traced."
                    " Name it in jit's static_argnames"
                )
            attributes.append(_frozen(value))
        call = call._replace(attributes=tuple(attributes))
        static = _Static(call, tuple(map(type, attributes)), mesh, specs)
        return self._jitted(static, *tensors, *arrays)

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        function = jax.custom_vjp(lambda *inputs: forward(inputs)[0])
        function.defvjp(
            lambda *inputs: forward(inputs),
            lambda saved, gradients: tuple(pullback(saved, gradients)),
        )
        return function(*tensors)

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        return functools.partial(_home, jax.typeof(tensor))

    def _mesh_of(self, tensors: Tensors) -> tuple[Any, Any]:
        """The abstract mesh, which may be empty, and what the types do not tell of it."""
        meshes = [m for x in tensors if not (m := jax.typeof(x).sharding.mesh).empty]
        mesh = meshes[0] if meshes else get_abstract_mesh()
        if meshes.count(mesh) < len(meshes):
            raise SpmdError(f"{self.op.name}: its tensors are on different meshes")
        if not mesh.are_all_axes_auto or any(
            isinstance(tensor, jax.core.Tracer) for tensor in tensors
        ):
            return mesh, None
        shardings = [getattr(tensor, "sharding", None) for tensor in tensors]
        return mesh, tuple([getattr(s, "spec", PartitionSpec()) for s in shardings])

    def _trace(self, static: _Static, *operands: Any) -> Any:
        call, _, mesh, specs = static
        count = len(operands) - sum(value is Traced for value in call.attributes)
        tensors = operands[:count]
        if mesh.explicit_axes:
            specs = tuple(jax.typeof(tensor).sharding.spec for tensor in tensors)
        return Trace(self, call, tensors, mesh, specs).run(operands)


def _is_local(mesh: Any) -> bool:
    if not mesh.empty:
        return bool(mesh.manual_axes and not mesh.explicit_axes)
    # The types under jit(in_shardings=...) have no mesh, though the arrays are sharded.
    return jax.device_count() == 1 or not isinstance(jnp.add(0, 0), jax.core.Tracer)


def _frozen(value: Any) -> Any:
    """An attribute that can be hashed."""
    if isinstance(value, (jax.Array, np.ndarray)):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, (list, tuple)) else value


def _home(aval: Any, gradient: Any) -> Any:
    if gradient is None or not is_inexact(aval):
        return None
    sharding = aval.to_ct_aval().sharding
    return jax.reshard(gradient, sharding) if sharding.mesh.explicit_axes else gradient
