"""Each kind of mistake that frameworks have shipped is caught, and its mend passes."""

import numpy as np
import pytest

from spmd import TensorSpec, notation, placed
from spmd.verify import call, floats, ints, verify
from tests.adhoc import described, make_rule

UNARY = "f(Tensor x) -> Tensor out"
BINARY = "f(Tensor x, Tensor y) -> Tensor out"
AFFINE = "f(Tensor x, Tensor w, Tensor b) -> Tensor out"
SUM = {"reduce": {"a": "sum"}}


def keeps_its_inputs(*tensors):
    """Right only by luck, for the many ways in which a rule can fail to reshard."""
    return placed(tensors, tensors[:1])


def loses_the_sum(x, y):
    x, y = (t.with_placement(partial=x.partial) for t in (x, y))
    return placed([x, y], [TensorSpec((x.shape[0] + y.shape[0],), x.mesh)])


def drops_partials(rule):
    """The rule's answer, with every output declared whole."""

    def body(*tensors):
        result = rule(*(t.with_placement(t.dims) for t in tensors))
        return placed(result.inputs, [t.with_placement(t.dims) for t in result.outputs])

    return body


def averages_any_pieces(x):
    partial = dict.fromkeys(x.dims[0], "avg")
    return placed([x.with_placement(x.dims)], [TensorSpec((), x.mesh, (), partial)])


def flattens_any_pieces(x):
    flat = TensorSpec((x.shape[0] * x.shape[1],), x.mesh, x.dims[:1])
    return placed([x.with_placement([x.dims[0], ()])], [flat])


def ignores_order(x, y):
    is_matched = set(x.dims[0]) == set(y.dims[0])
    x, y = (t.with_placement(t.dims if is_matched else None) for t in (x, y))
    return placed([x, y], [TensorSpec((), x.mesh, (), x.dims[0])])


def shards_twice(x, index):
    x, index = x.with_placement([(), x.dims[1]]), index.with_placement(index.dims)
    shape = (*index.shape, x.shape[1])
    return placed([x, index], [TensorSpec(shape, x.mesh, [*index.dims, x.dims[1]])])


def grouped(x, w):
    groups = w.reshape(2, -1, len(x) // 2)
    return np.einsum("goi,gi->go", groups, x.reshape(2, -1)).ravel()


def cumsum(lookup):
    def body(x, *, axis):
        return notation("ab->ab", whole=lookup(axis))

    return make_rule("f(Tensor x, int axis) -> Tensor out", body)


def scaled(text):
    def body(x, scale):
        return notation(text(scale))

    return make_rule("f(Tensor x, Tensor? scale) -> Tensor out", body)


ADD_GRAD = "f_grad(Tensor x, Tensor y, Tensor out_grad) -> Tensor x_grad, Tensor y_grad"
add_grad = described(ADD_GRAD, "...,...->...", BINARY, linear="0+1")
BIAS_GRAD = "f_grad(Tensor x, Tensor out_grad) -> Tensor b_grad"

# The kernel, a call, a wrong rule and a right one.
KINDS = {
    "a reduction that is no sum": (
        np.linalg.norm,
        call(np.array([3.0, 4.0])),
        described(UNARY, "a->", **SUM),
        described(UNARY, "a->"),
    ),
    "a maximum taken for a sum": (
        np.max,
        call(floats(6)),
        described(UNARY, "a->", **SUM),
        described(UNARY, "a->", reduce={"a": "max"}),
    ),
    "uneven shards: mean": (
        np.mean,
        call(np.array([0.0, 0.0, 6.0])),
        make_rule(UNARY, averages_any_pieces),
        described(UNARY, "a->", reduce={"a": "avg"}),
    ),
    "uneven shards: reshape": (
        np.ravel,
        call(floats(6, 4)),
        make_rule(UNARY, flattens_any_pieces),
        described(UNARY, "ab->(ab)"),
    ),
    "a pending sum lost": (
        lambda x, y: np.concatenate([x, y]),
        call(floats(2), floats(3)),
        make_rule(BINARY, loses_the_sum),
        described(BINARY, "_,_->5", linear="0+1"),
    ),
    "a pending sum through a bias": (
        lambda x: x + 10,
        call(floats(4)),
        described(UNARY, "a->a", linear="0"),
        described(UNARY, "a->a"),
    ),
    "a pending sum through a cast": (
        lambda x: x.astype("int64"),
        call(floats(4)),
        described(UNARY, "a->a", linear="0"),
        described(UNARY, "a->a"),
    ),
    "two pending sums through a product": (
        np.multiply,
        call(floats(4), floats(4)),
        described(BINARY, "a,a->a", linear="0+1"),
        described(BINARY, "a,a->a", linear="0*1"),
    ),
    "an addend counted once per device": (
        lambda x, w, b: x @ w + b,
        call(floats(4), floats(4, 3), floats(3)),
        described(AFFINE, "a,an,n->n", **SUM),
        described(AFFINE, "a,an,n->n", linear="0*1+2", **SUM),
    ),
    "a broadcast's gradient": (
        lambda x, y, g: (g.sum(1, keepdims=True), g),
        call(floats(4, 1), floats(4, 2), floats(4, 2)),
        make_rule(ADD_GRAD, drops_partials(add_grad), BINARY),
        add_grad,
    ),
    "a bias's gradient": (
        lambda x, g: g.sum(0),
        call(floats(4, 6), floats(4, 3)),
        described(BIAS_GRAD, "mk,mn->n", reduce={"mk": "sum"}),
        described(BIAS_GRAD, "mk,mn->n", reduce={"m": "sum"}, free="k"),
    ),
    "a kernel that reads its local shape": (
        lambda x: x[0] if len(x) == 1 else x,
        call(floats(2, 3)),
        described(UNARY, "ab->ab"),
        described(UNARY, "ab->ab", whole="a"),
    ),
    "an attribute that ties dimensions": (
        grouped,
        call(floats(4), floats(4, 2)),
        described(BINARY, "_,o_->o"),
        described(BINARY, "_,o_->o", whole="o"),
    ),
    "a window across a cut": (
        lambda x: np.convolve(x, [1, 2, 1])[1:-1],
        call(floats(8)),
        described(UNARY, "w->w"),
        described(UNARY, "w->w", whole="w"),
    ),
    "a global index on a shard": (
        np.argmax,
        call(floats(6)),
        described(UNARY, "a->", reduce={"a": "max"}),
        described(UNARY, "a->"),
    ),
    "a negative axis": (
        np.cumsum,
        call(floats(2, 4), -1),
        cumsum(lambda axis: "ab"[axis : axis + 1]),
        cumsum(lambda axis: "ab"[axis]),
    ),
    "an absent optional": (
        lambda x, scale: x if scale is None else x * scale,
        call(floats(4), None),
        scaled(lambda scale: f"a,{'a' * scale.ndim}->a"),
        scaled(lambda scale: "a,a->a"),
    ),
    "one mesh dimension used twice": (
        lambda x, index: x[index],
        call(floats(2, 2), ints(2, high=2)),
        make_rule(BINARY, shards_twice),
        described(BINARY, "_b,i->ib"),
    ),
    "the order of mesh dimensions": (
        np.dot,
        call(floats(24), floats(24)),
        make_rule(BINARY, ignores_order),
        described(BINARY, "a,a->", **SUM),
    ),
    "a result of the wrong length": (
        np.add,
        call(floats(4), floats(4)),
        make_rule(BINARY, lambda x, y: placed([x], [x])),
        described(BINARY, "a,a->a"),
    ),
    "inputs left as they came": (
        np.add,
        call(floats(4), floats(4)),
        make_rule(BINARY, keeps_its_inputs),
        described(BINARY, "a,a->a", linear="0+1"),
    ),
    "a wrong shape": (
        np.transpose,
        call(floats(2, 3)),
        described(UNARY, "ab->ab", shard=""),
        described(UNARY, "ab->ba"),
    ),
    "replicas that differ": (
        np.sum,
        call(floats(4)),
        described(UNARY, "a->", free="a"),
        described(UNARY, "a->", **SUM),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_wrong_rule_is_caught_and_the_right_one_passes(kind):
    kernel, sample, wrong, right = KINDS[kind]
    caught = verify(wrong, [sample], kernel=kernel, explore=False)
    assert caught.status == "unsound", caught
    passed = verify(right, [sample], kernel=kernel, explore=False)
    assert passed.status == "sound", passed


@pytest.mark.parametrize(
    ("kind", "mesh"),
    [("uneven shards: reshape", (4,)), ("the order of mesh dimensions", (2, 2))],
)
def test_some_faults_show_only_on_a_larger_mesh(kind, mesh):
    kernel, sample, wrong, _ = KINDS[kind]
    assert verify(wrong, [sample], kernel=kernel, explore=False).failure.mesh == mesh


def test_a_failure_shows_the_smallest_case_with_its_numbers():
    kernel, sample, wrong, _ = KINDS["a reduction that is no sum"]
    assert str(verify(wrong, [call(floats(9)), sample], kernel=kernel)).split("\n") == [
        "f: unsound: out, after its pending reduction, is wrong on device (1,)",
        "  call:     f(x=[2] S0) on mesh 2",
        "  requires: x=[2] S0",
        "  claims:   out=[] P(sum)",
        "  expected: 5.",
        "  actual:   7.",
    ]
