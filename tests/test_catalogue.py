"""The catalogue as a whole. The generated tests verify each op on every mesh."""

import json
import re

import pytest

from spmd import get_rule
from spmd.generated import REGISTRY
from spmd.generator.diagnostics import Diagnostics
from spmd.generator.reader import load_source, read_ops
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.catalogue.test_coverage import shards_something
from tests.conftest import ROOT, require
from tests.generating.workspace import paddle_flags, python

# In the order in which an op's signature is looked for.
SETS = [
    ["", "fused_", "inconsistent/dygraph_"],
    ["", "fused_", "inconsistent/static_"],
    ["legacy/static_"],
]
# Their kernels communicate, so no device's run can be judged alone.
UNVERIFIED = {
    "c_softmax_with_cross_entropy",
    "c_softmax_with_multi_label_cross_entropy",
}


def read(folder, prefixes):
    diagnostics = Diagnostics()
    sources = [
        load_source(folder / f"{prefix}{name}.yaml", kind, diagnostics)
        for prefix in prefixes
        for name, kind in (("ops", "forward"), ("backward", "backward"))
    ]
    ops = read_ops(sources, diagnostics)
    assert not diagnostics.failed
    return ops


@pytest.fixture(scope="module")
def ours():
    return read(ROOT, [""])


@pytest.fixture(scope="module")
def paddles(shared):
    sets = [read(shared / "paddle/yaml", prefixes) for prefixes in SETS]
    return {name: op for ops in reversed(sets) for name, op in ops.items()}


@pytest.fixture(scope="module")
def headers():
    folder = ROOT / require("paddle").sysconfig.get_include() / "paddle/phi/api"
    return "".join(file.read_text() for file in folder.rglob("*.h"))


def is_declared(op, headers):
    """The headers spell one op with a suffix."""
    declared = re.search(rf" {op.name}(?:_ext)?\((.*)\);", headers)
    parameters = re.sub(r"\{.*?\}", "0", declared[1]) if declared else ""
    names = re.findall(r"(\w+)(?: = [^,]+)?(?:,|$)", parameters)
    return [arg.name for arg in op.args] == names[: len(op.args)]


def test_signatures_are_those_of_paddles_yaml_or_newer_headers(ours, paddles, headers):
    def is_as_in_yaml(op):
        theirs = paddles.get(op.name)
        return theirs and (op.args, op.outputs) == (theirs.args, theirs.outputs)

    def is_paddles(op):
        """The catalogue may also hold ops that Paddle has never had."""
        return op.name in paddles or re.search(rf" {op.name}(?:_ext)?\(", headers)

    newer = {n for n, op in ours.items() if not is_as_in_yaml(op) and is_paddles(op)}
    forward = {name for name in newer if ours[name].kind == "forward"}
    assert [name for name in forward if not is_declared(ours[name], headers)] == []
    # The headers declare no gradient ops.
    changed = [ours[name] for name in newer - forward if name in paddles]
    assert [op.name for op in changed if is_as_in_yaml(ours[op.forward.name])] == []


def test_every_op_has_its_gradient(ours, paddles):
    wanted = {
        paddles[name].backward.text
        for name, op in ours.items()
        if op.kind == "forward" and name in paddles and paddles[name].backward
    }
    assert wanted - set(ours) == set()
    assert set(ours) == set(REGISTRY.entries)


def test_every_registered_op_is_there(ours, shared):
    registered = json.loads((shared / "paddle/calls/registered.json").read_text())
    wanted = {entry["yaml_op"] for entry in registered.values()} - {None}
    assert (wanted | {"rms_norm", "expand"}) - set(ours) == set()


@pytest.mark.parametrize("mode", ["dygraph", "static"])
def test_paddles_own_sets_lack_no_body(shared, mode, tmp_path):
    flags = paddle_flags(shared, mode)
    done = python("-m", "generator", "--strict", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_lint_finds_nothing():
    done = python("-m", "generator", "lint", cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_catalogue_is_large():
    """The generated tests show that it is sound, and misses nothing unexplained."""
    kinds = [e.kind for name, e in REGISTRY.entries.items() if shards_something(name)]
    assert kinds.count("forward") >= 420 and kinds.count("backward") >= 300


def test_no_other_op_is_excused_from_the_generated_tests():
    def is_excused(name):
        samples = samples_of(get_rule(name), Declarations())
        return any(sample.unverified for sample in samples)

    assert set(filter(is_excused, REGISTRY.entries)) == UNVERIFIED


@pytest.mark.parametrize(("limit", "said"), [("4", "2 passed"), ("few", "not 'few'")])
def test_the_generated_tests_take_a_limit(limit, said):
    require("paddle")
    command = "-m", "pytest", "generated/tests/test_abs.py"
    assert said in python(*command, cwd=ROOT, SPMDGEN_LIMIT=limit).stdout
