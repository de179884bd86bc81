"""Tell an op that was renamed from one that was removed beside one that was added."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from itertools import product

from ... import catalogue
from ...model import OpDef
from .versions import Version

_LEAST_LIKENESS = 0.6  # of two names, where several ops could be each other


def former_names(base: Version, head: Version) -> dict[str, str]:
    """By each renamed op's new name, its old one. The strongest evidence is tried first."""
    gone = [op for op in base.project.ruled.values() if op.name not in head.ops]
    come = [op for op in head.project.ruled.values() if op.name not in base.ops]
    former: dict[str, str] = {}
    evidence: Callable[[Version, OpDef], Hashable]
    for evidence in (_rule_and_signature, _code_and_signature, _rule_of_its_own):
        groups: dict[Hashable, tuple[list[str], list[str]]] = {}
        for side, (version, ops) in enumerate(((base, gone), (head, come))):
            for op in ops:
                if key := evidence(version, op):
                    groups.setdefault((op.kind, key), ([], []))[side].append(op.name)
        for old_names, new_names in groups.values():
            _pair(old_names, new_names, former)
    return former


def _pair(old_names: list[str], new_names: list[str], former: dict[str, str]) -> None:
    pairs = list(product(old_names, new_names))
    likeness = {pair: SequenceMatcher(None, *pair).ratio() for pair in pairs}
    for old, new in sorted(pairs, key=lambda pair: -likeness[pair]):
        # relu and tanh share a rule and a signature, and are two ops all the same.
        are_distinct = catalogue.rule_of(old) and catalogue.rule_of(new)
        is_likely = len(pairs) == 1 or likeness[old, new] >= _LEAST_LIKENESS
        is_free = new not in former and old not in former.values()
        if is_free and is_likely and not are_distinct:
            former[new] = old


def _rule_and_signature(version: Version, op: OpDef) -> Hashable:
    return op.rule, op.args, op.outputs


def _code_and_signature(version: Version, op: OpDef) -> Hashable:
    """The rule may have been renamed with its op."""
    assert op.rule
    if version.project.state_of(op) != "project":
        return None
    return version.code_of(op.rule.text, "body"), op.args, op.outputs


def _rule_of_its_own(version: Version, op: OpDef) -> Hashable:
    users = (other for other in version.ops.values() if other.rule == op.rule)
    is_alone = sum(other.kind == op.kind for other in users) == 1
    return op.rule if is_alone and version.project.state_of(op) == "project" else None
