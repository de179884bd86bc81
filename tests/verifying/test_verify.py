import os
import signal
import time

import numpy as np
import pytest

from spmd import get_rule, placed
from spmd.core.spec import KINDS
from spmd.simulator.shares import combine, kinds_for, split
from spmd.verify import call, floats, verify
from tests.adhoc import described, make_rule
from tests.conftest import require

UNARY = "f(Tensor x) -> Tensor out"
CALLS = [call(floats(4, 6))]


@pytest.mark.parametrize("dtype", ["float64", "int32", "bool", "complex128"])
@pytest.mark.parametrize("shape", [(), (5, 8)])
def test_shares_combine_into_the_value(dtype, shape):
    rng = np.random.default_rng(0)
    value = np.asarray(rng.integers(0, 3, shape)).astype(dtype)
    assert set(kinds_for(value)) <= set(KINDS)
    for kind in kinds_for(value):
        shares = split(value, kind, 3, rng)
        np.testing.assert_allclose(combine(shares, kind), value, atol=1e-12)
        assert {share.dtype for share in shares} == {value.dtype}
        assert not shape or not np.array_equal(shares[0], shares[1])


@pytest.mark.parametrize(
    ("options", "missed"),
    [({"shard": ""}, 3), ({"shard": "a"}, 2), ({}, 1), ({"linear": "0"}, 0)],
)
def test_needless_resharding_is_counted(options, missed):
    report = verify(described(UNARY, "ab->ab", **options), CALLS, kernel=np.negative)
    assert (report.status, report.missed) == ("sound", missed)
    assert report.shards == (options.get("shard") != "")


def test_a_lucky_match_is_no_miss():
    def rarely_negative(x):
        return x.min() < 0

    # Most draws are all positive, and then each device alone has the answer.
    calls = [call(floats(8, low=-0.2))]
    rule = described(UNARY, "a->", reduce={"a": "any"})
    assert verify(rule, calls, kernel=rarely_negative).missed == 0


def test_an_answer_that_changes_when_fed_back_is_unsound():
    def restless(x):
        moved = x.with_placement([0, -1] if x.dims[0] == () else None)
        return placed([moved], [moved])

    report = verify(make_rule(UNARY, restless), CALLS, kernel=np.negative)
    assert (report.status, "changes its answer" in report.reason) == ("unsound", True)


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "crashed"),
        (lambda: os._exit(3), "status 3"),
        (lambda: time.sleep(60), "did not finish"),
        (lambda: int("x"), "ValueError"),
    ],
)
def test_a_kernel_that_dies_on_a_piece_is_a_finding(mishap, reason):
    def kernel(x):
        return x if x.shape == (4, 6) else mishap()

    report = verify(described(UNARY, "ab->ab"), CALLS, kernel=kernel, timeout=3)
    assert (report.status, reason in report.reason) == ("unsound", True)


def test_a_kernel_that_dies_on_a_probe_hides_no_later_miss():
    def kernel(x):
        return x if x.shape[1] == 6 else os._exit(1)

    report = verify(described(UNARY, "ab->ab", shard=""), CALLS, kernel=kernel)
    assert (report.status, report.missed) == ("sound", 2)


def test_a_kernel_may_work_in_place_if_its_body_says_so():
    def kernel(x):
        x[x < 0] = 0
        return x

    rule = described("f(Tensor x) -> Tensor out", "ab->ab", mutates=["x"])
    assert verify(rule, [call(floats(4, 6))], kernel=kernel, limit=8).status == "sound"
    report = verify(get_rule("relu"), [call(floats(4, 6))], kernel=kernel, limit=8)
    assert (report.status, "add 'x' to its mutates" in report.reason) == (
        "unsound",
        True,
    )


def unwritten(x):
    raise NotImplementedError("not written yet")


@pytest.mark.parametrize(
    ("calls", "kernel", "reason", "broken"),
    [
        ([], np.negative, "no samples", False),
        (CALLS, None, "no kernel", False),
        (CALLS, np.random.default_rng(0).normal, "other outputs on each run", False),
        (CALLS, unwritten, "not written yet", False),
        (CALLS, lambda x: x[9], "sample 0 fails unsharded: IndexError", True),
        (CALLS, lambda x: (x, x), "returns 2 output", True),
        ([call()], np.negative, "gives no 'x'", True),
    ],
)
def test_what_no_kernel_judges_is_never_sound(calls, kernel, reason, broken):
    report = verify(described(UNARY, "ab->ab"), calls, kernel=kernel)
    assert (report.status, report.placements, report.broken) == (
        "unverified",
        0,
        broken,
    )
    assert reason in report.reason


def test_an_unjudged_op_still_gets_the_structural_checks():
    assert verify(described(UNARY, "abc->abc"), CALLS).status == "unsound"


def test_the_catalogue_is_judged_by_paddle():
    require("paddle")
    reports = [
        verify(get_rule(op), limit=10, explore=False) for op in ("relu", "concat_grad")
    ]
    assert [(r.status, r.judge) for r in reports] == [
        ("sound", "paddle"),
        ("sound", "paddle autograd"),
    ]


def test_another_kernel_can_be_held_against_a_shipped_rule():
    assert verify(get_rule("relu"), CALLS, kernel=np.flip).status == "unsound"


def test_a_mask_that_fills_most_of_an_output_hides_no_error():
    def kernel(x):
        is_kept = np.abs(x) > 1.5
        return np.where(is_kept, x - x.mean(), np.finfo(float).min)

    rule = described("f(Tensor x) -> Tensor out", "ab->ab")
    report = verify(rule, [call(floats(8, 8))], kernel=kernel, explore=False, limit=4)
    assert report.status == "unsound"
