import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, short, spec


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
@pytest.mark.parametrize(("axis", "kept"), [(-1, "S0,R"), (1, "S0,R"), (-2, "R,S1")])
def test_a_softmax_gathers_its_axis(op, axis, kept):
    x = spec((4, 6), "S0,S1")
    assert placements(get_rule(op)(x, axis)) == ([kept], [kept])
    assert placements(get_rule(f"{op}_grad")(x, x, axis)) == ([kept, kept], [kept])


def test_a_mask_is_shared_by_the_heads():
    x, mask = spec((2, 4, 6, 6), "S0,S1,S3"), spec((2, 1, 6, 6), "R,R,R")
    result = get_rule("fused_softmax_mask")(x, mask)
    assert placements(result) == (["S0,S1,R", "S0,R,R"], ["S0,S1,R"])


def test_a_causal_mask_needs_its_rows_whole():
    result = get_rule("fused_softmax_mask_upper_triangle")(spec((2, 4, 6, 6), "S1,S2"))
    assert short(result.outputs) == ["S1,R"]


@pytest.mark.parametrize(("channels", "kept"), [(8, "S1"), (6, "R")])
def test_maxout_splits_only_between_groups(channels, kept):
    result = get_rule("maxout")(spec((1, channels, 1, 1), "S1"), 2)
    assert result.outputs == (spec((1, channels // 2, 1, 1), kept),)


def test_swiglu_without_y_halves_a_whole_dimension():
    result = get_rule("swiglu")(spec((4, 8), "S0,S1"), None)
    assert result.outputs == (spec((4, 4), "S0,R"),)


def test_unknown_sizes_stay_unknown():
    assert get_rule("swiglu")(spec((4, -1)), None).outputs[0].shape == (4, -1)
    (out,) = get_rule("maxout")(spec((-1, -1, 3, 3), "S0"), 2).outputs
    assert out == spec((-1, -1, 3, 3), "S0")


@pytest.mark.parametrize(("cut", "weight_grad"), [("S0", "P"), ("S1", "S0")])
def test_the_gradient_of_a_weight_per_channel(cut, weight_grad):
    x, weight = spec((2, 4, 3, 3), cut), spec((4,))
    prelu = get_rule("prelu_grad")(x, weight, x, "NCHW", "channel")
    assert short(prelu.outputs) == [cut, weight_grad]
    affine = get_rule("affine_channel_grad")(x, weight, weight, x, "NCHW")
    assert short(affine.outputs) == [cut, weight_grad, weight_grad]


@pytest.mark.parametrize(
    ("p", "is_test", "out"),
    [(0.5, False, "S0,R"), (0.5, True, "S0,P"), (0.0, False, "S0,P")],
)
def test_dropout_passes_a_pending_sum_only_if_it_draws_nothing(p, is_test, out):
    x, rest = spec((4, 6), "S0,P"), (None, p, is_test, "upscale_in_train", 0, False)
    assert short(get_rule("dropout")(x, *rest).outputs) == [out, "S0,R"]
    assert short(get_rule("fused_dropout_add")(x, x, *rest).outputs) == [out, "R,R"]


@pytest.mark.parametrize(
    ("op", "args", "cause"),
    [
        ("log_softmax", (spec((4, 6)), 2), "axis 2 is out of range"),
        ("fused_softmax_mask_upper_triangle", (spec((1, 1, 4, 6)),), "has size 6"),
        ("maxout", (spec((1, 5, 1, 1)), 2), "multiple of 2"),
        ("maxout", (spec((1, 4, 1, 1)), 0), "groups takes integers from 1"),
        ("maxout", (spec((1, 4, 4, 1)), 2, 2), "axis must be"),
        ("maxout", (spec((1, 4)), 2), "needs rank 4"),
        ("swiglu", (spec((4, 5)), None), "multiple of 2"),
        ("swiglu", (spec(()), None), "has rank 0"),
        ("prelu", (spec((4, 6)), spec((6,))), "must be 1"),
        ("prelu", (spec((4,)), spec((4,)), "NCHW", "channel"), "needs rank 2"),
        ("prelu", (spec((4, 6)), spec((6,)), "CHWN", "channel"), "layout must be"),
        ("prelu", (spec((4, 6)), spec((6,)), "NCHW", "row"), "mode must be"),
    ],
)
def test_invalid_calls(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)
