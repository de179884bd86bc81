import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, spec


@pytest.mark.parametrize(
    ("op", "attributes", "given", "kept"),
    [
        ("scale", (2.0,), "P", "P"),
        ("scale", (2.0, 10.0), "P", "R"),
        ("scale", (2.0, 10.0, False), "P", "R"),
        ("scale", (2.0, 10.0), "P(avg)", "P(avg)"),
        ("scale", (-1.0,), "P(max)", "R"),
        ("cast", ("int64",), "P", "R"),
        ("cast", ("float64",), "P", "P"),
        ("pow", (2.0,), "P", "R"),
        ("pow", (1.0,), "P", "P"),
        ("clip", (0.0, 1.0), "P", "R"),
        ("assign", (), "P(max)", "P(max)"),
        *[(op, (), "P", "P") for op in ("conj", "real", "imag", "share_data")],
        *[(op, (), "P", "R") for op in ("abs", "sign", "angle", "square", "isnan")],
    ],
)
def test_a_pending_reduction_passes_only_a_linear_step(op, attributes, given, kept):
    result = get_rule(op)(spec((4, 6), given), *attributes)
    assert placements(result) == ([kept], [kept])


def test_an_increment_is_added_once():
    assert placements(get_rule("increment")(spec((1,), "P"))) == (["R"], ["R"])


@pytest.mark.parametrize("op", ["fill", "zeros_like", "ones_like", "empty_like"])
def test_values_that_are_not_read_are_not_reduced(op):
    assert placements(get_rule(op)(spec((4,), "S0,P"))) == (["S0,P"], ["S0,R"])


def test_a_product_keeps_one_pending_sum():
    inputs, outputs = placements(get_rule("multiply")(spec((4,), "P"), spec((4,), "P")))
    assert (sorted(inputs), outputs) == (["P", "R"], ["P"])


@pytest.mark.parametrize("op", ["maximum", "fmin", "remainder", "equal", "atan2"])
def test_a_binary_op_that_is_not_linear_reduces_first(op):
    result = get_rule(op)(spec((4,), "P"), spec((4,), "P"))
    assert placements(result) == (["R", "R"], ["R"])


@pytest.mark.parametrize(
    ("op", "rest"),
    [
        ("add", ()),
        ("subtract", ()),
        ("complex", ()),
        ("lerp", (spec(()),)),
        ("label_smooth", (0.1,)),
        ("fused_dropout_add", (None, 0.5, True, "upscale_in_train")),
    ],
)
def test_an_addend_counts_once(op, rest):
    inputs, outputs = placements(get_rule(op)(spec((4,), "P"), spec((4,)), *rest))
    assert inputs[0] == inputs[1] == outputs[0]


def test_a_list_is_pending_as_a_whole_or_not_at_all():
    add_n, pending = get_rule("add_n"), spec((4,), "P")
    assert placements(add_n([pending] * 3)) == ([["P"] * 3], ["P"])
    (inputs,), (out,) = placements(add_n([pending, spec((4,)), pending]))
    assert inputs == [out] * 3


@pytest.mark.parametrize(
    "op",
    ["add", "subtract", "multiply", "maximum", "minimum", "fmax", "fmin"]
    + ["elementwise_pow", "remainder", "heaviside", "copysign", "complex"],
)
def test_the_gradient_of_a_broadcast_is_pending(op):
    wide = spec((4, 2, 6), "S1")
    result = get_rule(f"{op}_grad")(spec((4, 1, 6)), wide, wide)
    assert placements(result) == (["R", "S1", "S1"], ["P", "S1"])


def test_so_is_that_of_an_interpolation():
    wide = spec((4, 6), "S0")
    result = get_rule("lerp_grad")(spec((6,)), wide, spec(()), wide, wide)
    assert placements(result)[1] == ["P", "S0"]


def test_a_mesh_dimension_is_used_once():
    result = get_rule("less_than")(spec((4, 1), "S0"), spec((1, 4), "S1"))
    assert placements(result) in [(["S0", "R"], ["S0"]), (["R", "S1"], ["S1"])]


def test_an_unknown_size_broadcasts():
    (out,) = get_rule("minimum")(spec((-1, 1), "S0"), spec((6,))).outputs
    assert out == spec((-1, 6), "S0")


@pytest.mark.parametrize(
    ("op", "args", "cause"),
    [
        ("minimum", (spec((4,)), spec((5,))), "has size 5"),
        ("atan2", (spec((4, 1)), spec((4, 6))), "has size 6"),
        ("isclose", (spec((4, 6)), spec((6,))), "needs rank 2"),
        ("add_n", ([spec((4,)), spec((1,))],), "has size 1"),
        ("add_n", ([],), "inputs"),
        ("increment", (spec((2,)),), "one element"),
        ("shard_index", (spec((4, 2)), 8, 2, 0), "must be 1"),
        ("dequantize_abs_max", (spec((4,)), spec((4,)), 127.0), "must be 1"),
    ],
)
def test_invalid_calls(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)


@pytest.mark.parametrize("op", ["round", "trunc", "ceil", "floor", "poisson"])
def test_a_gradient_may_take_out_grad_alone(op):
    assert placements(get_rule(f"{op}_grad")(spec((4, 6), "S1"))) == (["S1"], ["S1"])


@pytest.mark.parametrize(
    ("seed", "fix_seed", "placed"),
    [(None, False, "S0"), (None, True, "R"), ((1,), False, "R"), ((), False, "S0")],
)
def test_dropout_is_split_unless_every_shard_would_have_one_seed(
    seed, fix_seed, placed
):
    seed = None if seed is None else spec(seed)
    result = get_rule("dropout")(spec((4, 6), "S0"), seed, 0.5, False, "", 0, fix_seed)
    assert result.outputs[0] == spec((4, 6), placed)
