import json
import runpy
from dataclasses import replace

import pytest

from spmd import Mesh, MissingBodyError, TensorSpec
from spmd.generator.bodies import find_bodies
from spmd.generator.config import Config
from spmd.generator.diagnostics import Diagnostics
from spmd.generator.model import Name
from spmd.generator.project import load_project
from spmd.generator.renderer import Templates
from spmd.generator.tools.new import starters
from spmd.runtime.binding import bind

from .workspace import ROWS_ONLY, gradient, op, python, snapshot

X = TensorSpec((4, 6), Mesh((2,)), (0, -1))
OWN = op("own", "Tensor x, Tensor[] ys, int lambda, float eps = 1e-5", "Own")


def test_the_started_files_fit_and_say_what_is_left(workspace):
    workspace.write("ops.yaml", OWN)
    workspace.write("backward.yaml", gradient("own", "OwnGrad"))
    assert 'add "OwnGrad" to its @rule' in workspace.run("new", "own").out
    assert 'add "OwnGrad" to the @rule at rules/own.py' in workspace.run().err
    workspace.run("new", "own_grad")
    files = ["own.py", "own_grad.py", "own_samples.py"]
    assert list(snapshot(workspace.root / "rules")) == files
    assert python("-m", "ruff", "check", "--isolated", "rules").returncode == 0

    assert "still a placeholder" in workspace.run("--strict", status=2).err
    assert "still a placeholder" in workspace.run("lint", status=1).out
    workspace.run()
    records = json.loads(workspace.run("list", "--json").out)
    assert not any(record["body"] or record["samples"] for record in records)
    with pytest.raises(MissingBodyError, match="Own"):
        workspace.load().get_rule("own")(X, [X], 1)
    with pytest.raises(NotImplementedError, match="kernel of own"):
        runpy.run_path("rules/own_samples.py")["kernel"](1, 2, 3, 4)


def test_nothing_is_overwritten(workspace):
    workspace.write("ops.yaml", OWN)
    body = workspace.write("rules/own.py", "# mine\n")
    assert "rules/own.py" in workspace.run("new", "own", status=2).err
    assert snapshot(body.parent) == {"own.py": b"# mine\n"}

    samples = body.rename("rules/own_samples.py")
    workspace.run("new", "own")
    assert samples.read_text() == "# mine\n"
    assert "already has a body" in workspace.run("new", "own", status=2).err


def test_the_rules_folder_is_created_where_asked(workspace):
    workspace.write("ops.yaml", OWN)
    workspace.run("new", "own", "--rules", "src/sharding")
    assert "src/sharding/own.py" in workspace.run("--rules", "src/sharding").err


def test_an_op_that_is_unknown_or_names_no_rule(workspace):
    workspace.write("ops.yaml", op("top_k", rule=None))
    assert "did you mean 'top_k'" in workspace.run("new", "topk", status=2).err
    assert "spmd_rule: TopKInferSpmd" in workspace.run("new", "top_k", status=2).err
    assert not (workspace.root / "rules").exists()


def test_a_started_body_fits_every_op_that_shares_its_rule(workspace):
    workspace.write("ops.yaml", OWN, op("other", "Tensor a, float eps", "Own"))
    workspace.run("new", "own")
    assert workspace.run().err.count("still a placeholder") == 2


def test_a_started_body_fits_each_of_paddles_ops(shared):
    folder = shared / "paddle/yaml"
    project = load_project(Config((folder / "ops.yaml",), (folder / "backward.yaml",)))
    templates = Templates("new", None)
    for entry in project.ops.values():
        alone = replace(
            project, ops={entry.name: replace(entry, rule=Name("R", entry.place))}
        )
        text = starters.body_text(entry, "R", alone, templates)
        body = find_bodies([("f.py", text.encode())], Diagnostics())["R"]
        binding = bind(body.parameters, entry.to_runtime())
        positions = [*binding.tensors, *(at for _, at in binding.attributes)]
        assert sorted(positions) == list(range(len(entry.args)))
        assert list(binding.tensors) == sorted(binding.tensors)


def test_samples_alone_keep_the_shipped_body(workspace):
    workspace.write("ops.yaml", op("mine"))
    workspace.write("backward.yaml", gradient("mine"))
    assert "`spmdgen new mine --samples`" in workspace.run("lint", status=1).out
    workspace.run("new", "mine", "--samples")
    assert list(snapshot(workspace.root / "rules")) == ["mine_samples.py"]
    assert "placeholder for a kernel" in workspace.run("lint", status=1).out
    for name, cause in (("mine", "already has samples"), ("mine_grad", "forward op")):
        assert cause in workspace.run("new", name, "--samples", status=2).err


def test_samples_can_follow_a_body(workspace):
    workspace.write("ops.yaml", op("mine", rule="Mine"))
    workspace.write("rules/body.py", ROWS_ONLY.format("Mine", "x"))
    assert "add --samples" in workspace.run("new", "mine", status=2).err
    assert (
        "started rules/mine_samples.py" in workspace.run("new", "mine", "--samples").out
    )


def test_a_rule_given_for_an_op(workspace):
    workspace.write("ops.yaml", op("mine", rule="Scan"))
    assert "such as 'mine'" in workspace.run("new", "Scan", status=2).err


def test_an_op_without_tensors_needs_no_samples(workspace):
    workspace.write("ops.yaml", op("fill", "int n", rule="Fill"))
    workspace.run("new", "fill")
    assert list(snapshot(workspace.root / "rules")) == ["fill.py"]
    workspace.write("rules/fill.py", ROWS_ONLY.format("Fill", ""))
    workspace.run("lint")


def test_a_misfit_of_a_shipped_rule_is_offered_a_mapping_and_then_a_name(workspace):
    rule = "SoftmaxInferSpmd"
    entries = op("a", "Tensor x, int dim", rule), op("b", "Tensor x, int axis", rule)
    warning = workspace.generate(*entries).err
    assert warning.index("spmd_attrs: {axis: dim}") < warning.index("spmdgen new a")
    for name in "ab":
        assert "change 'spmd_rule' to" in workspace.run("new", name).out
    assert "name 'AInferSpmd' in 'spmd_rule'" in workspace.run().err
    entries = workspace.load().REGISTRY.entries
    assert (entries["a"].body, entries["b"].body) == ("misfit", "shipped")


def test_a_project_that_cannot_be_written_is_refused_before_discovery(workspace):
    workspace.write("ops.yaml", OWN)
    workspace.write("rules", "not a folder")
    error = workspace.run("new", "own", "--discover", status=2).err
    assert "cannot write 'rules/own.py'" in error


def test_a_half_written_samples_file_stops_no_other_op(workspace):
    workspace.write("rules/own_samples.py", "\n@samples('own')\ndef calls(:")
    workspace.generate(OWN, op("other", rule="Other"))
    assert "| `own` | `Own` | missing | yes |" in (workspace.out / "OPS.md").read_text()
    workspace.run("new", "other")
    assert "rules/own_samples.py:3" in workspace.run("lint", status=2).err
