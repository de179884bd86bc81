"""Run a call whose shardings are not known until XLA compiles it: on an Auto mesh.

The call is one partitioned op, and its gradient is a second. XLA calls back for each device's
program long after the call, when an error can no longer be raised as itself. So all that can
be refused is refused at the call, from one trace of the kernel on whole arrays.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Sequence
from typing import Any

import jax
from jax.sharding import PartitionSpec, get_abstract_mesh, use_abstract_mesh

from ..core.errors import SpmdError
from ..sharding.function import Tensors
from ..sharding.plan import Plan
from ..sharding.shortfalls import Shortfall
from . import fingerprints
from .arrays import (
    AxisNames,
    DimAxes,
    is_inexact,
    is_key,
    is_tracer,
    named_dims,
    partition_spec,
)
from .derivatives import (
    ArrayFunction,
    differentiated_as,
    refuser,
    with_gradient,
    without_derivative,
)
from .draws import KeyFlow
from .explicit import MappedCall
from .internals import FOREIGN_CALLS, axes_used, matmul_precision
from .jaxprs import Recording, has_effects, primitives, record
from .partials import make_partial, reduce_partial
from .partitioned_op import DeviceProgram, PartitionedOp, partitioned, sizes, terms
from .shards import ShardKernel
from .traced_call import TracedCall, result_specs

_USE_EXPLICIT = "Use an Explicit mesh, as jax.make_mesh makes by default"
_STATE = Shortfall("on an Auto mesh XLA could move a device's own state", _USE_EXPLICIT)
_DRAWS = Shortfall(
    "on an Auto mesh a kernel that draws is left to XLA, which gathers for its custom calls",
    _USE_EXPLICIT,
)
_CHANGED = Shortfall(
    "what the kernel reads has changed since the call, and on an Auto mesh its shards are traced"
    " only now, so it runs as it was on whole arrays",
    "Pass what changes as an argument, or use an Explicit mesh",
)

# None in the forward pass, and in the backward one the results that have gradients.
Seeded = list[int] | None


class AutoCall:
    """``specs`` are the tensors' shardings if they are concrete. ``mesh`` may be empty."""

    def __init__(
        self, traced: TracedCall, mesh: Any, specs: Sequence[PartitionSpec] | None
    ) -> None:
        self._traced, self._mesh, self._specs = traced, mesh, specs
        self._context = get_abstract_mesh()
        self._precision = matmul_precision()
        self._state = self._read_state()
        self._whole = self._record_whole()
        self.plan: Plan | None = None  # the one that was used, once it is known

    def __call__(self, *operands: Any) -> list[Any]:
        whole = self._whole
        # XLA partitions the forward pass, its recomputation and the backward pass separately, so
        # draws per shard could differ between them. Draws for the whole array cannot.
        if KeyFlow(whole.jaxpr).draws and not axes_used(whole.jaxpr):
            if not (
                self._mesh.empty or FOREIGN_CALLS.isdisjoint(primitives(whole.jaxpr))
            ):
                self._traced.sharded.reporter.report(_DRAWS)
            return list(whole(*operands))
        if self._specs is not None:
            mapped = MappedCall(self._traced, self._mesh, self._specs)
            results = mapped(*operands)
            self.plan = mapped.plan
            return results
        if (refusal := self._cannot_partition()) is None:
            return self._differentiable(operands)
        if self._mesh.empty:  # the arrays are plain, for all that their types say
            return list(whole(*operands))
        raise SpmdError(refusal)

    def _read_state(self) -> Hashable | None:
        traced = self._traced
        return fingerprints.of_state((traced.sharded.kernel, traced.call.attributes))

    def _record_whole(self) -> Recording:
        alone = [(name, 1) for name in self._mesh.axis_names]
        with use_abstract_mesh(self._context):
            return record(self._traced.run_whole, self._traced.types, alone)

    def _cannot_partition(self) -> str | None:
        jaxpr = self._whole.jaxpr
        if any(map(is_tracer, self._whole.captured)):
            return (
                f"{self._traced.name}: the kernel captures a traced array, which XLA cannot"
                " partition. Pass it as an argument, or use an Explicit mesh"
            )
        if axes_used(jaxpr):
            return self._refusal("the kernel cannot name the mesh's axes")
        if has_effects(jaxpr) or self._traced.refs:
            return self._refusal(
                "a kernel can have no host callback, Ref or other effect"
            )
        return None

    def _refusal(self, cause: str) -> str:
        return f"{self._traced.name}: on an Auto mesh {cause}. {_USE_EXPLICIT}"

    def _differentiable(self, operands: Tensors) -> list[Any]:
        traced = self._traced

        def beyond_gradient(seeded: Seeded) -> ArrayFunction:
            """What JAX differentiates for any derivative but a first gradient."""
            if self._mesh.empty:  # the arrays may be plain, and otherwise XLA manages
                return self._on_whole_arrays(seeded)
            return refuser(
                self._refusal("there is no forward mode and no second derivative")
            )

        def pull(arrays: Tensors, seeds: dict[int, Any]) -> Tensors:
            backward = functools.partial(self._partitioned, list(seeds))
            return differentiated_as(backward, beyond_gradient(list(seeds)))(
                *arrays, *seeds.values()
            )

        if any(is_tracer(x) and is_inexact(x) for x in operands):
            self._trace_forward_rules()
        refusal = (
            f"{traced.name}: an attribute needs a gradient,"
            " so the YAML must declare it a Tensor"
        )
        attributes = [without_derivative(x, refusal) for x in operands[traced.count :]]
        forward = functools.partial(self._partitioned, None)
        function = with_gradient(forward, pull, beyond_gradient(None))
        return list(function(*operands[: traced.count], *attributes))

    def _trace_forward_rules(self) -> None:
        """A custom_vjp in the kernel reads its closure when its rule is first needed: now."""
        if "custom_vjp_call" in primitives(self._whole.jaxpr):
            with contextlib.suppress(Exception):  # the call may never be differentiated
                vjp = functools.partial(jax.vjp, self._whole)
                jax.eval_shape(lambda *arrays: vjp(*arrays)[0], *self._traced.types)

    def _on_whole_arrays(self, seeded: Seeded) -> ArrayFunction:
        program = self._program(self._whole, self._traced.whole, (), seeded)
        function: ArrayFunction = jax.default_matmul_precision(self._precision)(
            program.function
        )
        return function

    def _partitioned(self, seeded: Seeded, *operands: Any) -> list[Any]:
        traced, plan = self._traced, self._traced.whole
        inputs = terms(plan.call, plan.call.input_factors)
        results = terms(plan.call, plan.call.output_factors)
        results += [inputs[number] for number in plan.written]
        attributes = len(traced.types) - traced.count
        whole = self._on_whole_arrays(seeded)
        if seeded is not None and has_effects(record(whole, operands).jaxpr):
            raise SpmdError(self._refusal("a backward rule can have no host callback"))
        keys = [x.dtype if is_key(x) else None for x in operands]
        op = PartitionedOp(
            _on_key_data(whole, keys),
            functools.partial(self._choose_program, seeded, keys),
            [
                *inputs,
                *[[]] * attributes,
                *(results[number] for number in seeded or ()),
            ],
            results if seeded is None else inputs,
            sizes(plan.call),
        )
        found = partitioned(op, list(map(_key_data, operands)))
        if seeded is not None:
            return found
        return _as_keys(
            found, [getattr(y, "dtype", None) for y in self._whole.returned]
        )

    def _choose_program(
        self, seeded: Seeded, keys: list[Any], mesh: Any, shardings: list[DimAxes]
    ) -> DeviceProgram:
        """XLA calls this as it compiles."""
        traced, sharded, names = self._traced, self._traced.sharded, mesh.axis_names
        kernel: ArrayFunction
        with jax.default_matmul_precision(self._precision):
            has_changed = self._has_changed()
        if has_changed:
            sharded.reporter.report(_CHANGED)
            kernel, plan, names = self._whole, traced.whole, ()
        else:
            dims = [d[: x.ndim] for d, x in zip(shardings, traced.types)]
            given = traced.given(mesh, names, dims, seeded is not None)
            plan = sharded.plan(traced.call, given, _shards_state)
            sharded.log(traced.call, plan)
            kernel = ShardKernel(traced, plan, names)
        self.plan = self.plan or plan
        program = self._program(kernel, plan, names, seeded)
        function = jax.default_matmul_precision(self._precision)(program.function)
        return program._replace(function=_on_key_data(function, keys))

    def _has_changed(self) -> bool:
        """Whether the kernel would now be traced otherwise than at the call."""
        state = self._read_state()
        if state is not None and state == self._state:
            return False
        try:
            now = self._record_whole()
        except Exception:  # noqa: BLE001 (it needs a context that has closed since)
            return True
        return fingerprints.of_recording(now) != fingerprints.of_recording(self._whole)

    def _program(
        self,
        kernel: ArrayFunction,
        plan: Plan,
        names: AxisNames,
        seeded: Seeded,
    ) -> DeviceProgram:
        """The backward program takes the operands, and then the seeded results' gradients."""
        count, total = self._traced.count, len(self._traced.types)
        results = result_specs(plan)

        def enter(operands: Tensors) -> list[Any]:
            pairs = zip(operands, plan.inputs)
            return [make_partial(x, s, names) for x, s in pairs] + [
                *operands[count:total]
            ]

        def forward(*operands: Any) -> list[Any]:
            found = kernel(*enter(operands))
            return [reduce_partial(y, s, names) for y, s in zip(found, results)]

        def backward(*operands: Any) -> list[Any]:
            assert plan.gradients is not None and seeded is not None
            inputs, outputs = plan.gradients
            written = (inputs[number] for number in plan.written)
            outputs += tuple(g._replace(scale=1 / g.scale) for g in written)
            entered = enter(operands)

            def differentiated(*tensors: Any) -> list[Any]:
                found = kernel(*tensors, *entered[count:])
                return [found[number] for number in seeded]

            seeds = [
                _scaled(make_partial(seed, outputs[n].spec, names), outputs[n].scale)
                for n, seed in zip(seeded, operands[total:])
            ]
            gradients = jax.vjp(differentiated, *entered[:count])[1](seeds)
            return [
                (
                    reduce_partial(_scaled(g, scale), spec, names)
                    if is_inexact(x)
                    else None
                )
                for x, g, (spec, scale) in zip(entered, gradients, inputs)
            ]

        tensors = [partition_spec(named_dims(spec, names)) for spec in plan.inputs]
        placed = [partition_spec(named_dims(spec, names)) for spec in results]
        operands = tensors + [PartitionSpec()] * (total - count)
        if seeded is None:
            return DeviceProgram(forward, operands, placed)
        return DeviceProgram(backward, operands + [placed[n] for n in seeded], tensors)


def _shards_state(plan: Plan) -> Shortfall | None:
    states = (spec for n, spec in enumerate(plan.outputs) if plan.is_state(n))
    return _STATE if any(any(spec.dims) for spec in states) else None


def _scaled(array: Any, scale: float) -> Any:
    return array if scale == 1 else array * scale


# custom_partitioning takes no typed keys, so they cross it as their data.


def _key_data(array: Any) -> Any:
    return jax.random.key_data(array) if array is not None and is_key(array) else array


def _as_keys(arrays: Tensors, dtypes: Sequence[Any]) -> list[Any]:
    return [
        (
            jax.random.wrap_key_data(x, dtype=dtype)
            if dtype is not None and jax.numpy.issubdtype(dtype, jax.dtypes.prng_key)
            else x
        )
        for x, dtype in zip(arrays, dtypes)
    ]


def _on_key_data(function: ArrayFunction, dtypes: Sequence[Any]) -> ArrayFunction:
    return lambda *arrays: list(map(_key_data, function(*_as_keys(arrays, dtypes))))
