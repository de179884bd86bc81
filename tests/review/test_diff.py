"""Which edits are changes, and how they are shown."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from spmd.generator.tools.diff.changes import Change
from spmd.generator.tools.diff.report import as_markdown
from tests.generating.workspace import op

from .conftest import BODY, LETTERS, OPS

RULE = "  infer_meta :\n    spmd_rule : Pointwise\n"
SHIFT, TWIST, PLAIN = (f"{entry}\n" for entry in OPS.split("\n\n"))
BOTH_BODIES = [("shift", "body"), ("twist", "body")]


@pytest.mark.parametrize(
    "old, new, expected",
    [
        (RULE, "", [("shift", "lost")]),
        (PLAIN.strip(), PLAIN + RULE, [("plain", "gained")]),
        ("op : twist", "op : turn", [("turn", "renamed")]),
        (
            "twist\n  args : (Tensor x",
            "turn\n  args : (Tensor y",
            [("turn", "added"), ("twist", "removed")],
        ),
        ("Pointwise", "Other", [("shift", "rule"), ("shift", "body-lost")]),
        ("0.5f", "0.25f", [("shift", "signature")]),
        ("float by", "double by", [("shift", "signature")]),
        ("Tensor(out)", "Tensor(y)", [("shift", "signature")]),
        (RULE, RULE + "  optional : x\n", [("shift", "signature")]),
        (RULE, "  optional : x\n", [("shift", "lost"), ("shift", "signature")]),
        ("0.5f", "1.0 / 2", []),
        ("Tensor(out)", "Tensor", []),
        ("x, float", "x ,\n     float", []),
        (RULE, RULE + "    func : F\n  inplace : (x -> out)\n", []),
        (OPS, PLAIN + TWIST + SHIFT, []),
        ("plain\n  args : (Tensor x)", "other\n  args : ()", []),
    ],
)
def test_an_edit_of_the_yaml(repo, old, new, expected):
    repo.edit("ops.yaml", old, new)
    assert repo.changes() == expected
    loses = any(change in ("lost", "removed", "body-lost") for _, change in expected)
    assert repo.run("diff", "HEAD", "--fail-on-loss")[0] == int(loses)
    assert repo.run("diff", "HEAD")[0] == 0


@pytest.mark.parametrize(
    "file, old, new, changed",
    [
        ("pointwise", "->{axes}", "->", True),
        ("pointwise", "(x, /)", "(x, /, *, by=0)", True),
        ("pointwise", "import letters", "import UNUSED as letters", True),
        ("letters", "len(x.shape)", "2", True),
        ("letters", '"abcd"', '"ijkl"', True),
        ("letters", "UNUSED = 1", 'if True:\n    ALPHABET += "e"', True),
        ("letters", "UNUSED = 1", "UNUSED = 2", False),
        ("letters", "UNUSED = 1", "x = axes = 3", False),
        ("letters", '"abcd"', "(\n    'abcd'  # enough\n)", False),
        ("letters", "    return", '    """Why."""\n    return', False),
        ("pointwise", "    axes =", '    """Why."""\n\n    axes  =', False),
        ("pointwise", '"Pointwise"', '"Pointwise", "Other"', False),
        ("pointwise", '"Pointwise"', '"Pointwise", declines="It is rare."', False),
        ("pointwise", "def pointwise", "def renamed", False),
        ("pointwise", "from .letters import letters", LETTERS, False),
    ],
)
def test_an_edit_of_the_python(repo, file, old, new, changed):
    repo.edit(f"rules/{file}.py", old, new)
    assert repo.changes() == (BOTH_BODIES if changed else [])


@pytest.mark.parametrize(
    "statement, call",
    [
        ("from . import letters as module", "module.letters"),
        ("from .letters import *", "letters"),
        ("from rules.letters import letters as spell", "spell"),
        ("import mine.rules.letters", "mine.rules.letters.letters"),
        (
            "def late(x):\n    from .letters import letters\n    return letters(x)",
            "late",
        ),
    ],
)
def test_helpers_are_followed_through_imports(repo, statement, call):
    repo.edit("rules/pointwise.py", "= letters(x)", f"= {call}(x)")
    repo.edit("rules/pointwise.py", "from .letters import letters", statement)
    repo.commit()
    repo.edit("rules/letters.py", "UNUSED = 1", "UNUSED = 2")
    assert repo.changes() == []
    repo.edit("rules/letters.py", "abcd", "ijkl")
    assert repo.changes() == BOTH_BODIES


def test_a_moved_body_is_no_change(repo):
    Path("rules/pointwise.py").rename("rules/elsewhere.py")
    assert repo.changes() == []


def test_shipped_bodies_count_in_their_own_repository(repo):
    Path("spmd").mkdir()
    Path("rules").rename("spmd/rules")
    repo.commit()
    repo.edit("spmd/rules/letters.py", "abcd", "ijkl")
    assert repo.changes() == BOTH_BODIES


def test_no_code_is_run(repo):
    repo.write("rules/pointwise.py", f"open('ran', 'w')\n{BODY}")
    repo.commit()
    repo.edit("rules/letters.py", "abcd", "ijkl")
    assert repo.changes() == BOTH_BODIES
    assert not Path("ran").exists()


def test_before_and_after(repo):
    repo.edit("ops.yaml", "0.5f)", "0.25f)\n  optional : x")
    repo.edit("ops.yaml", TWIST, TWIST.replace("Pointwise", "Other"))
    assert [(c["before"], c["after"]) for c in repo.json("diff", "HEAD")] == [
        (
            "(Tensor x, float by = 0.5) -> Tensor out",
            "(optional Tensor x, float by = 0.25) -> Tensor out",
        ),
        ("Pointwise", "Other"),
        ("project", "missing"),
    ]


def test_text_shows_a_body_once_with_all_its_ops(repo):
    assert repo.run("diff", "HEAD")[1] == "No change to ops that have a rule.\n"
    repo.edit("rules/letters.py", "abcd", "ijkl")
    lines = repo.run("diff", "HEAD")[1].splitlines()
    assert lines[0] == "body      shift, twist: Pointwise"
    changed = [line.strip() for line in lines if line[4] in "+-"]
    assert changed == ["-ALPHABET = 'abcd'", "+ALPHABET = 'ijkl'"]


def test_users_text_stays_text_in_markdown(repo):
    repo.edit("ops.yaml", "0.5f", '0.5f, str s = "|<b>*a*\\n```\\n@all"')
    repo.edit("ops.yaml", "twist\n  args : (Tensor x", "__x__\n  args : (Tensor y")
    repo.git("branch", "`<i>`")
    markdown = repo.run("diff", "`<i>`", "--markdown")[1]
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "<td><code>__x__</code></td>" in html and "<code>`&lt;i&gt;`</code>" in html
    assert "<strong>removed</strong>" in html
    assert "&lt;b&gt;*a*" in html.partition("<pre>")[2].partition("</pre>")[0]
    assert "<b>" not in html and "<i>" not in html


def test_a_long_comment_is_cut_but_keeps_the_losses():
    changes = [Change(f"op{n}", "added", None, "R", "R") for n in range(5000)]
    markdown = as_markdown([*changes, Change("z", "lost", "R", None, "R")], "main")
    assert len(markdown) < 65_536
    assert "| **lost** | `z` |" in markdown and "left out" in markdown


@pytest.mark.parametrize(
    "commit, change, ops",
    [
        ("rules-gained", "gained", ["numel", "where", "where_grad"]),
        ("rule-lost", "lost", ["nonzero"]),
        ("output-dropped", "signature", ["squeeze", "squeeze_grad"]),
        ("input-added", "signature", ["adam_", "adamw_"]),
    ],
)
def test_paddles_history(empty, shared, monkeypatch, commit, change, ops):
    monkeypatch.chdir(shared / "paddle/history" / commit / "after")
    assert empty.changes("../before") == [(op, change) for op in ops]


SOFTMAX = op("soft", "Tensor x, int axis", "SoftmaxInferSpmd")
PRODUCT = op("mm", "Tensor x, Tensor y, bool transpose_x", "MatmulInferSpmd")


@pytest.mark.parametrize(
    ("file", "old", "new", "loser", "state", "cause"),
    [
        ("ops.yaml", "axis", "dim", "soft", "misfit", "spmd_attrs: {axis: dim}"),
        ("ops.yaml", "transpose_x", "trans_x", "mm", "misfit", "never reads 'trans_x'"),
        (
            "ops.yaml",
            "x, float",
            "x, Tensor y, float",
            "shift",
            "misfit",
            "change the body",
        ),
        ("rules/pointwise.py", "@rule", "# @rule", "shift", "missing", "has no body"),
        (
            "rules/pointwise.py",
            "return",
            "raise NotImplementedError #",
            "shift",
            "missing",
            "placeholder",
        ),
    ],
)
def test_a_body_that_no_longer_works_is_a_loss(
    repo, file, old, new, loser, state, cause
):
    repo.write("ops.yaml", OPS + SOFTMAX + PRODUCT)
    repo.commit()
    repo.edit(file, old, new)
    changes = {(c["op"], c["change"]): c["after"] for c in repo.json("diff", "HEAD")}
    assert changes[loser, "body-lost"] == state
    status, out, _ = repo.run("diff", "HEAD", "--fail-on-loss")
    assert status == 1 and cause in out


def test_an_op_may_be_renamed_with_its_rule(repo):
    repo.write("ops.yaml", SHIFT)
    repo.commit()
    repo.write("ops.yaml", SHIFT.replace("shift", "move").replace("Pointwise", "Move"))
    repo.edit("rules/pointwise.py", "Pointwise", "Move")
    status, out, _ = repo.run("diff", "HEAD", "--fail-on-loss")
    assert status == 0
    assert out == "renamed   move: shift -> move\nrule      move: Pointwise -> Move\n"


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("relu", "tanh", "removed added"),
        ("gelu_a silu_a", "gelu_b silu_b", "renamed renamed"),
        ("gelu_a other", "gelu_b", "renamed removed"),
    ],
)
def test_renames_among_ops_that_share_a_rule(repo, before, after, kinds):
    repo.write("ops.yaml", "".join(map(op, before.split())))
    repo.commit()
    repo.write("ops.yaml", "".join(map(op, after.split())))
    assert [kind for _, kind in repo.changes()] == kinds.split()
