"""What differs between two versions, for the ops that have a rule in either."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from ...model import Argument, Op
from ...reader.signatures import format_argument
from .versions import Version

# In the order of a report.
Kind = Literal[
    "lost",
    "removed",
    "strategy-lost",
    "rule",
    "signature",
    "body",
    "gained",
    "added",
    "strategy-gained",
]


class Change(NamedTuple):
    """``before`` and ``after`` are signatures, code, strategies or else rule names."""

    op: str
    change: Kind
    before: str | None
    after: str | None
    rule: str
    lines: tuple[Sequence[str], Sequence[str]] = (), ()  # both sides, to diff
    summary: str | None = None  # of a strategy's change
    notations: Sequence[str] = ()  # of a new rule

    @property
    def is_loss(self) -> bool:
        return self.change in ("lost", "removed", "strategy-lost")


def compare(base: Version, head: Version) -> Iterator[Change]:
    """The changes, sorted by op. One op may have several."""
    same_code = base.files == head.files
    code = cache(lambda rule: (base.code_of(rule), head.code_of(rule)))
    for name in sorted(base.ops.keys() | head.ops.keys()):
        old, new = base.ops.get(name), head.ops.get(name)
        before, after = (op.rule.text if op and op.rule else None for op in (old, new))
        rule = after or before
        if rule is None:
            continue
        if old is None or new is None:
            yield Change(name, "removed" if old else "added", before, after, rule)
            continue
        if before is None or after is None:
            yield Change(name, "lost" if before else "gained", before, after, rule)
        elif before != after:
            yield Change(name, "rule", before, after, rule)
        if (old.args, old.outputs, old.renamed) != (new.args, new.outputs, new.renamed):
            lines = _signature_lines(old), _signature_lines(new)
            yield Change(
                name, "signature", _signature(old), _signature(new), rule, lines
            )
        if before == after and not same_code:
            old_code, new_code = code(rule)
            if old_code != new_code:
                lines = (old_code or "").splitlines(), (new_code or "").splitlines()
                yield Change(name, "body", old_code, new_code, rule, lines)


def _signature(op: Op) -> str:
    args, outputs = (", ".join(map(_argument, part)) for part in (op.args, op.outputs))
    return "; ".join([f"({args}) -> {outputs or '()'}", *_mapped(op)])


def _signature_lines(op: Op) -> list[str]:
    outputs = (f"returns {_argument(output)}" for output in op.outputs)
    return [*map(_argument, op.args), *outputs, *_mapped(op)]


def _mapped(op: Op) -> list[str]:
    return [f"spmd_attrs {key}: {own or 'null'}" for key, own in op.renamed.items()]


def _argument(arg: Argument) -> str:
    return "optional " * arg.optional + format_argument(arg)
