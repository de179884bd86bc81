import subprocess

import pytest

from tests.conftest import ROOT, require_program

from .workspace import gradient, op


def git(*args, status=0):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    command = [require_program("git"), *identity, "-c", "commit.gpgsign=false", *args]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stdout + run.stderr
    return run.stdout


def branch_twice(workspace, target, ours, theirs):
    """Add one op at the top of the YAML on main, and one at its end on a branch."""

    def commit(*names):
        workspace.write("ops.yaml", *map(op, names))
        workspace.write("backward.yaml", *map(gradient, names))
        workspace.run("--target", target)
        git("add", ".")
        git("commit", "-m", "Add ops")

    git("init", "-b", "main")
    commit("a", "m", "z")
    git("switch", "-c", "theirs")
    commit("a", "m", "z", theirs)
    git("switch", "main")
    commit(ours, "a", "m", "z")


@pytest.mark.parametrize("target", ["python", "paddle-cpp"])
def test_branches_that_add_different_ops_merge(workspace, target):
    branch_twice(workspace, target, "c", "p")
    git("merge", "theirs", "-m", "Merge")
    workspace.run("--check", "--target", target)


@pytest.mark.parametrize(
    ("target", "table"), [("python", "registry.py"), ("paddle-cpp", "rules.cc")]
)
def test_generating_settles_a_conflict_between_neighbours(workspace, target, table):
    branch_twice(workspace, target, "c", "d")
    git("merge", "theirs", "-m", "Merge", status=1)
    conflicts = git("diff", "--name-only", "--diff-filter=U").split()
    assert f"generated/{table}" in conflicts
    assert all(path.startswith("generated/") for path in conflicts)

    workspace.run("--target", target)
    git("diff", "--check")  # fails on conflict markers
    text = (workspace.out / table).read_text()
    assert text.count("ElementwiseUnaryInferSpmd") == 5


@pytest.mark.parametrize("attributes", ["generated", "of this project"])
def test_review_folds_stubs_and_skeletons_but_not_the_registry(workspace, attributes):
    git("init")
    if attributes == "generated":
        workspace.generate(op("relu"))
    else:
        workspace.write(".gitattributes", (ROOT / ".gitattributes").read_text())
    paths = ("stubs/relu.py", "tests/test_relu.py", "registry.py")
    lines = git("check-attr", "linguist-generated", *(f"generated/{p}" for p in paths))
    assert [line.endswith(": set") for line in lines.splitlines()] == [
        True,
        True,
        False,
    ]
