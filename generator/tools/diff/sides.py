"""Run the rules of each side of a comparison with that side's own code."""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...bodies import load_bodies
from ...config import Config
from ...diagnostics import Diagnostics
from ...project import bind_project
from ..live_rules import load_rules
from . import worker
from .reach import has_engine
from .snapshots import relative
from .versions import Version

_PACKAGE = "spmdgen_side"


class SideFailed(Exception):
    """A side's process did not finish its job."""


class SideRunner:
    """The named ops of a version, ready to run. ``stack`` removes its scratch files."""

    def __init__(
        self, version: Version, names: Collection[str], stack: ExitStack
    ) -> None:
        project, snapshot = version.project, version.snapshot
        self.ops = {name: op for name, op in project.ruled.items() if name in names}
        self._snapshot = snapshot
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._root = snapshot.locate(Path()).resolve()
        # Helpers that are imported from the repository must come from this side of it.
        self._path = [str(self._root), *map(snapshot.counterpart, sys.path)]
        self._config = version.config
        config = self._located(version.config)
        self.rules = config.rules
        self.has_own_engine = has_engine(snapshot)
        self._package = _PACKAGE
        if self.has_own_engine or not self.ops:
            self._path.append(str(self._scratch))
            return
        needed = {
            name for op in self.ops.values() for name in project.sample_origins(op)
        }
        bodies = load_bodies(config.rules, Diagnostics())
        on_disk = bind_project(config, project.written, bodies, Diagnostics())
        ops = {name: op for name, op in on_disk.ops.items() if name in needed}
        package = stack.enter_context(load_rules(replace(on_disk, ops=ops)))
        self._package = package.__name__
        self._path.append(str(Path(package.__path__[0]).parent))

    def generate(self) -> None:
        """In spmdgen's own repository, only a side's generator knows its bodies."""
        if not self.has_own_engine or not self.ops:
            return
        config, out = self._located(self._config), self._scratch / _PACKAGE
        if (self._root / config.out).is_dir():  # spares formatting what is up to date
            shutil.copytree(self._root / config.out, out)
        flags: list[Any] = ["--out", out, "--ops", *config.ops]
        flags += ["--backward", *config.backward] if config.backward else []
        flags += ["--rules", config.rules] if config.rules else []
        flags += ["--catalogue"] if config.catalogue else []
        self._python("-m", "generator", *flags)

    def calls(self) -> Any:
        """By op: its samples' calls, as the worker's ``calls`` gives them."""
        return self.run("calls", (list(self.ops), self.rules and str(self.rules)))

    def run(self, job: str, argument: object) -> Any:
        """The result of one of the worker's functions."""
        if not self.ops:
            return {}
        file = self._scratch / job
        request = pickle.dumps((self._path, self._package, job, argument))
        file.write_bytes(request)
        # Run as a script, it would find its neighbours before the standard library.
        start = (
            f"import runpy; runpy.run_path({worker.__file__!r}, run_name='__main__')"
        )
        self._python("-c", start, file)
        if (reply := file.read_bytes()) == request:
            raise SideFailed("its code ended the process")
        result = pickle.loads(reply)
        if isinstance(result, str):
            raise SideFailed(self.worded(result))
        return result

    def worded(self, message: str) -> str:
        """The message with the paths that the user knows, and not those of a scratch copy."""
        prefix = self._snapshot.name_of(Path("_")).removesuffix("_")
        return message.replace(f"{self._root}{os.sep}", prefix)

    def _python(self, *args: Any) -> None:
        done = subprocess.run(
            [sys.executable, *args],
            cwd=self._root,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines()
            errors = [line for line in lines if ": error: " in line] or lines[-1:]
            cause = errors[0] if errors else f"exit status {done.returncode}"
            raise SideFailed(self.worded(cause))

    def _located(self, config: Config) -> Config:
        def there(*paths: Path) -> tuple[Path, ...]:
            return tuple(filter(Path.exists, (self._root / relative(p) for p in paths)))

        rules = there(config.rules) if config.rules else ()
        return replace(
            config,
            ops=there(*config.ops),
            backward=there(*config.backward),
            rules=rules[0] if rules else None,
            templates=None,
            baseline=None,
        )
