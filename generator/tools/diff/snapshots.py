"""The project's files as a folder or a git revision holds them."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...diagnostics import InputError, suggest
from ...model import Location
from ...reader.limits import FILE_BYTES


@contextmanager
def open_base(base: str) -> Iterator[Snapshot]:
    tree = _git("rev-parse", "--verify", "--end-of-options", f"{base}^{{tree}}")
    if os.path.isdir(base):
        if tree is not None:
            raise InputError.at(
                None,
                f"'{base}' is both a folder and a git revision:"
                f" write './{base}' or '{base}^{{commit}}'",
            )
        yield Snapshot(Path(base))
        return
    if tree is None:
        raise InputError.at(None, _why_not_a_revision(base))
    with tempfile.TemporaryDirectory(prefix="spmdgen_") as scratch:
        yield Revision(base, tree, Path(scratch).resolve())


class Snapshot:
    """A folder that holds the project. Methods take the working tree's paths."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def name_of(self, path: Path) -> str:
        """What to call the file in a message."""
        return self.locate(path).as_posix()

    def locate(self, path: Path) -> Path:
        """Where the file is on disk."""
        if self.root.samefile("."):
            return path
        located = self.root / relative(path)
        if os.path.abspath(located) == os.path.abspath(path):
            message = (
                f"'{path}' lies outside the project, so '{self.root}' holds no copy"
            )
            raise InputError.at(None, message)
        return located

    def read(self, path: Path) -> bytes | None:
        """The file, cut just past the size limit, or None if there is none."""
        try:
            with self.locate(path).open("rb") as file:
                return file.read(FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            message = f"cannot read this file: {error.strerror}"
            raise InputError.at(Location(self.name_of(path)), message) from None

    def python_files(self, folder: Path) -> dict[Path, bytes]:
        """The Python files below a folder, by their paths within it."""
        paths = _files_below(self.locate(folder), (".py",))
        return {path: self.read(folder / path) or b"" for path in paths}

    def vanished(self, suffixes: tuple[str, ...]) -> list[Path]:
        """The files that the working tree no longer has."""
        if Path.cwd().is_relative_to(self.root.resolve()):
            return []  # or the working tree's own files would pass for older ones
        return [p for p in _files_below(self.root, suffixes) if not os.path.lexists(p)]

    def counterpart(self, folder: str) -> str:
        """A folder's copy. One that has none, such as an environment, serves both sides."""
        path = Path(os.path.realpath(folder))
        for here, there in self._copies():
            if path.is_relative_to(here) and (there / path.relative_to(here)).is_dir():
                return str(there / path.relative_to(here))
        return str(path)

    def _copies(self) -> list[tuple[Path, Path]]:
        return [(Path.cwd(), self.locate(Path()).resolve())]


class Revision(Snapshot):
    """A git revision, checked out in ``scratch``.

    ``root`` is where the project was then, seen from the working folder.
    """

    def __init__(self, base: str, tree: str, scratch: Path) -> None:
        super().__init__(Path())
        self._base = base
        self._top = Path(os.path.abspath(_way_to_top()))
        self._copy = scratch / "tree"
        self._copy.mkdir()
        # An index of its own leaves the repository as it is.
        index = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        git = ("-c", "core.splitIndex=false", f"--work-tree={self._copy}")
        for command in (("read-tree", tree), ("checkout-index", "--all")):
            if _git(*git, *command, env=os.environ | index) is None:
                raise self._unreadable(Path(), f"git {command[0]} failed")

    def name_of(self, path: Path) -> str:
        inside = Path(os.path.relpath(self.root / relative(path)))
        return f"{self._base}:{inside.as_posix()}"

    def locate(self, path: Path) -> Path:
        absolute = Path(os.path.abspath(self.root / relative(path)))
        if not absolute.is_relative_to(self._top):
            raise self._unreadable(path, "it lies outside the repository")
        inside = absolute.relative_to(self._top)
        for folder in [inside, *inside.parents][:-1]:
            if os.path.exists(self._top / folder / ".git"):
                raise self._unreadable(path, f"'{folder}' is a repository of its own")
        located = self._copy / inside
        is_dangling = located.is_symlink() and not located.exists()
        if is_dangling or not Path(os.path.realpath(located)).is_relative_to(
            self._copy
        ):
            raise self._unreadable(path, "it is a link to nothing in the repository")
        return located

    def vanished(self, suffixes: tuple[str, ...]) -> list[Path]:
        files = _files_below(self._copy, suffixes)
        plain = (
            self._top / path for path in files if not (self._copy / path).is_symlink()
        )
        gone = (file for file in plain if not os.path.lexists(file))
        return [Path(os.path.relpath(file, self.root)) for file in gone]

    def _copies(self) -> list[tuple[Path, Path]]:
        return [*super()._copies(), (self._top, self._copy)]

    def _unreadable(self, path: Path, cause: str) -> InputError:
        return InputError.at(None, f"cannot read '{path}' at '{self._base}': {cause}")


def _files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The sorted paths, within the folder, of the files that are not hidden."""
    found = []
    for parent, children, names in os.walk(folder):
        children[:] = [child for child in children if not child.startswith(".")]
        if wanted := [
            n for n in names if n.endswith(suffixes) and not n.startswith(".")
        ]:
            inside = Path(parent).relative_to(folder)
            found += [inside / name for name in wanted]
    return sorted(found)


def _way_to_top() -> str:
    """A hook's GIT_DIR makes git take any working folder for the top of the checkout."""
    if "GIT_DIR" in os.environ and "GIT_WORK_TREE" not in os.environ:
        plain = {name: text for name, text in os.environ.items() if name != "GIT_DIR"}
        which = ("rev-parse", "--absolute-git-dir")
        if _git(*which, env=plain) == _git(*which):
            return _git("rev-parse", "--show-cdup", env=plain) or "."
    return _git("rev-parse", "--show-cdup") or "."


def relative(path: Path) -> Path:
    """The path from the working folder, which an absolute one may reach through a link."""
    for parent in path.parents if path.is_absolute() else ():
        if os.path.realpath(parent) == os.getcwd():
            return path.relative_to(parent)
    return Path(os.path.relpath(path))


def _git(*args: str, env: dict[str, str] | None = None) -> str | None:
    """What git prints, or None if it fails."""
    try:
        done = subprocess.run(["git", *args], capture_output=True, check=True, env=env)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")


def _why_not_a_revision(base: str) -> str:
    if _git("--version") is None:
        return f"'{base}' is not a folder, and git is not installed"
    shallow = _git("rev-parse", "--is-shallow-repository")
    if shallow is None:
        return f"'{base}' is not a folder, and git finds no repository that it can use here"
    message = f"'{base}' is neither a folder nor a git revision"
    if shallow == "true":
        return (
            f"{message} in this shallow clone: fetch it, or run `git fetch --unshallow`"
        )
    if ".." in base and "./" not in base:
        return f"{message}: give one, such as $(git merge-base main HEAD), not a range"
    if _git("rev-parse", "--verify", "HEAD") is None:
        return f"{message}: nothing is committed yet"
    names = _git("for-each-ref", "--format=%(refname:short)") or ""
    return message + suggest(base, ["HEAD", *names.split()])
