"""Find the base's files where a change has moved or renamed them.

A file is known by what it defines, so it does not matter whether git was told of the move.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...config import Config
from ...diagnostics import Diagnostics
from ...model import OpDef
from ...reader import Source, read_ops
from .snapshots import Snapshot, relative


def vanished_op_files(base: Snapshot) -> Iterator[tuple[Path, Mapping[str, OpDef]]]:
    """The op files that only the base has, each with its ops."""
    for path in base.vanished((".yaml", ".yml")):
        data = base.read(path) or b""
        if ops := read_ops([Source(str(path), data, "backward")], Diagnostics()):
            yield path, ops


def former_files(base: Snapshot, names: Collection[str]) -> list[tuple[Path, bool]]:
    """The vanished files that define these ops, likeliest first, and if they hold gradients."""
    wanted, found = set(names), []
    candidates = sorted(
        vanished_op_files(base),
        key=lambda item: (-len(wanted & item[1].keys()), len(item[1])),
    )
    taken: set[str] = set()
    for path, ops in candidates:
        if not wanted.isdisjoint(ops) and taken.isdisjoint(ops):
            taken.update(ops)
            found.append((path, all(op.kind == "backward" for op in ops.values())))
    return found


def former_root(base: Snapshot, config: Config, names: Collection[str]) -> Path | None:
    """The folder that the whole project was moved from."""
    depth = len(relative(config.ops[0]).parts)
    for path, is_backward in former_files(base, names):
        if path.parts[0] == os.pardir and not is_backward:
            return path.parents[min(depth, len(path.parents)) - 1]
    return None


def with_former_files(
    base: Snapshot, old: Config, names: Collection[str], notes: Diagnostics
) -> Config:
    known = {relative(path) for path, _ in old.op_files()}
    for path, is_backward in former_files(base, names):
        if path not in known:
            notes.warning(None, f"following a rename: this reads {base.name_of(path)}")
            if is_backward:
                old = replace(old, backward=(*old.backward, path))
            else:
                old = replace(old, ops=(*old.ops, path))
    return old


def former_rules(
    base: Snapshot, rules: Collection[str], files: Collection[Path]
) -> Path | None:
    """The folder that held the bodies of these rules. ``files`` are in today's."""
    quoted = [f"{quote}{rule}{quote}".encode() for rule in rules for quote in "'\""]
    folders = []
    for path in base.vanished((".py",)):
        data = base.read(path) or b""
        if b"rule(" in data and any(name in data for name in quoted):
            same = (f.parts for f in files if path.parts[-len(f.parts) :] == f.parts)
            folders.append(path.parents[max(map(len, same), default=1) - 1])
    return min(folders, key=lambda folder: len(folder.parts), default=None)
