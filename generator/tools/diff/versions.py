"""One side of a comparison: a project's ops and the code of its bodies."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from ...bodies import SAMPLES_SUFFIX, SHIPPED_RULES, Body, find_bodies
from ...config import DEFAULTS, PYPROJECT, Config, parse_settings
from ...diagnostics import Diagnostics, InputError
from ...model import OpDef
from ...project import bind_project, load_project
from ...python_files import check_rules_folder
from ...reader import Source, read_ops
from .definitions import OWN, SHIPPED, Library
from .moved_files import former_root, former_rules, vanished_op_files, with_former_files
from .snapshots import Revision, Snapshot

_RULES_IN_CHECKOUT = Path("spmd/rules")


class Version:
    """The project as a snapshot holds it. A body that does not fit is no error here."""

    def __init__(
        self, ops: Mapping[str, OpDef], snapshot: Snapshot, config: Config
    ) -> None:
        self.snapshot, self.config = snapshot, config
        rules = config.rules
        self.files: dict[tuple[str, Path], bytes] = {}
        self._origins: dict[str, tuple[str, Path]] = {}
        self._own_name = rules.name if rules else ""
        if rules:
            self._add(OWN, snapshot, rules)
        # Only in spmdgen's own repository are the shipped bodies part of the change.
        here = Snapshot(Path())
        if not _RULES_IN_CHECKOUT.is_dir():
            self._add(SHIPPED, here, SHIPPED_RULES)
        elif not self._add(SHIPPED, snapshot, _RULES_IN_CHECKOUT) and not isinstance(
            snapshot, Revision
        ):
            self._add(SHIPPED, here, _RULES_IN_CHECKOUT)
        config = replace(config, rules=rules and snapshot.locate(rules))
        self.project = bind_project(config, ops, self._bodies, Diagnostics())
        self.ops = self.project.ops

    def code_of(self, rule: str, name: str | None = None) -> str | None:
        """A rule's body and all that it reaches, if it has one. ``name`` is for its ``def``."""
        body = self._bodies.get(rule)
        if body is None:
            return None
        try:
            texts = self._library.code_of(
                *self._origins[body.place.file], body.node.lineno
            )
        except RecursionError:
            raise InputError.at(body.place, "this body is nested too deeply") from None
        # Nothing calls a body by its function's name, so a new name is no change.
        texts[0] = texts[0].replace(f"def {body.node.name}(", f"def {name or rule}(", 1)
        return "\n".join(texts)

    def inputs_of(self, op: OpDef) -> list[str] | None:
        """All the code that can alter the op's answers, or None if some lies elsewhere."""
        body = self.project.body_of(op)
        if body is None:
            return []
        try:
            return self._library.inputs_of(
                *self._origins[body.place.file], body.node.lineno
            )
        except RecursionError:
            return None

    def _add(self, root: str, snapshot: Snapshot, folder: Path) -> bool:
        files = snapshot.python_files(folder)
        for path, data in files.items():
            if root == SHIPPED and path.name.endswith(SAMPLES_SUFFIX):
                continue
            self.files[root, path] = data
            self._origins[snapshot.name_of(folder / path)] = root, path
        return bool(files)

    @cached_property
    def _library(self) -> Library:
        return Library(self._own_name, self.files)

    @cached_property
    def _bodies(self) -> dict[str, Body]:
        bodies = {}
        for root in (SHIPPED, OWN):
            origins = self._origins.items()
            files = tuple((n, self.files[key]) for n, key in origins if key[0] == root)
            bodies.update(_bodies_in(files, root == SHIPPED))
        return bodies


@lru_cache(maxsize=4)
def _bodies_in(files: tuple[tuple[str, bytes], ...], shipped: bool) -> dict[str, Body]:
    """Both sides mostly have the same shipped bodies, which take long to parse."""
    diagnostics = Diagnostics()
    bodies = find_bodies(files, diagnostics, shipped=shipped)
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return bodies


def working_version(config: Config) -> Version:
    """A change that breaks a body is just what a reviewer must see, so it is let through."""
    diagnostics = Diagnostics()
    if not check_rules_folder(config.rules, diagnostics):
        raise InputError(diagnostics.items)
    return Version(load_project(config, bodies=False).written, Snapshot(Path()), config)


def base_version(
    base: Snapshot, head: Version, flags: argparse.Namespace, notes: Diagnostics
) -> Version:
    """The project at the base. ``notes`` is told of each file that is new or renamed."""
    config = head.config
    old = _base_config(base, config, flags)
    if (
        isinstance(base, Revision)
        and not _sources(base, old)
        and (root := former_root(base, config, head.ops))
    ):
        notes.warning(None, f"following a move: this reads {base.name_of(root)}")
        base.root = root
        old = _base_config(base, config, flags)
    ops = _read(base, old)
    lacking = [path for path, _ in config.op_files() if base.read(path) is None]
    if lacking and head.ops.keys() - ops.keys():
        old = with_former_files(base, old, head.ops.keys() - ops.keys(), notes)
        ops = _read(base, old)
    if not _sources(base, old):
        _refuse_to_pass_blindly(base, config, flags)
    for path in lacking:
        defined = (op for op in head.ops.values() if Path(op.place.file) == path)
        if path in (*old.ops, *old.backward) and not any(
            o.name in ops for o in defined
        ):
            message = f"there is no {base.name_of(path)}, so '{path}' counts as new"
            notes.warning(None, message)
    if config.rules and not (old.rules and base.python_files(old.rules)):
        rules = {op.rule.text for op in ops.values() if op.rule}
        files = [path for root, path in head.files if root == OWN]
        if folder := former_rules(base, rules, files):
            notes.warning(
                None, f"following a rename: this reads {base.name_of(folder)}"
            )
            old = replace(old, rules=folder)
    return Version(ops, base, old)


def _sources(base: Snapshot, config: Config) -> list[Source]:
    files = ((path, base.read(path), kind) for path, kind in config.op_files())
    return [
        Source(base.name_of(p), data, k) for p, data, k in files if data is not None
    ]


def _read(base: Snapshot, config: Config) -> Mapping[str, OpDef]:
    diagnostics = Diagnostics()
    ops = read_ops(_sources(base, config), diagnostics)
    if diagnostics.failed:
        raise InputError(item for item in diagnostics.items if item.severity == "error")
    return ops


def _refuse_to_pass_blindly(
    base: Snapshot, config: Config, flags: argparse.Namespace
) -> None:
    """With no op file, the base is a wrong folder, or from before the project began."""
    names = ", ".join(map(str, config.ops))
    if not isinstance(base, Revision):
        raise InputError.at(None, f"'{base.root}' holds none of the op files ({names})")
    for path, ops in vanished_op_files(base) if flags.fail_on_loss else ():
        if any(op.rule for op in ops.values()):
            raise InputError.at(
                None,
                f"'{flags.base}' holds none of the op files ({names}), so no loss could be"
                f" seen, yet {base.name_of(path)} had rules and is gone",
            )


def _base_config(base: Snapshot, config: Config, flags: argparse.Namespace) -> Config:
    """The base has its own settings, since a change may add, move or drop a file."""
    pyproject = Path(PYPROJECT)
    settings = parse_settings(base.read(pyproject) or b"", base.name_of(pyproject))
    if not settings:
        for key, paths in (("ops", config.ops), ("backward", config.backward)):
            if any(base.read(path) is not None for path in paths):
                settings[key] = paths
        if config.rules and base.python_files(config.rules):
            settings["rules"] = config.rules
    if flags.ops:
        settings["ops"] = config.ops
    if flags.ops or flags.backward:
        settings["backward"] = config.backward
    if flags.rules:
        settings["rules"] = config.rules
    if flags.catalogue is not None:
        settings["catalogue"] = flags.catalogue
    return replace(DEFAULTS, **settings)
