"""Paddle's recorded calls, and its list of names."""

import json
import re
import subprocess
import sys

import pytest

from spmd.paddle import contains_spmd_rule, get_phi_spmd_rule
from spmd.paddle.lookup import _METHODS
from spmd.paddle.table import TABLE
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def registered(shared):
    return json.loads((shared / "paddle/calls/registered.json").read_text())


@pytest.mark.parametrize(
    ("corpus", "least"), [("upstream", 364), ("random", 3919), ("coshard", 311)]
)
def test_the_answers_are_paddles(shared, corpus, least):
    calls = shared / "paddle/calls"
    script = (
        f"import runpy; runpy.run_path({str(calls / 'replay.py')!r}, None, '__main__')"
    )
    arguments = [calls / f"{corpus}.jsonl", "--module", "spmd.paddle"]
    run = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=ROOT,
        check=False,  # it exits 1 on any difference
        capture_output=True,
        text=True,
    )
    found = re.search(r"^overall (\d+)/(\d+)$", run.stdout, re.MULTILINE)
    assert found, run.stderr
    assert int(found[1]) >= least, run.stdout


def test_the_names_are_paddles(registered):
    assert _METHODS.keys() == registered.keys()
    assert all(map(contains_spmd_rule, registered))


def test_backward_is_of_the_registered_kind(registered):
    for name, (_, backward) in TABLE.items():
        kind = backward and ("reverse" if backward.is_reverse else "grad")
        assert (kind or "none") == registered[name]["backward_kind"], name


def test_each_method_takes_the_registered_arguments(registered):
    for name in registered.keys() - {"reduce_base"}:
        rule, entry = get_phi_spmd_rule(name), registered[name]
        for method, args in (
            (rule.infer_forward, entry["forward_args"]),
            (rule.infer_backward, entry["backward_args"]),
        ):
            if args:
                with pytest.raises(TypeError, match=f"takes {len(args)} arguments"):
                    method()
