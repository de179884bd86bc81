"""`verify` on a user's project, with no framework."""

import json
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
        return self.python("-m", "generator", "verify", "--limit", "20", *words)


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
    assert (done.returncode, "  missed:   weigh(" in done.stdout) == (1, True)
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
