"""What the generated test skeletons run."""

from __future__ import annotations

import inspect
from pathlib import Path

import pytest

from .core.errors import MissingBodyError
from .op import Rule, op_of
from .verify import verify

__all__ = ["check_binding", "check_soundness"]


def check_binding(rule: Rule) -> None:
    """The stub takes the op's arguments, and the body imports and fits them."""
    __tracebackhide__ = True
    op = op_of(rule)
    code = inspect.unwrap(rule).__code__
    if code.co_argcount != len(op.signature.args):
        pytest.fail(f"the stub of {op.name} does not take {op.signature}")
    try:
        _ = op.bound
    except MissingBodyError as error:
        pytest.skip(str(error))


def check_soundness(rule: Rule, rules: str | Path | None = None) -> None:
    """Every answer is sound on the op's samples; skips where nothing can judge that."""
    __tracebackhide__ = True
    report = verify(rule, rules=rules)
    if report.status == "unsound" or report.broken:
        again = f"python -m generator verify {report.op}"
        pytest.fail(f"{report}\n  see: {again}", pytrace=False)
    if report.status == "unverified":
        pytest.skip(str(report))
