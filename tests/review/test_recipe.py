"""The CI recipe of docs/reviewing.md, on pull requests that each make one mistake."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from tests.conftest import ROOT
from tests.generating.workspace import op, python

NORM = op("norm", "Tensor x, int axis = -1", "Norm", extra="backward: norm_grad")
GRADIENT = """\
- backward_op: norm_grad
  forward: norm(Tensor x, int axis) -> Tensor(out)
  args: (Tensor x, Tensor out_grad, int axis)
  output: Tensor(x_grad)
  infer_meta: {spmd_rule: NormGrad}
"""
BODY = """\
from spmd import letters, notation, rule

@rule("Norm", "NormGrad")
def norm(x, /, *, axis):
    dims = letters(x.ndim)
    return notation([dims], [dims], whole=dims[axis])
"""
SAMPLES = """\
from spmd.verify import call, floats, samples

@samples("norm", kernel=lambda x, axis: x - x.mean(axis, keepdims=True))
def calls():
    yield call(floats(4, 6))
"""
SOFT = op("soft", "Tensor x, int axis = -1", "SoftmaxInferSpmd")


def recipe():
    """The commands of the documented workflow, after those that install."""
    page = (ROOT / "docs/reviewing.md").read_text(encoding="utf-8")
    workflow = yaml.safe_load(
        re.search(r"## CI\n.*?```yaml\n(.*?)```", page, re.DOTALL)[1]
    )
    steps = [
        step["run"] for step in workflow["jobs"]["review"]["steps"] if "run" in step
    ]
    return [shlex.split(step.partition(">>")[0]) for step in steps[1:]]


def failures(project):
    """Commit as a developer would who regenerates, and give each failing step's output."""
    project.run()
    project.commit()
    for program, *args in recipe():
        if program == "spmdgen":
            status, *output = project.run(*args)
        else:
            done = python(*args, SPMDGEN_LIMIT="20")
            status, *output = done.returncode, done.stdout, done.stderr
        if status:
            yield "".join(output)


@pytest.fixture
def main(empty):
    """A project with one verified op, and one that its baseline excuses."""
    empty.write("ops.yaml", NORM + SOFT)
    empty.write("backward.yaml", GRADIENT)
    empty.write("rules/norm.py", BODY)
    empty.write("rules/norm_samples.py", SAMPLES)
    empty.write("pyproject.toml", '[tool.spmdgen]\nbaseline = "lint.json"\n')
    empty.write(".gitignore", "__pycache__\n")
    empty.run("lint", "--write-baseline", "lint.json")
    empty.git("init")
    empty.run()
    empty.commit()
    return empty


def edit(*changes):
    def apply(project):
        for change in changes:
            project.edit(*change)

    return apply


def add(*entry, then=(), **keys):
    def apply(project):
        project.write("ops.yaml", NORM + SOFT + op(*entry, **keys))
        if then:
            assert project.run(*then)[0] == 0

    return apply


def product(attribute):
    return add("mm", f"Tensor x, Tensor y, {attribute}", "MatmulInferSpmd")


MISTAKES = {
    "placeholders": (
        add("foo", rule="Foo", then=("new", "foo")),
        "is still a placeholder, so write its notation",
    ),
    "a placeholder kernel": (
        add("foo", then=("new", "foo", "--samples")),
        "have a placeholder for a kernel, so write it",
    ),
    "a misspelt rule": (
        edit(("ops.yaml", "SoftmaxInfer", "SotfmaxInfer")),
        "did you mean the shipped 'SoftmaxInferSpmd'?",
    ),
    "no samples": (add("foo"), "start them with `spmdgen new foo --samples`"),
    "samples that give no evidence": (
        edit(("rules/norm_samples.py", "floats(4, 6)", "floats(1, 1)")),
        "norm: unverified",
    ),
    "an unsound body": (
        edit(("rules/norm.py", ", whole=dims[axis]", "")),
        "see: python -m generator verify norm",
    ),
    "a renamed op": (
        edit(
            ("ops.yaml", ": norm\n", ": center\n"),
            ("backward.yaml", "norm(", "center("),
        ),
        "no op 'norm' has a rule; did you mean 'center'?",
    ),
    "a gradient that loses its rule": (
        edit(("backward.yaml", "infer_meta: {spmd_rule: NormGrad}", "")),
        "'norm_grad' has none; add an 'spmd_rule'",
    ),
    "a deleted forward op": (
        edit(("ops.yaml", NORM, "")),
        "is not defined; define it or load its file, or delete 'norm_grad'",
    ),
    "a flag under another name": (product("bool trans_x"), "{transpose_x: trans_x}"),
    "a flag as text": (product('str layout = "TN"'), "say what 'layout' is"),
    "a flag as a number": (product("int ta = 1"), "{transpose_y: ta}"),
    "crossed tensors": (
        add(
            "lookup", "Tensor x, Tensor weight, int start_index", "CEmbeddingInferSpmd"
        ),
        "add 'spmd_tensors: {weight: x, x: weight}'",
    ),
    "a misleading rule name": (
        add(
            "nansum",
            "Tensor x, IntArray axis, DataType dtype, bool keepdim, float fill",
            "ReductionSumInferSpmdDynamic",
        ),
        "start a body with `spmdgen new nansum`",
    ),
    "a renamed attribute": (
        edit(("ops.yaml", SOFT, SOFT.replace("axis", "dim"))),
        "add 'spmd_attrs: {axis: dim}'",
    ),
    "a deleted body": (
        lambda _: Path("rules/norm.py").unlink(),
        "start one with `spmdgen new norm`",
    ),
    "a lost rule": (
        edit(("ops.yaml", "spmd_rule : SoftmaxInferSpmd", "func : F")),
        "soft lost a rule, a working body or a strategy: restore it",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_fails_and_says_what_to_do(main, mistake):
    make, remedy = MISTAKES[mistake]
    make(main)
    assert remedy in next(failures(main), "every step passed")


def test_a_sound_change_passes(main):
    main.edit("rules/norm_samples.py", '"norm"', '"center"')
    MISTAKES["a renamed op"][0](main)
    assert list(failures(main)) == []


@pytest.mark.parametrize(
    ("mistake", "name", "state"),
    [("a renamed attribute", "soft", "misfit"), ("a deleted body", "norm", "missing")],
)
def test_the_registry_and_the_page_show_a_lost_body(main, mistake, name, state):
    MISTAKES[mistake][0](main)
    main.run()
    assert re.search(
        f'"{name}".*body="{state}"', Path("generated/registry.py").read_text()
    )
    assert re.search(f"`{name}` .* {state} ", Path("generated/OPS.md").read_text())


def test_a_baseline_excuses_only_what_it_lists_and_only_until_there_are_samples(main):
    assert (
        '"forward", body="shipped", excused=True'
        in Path("generated/registry.py").read_text()
    )
    assert main.run("verify", "soft", "--jobs", 1)[0] == 0
    main.write("none.json", json.dumps({"spmdgen-baseline": 1, "findings": []}))
    assert main.run("verify", "soft", "--jobs", 1, "--baseline", "none.json")[0] == 1
    main.write(
        "rules/soft_samples.py", SAMPLES.replace("norm", "soft").replace("4, 6", "1, 1")
    )
    assert main.run("verify", "soft", "--jobs", 1)[0] == 1
