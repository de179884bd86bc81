"""The verifier's own limits and faults are no verdict, and a failure names its remedy."""

import os
import time

import numpy as np
import pytest

from spmd.simulator.errors import LimitReached
from spmd.simulator.recombination import Fault
from spmd.simulator.runner import Runner, Workers
from spmd.simulator.workers import Death, Worker, restart_clock, retire
from spmd.variations.alterations import REDRAWN
from spmd.verify import call, floats, ints
from spmd.verify.evidence import search
from tests.adhoc import described

UNARY = "f(Tensor x) -> Tensor out"
EACH = described(UNARY, "ab->ab")
X = call(floats(4, 6))


@pytest.mark.parametrize(
    ("kernel", "shape", "side"),
    [
        (np.negative, (2048, 2048), "inputs"),
        (lambda x: np.zeros((2048, 2048), "int8"), (4, 6), "outputs"),
    ],
)
def test_a_huge_sample_is_refused(verdict, kernel, shape, side):
    report = verdict(EACH, kernel, call(floats(*shape)))
    assert (report.status, report.broken) == ("unverified", True)
    assert f"its {side} have 4,194,304 elements" in report.reason


def test_running_out_of_memory_is_no_verdict(verdict):
    def kernel(x):
        if x.shape != (4, 6):
            raise MemoryError
        return -x

    report = verdict(EACH, kernel, X)
    assert (report.broken, "out of memory" in report.reason) == (True, True)


def test_a_timeout_is_no_verdict_on_a_kernel_that_is_slow_anyway():
    with Worker() as worker:
        runner = Runner(Workers(worker, worker), timeout=0.2)
        assert list(runner.judge(time.sleep, [60])) == [Death.after(0.2)]
        runner.note_time(0.1)
        with pytest.raises(LimitReached, match="past the timeout of 0.2 s: raise that"):
            list(runner.judge(time.sleep, [60]))


def test_the_timeout_is_for_one_run_of_the_kernel():
    def many_runs(count):
        for _ in range(count):
            restart_clock()
            time.sleep(0.01)

    with Worker() as worker:
        assert list(worker.map(many_runs, [250], 2)) == [None]


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return "compiled"


def test_a_probe_that_compiles_gets_more_time():
    with Worker() as worker:
        runner = Runner(Workers(worker, worker), timeout=600)
        assert runner.probe(spin, [0]) == ["compiled"]
        assert runner.probe(spin, [0.7]) == ["compiled"]


def test_a_worker_whose_device_is_spoilt_is_replaced():
    def process(is_spoilt):
        if is_spoilt:
            retire()
        return os.getpid()

    with Worker() as worker:
        first, spoilt, last = worker.map(process, [False, True, False], 60)
    assert first == spoilt != last


def test_a_fault_of_the_verifiers_own_is_not_taken_for_a_refusal(monkeypatch):
    def faulty(*_):
        raise ZeroDivisionError

    monkeypatch.setattr(search, "draw", faulty)
    monkeypatch.setattr(type(REDRAWN), "applied", faulty)
    with pytest.raises(ZeroDivisionError):
        search._drawn((None, [0]))
    with pytest.raises(ZeroDivisionError):
        search._altered((None, None, REDRAWN))


def test_a_kernel_that_fails_on_an_empty_piece_is_told_of_nonempty(verdict):
    def kernel(x):
        return x.sum(1) + 0 * x[:, 0]

    sample, options = call(floats(4, 2)), {"reduce": {"k": "sum"}}
    report = verdict(described(UNARY, "ak->a", **options), kernel, sample)
    assert (report.failure.fault, 'nonempty="k"' in report.reason) == (
        Fault.KERNEL,
        True,
    )
    rule = described(UNARY, "ak->a", nonempty="k", **options)
    assert verdict(rule, kernel, sample).status == "sound"


def test_strict_advises_nothing_that_exploring_refutes(verdict):
    def mean_loss(loss, label):
        return loss[label != -100].mean()

    rule = described("f(Tensor loss, Tensor label) -> Tensor out", "a,a->")
    sample = call(floats(4), ints(4, high=6))
    for explore in False, True:
        settings = {"limit": 100, "explore": explore}
        report = verdict(rule, mean_loss, sample, settings=settings)
        assert report.status == "sound", report
        assert any("P(avg)" in miss for miss in report.misses) != explore


def test_exploring_leaves_the_advice_that_holds_for_the_samples_axis(verdict):
    rule = described("f(Tensor x, int axis) -> Tensor out", "ab->ab", shard="")
    settings = {"limit": 30, "explore": True}
    report = verdict(rule, np.cumsum, call(floats(4, 6), 1), settings=settings)
    assert "f(x=[4,6] S0, axis=1) -> [4,6] S0" in report.misses
    assert report.largest["x"] > (4, 6)
