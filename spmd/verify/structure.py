"""The checks of an answer that need no kernel."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from ..core.errors import SpmdError
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import TensorSpec
from ..core.text import format_tensor
from ..op import Op, Rule, op_of
from ..runtime.reverse import reverse
from ..simulator.case import Case
from ..simulator.recombination import Fault, Mismatch
from .trial import InputSpecs


class Structure:
    """The checks for one case on one mesh. ``plain`` is its tensors, all replicated."""

    def __init__(self, rule: Rule, case: Case, plain: Sequence[TensorSpec]) -> None:
        self._rule = rule
        self._op = op_of(rule)
        self._case = case
        self._plain = case.with_tensors(plain)
        self._reversed: set[tuple[Any, ...]] = set()  # many answers share their outputs

    def possible(self, placements: Sequence[InputSpecs]) -> Sequence[InputSpecs]:
        """The placements in which each opaque state lies as a forward answer could leave it."""
        if self._case.states.isdisjoint(self._case.names):
            return placements
        return [given for given in placements if self._holds_states(given)]

    def check(self, answer: Result, given: InputSpecs) -> Mismatch | None:
        return self._check_stable(answer, given) or self._check_reverse(answer.outputs)

    def _holds_states(self, given: InputSpecs) -> bool:
        try:
            call = self._op.bind(self._case.with_tensors(given))
        except SpmdError:
            return True  # so that it is tried, and the error reported
        state = given[call.state_inputs[0]]
        split = call.splits.get(call.parts(call.input_factors[call.state_inputs[0]])[0])
        if split is None:
            return not any(
                any(given[i].dims) or given[i].partial for i in call.state_inputs
            )
        found = call.combine(tuple([(axis, split) for axis in state.dims[0]]))
        return found is not None and call.fits(found)

    def _check_stable(self, answer: Result, given: InputSpecs) -> Mismatch | None:
        required = tuple(leaves(answer.inputs))
        if required == given:
            return None
        again = self._op.infer(*self._case.with_tensors(required))
        if again == answer:
            return None
        return Mismatch(
            Fault.RULE,
            "given the inputs that it requires, the rule changes its answer to"
            f" {format_tensor(again.inputs)} -> {format_tensor(again.outputs)}",
        )

    def _check_reverse(self, outputs: tuple[Any, ...]) -> Mismatch | None:
        if outputs in self._reversed or not self._has_reverse:
            return None
        self._reversed.add(outputs)
        found = reverse(self._rule, outputs, *self._plain)
        if found.outputs == outputs:
            return None
        return Mismatch(
            Fault.RULE,
            f"asked for these outputs, reverse inference gives {format_tensor(found.inputs)},"
            f" which lead to {format_tensor(found.outputs)}",
        )

    @functools.cached_property
    def _has_reverse(self) -> bool:
        return self._op.bind(self._plain).stated is None


def empty_piece_advice(op: Op, case: Case, answer: Result, mismatch: Mismatch) -> str:
    """The remedy, if the kernel failed where a device had an empty piece."""
    inputs = leaves(answer.inputs)
    if mismatch.fault is not Fault.KERNEL or not inputs:
        return ""
    call = op.bind(case.with_tensors(inputs))
    devices = [mismatch.device] if mismatch.device else inputs[0].mesh.coordinates()
    for device, (number, spec) in itertools.product(devices, enumerate(inputs)):
        for dim, size in enumerate(spec.local_shape(device)):
            if size or not spec.shape[dim]:
                continue
            label = call.labels[call.input_factors[number][dim]]
            named = label if call.stated is None and label != "_" else "..."
            return (
                f"Device {device} has an empty piece of {case.label(number)}: if the"
                f' kernel cannot take that, say nonempty="{named}" in the notation'
            )
    return ""
