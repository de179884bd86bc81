import pytest

from spmd import RuleError, SpmdError, letters, notation
from tests.adhoc import described
from tests.specs import placements, spec

UNARY = "f(Tensor x) -> Tensor out"
LINEAR = "f(Tensor x, Tensor w, Tensor? b) -> Tensor out"
LINEAR_GRAD = (
    "f_grad(Tensor x, Tensor w, Tensor? b, Tensor out_grad)"
    " -> Tensor x_grad, Tensor w_grad, Tensor b_grad"
)
AFFINE = {"text": "mk,kn,n->mn", "reduce": {"k": "sum"}, "linear": "0*1+2"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("ab", {}, "exactly one '->'"),
        ("a-b->a", {}, "unexpected '-'"),
        ("(a->a", {}, r"unexpected '\('"),
        ("...a...->a", {}, "more than one"),
        ("ab->a", {"shard": "c"}, "shard names 'c'"),
        ("ab->a", {"reduce": {"b": "mean"}}, "'mean' is not one of"),
        ("ab->a", {"reduce": "b"}, "reduce takes a mapping"),
        ("ab->a", {"sizes": ["a"]}, "sizes takes a mapping"),
        ("ab->a", {"linear": "x-y"}, "input positions"),
        ("ab->a", {"linear": "0*1"}, "linear names tensor 1 of 1"),
        ("ab->a", {"constant": [1]}, "constant names tensor 1 of 1"),
    ],
)
def test_a_bad_notation_is_refused(text, options, cause):
    with pytest.raises(RuleError, match=cause):
        notation(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "given", "required", "output"),
    [
        ("ab->ba", {}, "S0", "S0", "S1"),
        ("ab->a", {}, "S1", "R", "R"),  # a sum is never assumed
        ("ab->a", {"reduce": {"b": "prod"}}, "S1", "S1", "P(prod)"),
        ("ab->a", {"free": "b"}, "S1", "S1", "R"),
        ("ab->a", {"reduce": {"b": "avg"}}, "S1", "S1", "P(avg)"),
        ("ab->b", {"reduce": {"a": "avg"}}, "S0", "R", "R"),  # 3 is uneven
        ("ab->ab", {"even": "a"}, "S0", "R", "R"),
        ("ab->ab", {"shard": "b"}, "S0", "R", "R"),
        ("ab->ab", {"whole": "b"}, "S1", "R", "R"),
        ("a_->a", {}, "S1", "R", "R"),
        ("ab->abb", {}, "S1", "R", "R"),
        ("ab->ab", {}, "P", "R", "R"),
        ("ab->ab", {"linear": "0"}, "P(avg)", "P(avg)", "P(avg)"),
        ("ab->ab", {"linear": "0"}, "P(max)", "R", "R"),
        ("ab->ab", {"linear": "0", "kinds": ["max"]}, "P(max)", "P(max)", "P(max)"),
        ("ab->ab", {"shape_only": [0]}, "P", "P", "R"),
        ("ab->2", {"constant": [0]}, "S0", "S0", "R"),
        ("a(bc)->abc", {"sizes": {"c": 2}}, "S1", "S1", "S1"),
        ("a(bc)->abc", {"sizes": {"c": 4}}, "S1", "S1", "S2"),  # b is 1
        ("ab->(ab)", {}, "S0", "R", "R"),
        ("ab->(ab)", {}, "S1", "R", "R"),
    ],
)
def test_what_each_option_keeps(text, options, given, required, output):
    result = described(UNARY, text, **options)(spec((3, 4), given))
    assert placements(result) == ([required], [output])


def test_a_maximum_needs_something_on_every_device():
    rule = described(UNARY, "a->", reduce={"a": "max"})
    assert placements(rule(spec((5,), "S0", (3,)))) == (["S0"], ["P(max)"])
    assert placements(rule(spec((4,), "S0", (3,)))) == (["R"], ["R"])
    assert placements(rule(spec((-1,), "S0", (3,)))) == (["R"], ["R"])


def test_a_minor_factor_is_sharded_once_the_major_one_is_used_up():
    rule = described(UNARY, "(ab)->ab", sizes={"a": 2})
    assert placements(rule(spec((8,), "S0,S0"))) == (["S0,S0"], ["S0,S1"])
    with pytest.raises(SpmdError, match="has size 7, but it must be a multiple of 2"):
        rule(spec((7,)))


def test_unknown_sizes_are_filled_in_or_passed_on():
    rule = described("f(Tensor x, Tensor y) -> Tensor out", "...,...->...")
    assert rule(spec((-1, -1, 3)), spec((5, 1, -1))).outputs[0].shape == (5, -1, 3)


def test_lists_absent_outputs_and_omissible_terms():
    signature = "f(Tensor[] x) -> Tensor[] out, Tensor spare"
    rule = described(signature, "*ab,c?->*ba,-")
    result = rule([spec((2, 4), "S0"), spec((2, 4))])
    assert placements(result) == ([["S0", "S0"]], [["S1", "S1"], None])


def test_local_attributes_follow_the_piece():
    def local(piece):
        return {
            "where": [piece.start("a"), *piece.shape("a1"), piece.count("a")],
            "no": 0,
        }

    rule = described("f(Tensor x, int[] where) -> Tensor out", "a->a", local=local)
    result = rule(spec((5,), "S0"), [])
    assert result.local_attrs((1,)) == {"where": (3, 2, 1, 2)}


@pytest.mark.parametrize(
    ("given", "required", "output"),
    [
        (["S1", "S0", "R"], ["S1", "S0", "P"], "P"),
        (["S1", "S0", None], ["S1", "S0", None], "P"),
        (["P", "R", "R"], ["P", "R", "P"], "P"),
        (["R", "S1", "R"], ["R", "S1", "S0"], "S1"),
    ],
)
def test_an_addend_counts_once(given, required, output):
    tensors = [p and spec(s, p) for s, p in zip([(4, 6), (6, 8), (8,)], given)]
    assert placements(described(LINEAR, **AFFINE)(*tensors)) == (required, [output])


@pytest.mark.parametrize(
    ("given", "gradients"),
    [
        (["S0", "R", "R", "S0"], ["S0", "P", "P"]),
        (["S1", "S0", "R", "R"], ["S1", "S0", "R"]),
        (["S1", "S0", "P", "R"], ["S1", "S0", "R"]),
        (["R", "S1", "S0", "S1"], ["P", "S1", "S0"]),
        (["R", "R", "R", "P"], ["P", "P", "P"]),
        (["P", "R", "P", "R"], ["R", "P", "R"]),
        (["S0", "R", None, "S0"], ["S0", "P", None]),
    ],
)
def test_a_gradient_is_the_transpose(given, gradients):
    shapes = [(4, 6), (6, 8), (8,), (4, 8)]
    rule = described(LINEAR_GRAD, forward=LINEAR, **AFFINE)
    result = rule(*(p and spec(s, p) for s, p in zip(shapes, given)))
    assert placements(result) == (given, gradients)


@pytest.mark.parametrize(("kind", "kept"), [("sum", "S1"), ("avg", "R"), ("max", "R")])
def test_only_a_sum_stays_sharded_in_the_gradient(kind, kept):
    signature = "f_grad(Tensor x, Tensor out_grad) -> Tensor x_grad"
    rule = described(signature, "ab->a", UNARY, reduce={"b": kind})
    assert placements(rule(spec((4, 6), "S1"), spec((4,)))) == ([kept, "R"], [kept])


@pytest.mark.parametrize(
    ("linear", "given", "required"),
    [("0*0", "PR", "RR"), ("0*1+0", "PP", "PR"), ("0*1+0", "RP", "RR")],
)
def test_an_input_may_stand_twice_in_the_polynomial(linear, given, required):
    rule = described("f(Tensor x, Tensor y) -> Tensor out", "a,a->a", linear=linear)
    assert placements(rule(*(spec((4,), p) for p in given)))[0] == list(required)


def test_a_saved_copy_stands_for_its_input():
    forward = "f(Tensor x, Tensor y) -> Tensor out, Tensor x_copy, Tensor y_copy"
    gradient = "f_grad(Tensor x_copy, Tensor y_copy, Tensor out_grad) -> Tensor x_grad, Tensor y_grad"
    options = {"text": "a,a->a,a,a", "linear": "0*1", "saves": {1: 0, 2: 1}}
    out, *copies = described(forward, **options)(spec((4,), "P"), spec((4,))).outputs
    result = described(gradient, forward=forward, **options)(
        *copies, out.with_placement()
    )
    assert placements(result) == (["P", "R", "R"], ["R", "P"])


def test_a_tensor_without_a_role_needs_as_is():
    signature = "f_grad(Tensor mask, Tensor out_grad) -> Tensor x_grad"
    tensors = spec((4,), "S0"), spec((4,))
    with pytest.raises(RuleError, match="does not tell what 'mask' is"):
        described(signature, "a->a", UNARY)(*tensors)
    result = described(signature, "a,a->a", UNARY, as_is=True)(*tensors)
    assert placements(result) == (["S0", "S0"], ["S0"])


def test_letters_never_run_out():
    many = letters(100)
    assert len(set(many)) == 100 and not any(map(str.isupper, many))
    result = described(UNARY, f"{many}->{many[::-1]}")(spec((2,) * 100, "S1"))
    assert placements(result) == (["S1"], ["S98"])
