"""Judge one answer of Paddle's, with the benefit of every doubt that it leaves."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from spmd import Result, TensorSpec
from spmd.core.mesh import Mesh
from spmd.core.spec import KINDS, Operand, flatten
from spmd.simulator.case import Case
from spmd.simulator.sample import Sample
from spmd.simulator.simulation import Simulation
from spmd.simulator.validation import Mismatch, judge

from .answers import Malformed, Reading, read
from .subjects import Subject
from .wheel import Answer

# On booleans min and prod give what all does, so the kinds for booleans come first.
_KINDS = ("sum", *reversed(KINDS[1:]))


class Verdict(NamedTuple):
    answer: Result | None = None
    mismatch: Mismatch | None = None
    doubts: tuple[str, ...] = ()
    unsaid: frozenset[str] = frozenset()  # outputs that were not compared


class Judge:
    """For the answers to one sample on one mesh. Calling it runs kernels."""

    def __init__(
        self, subject: Subject, sample: Sample, case: Case, mesh: Mesh
    ) -> None:
        self._subject, self._sample, self._case, self._mesh = (
            subject,
            sample,
            case,
            mesh,
        )
        self._simulations: dict[frozenset[str], Simulation] = {}

    def read(self, told: Answer) -> Reading:
        return read(self._subject, self._sample, self._case, self._mesh, told)

    def __call__(self, told: Answer) -> Verdict:
        try:
            answer, unsaid, doubts = self.read(told)
        except Malformed as error:
            return Verdict(mismatch=Mismatch(str(error)))
        if kernel := _swapped_kernel(self._case, answer):
            doubt = f"a split vocabulary is not judged: Paddle means it for {kernel}"
            return Verdict(doubts=(doubt,))
        simulation = self._simulation(unsaid)
        if not simulation.outputs:
            return Verdict(unsaid=unsaid)
        mismatch = judge(simulation, answer)
        for variant, kinds in _with_other_kinds(answer) if mismatch else ():
            if judge(simulation, variant) is None:
                doubt = f"it names no kind of partial but the default, sum: taken as {kinds}"
                return Verdict(variant, None, (*doubts, doubt), unsaid)
        return Verdict(answer, mismatch, doubts, unsaid)

    def _simulation(self, unsaid: frozenset[str]) -> Simulation:
        if unsaid not in self._simulations:
            self._simulations[unsaid] = Simulation(self._sample, self._case)
            self._simulations[unsaid].ignored |= unsaid
        return self._simulations[unsaid]


def _swapped_kernel(case: Case, answer: Result) -> str | None:
    """The kernel that Paddle's static mode runs for this answer, in place of the op's."""
    if case.signature.name == "embedding" and answer.inputs[1].dims[0]:
        return "c_embedding"
    if case.signature.name == "cross_entropy_with_softmax":
        values = dict(zip((arg.name for arg in case.signature.args), case.values))
        logits = answer.inputs[0]
        is_last = values["axis"] in (-1, logits.ndim - 1)
        if is_last and not values["soft_label"] and any(logits.dims[-1:]):
            return "c_softmax_with_cross_entropy"
    return None


def _with_other_kinds(answer: Result) -> Iterator[tuple[Result, str]]:
    """A sum is what a rule gets that names no kind. One that names another is held to it."""
    options = [
        (
            _KINDS
            if any("sum" in spec.partial.values() for spec in flatten([out]))
            else ["sum"]
        )
        for out in answer.outputs
    ]
    mesh = flatten(answer.inputs)[0].mesh
    for kinds in itertools.product(*options):
        if others := sorted(set(kinds) - {"sum"}):
            outputs = tuple(map(_with_kind, answer.outputs, kinds))
            variant = Result(answer.inputs, outputs, mesh, answer.local_attrs)
            yield variant, ", ".join(others)


def _with_kind(operand: Operand, kind: str) -> Operand:
    def change(spec: TensorSpec) -> TensorSpec:
        partial = {a: kind if old == "sum" else old for a, old in spec.partial.items()}
        return spec.with_placement(spec.dims, partial)

    if isinstance(operand, tuple):
        return tuple(map(change, operand))
    return operand and change(operand)
