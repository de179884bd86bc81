"""diff --strategies: what the two sides' rules answer."""

import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import spmd
from spmd import Mesh, get_rule
from spmd.core.text import parse_tensor, split_named
from spmd.engine import strategies
from spmd.generator.config import Config
from spmd.generator.project import load_project
from spmd.generator.tools.diff.reach import reached_ops
from spmd.generator.tools.diff.snapshots import Snapshot
from spmd.generator.tools.diff.versions import Version
from spmd.generator.tools.diff.worker import answers
from spmd.op import op_of
from tests.conftest import ROOT
from tests.generating.workspace import gradient, op, snapshot

PRODUCT = op("product", "Tensor x, Tensor w, int n = 0", "Product")
BODY = """\
from spmd import SpmdError, notation, placed, rule

from options import OPTIONS

@rule("Product")
def product(x, w, /):
    return notation("bk,kn->bn", **OPTIONS)
"""
OPTIONS = 'OPTIONS = dict(reduce={"k": "sum"}, linear="0*1")\n'
SAMPLES = """\
from spmd.verify import call, floats, samples

def kernel(*args):
    open("ran", "w")

@samples("product", kernel=kernel)
def calls():
    yield call(floats(4, 6), floats(6, 8))
    yield call(floats(8, 2), floats(2, 8))
"""


@pytest.fixture
def shop(empty):
    """Its body takes its options from a helper outside the rules folder."""
    empty.write("ops.yaml", PRODUCT)
    empty.write("rules/product.py", BODY)
    empty.write("rules/product_samples.py", SAMPLES)
    empty.write("options.py", OPTIONS)
    empty.git("init")
    empty.commit()
    return empty


def summaries(project, base="HEAD", *flags):
    changes = project.json("diff", base, "--strategies", *flags)
    return [f"{c['change'][9]}: {c['summary']}" for c in changes if c["summary"]]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("linear", 'even="n", linear', ["l: w S1 no longer stays sharded on mesh 3"]),
        (
            "0*1",
            "1",
            ["l: x P(sum) or P(avg) no longer stays partial"],
        ),
        (
            '"sum"',
            '"max"',
            [
                "l: x S1 no longer stays sharded on mesh 3",  # a shard is empty
                "l: x S1 no longer gives out P(sum)",
                "g: x S1 now gives out P(max)",
            ],
        ),
    ],
)
def test_a_change_to_a_helper(shop, old, new, expected):
    shop.edit("options.py", old, new)
    assert summaries(shop) == expected


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (
            'merge={"k": {"out": "logsumexp"}}',
            "x S1 no longer stays sharded by a merge",
        ),
        ('halo={"b": (1, 0)}', "x S0 no longer stays sharded by a halo"),
    ],
)
def test_a_lost_merge_or_halo(shop, option, expected):
    shop.write("options.py", f"OPTIONS = dict({option})")
    shop.commit()
    shop.write("options.py", f"OPTIONS = dict(whole={option.split(chr(34))[1]!r})")
    assert summaries(shop) == [f"l: {expected}"]


def test_a_loss_in_each_form(shop):
    shop.edit("rules/product.py", "**OPTIONS", '**OPTIONS, shard="kn"')
    before = snapshot(Path())
    assert shop.run("diff", "HEAD", "--fail-on-loss")[0] == 0
    status, out, err = shop.run("diff", "HEAD", "--strategies", "--fail-on-loss")
    strategy = "product(x=[4,6] S0, w=[6,8] R, n=0) -> out=[4,8] S0 on mesh 2"
    assert status == 1 and "product lost a rule, a working body or a strategy" in err
    assert out.splitlines()[:3] == [
        "strategy-lost product: x S0 no longer stays sharded",
        f"    -{strategy}",
        "body      product: Product",
    ]
    _, lost = shop.json("diff", "HEAD", "--strategies")
    assert (lost["change"], lost["before"]) == ("strategy-lost", strategy)

    markdown = shop.run("diff", "HEAD", "--strategies", "--markdown")[1]
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "<td><strong>strategy-lost</strong></td>" in html
    assert "<code>x S0 no longer stays sharded</code></td>" in html
    assert snapshot(Path()) == before  # no kernel ran, and git's index is as it was


def test_a_gain_against_a_folder_is_no_loss(shop):
    shutil.copytree(".", "../old")
    shop.edit("../old/options.py", "linear", 'whole="n", linear')
    status, out, _ = shop.run("diff", "../old", "--strategies", "--fail-on-loss")
    assert status == 0
    assert out.splitlines()[::2] == ["strategy-gained product: w S1 now stays sharded"]


def test_a_loss_does_not_hide_behind_a_move_new_names_or_dropped_samples(
    shop, monkeypatch
):
    Path("sub").mkdir()
    shop.git("mv", "ops.yaml", "rules", "options.py", "sub")
    monkeypatch.chdir("sub")
    Path("rules/product_samples.py").unlink()
    shop.edit(
        "ops.yaml", "Tensor x, Tensor w, int n = 0", "Tensor a, Tensor w, bool b = true"
    )
    assert summaries(shop) == []
    shop.edit("options.py", "linear", 'whole="b", linear')
    assert summaries(shop) == ["l: x S0 no longer stays sharded"]


def test_a_loss_does_not_hide_behind_a_renamed_op(shop):
    shop.edit("ops.yaml", "product", "times")
    shop.edit("rules/product_samples.py", "product", "times")
    shop.edit("options.py", "linear", 'whole="b", linear')
    assert summaries(shop) == ["l: x S0 no longer stays sharded"]


TWO_BODIES = """\
from spmd import notation, rule

from .table import TABLE

@rule("A")
def a(x, /):
    return notation(TABLE["a"])

@rule("B", "BGrad")
def b(x, /):
    return notation("ij->ij")
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "reached"),
    [
        ("ops.yaml", "- op", "# why\n- op", ""),
        ("ops.yaml", "b\n  args : (Tensor x", "b\n  args : (Tensor y", "b b_grad"),
        ("rules/two.py", "ij->ij", "ij->ji", "b b_grad"),
        ("rules/two.py", 'TABLE["a"]', '"i->i"', "a"),
        ("rules/table.py", "fill('a')", "fill('b')", "a b b_grad"),
        ("rules/table.py", "'i->i'", "'ij->ij'", "a b b_grad"),
        ("rules/two.py", "from spmd", "import elsewhere\nfrom spmd", "a b b_grad"),
    ],
)
def test_only_the_ops_that_a_change_can_reach_are_run(empty, file, old, new, reached):
    def version(folder):
        config = Config((Path("ops.yaml"),), rules=Path("rules"))
        ops = load_project(Config((Path(folder, "ops.yaml"),)), bodies=False).ops
        return Version(ops, Snapshot(Path(folder)), config)

    entries = op("a", rule="A"), op("b", rule="B"), gradient("b", "BGrad"), op("c")
    empty.write("ops.yaml", "".join(entries))
    empty.write("rules/two.py", TWO_BODIES)
    empty.write(
        "rules/table.py", "TABLE = {}\ndef fill(k): TABLE[k] = 'i->i'\nfill('a')"
    )
    shutil.copytree(".", "../old")
    empty.edit(file, old, new)
    assert reached_ops(version("../old"), version(".")) == set(reached.split())


def test_an_input_added_in_the_middle(shop):
    shop.write(
        "ops.yaml",
        op("product", "Tensor x, Tensor c, Tensor w", "Product", extra="optional : c"),
    )
    shop.edit("rules/product.py", "x, w", "x, c, w")
    shop.edit(
        "rules/product.py",
        '"bk,kn->bn", **OPTIONS',
        '"bk,n,kn->bn", reduce={"k": "sum"}, linear="0*2+1"',
    )
    shop.write(
        "rules/product_samples.py", SAMPLES.replace("), floats", "), None, floats")
    )
    assert summaries(shop) == []


def test_a_body_that_places_its_tensors_itself(shop):
    body = """\
out = x.with_placement(x.dims)
    both = (x.dims, x.partial) == (w.dims, w.partial) and not x.partial and KEEP
    out = out if both else x.with_placement()
    return placed([out, w if both else w.with_placement()], [out])
KEEP = True"""
    shop.edit("rules/product.py", 'return notation("bk,kn->bn", **OPTIONS)', body)
    shop.commit()
    shop.edit("rules/product.py", "KEEP = True", "KEEP = False")
    assert summaries(shop)[0] == "l: x S0, w S0 no longer stays sharded"


def test_a_new_rule_shows_its_notation_and_strategies(shop):
    shop.write("ops.yaml", op("product", "Tensor x, Tensor w, int n = 0", None))
    shop.commit()
    shop.write("ops.yaml", PRODUCT)
    lines = shop.run("diff", "HEAD", "--strategies")[1].splitlines()
    assert lines[:3] == [
        "gained    product: Product",
        '     notation bk,kn->bn  reduce={"k": "sum"}  linear="0*1"',
        "strategy-gained product: x S0 now stays sharded",
    ]
    assert len(lines) == 2 + 2 * 5


def test_a_rule_that_now_raises_has_lost_its_strategies(shop):
    shop.edit("rules/product.py", "return", "raise SpmdError('a | b') #")
    (summary,) = summaries(shop)
    assert summary == "l: the rule now raises SpmdError: product: a | b"


def test_what_cannot_be_compared_is_said(shop):
    shop.edit("options.py", "dict", "import nowhere #")
    shop.write("ops.yaml", PRODUCT + op("bare", "Tensor x, Tensor w", "Product"))
    shop.commit()
    shop.write("options.py", OPTIONS)
    _, out, err = shop.run("diff", "HEAD", "--strategies", "--markdown")
    for text in (out, err):
        assert "strategies of bare are not compared: there are no samples" in text
        assert "of product are not compared: the base's rule raises Syntax" in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n1 / 0\n", "rules/product_samples.py:2: ZeroDivisionError"),
        ("import os\nos._exit(0)\n", "its code ended the process"),
    ],
)
def test_broken_samples(shop, text, message):
    shop.write("rules/product_samples.py", text)
    assert message in shop.error("diff", "HEAD", "--strategies")


def test_in_its_own_repository_each_side_has_its_engine_and_bodies(empty):
    ignore = shutil.ignore_patterns("__pycache__")
    for folder in ("spmd", "generator", "templates", "generated"):
        shutil.copytree(ROOT / folder, folder, ignore=ignore)
    for file in ("ops.yaml", "backward.yaml"):
        shutil.copy(ROOT / file, file)
    shutil.copytree(".", "../old")
    for side in (".", "../old"):
        empty.write(f"{side}/one.yaml", op("relu"))
    with open("../old/spmd/__init__.py", "a") as file:
        file.write(
            "import functools\nnotation = functools.partial(notation, shard='')\n"
        )
    found = summaries(empty, "../old", "--ops", "one.yaml")
    assert "g: x S0 now stays sharded" in found


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("divide", "x=[], y=[4,6]"),
        ("matmul", "x=[2,4,6], y=[6,8]"),
        ("layer_norm", "x=[4,6], scale=[6], bias=[6]"),
        ("where_grad", "condition=[4,1], x=[6], y=[4,6], out_grad=[4,6]"),
    ],
)
def test_asking_a_rule_finds_every_strategy_that_the_engine_lists(name, given):
    """This holds only while the default policy keeps a placement that costs nothing."""
    definition = op_of(get_rule(name))
    texts = split_named(given)
    specs = {key: parse_tensor(text, Mesh((2,))) for key, text in texts.items()}
    values = definition.arguments((), specs)
    listed = {
        tuple((t.shape, t.dims, tuple(t.partial.items())) for t in result.inputs)
        for result in strategies(definition.bind(values))
    }
    shapes = [getattr(value, "shape", value) for value in values]
    (kept,) = answers(spmd, {name: (range(len(specs)), [shapes])})[name]
    found = {
        tuple(tensor for (tensor,) in inputs)
        for (mesh, _, _), (inputs, _, exchange) in kept.items()
        if mesh == (2,) and not exchange
    }
    replicated = tuple((t.shape, t.dims, ()) for t in specs.values())
    assert found >= listed - {replicated} != set()  # an unread input stays partial too
