"""Names in a notation's options, terms given one by one, and mistakes."""

import pytest

from spmd import Mesh, RuleError, SpmdError, TensorSpec, notation, rule
from spmd.engine.options import OPTIONS
from spmd.runtime.body import declined
from tests.adhoc import described, make_rule

MESH = Mesh((2,))
DENSE = "dense(Tensor a, Tensor b, Tensor c) -> Tensor y"
X, W = TensorSpec((4, 6), MESH, (-1, 0)), TensorSpec((6, 8), MESH, (0, -1))
BIAS = TensorSpec((8,), MESH)
PARTIAL = TensorSpec((4, 6), MESH, None, [0])


def dense(linear):
    def body(x, weight, bias, /):
        return notation("mk,kn,n->mn", reduce={"k": "sum"}, linear=linear)

    return body


@pytest.mark.parametrize("linear", ["x*weight+bias", "a*b+c", "0 * weight + c"])
def test_a_name_is_a_parameter_or_else_the_ops_own(linear):
    answer = make_rule(DENSE, dense(linear))(X, W, BIAS)
    assert answer == make_rule(DENSE, dense("0*1+2"))(X, W, BIAS)
    assert answer.inputs[2].partial == {0: "sum"}


def test_a_parameter_wins_over_an_argument_of_its_name():
    swapped = "dense(Tensor bias, Tensor weight, Tensor x) -> Tensor y"
    answer = make_rule(swapped, dense("x*weight+bias"))(X, W, BIAS)
    assert answer.inputs[2].partial == {0: "sum"}


@pytest.mark.parametrize("takes", ["a, b, c", "c, b, a", "y, b, a"])
def test_a_shared_body_names_the_forward_tensors_in_any_gradient(takes):
    specs = {"a": X, "b": W, "c": BIAS, "y": TensorSpec((4, 8), MESH)}
    names = takes.split(", ")
    args = ", ".join(f"Tensor {name}" for name in (*names, "y_grad"))
    signature = f"g({args}) -> Tensor c_grad"
    gradient = make_rule(signature, dense("x*weight+bias"), DENSE)
    answer = gradient(*(specs[name] for name in names), specs["y"])
    assert X in answer.inputs and answer.outputs == (BIAS,)


def test_a_shipped_body_keeps_its_meaning_where_an_op_swaps_its_names():
    def divide(x, y, /):
        return notation("ab,ab->ab", linear="x")

    forward = "f(Tensor y, Tensor x) -> Tensor out"
    signature = "g(Tensor x, Tensor y, Tensor out_grad) -> Tensor x_grad"
    whole = PARTIAL.with_placement()
    gradient = make_rule(signature, divide, forward)
    assert gradient(PARTIAL, whole, whole).inputs[0] == whole
    assert gradient(whole, PARTIAL, whole).inputs[1] == PARTIAL


def test_a_gradients_own_body_names_what_it_takes():
    def body(right, out_grad, /):
        return notation("ab,ab->ab", shape_only=["right"])

    forward = "f(Tensor x, Tensor y) -> Tensor out"
    gradient = make_rule("g(Tensor y, Tensor out_grad) -> Tensor x_grad", body, forward)
    assert gradient(PARTIAL, PARTIAL.with_placement()).inputs[0] == PARTIAL


def test_terms_may_be_sequences_and_may_name_their_tensors():
    def body(tensor, /, *, perm):
        outputs = {"moved": ["ab"[i] for i in perm], "kept": "ab", "never": None}
        return notation({"t": ["a", "b"]}, outputs, linear="t", saves={"kept": "t"})

    moving = make_rule("f(Tensor x, int[] perm) -> Tensor a, Tensor b, Tensor c", body)
    assert moving(X, [1, 0]).outputs == (TensorSpec((6, 4), MESH, (0, -1)), X, None)
    assert moving(PARTIAL, [0, 1]).outputs == (PARTIAL, PARTIAL, None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"linear": "a*bb+c"}, "linear names 'bb'.*did you mean 'b'"),
        (
            {"constant": ["a"]},
            r"constant names 'a', which is none of the outputs \(y\)",
        ),
        ({"linear": "a.7"}, "'a.7', but that tensor is no list"),
        ({"linear": "0*1+2.7"}, "'2.7', but that tensor is no list"),
        ({"linear": "a*b", "shape_only": ["a"]}, "linear reads 'a', but shape_only"),
        ({"linear": "0.7"}, "'0.7', but that tensor is no list"),
        ({"linear": "0*1", "shape_only": [0]}, "linear reads 0, but shape_only"),
        ({"shard": "mn", "whole": "m"}, "shard and whole both name 'm'"),
        ({"reduce": {"k": "sum"}, "whole": "k"}, "reduce and whole both name 'k'"),
        ({"free": "k", "whole": "k"}, "free and whole both name 'k'"),
        ({"reduce": {"km": "max", "m": "sum"}}, "gives 'm' both max and sum"),
        ({"reduce": "k"}, "reduce takes a mapping such as"),
        ({"local": 3}, "local takes a function"),
        ({"hole": "k"}, "no option 'hole'; did you mean 'whole'"),
    ],
)
def test_a_mistake_names_its_option_and_quotes_the_notation(options, cause):
    with pytest.raises(RuleError, match=f"'mk,kn,n->mn'.*{cause}"):
        described(DENSE, "mk,kn,n->mn", **options)(X, W, BIAS)


@pytest.mark.parametrize(
    "terms",
    [
        ("b0 j, j k -> b0 k",),
        ("batch dim, dim out -> batch out",),
        ("b1 j, j k -> b1 k",),
        ([["b0", "j"], "jk"], ["bk"]),
    ],
)
def test_a_word_for_a_factor_is_explained(terms):
    product = make_rule(
        "f(Tensor x, Tensor y) -> Tensor z", lambda *_: notation(*terms)
    )
    with pytest.raises(SpmdError, match="a factor is one letter"):
        product(X, W)


def test_a_notation_prints_every_option():
    options = {
        **dict.fromkeys(("shard", "free", "even", "nonempty"), "a"),
        "whole": "c",
        **dict.fromkeys(("unordered", "random"), "a"),
        **dict.fromkeys(("broadcast", "as_is"), True),
        **dict.fromkeys(("shape_only", "constant", "mutates"), (0,)),
        "sizes": {"a": 2},
        "reduce": {"b": "sum"},
        "merge": {"b": {0: "logsumexp"}},
        "halo": {"a": (1, 0)},
        "linear": "x",
        "kinds": ["max"],
        "saves": {1: "x"},
    }
    assert {*options, "local"} == set(OPTIONS)
    printed = str(notation("abc->a,ab", **options))
    assert all(f"  {name}=" in printed for name in options)
    assert 'saves={"1": "x"}' in printed


def test_only_the_argument_declines():
    def documented():
        """Declines columns."""

    assert declined(rule("A")(documented)) is None
    assert declined(rule("A", declines="No halo.")(lambda: None)) == "No halo."
    assert declined(rule("A")(lambda: None)) is None
    with pytest.raises(RuleError, match="declines takes the reason"):
        rule("A", declines=True)
