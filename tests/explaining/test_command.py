import os
import shlex
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.generating.workspace import ROWS_ONLY, op, python

MATMUL = "matmul x=64x32:0,1 y=32x48:1,-1 --mesh 2x2"


@pytest.fixture
def explain(workspace):
    """The lines printed, each with single spaces. An empty folder has the catalogue."""

    def run(words, status=0):
        done = workspace.run("explain", *shlex.split(words), status=status)
        assert not (done.out if status else done.err)
        return [" ".join(line.split()) for line in (done.out + done.err).splitlines()]

    return run


def test_a_contraction(explain, monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = explain(MATMUL)
    notation = 'notation ...mk,...kn->...mn reduce={"k": "sum"} linear='
    assert any(line.startswith(notation) for line in lines)
    assert "x=[64,32] S0,S1 mk S0,S1 none" in lines
    assert "out=[64,48] S0,P(sum) mn" in lines
    assert "│ 32:64 │ sum(2,3) │" in lines


def test_a_change_shows_its_collective_and_both_drawings(explain):
    lines = explain("softmax axis=1 x=8x6:dp,tp --mesh dp=2,tp=3")
    (row,) = (line for line in lines if line.startswith("x=[8,6] S0,S1 "))
    assert row.endswith("S0,R all-gather over tp (16 elements)")
    assert {"x=[8,6] S0,S1, as given", "x=[8,6] S0,R, as required"} < set(lines)


@pytest.mark.parametrize("folder", [ROOT, None])
def test_without_tensors(explain, monkeypatch, folder):
    if folder:
        monkeypatch.chdir(folder)
    facts = dict(line.split(" ", 1) for line in explain("matmul_grad"))
    assert "Tensor out_grad, bool transpose_x = false" in facts["op"]
    assert (facts["forward"], facts["rule"]) == ("matmul", "MatmulGradInferSpmd")
    file, line = facts["body"].rsplit(":", 1)
    source = (ROOT / file).read_text().splitlines()
    assert source[int(line) - 1].startswith(("@rule(", "def matmul"))


def test_a_gradient(explain):
    lines = explain("matmul_grad x=8x4:0,-1 y=4x6 out_grad=8x6:0,-1 --mesh 2")
    assert {"x_grad=[8,4] S0 mk", "y_grad=[4,6] P(sum) kn"} < set(lines)
    assert any(line.endswith("(the forward op's, transposed)") for line in lines)


def test_in_reverse(explain):
    lines = explain("matmul x=8x4 y=4x6 --want out=:0+1,-1 --mesh 2x2")
    assert "x=[8,4] R,R mk S0,S0 slice over 0+1 (local)" in lines
    assert "out=[8,6] S0,S0 mn S0,S0 none" in lines


def test_a_wanted_output_that_no_inputs_give(explain):
    lines = explain("softmax axis=1 x=8x6 --want out=8x6:-1,0 --mesh 2")
    (row,) = (line for line in lines if line.startswith("out=[8,6] R "))
    assert row.endswith("S1 slice over 0 (local)")


def test_lists_scalars_absent_tensors_and_unknown_sizes(explain):
    lines = explain("concat x=4x6:-1,0 x=2x6 axis=0 --mesh 2")
    assert any(line.startswith("x[1]") and "slice over 0" in line for line in lines)
    assert "out=[] P(sum)" in explain("sum x=?x4:0,-1 --mesh 2")
    assert "boxes_num=None" in explain("roi_align x=1x4x8x8 boxes=3x4 --mesh 2")
    assert any(
        "all-gather over 0 (3 elements per unit of unknown size)" in line
        for line in explain("softmax axis=1 x=?x6:-1,0 --mesh 2")
    )


@pytest.mark.parametrize(
    ("words", "by_dims"),
    [
        ("relu 'x=[4,6] P(sum)' --mesh 2", "relu x=4x6:sum@0 --mesh 2"),
        ("relu 'x=[4, 6] S1,P' --mesh 2x3", "relu x=4x6:-1,0:sum@1 --mesh 2x3"),
        ("relu x=[4,6] S0.1,S0.0 --mesh 2x2", "relu x=4x6:1+0,-1 --mesh 2x2"),
        ("relu x=[4,6] --want out=S1 --mesh 2", "relu x=4x6 --want out=:-1,0 --mesh 2"),
        ("concat 'x=([4,2] S1, [6,2] R)' --mesh 2", "concat x=4x2:-1,0 x=6x2 --mesh 2"),
        (
            "unbind input=[2,4] --want 'out=([4] S0, [4] S0)' --mesh 2",
            "unbind input=2x4 --want out=:0 --want out=:0 --mesh 2",
        ),
        (
            "sum x=[4,6] 'axis=(1,)' \"dtype='int64'\" keepdim=True --mesh 2",
            "sum x=4x6 axis=1 dtype=int64 keepdim=true --mesh 2",
        ),
    ],
)
def test_both_spellings_give_one_answer(explain, words, by_dims):
    assert explain(words) == explain(by_dims)


@pytest.mark.parametrize("marker", ["ops.yaml", "pyproject.toml"])
def test_it_says_which_project_it_reads(workspace, monkeypatch, marker):
    workspace.write("ops.yaml", op("relu"))
    assert f"project   {workspace.root}\n" in workspace.run("explain", "relu").out
    if marker != "ops.yaml":
        (workspace.root / "ops.yaml").rename("mine.yaml")
        workspace.write(marker, '[tool.spmdgen]\nops = "mine.yaml"\n')
    monkeypatch.chdir(workspace.write("rules/deep/notes.txt").parent)
    run = workspace.run("explain", "relu")
    assert "project   the shipped catalogue" in run.out
    assert f"not the project in {workspace.root}: run explain there" in run.err


def test_a_closed_pipe_ends_it_as_it_ends_the_other_commands():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "generator", "explain", *MATMUL.split()]
    done = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, cwd=ROOT, check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_local_attributes(explain):
    lines = explain("reshape x=5x6:0,-1 shape=5,2,3 --mesh 2x2")
    assert {"0 1 shape=[3,2,3]", "2 3 shape=[2,2,3]"} < set(lines)
    assert "... 93 more devices" in explain("reshape x=200:0 shape=100,2 --mesh 100")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("matmull", "did you mean 'matmul'"),
        ("relu x=4", "a call needs a mesh"),
        ("relu x=4 --mesh 2x0", "a mesh is like 2 or 2x4"),
        ("relu x=4 --mesh a=2,a=2", "each name once"),
        ("matmul x=4 --mesh 2", "matmul also needs y"),
        ("matmul x=4x5 y=6x4 --mesh 2", "dimension 0 of y has size 6, but x has 5"),
        ("relu 4x4 --mesh 2", "4x4: expected NAME=VALUE"),
        ("relu x=4,4 --mesh 2", "x=4,4: a shape is like [64,32] or 64x32"),
        ("relu x=4:2 --mesh 2", "x=4:2: mesh dimension 2 is out of range"),
        ("relu x=4:tp --mesh 2", "x=4:tp: Mesh((2,)) has no dimension named 'tp'"),
        ("relu x=4x4:0 --mesh 2", "x=4x4:0: dims has 1 entries"),
        ("relu x=4:0:sum@0 --mesh 2", "mesh dimension 0 is used twice"),
        ("relu x=4:sum@0,max@0 --mesh 2", "mesh dimension 0 is used twice"),
        ("relu x=4:mean@0 --mesh 2", "x=4:mean@0: a partial is one of sum, avg"),
        ("relu x=4:0,sum@1 --mesh 2x2", "a partial follows a colon of its own"),
        ("relu x=4:0:0 --mesh 2", "a tensor is SHAPE:DIMS:PARTIAL"),
        ("relu x=9999999999x9999999999 --mesh 2", "fewer than 2**63 elements"),
        ("relu x=[4] S0 --mesh 2x2", "x=[4] S0: a placement has an entry per mesh"),
        ("relu x=[4] --want out=S1 --mesh 2", "out=S1: S1 shards dimension 1"),
        ("relu x=S0 --mesh 2", "x=S0: a tensor is like [4,6] S0,P(sum)"),
        ("relu 'x=([4], [4])' --mesh 2", "x must be a TensorSpec"),
        ("relu x=4 --want out=S0 --want out=S0 --mesh 2", "'out' is given twice"),
        ("concat x=4 x=none --mesh 2", "a list has no absent elements"),
        ("relu x=4 x=4 --mesh 2", "x=4: 'x' is given twice"),
        ("relu x=none --mesh 2", "x must be a TensorSpec"),
        ("relu x=4 out=4 --mesh 2", "ask for an output with --want"),
        ("relu x=4 --want y=4 --mesh 2", "y=4: there is no output 'y'"),
        ("relu x=4 --want out=5:0 --mesh 2", "out has shape (4,), not (5,)"),
        ("sum x=4 axes=0 --mesh 2", "(did you mean 'axis'?)"),
        ("sum x=4 axis=a --mesh 2", "axis=a: expected an integer, not 'a'"),
        ("sum x=4 keepdim=2 --mesh 2", "keepdim=2: expected true or false"),
        ("sum x=4 axis=3 --mesh 2", "axis 3 is out of range"),
    ],
)
def test_bad_input(explain, words, message):
    assert message in explain(words, status=2)[-1]


def test_every_bad_word_is_reported_as_text(explain):
    first, second = explain("matmul 'x=\x1b[2J' y=4:7 --mesh 2", status=2)
    assert r"x=\x1b[2J" in first and "y=4:7" in second


def test_a_project_needs_no_generating(workspace, explain):
    workspace.write("ops.yaml", op("f", rule="Rows"), op("g", rule=None))
    assert explain("f")[-1] == "body none: start one with `spmdgen new f`"
    assert "ops.yaml:5:17: error: 'f' has no body" in explain("f x=4 --mesh 2", 2)[0]
    assert "rule none" in explain("g")
    assert "'g' names no spmd_rule" in explain("g x=4 --mesh 2", status=2)[0]
    assert "there is no op 'matmul'" in explain("matmul", status=2)[0]

    workspace.write("rules/f.py", ROWS_ONLY.format("Rows", "x"))
    lines = explain("f x=4x4:0,1 --mesh 2x2")
    assert 'notation ij->ij shard="i"' in lines
    assert any(line.startswith("body rules/f.py:") for line in lines)
    assert not workspace.out.exists()


def write_body(workspace, answer, top=""):
    workspace.write("ops.yaml", op("f", "Tensor x, int lambda = 0", rule="F"))
    text = f'from spmd import *\n{top}\n@rule("F")\ndef f(x):\n    return {answer}\n'
    workspace.write("rules/f.py", text)


def test_a_body_without_a_notation(workspace, explain):
    write_body(workspace, "placed([x.with_placement()], [x.with_placement()])")
    lines = explain("f x=4:sum@0 lambda=1 --mesh 2")
    assert "x=[4] P(sum) R all-reduce over 0 (4 elements)" in lines
    assert "has no reverse" in explain("f x=4 --want out=:0 --mesh 2", status=2)[0]


@pytest.mark.parametrize(
    ("answer", "top"),
    [
        ("1 / 0", ""),
        ("notation('a->a->a')", ""),
        ("notation('a->a', local=lambda piece: 1 / 0)", ""),
        ("notation('a->a')", "import a_module_that_is_not_there"),
    ],
)
def test_a_faulty_body_is_located(workspace, explain, answer, top):
    write_body(workspace, answer, top)
    assert explain("f x=4 --mesh 2", status=2)[0].startswith("rules/f.py:")


def test_colour_and_encoding_follow_the_terminal():
    def shown(**variables):
        command = "-m", "generator", "explain", *MATMUL.split()
        return python(*command, cwd=ROOT, TERM="xterm", **variables).stdout

    assert "\x1b[36m" in shown(FORCE_COLOR="1", NO_COLOR="")
    plain = shown(NO_COLOR="1", PYTHONIOENCODING="ascii")
    assert "\x1b" not in plain and "| sum(0,1) |" in plain


@pytest.mark.parametrize(
    ("outputs", "options", "words", "expected"),
    [
        (
            "Tensor(mean), Tensor(count)",
            '"t,t->,", merge={"t": {"mean": "avg by count", "count": "sum"}}',
            "x=4096:0 y=4096:0",
            [
                "merge over 0, mean and count from the shards of t (3 elements)",
                "x=[4096] S0 t S0 none",
            ],
        ),
        (
            "Tensor(out)",
            '"sc,kc->sc", whole="c", halo={"s": (3, 0)}',
            "x=1024x8:0,-1 y=4x8",
            [
                "halo over 0, dimension 0 of x reaches 3 before and 0 after (24 elements)",
                (
                    "note this is what `sharded` does. A call of the rule itself requires"
                    " x as R: all-gather over 0 (6,144 elements)"
                ),
            ],
        ),
        (
            "Tensor(out)",
            '"(hg)d,hd->(hg)d", whole="d"',
            "x=8x6:0,-1 y=2x6",
            ["slice over 0, a device takes 1 of 2 along dimension 0 of y (local)"],
        ),
        (
            "()",
            '"a,a->", mutates=["x"], random="", whole="a"',
            "x=8:0 y=8",
            [
                "mutates x is written as R, and goes back to S0: slice over 0 (local)",
                "random every device draws the same numbers",
            ],
        ),
    ],
)
def test_what_happens_around_the_kernel(
    workspace, explain, outputs, options, words, expected
):
    workspace.write("ops.yaml", op("own", "Tensor x, Tensor y", "Own", outputs))
    body = (
        f"from spmd import *\n@rule('Own')\ndef own(x, y): return notation({options})"
    )
    workspace.write("rules/own.py", body)
    lines = explain(f"own {words} --mesh 4")
    assert [line for line in expected if line not in lines] == [], lines
