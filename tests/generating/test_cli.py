import json
import os
import pty
import subprocess
import sys

import pytest

from spmd.generator import __version__
from spmd.generator.cli import COMMANDS

from .workspace import ROWS_ONLY, environment, gradient, op, python


def listed(workspace, *flags):
    records = json.loads(workspace.run("list", "--json", *flags).out)
    return [record["op"] for record in records]


def test_defaults_then_pyproject_then_flags(workspace):
    for name in ("ops", "set", "flag"):
        workspace.write(f"{name}.yaml", op(f"from_{name}"))
    workspace.write("backward.yaml", gradient("from_ops"))
    assert listed(workspace) == ["from_ops", "from_ops_grad"]

    workspace.write("pyproject.toml", '[tool.spmdgen]\nops = "set.yaml"\nout = "a"\n')
    assert listed(workspace) == ["from_ops_grad", "from_set"]
    assert listed(workspace, "--ops", "flag.yaml") == ["from_flag"]

    workspace.run()
    workspace.run("--out", "b")
    assert {path.parent.name for path in workspace.root.glob("*/registry.py")} == {
        "a",
        "b",
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            'rule = "x"',
            "pyproject.toml:2:1: error: 'rule' in [tool.spmdgen]: unknown key",
        ),
        ("ops = [1]", "expected a path, not 1"),
        ('out = ""', "expected a path"),
        ("ops = = 1", "pyproject.toml:2:7: error: not valid TOML"),
        ('rules = "nowhere"', "there is no rules folder 'nowhere'"),
        ('templates = "nowhere"', "there is no templates folder 'nowhere'"),
    ],
)
def test_bad_settings(workspace, table, message):
    workspace.write("ops.yaml", op("relu"))
    workspace.write("pyproject.toml", f"[tool.spmdgen]\n{table}\n")
    assert message in workspace.run(status=2).err
    assert not workspace.out.exists()


def test_the_command_may_follow_flags(workspace):
    workspace.write("list", op("relu"))
    assert "relu" in workspace.run("--ops", "list", "list").out
    assert "written" in workspace.run("--ops", "list", "--out", "new").out


def test_bad_usage(workspace):
    assert "did you mean 'verify'" in workspace.run("verfy", status=2).err
    assert "--chek" in workspace.run("--chek", status=2).err
    assert "ops.yaml" in workspace.run(status=2).err


def test_help_and_version(workspace):
    text = workspace.run("--help").out
    assert "examples:" in text
    assert all(f"  {name} " in text for name in COMMANDS)
    assert workspace.run("--version").out == f"spmdgen {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_the_file_flags(workspace, command):
    text = workspace.run(command, "--help").out
    assert all(
        f"--{flag}" in text for flag in ("ops", "backward", "rules", "out", "templates")
    )


def test_list_shows_coverage(workspace):
    workspace.write(
        "ops.yaml", op("relu"), op("bare", rule=None), op("odd", rule="Odd")
    )
    workspace.write("backward.yaml", gradient("relu"))
    records = json.loads(workspace.run("list", "--json").out)
    assert [(r["op"], r["kind"], r["rule"], r["body"]) for r in records] == [
        ("bare", "forward", None, False),
        ("odd", "forward", "Odd", False),
        ("relu", "forward", "ElementwiseUnaryInferSpmd", True),
        ("relu_grad", "backward", "ElementwiseUnaryGradInferSpmd", True),
    ]
    # The catalogue's relu_grad has another signature, so its samples do not serve this one.
    assert [record["samples"] for record in records] == [False, False, True, False]
    assert "forward ops: 3, with a rule: 2, with a body: 1" in workspace.run("list").out


def test_github_annotations(workspace):
    workspace.write("ops.yaml", op("odd", rule="Odd"))
    assert workspace.run("--github").err.startswith("::warning file=ops.yaml,line=5,")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_follows_the_terminal_and_no_color(workspace, no_color, coloured):
    assert "\x1b" not in workspace.run(status=2).err
    reader, terminal = pty.openpty()
    variables = environment(NO_COLOR=no_color, TERM="xterm")
    command = [sys.executable, "-m", "generator"]
    subprocess.run(command, stderr=terminal, env=variables, check=False)
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert b"error" in shown
    assert (b"\x1b[" in shown) == coloured


def test_a_run_without_changes_imports_no_body_and_nothing_heavy(workspace):
    workspace.write("rules/loud.py", "raise SystemExit('imported')\n")
    workspace.generate(op("relu"))
    script = "import sys, generator.cli as c; c.main([]); print(*sys.modules)"
    assert not {"yaml", "jinja2"} & set(python("-c", script).stdout.split())
    modules = python("-c", script.replace("[]", "['--check']")).stdout.split()
    assert "jinja2" in modules
    assert not {"black", "rich", "numpy", "spmd.rules"} & set(modules)


def test_a_closed_pipe_is_no_error(workspace):
    workspace.write("ops.yaml", op("relu"))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "generator", "list"]
    run = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, env=environment(), check=False
    )
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--chek", "unknown flag '--chek' (did you mean '--check'?)"),
        ("lint --baselines=a", "(did you mean '--baseline'?)"),
        ("list --strict", "(see `spmdgen list --help`)"),
        ("--github lst", "unknown command 'lst' (did you mean 'list'?)"),
        ("help", "(the commands are generate, list"),
        ("list relu", "unexpected argument 'relu'"),
        ("--ops ops.yml", "(did you mean 'ops.yaml'?)"),
        ("--ops *.yaml", "wildcards are not expanded"),
        ("--ops sub/a.yaml", "paths start at the working folder"),
        ("--ops ops.yaml/a", "Not a directory"),
        ("--out spmd", "would hide the module spmd"),
        ("--out ./types/", "would hide the module types"),
    ],
)
def test_a_slip_gets_advice(workspace, words, message):
    workspace.write("ops.yaml", op("relu"))
    assert message in workspace.run(*words.split(), status=2).err
    assert os.listdir() == ["ops.yaml"]


def test_a_file_named_twice_is_read_once(workspace):
    workspace.write("ops.yaml", op("a"))
    workspace.write("backward.yaml", gradient("a"))
    names = ("backward.yaml", "ops.yaml", workspace.root / "ops.yaml")
    found = listed(workspace, "--ops", *names, "--backward", "backward.yaml")
    assert found == ["a", "a_grad"]


def test_an_empty_list_of_files_removes_nothing(workspace):
    workspace.generate(op("a"))
    workspace.write("pyproject.toml", "[tool]\n\nspmdgen.ops = []\n")
    assert "pyproject.toml:3:1: error: " in workspace.run(status=2).err
    assert (workspace.out / "stubs/a.py").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [(">/dev/full", 2, "spmdgen: error: No space left on device\n"), (">&-", 0, "")],
)
def test_results_that_cannot_be_printed(
    workspace, redirection, status, message, unbuffered
):
    workspace.write("ops.yaml", op("a"))
    done = subprocess.run(
        [
            "sh",
            "-c",
            f'"$0" -m generator lint --write-baseline b {redirection}',
            sys.executable,
        ],
        env=environment(PYTHONUNBUFFERED=unbuffered),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (status, message)


def test_the_path_to_a_body_is_the_same_under_an_ascii_locale(workspace):
    workspace.write("r\u00e8gles/\u00e9.py", ROWS_ONLY.format("Own", "x"))
    workspace.write("ops.yaml", op("own", rule="Own"))
    workspace.run("--rules", "r\u00e8gles")
    flags = ("--rules", "r\u00e8gles", "--check")
    done = python("-m", "generator", *flags, LC_ALL="C", PYTHONUTF8="0")
    assert done.returncode == 0, done.stdout


def test_control_characters_in_a_path_are_escaped(workspace):
    workspace.write("ops.yaml", op("own", rule="Own"))
    flags = ("--rules", "r\x1b[31m", "--out", "o\x1b[31m")
    for command in (["new", "own"], [], ["--check"], ["list"]):
        if command == ["--check"]:
            workspace.write("r\x1b[31m/own.py", ROWS_ONLY.format("Own", "x"))
            workspace.run(*flags)
        out = workspace.run(*command, *flags).out
        assert "\x1b" not in out and "\\x1b[31m" in out


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_settings_in_another_encoding_are_not_passed_over(workspace, encoding):
    workspace.write("ops.yaml", op("own"))
    file = workspace.root / "pyproject.toml"
    file.write_text("[tool.other]\n", encoding=encoding)
    workspace.run()
    file.write_text('[tool.spmdgen]\nout = "mine"\n', encoding=encoding)
    assert f"saved as {encoding[:6].upper()}" in workspace.run(status=2).err
