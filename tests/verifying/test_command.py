"""`verify` on a user's project, with no framework."""

import json
import re
import shlex

import pytest

from tests.generating.workspace import python

OPS = """
- op: weigh
  args: (Tensor x, Tensor w)
  output: Tensor(out)
  infer_meta: {spmd_rule: Weigh}
  backward: weigh_grad
- op: plain
  args: (Tensor x)
  output: Tensor(out)
"""
BACKWARD = """
- backward_op: weigh_grad
  forward: weigh(Tensor x, Tensor w) -> Tensor(out)
  args: (Tensor x, Tensor w, Tensor out_grad)
  output: Tensor(x_grad), Tensor(w_grad)
  infer_meta: {spmd_rule: WeighGrad}
"""
BODIES = """
from spmd import notation, rule

@rule("Weigh")
def weigh(x, w):
    return notation("ab,b->ab", linear="0*1")

@rule("WeighGrad")
def weigh_grad(x, w):
    return notation("ab,b->ab", linear="0*1")
"""
SAMPLES = """
from spmd.verify import call, floats, kernel_of, samples

def kernel(x, w):
    print("noise")
    return x * w

@samples("weigh", kernel=kernel)
def calls():
    yield call(floats(2, 3), floats(3))
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        (folder / "rules").mkdir()
        (folder / "ops.yaml").write_text(OPS)
        (folder / "backward.yaml").write_text(BACKWARD)
        (folder / "rules/weigh.py").write_text(BODIES)
        (folder / "rules/weigh_samples.py").write_text(SAMPLES)

    def edit(self, name, old, new):
        path = self.folder / "rules" / name
        before, found, after = path.read_text().rpartition(old)
        assert found
        path.write_text(before + new + after)

    def python(self, *words):
        return python(*words, cwd=self.folder)

    def verify(self, *words):
        return self.python(
            "-m", "generator", "verify", "--limit", "20", "--no-explore", *words
        )


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_gradient_is_judged_by_finite_differences(project):
    done = project.verify("--json", "--strict")
    rows = json.loads(done.stdout)
    assert done.returncode == 0
    assert [(r["op"], r["status"], r["missed"], r["judge"]) for r in rows] == [
        ("weigh", "sound", 0, "declared kernel"),
        ("weigh_grad", "sound", 0, "finite differences"),
    ]
    assert all(row["placements"] > 50 for row in rows)


def test_a_wrong_gradient_fails_and_its_line_reproduces_it(project):
    wrong = '"ab,b,ab->ab,b", free="a", as_is=True'
    project.edit("weigh.py", '"ab,b->ab", linear="0*1"', wrong)
    done = project.verify("--seed", "3")
    assert (done.returncode, "weigh_grad: unsound: w_grad" in done.stdout) == (1, True)
    case, _, rest = done.stdout.partition("weigh_grad")[2].partition("again:")
    again = project.python(*shlex.split(rest.splitlines()[0])[1:])
    assert (again.returncode, case in again.stdout) == (1, True)

    project.python("-m", "generator")
    assert "1 failed, 3 passed" in project.python("-m", "pytest", "generated").stdout


def test_a_declared_gradient_kernel_comes_first(project):
    kernel = '@kernel_of("weigh_grad")\ndef g(x, w, d): return d * w, (d * x).max(0)\n'
    project.edit("weigh_samples.py", "def kernel", kernel + "def kernel")
    (row,) = json.loads(project.verify("weigh_grad", "--json").stdout)
    assert (row["status"], row["judge"]) == ("unsound", "declared kernel")


def test_strict_wants_a_reason_for_each_miss(project):
    project.edit("weigh.py", 'linear="0*1"', 'shard="a"')
    assert project.verify().returncode == 0
    done = project.verify("--strict")
    assert (done.returncode, "  missed:   weigh_grad(" in done.stdout) == (1, True)
    project.python("-m", "generator")
    tests = "-m", "pytest", "generated/tests/test_weigh_grad.py"
    done = python(*tests, cwd=project.folder, SPMDGEN_STRICT="1", SPMDGEN_EXPLORE="0")
    assert done.returncode == 1 and "missed" in done.stdout
    project.edit("weigh.py", '")\ndef', '", declines="b, to test")\ndef')
    assert project.verify("--strict").returncode == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "words", "message"),
    [
        ("weigh.py", "", "", ["weight"], "no op 'weight' (did you mean 'weigh'?)"),
        ("weigh.py", "", "", ["plain"], "error: 'plain' names no spmd_rule"),
        ("weigh.py", "", "", ["weigh", "--sample", "4"], "numbered 0 to 0"),
        ("weigh.py", "", "", ["--mesh", "2x"], "a mesh is like"),
        (
            "weigh.py",
            "from spmd",
            "import absent\nfrom spmd",
            [],
            "rules/weigh.py:2:1: error: Module",
        ),
        (
            "weigh_samples.py",
            "def kernel",
            "1/0\ndef kernel",
            [],
            "py:4:1: error: Zero",
        ),
        (
            "weigh_samples.py",
            "yield call",
            "yield cal",
            [],
            "py:10:1: error: NameError",
        ),
        ("weigh_samples.py", "floats(3)", "floats(4)", [], "sample 0 fails unsharded"),
    ],
)
def test_bad_input_is_an_error_not_a_finding(project, file, old, new, words, message):
    if old:
        project.edit(file, old, new)
    done = project.verify(*words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert "Traceback" not in done.stderr


MORE_OPS = """
- op: {name}
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {{spmd_rule: {rule}}}
"""
MORE_BODIES = """
from spmd import MissingBodyError, notation, rule

@rule("Each")
def each(x):
    return notation("...->...")

@rule("Placeholder")
def placeholder(x):
    raise MissingBodyError("write the body of Placeholder")
"""
MORE_SAMPLES = """
import numpy as np
from spmd.verify import call, floats, samples

@samples("misspelt", "started", kernel=np.tanh)
@samples("flat", kernel=np.zeros_like)
@samples("kernelless")
@samples("stated", unverified="its kernel communicates")
def calls():
    yield call(floats(4))
"""
# Each op's rule, what its report says, and how its generated test ends.
UNVERIFIED = {
    "misspelt": ("Eahc", "Eahc has no body. Write a function", "FAILED"),
    "started": ("Placeholder", "write the body of Placeholder", "FAILED"),
    "bare": ("Each", "it has no samples. Give it some", "FAILED"),
    "flat": ("Each", "give data on which it changes", "FAILED"),
    "kernelless": ("Each", "its samples name no kernel", "FAILED"),
    "stated": ("Each", "its kernel communicates", "SKIPPED"),
}


def outcomes_of_soundness_tests(project, explore="0"):
    project.python("-m", "generator")
    command = "-m", "pytest", "generated", "-v", "-k", "soundness"
    done = python(
        *command, cwd=project.folder, SPMDGEN_EXPLORE=explore, SPMDGEN_LIMIT="50"
    )
    return dict(re.findall(r"test_(\w+)\.py::test_soundness (\w+)", done.stdout))


def add_ops(project, rules):
    entries = (MORE_OPS.format(name=name, rule=rule) for name, rule in rules.items())
    (project.folder / "ops.yaml").write_text(OPS + "".join(entries))
    (project.folder / "rules/more.py").write_text(MORE_BODIES)


def test_only_a_stated_reason_lets_an_unverified_op_pass(project):
    add_ops(project, {name: rule for name, (rule, _, _) in UNVERIFIED.items()})
    (project.folder / "rules/more_samples.py").write_text(MORE_SAMPLES)
    done = project.verify("--json", *UNVERIFIED)
    rows = {row["op"]: row for row in json.loads(done.stdout)}
    assert done.returncode == 1, done.stderr
    for name, (_, said, outcome) in UNVERIFIED.items():
        assert (rows[name]["status"], said in rows[name]["reason"]) == (
            "unverified",
            True,
        )
        assert rows[name]["excused"] == (outcome == "SKIPPED")
    assert project.verify("stated").returncode == 0
    expected = {name: outcome for name, (_, _, outcome) in UNVERIFIED.items()}
    passed = {"weigh": "PASSED", "weigh_grad": "PASSED"}
    assert outcomes_of_soundness_tests(project) == expected | passed


def test_a_lint_baseline_excuses_an_op_without_samples(project):
    add_ops(project, {"bare": "Each"})
    (project.folder / "pyproject.toml").write_text(
        '[tool.spmdgen]\nbaseline = "lint.json"'
    )
    baseline = {"spmdgen-baseline": 1, "findings": ["missing-samples bare"]}
    (project.folder / "lint.json").write_text(json.dumps(baseline))
    done = project.verify("bare")
    assert (done.returncode, "bare: unverified" in done.stdout) == (
        0,
        True,
    ), done.stderr
    assert outcomes_of_soundness_tests(project)["bare"] == "SKIPPED"


def test_a_samples_file_that_fails_to_import_fails_only_its_own_ops(project):
    add_ops(project, dict.fromkeys(["typo", "listed", "absent"], "Each"))
    files = {
        "a": '@samples("typo", kernel=f)\ndef calls(:\n    yield call(mode="weigh")',
        "b": 'import absent_module\nOPS = ["listed"]\n@samples(*OPS)\ndef calls(): ...',
        "c": 'raise ModuleNotFoundError(name="jax")\n@samples("absent")\ndef calls(): ...',
    }
    for name, text in files.items():
        (project.folder / f"rules/{name}_samples.py").write_text(text)
    assert project.verify("weigh").returncode == 0
    done = project.verify()
    assert (done.returncode, "weigh: sound" in done.stdout) == (2, True)
    assert done.stderr.count("a_samples.py:2:1: error: SyntaxError") == 1, done.stderr
    assert outcomes_of_soundness_tests(project) == {
        **dict.fromkeys(["weigh", "weigh_grad"], "PASSED"),
        **dict.fromkeys(["typo", "listed"], "FAILED"),
        "absent": "SKIPPED",
    }


def test_it_explores_unless_told_not_to(project):
    project.edit("weigh_samples.py", "x * w", "x * w if len(x) <= 40 else x * w.sum()")
    assert project.verify("weigh", "--no-explore").returncode == 0
    done = project.python("-m", "generator", "verify", "weigh")
    assert (done.returncode, "paste:    yield call(" in done.stdout) == (1, True)
    assert outcomes_of_soundness_tests(project, explore="")["weigh"] == "FAILED"
