import json
import os
import subprocess
from pathlib import Path

import pytest

from spmd.generator.cli import main
from tests.conftest import require_program

OPS = """\
- op : shift
  args : (Tensor x, float by = 0.5f)
  output : Tensor(out)
  infer_meta :
    spmd_rule : Pointwise

- op : twist
  args : (Tensor x)
  output : Tensor(out)
  infer_meta :
    spmd_rule : Pointwise

- op : plain
  args : (Tensor x)
  output : Tensor(out)
"""
BODY = """\
from spmd import notation, rule

from .letters import letters


@rule("Pointwise")
def pointwise(x, /):
    axes = letters(x)
    return notation(f"{axes}->{axes}")
"""
LETTERS = """\
ALPHABET = "abcd"
UNUSED = 1


def letters(x):
    return ALPHABET[: len(x.shape)]
"""


class Workspace:
    """A small project in the working folder."""

    def __init__(self, capsys):
        self._capsys = capsys

    def start(self):
        self.write("ops.yaml", OPS)
        self.write("rules/pointwise.py", BODY)
        self.write("rules/letters.py", LETTERS)

    def write(self, path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")

    def edit(self, path, old, new):
        text = Path(path).read_text(encoding="utf-8")
        assert old in text
        self.write(path, text.replace(old, new, 1))

    def git(self, *args):
        subprocess.run([require_program("git"), *args], check=True, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Change")

    def run(self, *args):
        """The exit status, standard output and standard error."""
        return main([str(arg) for arg in args]), *self._capsys.readouterr()

    def json(self, *args):
        status, out, err = self.run(*args, "--json")
        assert status != 2, err
        return json.loads(out)

    def changes(self, base="HEAD", *flags):
        return [(c["op"], c["change"]) for c in self.json("diff", base, *flags)]

    def error(self, *args):
        status, out, err = self.run(*args)
        assert (status, out) == (2, "")
        return err


@pytest.fixture
def empty(tmp_path, monkeypatch, capsys):
    for name in [
        name for name in os.environ if name.startswith(("GIT_", "FORCE_COLOR"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Workspace(capsys)


@pytest.fixture
def project(empty):
    empty.start()
    return empty


@pytest.fixture
def repo(project):
    project.git("init")
    project.commit()
    return project
