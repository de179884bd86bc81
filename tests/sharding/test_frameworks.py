"""``sharded`` on real processes and devices. The work is in in_*.py and *_checks.py."""

import re
import shutil
from pathlib import Path

import pytest

from tests.conftest import ROOT, require
from tests.generating.workspace import python

from .cases import CASES

FRAMEWORKS = "torch", "jax", "paddle"
MODULES = {
    "torch": ["torch", "torch_effects", "effect", "exchange", "compile"],
    "jax": ["jax", "jax_comparison", "jax_effects", "jax_exchange", "jax_kernel"],
    "paddle": ["paddle", "effect", "exchange"],
}
CHECKS = [
    (framework, name)
    for framework in FRAMEWORKS
    for module in MODULES[framework]
    for name in re.findall(
        r"^def (check_\w+)",
        Path(__file__).with_name(f"{module}_checks.py").read_text(),
        re.MULTILINE,
    )
]
# Where else a framework gives up some sharding, the sweep finds its outputs misplaced.
SHORTFALLS = {
    **{(framework, "maximum"): "no sum or average" for framework in FRAMEWORKS},
    ("paddle", "uneven"): "empty shard",
}


def values(reports, framework, wanted):
    require(framework)
    found = [r for report in reports(framework) for n, r in report.items() if wanted(n)]
    assert found
    for outcome in found:
        assert "error" not in outcome, outcome["error"]
    return [outcome["value"] for outcome in found]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_values_gradients_and_placements(reports, framework, case):
    for sweep in values(reports, framework, lambda name: name.startswith(f"{case} on")):
        assert sweep["runs"]
        assert not sweep["failures"], sweep["failures"][0]
        for cause in sweep["causes"]:
            assert SHORTFALLS.get((framework, case), "none expected") in cause


@pytest.mark.parametrize(("framework", "check"), CHECKS)
def test_what_is_particular_to_a_framework(reports, framework, check):
    values(reports, framework, check.__eq__)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_one_command_trains_the_example(framework, tmp_path):
    require(framework)
    folder = tmp_path / "an example"
    ignored = shutil.ignore_patterns("generated")
    shutil.copytree(ROOT / "examples/block", folder, ignore=ignored)
    done = python(folder, framework, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "11 sound, 0 unsound, 0 unverified" in done.stdout
    losses = re.findall(r"loss ([0-9.]+); loss and gradients match", done.stdout)
    assert len(losses) == 5 and float(losses[-1]) < 0.9 * float(losses[0])
    assert "none carries the logits or the whole sequence" in done.stdout
