"""``sharded`` where each device is a process that sees its own shards: PyTorch and Paddle.

A call looks up its ``Step``, enters the shards, runs the kernel under a ``KernelGuard``, leaves
with the outputs, and puts the arguments that were written back where they were.
"""

from __future__ import annotations

import abc
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.mesh import Coordinate
from ..core.operands import leaves, refill
from ..core.spec import TensorSpec
from ..engine import Transposed
from ..op import CACHE_SIZE
from .boundary import Border, Entrance, Exit, Seen
from .calls import OpCall
from .check import Checkable, Runs
from .collectives import Collectives
from .effects import KernelGuard, Ran
from .exchanged import ExchangedCall, not_repeatable
from .function import PLAIN_TYPES, Sharded, Tensors
from .plan import Given, Plan
from .shortfalls import Shortfall, SilentReporter
from .step import History, Step
from .write_back import WriteBack

# From the side ("inputs" or "outputs"), a tensor's number and a spec, to placements.
Writer = Callable[[str, int, TensorSpec], Any]

_OWN_SEED = (
    "The rule says that shards draw apart, but the kernel does not draw from the framework's"
    " default generator, so they would draw alike. Let it draw from that one, with no fixed"
    " seed, or give each device a seed of its own with local="
)
_TIES = Shortfall(
    "shards that tie for a max or a min would not share its gradient as one device does",
    "Return the index too, and merge it with 'index of'",
)
_CAPTURING = Shortfall(
    "a CUDA graph cannot test a merge for ties and NaN, so the call gathers",
    "Leave this call out of the capture",
)
_CONSTANT_WEIGHT = Shortfall(
    "the kernel gives its log-sum-exp no gradient, which the merge needs, so the call gathers",
    "Let its backward pass take that output's gradient, or call it with gradients off",
)


class Eager(Checkable, Collectives, WriteBack):
    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        self._steps = functools.lru_cache(CACHE_SIZE, typed=True)(self._step)
        self._guard = KernelGuard(self.op.name, self.kernel, self.probes)
        leading = itertools.takewhile(
            lambda a: a.type == "Tensor", self.op.signature.args
        )
        # The outline of a call, if no tensor follows the leading ones.
        self._leading = (True,) * len(list(leading))
        self._gathers = False
        # A switch that the body does not read may still change what the kernel writes.
        self._switches = [
            number
            for number, arg in enumerate(self.op.signature.attributes)
            if arg.type in ("bool", "str") and not (arg.is_list or self.is_read[number])
        ]
        if self._backward is not None:
            self._gradient.checks = False  # the forward op's check covers its gradients

    @abc.abstractmethod
    def coordinate(self, mesh: Any) -> Coordinate | None:
        """Where this process is, if it is in the mesh."""

    @abc.abstractmethod
    def read(self, mesh: Any, seen: Seen) -> Given: ...

    @abc.abstractmethod
    def writer(self, plan: Plan, seen: Sequence[Seen]) -> Writer: ...

    def guard(self) -> KernelGuard:
        return self._guard

    def written(self, plan: Plan) -> tuple[int, ...]:
        """The inputs that the kernel is declared to write."""
        return plan.written

    def homing(self, tensor: Any) -> Callable[[Any], Any]:
        return functools.partial(self.home, self.see(tensor))

    def apply(self, call: OpCall, tensors: Tensors) -> Any:
        if self.checks and not all(map(self.probes.is_local, tensors)):
            self._check(call, tensors)
        return Sharded.apply(self, call, tensors)

    def run(self, call: OpCall, tensors: Tensors) -> Any:
        guard, given = self.guard(), tensors
        seen = tuple(map(self.see, tensors))
        plain = [number for number, how in enumerate(seen) if how.mesh is None]
        if len(plain) == len(seen):
            values = call.values(map(self.ready, tensors))
            return guard.run_directly(lambda: self.kernel(*values))
        if plain or self._has_tensor(call.attributes):
            given = self.replicas(call, tensors, seen, plain)
        step = self.step(call, tensors, seen)
        plan = step.plan
        self.log(call, plan)
        inputs = step.entrance(given, functools.partial(guard.unused_everywhere, step))
        if step.written:
            self.copy_written(step, tensors, seen, inputs)
        run = self._run_with_exchanges if step.exchanges else self._run_kernel
        if (ran := run(call, step, guard, tensors, inputs)) is None:
            return self.unmerged.run(call, tensors)
        returned, outputs, written = ran
        placed = self.leave(step, tensors, seen, inputs, outputs, written)
        return plan.pack_returned(call.signature, returned, placed)

    def leave(
        self,
        step: Step,
        tensors: Tensors,
        seen: Sequence[Seen],
        inputs: Tensors,
        outputs: Tensors,
        written: dict[int, bool],
    ) -> list[Any]:
        """The kernel's outputs as distributed tensors, once its writes are passed on."""
        differentiable = self.guard().differentiable(step) if step.tracked else 0
        if written:
            return self.leave_written(
                step, tensors, seen, inputs, outputs, written, differentiable
            )
        exit = step.exit or Exit(
            self, step.mesh, step.outputs, step.plan.whole_shapes(outputs, tensors)
        )
        placed = exit(outputs, inputs, differentiable)
        if step.tracked:
            self.tie(tensors, inputs, outputs, placed)
        return placed

    def _run_kernel(
        self,
        call: OpCall,
        step: Step,
        guard: KernelGuard,
        tensors: Tensors,
        inputs: Tensors,
    ) -> Ran:
        plan = step.plan
        # The usual call, which has its tensors first, takes the quick way.
        if call.outline == self._leading and not step.attributes:
            values = [*inputs, *call.attributes]
        else:
            values = call.values(inputs, step.attributes)
        ran = guard.run(
            step,
            inputs,
            functools.partial(self.kernel, *values),
            lambda returned: plan.read_outputs(
                call.signature, returned, step.local_shapes, self.probes.is_local
            ),
        )
        if plan.random_axes and not ran[2]:
            run = functools.partial(self.run, call)
            self.probe_seed(call, step, tensors, Runs(run, run))
        return ran

    def _run_with_exchanges(
        self,
        call: OpCall,
        step: Step,
        guard: KernelGuard,
        tensors: Tensors,
        inputs: list[Any],
    ) -> Ran | None:
        """None if the call must be made on the gathered factor. It changes ``inputs``."""
        exchanged = self.exchanged(call, step, tensors)
        if exchanged.is_blind():
            self.reporter.report(_CAPTURING)
            return None
        inputs[:] = exchanged.before(inputs)
        if step.tracked and not self._has_live_weights(call, step, inputs):
            self.reporter.report(_CONSTANT_WEIGHT)
            return None
        returned, outputs, written = self._run_kernel(
            call, step, guard, tensors, inputs
        )
        outputs = exchanged.after(outputs)
        if not exchanged.needs_whole():
            return returned, outputs, written
        if written:
            raise SpmdError(not_repeatable(self.op.name, "has written an argument"))
        return None

    def exchanged(self, call: OpCall, step: Step, tensors: Tensors) -> ExchangedCall:
        return ExchangedCall(self, self.op.name, step)

    def _check(self, call: OpCall, tensors: Tensors) -> None:
        seen = tuple(map(self.see, tensors))
        needed = tuple(tensor.needs_gradient for tensor in seen)
        if self._backward is not None:  # its forward pass needs no gradient
            seen = tuple(tensor._replace(needs_gradient=False) for tensor in seen)
        step = self.step(call, tensors, seen)
        run = functools.partial(Sharded.apply, self, call)
        self.check_once(call, step, tensors, Runs(run, run), needed)

    def _has_tensor(self, attributes: tuple[Any, ...]) -> bool:
        is_plain = PLAIN_TYPES.issuperset(map(type, attributes))
        return not is_plain and any(map(self.is_tensor, attributes))

    def can_exchange(self) -> bool:
        return self._backward is None

    def obstacle(self, plan: Plan, given: Sequence[Given]) -> Shortfall | None:
        """A call whose shards tie is made again, which it cannot be once it has written."""
        merges = plan.exchanges.merges
        is_tracked = any(tensor.needs_gradient for tensor in given)
        may_tie = is_tracked and any(merge.has_ties for merge in merges)
        return (
            _TIES
            if (may_tie and self.written(plan)) or (merges and self._gathers)
            else None
        )

    @functools.cached_property
    def unmerged(self) -> Eager:
        """This function, but it gathers where this one merges."""
        other = type(self)(*self._settings)
        other._gathers, other.checks = True, False
        other.reporter = SilentReporter(self.op, strict=False)
        return other

    def _has_live_weights(self, call: OpCall, step: Step, inputs: Tensors) -> bool:
        def kernel(tensors: Tensors) -> Tensors:
            returned = self.kernel(*call.values(tensors, step.attributes))
            shapes, is_local = step.local_shapes, self.probes.is_local
            return step.plan.read_outputs(call.signature, returned, shapes, is_local)

        history = step.history
        if history.has_live_weights is None and self.probes.may_wait():
            weights = sorted(step.plan.exchanges.logarithmic_weights())
            history.has_live_weights = all(
                self.is_differentiated(step, inputs, kernel, number)
                for number in weights
            )
        return history.has_live_weights is not False

    def ready(self, tensor: Any) -> Any:
        """A plain tensor as a kernel can take it."""
        return tensor

    def replicas(
        self, call: OpCall, tensors: Tensors, seen: Sequence[Seen], plain: Sequence[int]
    ) -> Tensors:
        """``tensors``, once the plain ones and the attributes are known to be replicas."""
        mesh, signature = self.one_mesh(seen), call.signature
        each = refill(call.outline, range(len(tensors)))
        name_of = {
            n: a.name for a, e in zip(signature.tensors, each) for n in leaves([e])
        }
        names, found = [name_of[n] for n in plain], [tensors[n] for n in plain]
        for arg, value in zip(signature.attributes, call.attributes):
            if not self.is_tensor(value):
                continue
            if self.needs_gradient(value) or not self.probes.is_local(value):
                raise SpmdError(
                    f"{self.op.name}: '{arg.name}' is distributed or needs a gradient,"
                    " so the YAML must declare it a Tensor"
                )
            names.append(arg.name)
            found.append(value)
        checked = dict(zip(plain, self.guard().check_replicas(mesh, found, names)))
        return [checked.get(number, tensor) for number, tensor in enumerate(tensors)]

    def probe_seed(
        self, call: OpCall, step: Step, tensors: Tensors, runs: Runs
    ) -> None:
        """A kernel that leaves the generators alone draws nothing, or has a seed of its own.

        Only the first gives one device's answer, so that tells them apart.
        """
        plan, history = step.plan, step.history
        if history.has_drawn or history.is_probed or not self.probes.may_wait():
            return
        history.is_probed = True
        is_exempt = (
            plan.call.is_transposed or plan.answer.has_local_attrs or self.checks
        )
        if is_exempt or not plan.active:
            return
        if difference := self.difference(
            call, step, tensors, runs, with_gradients=False
        ):
            raise SpmdError(f"{self.op.name}: {difference}. {_OWN_SEED}")

    def step(self, call: OpCall, tensors: Tensors, seen: tuple[Seen, ...]) -> Step:
        attributes = key = self.for_rule(call)
        for value in attributes:
            if type(value) is tuple:  # the cache tells 1 from 1.0 only at the top level
                key += value
        for number in self._switches:
            key += (call.attributes[number],)
        try:
            return self._steps(seen, call.outline, *key)
        except SpmdError:
            raise
        except TypeError:
            # Unhashable: the rule's checks convert it, or say what is wrong.
            return self._step(seen, call.outline, *attributes)

    def one_mesh(self, seen: Sequence[Seen]) -> Any:
        meshes = [tensor.mesh for tensor in seen if tensor.mesh is not None]
        if meshes.count(meshes[0]) < len(meshes):
            raise SpmdError(f"{self.op.name}: its tensors are on different meshes")
        if self.coordinate(meshes[0]) is None:
            raise SpmdError(f"{self.op.name}: this process is not in its tensors' mesh")
        return meshes[0]

    def prepare(self, mesh: Any, seen: Sequence[Seen], plan: Plan) -> Step:
        coordinate, write = self.coordinate(mesh), self.writer(plan, seen)
        assert coordinate is not None
        gradients = plan.gradients or Transposed((), ())

        def borders(side: str) -> list[Border]:
            found = [Border(write(side, *p)) for p in enumerate(getattr(plan, side))]
            for number, (spec, scale) in enumerate(getattr(gradients, side)):
                gradient = write(side, number, spec)
                found[number] = Border(found[number].placements, gradient, scale)
            return found

        inputs, written = borders("inputs"), self.written(plan)
        moved = frozenset(
            number
            for number, (old, new) in enumerate(zip(plan.call.tensors, plan.inputs))
            if old != new
            or (seen[number].mesh and seen[number].placements != inputs[number][0])
        )
        cut = [s.inputs for s in plan.exchanges.slices] + [
            h.inputs for h in plan.exchanges.halos
        ]
        moved |= {number for dimensions in cut for number, _ in dimensions}
        for number in moved.intersection(written):
            if not self.can_write_back(seen[number]):
                raise SpmdError(
                    f"{self.op.name}: the kernel writes '{plan.call.input_names[number]}',"
                    " whose placement cannot be made again afterwards. Reshard it first"
                )
        is_read = [not unread for unread in plan.call.unread]
        tracked = [n for n, how in enumerate(seen) if how.needs_gradient and is_read[n]]
        outputs = borders("outputs")
        return Step(
            plan,
            mesh,
            coordinate,
            inputs,
            outputs,
            plan.answer.local_attrs(coordinate),
            plan.exchanges.kernel_shapes(plan.outputs, coordinate),
            moved,
            written,
            tuple(tracked),
            bool(plan.exchanges),
            Entrance(self, mesh, inputs, seen, tracked),
            Exit(self, mesh, outputs, plan.shapes) if plan.has_known_shapes else None,
            History(),
        )

    def _step(self, seen: tuple[Seen, ...], outline: Any, *attributes: Any) -> Step:
        call = OpCall(self.op.signature, outline, attributes[: len(self.is_read)])
        mesh = self.one_mesh(seen)
        given = [self.read(mesh, tensor) for tensor in seen]
        return self.prepare(mesh, seen, self.plan(call, given))
