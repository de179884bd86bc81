"""Remember a run that had nothing to report, so that a build need not repeat it.

The record is one digest of everything that the run read and wrote, in the user's cache
folder. If it is lost or cannot be written, the next run only takes longer.
"""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path

import spmd

from .config import Config
from .files import DRAFT_SUFFIX

_HOME = os.path.dirname(os.path.dirname(__file__))
# What of spmdgen itself a run depends on. A checkout holds more beside these.
_PRODUCT = (
    os.path.dirname(spmd.__file__),
    *(os.path.join(_HOME, name) for name in ("generator", "templates")),
    *(os.path.join(_HOME, name) for name in ("ops.yaml", "backward.yaml")),
)
# The Python target's files, and the drafts that a killed run leaves among them.
_OUTPUTS = (
    *("*.py", "OPS.md", ".gitattributes", "stubs/*.py", "tests/*.py"),
    *(f"{folder}.*{DRAFT_SUFFIX}" for folder in ("", "stubs/", "tests/")),
)


class LastRun:
    """Create it before the inputs are read, so that an edit during the run is noticed."""

    def __init__(self, config: Config, strict: bool) -> None:
        self._config = config
        folders = [os.path.realpath(path or "") for path in (config.rules, config.out)]
        self._command = repr((os.getcwd(), config, strict, folders, sys.version))
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        cache = os.environ.get("SPMDGEN_CACHE") or os.path.join(cache, "spmdgen")
        # Projects share 256 records, so the cache folder stays small.
        self._record = Path(cache, f"last-run-{_digest(self._command)[:2]}")
        self._inputs = self._read_inputs()

    def still_holds(self) -> bool:
        with suppress(OSError):
            return self._record.read_bytes() == self._state()
        return False

    def remember(self) -> None:
        """Call it while the output folder is locked, and is as the run would write it."""
        with suppress(OSError):
            if self._inputs and self._inputs == self._read_inputs():
                self._record.parent.mkdir(parents=True, exist_ok=True)
                self._record.write_bytes(self._state())

    def _state(self) -> bytes:
        out = self._config.out
        files = sorted(f for pattern in _OUTPUTS for f in glob(pattern, root_dir=out))
        outputs = [_contents(os.path.join(out, file)) for file in files]
        return _digest(self._command, self._inputs, outputs).encode()

    def _read_inputs(self) -> str | None:
        """A digest of the inputs, or None if one cannot be read twice, as a pipe cannot."""
        config = self._config
        files = [*config.ops, *config.backward, *filter(None, [config.baseline])]
        if not all(map(os.path.isfile, files)):
            return None
        if config.rules and not config.rules.is_dir():
            return None
        rules = list(_paths(config.rules)) if config.rules else []
        with suppress(OSError):
            stats = [(p, os.stat(p)) for root in _PRODUCT for p in _paths(root)]
            return _digest(
                [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats],
                [_contents(os.fspath(file)) for file in files],
                [_contents(path) if path.endswith(".py") else path for path in rules],
            )
        return None


def _paths(root: str | Path) -> Iterator[str]:
    """The file, or all in the folder but for Python's caches. Links are not followed."""
    if os.path.isfile(root):
        yield os.fspath(root)
    for parent, children, names in os.walk(root):
        children[:] = sorted(c for c in children if c != "__pycache__" and c[0] != ".")
        links = (c for c in children if os.path.islink(os.path.join(parent, c)))
        yield from (os.path.join(parent, name) for name in sorted([*names, *links]))


def _contents(path: str) -> tuple[str, bool, str]:
    if not os.path.isfile(path):
        raise OSError(f"{path} is no plain file")
    with open(path, "rb") as file:
        return path, os.path.islink(path), hashlib.blake2b(file.read()).hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode()).hexdigest()
