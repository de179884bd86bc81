"""What the catalogue covers, and what its page says of it."""

import json
import re

import pytest

from spmd import Mesh, TensorSpec, get_rule
from spmd.core.operands import leaves
from spmd.engine import strategies
from spmd.generated import REGISTRY
from spmd.simulator.ground_truth import draw_blind
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.conftest import ROOT

MESH = Mesh((2,))
ROWS = re.findall(
    r"^\| [^|]+ \| `(\w+)\((.*)\)` \| `(\w+)` \| ?`?(\w*)`? \|$",
    (ROOT / "docs/catalogue.md").read_text(),
    re.MULTILINE,
)


def shards_something(name):
    rule = get_rule(name)
    for sample in samples_of(rule, Declarations()):
        case = draw_blind(sample, [0])
        values = case.with_tensors([TensorSpec(a.shape, MESH) for a in case.arrays])
        for strategy in strategies(rule.op.bind(values)):
            if any(any(placement.dims) for placement in leaves(strategy.inputs)):
                return True
    return False


def test_most_of_what_paddles_models_run_is_sharded_with_its_gradient(shared):
    lacking = json.loads((shared / "paddle/ops-without-rules.json").read_text())
    wanted = [op for op in lacking["forward"]["wanted"] if op in REGISTRY.entries]
    assert len([*filter(shards_something, wanted)]) >= 70
    gradients = {f"{op}_grad" for op in wanted}.intersection(
        lacking["backward"]["wanted"]
    )
    assert gradients <= set(REGISTRY.entries)


def test_a_rule_may_shard_nothing():
    assert not shards_something("unique")


def test_the_pages_table_is_read_whole():
    table = (ROOT / "docs/catalogue.md").read_text().split("\n\n")[4]
    assert len(ROWS) == len(table.splitlines()) - 2


@pytest.mark.parametrize(("name", "arguments", "rule", "gradient_rule"), ROWS)
def test_the_page_names_each_ops_rule(name, arguments, rule, gradient_rule):
    op, shown = get_rule(name).op, arguments.split(", ")
    tensors = [arg.name for arg in op.signature.tensors]
    assert (op.rule, shown[: len(tensors)]) == (rule, tensors)
    assert set(shown[len(tensors) :]) <= {arg.name for arg in op.signature.attributes}
    if gradient_rule:
        assert get_rule(f"{name}_grad").op.rule == gradient_rule
