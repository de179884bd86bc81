"""Find the ops whose answers a change can have altered, so that only those are run."""

from __future__ import annotations

from pathlib import Path

from .snapshots import Snapshot
from .versions import Version

# In spmdgen's own repository, a change to these parts can alter any answer.
_ENGINE = {
    "spmd": ("core", "engine", "runtime"),
    "generator": ("reader", "targets"),
}
_STUB_TEMPLATE = Path("templates/python/stub.py.jinja")


def reached_ops(base: Version, head: Version) -> set[str]:
    """The names that the reached ops have in the working tree."""
    ruled = head.project.ruled
    if has_engine(head.snapshot) and _engine(base.snapshot) != _engine(head.snapshot):
        return set(ruled)
    changed = {name for name in ruled if name not in base.project.ruled}
    changed |= base.project.ruled.keys() - ruled.keys()
    for name in ruled.keys() - changed:
        old, new = base.ops[name], ruled[name]
        code = head.inputs_of(new)
        if old != new or code is None or code != base.inputs_of(old):
            changed.add(name)
    # A gradient's answers follow from those of the ops that it differentiates.
    return {
        name
        for name, op in ruled.items()
        if not changed.isdisjoint(head.project.sample_origins(op))
    }


def has_engine(snapshot: Snapshot) -> bool:
    """Whether this is spmdgen's own repository."""
    files = ("spmd/op.py", "generator/cli.py")
    return all(snapshot.read(Path(file)) is not None for file in files)


def _engine(snapshot: Snapshot) -> dict[Path, bytes | None]:
    files = {_STUB_TEMPLATE: snapshot.read(_STUB_TEMPLATE)}
    for package, parts in _ENGINE.items():
        for path, data in snapshot.python_files(Path(package)).items():
            if len(path.parts) == 1 or path.parts[0] in parts:
                files[package / path] = data
    return files
