"""The rules that the installed Paddle registers, audited in a folder with no project."""

import re

import pytest

from tests.conftest import ROOT, require
from tests.generating.workspace import python

# With what the verdict on each must admit to.
SOUND = {
    "relu": None,
    "gelu_grad": None,
    "softmax": "nothing to shard; on it, the rule crashed",
    "max": "taken as max",
    "all": "taken as all",
    "reshape2": "each device had its own shape",
    "add": "it refuses",
    "embedding": "Paddle means it for c_embedding",
    "fused_gemm_epilogue": "the rule is not passed activation",
}


def documented():
    """The rules that the manual's table of unsound answers names."""
    page = (ROOT / "docs/paddle-audit.md").read_text()
    rows = page.partition("| Kind | Rule |")[2].partition("\n\n")[0].splitlines()[2:]
    cells = [row.split("|")[column] for row in rows for column in (2, 6)]
    return re.findall(r"`(\w+)`", " ".join(cells))


@pytest.fixture(scope="module")
def reports(audit, tmp_path_factory):
    names = [*SOUND, *documented(), "flash_attn", "moe_gate_dispatch", "bernoulli"]
    return audit(tmp_path_factory.mktemp("empty"), *names, "--limit", "40", status=1)


@pytest.mark.parametrize(("name", "doubt"), SOUND.items())
def test_a_sound_rule_passes_and_each_doubt_is_said(reports, name, doubt):
    report = reports[name]
    assert (report["status"], report["shards"]) == ("sound", True)
    assert doubt in " ".join(report["notes"]) if doubt else not report["notes"]


def test_every_rule_that_the_manual_calls_unsound_is_found(reports):
    assert {"p_norm", "logsumexp"} < set(documented())
    assert [n for n in documented() if reports[n]["status"] != "unsound"] == []


def test_no_kind_of_partial_excuses_a_norm(reports):
    for name in ("p_norm", "logsumexp"):
        case = reports[name]["failure"]["case"]
        assert re.search(r"x=\[[\d,]+\] S\d.* on mesh 2\n", case)
        assert "P(sum)" in case and "expected:" in case


def test_an_op_finds_the_name_that_it_is_registered_under(reports):
    assert reports["flash_attn"]["reason"] == reports["flash_attention"]["reason"]


def test_what_cannot_be_judged_is_unverified(reports):
    assert reports["bernoulli"]["status"] == "unverified"
    refusing = reports["moe_gate_dispatch"]
    assert refusing["status"] == "unverified"
    assert "Attribute cast error" in refusing["notes"][0]


def test_a_name_with_no_rule_is_bad_input(tmp_path):
    require("paddle")
    names = ["p_nrm", "cumprod", "relu_grad", "replicated"]
    done = python("-m", "generator", "audit", "paddle", *names, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    for cause in (
        "did you mean 'p_norm'",
        "registers no rule for 'cumprod'",
        "no gradient rule for 'relu'",
        "'replicated' is the rule of no one op",
    ):
        assert cause in done.stderr
