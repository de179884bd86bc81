"""What a kernel writes and draws is judged, as its outputs are."""

import random

import numpy as np
import pytest

from spmd import get_rule
from spmd.simulator.recombination import Fault
from spmd.verify import call, floats, verify
from tests.adhoc import described

UNARY = "f(Tensor x) -> Tensor out"
INTO = "f(Tensor acc, Tensor x) ->"
X = call(floats(4, 6))


def add_into(acc, x):
    acc += x


def add_rows_into(acc, x):
    acc += x.sum(1)


def normalise_into(acc, x):
    acc += x / np.abs(x).max()


def clear_and_count(count, x):
    count += 1
    x[...] = 0


@pytest.mark.parametrize(
    ("kernel", "text", "options", "shape", "status"),
    [
        (add_into, "ab,ab->", {}, (4, 6), "sound"),
        (normalise_into, "ab,ab->", {}, (4, 6), "unsound"),
        (add_rows_into, "a,ab->", {"reduce": {"b": "sum"}}, (4,), "sound"),
        (add_rows_into, "a,ab->", {"reduce": {"b": "max"}}, (4,), "unsound"),
    ],
)
def test_a_written_argument_is_compared(verdict, kernel, text, options, shape, status):
    rule = described(INTO, text, mutates=["acc"], **options)
    report = verdict(rule, kernel, call(floats(*shape), floats(4, 6)))
    assert report.status == status, report
    assert ("the written acc" in report.reason) == (status == "unsound")


def test_a_write_that_never_varies_must_be_declared_constant(verdict):
    sample = call(np.zeros((), int), floats(4, 6))
    for constant, status in (["acc"], "unverified"), (["acc", "x"], "sound"):
        rule = described(INTO, ",ab->", mutates=["acc", "x"], constant=constant)
        assert verdict(rule, clear_and_count, sample).status == status


def test_a_write_to_another_argument_is_refuted(verdict):
    def on_pieces_only(acc, x):
        acc += x
        if len(x) < 4:
            x[...] = 0

    rule = described(INTO, "ab,ab->", mutates=["acc"])
    for kernel in clear_and_count, on_pieces_only:
        report = verdict(rule, kernel, call(floats(4, 6), floats(4, 6)))
        assert (report.failure.fault, "writes x," in report.reason) == (
            Fault.WRITE,
            True,
        )


def dropout(x):
    return x * (np.random.random(x.shape) < 0.5)


def column_dropout(x):
    """Every row has the same mask."""
    return x * (np.random.random(x.shape[1]) < 0.9)


def noisy_softmax(x):
    powers = np.exp(x + np.random.gumbel(size=x.shape))
    return powers / powers.sum(1, keepdims=True)


def jitter(x):
    return x + random.random()


@pytest.mark.parametrize(
    ("kernel", "options", "said"),
    [
        (dropout, {"random": "ab"}, ""),
        (dropout, {"random": "ab", "linear": "x"}, ""),
        (dropout, {"random": "b"}, "out is wrong"),
        (column_dropout, {"random": "b"}, ""),
        (column_dropout, {"random": "ab"}, "depend on each other otherwise"),
        (noisy_softmax, {"random": "a", "whole": "b"}, ""),
        (noisy_softmax, {"random": "ab"}, "has another distribution"),
        (jitter, {"random": ""}, ""),
        (jitter, {"random": "a"}, "depend on each other otherwise"),
    ],
)
def test_draws_are_equal_or_keep_their_distribution(verdict, kernel, options, said):
    report = verdict(described(UNARY, "ab->ab", **options), kernel, X)
    assert report.status == ("unsound" if said else "sound"), report
    assert said in report.reason


def test_replicas_of_an_output_must_draw_alike(verdict):
    rule = described(
        "f(Tensor x) -> Tensor out, Tensor shift", "ab->ab,", random="ab", free="ab"
    )
    report = verdict(rule, lambda x: (dropout(x), np.random.random(())), X)
    assert "shift is replicated, but device (1,) draws another" in report.reason


def test_random_excuses_nothing_where_the_kernel_does_not_draw(verdict):
    def draws_to_no_effect(x):
        return x.cumsum(1) + 0 * np.random.random()

    rule = described(UNARY, "ab->ab", random="ab")
    for kernel in (lambda x: x.cumsum(1)), draws_to_no_effect:
        assert verdict(rule, kernel, X).status == "unsound"
    rule = described(UNARY, "ab->ab", whole="b")
    assert verdict(rule, draws_to_no_effect, X).status == "sound"


@pytest.mark.parametrize(
    ("kernel", "options", "remedy"),
    [
        (dropout, {}, 'random="..."'),
        (
            lambda x: x + np.random.default_rng().random(x.shape),
            {"random": "ab"},
            "global generator",
        ),
    ],
)
def test_draws_that_cannot_be_judged_do_not_pass(verdict, kernel, options, remedy):
    report = verdict(described(UNARY, "ab->ab", **options), kernel, X)
    assert (report.status, report.passes) == ("unverified", False)
    assert remedy in report.reason


def test_the_callers_generators_are_left_as_they_were():
    np.random.seed(5)
    expected = np.random.random()
    np.random.seed(5)
    verify(get_rule("relu"), [X], kernel=dropout, limit=4, explore=False)
    assert np.random.random() == expected


def dropout_within_a_window(x):
    return np.where(np.arange(x.shape[1]) < 128, x, 0) * (
        np.random.rand(*x.shape) > 0.1
    )


def noise_on_a_slope(x):
    return x + 0.01 * np.arange(x.shape[1]) + np.random.randn(*x.shape)


@pytest.mark.parametrize("kernel", [dropout_within_a_window, noise_on_a_slope])
def test_draws_do_not_hide_what_only_a_long_call_shows(kernel):
    wrong = verify(
        described(UNARY, "bs->bs", random="bs"), [X], kernel=kernel, limit=20
    )
    assert wrong.status == "unsound" and "another distribution" in wrong.reason
    right = described(UNARY, "bs->bs", random="b", whole="s")
    assert verify(right, [X], kernel=kernel, limit=20).status == "sound"
