"""Hard use of the output folder: nothing written by hand is ever lost."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from .workspace import environment, op, python, snapshot

OLD = (op("relu"), op("gone"))
NEW = (op("relu", "Tensor x, int a = 1"), *(op(f"op{n}") for n in range(5)))


def generate_after(prelude):
    """Generate in a process of its own, in which the prelude has broken something."""
    return python("-c", f"{prelude}\nfrom generator.cli import main\nexit(main([]))")


def assert_the_next_run_mends(workspace):
    workspace.run()
    workspace.run("--out", "fresh")
    assert snapshot(workspace.out) == snapshot(workspace.root / "fresh")


def test_only_changed_files_are_written(workspace):
    def identities():
        files = (path for path in workspace.out.rglob("*") if path.is_file())
        return {(f.name, f.stat().st_ino, f.stat().st_mtime_ns) for f in files}

    workspace.generate(op("relu"), op("own"))
    before = identities()
    assert "up to date" in workspace.run().out
    assert identities() == before
    workspace.generate(op("relu"), op("own", "Tensor y"))
    assert [name for name, *_ in identities() - before] == ["own.py"]


def test_a_quick_edit_of_the_same_size_is_not_hidden_by_bytecode(
    workspace, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for value in (1, 2, 3):
        workspace.generate(op("relu", f"Tensor x, int a = {value}"))
        assert workspace.load().get_rule("relu").defaults["a"] == value


def test_stale_files_go_and_the_users_stay(workspace):
    workspace.generate(*OLD)
    shutil.copy(
        workspace.out / "tests/test_gone.py", workspace.out / "tests/test_copy.py"
    )
    workspace.write("generated/stubs/notes.py", "# mine\n")
    (workspace.out / "stubs/link.py").symlink_to("missing")
    (workspace.out / "stubs/folder.py").mkdir()
    assert "2 removed" in workspace.generate(op("relu")).out
    left = {path.name for path in workspace.out.glob("*/*")}
    assert left == {
        *("__init__.py", "relu.py", "test_relu.py"),
        *("test_copy.py", "notes.py", "link.py", "folder.py"),
    }


def test_check_shows_the_difference_and_writes_nothing(workspace):
    workspace.write("ops.yaml", *OLD)
    workspace.run("--check", status=1)
    assert not workspace.out.exists()
    workspace.run()
    workspace.run("--check")

    workspace.write("ops.yaml", *NEW)
    before = snapshot(workspace.out)
    shown = workspace.run("--check", status=1).out
    assert "+def relu(x: TensorSpec, a: int = 1) -> Result:" in shown
    assert "--- generated/stubs/gone.py\n+++ /dev/null" in shown
    assert snapshot(workspace.out) == before


def test_an_edit_by_hand_is_found_and_undone(workspace):
    workspace.generate(op("relu"))
    stub = workspace.out / "stubs/relu.py"
    stub.write_text(f"# above\n{stub.read_text()}x = 1")
    assert "-x = 1" in workspace.run("--check", status=1).out
    assert_the_next_run_mends(workspace)


@pytest.mark.parametrize("length", [0, 10, 100])
def test_a_file_cut_short_by_a_crash_is_mended(workspace, length):
    workspace.generate(op("relu"))
    os.truncate(workspace.out / "registry.py", length)
    assert_the_next_run_mends(workspace)


def test_a_checkout_with_crlf_is_up_to_date(workspace):
    workspace.generate(op("relu"))
    for path, data in snapshot(workspace.out).items():
        (workspace.out / path).write_bytes(data.replace(b"\n", b"\r\n"))
    workspace.run("--check")


def test_bad_input_writes_nothing(workspace):
    workspace.generate(*OLD)
    before = snapshot(workspace.out)
    workspace.write("ops.yaml", *NEW, op("bad", "Tensr x"))
    workspace.run(status=2)
    assert snapshot(workspace.out) == before


@pytest.mark.parametrize("text", ["", "print('mine')\n"])
@pytest.mark.parametrize(
    "path", ["__init__.py", "registry.py", "stubs/relu.py", "tests"]
)
def test_a_users_file_in_the_way_stops_the_run(workspace, path, text):
    workspace.write("ops.yaml", op("relu"))
    workspace.write(f"mine/{path}", text)
    assert f"mine/{path}" in workspace.run("--out", "mine", status=2).err
    assert snapshot(workspace.root / "mine") == {path: text.encode()}


def test_out_may_not_be_a_file(workspace):
    workspace.write("ops.yaml", op("relu"))
    assert "not a folder" in workspace.run("--out", "ops.yaml", status=2).err


def test_a_link_in_a_files_place_is_not_followed(workspace):
    workspace.generate(op("relu"))
    kept = (workspace.out / "registry.py").rename(workspace.root / "kept.py")
    before = kept.read_bytes()
    (workspace.out / "registry.py").symlink_to(kept)
    workspace.write("ops.yaml", *NEW)
    workspace.run(status=2)
    assert kept.read_bytes() == before


def test_a_symlinked_output_folder_stays_a_link(workspace):
    workspace.out.symlink_to("far/away")
    workspace.generate(*OLD)
    workspace.generate(*NEW)
    assert workspace.out.is_symlink()
    workspace.run("--check", "--out", "far/away")


@pytest.mark.parametrize("renames", [0, 3])
def test_a_kill_in_mid_write(workspace, renames):
    workspace.generate(*OLD)
    workspace.write("ops.yaml", *NEW)
    run = generate_after(f"""
import os
replace, done = os.replace, []
def replace_or_die(*paths):
    if len(done) == {renames}:
        os.kill(os.getpid(), 9)
    done.append(replace(*paths))
os.replace = replace_or_die""")
    assert run.returncode == -signal.SIGKILL
    assert any("draft" in path for path in snapshot(workspace.out))
    assert workspace.load().get_rule("gone")
    assert_the_next_run_mends(workspace)


def test_a_full_disk_leaves_the_old_state(workspace):
    workspace.generate(*OLD)
    before = snapshot(workspace.out)
    workspace.write("ops.yaml", *NEW)
    # Enough for each skeleton and stub, but not for the tables.
    run = generate_after(
        "import resource, sys; sys.dont_write_bytecode = True\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (550, 550))"
    )
    assert run.returncode == 2
    assert "error: cannot write 'generated/OPS.md'" in run.stderr
    assert snapshot(workspace.out) == before
    assert_the_next_run_mends(workspace)


def test_a_read_only_folder(workspace):
    # Permissions do not bind root, so it gives up its rights just before writing.
    prelude = """
import fcntl, os, black, generator.writer as writer
update = writer.update
def update_without_rights(*args):
    if os.geteuid() == 0:
        os.setuid(65534)
    return update(*args)
writer.update = update_without_rights"""
    workspace.generate(*OLD)
    before = snapshot(workspace.out)
    workspace.root.chmod(0o755)
    for folder in (workspace.out, *workspace.out.glob("*/")):
        folder.chmod(0o555)
    assert generate_after(prelude).returncode == 0

    workspace.write("ops.yaml", *NEW)
    run = generate_after(prelude)
    assert run.returncode == 2
    assert "cannot write" in run.stderr
    assert "Permission denied" in run.stderr
    assert snapshot(workspace.out) == before


def test_parallel_runs_leave_the_output_of_one_of_them(workspace):
    files = [
        workspace.write(f"{side}.yaml", *(op(f"{side}{n}") for n in range(15)))
        for side in "abc"
    ]
    command = [sys.executable, "-m", "generator", "--ops"]
    runs = [subprocess.Popen([*command, file], env=environment()) for file in files]
    assert [run.wait() for run in runs] == [0, 0, 0]
    winner = next(iter(workspace.load().REGISTRY.entries))[0]
    workspace.run("--check", "--ops", f"{winner}.yaml")


def test_files_get_the_usual_permissions(workspace):
    workspace.generate(op("relu"))
    modes = {os.stat(path).st_mode for path in ("ops.yaml", "generated/registry.py")}
    assert len(modes) == 1
