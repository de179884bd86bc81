"""Merges, halos and group slices are run as ``sharded`` runs them."""

import numpy as np
import pytest

from spmd import notation
from spmd.verify import bools, call, floats, ints
from tests.adhoc import described, make_rule

UNARY = "f(Tensor x) -> Tensor out"
EXPLORING = {"limit": 30, "explore": True}


def causal(x):
    """Each output reads three inputs before its own."""
    return sum((n + 1) * np.pad(x, (3, 0))[n : n + len(x)] for n in range(4))


def smooth(mode):
    return lambda x: np.convolve(np.pad(x, 1, mode), [1, 2, 4], "valid")


@pytest.mark.parametrize(
    ("kernel", "halo", "status"),
    [
        (causal, (3, 0), "sound"),
        (causal, (2, 0), "unsound"),
        (smooth("constant"), (1, 1), "sound"),
        (smooth("edge"), (1, 1), "sound"),
        (smooth("constant"), (1, 0), "unsound"),
        (smooth("wrap"), (1, 1), "unsound"),
        (smooth("wrap"), (9, 9), "unsound"),
    ],
)
def test_a_halo_is_tried_on_shards_that_are_longer(verdict, kernel, halo, status):
    rule = described(UNARY, "s->s", halo={"s": halo}, linear="x")
    report = verdict(rule, kernel, call(floats(3)))
    assert report.largest["x"] >= (12,) or status == "unsound"
    assert (report.status, report.misses) == (status, ()), report
    assert report.reason.startswith("with its halo") == (status == "unsound")


def banded(x):
    """A dense product, in which a zero beyond the band turns an inf into a NaN."""
    return np.triu(np.tril(np.ones((len(x), len(x)), x.dtype)), -1) @ x


def guarded(x):
    return banded(x) if np.isfinite(x).all() else np.full_like(x, np.nan)


@pytest.mark.parametrize(
    ("kernel", "status"), [(banded, "sound"), (guarded, "unsound")]
)
def test_a_nan_from_beyond_the_halo_counts_only_if_it_is_looked_for(
    verdict, kernel, status
):
    rule = described(UNARY, "sd->sd", halo={"s": (1, 0)})
    report = verdict(rule, kernel, call(floats(6, 3)), settings={"explore": True})
    assert report.status == status, report


@pytest.mark.parametrize(("after", "status"), [(1, "sound"), (0, "unsound")])
def test_strided_windows_over_two_dimensions(verdict, after, status):
    def pool(x):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1), (3, 3))
        return windows[::2, ::2].max((2, 3))

    def body(x):
        sizes = {"o": (x.shape[0] + 1) // 2, "p": (x.shape[1] + 1) // 2}
        halo = {"h->o": (1, after, 2), "w->p": (1, 1, 2)}
        return notation("hw->op", sizes=sizes, halo=halo)

    report = verdict(
        make_rule(UNARY, body), pool, call(floats(7, 8)), settings=EXPLORING
    )
    assert report.status == status, report


def masked_mean(loss, label, ignored):
    kept = label != ignored
    return (loss * kept).sum() / kept.sum(), kept.sum()


@pytest.mark.parametrize(
    ("fold", "status"), [("avg by count", "sound"), ("avg", "unsound")]
)
def test_a_mean_is_weighted_by_its_count(verdict, fold, status):
    signature = "f(Tensor loss, Tensor label, int ignored) -> Tensor mean, Tensor count"
    rule = described(signature, "t,t->,", merge={"t": {"mean": fold, "count": "sum"}})
    sample = call(floats(2), ints(2, high=6), -7)
    for settings in {}, EXPLORING:
        report = verdict(rule, masked_mean, sample, settings=settings)
        assert report.status == status, report
        assert not any("S0" in miss for miss in report.misses)


def shifted_logsumexp(x):
    """NaN on a row that is all -inf."""
    top = x.max(1)
    return np.log(np.exp(x - top[:, None]).sum(1)) + top


def test_a_wholly_masked_shard_must_not_spoil_a_merge(verdict):
    rule = described(UNARY, "tv->t", merge={"v": {"out": "logsumexp"}})
    report = verdict(rule, shifted_logsumexp, call(floats(3, 4)))
    assert "with -inf in all of the first shard of x" in report.failure.text
    safe = verdict(
        rule,
        lambda x: np.logaddexp.reduce(x, 1),
        call(floats(3, 4)),
        settings=EXPLORING,
    )
    assert safe.status == "sound", safe


def attend(q, k, v, mask):
    scores = np.where(mask, q @ k.T, -np.inf)
    lse = np.logaddexp.reduce(scores, 1)
    return np.exp(scores - lse[:, None]) @ v, lse


@pytest.mark.parametrize(
    ("fold", "status"), [("avg by exp(lse)", "sound"), ("avg by lse", "unsound")]
)
def test_attention_over_split_keys(verdict, fold, status):
    rule = described(
        "f(Tensor q, Tensor k, Tensor v, Tensor mask) -> Tensor out, Tensor lse",
        "sd,td,te,st->se,s",
        whole="de",
        merge={"t": {"out": fold, "lse": "logsumexp"}},
    )
    sample = call(floats(3, 2), floats(8, 2), floats(8, 5), bools(3, 8, p=0.9))
    assert verdict(rule, attend, sample).status == status


@pytest.mark.parametrize(
    ("kind", "status"), [("largest", "sound"), ("smallest", "unsound")]
)
def test_a_top_k_may_return_any_of_equal_elements(verdict, kind, status):
    def top(x):
        indices = np.argsort(x, 1, kind="stable")[:, ::-1][
            :, :3
        ]  # the last of equal ones
        return np.take_along_axis(x, indices, 1), indices

    rule = described(
        "f(Tensor x) -> Tensor values, Tensor indices",
        "tv->tk,tk",
        sizes={"k": 3},
        merge={"v": {"values": f"{kind} along k", "indices": "index of values"}},
    )
    tied = np.tile(np.arange(8.0), (2, 2))
    assert verdict(rule, top, call(floats(2, 4)), call(tied)).status == status


def test_a_device_slices_out_its_key_head(verdict):
    def grouped(q, k):
        return q * np.repeat(k, len(q) // len(k), 0)

    def interleaved(q, k):
        return q * np.tile(k, (len(q) // len(k), 1))

    rule = described("f(Tensor q, Tensor k) -> Tensor out", "(hg)d,hd->(hg)d")
    sample, four = call(floats(8, 3), floats(2, 3)), {"mesh": (4,), "evidence": False}
    assert verdict(rule, grouped, sample).status == "sound"
    report = verdict(rule, interleaved, sample, settings=four)
    assert report.reason.startswith("with its group slice"), report
