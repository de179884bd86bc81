"""Run a call whose shardings are known while it is traced, as ``shard_map``s.

JAX differentiates them itself. The kernel's map has ``check_vma=False``, as the check refuses
ordinary kernels: a scan from zeros, a Pallas call, a backward rule for a replicated weight.
The gradient of such a map sums over every axis that a spec leaves out, and repeats every psum.
So the kernel's map covers only the axes that the plan uses, and results are reduced in a second
map, which does check. A training step then has the collectives that one would write by hand.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap
from jax.sharding import NamedSharding, PartitionSpec, get_abstract_mesh

from ..core.errors import SpmdError
from ..core.spec import TensorSpec
from ..engine import BoundCall, choose
from ..sharding.function import Tensors
from ..sharding.plan import Given, Plan
from ..sharding.shortfalls import Shortfall
from .arrays import (
    AxisNames,
    DimAxes,
    dim_axes,
    is_inexact,
    named_dims,
    partition_spec,
    placed_as,
)
from .derivatives import without_nan_gradients
from .internals import ShardingTypeError, mapped_away_axes
from .jaxprs import record
from .keys import DrawCuts
from .merges import has_gradient, has_nan, may_spread_nan, merged
from .outer_map import is_under_checked_map, varying_axes, with_erased_types
from .partials import make_partial, reduce_partial
from .shards import ShardKernel, lies_on_explicit_mesh
from .traced_call import TracedCall, result_specs

_UNREDUCED = Shortfall(
    "an unreduced array is reduced before the kernel sees it",
    "Reshard it first, or call the kernel under shard_map",
)
_MAPPED_AWAY = Shortfall(
    "on an Explicit mesh, shard_map gathers a sharded dimension that vmap maps over",
    "Call the op on the whole batch, or use an Auto mesh",
)
_CONSTANT_WEIGHT = Shortfall(
    "the kernel gives its log-sum-exp no gradient, which the merge needs, so the call gathers",
    "Let its backward rule take that output's gradient",
)
_CAPTURED = Shortfall(
    "the kernel captures an array that lies on the mesh, which shard_map does not allow,"
    " so it runs on whole arrays",
    "Pass that array as an argument, or capture a numpy array",
)


class MappedCall:
    """``specs`` are the tensors' shardings. The mesh is Explicit, or the arrays are concrete."""

    def __init__(
        self, traced: TracedCall, mesh: Any, specs: Sequence[PartitionSpec]
    ) -> None:
        self._traced, self._mesh, self._specs = traced, mesh, specs
        self._dims = [dim_axes(spec, x.ndim) for spec, x in zip(specs, traced.types)]
        axes = mesh.explicit_axes or mesh.axis_names
        self._names = tuple(name for name in axes if name not in mapped_away_axes())
        self._is_mapped_away = len(self._names) < len(axes)
        self._has_gradient = functools.cache(functools.partial(has_gradient, traced))
        self.plan: Plan | None = None  # the one that was used

    def __call__(self, *operands: Any) -> list[Any]:
        if is_under_checked_map():
            return with_erased_types(self._traced, self._run, operands)
        return self._run(*operands)

    def _run(self, *operands: Any) -> list[Any]:
        traced, sharded = self._traced, self._traced.sharded
        # Where vmap has taken every axis, XLA shards the batch itself.
        if not self._names:
            return self._on_whole_arrays(*operands)
        if self._is_mapped_away:
            sharded.reporter.report(_MAPPED_AWAY)
        self.plan = plan = sharded.plan(traced.call, self._given(needs_gradient=False))
        sharded.log(traced.call, plan)
        try:
            is_unfit = (
                plan.gradients is None or _has_ties(plan) or self._constant_weight(plan)
            )
            if is_unfit and any(map(is_inexact, operands)):
                return self._with_other_derivative(plan, operands)
            return self._exact(plan, False, *operands)
        except SpmdError:
            raise
        except Exception:
            if not self._captures_on_mesh(operands):
                raise
        sharded.reporter.report(_CAPTURED)
        return self._on_whole_arrays(*operands)

    def _given(self, needs_gradient: bool) -> list[Given]:
        names = self._names
        given = self._traced.given(self._mesh, names, self._dims, needs_gradient)
        for number, (tensor, spec) in enumerate(zip(given, self._specs)):
            if partial := [names.index(name) for name in spec.unreduced]:
                given[number] = tensor._replace(
                    spec=tensor.spec.with_placement(tensor.spec.dims, partial),
                    unfit=tuple((axis, _UNREDUCED) for axis in partial),
                )
        return given

    def _constant_weight(self, plan: Plan) -> Shortfall | None:
        """A flash kernel's backward rule often ignores the gradient of its log-sum-exp."""
        folds = (each for merge in plan.exchanges.merges for each in merge.folds)
        weights = {each.source for each in folds if each.kind == "avg by exp"}
        return None if all(map(self._has_gradient, weights)) else _CONSTANT_WEIGHT

    def _exact(self, plan: Plan, minds_ties: bool, *operands: Any) -> list[Any]:
        """Run a plan, and where the data is such that its merge is not one device's, gather.

        Only the kernel knows how it shares a gradient among equal maxima, or what a row that is
        masked throughout a shard should have added to the other rows' inputs.
        """
        minds_ties = minds_ties and _has_ties(plan)
        mapped = functools.partial(self._mapped, plan, minds_ties)
        if not (minds_ties or may_spread_nan(plan)):
            return mapped(*operands)[:-1]
        *results, must_gather = without_nan_gradients(
            mapped, lambda found, _: found[-1], operands
        )
        unmerged = self._cheapest(plan.call, lambda other: not other.exchanges.merges)

        @jax.checkpoint  # or the other branch would fill whole residuals with zeros
        def gathered(*arrays: Any) -> Any:
            return placed_as(self._mapped(unmerged, False, *arrays)[:-1], results)

        must_gather = _any_in_batch(must_gather)
        return list(lax.cond(must_gather, lambda: gathered(*operands), lambda: results))

    def _cheapest(self, bound: BoundCall, accepts: Callable[[Plan], bool]) -> Plan:
        """The best plan that can be differentiated, with no warning of what it gives up."""
        given, sharded = self._given(needs_gradient=True), self._traced.sharded

        def is_possible(answer: Any) -> bool:
            plan = Plan(bound, answer)
            if plan.exchanges and not sharded.can_exchange():
                return False
            return accepts(plan) and not (
                plan.obstacle(given) or sharded.obstacle(plan, given)
            )

        return Plan(bound, choose(bound, is_possible))

    def _mapped(self, plan: Plan, minds_ties: bool, *operands: Any) -> list[Any]:
        """The results, and last, whether the data calls for gathering."""
        mesh, names = self._mesh, self._names
        results = result_specs(plan)
        stacked = [_stack_axes(plan, n, names) for n in range(len(results))]
        mentioned = {
            names[axis]
            for spec in plan.inputs + results
            for axis in set(spec.partial).union(*spec.dims)
        }
        wanted = [named_dims(spec, names) for spec in plan.inputs]
        gathered = [
            _gathered_inside(given, dims, mentioned)
            for given, dims in zip(self._dims, wanted)
        ]
        in_specs = [
            partition_spec(map(tuple.__add__, dims, more))
            for dims, more in zip(wanted, gathered)
        ] + [PartitionSpec()] * (len(operands) - len(wanted))
        if mesh.explicit_axes:
            shardings = [NamedSharding(mesh, spec) for spec in in_specs]
            operands = jax.reshard(operands, tuple(shardings))

        def on_device(*shards: Any) -> list[Any]:
            entered = [
                make_partial(_all_gather(shard, more), spec, names)
                for shard, more, spec in zip(shards, gathered, plan.inputs)
            ] + list(shards[len(wanted) :])
            found = ShardKernel(self._traced, plan, names)(*entered)
            return [
                y[None] if y is not None and axes else y
                for y, axes in zip(found, stacked)
            ]

        function: Callable[..., list[Any]] = on_device
        idle = {n for n in names if n not in mentioned and mesh.shape[n] > 1}
        if jax.config.jax_disable_jit:  # type: ignore[attr-defined]
            idle = set()  # JAX cannot run nested maps one primitive at a time
        if idle:
            function = _on_replicas(on_device, idle, None if mentioned else mesh)
        if outer := set(names) - idle:
            function = jax.shard_map(
                function,
                mesh=mesh,
                in_specs=tuple(in_specs),
                out_specs=[_stacked(*pair, names) for pair in zip(results, stacked)],
                axis_names=outer,
                check_vma=False,
            )
        return self._reduced(plan, minds_ties, list(function(*operands)), stacked)

    def _reduced(
        self, plan: Plan, minds_ties: bool, found: list[Any], stacked: list[AxisNames]
    ) -> list[Any]:
        """Each partial or merged result comes as a stack, with one entry on each device."""
        names, specs = self._names, result_specs(plan)
        numbers = [n for n, y in enumerate(found) if stacked[n] and y is not None]
        if not numbers:
            return [*found, None]

        def on_device(*stacks: Any) -> Any:
            own = {number: stack[0] for number, stack in zip(numbers, stacks)}
            shards = [own.get(number) for number in range(len(found))]
            doubts = has_nan(plan, shards) if may_spread_nan(plan) else []
            shards, ties = merged(self._traced.name, plan, names, shards)
            doubts += [(count > 1).any() for count in ties if minds_ties]
            count = sum(doubts, jnp.zeros((), int))
            must_gather = lax.psum(count, tuple(sorted(varying_axes([count])))) > 0
            return [
                reduce_partial(shards[n], specs[n], names) for n in numbers
            ], must_gather

        placed = [partition_spec(named_dims(specs[n], names)) for n in numbers]
        reduced, must_gather = jax.shard_map(
            on_device,
            mesh=self._mesh,
            in_specs=tuple(_stacked(specs[n], stacked[n], names) for n in numbers),
            out_specs=(placed, PartitionSpec()),
            axis_names=set(names),
        )(*(found[number] for number in numbers))
        for number, array in zip(numbers, reduced):
            found[number] = array
        return [*found, must_gather]

    def _with_other_derivative(self, plan: Plan, operands: Tensors) -> list[Any]:
        """Run a plan with no exact gradient, and if JAX differentiates the call, another.

        Both are traced now, while the kernel's state is the call's.
        """
        traced, sharded = self._traced, self._traced.sharded
        given = self._given(needs_gradient=True)
        bound = sharded.with_exchanges(sharded.bind(traced.call, given), given)
        other = self._cheapest(bound, lambda each: not self._constant_weight(each))
        value = record(functools.partial(self._exact, plan, False), operands)
        differentiable = record(functools.partial(self._exact, other, True), operands)

        @jax.custom_jvp
        def function(captured: Any, arrays: Tensors) -> Any:
            return value.replay(captured[0], arrays)

        def as_placed(captured: Any, arrays: Tensors) -> Any:
            return placed_as(differentiable.replay(captured[1], arrays), value.returned)

        @function.defjvp
        def derivative(primals: Any, tangents: Any) -> Any:
            # Planning says what is given up.
            sharded.plan(traced.call, given, self._constant_weight)
            return jax.jvp(as_placed, primals, tangents)

        return list(function((value.captured, differentiable.captured), operands))

    def _replicated(self, operands: Tensors) -> Any:
        if not self._mesh.explicit_axes:
            return operands
        return jax.reshard(operands, NamedSharding(self._mesh, PartitionSpec()))

    def _on_whole_arrays(self, *operands: Any) -> list[Any]:
        self.plan = None
        self._traced.draw_cuts = DrawCuts() if self._traced.whole.draws else None
        return self._traced.run_whole(*self._replicated(operands))

    def _captures_on_mesh(self, operands: Tensors) -> bool:
        """Whether that is why the kernel failed on shards. JAX has several errors for it."""
        try:
            whole = record(self._traced.run_whole, self._replicated(operands))
        except ShardingTypeError as error:  # its arguments are not sharded
            raise SpmdError(
                f"{self._traced.name}: the kernel captures a sharded array, which the rule"
                " knows nothing of. Pass it as an argument"
            ) from error
        except Exception:  # noqa: BLE001 (the caller raises the first error)
            return False
        return any(map(lies_on_explicit_mesh, whole.captured))


def _gathered_inside(given: DimAxes, wanted: DimAxes, used: set[str]) -> DimAxes:
    """The axes to gather an operand over inside the map, for each of its dimensions.

    Devices along a ``used`` axis each have a share of the operand's gradient. The transpose of
    an all_gather scatters their sum, where a reshard before the map would all-reduce it.
    """
    spare = used.difference(*wanted)
    return [
        tuple(axis for axis in old if axis in spare) if set(new) <= set(old) else ()
        for old, new in zip(given, wanted)
    ]


def _all_gather(shard: Any, dims: DimAxes) -> Any:
    for dim, axes in enumerate(dims):
        if axes:
            shard = lax.all_gather(shard, axes, axis=dim, tiled=True)
    return shard


@custom_vmap
def _any_in_batch(flag: Any) -> Any:
    """Under vmap, a ``cond`` on a flag for each element would always run both branches."""
    return flag


_any_in_batch.def_vmap(lambda _, __, flags: (_any_in_batch(flags.any()), False))


def _has_ties(plan: Plan) -> bool:
    return any(merge.has_ties for merge in plan.exchanges.merges)


def _stack_axes(plan: Plan, result: int, names: AxisNames) -> AxisNames:
    """The axes along which devices' values of a result are still to be combined."""
    axes = *result_specs(plan)[result].partial, *plan.exchanges.merged_axes(result)
    return tuple(names[axis] for axis in axes)


def _stacked(spec: TensorSpec, axes: AxisNames, names: AxisNames) -> PartitionSpec:
    dims = named_dims(spec, names)
    return partition_spec([axes, *dims] if axes else dims)


def _on_replicas(
    function: Callable[..., list[Any]], axes: set[str], mesh: Any
) -> Callable[..., list[Any]]:
    """Make manual the axes along which devices do the same work, as Pallas and callbacks need.

    That map checks, so its gradient sums nothing. One more inside it turns the check off again.
    """
    same: Any = {"in_specs": PartitionSpec(), "out_specs": PartitionSpec()}

    def unchecked(*shards: Any) -> list[Any]:
        manual = set(get_abstract_mesh().manual_axes)
        mapped = jax.shard_map(function, axis_names=manual, check_vma=False, **same)
        return mapped(*shards)

    return jax.shard_map(unchecked, mesh=mesh, axis_names=axes, **same)
