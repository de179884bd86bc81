"""The strategies that ops lose and gain, as both sides' rules answer the samples' calls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from ...diagnostics import Diagnostics, InputError, listed
from ...model import OpDef
from .changes import Change
from .counterparts import carried
from .outcomes import SideAnswer, differences
from .reach import reached_ops
from .sides import SideFailed, SideRunner
from .versions import Version
from .worker import Kept, PlainCall

_NO_BODY = "MissingBodyError"


def with_strategies(
    changes: Sequence[Change],
    base: Version,
    head: Version,
    former: Mapping[str, str],
    notes: Diagnostics,
) -> list[Change]:
    """Add to the changes, by op. ``notes`` is told of each op that is not compared."""
    # An op that lost its body has lost every strategy, which needs no second line.
    names = reached_ops(base, head) - {c.op for c in changes if c.change == "body-lost"}
    then_named = {name: former.get(name, name) for name in names}
    with ExitStack() as stack:
        old, new = SideRunner(base, set(then_named.values()), stack), SideRunner(
            head, names, stack
        )
        pool = stack.enter_context(ThreadPoolExecutor(2))
        earlier = pool.submit(_base_samples, old, notes)
        samples = _samples(new)
        before = earlier.result()
        calls = {
            name: _calls(
                old.ops.get(was), new.ops[name], before.get(was), samples.get(name)
            )
            for name, was in sorted(then_named.items())
        }
        old_calls = {then_named[name]: pairs for name, pairs in calls.items()}
        answered = pool.submit(_answers, old, old_calls, 0, "the base")
        now, then = _answers(new, calls, 1, "the working tree"), answered.result()

    found = [
        (
            c._replace(notations=samples[c.op][1])
            if c.change in ("added", "gained")
            else c
        )
        for c in changes
    ]
    passed_over: dict[str, list[str]] = {}
    for name, op in sorted(new.ops.items()):
        old_op = old.ops.get(then_named[name], op)
        old_answers = then.get(then_named[name]) or [{}] * len(calls[name])
        outcomes = [
            (SideAnswer(old_op, pair[0], was), SideAnswer(op, pair[1], is_))
            for pair, was, is_ in zip(calls[name], old_answers, now[name])
        ]
        found += differences(outcomes)
        if op.takes_tensors and (cause := _obstacle(outcomes, samples.get(name))):
            passed_over.setdefault(new.worded(cause), []).append(name)
    for cause, ops in passed_over.items():
        notes.warning(
            None, f"the strategies of {listed(ops)} are not compared: {cause}"
        )
    return sorted(found, key=lambda change: change.op)


def _samples(side: SideRunner) -> Any:
    try:
        side.generate()
        found = side.calls()
        for cause in (each for each in found.values() if isinstance(each, str)):
            raise SideFailed(side.worded(cause))
    except SideFailed as error:
        message = f"cannot read the working tree's samples: {error}"
        raise InputError.at(None, message) from None
    return found


def _base_samples(side: SideRunner, notes: Diagnostics) -> Any:
    """A change may drop a sample together with the strategy that it showed."""
    try:
        side.generate()
    except SideFailed as error:
        raise InputError.at(None, f"cannot generate at the base: {error}") from None
    if side.has_own_engine:
        return {}  # nothing that is promised lists another version's samples
    try:
        return side.calls()
    except SideFailed as error:
        notes.warning(None, f"the base's samples are left out: {error}")
        return {}


def _calls(
    old: OpDef | None, new: OpDef, before: Any, after: Any
) -> list[tuple[PlainCall, ...]]:
    """Each distinct call, with the values that the base takes and that the head takes."""
    theirs: list[PlainCall] = before[0] if isinstance(before, tuple) else []
    ours: list[PlainCall] = after[0]
    pairs = [pair[::-1] for pair in carried(ours, new, old or new)]
    pairs += carried(theirs, old, new) if old else []
    return list({repr(pair): pair for pair in pairs}.values())


def _answers(
    side: SideRunner,
    calls: Mapping[str, Sequence[tuple[PlainCall, ...]]],
    which: int,
    name: str,
) -> dict[str, list[Kept | str]]:
    wanted = {
        op.name: (
            [i for i, arg in enumerate(op.args) if arg.type.base == "Tensor"],
            [pair[which] for pair in calls[op.name]],
        )
        for op in side.ops.values()
        if op.name in calls
    }
    try:
        found = side.run("answers", wanted)
    except SideFailed as error:
        raise InputError.at(None, f"cannot run the rules of {name}: {error}") from None
    return {
        op: [side.worded(each) if isinstance(each, str) else each for each in answers]
        for op, answers in found.items()
    }


def _obstacle(
    outcomes: Sequence[tuple[SideAnswer, SideAnswer]], samples: Any
) -> str | None:
    """Why a lost strategy of the op could go unseen, or None if it could not."""
    if not outcomes:
        if samples and samples[0]:
            return "no sample fits both signatures"
        return "there are no samples (`spmdgen new OP --samples` starts them)"
    for error in _errors([old for old, _ in outcomes]):
        if not error.startswith(_NO_BODY):
            return f"the base's rule raises {error}"
    if not any(old.strategies for old, _ in outcomes):
        for error in _errors([new for _, new in outcomes]):
            no_body = error.startswith(_NO_BODY)
            return "there is no body" if no_body else f"the rule raises {error}"
    return None


def _errors(outcomes: Sequence[SideAnswer]) -> Iterator[str]:
    """The first error, if no call is answered."""
    if all(outcome.error for outcome in outcomes):
        yield str(outcomes[0].error)
