import shlex
from pathlib import Path

import pytest
import yaml

from spmd.generator.tools.lint.findings import CODES
from tests.conftest import ROOT

GRADIENT = """\
- backward_op : shift_grad
  forward : shift (Tensor x, float by) -> Tensor(out)
  args : (Tensor out_grad)
  output : Tensor(x_grad)
  infer_meta : {spmd_rule: Pointwise}
"""
RULE = "infer_meta : {spmd_rule: Pointwise}"
SAMPLES = """\
from spmd.verify import samples


@samples("shift", "twist")
def pointwise():
    yield from ()
"""


@pytest.fixture
def clean(project):
    project.edit("ops.yaml", "  infer_meta", "  backward : shift_grad\n  infer_meta")
    project.write("backward.yaml", GRADIENT)
    project.write("rules/pointwise_samples.py", SAMPLES)
    return project


def found(project, *flags):
    return [(f["code"], f["op"]) for f in project.json("lint", *flags)]


def test_a_clean_project(clean):
    assert clean.run("lint") == (0, "No findings.\n", "")


DRIFT = [
    ("backward.yaml", RULE, "", "missing-gradient-rule", "shift"),
    (
        "backward.yaml",
        RULE,
        "invoke : plain(out_grad)",
        "missing-gradient-rule",
        "shift",
    ),
    ("backward.yaml", RULE, "invoke : shift_grad(x)", "missing-gradient-rule", "shift"),
    ("backward.yaml", RULE, "invoke : twist(out_grad)", None, None),
    ("rules/pointwise.py", '"Pointwise"', '"Pointwise", "Spare"', "unused-body", None),
    ("ops.yaml", "Pointwise", "Unwritten", "missing-body", "shift"),
    ("rules/pointwise_samples.py", ', "twist"', "", "missing-samples", "twist"),
    ("ops.yaml", "shift_grad", "shift_gard", "dangling-backward", "shift"),
    ("backward.yaml", ", float by", "", "forward-mismatch", "shift_grad"),
    ("backward.yaml", "float by", "int by", "forward-mismatch", "shift_grad"),
    ("backward.yaml", "x, float by", "by, float x", "forward-mismatch", "shift_grad"),
    ("backward.yaml", "(out)", "(out), Tensor(b)", "forward-mismatch", "shift_grad"),
    ("backward.yaml", "Tensor x,", "Tensor renamed,", None, None),
]


@pytest.mark.parametrize("file, old, new, code, op", DRIFT)
def test_drift(clean, file, old, new, code, op):
    clean.edit(file, old, new)
    assert found(clean) == ([(code, op)] if code else [])
    assert clean.run("lint")[0] == int(code is not None)


def test_a_dangling_forward_in_each_form(clean):
    clean.edit("backward.yaml", ": shift (", ": shfit (")
    message = (
        "the forward op 'shfit' of 'shift_grad' is not defined"
        " (did you mean 'shift'?); define it"
    )
    assert f"backward.yaml:2:13: error: {message}" in clean.run("lint")[1]
    annotation = f"::error file=backward.yaml,line=2,col=13::{message}"
    assert annotation in clean.run("lint", "--github")[1]
    first = clean.json("lint")[0]
    assert (first["file"], first["line"], first["column"]) == ("backward.yaml", 2, 13)


def test_a_baseline_outlives_moves_and_hides_nothing_new(clean):
    clean.edit("backward.yaml", RULE, "")
    assert clean.run("lint", "--write-baseline", "known.json")[0] == 0
    clean.edit("ops.yaml", "- op", "\n\n- op")
    assert clean.run("lint", "--baseline", "known.json")[0] == 0
    clean.edit("backward.yaml", ", float by", "")
    assert found(clean, "--baseline", "known.json") == [
        ("forward-mismatch", "shift_grad")
    ]
    clean.write("backward.yaml", GRADIENT)
    status, _, err = clean.run("lint", "--baseline", "known.json")
    assert status == 0 and "'missing-gradient-rule shift' is no longer found" in err


@pytest.mark.parametrize(
    "text, cause",
    [
        ("{\n,", "known.json:2:1: error: not a lint baseline"),
        ("[]", "not a lint baseline"),
        ('{"spmdgen-baseline": 2}', "has format 2"),
        ('{"spmdgen-baseline": 1, "findings": [{}]}', "a list of strings"),
    ],
)
def test_a_bad_baseline(clean, text, cause):
    clean.write("known.json", text)
    assert cause in clean.error("lint", "--baseline", "known.json")


def test_a_baseline_replaces_no_other_file(clean):
    assert "not replaced" in clean.error("lint", "--write-baseline", "backward.yaml")
    assert Path("backward.yaml").read_text() == GRADIENT
    assert "cannot write" in clean.error("lint", "--write-baseline", "no/folder.json")
    assert "cannot read" in clean.error("lint", "--baseline", "none.json")


def test_paddles_main_set(empty, shared, monkeypatch):
    monkeypatch.chdir(shared / "paddle/yaml")
    findings = found(empty)
    lacking = [op for code, op in findings if code == "missing-gradient-rule"]
    assert lacking == ["cumsum", "gather_nd", "scatter_nd_add", "squared_l2_norm"]
    assert sum(code.startswith("dangling") for code, _ in findings) == 4
    assert "forward-mismatch" not in dict(findings)


def test_the_hooks_pass_only_when_all_is_well(clean):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    commands = [shlex.split(hook["entry"])[1:] for hook in hooks]
    assert not any(hook["pass_filenames"] for hook in hooks)
    assert clean.run()[0] == 0
    assert [clean.run(*command)[0] for command in commands] == [0, 0]
    clean.edit("ops.yaml", "Pointwise", "Unwritten")
    assert [clean.run(*command)[0] for command in commands] == [1, 1]


def test_every_code_is_documented():
    page = (ROOT / "docs/reviewing.md").read_text(encoding="utf-8")
    assert [code for code in CODES if f"`{code}`" not in page] == []


CALLS = """\
from spmd.verify import answer, answers, call, floats, samples

@samples("f", kernel=lambda x: x * x)
def calls():
    yield call(floats(4))
"""
DECLINING = """\
from spmd import notation, rule

REASON = "It is rare."

@rule("F", declines=REASON)
def f(x, /):
    return notation("a->a")

@rule("G", declines="It is rare.")
def g(*tensors):
    return notation("a,a->a,a", as_is=True)
"""
GRADIENTS = """\
- backward_op : f_grad
  forward : f (Tensor x) -> Tensor(out)
  args : (Tensor x, Tensor out_grad)
  output : Tensor(x_grad)
  infer_meta : {spmd_rule: F}

- backward_op : f_double_grad
  forward : f_grad (Tensor x, Tensor grad_out) -> Tensor(grad_x)
  args : (Tensor grad_out, Tensor grad_x_grad)
  output : Tensor(x_grad), Tensor(grad_out_grad)
  infer_meta : {spmd_rule: G}
"""


@pytest.fixture
def chain(empty):
    entry = "- {op: f, args: (Tensor x), output: Tensor, infer_meta: {spmd_rule: F}}\n"
    empty.write("ops.yaml", entry)
    empty.write("backward.yaml", GRADIENTS)
    empty.write("rules/f.py", DECLINING)
    return empty


def test_a_gradient_of_a_gradient_has_the_samples_that_verify_derives(chain):
    messages = [finding["message"] for finding in chain.json("lint")]
    assert len(messages) == 3 and all("new f --samples" in m for m in messages)
    chain.write("rules/f_samples.py", CALLS)
    assert chain.json("lint") == []
    assert all(record["samples"] for record in chain.json("list"))


def test_answers_that_no_test_checks(chain):
    stated = '\n@answers("f", "f_grd")\ndef expected():\n    yield from ()\n'
    chain.write("rules/f_samples.py", CALLS + stated)
    (finding,) = chain.json("lint")
    assert (finding["code"], finding["line"]) == ("unused-answers", 7)
    assert "did you mean 'f_grad'" in finding["message"]
