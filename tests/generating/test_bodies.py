import re
import sys

import pytest

from spmd import Mesh, MissingBodyError, TensorSpec
from spmd.generator import catalogue
from spmd.generator.bodies import SHIPPED_RULES, find_bodies, load_bodies
from spmd.generator.config import Config
from spmd.generator.diagnostics import Diagnostics
from spmd.generator.project import load_project
from spmd.generator.samples import find_mentions, shipped_samples
from spmd.runtime.binding import Parameter

from .workspace import ROWS_ONLY, UNARY, op

X = TensorSpec((4, 6), Mesh((2, 2)), (0, 1))


def find(text):
    diagnostics = Diagnostics()
    bodies = find_bodies([("f.py", text.encode())], diagnostics)
    return bodies, [str(item) for item in diagnostics.items]


def test_parameters_are_read_with_their_kinds():
    bodies, _ = find("""
@rule("A")
def f(a: Sequence[TensorSpec] | None, b: spmd.TensorSpec, /, c=None, *d, e, f=1, **g): ...
""")
    assert bodies["A"].parameters == (
        Parameter("a", "tensor", is_list=True),
        Parameter("b", "tensor", is_list=False),
        Parameter("c", "tensor", has_default=True),
        Parameter("d", "tensors"),
        Parameter("e", "attribute"),
        Parameter("f", "attribute", has_default=True),
        Parameter("g", "attributes"),
    )


def test_the_decorator_may_be_spelt_in_any_usual_way():
    bodies, errors = find("""
from spmd import rule as declares
@spmd.rule("A", "B")
@declares("C")
def f(x): ...
@other("D")
def g(x): ...
""")
    assert (list(bodies), errors) == (["A", "B", "C"], [])


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("@rule(NAME)\ndef f(x): ...", "f.py:1:7: error: write each name in quotes"),
        ("@rule\ndef f(x): ...", "f.py:1:2: error: write each name in quotes"),
        (
            "@rule('A')\ndef f(x): ...\n@rule('A')\ndef g(x): ...\n",
            "f.py:3:7: error: 'A' already has a body at f.py:2",
        ),
        ("class C:\n  @rule('A')\n  def f(x): ...", "f.py:2:4: error: a body must be"),
        ("\ndef f(:", "f.py:2:7: error: "),
        ("x = 1\0", "f.py:1:1: error: "),
    ],
)
def test_mistakes_are_located(text, error):
    (found,) = find(text)[1]
    assert found.startswith(error)


def test_the_needed_files_alone_give_the_same_shipped_bodies():
    diagnostics = Diagnostics()
    whole = load_bodies(None, diagnostics)
    needed = load_bodies(None, diagnostics, needed=whole.keys())
    assert {rule: (b.place, b.parameters) for rule, b in needed.items()} == {
        rule: (b.place, b.parameters) for rule, b in whole.items()
    }
    served = {rule for rule, body in whole.items() if body is whole[UNARY]}
    assert served <= set(load_bodies(None, diagnostics, needed={UNARY})) < set(whole)
    assert diagnostics.items == []


def test_scanning_the_shipped_samples_finds_what_parsing_does():
    parsed = find_mentions(SHIPPED_RULES, diagnostics := Diagnostics())
    assert diagnostics.items == []
    assert {
        m.op for m in parsed if m.decorator == "samples"
    } == shipped_samples().keys()


def test_the_catalogue_reads_alike_by_entry_and_whole():
    whole = load_project(Config(catalogue.FILES[:1], catalogue.FILES[1:]), bodies=False)
    assert {name: catalogue.op_named(name) for name in whole.ruled} == whole.ruled


@pytest.mark.parametrize("linked", [False, True])
def test_a_users_body_comes_before_the_shipped_one(workspace, tmp_path_factory, linked):
    if linked:
        workspace.out.symlink_to(tmp_path_factory.mktemp("elsewhere"))
    workspace.write("rules/it's here/own.py", ROWS_ONLY.format(UNARY, "x"))
    workspace.generate(op("relu"))
    assert workspace.load().get_rule("relu")(X).outputs[0].dims == ((0,), ())


def test_a_users_misfit_is_an_error_naming_both_places(workspace):
    workspace.write("rules/own.py", ROWS_ONLY.format("Own", "x, *, axis"))
    workspace.write(
        "ops.yaml", op("a", "Tensor x, int axis", "Own"), op("b", rule="Own")
    )
    (error,) = workspace.run(status=2).err.splitlines()
    assert re.match(r"rules/own.py:4:1: error: .*'b'.* ops.yaml:11:17: .*'axis'", error)


@pytest.mark.parametrize(
    ("entry", "rule", "cause"),
    [
        (op("odd", rule="OddInferSpmd"), "OddInferSpmd", "has no body"),
        (op("odd", rule="MatmulInferSpmd"), "MatmulInferSpmd", "does not fit"),
    ],
)
def test_a_missing_or_misfit_shipped_body_warns(workspace, entry, rule, cause):
    workspace.write("ops.yaml", entry)
    assert "ops.yaml:5:17: error: " in workspace.run("--strict", status=2).err
    assert not workspace.out.exists()
    assert re.match(f"ops.yaml:5:17: warning: .*{cause}", workspace.run().err)
    with pytest.raises(MissingBodyError, match=rule):
        workspace.load().get_rule("odd")(X)


def test_a_misspelt_rule_points_at_the_unused_body(workspace):
    workspace.write("rules/own.py", ROWS_ONLY.format("OwnInferSmpd", "x"))
    warning = workspace.generate(op("own", rule="OwnInferSpmd")).err
    assert "did you mean 'OwnInferSmpd' at rules/own.py:4:1" in warning


@pytest.mark.parametrize(
    "rule",
    ["ElementwiseUnrayInferSpmd", "ElementwiseUnaryInferSmpd", "ElementwiseUnary"],
)
def test_a_misspelt_rule_points_at_the_shipped_body(workspace, rule):
    assert f"the shipped '{UNARY}'?" in workspace.generate(op("own", rule=rule)).err


@pytest.mark.parametrize("rule", ["ShiftInferSpmd", "OwnGradInferSpmd", "InferSpmd"])
def test_a_common_ending_makes_no_two_rules_alike(workspace, rule):
    workspace.write("rules/own.py", ROWS_ONLY.format("OwnInferSpmd", "x"))
    assert "did you mean" not in workspace.generate(op("own", rule=rule)).err


def test_a_body_hidden_by_a_later_function_of_its_name(workspace):
    workspace.write("ops.yaml", op("own", rule="A"))
    workspace.write("rules/own.py", *(ROWS_ONLY.format(rule, "x") for rule in "AB"))
    error = workspace.run(status=2).err
    assert "rules/own.py:9:1: error: this hides the body 'rows_only' on line 4" in error


def test_a_linked_folder_of_bodies_is_not_passed_over_in_silence(workspace):
    workspace.write("elsewhere/own.py", ROWS_ONLY.format("A", "x"))
    workspace.write("rules/__init__.py")
    (workspace.root / "rules/more").symlink_to("../elsewhere")
    assert "rules/more:1:1: warning: this link" in workspace.generate(op("own")).err


@pytest.mark.parametrize("flags", [("--rules", "."), ("--out", "rules/sharding")])
def test_output_inside_the_rules_folder_settles_in_one_run(workspace, flags):
    workspace.write("ops.yaml", op("own"))
    workspace.run(*flags)
    workspace.run(*flags, "--check")


LOGGED = """\
from spmd import notation, rule
CALLS = []
def logged(function):
    def wrapper(*args, **kwargs):
        CALLS.append(kwargs)
        return function(*args, **kwargs)
    return wrapper
{}
{}
def rows_only(x, *, n):
    assert CALLS[-1] == dict(n=3)
    return notation("ij->ij", shard="i", linear="x")
"""
OWN = ROWS_ONLY.format("Own", "x")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("v1.2/deep/own.py", f"from ..shared import ONE\n{OWN}"),
        ("own_samples.py", "import spmd\n" + OWN.replace("@rule", "@spmd.rule")),
        ("own.py", LOGGED.format("@logged", '@rule("Own")')),
        ("own.py", LOGGED.format('@rule("Own")', "@logged")),
        ("own.py", OWN.replace("from spmd import", "from reexports import")),
    ],
)
def test_a_body_works_wherever_and_however_it_is_declared(
    workspace, monkeypatch, path, text
):
    monkeypatch.setitem(sys.modules, "reexports", sys.modules["spmd"])
    workspace.write("rules/v1.2/shared.py", "ONE = 1")
    workspace.write(f"rules/{path}", text)
    workspace.write("ops.yaml", op("own", "Tensor x, int n, float unread", "Own"))
    workspace.run("--strict")
    assert workspace.load().get_rule("own")(X, 3, 0.5).outputs[0].dims == ((0,), ())


def test_one_file_may_hold_a_body_and_samples(workspace):
    workspace.write("rules/own_samples.py", OWN, "@samples('own')\ndef calls(): ...")
    workspace.write("ops.yaml", op("own", rule="Own"))
    workspace.run("lint")


@pytest.mark.parametrize(
    ("imports", "use"),
    [
        ("from hypothesis.stateful import rule", "rule(n=integers())"),
        ("from hypothesis.stateful import *", "rule()"),
        ("from hypothesis import stateful", "stateful.rule()"),
        ("try:\n  from grammar import rule\nfinally: pass", "rule('a : b')"),
        ("from spmd import rule\napp = App()", "app.rule('/path')"),
        ("def rule(f): return f", "rule"),
    ],
)
def test_another_librarys_rule_is_ignored(workspace, imports, use):
    text = f"{imports}\n@{use}\ndef f(): ...\nclass C:\n  @{use}\n  def g(self): ...\n"
    workspace.write("rules/other.py", text)
    assert not workspace.generate(op("own")).err
    assert "unused-body" not in workspace.run("lint", status=1).out
