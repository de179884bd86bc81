"""What the generated test skeletons run."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import pytest

from .core.errors import MissingBodyError, SpmdError
from .op import Rule, op_of
from .simulator.errors import BrokenSamples, Unavailable
from .simulator.runner import Workers
from .simulator.workers import Worker
from .verify.check import check
from .verify.driver import Settings
from .verify.files import user_declarations
from .verify.stated import Answer, NotStated, answers_of, disagreement, is_stated

__all__ = ["answer_test", "check_binding", "check_soundness"]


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
        pytest.fail(str(error), pytrace=False)


def check_soundness(rule: Rule, rules: str | Path | None = None) -> None:
    """Every answer is sound on the op's samples; it fails if nothing shows that.

    It skips where the samples say ``unverified=``, where the lint baseline excuses the op,
    and where the kernel's framework or device is missing.
    """
    __tracebackhide__ = True
    is_strict = os.environ.get("SPMDGEN_STRICT", "") not in ("", "0")
    settings = Settings(
        limit=_limit(), misses=is_strict, explore=_explores(op_of(rule).name)
    )
    # A user's kernel may depend on what the test has set up, so it gets a new process.
    with Worker() as own:
        workers = _shipped_kernels() if rules is None else Workers(own, own)
        declared = user_declarations(rules)
        report = check(rule, declared, settings, workers, is_callers=rules is not None)
    if report.status == "unverified" and (report.excused or report.unavailable):
        pytest.skip(str(report))
    if report.status != "sound" or (report.misses and not report.declined):
        place = "{}:{}: ".format(*report.place) if report.place else ""
        again = f"python -m generator verify {report.op}"
        pytest.fail(f"{place}{report}\n  see: {again}", pytrace=False)


def _limit() -> int:
    __tracebackhide__ = True
    limit = os.environ.get("SPMDGEN_LIMIT") or str(Settings.limit)
    if not limit.isdecimal() or int(limit) < 1:
        cause = f"SPMDGEN_LIMIT must be a whole number from 1 up, not {limit!r}"
        pytest.fail(cause, pytrace=False)
    return int(limit)


def _explores(op: str) -> bool:
    """SPMDGEN_EXPLORE is the share of ops that are explored. Their names decide which."""
    __tracebackhide__ = True
    text = os.environ.get("SPMDGEN_EXPLORE") or "1"
    with contextlib.suppress(ValueError):
        if 0 <= (share := float(text)) <= 1:
            return zlib.crc32(op.encode()) < share * 2**32
    cause = f"SPMDGEN_EXPLORE must be a number from 0 to 1, not {text!r}"
    pytest.fail(cause, pytrace=False)


@functools.cache
def _shipped_kernels() -> Workers:
    """These processes serve all tests: starting one takes longer than most ops do."""
    return Workers(Worker("paddle"), Worker("paddle"))


def answer_test(
    rule: Rule, rules: str | Path | None = None
) -> Callable[..., None] | None:
    """A test with a case for each stated answer of the op, or None if it has none."""
    try:
        stated = answers_of(rule, rules)
    except BrokenSamples as error:
        # Raised while pytest collects, this would keep every other test from running.
        file, line = error.place or (rules, 1)
        cause = f"{file}:{line}: {error}"
        if isinstance(error, Unavailable):
            return lambda: pytest.skip(cause)
        return lambda: pytest.fail(cause, pytrace=False)

    @pytest.mark.parametrize("answer", stated, ids=[each.given for each in stated])
    def test(answer: Answer) -> None:
        try:
            fault = disagreement(rule, answer)
        except (MissingBodyError, NotStated) as error:
            pytest.skip(f"{answer.place}: {error}")
        except SpmdError as error:
            if not is_stated(rule, answer):
                pytest.skip(f"{answer.place}: no outputs are stated yet, and {error}")
            fault = str(error)
        if fault is not None:
            pytest.fail(f"{answer.place}: {fault}", pytrace=False)

    return test if stated else None
