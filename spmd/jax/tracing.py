"""One call while JAX traces it.

Where the shardings are known by then, as on an Explicit mesh, the call is a ``shard_map``.
Otherwise it is left for XLA to partition. Its gradient is a second call of the same kind.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
from jax.custom_derivatives import SymbolicZero, custom_vjp_primal_tree_values
from jax.sharding import NamedSharding, PartitionSpec, get_abstract_mesh

from ..core.errors import SpmdError
from ..core.mesh import Mesh
from ..core.operands import outline
from ..core.spec import TensorSpec
from ..sharding.calls import Call, unpack
from ..sharding.function import Sharded, Tensors
from ..sharding.plan import Given, Plan
from ..sharding.shortfalls import Shortfall
from . import partitioning, programs
from .partitioning import Dimensions, Partitioned, dimensions
from .programs import Names, Program, is_inexact

_UNREDUCED = Shortfall(
    "an unreduced array is reduced before the kernel sees it",
    "Reshard it first, or call the kernel under shard_map",
)
_MAPPED_AWAY = Shortfall(
    "on an Explicit mesh, shard_map gathers a sharded dimension that vmap maps over",
    "Call the op on the whole batch, or use an Auto mesh",
)
_STATE = Shortfall(
    "on an Auto mesh XLA could move a device's own state", "Use an Explicit mesh"
)

# None in the forward pass, and in the backward one the outputs that have gradients.
Seeded = list[int] | None


class Trace:
    """``specs`` are the tensors' shardings on ``mesh``, where they are known."""

    def __init__(
        self,
        sharded: Sharded,
        call: Call,
        tensors: Tensors,
        mesh: Any,
        specs: Sequence[PartitionSpec] | None,
    ) -> None:
        self._sharded, self._call, self._mesh, self._specs = sharded, call, mesh, specs
        self._types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in tensors]
        self._homes = list(map(sharded.homing, tensors))
        alone = [Given(TensorSpec(x.shape, Mesh((1,))), True, False) for x in tensors]
        self._whole = sharded.plan(call, alone)
        self._returned: Sequence[Any] = ()

    def run(self, operands: Tensors) -> Any:
        """``operands`` are the tensors, and then the attributes that are arrays."""
        execute = self._partitioned if self._specs is None else self._mapped
        count = len(self._types)

        @jax.custom_vjp
        def function(*arrays: Any) -> list[Any]:
            return execute(arrays, None)

        def forward(*primals: Any) -> Any:
            if any(primal.perturbed for primal in primals[count:]):
                raise SpmdError(
                    f"{self._call.signature.name}: an attribute needs a gradient,"
                    " so the YAML must declare it a Tensor"
                )
            arrays = custom_vjp_primal_tree_values(primals)
            return function(*arrays), arrays

        def backward(arrays: Tensors, gradients: Tensors) -> Any:
            seeds = {
                number: gradient
                for number, gradient in enumerate(gradients)
                if gradient is not None and not isinstance(gradient, SymbolicZero)
            }
            found = execute([*arrays, *seeds.values()], list(seeds))
            placed = [home(gradient) for home, gradient in zip(self._homes, found)]
            return *placed, *[None] * len(arrays[count:])

        function.defvjp(forward, backward, symbolic_zeros=True)
        outputs = function(*operands)
        return self._whole.pack(self._returned, outputs)

    def _kernel(self, *values: Any) -> Any:
        returned = self._sharded.kernel(*values)
        self._returned = outline(unpack(self._call.signature, returned))
        return returned

    def _program(self, plan: Plan, names: Names, seeded: Seeded) -> Program:
        if seeded is None:
            return programs.forward(self._kernel, self._call, plan, names)
        return programs.backward(self._kernel, self._call, plan, names, seeded)

    def _mapped(self, operands: Tensors, seeded: Seeded) -> list[Any]:
        mesh = self._mesh
        names = mesh.explicit_axes or mesh.axis_names
        given = [
            _read(x, mesh, names, dimensions(spec, x.ndim), spec.unreduced, seeded)
            for x, spec in zip(self._types, self._specs or ())
        ]
        plan = self._sharded.plan(self._call, given)
        self._sharded.log(self._call, plan)
        function, needed, results = self._program(plan, names, seeded)
        if mesh.explicit_axes:
            shardings = [NamedSharding(mesh, spec) for spec in needed]
            operands = jax.reshard(list(operands), shardings)

        def on_device(*shards: Any) -> list[Any]:
            if not set(names) <= set(get_abstract_mesh().manual_axes):
                self._sharded.reporter.report(_MAPPED_AWAY)
            return function(*shards)

        mapped = jax.shard_map(
            on_device,
            mesh=mesh,
            in_specs=tuple(needed),
            out_specs=results,
            axis_names=set(names if mesh.auto_axes or mesh.manual_axes else ()),
            check_vma=False,  # it refuses ordinary kernels, such as a scan from zeros
        )
        outputs: list[Any] = mapped(*operands)
        return outputs

    def _partitioned(self, operands: Tensors, seeded: Seeded) -> list[Any]:
        def program(mesh: Any, shardings: list[Dimensions]) -> Program:
            given = [
                _read(x, mesh, mesh.axis_names, dims, (), seeded)
                for x, dims in zip(self._types, shardings)
            ]
            plan = self._sharded.plan(self._call, given, _shards_state)
            self._sharded.log(self._call, plan)
            return self._program(plan, mesh.axis_names, seeded)

        bound = self._whole.call
        inputs = partitioning.terms(bound, bound.table.inputs)
        outputs = partitioning.terms(bound, bound.table.outputs)
        seeds = [outputs[number] for number in seeded or ()]
        attributes = len(operands) - len(inputs) - len(seeds)
        op = Partitioned(
            self._call.signature.name,
            self._program(self._whole, (), seeded).function,
            program,
            [*inputs, *[[]] * attributes, *seeds],
            outputs if seeded is None else inputs,
            partitioning.sizes(bound),
        )
        return partitioning.run(op, operands)


def _shards_state(plan: Plan) -> Shortfall | None:
    states = (spec for n, spec in enumerate(plan.outputs) if plan.is_state(n))
    return _STATE if any(any(spec.dims) for spec in states) else None


def _read(
    array: Any,
    mesh: Any,
    names: Names,
    dims: Dimensions,
    unreduced: Any,
    seeded: Seeded,
) -> Given:
    grid = Mesh([mesh.shape[name] for name in names])
    axes = [[names.index(name) for name in entry] for entry in dims]
    partial = [names.index(name) for name in unreduced]
    return Given(
        TensorSpec(array.shape, grid, axes, partial),
        is_inexact(array),
        seeded is not None,
        tuple((axis, _UNREDUCED) for axis in partial),
    )
