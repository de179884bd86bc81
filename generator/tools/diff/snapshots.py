"""The project's files as a folder or a git revision holds them."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from ...diagnostics import Diagnostics, InputError, suggest
from ...model import Location
from ...python_files import read_folder
from ...reader.limits import FILE_BYTES


class Tree(NamedTuple):
    """A snapshot as files on disk. ``folders`` pairs the working tree's with their copies."""

    root: Path
    folders: tuple[tuple[Path, Path], ...]

    def counterpart(self, folder: str) -> str:
        """Its copy. A folder that has none, such as an environment, serves both sides."""
        path = Path(os.path.realpath(folder))
        for here, there in self.folders:
            if path.is_relative_to(here) and (there / path.relative_to(here)).is_dir():
                return str(there / path.relative_to(here))
        return str(path)


class Snapshot(Protocol):
    """Paths are those of the working tree, as the user would give them."""

    def name_of(self, path: Path) -> str:
        """What to call the file in a message."""

    def read(self, path: Path) -> bytes | None:
        """The file, cut just past the size limit, or None if there is none."""

    def python_files(self, folder: Path) -> dict[Path, bytes]:
        """The Python files below a folder, by their paths within it."""

    def vanished(self, suffixes: tuple[str, ...]) -> list[Path]:
        """The files that the working tree no longer has."""

    def check_out(self, scratch: Path) -> Tree:
        """Put it on disk, in ``scratch`` if it is not there already."""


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
        yield Folder(Path(base))
        return
    if tree is None:
        raise InputError.at(None, _why_not_a_revision(base))
    command = ["git", "cat-file", "--batch", "--follow-symlinks"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as git:
        yield Revision(base, tree, git)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def name_of(self, path: Path) -> str:
        return self._locate(path).as_posix()

    def read(self, path: Path) -> bytes | None:
        try:
            with self._locate(path).open("rb") as file:
                return file.read(FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            message = f"cannot read this file: {error.strerror}"
            raise InputError.at(Location(self.name_of(path)), message) from None

    def python_files(self, folder: Path) -> dict[Path, bytes]:
        diagnostics, folder = Diagnostics(), self._locate(folder)
        files = read_folder(folder, diagnostics) if folder.is_dir() else []
        if diagnostics.failed:
            raise InputError(diagnostics.items)
        return {Path(name).relative_to(folder): data for name, data in files}

    def vanished(self, suffixes: tuple[str, ...]) -> list[Path]:
        if Path.cwd().is_relative_to(self.root.resolve()):
            return []  # or the working tree's own files would pass for older ones
        found = []
        for parent, children, names in os.walk(self.root):
            children[:] = sorted(child for child in children if child[0] != ".")
            inside = Path(parent).relative_to(self.root)
            found += [
                inside / name for name in sorted(names) if name.endswith(suffixes)
            ]
        return [path for path in found if not os.path.lexists(path)]

    def check_out(self, scratch: Path) -> Tree:
        root = self.root.resolve()
        return Tree(root, ((Path.cwd(), root),))

    def _locate(self, path: Path) -> Path:
        if self.root.samefile("."):
            return path
        located = self.root / relative(path)
        if os.path.abspath(located) == os.path.abspath(path):
            message = (
                f"'{path}' lies outside the project, so '{self.root}' holds no copy"
            )
            raise InputError.at(None, message)
        return located


class Revision:
    """``root`` is where the project was then, seen from the working folder."""

    def __init__(self, base: str, tree: str, git: subprocess.Popen[bytes]) -> None:
        self.root = Path()
        self._base = base
        self._tree = tree
        self._git = git
        self._top = Path(os.path.abspath(_way_to_top()))

    def name_of(self, path: Path) -> str:
        return f"{self._base}:{Path(os.path.relpath(self.root / relative(path))).as_posix()}"

    def read(self, path: Path) -> bytes | None:
        found = self._object(path, b"blob")
        return None if found is None else found[1]

    def python_files(self, folder: Path) -> dict[Path, bytes]:
        found = self._object(folder, b"tree")
        if found is None:
            return {}
        listing = _git("ls-tree", "-r", "-z", "--name-only", "--full-tree", found[0])
        if listing is None:
            raise self._unreadable(folder, "git cannot list it")
        paths = [Path(name) for name in listing.split("\0") if name.endswith(".py")]
        visible = (p for p in paths if not any(part[0] == "." for part in p.parts))
        return {path: self.read(folder / path) or b"" for path in visible}

    def vanished(self, suffixes: tuple[str, ...]) -> list[Path]:
        listing = _git("ls-tree", "-r", "-z", "--full-tree", self._tree) or ""
        entries = (entry.partition("\t") for entry in listing.split("\0"))
        files = (
            self._top / name
            for mode, _, name in entries
            if mode.startswith("100") and name.endswith(suffixes) and "\n" not in name
        )
        gone = (file for file in files if not os.path.lexists(file))
        return [Path(os.path.relpath(file, self.root)) for file in gone]

    def check_out(self, scratch: Path) -> Tree:
        """Through an index of its own, so that the repository stays as it is."""
        scratch.mkdir()
        scratch = scratch.resolve()
        index = {"GIT_INDEX_FILE": f"{scratch}.index", "GIT_LFS_SKIP_SMUDGE": "1"}
        git = ("-c", "core.splitIndex=false", f"--work-tree={scratch}")
        for command in (("read-tree", self._tree), ("checkout-index", "--all")):
            if _git(*git, *command, env=os.environ | index) is None:
                raise self._unreadable(Path(), f"git {command[0]} failed")
        root = scratch / self._inside(Path())
        root.mkdir(parents=True, exist_ok=True)
        return Tree(root, ((Path.cwd(), root), (self._top, scratch)))

    def _object(self, path: Path, kind: bytes) -> tuple[str, bytes] | None:
        """The id and contents of what the revision has at a path, if it is of that kind."""
        requests, answers = self._git.stdin, self._git.stdout
        assert requests and answers
        requests.write(os.fsencode(f"{self._tree}:{self._inside(path)}\n"))
        requests.flush()
        line = answers.readline()
        if line.endswith(b" missing\n"):
            return None
        if not line:
            raise self._unreadable(path, "git failed")
        header = line.split()
        size = int(header[-1])
        data = answers.read(min(size, FILE_BYTES + 1))
        for left in range(size + 1 - len(data), 0, -FILE_BYTES):
            answers.read(min(left, FILE_BYTES))
        if header[0] in (b"symlink", b"dangling", b"loop"):
            raise self._unreadable(path, "it is a link to nothing in the repository")
        return (header[0].decode(), data) if header[1] == kind else None

    def _inside(self, path: Path) -> str:
        absolute = Path(os.path.abspath(self.root / relative(path)))
        if not absolute.is_relative_to(self._top):
            raise self._unreadable(path, "it lies outside the repository")
        inside = absolute.relative_to(self._top)
        for folder in [inside, *inside.parents][:-1]:
            if os.path.exists(self._top / folder / ".git"):
                raise self._unreadable(path, f"'{folder}' is a repository of its own")
        if "\n" in str(inside):
            raise self._unreadable(path, "its name holds a line break")
        return inside.as_posix() if inside.parts else ""

    def _unreadable(self, path: Path, cause: str) -> InputError:
        return InputError.at(None, f"cannot read '{path}' at '{self._base}': {cause}")


def _way_to_top() -> str:
    """A hook's GIT_DIR makes git take any working folder for the top of the checkout."""
    if "GIT_DIR" in os.environ and "GIT_WORK_TREE" not in os.environ:
        plain = {name: text for name, text in os.environ.items() if name != "GIT_DIR"}
        which = ("rev-parse", "--absolute-git-dir")
        if _git(*which, env=plain) == _git(*which):
            return _git("rev-parse", "--show-cdup", env=plain) or "."
    return _git("rev-parse", "--show-cdup") or "."


def relative(path: Path) -> Path:
    """From the working folder, which an absolute path may reach through a link."""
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
