"""Run a registered op on DTensors. This is below autograd, so it moves only values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.distributed.tensor import DTensor, Replicate

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.operands import leaves, outline, refill
from ..core.signature import NONE
from ..core.spec import flatten
from ..engine import BoundCall, choose
from ..op import Rule
from ..sharding.boundary import Seen
from ..sharding.calls import Call
from ..sharding.eager import Step
from ..sharding.plan import IDENTITIES, Given, Plan
from ..sharding.shortfalls import Shortfall
from .matching import Match, attribute
from .outputs import as_meta, each_dtensor, everywhere, hollow, wrap
from .sharding.adapter import OnDTensors

Passed = dict[str, Any]  # a call's arguments, under torch's names

_STAYS = Shortfall(
    "an argument that the op changes in place must stay where it is",
    "Place that argument as the rule asks",
)
_LOCAL_ATTRIBUTE = Shortfall(
    "each device would need its own value of an attribute that the torch op lacks",
    "Give the op that argument",
)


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
        self._is_view = not match.written and any(
            returned.aliases is not None for returned in match.schema.returns
        )

    def __call__(
        self, overload: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        passed = {**self.match.defaults, **dict(zip(self._order, args)), **kwargs}
        try:
            with torch.no_grad():
                returned = self._dispatch(passed)
        except SpmdError as error:
            raise DispatchError(f"{error} (in {overload})") from error
        if self._is_view:
            correct: Any = torch.utils._python_dispatch.return_and_correct_aliasing
            return correct(overload, args, kwargs, returned)
        return returned

    def see(self, tensor: Any) -> Seen:
        if isinstance(tensor, torch.Tensor):
            return super().see(tensor)
        # aten takes a number for a tensor, as in x + 2.
        return Seen((), None, None, isinstance(tensor, (float, complex)), False)

    def coordinate(self, mesh: Any) -> Coordinate:
        """A process outside the mesh plans as the first does, and computes nothing."""
        return super().coordinate(mesh) or (0,) * mesh.ndim

    def attribute(self, value: Any) -> Any:
        return NONE if value is None else attribute(value)

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        if self._moved_in_place(plan):
            return _STAYS
        if plan.answer.has_local_attrs:
            defaults = self.op.defaults
            for coordinate in plan.call.mesh.coordinates():
                for name, value in plan.answer.local_attrs(coordinate).items():
                    if name not in self._names and value != defaults.get(name):
                        return _LOCAL_ATTRIBUTE
        return super().obstacle(plan, given)

    def plan(self, call: Call, given: Sequence[Given], *also: Any) -> Plan:
        if self.match.written:
            bound = self.bind(call, given)
            best = choose(bound, lambda a: not self._moved_in_place(Plan(bound, a)))
            self._refuse_moving([self._moved_in_place(Plan(bound, best))])
        return super().plan(call, given, *also)

    def prepare(self, mesh: Any, seen: Sequence[Seen], plan: Plan) -> Step:
        """DTensor may still lack that answer, or a strided shard be cut again."""
        step = super().prepare(mesh, seen, plan)
        moved = refill(plan.call.entries, (n in step.moved for n in range(len(seen))))
        names = [n for n, m in zip(self._tensor_names, moved) if any(leaves([m]))]
        self._refuse_moving([self._moved_in_place(plan), *names])
        return step

    def _moved_in_place(self, plan: Plan) -> str | None:
        """A changed argument that would move, or whose replicas would come to differ."""
        if not self.match.written:
            return None
        answer = plan.answer
        active = {a for t in plan.inputs + plan.outputs for a in t.partial}
        active.update(*(axes for t in plan.inputs + plan.outputs for axes in t.dims))
        for name, old, new in zip(self._tensor_names, plan.call.entries, answer.inputs):
            if name not in self.match.written or old is None:
                continue
            number = self.match.written[name]
            output = None if number is None else answer.outputs[number]
            if output is None:
                is_kept = all(set().union(*t.dims) == active for t in flatten([new]))
            else:
                is_kept = output == new
            if old != new or not is_kept:
                return name
        return None

    def _refuse_moving(self, names: Sequence[str | None]) -> None:
        for name in names:
            if name in self.match.written:
                raise SpmdError(
                    f"{self.op.name}: it changes '{name}' in place, but that would have"
                    " to be resharded first. Redistribute it before the call"
                )

    def _dispatch(self, passed: Passed) -> Any:
        entries = [
            None if name is None else passed[name] for name in self._tensor_names
        ]
        tensors = leaves(entries)
        seen = tuple(map(self.see, tensors))
        self._refuse_plain(tensors)
        if shortfall := self._beyond_the_rule(passed, entries):
            return self._replicated(passed, shortfall)
        call = Call(self.op.signature, outline(entries), self._attributes_of(passed))
        try:
            step = self.step(call, tensors, seen)
        except _NoneRefused as refused:
            return self._replicated(passed, refused.shortfall)
        self.log(call, step.plan)
        if step.mesh.get_coordinate() is None:
            return self._absent(passed, step.mesh, [b.placements for b in step.outputs])

        parts = [self._part(step, n, t, seen[n]) for n, t in enumerate(tensors)]
        pairs = zip(self._tensor_names, refill(entries, parts))
        local = passed | {name: part for name, part in pairs if name}
        for name, value in step.attributes.items():
            if name in self._names:
                old = passed[self._names[name]]
                is_one = type(old) is int and type(value) is tuple and len(value) == 1
                local[self._names[name]] = value[0] if is_one else value
        returned = self._run(local)
        if not self.match.outputs:
            return None
        plan = step.plan
        outputs = plan.read_outputs(
            call.signature, returned, step.local_shapes, self.is_local
        )
        shapes = plan.whole_shapes(outputs, tensors)
        placed = [
            None if part is None else wrap(part, step.mesh, border.placements, shape)
            for part, border, shape in zip(outputs, step.outputs, shapes)
        ]
        return self._results(
            passed, returned, refill(plan.answer.outputs, placed), step.mesh
        )

    def _results(
        self, passed: Passed, returned: Any, placed: list[Any], mesh: Any
    ) -> Any:
        is_one = len(self.match.outputs) == 1
        for number, local in enumerate([returned] if is_one else returned):
            if placed[number] is None:  # the op must return something for it
                placed[number] = everywhere(local, mesh)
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

    def bind(self, call: Call, given: Sequence[Given]) -> BoundCall:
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
            return tensor.to_local()  # itself, so that a change or a view reaches it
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
        for tensor in filter(self.is_local, tensors):
            if (
                tensor.numel() != 1
                and not DTensor._op_dispatcher._allow_implicit_replication
            ):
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
        distributed = [
            (name, tensor)
            for name, value in passed.items()
            for tensor in leaves([value])
            if isinstance(tensor, DTensor)
        ]
        moved = [n for n, t in distributed if set(t.placements) != {Replicate()}]
        self._refuse_moving(moved)
        if moved:
            self.reporter.report(shortfall)
        mesh = distributed[0][1].device_mesh
        if mesh.get_coordinate() is None:
            return self._absent(passed, mesh, [])
        returned = self._run(each_dtensor(passed, lambda tensor: tensor.full_tensor()))
        if not self.match.outputs:
            return None
        return self._results(passed, returned, [None] * len(self.match.outputs), mesh)

    def _absent(self, passed: Passed, mesh: Any, placements: list[Any]) -> Any:
        """What a process outside the mesh gets."""
        metas = self._run(each_dtensor(passed, as_meta))
        return hollow(metas, mesh, iter(placements))


class _NoneRefused(SpmdError):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.shortfall = Shortfall(
            f"the body does not take None for '{name}', so it runs replicated",
            "Pass a value, or let the body handle None",
        )
