"""Finding the base's files in a revision or a folder."""

import shutil
from pathlib import Path

import pytest

from .conftest import OPS

SHIFT, REST = OPS.split("\n\n", 1)
GRADIENT = """\
- backward_op : shift_grad
  args : (Tensor out_grad)
  output : Tensor(x_grad)
  infer_meta : {spmd_rule: Pointwise}
"""


def test_a_folder(project):
    shutil.copytree(".", "../old")
    project.edit("ops.yaml", "0.5f", "1")
    assert project.changes("../old") == [("shift", "signature")]
    absolute = Path("ops.yaml").absolute()
    assert project.changes("../old", "--ops", absolute) == [("shift", "signature")]


def test_a_wrong_folder(project):
    assert "holds none of the op files" in project.error("diff", "rules")


def test_a_file_that_both_sides_would_share(project):
    shutil.copytree(".", "../old")
    project.write("../ops.yaml", OPS)
    assert "outside the project" in project.error(
        "diff", "../old", "--ops", "../ops.yaml"
    )


def test_no_repository(project):
    assert "no repository" in project.error("diff", "main")


@pytest.mark.parametrize("base", ["nope", "HEAD~5", "HEAD..HEAD", "HEAD:ops.yaml", ""])
def test_a_bad_revision(repo, base):
    assert "neither a folder nor a git revision" in repo.error("diff", base)


def test_a_name_that_is_a_folder_and_a_branch(repo):
    repo.git("branch", "rules")
    assert "both a folder and a git revision" in repo.error("diff", "rules")
    assert repo.changes("rules^{commit}") == []


def test_a_shallow_clone(repo, monkeypatch):
    repo.commit()
    repo.git("clone", "--depth=1", Path.cwd().as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    assert repo.changes("HEAD") == []
    assert "shallow clone" in repo.error("diff", "HEAD~1")


def test_a_new_file_and_a_deleted_one(repo):
    repo.write("backward.yaml", GRADIENT)
    assert repo.changes() == [("shift_grad", "added")]
    repo.commit()
    Path("backward.yaml").unlink()
    assert repo.changes() == [("shift_grad", "removed")]


def test_a_project_in_a_subfolder(repo, monkeypatch):
    Path("sub é").mkdir()
    monkeypatch.chdir("sub é")
    repo.start()
    assert repo.changes() == [("shift", "added"), ("twist", "added")]
    repo.commit()
    repo.edit("rules/letters.py", "abcd", "ijkl")
    assert repo.changes() == [("shift", "body"), ("twist", "body")]
    assert repo.changes("HEAD", "--ops", "../ops.yaml", "--rules", "../rules") == []


def test_each_side_has_its_own_settings(repo):
    Path("ops.yaml").unlink()
    Path("rules").rename("bodies")
    repo.write("a.yaml", SHIFT)
    repo.write("b.yaml", REST)
    settings = '[tool.spmdgen]\nops = ["a.yaml", "b.yaml"]\nrules = "bodies"\n'
    repo.write("pyproject.toml", settings)
    assert repo.changes() == []
    repo.commit()
    repo.edit("pyproject.toml", '"a.yaml", ', "")
    assert repo.changes() == [("shift", "removed")]


def test_links_are_followed(repo):
    Path("ops.yaml").rename("real.yaml")
    Path("ops.yaml").symlink_to("real.yaml")
    repo.commit()
    repo.edit("real.yaml", "0.5f", "1")
    assert repo.changes() == [("shift", "signature")]


def test_files_that_the_revision_cannot_hold(repo):
    repo.write("../outside.yaml", OPS)
    repo.write("vendor/ops.yaml", OPS)
    repo.git("init", "vendor")
    assert "outside the repo" in repo.error("diff", "HEAD", "--ops", "../outside.yaml")
    assert "of its own" in repo.error("diff", "HEAD", "--ops", "vendor/ops.yaml")


@pytest.mark.parametrize(
    "file, text, place",
    [
        ("ops.yaml", "- op : 1\n", "HEAD:ops.yaml:1:8: error"),
        ("ops.yaml", "#" * 2**24, "HEAD:ops.yaml:1:1: error: the file is over"),
        ("rules/letters.py", "\ndef", "HEAD:rules/letters.py:2:"),
    ],
    ids=["yaml", "size", "python"],
)
def test_a_mistake_in_the_base_is_placed_there(repo, file, text, place):
    repo.write(file, text)
    repo.commit()
    repo.start()
    assert place in repo.error("diff", "HEAD")


def test_a_subfolder_under_a_git_hook(empty, monkeypatch):
    empty.git("init")
    empty.write("sub/ops.yaml", OPS)
    empty.commit()
    empty.write("sub/ops.yaml", REST)
    monkeypatch.setenv("GIT_DIR", str(Path(".git").absolute()))
    monkeypatch.chdir("sub")
    assert empty.changes() == [("shift", "removed")]


def test_advice_on_a_revision_that_is_not_there(project):
    project.git("init", "-b", "trunk")
    assert "nothing is committed yet" in project.error("diff", "HEAD")
    project.commit()
    assert "did you mean 'trunk'" in project.error("diff", "trnuk")
    assert "git merge-base" in project.error("diff", "trunk...HEAD")


def drop_a_rule(repo, file):
    repo.edit(file, "  infer_meta :\n    spmd_rule : Pointwise\n", "")


@pytest.mark.parametrize(
    "old, new", [("old", "new"), (".", "deep/er"), ("a/b", "."), ("a", "a/b")]
)
def test_a_moved_project(empty, monkeypatch, old, new):
    empty.git("init")
    top = Path.cwd()
    for folder in (old, new):
        Path(folder).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(old)
    empty.start()
    empty.commit()
    for name in ("ops.yaml", "rules"):
        Path(name).rename(top / new / name)
    monkeypatch.chdir(top / new)
    assert empty.changes() == []
    drop_a_rule(empty, "ops.yaml")
    status, out, err = empty.run("diff", "HEAD", "--fail-on-loss")
    assert (status, out) == (1, "lost      shift: Pointwise\n")
    assert "following a" in err and "counts as new" not in err


def test_a_moved_project_is_read_with_its_old_settings(empty, monkeypatch):
    empty.git("init")
    settings = '[tool.spmdgen]\nops = ["defs/a.yaml", "defs/b.yaml"]\n'
    empty.write("old/pyproject.toml", settings)
    empty.write("old/defs/a.yaml", SHIFT)
    empty.write("old/defs/b.yaml", REST)
    empty.commit()
    empty.git("mv", "old", "new")
    monkeypatch.chdir("new")
    empty.edit("pyproject.toml", ', "defs/b.yaml"', "")
    assert empty.changes() == [("twist", "removed")]


@pytest.mark.parametrize("base", ["HEAD", "../old"])
def test_renamed_files_that_flags_name(repo, base):
    repo.write("backward.yaml", GRADIENT)
    repo.commit()
    shutil.copytree(".", "../old")
    for old, new in {
        "ops.yaml": "a.yml",
        "backward.yaml": "b.yml",
        "rules": "c",
    }.items():
        repo.git("mv", old, new)
    flags = "--ops", "a.yml", "--backward", "b.yml", "--rules", "c"
    assert repo.changes(base, *flags) == []
    drop_a_rule(repo, "a.yml")
    repo.edit("b.yml", "  infer_meta : {spmd_rule: Pointwise}\n", "")
    assert repo.changes(base, *flags) == [("shift", "lost"), ("shift_grad", "lost")]


def test_a_rename_that_cannot_be_followed_does_not_pass(repo):
    Path("ops.yaml").unlink()
    repo.write("a.yaml", SHIFT.replace("shift", "move"))
    assert repo.changes("HEAD", "--ops", "a.yaml") == [("move", "added")]
    error = repo.error("diff", "HEAD", "--ops", "a.yaml", "--fail-on-loss")
    assert "holds none of the op files" in error and "HEAD:ops.yaml had rules" in error


def test_the_change_that_begins_a_project_passes(empty):
    empty.git("init")
    empty.commit()
    empty.start()
    assert empty.run("diff", "HEAD", "--fail-on-loss", "--strategies")[0] == 0
