import inspect
import json
import re
from pathlib import Path

import pytest

from spmd import Mesh, TensorSpec
from spmd.core.errors import UnknownOpError
from spmd.generator.config import Config
from spmd.generator.project import load_project
from spmd.generator.targets import python as target
from spmd.generator.tools.live_rules import load_rules
from spmd.registry import Entry

from .workspace import UNARY, gradient, op, paddle_flags, python, snapshot

X = TensorSpec((4, 6), Mesh((2, 2)), (0, -1))


def test_a_stub_has_the_yamls_names_and_defaults(workspace):
    args = (
        "Tensor x, float lambda = .5f, int[] axes = {1}, DataType t = DataType::INT64"
    )
    workspace.generate(op("sum", args))
    stub = workspace.load().get_rule("sum")
    defaults = {n: p.default for n, p in inspect.signature(stub).parameters.items()}
    assert defaults == {
        "x": inspect.Parameter.empty,
        "lambda_": 0.5,
        "axes": (1,),
        "t": "int64",
    }
    assert stub(X, **{"lambda": 2.0}).outputs == stub(x=X).outputs == (X,)


def test_a_required_argument_after_a_default_is_still_required(workspace):
    workspace.generate(op("relu", "Tensor x, int a = 1, int b"))
    stub = workspace.load().get_rule("relu")
    assert stub(X, b=2).outputs == (X,)
    with pytest.raises(TypeError, match="'b'"):
        stub(X)


def test_the_registry_is_sorted_with_a_line_per_op(workspace):
    long = "z" * 60
    workspace.write("backward.yaml", gradient(long), gradient("b", rule=None))
    workspace.generate(op(long), op("b", extra="backward : b_grad"), op("a", rule=None))
    assert list(workspace.load().REGISTRY.entries.items()) == [
        ("b", Entry(UNARY, "forward", body="shipped")),
        (long, Entry(UNARY, "forward", backward=f"{long}_grad", body="shipped")),
        (
            f"{long}_grad",
            Entry("ElementwiseUnaryGradInferSpmd", "backward", long, body="shipped"),
        ),
    ]
    text = (workspace.out / "registry.py").read_text()
    assert len(re.findall(r'^    "\w+": Entry\(.*\),$', text, re.MULTILINE)) == 3


def test_an_unknown_op_gets_a_suggestion(workspace):
    workspace.generate(op("softplus"))
    get_rule = workspace.load().get_rule
    with pytest.raises(UnknownOpError, match="did you mean 'softplus'"):
        get_rule("softpuls")
    with pytest.raises(UnknownOpError, match="the rule of the op 'softplus'"):
        get_rule(UNARY)
    with pytest.raises(UnknownOpError):
        get_rule(["softplus"])


def test_stubs_and_bodies_are_imported_on_first_use(workspace):
    workspace.generate(op("relu"), op("tanh"))
    script = "import sys, generated; generated.get_rule('relu'); print(*sys.modules)"
    modules = python("-c", script).stdout.split()
    assert "generated.stubs.relu" in modules
    assert not {"generated.stubs.tanh", "spmd.rules"} & set(modules)


def test_the_page_lists_each_op_with_its_gradient(workspace):
    workspace.write("backward.yaml", gradient("a"), gradient("b", None), gradient("c"))
    workspace.generate(
        op("a"), op("b"), op("c", rule=None), op("d"), op("e", rule=None)
    )
    rows = (workspace.out / "OPS.md").read_text().splitlines()[-5:]
    assert [row.replace("`", "").replace("ElementwiseUnary", "") for row in rows] == [
        "| a | InferSpmd | shipped | missing | a_grad |",
        "| a_grad | GradInferSpmd | shipped | missing |  |",
        "| b | InferSpmd | shipped | missing | b_grad |",
        "| c_grad | GradInferSpmd | shipped | missing |  |",
        "| d | InferSpmd | shipped | missing |  |",
    ]


def test_no_op_with_a_rule_gives_an_empty_package(workspace):
    workspace.generate(op("relu", rule=None))
    assert not workspace.load().REGISTRY.entries


def test_the_bytes_depend_on_no_seed_locale_folder_or_order(workspace):
    ops = [op(f"op{n}", 'Tensor x, str s = "é"', f"Rule{n % 3}") for n in range(6)]
    outputs = []
    for folder, seed, locale in (("a", "1", "C"), ("b/é c", "2", "C.UTF-8")):
        ops.reverse()
        root = workspace.write(f"{folder}/ops.yaml", "\n" * int(seed), *ops).parent
        workspace.write(f"{folder}/rules/own.py", "@rule('Rule1')\ndef f(x): ...\n")
        variables = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0"}
        assert python("-m", "generator", cwd=root, **variables).returncode == 0
        outputs.append(snapshot(root / "generated"))
    assert outputs[0] == outputs[1]


def test_a_rules_folder_without_code_changes_nothing(workspace):
    workspace.generate(op("relu"))
    (workspace.root / "rules/__pycache__").mkdir(parents=True)
    workspace.run("--check")


def test_plain_pytest_runs_the_skeletons(workspace):
    workspace.generate(op("own_relu"), op("odd", rule="OddInferSpmd"))
    run = python("-m", "pytest", "generated", "-q", "-rs")
    assert run.returncode == 1 and "3 failed, 1 passed" in run.stdout, run.stdout
    assert "odd: unverified: OddInferSpmd has no body" in run.stdout
    assert "own_relu: unverified: it has no samples" in run.stdout


@pytest.mark.parametrize("path", ["test.py.jinja", "python/test.py.jinja"])
def test_one_template_can_be_replaced(workspace, path):
    workspace.write("ops.yaml", op("relu"))
    workspace.write(f"mine/{path}", "NAME='{{ op.name }}'")
    workspace.run("--templates", "mine")
    workspace.run("--templates", "mine", "--check")
    text = (workspace.out / "tests/test_relu.py").read_text()
    assert text.splitlines()[2:] == ['NAME = "relu"']
    assert workspace.load().get_rule("relu")(X).outputs == (X,)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{% if %}", "mine/stub.py.jinja:2:1: error: "),
        ("\n\n{{ op.nam }}", "mine/stub.py.jinja:3:1: error: "),
        ("{% include 'gone' %}", "gone"),
        ("def (", "stubs/relu.py does not give valid Python"),
    ],
)
def test_a_broken_template_is_an_error(workspace, template, message):
    workspace.write("ops.yaml", op("relu"))
    workspace.write("mine/stub.py.jinja", template)
    assert message in workspace.run("--templates", "mine", status=2).err
    assert not workspace.out.exists()


def test_load_rules_follows_the_yaml_and_not_the_output(workspace):
    workspace.generate(op("old"))
    config = Config((workspace.write("ops.yaml", op("new")),))
    with load_rules(load_project(config)) as package:
        assert list(package.REGISTRY.entries) == ["new"]
        assert package.get_rule("new")(X).outputs == (X,)


@pytest.mark.parametrize(
    ("mode", "entries", "ruled"), [("dygraph", 975, 123), ("static", 1043, 134)]
)
def test_paddles_sets_generate_and_answer(workspace, shared, mode, entries, ruled):
    flags = paddle_flags(shared, mode)
    workspace.run(*flags)
    records = json.loads(workspace.run("list", "--json", *flags).out)
    package = workspace.load()
    assert (len(records), len(package.REGISTRY.entries)) == (entries, ruled)
    assert all(map(package.get_rule, package.REGISTRY.entries))
    weight = TensorSpec((6, 8), X.mesh, (-1, 1))
    assert package.get_rule("matmul")(X, weight).outputs[0].dims == ((0,), (1,))

    # Black changed nothing, so a run without changes need not load it.
    split = flags.index("--backward")
    config = Config(
        *(tuple(map(Path, f)) for f in (flags[1:split], flags[split + 1 :]))
    )
    rendered = target.build(load_project(config)).files
    written = {p: d.split(b"\n", 2)[2] for p, d in snapshot(workspace.out).items()}
    assert written == {path: text.encode() for path, text in rendered.items()}


def test_a_template_can_wrap_the_shipped_one(workspace):
    workspace.write("ops.yaml", op("a"))
    workspace.write("mine/licence.jinja", "# Copyright Me\n")
    wrapper = '{% include "licence.jinja" %}{% include "PATHstub.py.jinja" %}'
    workspace.write("mine/stub.py.jinja", wrapper.replace("PATH", ""))
    error = workspace.run("--templates", "mine", status=2).err
    assert "the original is 'shipped/stub.py.jinja'" in error

    workspace.write("mine/stub.py.jinja", wrapper.replace("PATH", "shipped/"))
    assert workspace.run("--templates", "mine").err == ""
    assert "# Copyright Me\nfrom spmd" in (workspace.out / "stubs/a.py").read_text()


@pytest.mark.parametrize("name", ["stubs.py.jinja", "python/stub.py", "stub.py.j2"])
def test_a_misnamed_template_is_not_passed_over_in_silence(workspace, name):
    workspace.write("ops.yaml", op("a"))
    for file in (name, "README.md", "rules.cc.jinja"):
        workspace.write(f"mine/{file}", "pass\n")
    (warning,) = workspace.run("--templates", "mine").err.splitlines()
    assert warning.startswith(f"mine/{name}:1:1: warning: ")
    assert "did you mean 'stub.py.jinja'" in warning
