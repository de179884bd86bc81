"""Shipped bodies are what users copy, so they use what users have."""

import ast
import inspect

import pytest

import spmd
import spmd.terms
from spmd import Mesh, TensorSpec, get_rule
from spmd.engine import strategies
from spmd.generated import REGISTRY
from spmd.op import Op
from spmd.simulator.ground_truth import draw_blind
from spmd.verify.declarations import Declarations
from spmd.verify.lookup import samples_of
from tests.conftest import ROOT

RULES = ROOT / "spmd/rules"
PUBLIC = {"spmd": spmd.__all__, "spmd.terms": spmd.terms.__all__}
MESH = Mesh((2,))


def test_terms_are_a_dozen_at_most_and_documented():
    assert len(spmd.terms.__all__) <= 12
    manual = (ROOT / "docs/writing-rules.md").read_text()
    for name in spmd.terms.__all__:
        assert inspect.getdoc(getattr(spmd.terms, name)) and f"`{name}" in manual


def test_bodies_import_the_public_names_and_their_own_family():
    families = {}  # of each helper module: a folder, or one file
    for file in {*RULES.rglob("*.py")} - {*RULES.rglob("*_samples.py")}:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                assert not any(a.name.startswith("spmd") for a in node.names), file
            elif isinstance(node, ast.ImportFrom) and node.level:
                assert node.level == 1, file
                family = file.relative_to(RULES).parts[0]
                assert families.setdefault(file.parent / node.module, family) == family
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("spmd"):
                assert {a.name for a in node.names} <= {*PUBLIC[node.module]}, file


def renamed(op):
    """The op of a user who names every tensor otherwise."""

    def rename(signature):
        def other(arg):
            return arg._replace(name=f"my_{arg.name}") if arg.type == "Tensor" else arg

        args, outputs = (tuple(map(other, a)) for a in signature[1:3])
        return str(signature._replace(args=args, outputs=outputs))

    forward = op.signature.forward and rename(op.signature.forward)
    users = Op(rename(op.signature), rule=op.rule, forward=forward, body="spmd.rules")
    users.parent = op.parent and renamed(op.parent)
    return users


@pytest.mark.parametrize("name", REGISTRY.entries)
def test_options_name_tensors_but_not_as_the_yaml_does(name):
    op = get_rule(name).op
    users = renamed(op)
    for sample in samples_of(get_rule(name), Declarations()):
        case = draw_blind(sample, [0])
        values = case.with_tensors([TensorSpec(a.shape, MESH) for a in case.arrays])
        call = op.bind(values)
        assert strategies(users.bind(values)) == strategies(call)
