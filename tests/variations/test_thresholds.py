"""Rules that are wrong only on real calls are refuted from a small sample. Right ones are not."""

import os
import subprocess
import sys

import pytest

from spmd.verify import verify
from tests.adhoc import described
from tests.conftest import ROOT, require
from tests.variations import framework_kernels
from tests.variations.conftest import pasted
from tests.variations.kernels import LOSS, RIGHT, WRONG

# One mesh is enough for the samples. Variations then use it alone, unless they need another.
QUICK = {"mesh": (2,), "evidence": False}
NEEDS_MORE_DEVICES = {"a size that is computed"}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rule_passes_its_sample_and_is_refuted(explored, name):
    rule, kernel, sample = WRONG[name]
    options = {"evidence": False} if name in NEEDS_MORE_DEVICES else QUICK
    report = explored(rule, kernel, sample, **options)
    assert report.status == "unsound" and report.explored, report
    again = pasted(report.failure.paste)
    mesh = report.failure.mesh
    assert explored(rule, kernel, again, explore=False, mesh=mesh).status == "unsound"


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rule_stays_sound(explored, name):
    report = explored(*RIGHT[name])
    assert report.status == "sound" and report.explored >= 10, report


@pytest.mark.parametrize("framework", ["torch", "jax", "paddle"])
def test_kernels_of_a_framework(explored, framework):
    require(framework)
    wrong, right = getattr(framework_kernels, f"in_{framework}")()
    for status, cases in ("unsound", wrong), ("sound", right):
        for name, case in cases.items():
            report = explored(*case, limit=50, **QUICK)
            assert report.status == status and report.explored, (name, report)


def test_a_verdict_says_how_far_it_went(explored):
    report = explored(*RIGHT["a length limit"], **QUICK)
    assert report.largest["x"][0] > 1024 and report.largest["x"][1] > 512


def test_a_quadratic_dimension_stays_short(explored):
    report = explored(*RIGHT["self-attention"], **QUICK)
    assert report.largest["x"][-2] < 2000


def test_no_placement_is_advised_that_a_variation_refutes():
    _, kernel, sample = WRONG["an ignored label"]
    whole = described(f"f({LOSS}, int ignore_index) -> Tensor out", "k,k->")
    for explores in False, True:
        misses = verify(whole, [sample], kernel=kernel, explore=explores).misses
        assert any("P(avg)" in miss for miss in misses) != explores


SELECTION = """
from spmd.op import op_of
from spmd.simulator.runner import Runner, Workers
from spmd.simulator.sample import Samples
from spmd.simulator.workers import Worker
from spmd.variations import Variations
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.variations.kernels import RIGHT

with Worker() as worker:
    for name in "attention", "groups", "a string that the body reads":
        rule, kernel, call = RIGHT[name]
        samples = samples_of(rule, Declarations({"f": [Samples([call].copy, kernel)]}))
        for variant in Variations(samples, Runner(Workers(worker, worker), 30), 7).calls():
            print(variant.source())
"""


def test_a_seed_gives_the_same_calls_whatever_the_hash_order():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", SELECTION],
            cwd=ROOT,
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    )
    assert first == second and first.count(b"\n") > 100
