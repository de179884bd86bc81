"""A project stored with commit 7d86b2c keeps working, as stored and regenerated."""

import json
import shutil

import pytest

from tests.conftest import require
from tests.generating.workspace import snapshot

from .test_release import HERE, assert_as_recorded, run

RECORDED = json.loads((HERE / "recorded_7d86b2c.json").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDGEN_LIMIT", "4")
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(HERE / "stored_7d86b2c", tmp_path / "lab", ignore=ignore)


def assert_its_tests_pass(project):
    chosen = "not test_soundness or gain or noise"
    summary = run(project, "-m", "pytest", "-q", "lab_sharding", "-k", chosen).stdout
    assert "20 passed, 1 skipped" in summary


def test_as_stored(project):
    parts = "program", "commands", "flags", "names"
    assert_as_recorded(project, *parts, recorded=RECORDED)
    assert_its_tests_pass(project)


def test_after_regenerating(project):
    before = snapshot(project)
    assert run(project, "-m", "generator", "--strict").stderr == ""
    run(project, "-m", "generator", "--check")

    after = snapshot(project)
    assert after.keys() == before.keys()
    own = [path for path in before if not path.startswith("lab_sharding/")]
    assert [path for path in own if after[path] != before[path]] == []
    assert b'CALLED.append("mm")' in after["lab_sharding/stubs/mm.py"]
    assert_as_recorded(project, "program", recorded=RECORDED)
    assert_its_tests_pass(project)


def test_its_stored_rules_run_a_kernel_in_jax(project):
    require("jax")
    assert_as_recorded(project, "jax_program", recorded=RECORDED)
