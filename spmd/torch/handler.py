"""Run a registered op on DTensors. This is below autograd, so it moves only values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.operands import leaves, map_leaves, outline, refill
from ..core.signature import NONE
from ..engine import BoundCall
from ..op import Rule
from ..sharding.boundary import Seen
from ..sharding.calls import OpCall
from ..sharding.check import Runs
from ..sharding.plan import IDENTITIES, Given, Plan
from ..sharding.shortfalls import Shortfall
from ..sharding.step import Step
from . import compile_cache, private
from .matching import Match, attribute
from .private import OpOverload
from .sharding import shards
from .sharding.adapter import OnDTensors
from .sharding.schema_writes import SchemaWrites
from .sharding.traced import graph_break_on_error

Passed = dict[str, Any]  # a call's arguments, under torch's names

_LOCAL_ATTRIBUTE = Shortfall(
    "each device would need its own value of an attribute that the torch op lacks",
    "Give the op that argument",
)
_NUMBER = torch.empty(
    0, device="cpu"
)  # stands for a number that aten takes for a tensor


class DispatchError(SpmdError, RuntimeError):
    """Callers of a torch op expect a RuntimeError."""


class Handler(OnDTensors):
    """What DTensor calls in place of its own propagation, for one op."""

    def __init__(self, rule: Rule, match: Match, strict: bool) -> None:
        super().__init__(rule, match.overload, None, strict)
        self.match = match
        signature = self.op.signature
        self._names = {arg.name: name for name, arg in match.args.items()}
        self._tensor_names = [self._names.get(arg.name) for arg in signature.tensors]
        self._attribute_names = [self._names.get(a.name) for a in signature.attributes]
        self._order = [parameter.name for parameter in match.parameters]
        self._keywords = [p.name for p in match.parameters if p.is_keyword_only]
        self._positional = self._order[: len(self._order) - len(self._keywords)]
        self.schema_writes = SchemaWrites(
            {
                position: match.written[name]
                for position, name in enumerate(self._tensor_names)
                if name in match.written
            }
        )
        self._is_view = not match.written and any(
            returned.aliases is not None for returned in match.schema.returns
        )

    @private.uncompiled
    def __call__(
        self, overload: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        passed = {**self.match.defaults, **dict(zip(self._order, args)), **kwargs}
        if private.fake_mode() is None:
            returned = self._handle(passed)
        else:
            compile_cache.apply()
            with graph_break_on_error():
                returned = self._handle(passed)
        if self._is_view:
            return private.correct_aliasing(overload, args, kwargs, returned)
        return returned

    def _handle(self, passed: Passed) -> Any:
        try:
            with torch.no_grad():
                return self._dispatch(passed, self.checks)
        except SpmdError as error:
            raise DispatchError(f"{error} (in {self.match.overload})") from error

    def see(self, tensor: Any) -> Seen:
        if isinstance(tensor, torch.Tensor):
            return super().see(tensor)
        # aten takes a number for a tensor, as in x + 2.
        return Seen((), None, None, isinstance(tensor, (float, complex)), False)

    def can_exchange(self) -> bool:
        """Its backward op would have to undo the exchange, and is called apart."""
        return False

    def coordinate(self, mesh: Any) -> Coordinate:
        """A process outside the mesh plans as the first does, and computes nothing."""
        return super().coordinate(mesh) or (0,) * mesh.ndim

    def attribute(self, value: Any) -> Any:
        return NONE if value is None else attribute(value)

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        if plan.answer.has_local_attrs:
            defaults = self.op.defaults
            for coordinate in plan.call.mesh.coordinates():
                for name, value in plan.answer.local_attrs(coordinate).items():
                    if name not in self._names and value != defaults.get(name):
                        return _LOCAL_ATTRIBUTE
        return super().obstacle(plan, given)

    def _dispatch(self, passed: Passed, is_checked: bool = False) -> Any:
        entries = [None if n is None else passed[n] for n in self._tensor_names]
        operands = leaves(entries)
        seen = tuple(map(self.see, operands))
        self._refuse_plain(operands)
        if shortfall := self._beyond_the_rule(passed, entries):
            return self._replicated(passed, shortfall)
        call = OpCall(self.op.signature, outline(entries), self._attributes_of(passed))
        try:
            step = self.step(call, operands, seen)
        except _NoneRefused as refused:
            return self._replicated(passed, refused.shortfall)
        self.log(call, step.plan)
        if step.mesh.get_coordinate() is None:
            layouts = [border.placements for border in step.outputs]
            return self._absent(passed, step.mesh, [x.placements for x in layouts])

        def given(tensors: Sequence[Any]) -> Passed:
            pairs = zip(self._tensor_names, refill(entries, tensors))
            return passed | {name: entry for name, entry in pairs if name}

        runs = Runs(
            lambda tensors: self._dispatch(given(tensors)),
            lambda tensors: self._run(given(tensors)),
        )
        if is_checked and all(map(self.is_tensor, operands)):
            self.check_once(call, step, operands, runs, ())
        parts = self._parts(call, step, operands, seen)
        local, plan = given(parts) | self._local_attributes(passed, step), step.plan

        def read(returned: Any) -> list[Any]:
            if not self.match.outputs:
                return []
            shapes, is_local = step.local_shapes, self.probes.is_local
            return plan.read_outputs(call.signature, returned, shapes, is_local)

        inputs = [part if self.is_tensor(part) else _NUMBER for part in parts]
        returned, outputs, written = self.guard().run(
            step, inputs, lambda: self._run(local), read
        )
        if plan.random_axes and not written:
            self.probe_seed(call, step, operands, runs)
        for number in step.moved.intersection(written):
            self.write_back(step, number, operands[number], seen[number], parts[number])
        if not self.match.outputs:
            return None
        shapes = plan.whole_shapes(outputs, operands)
        placed = [
            None if part is None else self.from_local(part, step.mesh, border[0], shape)
            for part, border, shape in zip(outputs, step.outputs, shapes)
        ]
        return self._results(
            passed, returned, refill(plan.answer.outputs, placed), step.mesh
        )

    def _parts(
        self, call: OpCall, step: Step, operands: Sequence[Any], seen: Sequence[Seen]
    ) -> list[Any]:
        given = operands
        plain = [
            n for n, operand in enumerate(operands) if self.probes.is_local(operand)
        ]
        if plain and not private.replicates_implicitly():
            given = self.replicas(call, operands, seen, plain)
        parts = [self._part(step, n, *pair) for n, pair in enumerate(zip(given, seen))]
        self.copy_written(step, operands, seen, parts)
        return parts

    def _local_attributes(self, passed: Passed, step: Step) -> Passed:
        local = {}
        for name, value in step.attributes.items():
            if name in self._names:
                old = passed[self._names[name]]
                is_one = type(old) is int and type(value) is tuple and len(value) == 1
                local[self._names[name]] = value[0] if is_one else value
        return local

    def _results(
        self, passed: Passed, returned: Any, placed: list[Any], mesh: Any
    ) -> Any:
        is_one = len(self.match.outputs) == 1
        for number, local in enumerate([returned] if is_one else returned):
            if placed[number] is None:  # the op must return something for it
                (placed[number],) = map_leaves(lambda t: _replica(t, mesh), [local])
            elif isinstance(local, list) and len(local) > len(placed[number]):
                placed[number] = refill(local, placed[number])
        for name, alias in self.match.written.items():
            if alias is not None:
                placed[alias] = passed[name]
        return placed[0] if is_one else tuple(placed)

    def _attributes_of(self, passed: Passed) -> tuple[Any, ...]:
        values = []
        for arg, name in zip(self.op.signature.attributes, self._attribute_names):
            value = self.op.defaults.get(arg.name) if name is None else passed[name]
            # To a shipped body an empty list of axes means what None does to torch.
            is_all = value is None and arg.is_list and self.op.body_file is None
            values.append(() if is_all else value)
        return tuple(values)

    def bind(self, call: OpCall, given: Sequence[Given]) -> BoundCall:
        try:
            return super().bind(call, given)
        except SpmdError as error:
            for arg, value in zip(call.signature.attributes, self.for_rule(call)):
                if value is NONE and arg.type not in ("DataType", "Place"):
                    raise _NoneRefused(arg.name) from error
            raise

    def _part(self, step: Step, number: int, tensor: Any, seen: Seen) -> Any:
        placements = step.inputs[number].placements
        if isinstance(tensor, DTensor) and seen.placements == placements:
            # The shard itself, so that a change or a view reaches it.
            return shards.arrived(private.shard_of(tensor))
        if isinstance(tensor, torch.Tensor):
            return self.to_local(tensor, seen, step.mesh, placements)
        here = step.mesh.get_coordinate()
        for axis, kind in step.plan.inputs[number].partial.items():
            if here[axis] and kind in IDENTITIES:
                return type(tensor)(IDENTITIES[kind])
        return tensor

    def _run(self, local: Passed) -> Any:
        keywords = {name: local[name] for name in self._keywords}
        return self.kernel(*[local[name] for name in self._positional], **keywords)

    def _refuse_plain(self, tensors: Sequence[Any]) -> None:
        """As DTensor does: it is too easily one device's own data."""
        for tensor in filter(self.probes.is_local, tensors):
            if tensor.numel() != 1 and not private.replicates_implicitly():
                raise SpmdError(
                    f"{self.op.name}: got mixed torch.Tensor and DTensor."
                    " Make a DTensor of every tensor"
                )

    def _beyond_the_rule(self, passed: Passed, entries: list[Any]) -> Shortfall | None:
        for name, default in self.match.unknown.items():
            value = passed[name]
            if value is not default and (self.is_tensor(value) or value != default):
                return Shortfall(
                    f"the rule does not know the argument '{name}', so it runs replicated",
                    f"If that has no bearing on sharding, register with names={{{name!r}: None}}",
                )
        if self.match.overload.namespace == "aten":
            for entry in entries:
                if isinstance(entry, (list, tuple)) and any(t is None for t in entry):
                    return Shortfall(
                        "a None in aten's list skips a dimension, so it runs replicated",
                        "Permute the tensor so that no dimension is skipped",
                    )
        return None

    def _replicated(self, passed: Passed, shortfall: Shortfall) -> Any:
        """Every device makes the very call, which is right whatever the op does."""
        distributed = [t for t in leaves(passed.values()) if isinstance(t, DTensor)]
        if any(set(tensor.placements) != {Replicate()} for tensor in distributed):
            self.reporter.report(shortfall)
        mesh = distributed[0].device_mesh
        if mesh.get_coordinate() is None:
            return self._absent(passed, mesh, [])
        guard, whole = self.guard(), shards.replicated(mesh)

        def gathered(name: str, tensor: Any) -> Any:
            if isinstance(tensor, DTensor):
                return self.to_local(tensor, self.see(tensor), mesh, whole)
            if private.replicates_implicitly():
                return tensor
            return guard.check_replicas(mesh, [tensor], [name])[0]

        local = _map_tensors(gathered, passed)
        shard = private.shard_of(distributed[0])
        returned = guard.run_alike(mesh, shard, lambda: self._run(local))
        for name in self.match.written:
            for tensor, new in zip(leaves([passed[name]]), leaves([local[name]])):
                if isinstance(tensor, DTensor):
                    home = private.layout_of(tensor)
                    self.assign(tensor, shards.move(new, mesh, home))
        if not self.match.outputs:
            return None
        return self._results(passed, returned, [None] * len(self.match.outputs), mesh)

    def _absent(self, passed: Passed, mesh: Any, placements: list[Any]) -> Any:
        """What a process outside the mesh gets."""
        metas = self._run(_map_tensors(lambda _, tensor: _as_meta(tensor), passed))
        return _hollow(metas, mesh, iter(placements))


def _map_tensors(function: Callable[[str, Any], Any], passed: Passed) -> Passed:
    def each(name: str, value: Any) -> Any:
        return function(name, value) if isinstance(value, torch.Tensor) else value

    return {
        name: map_leaves(functools.partial(each, name), [value])[0]
        for name, value in passed.items()
    }


def _replica(local: Any, mesh: Any) -> DTensor:
    return shards.wrap(local, mesh, shards.replicated(mesh), local.shape)


def _as_meta(tensor: Any) -> Any:
    if not isinstance(tensor, DTensor):
        return tensor
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")


def _hollow(meta: Any, mesh: Any, placements: Iterator[Any]) -> Any:
    """DTensors like these meta tensors that hold nothing; replicas, past ``placements``."""
    if not isinstance(meta, torch.Tensor):
        return meta and type(meta)(_hollow(item, mesh, placements) for item in meta)
    local = torch.empty(0, dtype=meta.dtype, device=mesh.device_type)
    return DTensor.from_local(
        local, mesh, next(placements, None), shape=meta.shape, stride=meta.stride()
    )


class _NoneRefused(SpmdError):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.shortfall = Shortfall(
            f"the body does not take None for '{name}', so it runs replicated",
            "Pass a value, or let the body handle None",
        )
