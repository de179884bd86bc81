"""Look up the shipped catalogue's ops.

A run needs few of them, so each entry is parsed when it is first asked for.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from .config import Config
from .diagnostics import Diagnostics
from .model import OpDef
from .reader import Source, read_ops
from .samples import shipped_samples

_HOME = Path(__file__).parent.parent
FILES = (_HOME / "ops.yaml", _HOME / "backward.yaml")
_NAME = re.compile(rb"op *: *(\w+)")
_RULE = re.compile(rb"spmd_rule *: *(\w+)")
_BARE_FORWARD = re.compile(rb"forward *: *(\w+) *[\r\n,}#]")


def as_project(config: Config) -> Config:
    """The settings, with the catalogue's YAML in place of a project's own."""
    return replace(config, ops=FILES[:1], backward=FILES[1:], rules=None)


def op_named(name: str) -> OpDef | None:
    """The catalogue's op of that name, if it has a rule."""
    return _read(name) if rule_of(name) else None


def rule_of(name: str) -> str | None:
    """The catalogue's rule for the op of that name."""
    found = _RULE.search(_entries().get(name, b""))
    return found[1].decode() if found else None


def sampled_ops(rules: Collection[str], first: str) -> Iterator[OpDef]:
    """The ops of these rules that have samples, and so are known to suit their body.

    The op named ``first`` leads, as it most often settles the question.
    """
    names = [name for rule in rules for name in _users().get(rule, ())]
    for name in sorted(names, key=lambda name: name != first):
        if (op := _read(name)) and _has_samples(op):
            yield op


def _has_samples(op: OpDef) -> bool:
    seen = [op.name]
    while op.forward and op.forward.name not in seen:
        seen.append(op.forward.name)
        op = op if seen[-1] in shipped_samples() else _read(seen[-1]) or op
    return any(name in shipped_samples() for name in seen)


@cache
def _read(name: str) -> OpDef | None:
    """Parse one entry. A mistake gives None, and is reported when the catalogue is generated."""
    entries, names = _entries(), [name]
    for each in names:
        forward = _BARE_FORWARD.search(entries.get(each, b""))
        if forward and forward[1].decode() not in names:
            names.append(forward[1].decode())
    text = b"".join(b"- %s\n" % entries[each] for each in names if each in entries)
    diagnostics = Diagnostics()
    ops = read_ops([Source(str(FILES[0]), text, "backward")], diagnostics)
    return None if diagnostics.failed else ops.get(name)


@cache
def _entries() -> Mapping[str, bytes]:
    """Each entry's text, by op name."""
    texts = (
        t for file in FILES for t in (b"\n" + file.read_bytes()).split(b"\n- ")[1:]
    )
    return {found[1].decode(): text for text in texts if (found := _NAME.search(text))}


@cache
def _users() -> Mapping[str | None, list[str]]:
    users: dict[str | None, list[str]] = {}
    for name in _entries():
        users.setdefault(rule_of(name), []).append(name)
    return users
