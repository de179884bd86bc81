"""``merge``, ``halo`` and group slices in the engine."""

import itertools

import numpy as np
import pytest

from spmd import Mesh, RuleError, TensorSpec, get_rule, notation
from spmd.engine import choose
from spmd.op import op_of
from tests.adhoc import described, make_rule
from tests.specs import placements, spec

MEAN = "mean(Tensor loss, Tensor label) -> Tensor mean, Tensor count"
BY_COUNT = {"t": {"mean": "avg by count", "count": "sum"}}
WINDOW = "window(Tensor x, Tensor w) -> Tensor out"


def exchanging(rule, *values, **scope):
    call = op_of(rule).bind(values).with_exchanges(**scope)
    answer = choose(call)
    return answer, call.exchanges(answer)


def test_a_plain_call_keeps_the_factor_whole():
    tokens = spec((4096,), "S0")
    mean = described(MEAN, "t,t->,", merge=BY_COUNT)
    assert placements(mean(tokens, tokens)) == (["R", "R"], ["R", "R"])
    window = described(WINDOW, "sc,kc->sc", halo={"s": (3, 0)})
    assert placements(window(spec((64, 2), "S0"), spec((4, 2))))[1] == ["R"]


def test_a_merge_is_weighed_by_its_traffic():
    mean = described(MEAN, "t,t->,", merge=BY_COUNT)
    tokens = spec((4096,), "S0", (4,))
    answer, exchanges = exchanging(mean, tokens, tokens)
    assert placements(answer) == (["S0", "S0"], ["R", "R"])
    assert exchanges.received(answer.inputs, answer.outputs) == 3
    attend = described(
        "attend(Tensor q, Tensor k) -> Tensor out, Tensor lse",
        "sd,td->sd,s",
        whole="d",
        merge={"t": {"out": "avg by exp(lse)", "lse": "logsumexp"}},
    )
    for queries, is_merged in (2, True), (4096, False):
        _, exchanges = exchanging(attend, spec((queries, 8)), spec((64, 8), "S0"))
        assert bool(exchanges) == is_merged


def test_a_top_k_needs_k_elements_in_each_shard():
    top = described(
        "top(Tensor x) -> Tensor values, Tensor indices",
        "v->k,k",
        sizes={"k": 3},
        merge={"v": {"values": "largest along k", "indices": "index of values"}},
    )
    call = op_of(top).bind([spec((5,), "S0")]).with_exchanges()
    assert not call.fits(call.combine(((0, 0),)))
    assert exchanging(top, spec((600,), "S0"))[1].merges[0].folds[1].source == 0


def test_a_max_that_needs_a_gradient_is_a_merge():
    values = spec((4, 600), "S1"), [1], False
    assert placements(exchanging(get_rule("max"), *values)[0])[1] == ["P(max)"]
    answer, exchanges = exchanging(get_rule("max"), *values, reductions=True)
    assert placements(answer) == (["S1"], ["R"]) and exchanges.merges[0].has_ties


@pytest.mark.parametrize("padding", [0, 1, 2])
def test_a_window_gives_each_device_its_outputs(padding):
    def pool(x, width, stride):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, padding), width)
        return (windows[::stride] * np.arange(1, width + 1)).sum(1)

    ran = 0
    for size, width, stride, count in itertools.product(
        (17, 24), (3, 8), (1, 2, 3), (2, 4)
    ):
        x = np.arange(1.0, size + 1)
        whole, mesh = pool(x, width, stride), Mesh((count,))
        halo = {"h->o": (padding, width - 1 - padding, stride)}
        rule = described(
            "pool(Tensor x) -> Tensor out", "h->o", sizes={"o": len(whole)}, halo=halo
        )
        call = op_of(rule).bind([TensorSpec((size,), mesh, [0])]).with_exchanges()
        if not call.fits(strategy := call.combine(((0, 0),))):
            continue
        (found,) = call.exchanges(call.answer(strategy)).halos
        windows = [found.window(mesh, device) for device in mesh.coordinates()]
        parts = [
            pool(x[slice(*w.widened)], width, stride)[slice(*w.kept)] for w in windows
        ]
        assert np.concatenate(parts).tolist() == whole.tolist()
        ran += 1
    assert ran > 18


def test_a_piece_starts_where_the_widened_shard_does():
    def local(piece):
        return {"offset": (piece.start("s"), piece.size("s"))}

    rule = make_rule(
        "shift(Tensor x, int[] offset) -> Tensor out",
        lambda x: notation("s->s", halo={"s": (3, 1)}, local=local),
    )
    answer, exchanges = exchanging(rule, spec((64,), "S0", (4,)), ())
    assert [answer.local_attrs([n])["offset"] for n in range(4)] == [
        (0, 17),
        (13, 20),
        (29, 20),
        (45, 19),
    ]
    assert exchanges.received(answer.inputs, answer.outputs) == 4


def test_each_device_slices_out_its_own_key_head():
    signature = "grouped(Tensor q, Tensor k) -> Tensor out"
    rule = described(signature, "(hg)d,hd->(hg)d")
    q, k = spec((8, 6), "S0", (4,)), spec((2, 6), "R", (4,))
    assert placements(rule(q, k))[0] == ["R", "R"]
    answer, exchanges = exchanging(rule, q, k)
    assert placements(answer) == (["S0", "R"], ["S0"])
    assert [exchanges.slices[0].index(q.mesh, (n,)) for n in range(4)] == [0, 0, 1, 1]
    assert not exchanging(described(signature, "(hg)d,hd->(hg)d", whole="g"), q, k)[1]
    assert not exchanging(rule, spec((12, 6), "S0", (4,)), spec((3, 6), "R", (4,)))[1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,t->,", {"merge": {"t": {"mean": "median"}}}, "'median' is not one of sum"),
        ("t,t->,", {"merge": {"t": {"mean": "avg by cuont"}}}, "did you mean 'count'"),
        (
            "t,t->,",
            {"merge": {"t": {"mean": "sum"}}},
            "does not say how 'count' is made",
        ),
        ("t,t->,", {"merge": {"t": "sum"}}, "merge takes a mapping"),
        ("t,t->,", {"merge": BY_COUNT, "whole": "t"}, "merge and whole both name 't'"),
        ("t,t->t,", {"merge": BY_COUNT}, "'mean', which has 't' itself"),
        ("t,t->,", {"merge": {"t": {0: "sum", 1: "index of 0"}}}, "not a max, a min"),
        ("t,t->t,", {"halo": {"t": (1, 0)}}, "which 'count' lacks"),
        ("t,t->t,t", {"halo": {"t": (1, -1)}}, "integers that are not negative"),
        ("t,t->t,t", {"halo": {"t": (1, 1, 2)}}, "the output's own factor"),
        ("t,t->t,t", {"halo": {"z": (1, 1)}}, "halo names 'z'"),
        ("t,t->t,t", {"halo": {"t": 3}}, "halo takes a mapping"),
    ],
)
def test_a_misuse_is_named(text, options, message):
    with pytest.raises(RuleError, match=message):
        exchanging(described(MEAN, text, **options), spec((8,)), spec((8,)))
