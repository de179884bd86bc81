"""JAX's side of ``sharded``.

Where the shardings are known while tracing, as on an Explicit mesh, a call is a ``shard_map``.
Otherwise it is left for XLA to partition. Its gradient is a second call of the same kind.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec, get_abstract_mesh

from ..core.errors import SpmdError
from ..core.mesh import Mesh, count_pieces
from ..core.spec import TensorSpec
from ..op import Rule
from ..sharding.calls import Call, pack, refill
from ..sharding.function import Forward, Kernel, Pullback, Sharded, Tensors
from ..sharding.planning import Given, Plan
from ..sharding.reporting import Shortfall
from . import partitioning, programs
from .partitioning import Dimensions, Partitioned, dimensions
from .programs import Names, Program, Traced, is_array, is_inexact

_UNEVEN = Shortfall(
    "XLA would pad uneven shards, and the kernel would take the padding for data",
    "Pad that dimension to a multiple of the number of devices",
)
_UNREDUCED = Shortfall(
    "an unreduced array is reduced before the kernel sees it",
    "Reshard it first, or call the kernel under shard_map",
)
_MIXED = Shortfall(
    "the mesh mixes Auto axes with others, and the rule is not used on the Auto ones",
    "Make those axes Explicit",
)
_MAPPED_AWAY = Shortfall(
    "on an Explicit mesh, shard_map gathers a sharded dimension that vmap maps over",
    "Call the op on the whole batch, or use an Auto mesh",
)
_STATE = Shortfall(
    "on an Auto mesh XLA could move a device's own state", "Use an Explicit mesh"
)


class _Static(NamedTuple):
    """What a trace depends on besides its operands' types."""

    call: Call
    types: tuple[type, ...]  # tell 1 from 1.0
    mesh: Any
    specs: tuple[PartitionSpec, ...] | None  # of arrays that lie on an Auto mesh


class OnArrays(Sharded):
    def __init__(
        self, rule: Rule, kernel: Kernel, backward: Kernel | None, strict: bool
    ) -> None:
        super().__init__(rule, kernel, backward, strict)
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
        if mesh.manual_axes and mesh.auto_axes and not mesh.explicit_axes:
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
        return function(*tensors)  # type: ignore[no-any-return]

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
        tensors, arrays = operands[:count], operands[count:]
        whole = self._whole_plan(call, tensors)
        if mesh.explicit_axes or specs is not None:
            if mesh.explicit_axes and mesh.auto_axes:
                self.reporter.report(_MIXED)
            specs = specs or tuple(jax.typeof(x).sharding.spec for x in tensors)
            execute = functools.partial(self._mapped, call, mesh, specs)
        else:
            execute = functools.partial(self._partitioned, call, whole)
        homes = list(map(self.homing, tensors))

        @jax.custom_vjp
        def function(tensors: Tensors, arrays: Tensors) -> list[Any]:
            return execute(tensors, arrays, None)

        def forward(tensors: Any, arrays: Any) -> Any:
            if any(array.perturbed for array in arrays):
                raise SpmdError(
                    f"{self.op.name}: an attribute needs a gradient,"
                    " so the YAML must declare it a Tensor"
                )
            inputs = jax.custom_derivatives.custom_vjp_primal_tree_values(
                (tensors, arrays)
            )
            return function(*inputs), inputs

        def backward(inputs: Any, gradients: Tensors) -> Any:
            zero = jax.custom_derivatives.SymbolicZero
            seeds = {
                number: gradient
                for number, gradient in enumerate(gradients)
                if gradient is not None and not isinstance(gradient, zero)
            }
            found = execute(*inputs, seeds)
            return tuple(home(g) for home, g in zip(homes, found)), None

        function.defvjp(forward, backward, symbolic_zeros=True)
        return pack(refill(whole.answer.outputs, function(tensors, arrays)))

    def _whole_plan(self, call: Call, tensors: Tensors) -> Plan:
        mesh = Mesh((1,))
        given = [Given(TensorSpec(x.shape, mesh), True, False) for x in tensors]
        return self.plan(call, given)

    def _program(self, call: Call, plan: Plan, names: Names, seeds: Any) -> Program:
        self.log(call, plan)
        if seeds is None:
            return programs.forward(self.kernel, call, plan, names)
        return programs.backward(self.kernel, call, plan, names, list(seeds))

    def _mapped(
        self, call: Call, mesh: Any, specs: Any, tensors: Any, arrays: Any, seeds: Any
    ) -> list[Any]:
        names = mesh.explicit_axes or mesh.axis_names
        given = [
            _read(x, mesh, names, dimensions(s, x.ndim), s.unreduced, seeds is not None)
            for x, s in zip(tensors, specs)
        ]
        plan = self.plan(call, given)
        function, needed, results = self._program(call, plan, names, seeds)
        operands = [*tensors, *arrays, *(seeds or {}).values()]
        if mesh.explicit_axes:
            operands = jax.reshard(operands, [NamedSharding(mesh, s) for s in needed])

        def on_device(*shards: Any) -> list[Any]:
            if not set(names) <= set(get_abstract_mesh().manual_axes):
                self.reporter.report(_MAPPED_AWAY)
            return function(*shards)

        # Not to check is to let any kernel in. The rule says what is replicated.
        mapped = jax.shard_map(
            on_device,
            mesh=mesh,
            in_specs=tuple(needed),
            out_specs=results,
            axis_names=set(names if mesh.auto_axes or mesh.manual_axes else ()),
            check_vma=False,
        )
        return mapped(*operands)  # type: ignore[no-any-return]

    def _partitioned(
        self, call: Call, whole: Plan, tensors: Any, arrays: Any, seeds: Any
    ) -> list[Any]:
        types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in tensors]
        seeded = None if seeds is None else list(seeds)

        def program(mesh: Any, shardings: list[Dimensions]) -> Program:
            given = [
                _read(x, mesh, mesh.axis_names, dims, (), seeded is not None)
                for x, dims in zip(types, shardings)
            ]
            plan = self.plan(call, given, _shards_state)
            return self._program(call, plan, mesh.axis_names, seeded)

        bound = whole.call
        inputs = partitioning.terms(bound, bound.table.inputs)
        outputs = partitioning.terms(bound, bound.table.outputs)
        operands = inputs + [[] for _ in arrays]
        if seeded is None:
            function = programs.forward(self.kernel, call, whole, ()).function
        else:
            function = programs.backward(self.kernel, call, whole, (), seeded).function
            operands, outputs = operands + [outputs[n] for n in seeded], inputs
        op = Partitioned(
            self.op.name,
            function,
            program,
            operands,
            outputs,
            partitioning.sizes(bound),
        )
        return partitioning.run(op, [*tensors, *arrays, *(seeds or {}).values()])


def _is_local(mesh: Any) -> bool:
    if not mesh.empty:
        return bool(mesh.manual_axes and not mesh.explicit_axes)
    # The types under jit(in_shardings=...) have no mesh, though the arrays are sharded.
    return jax.device_count() == 1 or not isinstance(jnp.add(0, 0), jax.core.Tracer)


def _shards_state(plan: Plan) -> Shortfall | None:
    states = (spec for n, spec in enumerate(plan.outputs) if plan.is_state(n))
    return _STATE if any(any(spec.dims) for spec in states) else None


def _read(
    array: Any,
    mesh: Any,
    names: Names,
    dims: Dimensions,
    unreduced: Any,
    is_differentiated: bool,
) -> Given:
    grid = Mesh([mesh.shape[name] for name in names], map(str, names))
    axes = [[names.index(name) for name in entry] for entry in dims]
    partial = [names.index(name) for name in unreduced]
    return Given(
        TensorSpec(array.shape, grid, axes, partial),
        is_inexact(array),
        is_differentiated,
        tuple((axis, _UNREDUCED) for axis in partial),
    )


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
