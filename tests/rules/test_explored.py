"""Calls on which exploring has refuted a shipped rule, each with the right answer."""

import pytest

from spmd import SpmdError, get_rule
from tests.specs import spec

X, GATES = spec((6, 4)), spec((6, 4))
IMAGE, WINDOW = spec((4, 2, 3, 2)), ([1, 1], [0, 0], [1, 1], 1, 1, 1)
LSTM = (spec((3, 4, 2)), spec((1, 4, 1)), spec((1, 4, 1)), None)
WEIGHTS = [spec((4, 2)), spec((4, 1)), spec((4,)), spec((4,))]
ONE_LAYER = (None, 0.0, False, 1, 1)


@pytest.mark.parametrize(
    ("op", "args", "shape"),
    [
        ("moe_gate_dispatch_auto", (X, GATES, None, 2, 5, True), (4, 5, 4)),
        ("argmin", (spec(()), 0, True), (1,)),
        ("argmax", (spec(()), 0, True, True), ()),
        ("logsumexp", (X, [0, 1], False, True), ()),
        ("cudnn_lstm", (*LSTM, WEIGHTS, *ONE_LAYER), (3, 4, 1)),
    ],
)
def test_the_first_output_has_the_kernels_shape(op, args, shape):
    assert get_rule(op)(*args).outputs[0].shape == shape


@pytest.mark.parametrize(
    ("op", "args", "cause"),
    [
        ("logsumexp", (X, [1], False, True), "leaves some dimensions"),
        ("fft_c2r", (spec((3, 2)), [1], "ortho", False, 5), "too few"),
        (
            "fused_partial_rope",
            (spec((2, 3, 2, 1)), *[spec((1, 3, 1, 2))] * 2),
            "only 1",
        ),
        ("cudnn_lstm", (*LSTM, WEIGHTS[:3], *ONE_LAYER), "need 4 weights"),
        ("cudnn_lstm", (*LSTM, WEIGHTS[::-1], *ONE_LAYER), r"must have shape \[4, 2\]"),
        (
            "deformable_conv",
            (IMAGE, spec((4, 6, 2, 2)), spec((4, 2, 2, 1)), None, *WINDOW),
            "offset",
        ),
        (
            "index_elementwise_get",
            (spec((3,)), [spec((4,))], [4, 3], [0, 1], [5, -1, 4, 1], [24]),
            "past the end",
        ),
    ],
)
def test_an_invalid_call_is_refused(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)


@pytest.mark.parametrize("is_seeded", [False, True])
def test_a_kernel_with_its_own_seed_would_draw_every_shard_alike(is_seeded):
    x = spec((4, 6), "S0")
    answers = [
        get_rule("dropout")(x, None, 0.5, False, "upscale_in_train", 7, is_seeded),
        get_rule("fused_bias_dropout_residual_layer_norm")(
            x, x, None, None, None, 0.5, False, is_seeded
        ),
        get_rule("gaussian_inplace")(x, seed=7 if is_seeded else 0),
        get_rule("uniform_inplace")(x, seed=7 if is_seeded else 0),
    ]
    assert [any(answer.outputs[0].dims) for answer in answers] == [not is_seeded] * 4


def test_filters_are_not_split_out_of_their_deformable_groups():
    offset, filter = spec((4, 8, 2, 2)), spec((4, 2, 2, 1), "S0")
    answer = get_rule("deformable_conv")(
        IMAGE, offset, filter, None, *WINDOW[:3], 2, 1, 1
    )
    assert not answer.inputs[2].dims[0]
