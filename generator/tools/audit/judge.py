"""Judge one answer of Paddle's, with the benefit of every doubt that it leaves."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from spmd import Result, TensorSpec
from spmd.core.mesh import Mesh
from spmd.core.operands import leaves
from spmd.core.spec import KINDS, Operand
from spmd.simulator.case import Case
from spmd.simulator.recombination import Fault, Mismatch
from spmd.simulator.simulation import Simulation
from spmd.simulator.validation import validate

from .answers import Malformed, read
from .subjects import AuditedRule
from .wheel import PaddleAnswer

# On booleans min and prod give what all does, so the kinds for booleans come first.
_KINDS = ("sum", *reversed(KINDS[1:]))


class Ruling(NamedTuple):
    answer: Result | None = None
    mismatch: Mismatch | None = None
    doubts: tuple[str, ...] = ()
    unsaid: frozenset[str] = frozenset()  # outputs that were not compared


def judge(
    simulation: Simulation, subject: AuditedRule, mesh: Mesh, told: PaddleAnswer
) -> Ruling:
    """Read one of Paddle's answers and run it on the kernel, which belongs in a worker."""
    sample, case = simulation.sample, simulation.case
    try:
        answer, unsaid, doubts = read(subject, sample, case, mesh, told)
    except Malformed as error:
        return Ruling(mismatch=Mismatch(Fault.RULE, str(error)))
    if kernel := _swapped_kernel(case, answer):
        doubt = f"a split vocabulary is not judged: Paddle means it for {kernel}"
        return Ruling(doubts=(doubt,))
    simulation = simulation.ignoring(unsaid)
    if not simulation.outputs:
        return Ruling(unsaid=unsaid)
    mismatch = validate(simulation, answer)
    for variant, kinds in _with_other_kinds(answer) if mismatch else ():
        if validate(simulation, variant) is None:
            doubt = (
                f"it names no kind of partial but the default, sum: taken as {kinds}"
            )
            return Ruling(variant, None, (*doubts, doubt), unsaid)
    return Ruling(answer, mismatch, doubts, unsaid)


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
            if any("sum" in spec.partial.values() for spec in leaves([out]))
            else ["sum"]
        )
        for out in answer.outputs
    ]
    mesh = leaves(answer.inputs)[0].mesh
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
