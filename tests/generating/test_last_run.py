"""A run is skipped only if nothing that it reads or writes has changed."""

import os
import shutil

import pytest

from spmd.generator import generation, last_run

from .workspace import ROWS_ONLY, op

BASELINE = '{"spmdgen-baseline": 1, "findings": []}'


@pytest.fixture
def is_redone(workspace, monkeypatch):
    workspace.write("ops.yaml", op("own", rule="Own"))
    workspace.write("rules/own.py", ROWS_ONLY.format("Own", "x"))
    workspace.write("lint.json", BASELINE)
    workspace.write("pyproject.toml", '[tool.spmdgen]\nbaseline = "lint.json"')
    product = workspace.write("spmdgen/cli.py", "")
    monkeypatch.setattr(last_run, "_PRODUCT", [product.parent])
    workspace.run()

    def run(*flags):
        runs = []
        monkeypatch.setattr(generation, "generate", lambda *_: runs.append(1) or 0)
        workspace.run(*flags)
        return bool(runs)

    return run


@pytest.mark.parametrize(
    "path",
    [
        *("ops.yaml", "backward.yaml", "lint.json", "spmdgen/cli.py"),
        *("rules/own.py", "rules/deep/new_samples.py"),
        *("generated/OPS.md", "generated/stubs/own.py", "generated/tests/test_old.py"),
    ],
)
def test_a_changed_file_is_noticed(workspace, is_redone, path):
    assert not is_redone()
    workspace.write(path, "# changed\n")
    assert is_redone()


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(workspace, is_redone):
    before = os.stat("ops.yaml")
    workspace.write("ops.yaml", op("two", rule="Own"))
    os.utime("ops.yaml", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_redone()


@pytest.mark.parametrize("folder", ["rules", "generated", "generated/stubs"])
def test_a_removed_folder_is_noticed(is_redone, folder):
    shutil.rmtree(folder)
    assert is_redone()


@pytest.mark.parametrize(
    "flags", ["--check", "--strict", "--catalogue", "--templates ."]
)
def test_another_command_is_not_skipped(is_redone, flags):
    assert is_redone(*flags.split())


def test_warnings_are_given_every_time(workspace):
    workspace.generate(op("own", rule="Own"))
    assert "has no body" in workspace.run().err


def test_a_cache_that_cannot_be_written_costs_only_time(workspace, monkeypatch):
    monkeypatch.setenv("SPMDGEN_CACHE", str(workspace.write("file", "")))
    assert not workspace.generate(op("relu")).err
    assert "up to date" in workspace.run().out
