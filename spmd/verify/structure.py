"""The checks of an answer that need no kernel."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.problem import Problem
from ..op import Rule, op_of
from ..result import Result
from ..reversing import reverse
from ..spec import TensorSpec, flatten
from .case import Case
from .report import show_tensor
from .soundness import Mismatch


def check_structure(
    rule: Rule, case: Case, plain: Sequence[TensorSpec], answer: Result
) -> Mismatch | None:
    """``plain`` is the call's tensors, all replicated."""
    op = op_of(rule)
    again = op.infer(*case.with_tensors(flatten(answer.inputs)))
    if again != answer:
        return Mismatch(
            "given the inputs that it requires, the rule changes its answer to"
            f" {show_tensor(again.inputs)} -> {show_tensor(again.outputs)}"
        )
    values = case.with_tensors(plain)
    if isinstance(op.problem(values), Problem):
        found = reverse(rule, answer.outputs, *values)
        if found.outputs != answer.outputs:
            return Mismatch(
                f"asked for these outputs, reverse inference gives {show_tensor(found.inputs)},"
                f" which lead to {show_tensor(found.outputs)}"
            )
    return None
