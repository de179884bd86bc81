"""Run a kernel on one process's shards, and refuse what it does that its rule does not cover.

Every call has the cheap checks: version counters, the generators' states and the autograd graph.
A watched call also compares checksums, and the ranks then agree on what they found.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.signature import Kernel
from . import draws
from .captured import CapturedState
from .function import Tensors
from .probes import Probes
from .step import Step, is_watched

# From what a kernel returns to a local tensor, or None, for each of the plan's outputs.
Reader = Callable[[Any], list[Any]]
# What a kernel returns, its outputs, and for each input that it wrote, whether autograd saw that.
Ran = tuple[Any, list[Any], dict[int, bool]]

UNDECLARED_DRAW = (
    "the kernel draws random numbers, but its rule does not say which shards draw apart."
    ' Give the notation random="..." with those factors, or random="" for one draw everywhere'
)
_OTHER_GENERATOR = (
    "the kernel draws from a generator that sharded cannot seed for each shard."
    " Draw from the framework's default generator, and give the notation random="
)
_CAPTURED_PARAMETER = (
    "the kernel captures a tensor that needs a gradient, such as a layer's parameter, and"
    " each device would give it only its own share. Pass it as an argument"
)
_CAPTURED_BUFFER = (
    "the kernel changes a tensor that it captures, such as a layer's buffer, and the devices"
    " now disagree on it. Pass it as an argument, and name it in mutates="
)
# Elements of a captured tensor. A larger one goes by its version.
_LARGEST_SUMMED = 2**16


class KernelGuard:
    def __init__(self, name: str, kernel: Kernel, probes: Probes) -> None:
        self.name, self.kernel, self.probes = name, kernel, probes

    def run(
        self,
        step: Step,
        inputs: Tensors,
        kernel: Callable[[], Any],
        read: Reader,
        nodes: Sequence[Any] = (),
    ) -> Ran:
        """``nodes`` are the inputs' nodes in the autograd graph, if the caller knows them."""
        probes, plan, history = self.probes, step.plan, step.history
        history.calls += 1
        watch = None
        if is_watched(history.calls):
            history.generators = probes.generators(inputs[0])
            watch = _Watch(self, step, inputs) if probes.may_wait() else None
        versions = list(map(probes.version, inputs))
        if step.tracked and not nodes:
            nodes = list(map(probes.node, inputs))
        if plan.draws:
            index = draws.shard_index(plan, step.coordinate)
            with draws.seeded(probes, history.generators, plan, step.mesh, index):
                returned, drawn = self._noting_draws(history.generators, kernel)
        else:
            returned, drawn = self._noting_draws(history.generators, kernel)
        outputs = read(returned)

        written: dict[int, bool] = {}
        fault = None
        is_writing = watch or step.written or history.written_unseen
        if is_writing or versions != list(map(probes.version, inputs)):
            changed = {
                n for n, t in enumerate(inputs) if probes.version(t) != versions[n]
            }
            unseen = set(watch.changed_inputs() if watch else ()) - changed
            changed |= unseen | history.written_unseen
            written, fault = self.account_for(step, inputs, outputs, changed, nodes)
            if not fault:
                history.written_unseen |= unseen
        if drawn and not plan.draws:
            fault = fault or self._judge_draws(step.mesh, bool(plan.active), drawn)
        if plan.active:
            results = [*outputs, *(inputs[n] for n in written)] if written else outputs
            if probes.leads_past(results, nodes, self.kernel):
                fault = fault or _CAPTURED_PARAMETER
        if watch:
            fault = watch.agree(fault, bool(drawn), outputs, written)
        if fault:
            raise SpmdError(f"{self.name}: {fault}")
        return returned, outputs, written

    def run_alike(self, mesh: Any, tensor: Any, kernel: Callable[[], Any]) -> Any:
        """Run a call that every rank makes whole, on the device of ``tensor``."""
        returned, drawn = self._noting_draws(self.probes.generators(tensor), kernel)
        if drawn and (fault := self._judge_draws(mesh, False, drawn)):
            raise SpmdError(f"{self.name}: {fault}")
        return returned

    def run_directly(self, kernel: Callable[[], Any]) -> Any:
        """Run a call that has no distributed tensor."""
        return kernel()

    def check_replicas(
        self, mesh: Any, tensors: Tensors, names: Sequence[str]
    ) -> Tensors:
        """Refuse plain tensors that differ between the ranks. Any call's may, so each looks."""
        own = list(map(self.probes.fingerprint, tensors))
        for name, each in zip(names, zip(*self.probes.exchange(mesh, own))):
            if len(set(each)) > 1:
                raise SpmdError(self.not_a_replica(name))
        return tensors

    def not_a_replica(self, name: str) -> str:
        return (
            f"{self.name}: '{name}' is a plain tensor, which counts as a replica, but it"
            " differs between ranks. Make it a distributed tensor with the placement that it"
            " really has. torch's parallel styles return one with use_local_output=False"
        )

    def unused_everywhere(self, step: Step, unused: list[bool]) -> list[bool]:
        """Of the tracked inputs that got no gradient here, those that got none on any rank.

        The others get zeros, since the ranks must make the same collectives.
        """
        history = step.history
        history.backward_calls += 1
        if not step.plan.active:
            return unused
        is_due = history.has_unused_input or is_watched(history.backward_calls)
        if not (is_due and self.probes.may_wait()):
            return [False] * len(unused)
        agreed = list(map(all, zip(*self.probes.exchange(step.mesh, unused))))
        history.has_unused_input |= True in agreed
        return agreed

    def differentiable(self, step: Step) -> int:
        """A bit for each result that some rank differentiates, and so every rank must."""
        return step.history.differentiable

    def account_for(
        self,
        step: Step,
        inputs: Tensors,
        outputs: Tensors,
        changed: set[int],
        nodes: Sequence[Any],
    ) -> tuple[dict[int, bool], str | None]:
        """The written inputs, as ``run`` gives them, and why one of them may not be."""
        undeclared = sorted(changed.difference(step.written))
        written = {
            n: self.probes.node(inputs[n]) != (nodes[n] if nodes else None)
            for n in (*step.written, *undeclared)
        }
        for number in undeclared:
            if number in step.moved:
                cause = "had to be resharded, so it changed a copy"
            elif step.plan.active and not _is_accounted(step, inputs, outputs, number):
                cause = "is no output, so the rule says nothing of its new value"
            else:
                continue
            name = step.plan.call.input_names[number]
            return written, (
                f"the kernel changed an argument in place, '{name}', that {cause}."
                f" Give the notation mutates=[{name.partition('[')[0]!r}]"
            )
        return written, None

    def _noting_draws(
        self, generators: Sequence[Any], kernel: Callable[[], Any]
    ) -> tuple[Any, list[tuple[Any, Any]]]:
        """What the kernel returns, and each generator that it used, with its earlier state."""
        before, drawn = [], []
        # Loops, as a comprehension costs every call a frame.
        for generator in generators:
            before.append((generator, generator.get_state()))
        returned = kernel()
        for pair in before:
            if self.probes.has_drawn(*pair):
                drawn.append(pair)
        return returned, drawn

    def _judge_draws(
        self, mesh: Any, is_split: bool, drawn: Sequence[tuple[Any, Any]]
    ) -> str | None:
        """An undeclared draw is right if every rank makes the whole call from one state."""
        is_right = not is_split and draws.were_in_step(self.probes, mesh, drawn)
        return None if is_right else UNDECLARED_DRAW


def _is_accounted(step: Step, inputs: Tensors, outputs: Tensors, number: int) -> bool:
    """Whether a changed input is an output that lies as it does, or a declared one's alias."""
    results = [
        *zip(outputs, step.outputs),
        *((inputs[n], step.inputs[n]) for n in step.written),
    ]
    tensor, placements = inputs[number], step.inputs[number].placements
    return any(
        result is not None
        and border.placements == placements
        and (result is tensor or is_same_memory(result, tensor))
        for result, border in results
    )


def is_same_memory(first: Any, second: Any) -> bool:
    return bool(first.shape == second.shape and first.data_ptr() == second.data_ptr())


class _Watch:
    """What a watched call remembers from before the kernel."""

    def __init__(self, guard: KernelGuard, step: Step, inputs: Tensors) -> None:
        self._probes = probes = guard.probes
        self._step, self._inputs = step, inputs
        self._fingerprints = {
            n: probes.fingerprint(inputs[n])
            for n in range(len(inputs))
            if n not in step.written
        }
        captured = CapturedState([guard.kernel], probes.layer)
        self._generators = draws.OtherGenerators(
            probes, captured, step.history.generators
        )
        # A test or a log may keep the arguments, whose changes are judged apart.
        addresses = set(map(_address, inputs))
        tensors = [
            t for t in captured.find(probes.is_local) if _address(t) not in addresses
        ]
        self._captured = [(tensor, self._mark(tensor)) for tensor in tensors]
        buffers = [
            vars(layer).get("_buffers") for layer in captured.find(self._is_layer)
        ]
        self._buffers = [
            s for s in captured.slots if any(s.holder is b for b in buffers)
        ]

    def changed_inputs(self) -> list[int]:
        fingerprint, before = self._probes.fingerprint, self._fingerprints
        return [n for n in before if fingerprint(self._inputs[n]) != before[n]]

    def agree(
        self,
        fault: str | None,
        has_drawn: bool,
        outputs: Tensors,
        written: dict[int, bool],
    ) -> str | None:
        """The fault of any rank. What the others saw goes into the step's history."""
        probes, step = self._probes, self._step
        if self._generators.have_drawn() and step.plan.call.mesh.size > 1:
            fault = fault or _OTHER_GENERATOR
        if not step.plan.active:  # every rank has done the same
            return fault
        changed = [
            tensor for tensor, mark in self._captured if self._mark(tensor) != mark
        ]
        changed += [slot.read() for slot in self._buffers if not slot.is_unchanged()]
        buffers = sum(map(probes.fingerprint, filter(probes.is_local, changed)))
        flags = [t is not None and probes.node(t) is not None for t in outputs]
        flags += [written[number] for number in step.written]
        own = [bool(fault), has_drawn, buffers % draws.SEEDS, *flags]
        faults, drawn, sums, *columns = zip(*probes.exchange(step.mesh, own))
        step.history.has_drawn |= any(drawn)
        for bit, column in enumerate(columns):
            step.history.differentiable |= any(column) << bit
        if any(faults):
            return probes.first_message(step.mesh, fault)
        return _CAPTURED_BUFFER if len(set(sums)) > 1 else None

    def _is_layer(self, value: Any) -> bool:
        return isinstance(value, self._probes.layer)

    def _mark(self, tensor: Any) -> tuple[int, int]:
        """The version misses some writes, such as a batch norm's to its statistics."""
        is_small = math.prod(tensor.shape) <= _LARGEST_SUMMED
        checksum = self._probes.fingerprint(tensor) if is_small else 0
        return self._probes.version(tensor), checksum


def _address(tensor: Any) -> int | None:
    with contextlib.suppress(RuntimeError):  # a sparse tensor has no pointer
        return int(tensor.data_ptr())
    return None
