"""A project made with the first release keeps working, as stored and regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from spmd import notation
from tests.conftest import require
from tests.generating.workspace import python, snapshot

from .observe import torch_names

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text())
# The changes that the changelog lists. A docstring no longer declines a placement,
RECORDED["commands"]["verify"]["objects"]["peak"]["declined"] = False
# and an op with no body or no samples fails. Dropout's body has come to decline one.
RECORDED["commands"]["verify"]["status"] = 1
RECORDED["commands"]["verify"]["objects"]["thin"]["declined"] = True


@pytest.fixture
def project(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(HERE / "stored", tmp_path / "shop", ignore=ignore)


def run(project, *args):
    done = python(*args, cwd=project)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_as_recorded(project, *parts, recorded=RECORDED):
    seen = json.loads(run(project, HERE / "observe.py", *parts).stdout)
    assert [line for part in parts for line in broken(recorded[part], seen[part])] == []


def broken(recorded, seen, path=""):
    """Later releases may add names, parameters, flags and keys, and nothing else."""
    if isinstance(recorded, dict) and isinstance(seen, dict):
        for key, value in recorded.items():
            yield from broken(value, seen.get(key, "gone"), f"{path}/{key}")
    elif seen != recorded:
        yield f"{path}: was {recorded!r}, is {seen!r}"


def assert_its_tests_pass(project):
    chosen = "test_binding or test_name or dense or peak or thin"
    summary = python("-m", "pytest", "-q", "sharding", "-k", chosen, cwd=project).stdout
    assert "1 failed, 40 passed, 1 skipped" in summary, summary
    assert "FAILED sharding/tests/test_unwritten.py::test_binding" in summary


def test_as_stored(project):
    assert_as_recorded(project, "program", "commands", "flags", "names")
    assert_its_tests_pass(project)


def test_after_regenerating(project):
    before = snapshot(project)
    warning, unchecked = run(project, "-m", "generator").stderr.splitlines()
    assert "'unwritten' has no body" in warning
    assert "no checksum" in unchecked
    shutil.rmtree(project / "sharding.edited")
    run(project, "-m", "generator", "--check")

    after = snapshot(project)
    assert after.keys() == before.keys()
    assert all(after[p] == before[p] for p in before if not p.startswith("sharding/"))
    assert b"# Copyright The Shop: dense takes 3" in after["sharding/stubs/dense.py"]
    assert_as_recorded(project, "program")
    assert_its_tests_pass(project)


def test_notation_takes_its_parameters_by_name_and_at_their_defaults():
    defaults = {
        "sizes": None,
        "shard": None,
        "whole": "",
        "reduce": None,
        "free": "",
        "even": "",
        "nonempty": "",
        "broadcast": False,
        "linear": "",
        "kinds": ("sum", "avg"),
        "shape_only": (),
        "constant": (),
        "saves": None,
        "local": None,
        "as_is": False,
    }
    assert str(notation(text="ab->ba", **defaults)) == "ab->ba"


def test_the_torch_adapters_names():
    require("torch")
    assert list(broken(RECORDED["torch_names"], torch_names())) == []
