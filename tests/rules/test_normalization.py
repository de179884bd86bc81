import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, short, spec

CHANNELS = spec((4,))


def batch_norm(x, scale=CHANNELS, is_test=False, layout="NCHW", trainable=False):
    tensors = (x, CHANNELS, CHANNELS, scale, scale)
    return get_rule("batch_norm")(
        *tensors, is_test, 0.9, 1e-5, layout, False, trainable
    )


def rms_norm(x, weight, residual=None):
    exact = (-1.0, 0, 0.0, 0.0)
    return get_rule("rms_norm")(
        x, None, residual, weight, None, 1e-6, x.ndim - 1, *exact
    )


# Each normalises the last axis of a [2, 4, 6] tensor, with as few weights as it can.
LAYERS = {
    "layer_norm": lambda x: get_rule("layer_norm")(x, None, None, begin_norm_axis=2),
    "instance_norm": lambda x: get_rule("instance_norm")(x, None, None),
    "group_norm": lambda x: get_rule("group_norm")(x, None, None, groups=2),
    "rms_norm": lambda x: rms_norm(x, spec((6,))),
    "fused_rms_norm": lambda x: get_rule("fused_rms_norm")(x, spec((6,)), 1e-6),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_the_batch_stays_cut_without_the_optionals(layer):
    result = LAYERS[layer](spec((2, 4, 6), "S0"))
    assert {short(output) for output in result.outputs if output} == {"S0"}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("placement", ["S2", "P"])
def test_statistics_are_taken_of_whole_values(layer, placement):
    x = LAYERS[layer](spec((2, 4, 6), placement)).inputs[0]
    assert (x.dims[2], x.partial) == ((), {})


def test_layer_norm_keeps_the_leading_shape_for_its_statistics():
    result = get_rule("layer_norm")(
        spec((-1, 4, 3, 2), "S1"), spec((6,)), None, 1e-5, 2
    )
    assert [out.shape for out in result.outputs] == [(-1, 4, 3, 2), (-1, 4), (-1, 4)]


def test_the_weights_gradients_are_pending_over_the_batch():
    x, row, rows = spec((2, 6), "S0"), spec((6,)), spec((2,), "S0")
    result = get_rule("layer_norm_grad")(x, row, None, rows, rows, x)
    assert short(result.outputs) == ["S0", "P", None]
    result = get_rule("fused_rms_norm_grad")(x, row, rows, x, 1e-6)
    assert short(result.outputs) == ["S0", "P"]


def test_a_residual_lies_as_x_does():
    result = rms_norm(spec((2, 6), "S0"), spec((6,)), residual=spec((2, 6)))
    assert placements(result) == (["S0", None, "S0", "R", None], ["S0", "S0", "S0"])


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [
        ({}, False),
        ({"is_test": True}, True),
        ({"is_test": True, "trainable": True}, False),
    ],
)
def test_batch_norm_splits_the_batch_only_in_inference(options, is_kept):
    result = batch_norm(spec((2, 4, 6), "S0"), scale=None, **options)
    assert bool(result.inputs[0].dims[0]) == is_kept


def test_batch_norm_finds_the_channels_by_the_layout():
    result = batch_norm(spec((2, 6, 4), "S2"), layout="NHWC")
    assert short(result.outputs) == ["S2", "S0", "S0", "S0", "S0", "R"]


def test_group_norm_splits_whole_groups_or_none():
    x = spec((1, 6, 5), "S1")
    result = get_rule("group_norm")(x, None, None, groups=2)
    assert (short(result.outputs[0]), result.local_attrs((1,))) == ("S1", {"groups": 1})
    assert get_rule("group_norm")(x, None, None, groups=3).inputs[0].dims[1] == ()


@pytest.mark.parametrize(
    ("op", "shape", "args", "cause"),
    [
        ("layer_norm", (2, 4), [None, None, 1e-5, 2], "axis 2 is out of range"),
        ("layer_norm", (), [None, None], "needs rank 1 or more"),
        ("layer_norm", (2, 3), [CHANNELS, None], "scale has size 4"),
        ("instance_norm", (4,), [None, None], "needs rank 2 or more"),
        ("group_norm", (2, 4, 3), [None, None], "groups takes integers from 1"),
        ("group_norm", (2, 4, 3), [None, None, 1e-5, 3], "a multiple of 3"),
        ("group_norm", (2, 4, 3), [None, None, 1e-5, 2, "CHWN"], "not a data format"),
    ],
)
def test_an_invalid_call_names_its_cause(op, shape, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(spec(shape), *args)
