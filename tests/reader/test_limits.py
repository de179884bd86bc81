"""Each stated limit, in a process with capped memory and processor time."""

import subprocess
import sys

import pytest

from spmd.generator.reader import limits
from tests.conftest import ROOT

from .support import entry, read_clean

resource = pytest.importorskip("resource")


def doubling(first, template):
    lines = (f"    - &a{n + 1} " + template.replace("@", f"*a{n}") for n in range(60))
    return f"{entry()}  traits :\n    - &a0 {first}\n" + "\n".join(lines)


def many_ops(count):
    return "".join(entry(f"f{n}") for n in range(count))


def arguments(count):
    return "(" + ", ".join(f"int a{n}" for n in range(count)) + ")"


PAST_A_LIMIT = {
    "8 MiB": lambda: "#" * (limits.FILE_BYTES + 1),
    "20,000 ops": lambda: many_ops(limits.OPS + 1),
    "32 levels (flow)": lambda: "[" * 1_000_000,
    "32 levels (block)": lambda: "- " * 1_000_000,
    "32 levels (brackets)": lambda: entry(args=f"(int a = {'(' * 9000}1{')' * 9000})"),
    "32 levels (signs)": lambda: entry(args=f"(int a = {'-' * 9000}1)"),
    "1,000,000 nodes (aliases)": lambda: doubling("[]", "[@, @]"),
    "1,000,000 nodes (merges)": lambda: doubling("{a: }", "{<<: [@, @]}"),
    "8 MiB (aliases)": lambda: doubling("x" * 100_000, "[@, @]"),
    "20,000 characters": lambda: entry(args=arguments(100_000)),
    "20,000 characters (tab)": lambda: entry(args="\t'\"" + "\\a" * 4_000_000 + "'"),
    "255 arguments": lambda: entry(args=arguments(limits.ARGUMENTS + 1)),
    "200 characters": lambda: entry("f" * (limits.NAME_CHARACTERS + 1)),
    "1,000 problems": lambda: "- x\n" * 1_000_000,
    "50 YAML syntax errors": lambda: "- a : b : c\n" * 100_000,
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (300 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(limit, tmp_path):
    ops, out = tmp_path / "ops.yaml", tmp_path / "out"
    ops.write_text(PAST_A_LIMIT[limit]())
    done = subprocess.run(
        [sys.executable, "-m", "generator", "--ops", ops, "--out", out],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=cap,
    )
    assert done.returncode == 2, done.stderr[-500:]
    assert f"limit of {limit.split(' (')[0]}" in done.stderr
    assert not out.exists()


def test_input_at_the_limits_is_read():
    name, depth = "f" * limits.NAME_CHARACTERS, limits.NESTING - 2
    text = entry(name, arguments(limits.ARGUMENTS))
    text += f"  traits : {'[' * depth}{']' * depth}\n"
    ops = read_clean(text.ljust(limits.FILE_BYTES, "#"))
    assert len(ops[name].args) == limits.ARGUMENTS
