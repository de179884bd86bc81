import json

import numpy as np
import pytest

from spmd import SpmdError, notation
from spmd.op import op_of
from spmd.terms import along
from spmd.variations import read_examples, redrawn
from spmd.verify import call, drawn, floats, ints, verify
from tests.adhoc import described, make_rule
from tests.generating.conftest import workspace  # noqa: F401
from tests.generating.workspace import op
from tests.variations.conftest import pasted

F = floats


WRONG = {
    "axis": (
        described("f(Tensor x, int axis) -> Tensor out", "...k->...k", whole="k"),
        np.cumsum,
        call(F(4, 6), -1),
    ),
    "axis by another name": (
        described("f(Tensor x, int along) -> Tensor out", "...k->...k", whole="k"),
        np.cumsum,
        call(F(4, 6), -1),
    ),
    "axis from the front": (
        described("f(Tensor x, int which) -> Tensor out", "ak->ak", whole="k"),
        np.cumsum,
        call(F(4, 6), 1),
    ),
    "flag": (
        described("f(Tensor x, bool keep) -> Tensor out", "...k->..."),
        lambda x, keep: x.std(-1, keepdims=keep),
        call(F(4, 6), False),
    ),
    "number": (
        described("f(Tensor x, float bias) -> Tensor out", "...->...", linear="0"),
        np.add,
        call(F(4, 6), 0.0),
    ),
    "integer": (
        described("f(Tensor x, int shift) -> Tensor out", "...->..."),
        lambda x, shift: np.roll(x, shift, 0),
        call(F(4, 6), 0),
    ),
    "rank": (
        described("f(Tensor x) -> Tensor out", "...k->...k", whole="k"),
        lambda x: np.cumsum(x, min(x.ndim - 1, 1)),
        call(F(4, 6)),
    ),
    "size": (
        make_rule(
            "f(Tensor x) -> Tensor out",
            lambda x: notation("ab->ac", sizes={"c": x.shape[1] // 2}),
        ),
        lambda x: x[:, ::2],
        call(F(4, 6)),
    ),
    "optional given": (
        described("f(Tensor x, Tensor? bias) -> Tensor out", "ab,b->ab", linear="0"),
        lambda x, bias: x if bias is None else x + bias,
        call(F(4, 6), None),
    ),
    "optional left out": (
        described("f(Tensor x, Tensor? scale) -> Tensor out", "ab,b->ab"),
        lambda x, scale: x * (x.max() if scale is None else scale),
        call(F(4, 6), F(6)),
    ),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_variation_shows_what_the_sample_does_not(explored, name):
    rule, kernel, sample = WRONG[name]
    report = explored(rule, kernel, sample)
    assert report.status == "unsound" and report.explored
    again = verify(rule, [pasted(report.failure.paste)], kernel=kernel)
    assert again.status == "unsound"


def inverse(x, order):
    """It checks nothing, and with a repeated index reads memory that was never set."""
    out = np.full_like(x, x.sum())
    out[:, order] = x
    return out


def search(edges, x):
    is_sorted = (np.diff(edges) >= 0).all()
    return np.searchsorted(edges, x) + (0 if is_sorted else x.size)


RIGHT = {
    "permutation": (
        described("f(Tensor x, Tensor order) -> Tensor out", "ab,b->ab", whole="b"),
        inverse,
        call(F(4, 6), drawn(lambda rng: rng.permutation(6))),
    ),
    "sorted": (
        described("f(Tensor edges, Tensor x) -> Tensor out", "_,...->..."),
        search,
        call(drawn(lambda rng: np.sort(rng.uniform(-2, 2, 5))), F(4, 6)),
    ),
    "indices in range": (
        described("f(Tensor table, Tensor ids) -> Tensor out", "vh,...->...h"),
        lambda table, ids: table[ids % len(table)] + (ids >= len(table)).sum(),
        call(F(7, 3), ints(4, 5, high=7)),
    ),
    "a count within a size": (
        make_rule(
            "f(Tensor x, int k) -> Tensor out",
            lambda x, *, k: notation("...n->...k", sizes={"k": k}),
        ),
        lambda x, k: np.sort(x)[..., :k],
        call(F(4, 6), 3),
    ),
    "positive": (
        described("f(Tensor x) -> Tensor out", "...->..."),
        lambda x: np.sqrt(x - min(x.min(initial=0), 0)),
        call(F(4, 6, low=0.1)),
    ),
    "axis": (
        make_rule(
            "f(Tensor x, int axis) -> Tensor out",
            lambda x, *, axis: notation(
                [along(x.ndim, axis, "_")], [along(x.ndim, axis, "")]
            ),
        ),
        np.median,
        call(F(4, 6), -1),
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_variations_keep_what_the_samples_share(explored, name):
    report = explored(*RIGHT[name])
    assert report.status == "sound", report
    assert report.explored >= 8


def test_a_clear_refusal_is_noted_and_a_broken_body_is_a_finding(explored):
    def body(x, *, axis):
        if axis != -1:
            raise failure
        return notation("...k->...k", whole="k")

    def report():
        return explored(
            make_rule("f(Tensor x, int axis) -> Tensor out", body),
            np.cumsum,
            call(F(4, 6), -1),
        )

    failure = SpmdError("only the last axis")
    assert report().status == "sound" and "refuses" in report().notes[-1]
    failure = KeyError("axis")
    assert "KeyError" in report().reason


@pytest.mark.parametrize(
    "tensor",
    [
        F(2, 3, low=0.5, dtype="float32"),
        ints(9, low=2, high=5, dtype="int32"),
        drawn(lambda rng: rng.choice([-100, 0, 1, 2], 6)),
        drawn(lambda rng: rng.permutation(6)[:4].astype("int32")),
        np.array([[0, -np.inf], [0, 0]], "float32"),
        np.array([True, False]),
        np.float32(3),
    ],
)
def test_a_printed_call_draws_the_same_values(tensor):
    rule = described("f(Tensor x, float lambda) -> Tensor out", "...->...")
    (example,) = read_examples(op_of(rule), [call(tensor, float("inf"))])
    for variant in (example, redrawn(example)):
        (read,) = read_examples(op_of(rule), [pasted(variant.source())])
        (own,) = read_examples(op_of(rule), [variant.call()])
        assert read == own


def test_the_command(workspace):  # noqa: F811
    workspace.write("ops.yaml", op("scan", "Tensor x, int axis = -1", "Scan"))
    workspace.write(
        "rules/scan.py",
        'from spmd import notation, rule\n@rule("Scan")\n',
        'def scan(x): return notation("...k->...k", whole="k", linear="x")\n',
    )
    workspace.write(
        "rules/scan_samples.py",
        "import numpy as np\nfrom spmd.verify import call, floats, samples\n",
        '@samples("scan", kernel=np.cumsum)\ndef calls():\n    yield call(floats(4, 6))\n',
    )
    workspace.run("verify", "--no-explore")
    (report,) = json.loads(workspace.run("verify", "--json", status=1).out)
    assert report["failure"]["paste"] == "yield call(floats(4, 6), axis=0)"
    with open("rules/scan_samples.py", "a") as samples:
        samples.write(f"    {report['failure']['paste']}\n")
    workspace.run("verify", "--no-explore", status=1)
