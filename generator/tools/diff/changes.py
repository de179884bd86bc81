"""What differs between two versions, for the ops that have a rule in either."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from ...findings import missing_body
from ...model import Argument, OpDef
from ...reader.signatures import format_argument
from .versions import Version

# In the order of a report.
Kind = Literal[
    "lost",
    "removed",
    "body-lost",
    "strategy-lost",
    "renamed",
    "rule",
    "signature",
    "body",
    "gained",
    "added",
    "strategy-gained",
]
_WORKING = ("project", "shipped")


class Change(NamedTuple):
    """``before`` and ``after`` are what changed: names, signatures, code or strategies."""

    op: str
    change: Kind
    before: str | None
    after: str | None
    rule: str
    lines: tuple[Sequence[str], Sequence[str]] = (), ()  # both sides, to diff
    summary: str | None = None  # of a strategy's change
    notations: Sequence[str] = ()  # of a new rule
    cause: str | None = None  # of a body's loss

    @property
    def is_loss(self) -> bool:
        return self.change in ("lost", "removed", "body-lost", "strategy-lost")


def compare(
    base: Version, head: Version, former: Mapping[str, str]
) -> Iterator[Change]:
    """The changes, sorted by op. ``former`` gives the old names of renamed ops."""
    same_code = base.files == head.files
    code = cache(lambda rule: (base.code_of(rule), head.code_of(rule)))
    for name in sorted((base.ops.keys() - set(former.values())) | head.ops.keys()):
        old, new = base.ops.get(former.get(name, name)), head.ops.get(name)
        before, after = (op.rule.text if op and op.rule else None for op in (old, new))
        rule = after or before
        if rule is None:
            continue
        if old is None or new is None:
            yield Change(name, "removed" if old else "added", before, after, rule)
            continue
        if name in former:
            yield Change(name, "renamed", old.name, name, rule)
        if before is None or after is None:
            yield Change(name, "lost" if before else "gained", before, after, rule)
        elif before != after:
            yield Change(name, "rule", before, after, rule)
        if (old.args, old.outputs, set(_mapped(old))) != (
            new.args,
            new.outputs,
            set(_mapped(new)),
        ):
            lines = _signature_lines(old), _signature_lines(new)
            yield Change(
                name, "signature", _signature(old), _signature(new), rule, lines
            )
        was, now = base.project.state_of(old), head.project.state_of(new)
        is_lost = after and was in _WORKING and now not in _WORKING
        if is_lost:
            yield Change(name, "body-lost", was, now, rule, cause=_cause(head, new))
        if before == after and not same_code:
            old_code, new_code = code(rule)
            if old_code != new_code and (new_code or not is_lost):
                lines = (old_code or "").splitlines(), (new_code or "").splitlines()
                yield Change(name, "body", old_code, new_code, rule, lines)


def _cause(head: Version, op: OpDef) -> str:
    project = head.project
    if op.name in project.doubts:
        return project.doubts[op.name][0].message
    return missing_body(project, op, with_hint=True).message


def _signature(op: OpDef) -> str:
    args, outputs = (", ".join(map(_argument, part)) for part in (op.args, op.outputs))
    return "; ".join([f"({args}) -> {outputs or '()'}", *_mapped(op)])


def _signature_lines(op: OpDef) -> list[str]:
    outputs = (f"returns {_argument(output)}" for output in op.outputs)
    return [*map(_argument, op.args), *outputs, *_mapped(op)]


def _mapped(op: OpDef) -> list[str]:
    return [
        f"{field} {key.text}: {own.text if own else 'null'}"
        for field, pairs in (("spmd_attrs", op.attrs), ("spmd_tensors", op.order))
        for key, own in pairs
    ]


def _argument(arg: Argument) -> str:
    text = format_argument(arg)
    return f"optional {text}" if arg.optional else text
