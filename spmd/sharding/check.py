"""``check=True`` where each device is a process.

The call is made on copies of its arguments, and again on the gathered tensors. Whatever either
run does to the random stream and to the kernel's state is undone, and the real call follows.
"""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import SpmdError
from ..core.operands import leaves, refill
from ..core.signature import Kernel
from ..core.text import format_call, format_named
from . import comparison, draws
from .boundary import Boundary
from .calls import OpCall, unpack
from .captured import CapturedState
from .comparison import Compared, Values
from .function import Tensors
from .probes import Probes
from .step import Step

_BFLOAT16_EPSILON = 2**-7


class Runs(NamedTuple):
    """The call as a function of its tensors: distributed ones, and whole local ones."""

    on_mesh: Callable[[Tensors], Any]
    on_one: Callable[[Tensors], Any]


class Checkable(Boundary):
    """What a check needs of a framework, and the check itself."""

    probes: Probes
    kernels: Sequence[Kernel]  # the forward one, and any backward one

    @abc.abstractmethod
    def to_numpy(self, local: Any) -> Values:
        """With floats widened to 32 bits or more."""

    @abc.abstractmethod
    def from_numpy(self, values: Values, like: Any) -> Any: ...

    @abc.abstractmethod
    def epsilon(self, local: Any) -> float:
        """Of the tensor's floats, or 0 if it has integers."""

    @abc.abstractmethod
    def rounding(self) -> contextlib.AbstractContextManager[set[float]]:
        """Collects the epsilons of the floats that a block computes in, as far as it can."""

    @abc.abstractmethod
    def track(self, tensor: Any) -> None:
        """Make a new tensor a leaf that needs a gradient."""

    @abc.abstractmethod
    def gradients(self, outputs: Tensors, seeds: Tensors, inputs: Tensors) -> Tensors:
        """An input that no output depends on gets None."""

    @contextlib.contextmanager
    def undone(self, generators: Sequence[Any]) -> Iterator[None]:
        """Undo what a block does to the random stream and to what the kernels capture."""
        probes = self.probes
        captured = CapturedState(self.kernels, probes.layer)
        others = draws.OtherGenerators(probes, captured, generators)
        buffers = [
            t for t in captured.find(probes.is_local) if not probes.is_trained(t)
        ]
        saved = [
            (tensor, tensor.clone(), probes.fingerprint(tensor)) for tensor in buffers
        ]
        try:
            with draws.preserved(generators):
                yield
        finally:
            captured.restore()
            others.restore()
            for tensor, copy, fingerprint in saved:
                if probes.fingerprint(tensor) != fingerprint:
                    probes.overwrite(tensor, copy)

    def is_differentiated(
        self,
        step: Step,
        inputs: Tensors,
        kernel: Callable[[Tensors], Tensors],
        output: int,
    ) -> bool:
        """Whether the kernel's backward pass reads that output's gradient, on any rank.

        A fused attention's takes its log-sum-exp for a constant, and only running it shows that.
        """
        with self.probes.aside(), self.undone(self.probes.generators(inputs[0])):
            copies = [tensor.detach().clone() for tensor in inputs]
            floats = [tensor for tensor in copies if self.see(tensor).is_inexact]
            for tensor in floats:
                self.track(tensor)
            result, found = kernel(copies)[output], []
            if result is not None and self.needs_gradient(result):
                seed = self.from_numpy(np.ones(result.shape), result)
                found = leaves(self.gradients([result], [seed], floats))
            is_read = any(bool((gradient != 0).any()) for gradient in found)
        return any(flag for (flag,) in self.probes.exchange(step.mesh, [is_read]))

    def check_once(
        self,
        call: OpCall,
        step: Step,
        tensors: Tensors,
        runs: Runs,
        needed: tuple[bool, ...],
    ) -> None:
        """``needed`` says which of the tensors need gradients."""
        if needed in step.history.checked:
            return
        if difference := self.difference(call, step, tensors, runs, any(needed)):
            signature, plan = call.signature, step.plan
            shown = format_call(signature, call.values(plan.call.tensors))
            placed = format_named(signature.tensors, plan.answer.inputs)
            raise SpmdError(comparison.failure(shown, placed, difference))
        step.history.checked.add(needed)

    def difference(
        self,
        call: OpCall,
        step: Step,
        tensors: Tensors,
        runs: Runs,
        with_gradients: bool,
    ) -> str | None:
        """How the call differs from one device's, in the same words on every rank."""
        with self.probes.aside():
            found = _Rehearsal(self, call, step, tensors, with_gradients).difference(
                runs
            )
        return self.probes.first_message(step.mesh, found)


class _Rehearsal:
    def __init__(
        self,
        adapter: Checkable,
        call: OpCall,
        step: Step,
        tensors: Tensors,
        with_gradients: bool,
    ) -> None:
        self._adapter, self._call, self._step = adapter, call, step
        self._tensors = tensors
        self._seen = list(map(adapter.see, tensors))
        tracked = [n for n, seen in enumerate(self._seen) if seen.needs_gradient]
        self._tracked = tracked if with_gradients else []
        self._written = set(step.written)
        self._wholes = [self._whole(tensor.detach()) for tensor in tensors]
        self._generators = adapter.probes.generators(self._wholes[0])
        self._epsilons = set(map(adapter.epsilon, self._wholes))

    def difference(self, runs: Runs) -> str | None:
        adapter, step = self._adapter, self._step
        with adapter.rounding() as epsilons:
            expected = self._on_one(runs.on_one, 1.0)
        with self._adapter.undone(self._generators):
            found = self._results(runs.on_mesh, self._tensors, is_whole=False)
        for name in found.keys() ^ expected.keys():
            if not name.startswith("the gradient"):
                return f"only one of the two runs gives {name}"
            present = found.get(name, expected.get(name))
            for results in found, expected:  # None and zeros are the same gradient
                results.setdefault(name, np.zeros_like(present))
        if step.plan.random_axes and step.history.has_drawn:
            return None  # shards that draw apart have no one answer to compare with
        # Quantising to eight bits rounds each element alike, wherever it lies.
        epsilon = min(max(self._epsilons | epsilons), _BFLOAT16_EPSILON)

        def nudged() -> list[Values]:
            again = self._on_one(runs.on_one, comparison.nudge(epsilon))
            return [again.get(name, values) for name, values in expected.items()]

        compared = [Compared(name, found[name], expected[name]) for name in expected]
        if not step.plan.draws:
            return comparison.first_difference(compared, epsilon, nudged)
        # Seeding is a collective, so it cannot be left to the ranks that are in doubt.
        again = nudged()
        return comparison.first_difference(compared, epsilon, lambda: again)

    def _on_one(
        self, run: Callable[[Tensors], Any], factor: float
    ) -> dict[str, Values]:
        probes, step = self._adapter.probes, self._step
        wholes = [
            whole * factor if seen.is_inexact and factor != 1 else whole
            for whole, seen in zip(self._wholes, self._seen)
        ]
        with self._adapter.undone(self._generators), contextlib.ExitStack() as stack:
            if step.plan.draws:
                seeded = draws.seeded(probes, self._generators, step.plan, step.mesh, 0)
                stack.enter_context(seeded)
            try:
                return self._results(run, wholes, is_whole=True)
            except SpmdError:
                raise
            except Exception as error:
                raise SpmdError(
                    f"{self._call.signature.name}: on the gathered tensors the kernel raises"
                    f" {error!r}, so there is nothing to check the call against"
                ) from error

    def _results(
        self, run: Callable[[Tensors], Any], tensors: Tensors, is_whole: bool
    ) -> dict[str, Values]:
        """The outputs, written arguments and gradients of one run, whole and by name."""
        adapter, names = self._adapter, self._step.plan.call.input_names
        arguments, leaf_of = self._arguments(tensors)
        results = self._outputs(run(arguments))
        if is_whole:
            fingerprint = adapter.probes.fingerprint
            pairs = enumerate(zip(arguments, tensors))
            self._written |= {
                n for n, (a, t) in pairs if fingerprint(a) != fingerprint(t)
            }
        for number in sorted(self._written):
            results[f"the written '{names[number]}'"] = arguments[number]
        results = {name: self._whole(tensor) for name, tensor in results.items()}
        found = {name: adapter.to_numpy(tensor) for name, tensor in results.items()}
        self._epsilons.update(map(adapter.epsilon, results.values()))
        seeded = {
            number: tensor
            for number, tensor in enumerate(results.values())
            if adapter.needs_gradient(tensor)
        }
        if not (leaf_of and seeded):
            return found
        seeds = [
            adapter.from_numpy(np.random.default_rng(n).standard_normal(t.shape), t)
            for n, t in seeded.items()
        ]
        gradients = adapter.gradients([*seeded.values()], seeds, [*leaf_of.values()])
        for number, gradient in zip(leaf_of, gradients):
            if gradient is not None:
                whole = adapter.to_numpy(self._whole(gradient))
                found[f"the gradient of '{names[number]}'"] = whole
        return found

    def _outputs(self, returned: Any) -> dict[str, Any]:
        """But for a device's own state, which one device's call has in another form."""
        plan, signature = self._step.plan, self._call.signature
        numbers = refill(plan.answer.outputs, range(len(plan.outputs)))
        # A torch op may write its outputs into arguments, and return nothing.
        entries = () if returned is None else unpack(signature, returned)
        return {
            f"the output '{plan.call.output_names[number]}'": tensor
            for places, entry in zip(numbers, entries)
            for number, tensor in zip(leaves([places]), leaves([entry]))
            if not plan.is_state(number)
        }

    def _arguments(self, tensors: Tensors) -> tuple[list[Any], dict[int, Any]]:
        """Copies that a kernel may write, and by number the leaves that they come from."""
        adapter, leaf_of = self._adapter, {}
        copies: dict[int, Any] = {}  # a tensor that is passed twice stays one tensor
        for number, (original, tensor) in enumerate(zip(self._tensors, tensors)):
            if id(original) in copies:
                continue
            copy = self._copy(tensor)
            if number in self._tracked:
                leaf = leaf_of[number] = self._alias(tensor)
                adapter.track(leaf)
                (copy,) = adapter.crossing([copy], lambda gradients: gradients, [leaf])
            copies[id(original)] = copy
        return [copies[id(original)] for original in self._tensors], leaf_of

    def _alias(self, tensor: Any) -> Any:
        return self._rewrapped(tensor, lambda local: local.detach())

    def _copy(self, tensor: Any) -> Any:
        return self._rewrapped(tensor, lambda local: local.detach().clone())

    def _rewrapped(self, tensor: Any, change: Callable[[Any], Any]) -> Any:
        adapter, mesh = self._adapter, self._step.mesh
        seen = adapter.see(tensor)
        if seen.mesh is None:
            return change(tensor)
        placements = seen.placements or adapter.replicated(mesh, len(seen.shape))
        local = change(adapter.to_local(tensor, seen, mesh, placements))
        return adapter.from_local(local, mesh, placements, seen.shape)

    def _whole(self, tensor: Any) -> Any:
        """Differentiably, if the tensor needs a gradient."""
        is_local = self._adapter.see(tensor).mesh is None
        return tensor if is_local else self._adapter.whole(tensor, self._step.mesh)
