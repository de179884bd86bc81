"""Each mistake gets its place, its line and its cause."""

import pytest

from spmd.generator.diagnostics import Diagnostic, Diagnostics, render
from spmd.generator.model import Location
from spmd.generator.reader import Source, load_source, read_ops

from .support import CLEAN, edited, entry, read

pytestmark = pytest.mark.usefixtures("each_loader")

RULE = "    spmd_rule : PoolInferSpmd\n"
MISTAKES = [
    ("x, Tensor mask", "x Tensor mask", "2:20", "expected ',' or ')' after 'x'"),
    ('"avg")', '"avg"', "2:70", "expected ',' or ')'"),
    ("(Tensor x)", "Tensor x)", "11:10", "expected '('"),
    ("(Tensor x)", "(Tensor x))", "11:20", "expected the end"),
    ("(Tensor x)", "(x)", "11:11", "expected a type and a name"),
    ("(Tensor x)", "", "11:9", "expected '('"),
    (
        "Tensor mask",
        "Tensr mask",
        "2:21",
        "unknown type 'Tensr' (did you mean 'Tensor'?)",
    ),
    ("float scale", "float x", "2:40", "repeated argument 'x'"),
    ("(Tensor x)", "(int in, int in_)", "11:23", "Python spells"),
    ("Tensor(out), ", "Tensor(out) ", "3:24", "',' between outputs"),
    ("Tensor(out)", "Tensor(out", "3:22", "expected ')'"),
    ("Tensor(out)", "tensor(out)", "3:12", "did you mean 'Tensor'"),
    ("Tensor(out)", "Tensor(rest)", "3:35", "repeated output"),
    ("size()}", "size()", "3:39", "'{' is not closed"),
    ("op : abs", "op : pool", "10:8", "repeated op 'pool' (first at ops.yaml:1:8)"),
    ("op : abs", "op : my-op", "10:8", "not an identifier"),
    ("op : abs", "op : ../x", "10:8", "not an identifier"),
    ("op : abs", "op : 2d", "10:8", "not an identifier"),
    ("op : abs", "op : [a]", "10:8", "takes text"),
    ("  args : (Tensor x)\n", "", "10:3", "has no 'args'"),
    ("args : (Tensor x)", "arg : (Tensor x)", "11:3", "did you mean 'args'"),
    (RULE, RULE * 2, "7:5", "repeated key 'spmd_rule' (first on line 6)"),
    ("PoolInferSpmd", "", "6:16", "'spmd_rule' is empty"),
    ("PoolInferSpmd", "null", "6:17", "'spmd_rule' is empty"),
    ("PoolInferSpmd", "Pool Spmd", "6:17", "not an identifier"),
    ("spmd_rule", "smpd_rule", "6:5", "did you mean 'spmd_rule'"),
    ("spmd_rule", "spmd", "6:5", "did you mean 'spmd_rule'"),
    (RULE, RULE[2:], "6:3", "misplaced"),
    (RULE, "  kernel :\n" + RULE, "7:5", "misplaced"),
    (RULE, "  data_transform :\n" + RULE, "7:5", "misplaced"),
    (RULE, "      spmd_rule:Pool\n", "5:12", "misplaced"),
    (RULE, "  " + RULE, "6:17", "check the indentation"),
    ("\n    spmd_rule : Unary", " Unary", "13:16", "takes keys"),
    ("infer_meta", "infer_mata", "4:3", "did you mean 'infer_meta'"),
    ("  optional", "    optional", "7:5", "belongs beside 'infer_meta'"),
    ("optional", "optinal", "7:3", "did you mean 'optional'"),
    ("mask, rest", "rest, maks", "7:20", "did you mean 'mask'"),
    ("mask, rest", "mask rest", "7:14", "is a ',' missing"),
    ("mask, rest", "", "7:13", "'optional' is empty"),
    ("mask, rest", "[mask, rest", "7:14", "invalid YAML"),
    ("backward : pool_grad", "forward : f() -> Tensor", "8:13", "only a 'backward_op'"),
    ("  backward", "\tbackward", "8:1", "a tab"),
    ("abs\n", "'abs\n", "10:8", "quoted scalar"),
    ("(Tensor x)", "*none", "11:10", "no anchor '&none'"),
    ("(Tensor x)", "!include (Tensor x)", "11:10", "tags"),
    ("- op : pool", "```yaml\n- op : pool", "1:1", "Markdown fence"),
    ('"avg"', '"a #b"', "2:65", "quote the whole value"),
    (RULE, f"<<<<<<< HEAD\n{RULE}=======\n{RULE}>>>>>>> b\n", "6:1", "merge conflict"),
    ("Tensor mask", "short mask", "2:21", "the types are Tensor, Scalar"),
    ("Tensor mask", "const Tensor& mask", "2:21", "unknown type 'const Tensor&'"),
    ("float scale", "std::vector<int> scale", "2:34", "type 'std::vector<int>'"),
    ("float scale", "int[2] scale", "2:34", "unknown type 'int[2]'"),
    ("Tensor mask", "Tensor? mask", "2:21", "name it under 'optional'"),
    ("Tensor mask", "Optional[Tensor] mask", "2:21", "name it under 'optional'"),
    ("float scale = 0.5f", "int[] scale = [1, 2]", "2:48", "a list in braces"),
    ("Tensor(out)", "Tensor out", "3:19", "in brackets: Tensor(out)"),
    ("output : Tensor\n", "output : Tensor, Tensor\n", "12:20", "its own name"),
    ("spmd_rule : P", "spmd_rule:P", "6:5", "a space after the ':'"),
    ("spmd_rule : P", "spmd_rule = P", "6:5", "':' in place of '='"),
    ("spmd_rule : P", "spmd_rule\uff1aP", "6:5", "':' in place of '\uff1a'"),
    ("spmd_rule", "sharding_rule", "6:5", "did you mean 'spmd_rule'"),
    ("spmd_rule", "smpd", "6:5", "did you mean 'spmd_rule'"),
    (CLEAN, "op : f\n", "1:1", "expected a list of ops"),
]


@pytest.mark.parametrize(
    "old, new, where, cause", MISTAKES, ids=[m[3] for m in MISTAKES]
)
def test_mistake(old, new, where, cause):
    text = edited(old, new)
    _, [problem] = read(text)
    assert str(problem).startswith(f"ops.yaml:{where}: error: ")
    assert cause in problem.message
    assert problem.source_line == text.split("\n")[problem.place.line - 1]


def test_one_run_reports_every_mistake():
    _, problems = read(
        entry("a", "(Tensr x, int n = 1.5, flaot y)")
        + entry("b", "(Tensor x) : oops")
        + entry("c", "[(Tensor x)")
        + entry("d", output="Tensor(")
        + "=======\n"
        + entry("e")
        + ">>>>>>> theirs\n"
        + entry("a")
    )
    assert [problem.place.line for problem in problems] == [2, 2, 2, 5, 8, 12, 13, 18]


def test_a_missing_dash_is_an_error():
    _, problems = read(edited("- op : abs", "  op : abs"))
    assert str(problems[0]) == (
        "ops.yaml:10:3: error: repeated key 'op' (first on line 1):"
        " start each op with '- '"
    )


@pytest.mark.parametrize("escape", ["\\U00110000", "\\UFFFFFFFF", "\\ud800"])
def test_a_yaml_escape_that_is_no_character(escape):
    _, [problem] = read(entry(args=f'"(str s = \\"{escape}\\")"'))
    assert (problem.severity, problem.place.line) == ("error", 2)


def test_a_key_of_the_users_own_is_one_warning():
    ops, [problem] = read(CLEAN.replace("  args", "  owner : me\n  args"))
    assert str(problem) == "ops.yaml:2:3: warning: unknown key 'owner' is ignored"
    assert list(ops) == ["abs", "pool"]


def test_an_op_repeated_in_another_file():
    diagnostics = Diagnostics()
    read_ops([Source(name, entry().encode(), "forward") for name in "ab"], diagnostics)
    assert str(*diagnostics.items) == "b:1:8: error: repeated op 'f' (first at a:1:8)"


def test_a_file_that_cannot_be_read(tmp_path):
    diagnostics = Diagnostics()
    assert load_source(tmp_path / "none.yaml", "forward", diagnostics) is None
    assert "No such file" in diagnostics.items[0].message


@pytest.mark.parametrize("padding", ["", "\t\x1b[0m", "x" * 500])
def test_the_caret_stands_under_the_column(padding):
    line = f"{padding} here {padding}"
    problem = Diagnostic("error", Location("f", 1, len(padding) + 2), "bad", line)
    _, shown, caret = render(problem).split("\n")
    assert shown[caret.index("^") :].startswith("here")
    assert shown.isprintable() and len(shown) < 200


def test_an_annotation_is_escaped():
    problem = Diagnostic("warning", Location("a,b:c", 2, 3), "5%\n::error::x")
    assert render(problem, github=True) == (
        "::warning file=a%2Cb%3Ac,line=2,col=3::5%25%0A::error::x"
    )
