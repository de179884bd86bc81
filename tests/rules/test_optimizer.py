import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, short, spec

ONE = spec((1,))

# Each step's arguments: p is like the parameter, g its gradient, 1 and 2 are that long.
STEPS = {
    "sgd_": "p1g-",
    "momentum_": "pgp1-f",
    "adam_": "pg1pp-11--",
    "adamw_": "pg1ppp11p1",
    "adamax_": "pg1pp1-",
    "adagrad_": "pgp1-",
    "decayed_adagrad": "pgp1",
    "adadelta_": "pgpp1-",
    "rmsprop_": "ppgp1--",
    "nadam_": "pg1ppppp-",
    "radam_": "pg1ppppp-",
    "asgd_": "pg1pp1-",
    "rprop_": "pgpp-22",
    "ftrl": "pppg1",
}


def step(op, param, grad):
    values = {"p": param, "g": grad, "1": ONE, "2": spec((2,)), "-": None, "f": 0.9}
    return get_rule(op)(*map(values.get, STEPS[op]))


@pytest.mark.parametrize("op", STEPS)
@pytest.mark.parametrize("placement", ["R", "S1"])
def test_a_pending_gradient_is_reduced_to_where_the_parameter_lies(op, placement):
    param = spec((-1, 6), placement)
    result = step(op, param, spec((-1, 6), "P"))
    assert result.outputs[0] == result.inputs[STEPS[op].index("g")]
    assert not any(tensor.partial for tensor in result.outputs if tensor)
    if placement == "S1":
        assert set(result.outputs) - {ONE, None} == {param}


@pytest.mark.parametrize("op", STEPS)
def test_a_gradient_does_not_broadcast(op):
    with pytest.raises(SpmdError, match="has size"):
        step(op, spec((4, 6)), spec((1, 6)))


def test_merged_parameters_are_placed_apart():
    params = [spec((4, 6), "S1"), spec((5,)), spec((8,), "S0")]
    grads = [spec((4, 6), "S0"), spec((5,), "P"), spec((8,))]
    result = get_rule("merged_momentum_")(params, grads, params, [ONE], None, 0.9)
    kept = ["S1", "R", "S0"]
    assert placements(result) == ([kept, kept, kept, ["R"], None], [kept, kept, None])


@pytest.mark.parametrize(
    ("grads", "cause"),
    [
        ([], "grad"),
        ([ONE], "1 tensor.s. for 2 parameter"),
        ([ONE, spec((3,))], "parameter 1 has shape"),
    ],
)
def test_merged_lists_must_match(grads, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule("merged_momentum_")([ONE] * 2, grads, [ONE] * 2, [ONE], None, 0.9)


def test_an_overflow_on_any_device_reaches_the_loss_scale():
    grads = [spec((4, 6), "S1,R,R"), spec((5,), "R,S0,P")]
    one = spec((1,), "R,R,R")
    out, found = get_rule("check_finite_and_unscale_")(grads, one).outputs
    assert short([out, found]) == [["S1,R,R", "R,S0,R"], "P(any),P(any),R"]
    result = get_rule("update_loss_scaling_")(out, found, one, one, one, 2, 2, 2.0, 0.5)
    assert result.inputs[:2] == (out, one)
    assert result.outputs == (out, one, one, one)


@pytest.mark.parametrize("op", ["coalesce_tensor", "coalesce_tensor_"])
def test_a_fused_buffer_is_pending_only_if_all_of_it_is(op):
    for given, wanted in [("P", "P"), ("S0", "R")]:
        result = get_rule(op)([spec((4, 2), given), spec((6,), given)], "float32", True)
        assert placements(result) == ([[wanted] * 2], [[wanted] * 2, wanted])


@pytest.mark.parametrize(
    ("options", "size"),
    [({"use_align": False}, 13), ({"align_size": 16}, 16), ({}, -1)],
)
def test_the_buffer_counts_its_padding(options, size):
    result = get_rule("coalesce_tensor")(
        [spec((4, 2)), spec((5,))], "float32", **options
    )
    assert result.outputs[1].shape == (size,)
