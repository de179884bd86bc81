"""Weak samples never pass a wrong rule, and hard arithmetic never fails a right one."""

import numpy as np
import pytest

from spmd import SpmdError, notation, placed
from spmd.simulator.runner import Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.verify import bools, call, drawn, floats, ints, samples, verify
from spmd.verify.check import check
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from tests.adhoc import described, make_rule

UNARY = "f(Tensor x) -> Tensor out"
BINARY = "f(Tensor x, Tensor y) -> Tensor out"
PAIR = "f(Tensor x) -> Tensor out, Tensor extra"
EACH, BY_ROW = described(UNARY, "ab->ab"), described(UNARY, "ab->ab", whole="b")
BY_COLUMN, WHOLE = (described(UNARY, "ab->ab", whole=f) for f in ("a", "ab"))
EACH_PAIR = described(BINARY, "ab,ab->ab")
WHOLE_PAIR = described(BINARY, "ab,ab->ab", shard="")
SUM, MAX, ANY, ALL, AVG = (
    described(UNARY, "ak->a", reduce={"k": kind})
    for kind in ("sum", "max", "any", "all", "avg")
)
LINEAR_SUM = described(UNARY, "ak->a", reduce={"k": "sum"}, linear="x")
MATMUL = described(BINARY, "ik,kj->ij", reduce={"k": "sum"}, linear="x*y")
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def judged():
    with Worker() as worker:

        def judged(rule, kernel, *calls, seed=0, **options):
            group = Samples(list(calls).copy, kernel, **options)
            settings = Settings(seed, limit=20, explore=False)
            return check(
                rule, Declarations({"f": [group]}), settings, Workers(worker, worker)
            )

        yield judged


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def step(rate):
    return lambda p, g: p - rate * g / np.linalg.norm(g)


def in_float32(kernel):
    return lambda *arrays: kernel(*(array.astype("float32") for array in arrays))


def total(x):
    return x.sum(-1)


def count_above(threshold):
    return lambda x: (abs(x) > threshold).sum(-1)


def single(*shape, **options):
    return floats(*shape, dtype="float32", **options)


def cancelling(rng):
    large = rng.uniform(1e5, 1e6, (4, 32))
    return np.hstack([large, rng.uniform(-1, 1, (4, 32)) - large]).astype("float32")


def own_placement(x):
    x = x.with_placement(x.dims)
    return placed([x], [x])


# The kernel, a call, a wrong rule and a right one.
WEAK = {
    "all NaN": (lambda x: -(x * np.log(x)).sum(-1), [floats(4, 16)], MAX, SUM),
    "NaN outside a narrow domain": (
        lambda x: np.arccosh(x).sum(-1),
        [floats(4, 16)],
        MAX,
        SUM,
    ),
    "all inf": (
        lambda x: np.exp(x).sum(-1),
        [floats(4, 16, low=800, high=900)],
        MAX,
        SUM,
    ),
    "all inf, given": (
        lambda x: np.exp(x).sum(-1),
        [RNG.normal(850, 1, (4, 16))],
        MAX,
        SUM,
    ),
    "all zero": (count_above(60), [floats(4, 16)], MAX, SUM),
    "all zero, in a stated range": (
        count_above(60),
        [floats(4, 16, low=0, high=1)],
        MAX,
        SUM,
    ),
    "a count of 0 or 1": (count_above(0.99), [floats(4, 16, low=0, high=1)], MAX, SUM),
    "a rare id": (lambda x: (x == 0).sum(-1), [ints(4, 8, high=999)], MAX, SUM),
    "always true": (lambda x: x.any(-1), [bools(4, 64)], ALL, ANY),
    "a small step": (step(1e-4), [single(4, 6)] * 2, EACH_PAIR, WHOLE_PAIR),
    "a small step, only in float32": (
        in_float32(step(1e-4)),
        [RNG.normal(size=(4, 6)).astype("float32")] * 2,
        EACH_PAIR,
        WHOLE_PAIR,
    ),
    "a step below float32": (step(1e-9), [single(4, 6)] * 2, EACH_PAIR, WHOLE_PAIR),
    "one input drowns another": (
        in_float32(lambda p, g: p - 1e-8 * (g - g.mean())),
        [single(4, 6)] * 2,
        EACH_PAIR,
        WHOLE_PAIR,
    ),
    "a step by the local size": (
        lambda p, g: p - 1e-4 * g / len(g),
        [single(4, 6)] * 2,
        EACH_PAIR,
        WHOLE_PAIR,
    ),
    "small halves": (softmax, [floats(4, 2048, dtype="float16")], EACH, BY_ROW),
    "bfloat16": (softmax, [floats(4, 64, dtype="bfloat16")], EACH, BY_ROW),
    "a steep kernel in bfloat16": (
        lambda x: softmax(x * x.dtype.type(30)) / x.dtype.type(8),
        [floats(4, 8, low=1, high=2, dtype="bfloat16")],
        EACH,
        BY_ROW,
    ),
    "beside a mask": (
        lambda x: np.where(np.arange(x.shape[1]), x.cumsum(0), -1e30),
        [floats(4, 6)],
        BY_ROW,
        described(UNARY, "ab->ab", shard=""),
    ),
    "a count beside a bias": (
        lambda x, b: count_above(60)(x) + b,
        [floats(4, 8, low=0, high=1), floats(4)],
        described(BINARY, "ak,a->a", reduce={"k": "max"}),
        described(BINARY, "a_,a->a"),
    ),
    "tiny values": (
        lambda x: x.cumsum(1),
        [floats(4, 6, low=0, high=1e-12)],
        EACH,
        BY_ROW,
    ),
    "a clip that never bites": (
        lambda x: x * min(1, 100 / np.linalg.norm(x)),
        [floats(4, 6)],
        EACH,
        WHOLE,
    ),
    "a floor that never bites": (
        lambda x: x / max(np.linalg.norm(x), 1e3),
        [floats(4, 6)],
        EACH,
        WHOLE,
    ),
    "a dimension of 1": (lambda x: x.cumsum(0), [floats(1, 6)], EACH, BY_COLUMN),
    "a dimension of 1, given": (
        lambda x: x - x.max(0) / 2,
        [RNG.normal(size=(1, 6))],
        EACH,
        BY_COLUMN,
    ),
    "a dimension of 1, placed": (
        lambda x: x.cumsum(0),
        [floats(1, 6)],
        make_rule(UNARY, own_placement),
        BY_COLUMN,
    ),
    "a size that no mesh divides": (total, [floats(4, 7)], AVG, SUM),
    "a prime beyond any mesh": (total, [floats(4, 37)], AVG, SUM),
    "equal pieces": (lambda x: x * x.max(0), [np.ones((4, 6))], EACH, BY_COLUMN),
    "a constant that is none": (
        count_above(60),
        [floats(4, 16)],
        described(UNARY, "ak->a", constant=["out"], free="k"),
        SUM,
    ),
    "values that are read after all": (
        count_above(60),
        [floats(4, 16)],
        described(UNARY, "a_->a", shape_only=["x"]),
        SUM,
    ),
    "one output of two": (
        lambda x: (x, np.log(x).sum(-1)),
        [floats(4, 16)],
        described(PAIR, "ak->ak,a", reduce={"k": "max"}),
        described(PAIR, "ak->ak,a", reduce={"k": "sum"}),
    ),
    "a small bias": (
        lambda x: x + 1e-5,
        [single(4, 6)],
        described(UNARY, "ab->ab", linear="x"),
        EACH,
    ),
}


@pytest.mark.parametrize("kind", WEAK)
def test_weak_samples_still_tell_right_from_wrong(judged, kind):
    kernel, tensors, wrong, right = WEAK[kind]
    caught = judged(wrong, kernel, call(*tensors))
    assert caught.status == "unsound", caught
    passed = judged(right, kernel, call(*tensors))
    assert passed.status == "sound", passed


HARD = {
    "cancellation": (LINEAR_SUM, total, drawn(cancelling)),
    "a difference of sums": (
        SUM,
        lambda x: (x + 1e4).sum(-1) - 1e4 * x.shape[1],
        single(4, 64),
    ),
    "some -inf": (EACH, lambda x: np.log(np.maximum(x, 0)), floats(4, 6)),
    "a mask": (MAX, lambda x: np.where(x > 1.5, x, -np.inf).max(-1), floats(8, 4)),
    "a large sum": (LINEAR_SUM, total, single(2, 100_000, low=0, high=1000)),
    "a large sum, one by one": (
        SUM,
        in_float32(lambda x: x.cumsum(-1)[:, -1]),
        single(2, 100_000, low=0, high=1),
    ),
    "a product": (MATMUL, np.matmul, single(5, 300), single(300, 7)),
    "float32 inside": (
        MATMUL,
        lambda *a: in_float32(np.matmul)(*a).astype(float),
        floats(5, 64),
        floats(64, 7),
    ),
    "bfloat16": (LINEAR_SUM, total, floats(4, 64, dtype="bfloat16")),
    "a sum that stalls": (SUM, total, floats(2, 2048, low=0, high=1, dtype="bfloat16")),
    "float16": (
        MATMUL,
        np.matmul,
        floats(4, 32, dtype="float16"),
        floats(32, 3, dtype="float16"),
    ),
    "a variance": (
        described(UNARY, "a_->a"),
        lambda x: (x * x).mean(-1) - x.mean(-1) ** 2,
        single(4, 64, low=999, high=1001),
    ),
    "a shared maximum": (
        BY_ROW,
        lambda x: (p := np.exp(x - x.max(initial=0))) / p.sum(1, keepdims=True),
        single(4, 6),
    ),
    "a kernel that is wrong in float64": (
        EACH,
        lambda x: x + (x.dtype == float and len(x) < 4),
        single(4, 6),
    ),
    "terms that are lost": (
        LINEAR_SUM,
        total,
        np.array([[1e17, 1, -1e17, 1], [3e17, 2, -3e17, 5]]),
    ),
    "another way to add up": (
        described(UNARY, "ka->a"),
        lambda x: x.sum(0),
        floats(3000, 2, low=0, dtype="float16"),
    ),
    "a count of all": (described(UNARY, "k->", reduce={"k": "sum"}), len, floats(6)),
    "one given index": (
        described(BINARY, "_b,i->ib"),
        lambda x, i: x[i],
        floats(3, 2),
        np.array([2]),
    ),
    "chance that the data rule out": (
        described(UNARY, "a_->a"),
        lambda x: np.array([np.random.choice(len(r), p=r / r.sum()) for r in x], int),
        np.eye(8)[::2] * 3,
    ),
    "signed bytes": (LINEAR_SUM, total, ints(4, 6, low=-128, high=128, dtype="int8")),
    "large values": (LINEAR_SUM, total, floats(4, 6, low=-1e12, high=1e12)),
    "small values": (LINEAR_SUM, total, single(4, 6, low=-1e-12, high=1e-12)),
    "bytes": (LINEAR_SUM, total, ints(4, 6, high=256, dtype="uint8")),
    "a stated domain": (
        EACH,
        lambda x: x / max(1, abs(x).max(initial=0)),
        floats(4, 6, low=-1, high=1),
    ),
    "a declared constant": (
        described(PAIR, "ab->ab,", constant=["extra"]),
        lambda x: (-x, 7),
        floats(4, 6),
    ),
    "only the shape": (
        described(UNARY, "ab->ab", shape_only=["x"]),
        np.ones_like,
        floats(4, 6),
    ),
}


@pytest.mark.parametrize("kind", HARD)
def test_a_right_rule_stays_sound(judged, kind):
    rule, kernel, *tensors = HARD[kind]
    for seed in range(2):
        report = judged(rule, kernel, call(*tensors), seed=seed)
        assert report.status == "sound", report


@pytest.mark.parametrize(
    ("rule", "kernel", "tensor", "options", "words"),
    [
        (MAX, lambda x: total(x) * np.nan, floats(4, 6), {}, ["NaN", "low="]),
        (MAX, count_above(100), ints(4, 6), {}, ["is the same", "constant="]),
        (EACH, np.flip, floats(4, 6), {"ignore": ("out",)}, ["no output", "ignore="]),
        (EACH, softmax, floats(4, 6), {"tolerance": 2}, ["less than the tolerance"]),
        (
            EACH,
            lambda x: x.reshape(1, 6) if len(x) > 1 else x,
            floats(1, 6),
            {},
            ["x S0", "add one"],
        ),
        (
            described(PAIR, "ab->ab,ab"),
            lambda x: (x, 0 * x),
            floats(4, 6),
            {},
            ["extra is the same"],
        ),
    ],
)
def test_what_could_not_fail_is_unverified(
    judged, rule, kernel, tensor, options, words
):
    report = judged(rule, kernel, call(tensor), **options)
    assert (report.status, report.broken) == ("unverified", False), report
    assert all(word in report.reason for word in words), report


def test_a_size_that_an_attribute_fixes_at_one_is_unverified(judged):
    signature = "f(Tensor x, int n) -> Tensor out"
    rule = make_rule(signature, lambda x, *, n: notation("ab->ab", sizes={"a": n}))
    report = judged(rule, lambda x, n: x.cumsum(0), call(floats(1, 6), 1))
    assert (report.status, "x S0" in report.reason) == ("unverified", True)


def test_an_empty_sample_shows_nothing(judged):
    report = judged(EACH, lambda x: x.cumsum(0), call(floats(0, 6)))
    assert (report.status, "x S0" in report.reason) == ("unverified", True)


def test_a_call_that_is_constant_by_right_is_noted(judged):
    def body(x, *, n):
        return notation("a->a" if n else "ab->ab", whole="" if n else "b")

    rule = make_rule("f(Tensor x, int n) -> Tensor out", body)
    report = judged(rule, np.power, call(floats(4), 2), call(floats(4, 2), 0))
    note = "in sample 1, out is the same on all the data tried"
    assert (report.status, report.notes) == ("sound", (note,))


def test_a_verdict_says_if_no_sample_has_leading_dimensions(judged):
    rule = described(UNARY, "...a->...a")
    assert "has ..." in judged(rule, np.negative, call(floats(4))).notes[0]
    assert not judged(rule, np.negative, call(floats(2, 4))).notes


def test_a_gradient_may_be_zero_if_its_forward_op_is_not():
    signature = "f_grad(Tensor x, Tensor out_grad) -> Tensor x_grad"
    rule = described(signature, "a->a", UNARY)
    for kernel, status in (np.sign, "sound"), (np.zeros_like, "unverified"):
        declared = Declarations({"f": [Samples([call(floats(4))].copy, kernel)]})
        assert check(rule, declared, Settings(limit=4, explore=False)).status == status


def test_another_sample_may_supply_the_evidence(judged):
    calls = call(ints(4, 6)), call(ints(4, 6, high=200))
    assert judged(SUM, count_above(100), *calls).status == "sound"


def test_a_split_sample_does_not_vouch_for_one_with_other_attributes(judged):
    rule = make_rule(
        "f(Tensor x, int axis) -> Tensor out", lambda x: notation("ab->ab", whole="b")
    )
    report = judged(rule, np.cumsum, call(floats(4, 6), 1), call(floats(1, 6), 0))
    assert (report.status, report.failure.sample) == ("unsound", 1)
    assert "data:     the sample's, resized" in report.failure.text


def test_a_strategy_that_no_placement_leads_to_is_tried():
    rule = described("f(Tensor x) -> Tensor out", "a->ab", sizes={"b": 4}, free="b")
    report = verify(rule, [call(floats(6))], kernel=lambda x: np.outer(x, range(4)))
    assert (report.status, "out=[6,4] S1" in report.failure.text) == ("unsound", True)


def test_weak_samples_of_a_gradient_are_mended_through_its_forward_op():
    signature = "f_grad(Tensor x, Tensor out_grad) -> Tensor x_grad"
    group = Samples([call(floats(1, 3))].copy, lambda x: (x**2).cumsum(0))
    for whole, status in ("", "unsound"), ("a", "sound"):
        rule = described(signature, "ab->ab", UNARY, whole=whole)
        assert (
            check(
                rule, Declarations({"f": [group]}), Settings(limit=10, explore=False)
            ).status
            == status
        )


def test_a_tolerance_is_obeyed_and_zero_is_one():
    def nearly(x):
        return x + 1e-14 * x.sum()

    def status(kernel, tolerance):
        return verify(
            EACH,
            [call(floats(4, 6))],
            kernel=kernel,
            tolerance=tolerance,
            explore=False,
        ).status

    assert (status(nearly, 0), status(nearly, None)) == ("unsound", "sound")
    assert status(np.negative, 0) == "sound"
    assert status(lambda x: x + 1e-9 * x.sum(), None) == "unsound"
    assert status(lambda x: x + 1e-9 * x.sum(), 1e-4) == "sound"
    with pytest.raises(SpmdError, match="tolerance must be a number"):
        samples("f", tolerance=-1)


def test_a_verdict_says_what_it_did_not_see(judged):
    signature = "f(Tensor x, Tensor? y, int n, bool flag) -> Tensor out, Tensor scratch"
    rule = described(signature, "a,a->a,a")
    calls = [call(floats(4), None, n, True) for n in (1, 2)]
    report = judged(rule, lambda x, *_: -x, *calls, ignore=("scratch",))
    assert (report.unvaried, report.ignored) == (("y", "flag"), ("scratch",))
    assert str(report).endswith(
        "  unvaried: y, flag\n  ignored:  scratch\n  largest:  x=[4]"
    )


def test_a_failure_shows_the_local_attributes(judged):
    rule = described(
        "f(Tensor x, int n) -> Tensor out", "a->a", local=lambda _: {"n": 5}
    )
    report = judged(rule, np.multiply, call(floats(4), 2))
    assert "x=[4] R" in report.failure.text
    assert "local:    device (0,) ran with n=5" in report.failure.text


def test_a_difference_too_small_to_print_is_pointed_at(judged):
    report = judged(EACH_PAIR, step(1e-6), call(floats(2, 2), floats(2, 2)))
    assert "worst:" in report.failure.text
