"""Run a call's kernel on one device's shards, with the mesh's axis names in scope.

All devices run one program. What sets a device apart, be it a local attribute, a random key
or its share of an addend, is computed from its index.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.spec import TensorSpec
from ..sharding.plan import Plan, used_axes
from .arrays import AxisNames, named_dims
from .draws import DRAWN, KeyFlow
from .internals import axes_used, weakly_typed, written_refs
from .jaxprs import Recording, record
from .keys import DrawCuts, refuse_host_draws, refuse_shared_draws, replay_with_own_keys
from .merges import shielded
from .traced_call import TracedCall, result_specs
from .windows import ShardWindows

_INT32 = range(-(2**31), 2**31)


class CapturedOnMesh(Exception):
    """The kernel captures an array on an Explicit mesh, which no shard_map may."""


class ShardKernel:
    """``names`` are the mesh's axes, in the order of the plan's mesh dimensions."""

    def __init__(self, traced: TracedCall, plan: Plan, names: AxisNames) -> None:
        self._traced, self._plan, self._names = traced, plan, names
        self._active = tuple(names[axis] for axis in sorted(plan.active))
        self._devices = list(plan.call.mesh.coordinates())

    def __call__(self, *operands: Any) -> list[Any]:
        windows = ShardWindows(self._plan, self._names, lambda each: self._own(each)[0])
        received = windows.received(operands)

        def on_windows(devices: list[Coordinate], *arrays: Any) -> list[Any]:
            widened = windows.widened(arrays, windows.lengths(devices[0]))
            results = self._with_attributes(devices, *widened)
            return windows.cropped(self._traced.name, results, devices[0])

        run = functools.partial(
            self._branched, self._devices, windows.lengths, on_windows
        )
        return shielded(self._plan, run, received)

    def _branched(
        self,
        devices: list[Coordinate],
        key: Callable[[Coordinate], Hashable],
        run: Callable[..., list[Any]],
        *operands: Any,
    ) -> list[Any]:
        """Call ``run`` in a branch for each group of the devices that have one ``key``."""
        groups: dict[Hashable, list[Coordinate]] = {}
        for device in devices:
            groups.setdefault(key(device), []).append(device)
        branches = [functools.partial(run, group) for group in groups.values()]
        if len(branches) == 1:
            return branches[0](*operands)
        numbers = {at: n for n, group in enumerate(groups.values()) for at in group}
        index, _ = self._own([numbers.get(at, 0) for at in self._devices])
        return list(lax.switch(index, branches, *operands))

    def _with_attributes(self, devices: list[Coordinate], *operands: Any) -> list[Any]:
        local = {at: self._plan.answer.local_attrs(at) for at in devices}
        each = [local.get(at, local[devices[0]]) for at in self._devices]
        if recorded := self._with_traced_attributes(each, devices[0], operands):
            return self._replay(*recorded)

        def with_constants(group: list[Coordinate], *arrays: Any) -> list[Any]:
            at = group[0]
            run = functools.partial(self._traced.run_kernel, self._plan, at, local[at])
            return self._replay(self._record(run, arrays), arrays, [])

        return self._branched(
            devices, lambda at: repr(local[at]), with_constants, *operands
        )

    def _with_traced_attributes(
        self, each: list[dict[str, Any]], at: Coordinate, operands: Sequence[Any]
    ) -> tuple[Recording, list[Any], list[AxisNames]] | None:
        """Trace the kernel once, with each number that differs between devices as a tracer.

        None if none differs, or if the kernel needs a Python number, as it does for a shape or a slice.
        """
        flat, trees = zip(*map(jax.tree.flatten, each))
        columns = list(zip(*flat))
        varied = [
            n for n, column in enumerate(columns) if len(set(map(repr, column))) > 1
        ]
        if (
            not varied
            or len(set(trees)) > 1
            or not all(
                type(value) is float or (type(value) is int and value in _INT32)
                for number in varied
                for value in columns[number]
            )
        ):
            return None
        values, axes = zip(*(self._own(columns[number]) for number in varied))

        def run(*arguments: Any) -> list[Any]:
            own = dict(zip(varied, arguments[len(operands) :]))
            items = [own.get(number, value) for number, value in enumerate(flat[0])]
            attributes = jax.tree.unflatten(trees[0], items)
            return self._traced.run_kernel(
                self._plan, at, attributes, *arguments[: len(operands)]
            )

        arguments = [*operands, *values]
        try:
            return self._record(run, arguments), arguments, list(axes)
        except Exception:  # noqa: BLE001 (a fault of the kernel's own shows again)
            return None

    def _own(self, values: Sequence[Any]) -> tuple[Any, AxisNames]:
        """This device's entry of a list with one per device, and the axes that it differs on."""
        table = np.reshape(values, self._plan.call.mesh.shape)
        axes = tuple(n for a, n in enumerate(self._names) if np.ptp(table, a).any())
        index = tuple(lax.axis_index(n) if n in axes else 0 for n in self._names)
        return weakly_typed(jnp.asarray(table)[index]), axes

    def _record(self, run: Any, arguments: Sequence[Any]) -> Recording:
        kernel = record(run, arguments)
        if written_refs(kernel.jaxpr):
            raise SpmdError(
                f"{self._traced.name}: the kernel writes a Ref that it captures, and each device"
                " would write its own value. Pass it as an argument that mutates= names"
            )
        if any(map(lies_on_explicit_mesh, kernel.captured)):
            raise CapturedOnMesh
        if self._active:
            refuse_host_draws(self._traced.name, kernel, lambda: record(run, arguments))
        self._traced.named_axes |= axes_used(kernel.jaxpr)
        return kernel

    def _replay(
        self, kernel: Recording, arguments: Sequence[Any], more_axes: list[AxisNames]
    ) -> list[Any]:
        """``more_axes`` are those that each argument after the operands differs along."""
        traced, plan = self._traced, self._plan
        attributes = [()] * (len(traced.types) - traced.count)
        axes = [*map(self._axes_of, plan.inputs), *attributes, *more_axes]
        flow = KeyFlow(kernel.jaxpr, list(map(frozenset, axes)))
        own = tuple(self._names[a] for a in plan.random_axes if a in plan.active)
        if flow.draws:
            traced.draw_cuts = self._cuts_along(own)
        if not (flow.draws and self._active):
            return list(kernel(*arguments))
        present = [n for n, y in enumerate(kernel.returned) if y is not None]
        if plan.draws or not refuse_shared_draws(
            traced.name, flow.draws, self._whole_draws, self._active
        ):
            drawn = (n for n, labels in zip(present, flow.outputs) if DRAWN in labels)
            traced.incomparable.update(drawn)
        if not own:
            return list(kernel(*arguments))
        names, specs = traced.result_names(), result_specs(plan)
        cuts = []
        for number in present:
            merged = (self._names[axis] for axis in plan.exchanges.merged_axes(number))
            cuts.append((names[number], {*self._axes_of(specs[number]), *merged}))
        outputs = replay_with_own_keys(traced.name, kernel, flow, arguments, own, cuts)
        return list(jax.tree.unflatten(jax.tree.structure(kernel.returned), outputs))

    def _cuts_along(self, axes: AxisNames) -> DrawCuts:
        return DrawCuts(
            frozenset(
                (dim, spec.shape[dim], along)
                for spec in self._plan.inputs + self._plan.outputs
                for dim, along in enumerate(named_dims(spec, self._names))
                if not set(along).isdisjoint(axes)
            )
        )

    def _whole_draws(self) -> list[Any]:
        return KeyFlow(record(self._traced.run_whole, self._traced.types).jaxpr).draws

    def _axes_of(self, spec: TensorSpec) -> AxisNames:
        return tuple(self._names[axis] for axis in sorted(used_axes(spec)))


def lies_on_explicit_mesh(array: Any) -> bool:
    return bool(jax.typeof(array).sharding.mesh.explicit_axes)
