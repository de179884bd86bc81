"""Change several files together or not at all. Every command writes through here."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .diagnostics import InputError

DRAFT_SUFFIX = ".spmdgen-draft"


def write_all(files: Mapping[Path, bytes | None]) -> None:
    """Give each file its contents, in order, and then remove those that have None.

    All are drafted before any is renamed into place, so a full disk leaves the old state.
    """
    drafts: dict[Path, Path] = {}
    try:
        for file, data in files.items():
            if data is not None:
                with reporting("write", file):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    target = file.resolve() if file.is_symlink() else file
                    name = f".{os.urandom(8).hex()}{DRAFT_SUFFIX}"
                    drafts[target] = target.with_name(name)
                    _draft(drafts[target], data, target)
        for target, draft in list(drafts.items()):
            with reporting("write", target):
                os.replace(draft, target)
            del drafts[target]
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
    for file in (file for file, data in files.items() if data is None):
        with reporting("remove", file):
            file.unlink(missing_ok=True)


def _draft(draft: Path, data: bytes, target: Path) -> None:
    with open(draft, "xb") as stream:
        stream.write(data)
    with suppress(FileNotFoundError):
        old, new = target.stat(), draft.stat()
        if old.st_mode != new.st_mode:
            draft.chmod(old.st_mode)
        # Python trusts cached bytecode whose source has the same size and whole second.
        if old.st_size == new.st_size and 0 <= old.st_mtime - int(new.st_mtime) < 60:
            os.utime(draft, (new.st_atime, int(old.st_mtime) + 1))


def check_writable(*files: Path) -> None:
    """Refuse a read-only file or folder, before the work that is to be written there."""
    for file in files:
        folder = next(filter(os.path.lexists, file.absolute().parents))
        with reporting("write", file):
            if not folder.is_dir():
                raise OSError(errno.EEXIST, "", os.path.relpath(folder))
            needed = [folder, file] if file.exists() else [folder]
            if not all(os.access(path, os.W_OK) for path in needed):
                raise OSError(errno.EACCES, "it is read-only, or its folder is")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make runs take turns. The lock is on the folder itself and dies with the process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def reporting(verb: str, path: Path) -> Iterator[None]:
    """Turn an OSError into ``cannot VERB 'PATH': cause``."""
    try:
        yield
    except OSError as error:
        cause = error.strerror
        if error.errno == errno.EEXIST:
            cause = f"'{error.filename}' is not a folder"
        raise InputError.at(None, f"cannot {verb} '{path}': {cause}") from None
