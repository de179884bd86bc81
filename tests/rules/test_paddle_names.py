"""The rule names that Paddle 3.3.1 calls, on the ops for which it calls them."""

import json

import pytest
import yaml

from spmd import get_rule
from spmd.generated import REGISTRY
from spmd.runtime.body import find_shipped
from tests.conftest import ROOT, require
from tests.generating.workspace import python


@pytest.fixture(scope="module")
def names(shared):
    return json.loads((shared / "paddle/rule-names-3.3.1.json").read_text())


def test_every_name_has_a_body(names):
    assert [name for name in names.values() if find_shipped(name) is None] == []


def test_they_bind_and_verify_on_their_ops(names, tmp_path):
    require("paddle")
    for file in ("ops.yaml", "backward.yaml"):
        entries = yaml.safe_load((ROOT / file).read_text())
        kept = [e for e in entries if e.get("op", e.get("backward_op")) in names]
        for entry in kept:
            name = entry.get("op", entry.get("backward_op"))
            entry["infer_meta"]["spmd_rule"] = names[name]
            if entry.get("backward") not in names:
                entry.pop("backward", None)
        (tmp_path / file).write_text(yaml.safe_dump(kept))
    done = python("-m", "generator", "--strict", cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    # Where the name leads to the catalogue's own body, the generated tests verify it.
    others = [
        op
        for op in REGISTRY.entries
        if op in names and find_shipped(names[op]) is not get_rule(op).op.bound[0]
    ]
    command = ("-m", "generator", "verify", "--json", "--mesh", "2", *others)
    rows = json.loads(python(*command, cwd=tmp_path).stdout)
    assert {row["op"]: row["status"] for row in rows} == dict.fromkeys(others, "sound")
