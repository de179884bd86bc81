"""JAX's side of ``sharded``: which way a call runs, and when its trace can be used again."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import PartitionSpec, get_abstract_mesh

from ..core.errors import SpmdError
from ..core.mesh import count_pieces
from ..core.operands import leaves
from ..sharding.calls import OpCall
from ..sharding.function import Forward, Pullback, Sharded, Tensors
from ..sharding.plan import Given, Plan
from ..sharding.shortfalls import Shortfall
from . import fingerprints
from .arrays import is_array, is_inexact, is_ref, is_tracer, placed_as
from .auto import AutoCall
from .backward_kernel import note_draws, with_pullback
from .check import CallCheck
from .explicit import MappedCall
from .internals import is_staged
from .jaxprs import record
from .replicas import refuse_unequal
from .traced_call import OperandSlot, TracedCall, map_attributes

_UNEVEN = Shortfall(
    "XLA would pad uneven shards, and the kernel would take the padding for data",
    "Pad that dimension to a multiple of the number of devices",
)
_MIXED = Shortfall(
    "the mesh mixes Auto axes with others, and the rule is not used on the Auto ones",
    "Make those axes Explicit",
)
_PROGRAMS_KEPT = 64  # for a kernel that is traced at each call


class _TraceSetting(NamedTuple):
    """What a trace depends on, besides its operands' types and the kernel's state."""

    call: OpCall
    refs: tuple[int, ...]
    mesh: Any
    specs: tuple[PartitionSpec, ...] | None  # of concrete arrays on an Auto mesh


class _Keyed:
    """A static argument of ``jit``, which is compared by ``key`` alone."""

    __slots__ = "key", "value"

    def __init__(self, key: Hashable, value: Any) -> None:
        self.key, self.value = key, value

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self.key == other.key


class OnArrays(Sharded):
    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)

        def by_state(setting: _Keyed, *operands: Any) -> Any:
            return self._trace(setting.value, *operands)

        by_state.__name__ = self.op.name
        self._by_state = jax.jit(by_state, static_argnums=0)
        self._by_jaxpr = functools.lru_cache(_PROGRAMS_KEPT)(_compiled)
        self._passed: set[Hashable] = set()
        self._exchanges = self._backward is None

    def can_exchange(self) -> bool:
        return self._exchanges

    def is_tensor(self, value: Any) -> bool:
        return is_array(value)

    def needs_gradient(self, tensor: Any) -> bool:
        return is_tracer(tensor) and is_inexact(tensor)

    def attribute(self, value: Any) -> Any:
        if isinstance(value, (jax.Array, np.ndarray)):
            value = value.tolist()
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

    def run(self, call: OpCall, tensors: Tensors) -> Any:
        mesh, specs = self._mesh_of(tensors)
        if mesh.auto_axes and not mesh.are_all_axes_auto:
            self.reporter.report(_MIXED)
        if _is_local(mesh):
            return self.kernel(*call.values(tensors))
        refs = tuple([number for number, x in enumerate(tensors) if is_ref(x)])
        if refs and len({id(tensors[number]) for number in refs}) < len(refs):
            raise SpmdError(
                f"{self.op.name}: one Ref is passed for two arguments, and the kernel would get"
                " two copies. Pass its value, ref[...], for the one that is only read"
            )
        operands = [x[...] if is_ref(x) else x for x in tensors] if refs else [*tensors]
        call, attributes = self._take_arrays(call, operands)
        setting = _TraceSetting(call, refs, mesh, specs)
        if jax.process_count() > 1:
            refuse_unequal(TracedCall(self, call, operands, refs), operands, mesh)
        (returned, written), cuts = self._execute(setting, attributes, operands)
        if cuts is not None:
            note_draws(cuts)
        for number, value in written.items():
            tensors[number][...] = placed_as(value, operands[number])
        return returned

    def differentiable(
        self, forward: Forward, pullback: Pullback, tensors: Tensors
    ) -> Tensors:
        is_local = _is_local(self._mesh_of(tensors)[0])
        return with_pullback(self.op.name, forward, pullback, tensors, is_local)

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        return functools.partial(_home, jax.typeof(tensor))

    def _mesh_of(self, tensors: Tensors) -> tuple[Any, Any]:
        """The abstract mesh, which may be empty, and what the types do not tell of it."""
        meshes = [m for x in tensors if not (m := jax.typeof(x).sharding.mesh).empty]
        mesh = meshes[0] if meshes else get_abstract_mesh()
        if meshes.count(mesh) < len(meshes):
            raise SpmdError(f"{self.op.name}: its tensors are on different meshes")
        if not mesh.are_all_axes_auto or any(map(is_tracer, tensors)):
            return mesh, None
        shardings = [getattr(tensor, "sharding", None) for tensor in tensors]
        return mesh, tuple([getattr(s, "spec", PartitionSpec()) for s in shardings])

    def _take_arrays(
        self, call: OpCall, operands: list[Any]
    ) -> tuple[OpCall, Hashable | None]:
        """Move the attributes that are JAX's arrays to ``operands``, unless the rule reads them.

        Also gives a fingerprint of the other attributes, if they have one.
        """
        if (state := fingerprints.of_state(call.attributes)) is not None:
            return call, state

        def take(value: Any) -> Any:
            if not isinstance(value, jax.Array):
                return value
            operands.append(value)
            return OperandSlot

        attributes = []
        for arg, value, is_read in zip(
            call.signature.attributes, call.attributes, self.is_read
        ):
            if not is_read:
                (value,) = map_attributes(take, (value,))
            elif any(map(is_tracer, leaves([value]))):
                raise SpmdError(
                    f"{self.op.name}: the rule reads '{arg.name}', so it cannot be traced."
                    " Name it in jit's static_argnames"
                )
            elif any(isinstance(item, jax.Array) for item in leaves([value])):
                value = self.attribute(value)
            attributes.append(value)
        call = call._replace(attributes=tuple(attributes))
        return call, fingerprints.of_state(_frozen(call.attributes))

    def _execute(
        self, setting: _TraceSetting, attributes: Hashable | None, operands: Tensors
    ) -> Any:
        """What the kernel would return with the Refs' new values, and how its draws are cut."""
        if self.checks and (key := self._unchecked(setting, operands)) is not None:
            return self._trace_and_check(setting, key, operands)
        state = fingerprints.of_state(self.kernel)
        if state is not None and attributes is not None:
            key = state, attributes, setting.call.outline, setting[1:]
            return self._by_state(_Keyed(key, setting), *operands)
        trace = functools.partial(self._trace, setting)
        if is_staged():
            return jax.jit(trace)(*operands)
        recording = record(trace, operands)
        is_traced = any(map(is_tracer, (*operands, *recording.captured)))
        key = fingerprints.of_jaxpr(recording.jaxpr, with_derivatives=is_traced)
        outputs = self._by_jaxpr(_Keyed(key, recording.jaxpr))(
            recording.captured, *operands
        )
        return jax.tree.unflatten(jax.tree.structure(recording.returned), outputs)

    def _runner(
        self, setting: _TraceSetting, operands: Tensors
    ) -> tuple[TracedCall, MappedCall | AutoCall]:
        call, refs, mesh, specs = setting
        if not mesh.explicit_axes:
            planner = copy.copy(self)
            planner._exchanges = False
            traced = TracedCall(planner, call, operands, refs)
            return traced, AutoCall(traced, mesh, specs)
        traced = TracedCall(self, call, operands, refs)
        given = [jax.typeof(x).sharding.spec for x in operands[: traced.count]]
        return traced, MappedCall(traced, mesh, given)

    def _trace(self, setting: _TraceSetting, *operands: Any) -> Any:
        traced, runner = self._runner(setting, operands)
        return traced.returned(runner(*operands)), traced.draw_cuts

    def _unchecked(self, setting: _TraceSetting, operands: Tensors) -> Hashable | None:
        """What tells this call's plan from others, unless it needs no check.

        A program under jit always has the check, and skips it as it runs. Processes learn at
        different times that it passed, and must still compile the same program.
        """
        types = tuple(map(jax.typeof, operands))
        traced = tuple(map(is_tracer, operands))
        key = repr(self.for_rule(setting.call)), setting[1:], types, traced, is_staged()
        return key if is_staged() or key not in self._passed else None

    def _trace_and_check(
        self, setting: _TraceSetting, key: Hashable, operands: Tensors
    ) -> Any:
        traced, runner = self._runner(setting, operands)
        results = jax.jit(lambda *arrays: runner(*arrays))(*operands)
        # A backward kernel is a sharded call of its own, and is checked as one.
        gradients = self._backward is None and any(map(self.needs_gradient, operands))
        CallCheck(traced, runner, setting.mesh, self._passed, key)(
            operands, results, gradients
        )
        return traced.returned(results), traced.draw_cuts


def _compiled(jaxpr: _Keyed) -> Callable[..., Any]:
    return jax.jit(functools.partial(jax.core.eval_jaxpr, jaxpr.value))


def _is_local(mesh: Any) -> bool:
    if not mesh.empty:
        return bool(mesh.manual_axes and not mesh.explicit_axes)
    # The types under jit(in_shardings=...) have no mesh, though the arrays are sharded.
    return jax.device_count() == 1 or not is_staged()


def _frozen(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value).__name__, *map(_frozen, value)
    return ... if value is OperandSlot else value


def _home(aval: Any, gradient: Any) -> Any:
    if (
        gradient is None
        or isinstance(aval, jax.ref.AbstractRef)
        or not is_inexact(aval)
    ):
        return None
    sharding = aval.to_ct_aval().sharding
    return jax.reshard(gradient, sharding) if sharding.mesh.explicit_axes else gradient
