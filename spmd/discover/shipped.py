"""Find the shipped rules that an op could name in place of a body of its own."""

from __future__ import annotations

from collections import Counter
from typing import Any

from spmd.generated import REGISTRY

from ..core.errors import RuleError, SpmdError
from ..core.mesh import Mesh
from ..core.result import Result
from ..engine import strategies
from ..op import Op, op_of
from ..variations import Variant
from .body.function import rule_with
from .fit.branches import BodyFit

_COMPARED = 40  # calls on which a shipped body must agree
# A rule that serves this many ops is named for a kind of op. The others are named for one
# op, and a reader would be puzzled to find that name on another, however well it fits.
_FEWEST_USERS = 4


def shipped_alike(op: Op, fit: BodyFit) -> list[str]:
    """The general rules that offer exactly what ``op`` does, the most used first."""
    if not fit.has_splits or any(found.exchanges for found in fit.branches.values()):
        return []
    seen = list(fit.worth)
    calls = [s.variant for s in seen[:: max(len(seen) // _COMPARED, 1)]]
    wanted = [(call, n, offered(op, call, n)) for call in calls for n in (2, 3)]
    entries = REGISTRY.entries
    users = {entry.rule: name for name, entry in entries.items()}
    names = []
    for name, count in Counter(entry.rule for entry in entries.values()).most_common():
        if count < _FEWEST_USERS:
            break
        user = op_of(REGISTRY.get_rule(users[name]))
        try:
            other = op_of(rule_with(op, user.bound[0]))
        except RuleError:
            continue
        if user.signature.forward is None and all(
            offered(other, call, n) == answers for call, n, answers in wanted
        ):
            names.append(name)
    return names


def offered(op: Op, variant: Variant, devices: int) -> set[Any] | None:
    """The strategies for a call, with all that they entail. None if it is refused."""
    given = dict(zip((arg.name for arg in op.signature.args), variant.values))

    def changes(answer: Result) -> str:
        local = answer.local_attrs((1,))
        return repr(sorted((k, v) for k, v in local.items() if v != given[k]))

    try:
        call = op.bind(variant.specs(Mesh((devices,))))
        effects = call.unread, tuple(call.written), call.draws
        return {(a.inputs, a.outputs, changes(a), effects) for a in strategies(call)}
    except SpmdError:
        return None
