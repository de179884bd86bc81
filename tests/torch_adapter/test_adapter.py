"""What needs no process group: conversions, and refusals."""

import importlib
import itertools
import operator
import re

import pytest

from spmd import Mesh, MissingBodyError, SpmdError, TensorSpec, get_rule
from spmd.op import Op, op_of
from tests.conftest import require
from tests.generating.workspace import python
from tests.specs import spec

torch = require("torch")
dtensor = require("torch.distributed.tensor")
adapter = importlib.import_module("spmd.torch")
Partial, Replicate, Shard = dtensor.Partial, dtensor.Replicate, dtensor.Shard
MESH = Mesh((2, 2))
_numbers = itertools.count()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("R,R", (Replicate(), Replicate())),
        ("S1,S0", (Shard(1), Shard(0))),
        ("S0,S0", (Shard(0), Shard(0))),
        ("P,P(avg)", (Partial(), Partial("avg"))),
        ("P(prod),S1", (Partial("product"), Shard(1))),
        ("P(min),P(min)", (Partial("min"), Partial("min"))),
    ],
)
def test_placements_convert_both_ways(ours, theirs):
    assert adapter.to_placements(spec((5, 3), ours)) == theirs
    assert adapter.from_placements((5, 3), MESH, theirs) == spec((5, 3), ours)


def test_a_negative_shard_counts_from_the_end():
    found = adapter.from_placements(torch.Size((5, 3)), MESH, [Shard(-1), Shard(1)])
    assert found.dims == ((), (0, 1))


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (TensorSpec((8,), MESH, [(1, 0)]), "in the mesh's order, not in (1, 0)"),
        (spec((8,), "P(any),R"), "no pending 'any'"),
        (spec((8,), "P(max),P"), "mixes no pending reductions"),
        ((8,), "expected a TensorSpec, not a tuple"),
    ],
)
def test_what_dtensor_cannot_express_is_refused(tensor, cause):
    with pytest.raises(SpmdError, match=re.escape(cause)):
        adapter.to_placements(tensor)


@pytest.mark.parametrize(
    ("placements", "cause"),
    [
        ([Partial("bxor"), Replicate()], "cannot express Partial(bxor)"),
        (
            [dtensor.placement_types._StridedShard(0, split_factor=2), Shard(0)],
            "cannot express _StridedShard",
        ),
        ([Shard(1), Replicate()], "out of range for rank 1"),
        ([Shard(0)], "needs 2 placement(s)"),
    ],
)
def test_what_a_spec_cannot_express_is_refused(placements, cause):
    with pytest.raises(SpmdError, match=re.escape(cause)):
        adapter.from_placements((8,), MESH, placements)


def test_a_plain_tensor_is_refused():
    with pytest.raises(TypeError, match="expected a DTensor, not a Tensor"):
        adapter.from_dtensor(torch.ones(2))


def define(schema):
    name = f"op{next(_numbers)}"
    torch.library.define(f"spmd_misfits::{name}", schema)
    return getattr(torch.ops.spmd_misfits, name).default


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("(Tensor x, Tensor y, Tensor z) -> Tensor", "no argument for the tensor 'z'"),
        ("(Tensor x, Tensor y, str how) -> Tensor", "pass names={'how': None}"),
        ("(Tensor x) -> Tensor", "it has no argument 'y'"),
        ("(Tensor x, Tensor[] y) -> Tensor", "'y' is List[Tensor], not 'Tensor y'"),
        ("(Tensor x, float y) -> Tensor", "'y' is float, not 'Tensor y'"),
        ("(Tensor x, Tensor y) -> (Tensor, Tensor)", "it has 2 output(s), not 1"),
        ("(Tensor x, Tensor y) -> int", "it returns int for 'Tensor out'"),
    ],
)
def test_an_op_that_does_not_fit_is_refused(schema, cause):
    with pytest.raises(SpmdError, match=re.escape(cause)):
        adapter.register(get_rule("matmul"), define(schema))


@pytest.mark.parametrize(
    ("rule", "op", "names", "matched"),
    [
        ("matmul", "mm.default", {}, "self=x mat2=y"),
        ("matmul", "mm.default", {"self": "y"}, "self=y mat2=x"),
        ("embedding", "embedding.default", {}, "weight=weight indices=x"),
        ("sum", "sum.dim_IntList", {}, "self=x dim=axis keepdim=keepdim dtype=dtype"),
        ("tanh_grad", "tanh_backward.default", {}, "grad_output=out_grad output=out"),
        ("softmax", "_softmax.default", {"half_to_float": None}, "self=x dim=axis"),
    ],
)
def test_arguments_match_by_name_and_then_by_position(rule, op, names, matched):
    overload = operator.attrgetter(op)(torch.ops.aten)
    match = importlib.import_module("spmd.torch.matching").Match
    found = match(overload, op_of(get_rule(rule)), names).args
    assert {f"{name}={arg.name}" for name, arg in found.items()} >= set(matched.split())


@pytest.mark.parametrize(
    ("names", "cause"),
    [({"z": "x"}, "no argument of"), ({"a": "z"}, "names gives 'z', which it lacks")],
)
def test_a_wrong_name_is_refused(names, cause):
    with pytest.raises(SpmdError, match=cause):
        adapter.register(get_rule("relu"), define("(Tensor a) -> Tensor"), names=names)


def test_what_cannot_work_is_said_at_registration():
    with pytest.raises(SpmdError, match="no op that torch dispatches"):
        adapter.register(get_rule("split"), torch.ops.aten.split.default)
    with pytest.raises(SpmdError, match="depends on the data"):
        adapter.register(get_rule("nonzero"), torch.ops.aten.nonzero.default)
    with pytest.raises(SpmdError, match="before DTensor sees it"):
        adapter.register(get_rule("matmul"), torch.ops.aten.matmul.default, strict=True)

    def bodiless(x):
        raise AssertionError

    bodiless.op = Op("f(Tensor x) -> Tensor out", rule="Unwritten")
    with pytest.raises(MissingBodyError, match="Unwritten has no body"):
        adapter.register(bodiless, define("(Tensor x) -> Tensor"))


def test_a_private_name_that_goes_missing_is_named(monkeypatch):
    monkeypatch.delattr(dtensor.DTensor._op_dispatcher, "_custom_op_handlers")
    with pytest.raises(SpmdError, match="private part.*_custom_op_handlers.*sharded"):
        adapter.register(get_rule("relu"), define("(Tensor x) -> Tensor"))


def test_nothing_is_registered_if_the_backward_op_does_not_fit():
    known = dtensor.DTensor._op_dispatcher._custom_op_handlers
    forward = define("(Tensor x, Tensor y) -> Tensor")
    with pytest.raises(SpmdError, match="does not fit the rule matmul_grad"):
        adapter.register(get_rule("matmul"), forward, forward)
    assert forward not in known
    adapter.register(get_rule("matmul"), forward)
    assert forward in known


def test_wrong_kinds_of_argument_are_refused():
    op = define("(Tensor x) -> Tensor")
    with pytest.raises(SpmdError, match="numel has no backward op that names a rule"):
        adapter.register(get_rule("numel"), op, op)
    with pytest.raises(TypeError, match="expected a torch.library.custom_op"):
        adapter.register(get_rule("relu"), torch.relu)
    with pytest.raises(TypeError, match="expected a rule"):
        adapter.register("relu", op)


def test_without_torch_the_import_names_the_extra():
    done = python("-c", "import sys; sys.modules['torch'] = None; import spmd.torch")
    assert "pip install torch" in done.stderr
