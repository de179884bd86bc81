"""``--catalogue``, and the hints that offer a shipped rule."""

import json

import pytest

from spmd import Mesh, TensorSpec, get_rule
from spmd.generator.catalogue import rule_of
from spmd.generator.diagnostics import nearest_rule

from .workspace import ROWS_ONLY, UNARY, op, paddle_flags

X = TensorSpec((4, 6), Mesh((2,)), (-1, 0))
MATMUL = "Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false"


def listed(workspace, *flags):
    run = workspace.run("list", "--json", *flags)
    return {record["op"]: record for record in json.loads(run.out)}, run.err


@pytest.mark.parametrize("rule", [None, "MatmulInferSpmdDynamic", UNARY])
def test_an_op_with_no_rule_or_no_body_takes_the_catalogues(workspace, rule):
    workspace.write("ops.yaml", op("matmul", MATMUL, rule), op("mine", rule=None))
    workspace.write("backward.yaml", "- {backward_op: matmul_grad, forward: matmul}")
    assert not workspace.run("--catalogue", "--strict").err
    rules = workspace.load()
    assert list(rules.REGISTRY.entries) == ["matmul", "matmul_grad"]
    assert rules.get_rule("matmul")(X, X, True) == get_rule("matmul")(X, X, True)

    records, _ = listed(workspace, "--catalogue")
    assert records["matmul"]["rule"] == rule_of("matmul")
    assert [record["catalogue"] for record in records.values()] == [True, True, False]
    assert " catalogue " in workspace.run("list", "--catalogue").out.splitlines()[1]


def test_the_setting_serves_every_command_and_the_flag_overrides_it(workspace):
    workspace.write("ops.yaml", op("relu", rule=None))
    workspace.write("pyproject.toml", "[tool.spmdgen]\ncatalogue = true\n")
    assert workspace.run("verify", "--jobs", 1, "--limit", 4).out.startswith("relu: ")
    assert rule_of("relu") in workspace.run("explain", "relu").out
    workspace.run("lint")
    assert "takes none" in workspace.run("--target", "paddle-cpp").err
    assert listed(workspace, "--no-catalogue")[0]["relu"]["rule"] is None
    workspace.write("pyproject.toml", "[tool.spmdgen]\ncatalogue = 'yes'\n")
    assert "true or false" in workspace.run(status=2).err


def test_diff_takes_each_sides_own_setting(workspace):
    for folder in (".", "base"):
        workspace.write(f"{folder}/ops.yaml", op("relu", rule=None))
    workspace.write("base/pyproject.toml", "[tool.spmdgen]\ncatalogue = true\n")
    workspace.run("diff", "base", "--fail-on-loss", status=1)
    workspace.run("diff", "base", "--fail-on-loss", "--catalogue")


def test_new_starts_the_body_of_the_rule_that_the_entry_names(workspace):
    workspace.write("ops.yaml", op("relu", rule="Mine"))
    workspace.run("new", "relu", "--catalogue")
    assert '@rule("Mine")' in (workspace.root / "rules/relu.py").read_text()


def test_a_rule_that_has_a_body_stays(workspace):
    workspace.write("ops.yaml", op("relu", rule="Mine"))
    workspace.write("rules/mine.py", ROWS_ONLY.format("Mine", "x"))
    assert listed(workspace, "--catalogue")[0]["relu"]["rule"] == "Mine"


@pytest.mark.parametrize(
    ("name", "args", "output", "cause"),
    [
        ("matmul", "Tensor x, Tensor y, bool trans_x", "Tensor", "'trans_x'"),
        ("matmul", "Tensor y, Tensor x", "Tensor", "'y' stands in the place of 'x'"),
        ("embedding", "Tensor weight, Tensor ids, int padding_idx", "Tensor", "place"),
        ("relu", "Tensor x, int axis", "Tensor", "the attribute 'axis'"),
        ("relu", "Tensor x", "Tensor(out), Tensor(mask)", "2 outputs"),
        ("relu", "Tensor x", "Tensor(out), Tensor(xshape)", "2 outputs"),
        ("relu", "Tensor x", "Tensor[](out)", "is Tensor[]"),
        ("softmax", "Tensor x, int[] axis", "Tensor", "'axis' is int[], not int"),
    ],
)
def test_an_op_that_only_shares_a_name_takes_nothing(
    workspace, name, args, output, cause
):
    workspace.write("ops.yaml", op(name, args, None, output))
    records, notes = listed(workspace, "--catalogue")
    assert records[name]["rule"] is None
    assert f"ops.yaml:1:8: warning: the catalogue's rule for '{name}'" in notes
    assert cause in notes
    assert "`spmdgen list` says why" in workspace.run("--catalogue").out
    assert "catalogue's '" not in workspace.generate(op(name, args, "Odd", output)).err


def test_renamed_tensors_are_taken_in_order_and_that_is_said(workspace):
    entries = op("relu", "Tensor a", None), op("matmul", "Tensor a, Tensor b", None)
    workspace.write("ops.yaml", *entries)
    records, notes = listed(workspace, "--catalogue")
    assert all(record["catalogue"] for record in records.values())
    assert "'a' for 'x', 'b' for 'y'" in notes and "relu" not in notes


def test_a_saved_xshape_is_taken_only_by_a_body_that_expects_it(workspace):
    text = ""
    for name, attribute in (("reshape", "shape"), ("unsqueeze", "axis")):
        outputs = "Tensor(out), Tensor(xshape)"
        text += op(name, f"Tensor x, IntArray {attribute}", "Drifted", outputs)
        text += f"- backward_op: {name}_grad\n  forward: {name}\n"
        text += f"  args: (Tensor xshape, Tensor out_grad, IntArray {attribute})\n"
    workspace.write("ops.yaml", text)
    records, notes = listed(workspace, "--catalogue")
    assert [name for name in records if not records[name]["body"]] == ["unsqueeze_grad"]
    assert "'xshape' stands in the place of 'x'" in notes


def test_paddles_set_gains_several_hundred_rules(workspace, shared):
    records, notes = listed(workspace, "--catalogue", *paddle_flags(shared, "dygraph"))
    assert sum(record["body"] for record in records.values()) > 500
    assert "never reads" not in notes


def test_the_hint_for_a_missing_body_is_the_catalogues_rule_for_that_op(workspace):
    entry = op("any", "Tensor x, int[] axis, bool keepdim", "ReductionMeenInferSpmd")
    assert f"the catalogue's '{rule_of('any')}'" in workspace.generate(entry).err


@pytest.mark.parametrize(
    ("written", "other", "is_slip"),
    [
        ("MatmullInferSpmd", "MatmulInferSpmd", True),
        ("MatMulSpmd", "MatmulInferSpmd", True),
        ("matmul_infer_spmd", "MatmulInferSpmd", True),
        ("MatmulInferSpmdGrad", "MatmulGradInferSpmd", True),
        ("ReductionMxaInferSpmd", "ReductionMaxInferSpmd", True),
        ("ReductionAnyInferSpmd", "ReductionMeanInferSpmd", False),
        ("ReductionAndInferSpmd", "ReductionAnyInferSpmd", False),
        ("ReductionMinInferSpmd", "ReductionMaxInferSpmd", False),
        ("TopkInferSpmdDynamic", "PadInferSpmdDynamic", False),
        ("DropoutBwdInferSpmd", "DropoutFwdInferSpmd", False),
        ("Conv3dInferSpmd", "Conv2dInferSpmd", False),
        ("MatmulGradInferSpmd", "MatmulInferSpmd", False),
    ],
)
def test_only_a_slip_is_a_near_miss(written, other, is_slip):
    assert (nearest_rule(written, [other]) == other) == is_slip


@pytest.mark.parametrize(
    "entry",
    [
        op("sortmax", "Tensor x, int axis", "SortmaxInferSpmd"),
        op("own", "Tensor x", "MatmullInferSpmd"),
    ],
)
def test_no_hint_for_a_name_that_is_meant_or_a_body_that_cannot_fit(workspace, entry):
    assert "did you mean" not in workspace.generate(entry).err
