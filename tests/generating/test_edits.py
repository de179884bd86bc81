"""An edit to a generated file is named, and its text is kept."""

import re
import shutil

import pytest

from tests.conftest import ROOT

from .test_git import git
from .workspace import op, snapshot

MINE = "\n\ndef test_mine():\n    assert True\n"


def append(file, text=MINE):
    file.write_text(file.read_text() + text)
    return file.read_bytes()


def copies(folder):
    return list(snapshot(folder.with_name(f"{folder.name}.edited")).values())


@pytest.mark.parametrize("ops", [("relu",), ("relu", "new"), ("other",)])
def test_an_edited_skeleton_stays(workspace, ops):
    workspace.generate(op("relu"))
    skeleton = workspace.out / "tests/test_relu.py"
    edited = append(skeleton)
    for _ in range(2):
        warning = workspace.generate(*map(op, ops)).err
        assert warning.startswith("generated/tests/test_relu.py:")
        assert "a file of your own" in warning and "@answers" in warning
        assert skeleton.read_bytes() == edited
    assert set(workspace.load().REGISTRY.entries) == set(ops)
    assert "test_relu.py" in workspace.run("--check", status=1).err

    skeleton.unlink()
    assert not workspace.run().err
    workspace.run("--check")


@pytest.mark.parametrize(
    ("target", "path", "old", "new"),
    [
        ("python", "stubs/relu.py", "= 1", "= 2"),
        ("python", "stubs/gone.py", "OP = ", "# why\nOP = "),
        ("python", "tests/__init__.py", "None", "'mine'"),
        ("python", "registry.py", "# fmt: on", "# fmt: on\nMINE = 1"),
        ("python", "registry.py", "})", '    "mine": Entry("Mine", "forward"),\n})'),
        ("python", "registry.py", '"shipped"),', '"shipped"),  # why'),
        ("python", "registry.py", "Unary", "Binary"),
        ("python", "OPS.md", "# Ops", "# Our ops"),
        ("paddle-cpp", "rules.h", "#pragma once", "#pragma once\n#include <mine>"),
        ("paddle-cpp", "declarations/relu.h", "int a", "long a"),
    ],
)
def test_any_other_file_is_copied_and_replaced(workspace, target, path, old, new):
    relu = op("relu", "Tensor x, int a = 1")
    workspace.write("ops.yaml", relu, op("gone"))
    workspace.run("--target", target)
    file = workspace.out / path
    file.write_text(edited := file.read_text().replace(old, new, 1))

    workspace.write("ops.yaml", relu, op("added"))
    assert path in workspace.run("--check", "--target", target, status=1).err
    assert copies(workspace.out) == []
    (warning,) = workspace.run("--target", target).err.splitlines()
    assert warning.startswith(f"generated/{path}:")
    assert (workspace.root / re.search("'(.+)'", warning)[1]).read_text() == edited
    workspace.run("--check", "--target", target)


def test_a_second_edit_does_not_replace_the_copy_of_the_first(workspace):
    edits = set()
    for text in ("# one\n", "# two\n"):
        workspace.generate(op("relu"))
        edits.add(append(workspace.out / "stubs/relu.py", text))
    workspace.run()
    assert set(copies(workspace.out)) == edits


def test_if_the_copy_cannot_be_written_nothing_is(workspace):
    workspace.generate(op("relu"))
    append(workspace.out / "stubs/relu.py")
    before = snapshot(workspace.out)
    workspace.write("generated.edited", "in the way")
    assert "generated.edited" in workspace.run(status=2).err
    assert snapshot(workspace.out) == before


@pytest.mark.parametrize("target", ["python", "paddle-cpp"])
def test_new_inputs_templates_and_formatting_are_no_edit(workspace, target):
    workspace.write("ops.yaml", op("relu"), op("gone", rule="CastInferSpmd"))
    workspace.run("--target", target)
    for path, data in snapshot(workspace.out).items():
        data = data.replace(b"(OP)", b"(\n    OP,\n)").replace(b"\n", b"\r\n")
        (workspace.out / path).write_bytes(data)
    for name in ("test.py", "registry.py", "rules.cc"):
        text = f'# mine\n{{% include "shipped/{name}.jinja" %}}'
        workspace.write(f"mine/{name}.jinja", text)
    workspace.write("ops.yaml", op("relu", "Tensor y"), op("added"))
    assert "edited" not in workspace.run("--target", target, "--templates", "mine").err
    assert "edited" not in workspace.run("--target", target).err


def test_branches_merge_where_a_table_has_a_template_of_its_own(workspace):
    workspace.write(
        "mine/OPS.md.jinja", "{% for r in rows %}- {{ r[0] }}\n{% endfor %}"
    )

    def commit(*names):
        workspace.write("ops.yaml", *map(op, names))
        assert not workspace.run("--templates", "mine").err
        git("add", ".")
        git("commit", "-m", "Add ops")

    git("init", "-b", "main")
    commit("a", "m", "z")
    git("switch", "-c", "theirs")
    commit("a", "m", "z", "p")
    git("switch", "main")
    commit("c", "a", "m", "z")
    git("merge", "theirs", "-m", "Merge")
    workspace.run("--check", "--templates", "mine")


def test_a_package_of_the_first_release(workspace):
    shutil.copytree(ROOT / "tests/release/stored", ".", dirs_exist_ok=True)
    out = workspace.root / "sharding"
    skeleton = append(out / "tests/test_peak.py")
    stub = append(out / "stubs/dense.py")
    yaml = workspace.root / "defs/borrowed.yaml"
    yaml.write_text(yaml.read_text().replace("count", "tally").replace("0.9f", "0.8f"))
    (warning,) = [line for line in workspace.run().err.splitlines() if "edited" in line]
    assert "no checksum" in warning and "'sharding.edited'" in warning
    assert {skeleton, stub} <= set(copies(out))
    workspace.run("--check")
    assert not list(out.glob("*/*count.py"))


def test_annotations_give_paths_from_the_top_of_the_repository(workspace, monkeypatch):
    git("init")
    yaml = workspace.write("a/b/ops.yaml", op("relu"), op("gone"))
    monkeypatch.chdir(yaml.parent)
    workspace.run()
    yaml.write_text(op("relu", "Tensor y") + op("own", rule="Own"))
    lines = workspace.run("--check", "--github", status=1).err.splitlines()
    assert lines[0].startswith("::warning file=a/b/ops.yaml,line=11,")
    stale = dict(re.findall(r"::error file=a/b/(\S+),col.* is (.*):", "\n".join(lines)))
    assert stale["generated/stubs/relu.py,line=7"] == "out of date"
    assert stale["generated/stubs/own.py,line=1"] == "missing"
    assert stale["generated/stubs/gone.py,line=1"] == "no longer needed"
    linted = workspace.run("lint", "--github", "--ops", yaml, status=1).out
    assert "::error file=a/b/ops.yaml,line=11," in linted
