"""Calls that frameworks have answered wrongly, each with the right answer."""

import pytest

from spmd import Mesh, TensorSpec, get_rule
from tests.specs import placements, spec

CONV = ([1, 1], [0, 0], "EXPLICIT", [1, 1], 1, "NCHW")
PENDING = spec((4,), "P")

# An op, its arguments, the inputs that it must require, and its outputs.
ROWS = {
    "p_norm is no sum": ("p_norm", [spec((2,), "S0"), 2.0], ["R"], ["R"]),
    "logsumexp is no sum": ("logsumexp", [spec((2,), "S0")], ["R"], ["R"]),
    "max is a pending max": ("max", [spec((4,), "S0"), [0]], ["S0"], ["P(max)"]),
    "indices cannot be reduced": ("topk", [spec((4,), "S0")], ["R"], ["R", "R"]),
    "mean of uneven pieces": ("mean", [spec((3,), "S0")], ["R"], ["R"]),
    "reshape of uneven pieces": (
        "reshape",
        [spec((6, 4), "S0", (4,)), [-1]],
        ["R"],
        ["R"],
    ),
    "concat keeps a sum": ("concat", [[PENDING, PENDING]], [["P", "P"]], ["P"]),
    "scale with a bias": ("scale", [PENDING, 1.0, 10.0], ["R"], ["R"]),
    "cast to an integer": ("cast", [PENDING, "int64"], ["R"], ["R"]),
    "a product of sums": ("multiply", [PENDING, PENDING], ["P", "R"], ["P"]),
    "max of a sum": ("max", [PENDING], ["R"], ["R"]),
    "an addend counts once": ("add", [PENDING, spec((4,))], ["P", "P"], ["P"]),
    "scatter counts x once": (
        "scatter",
        [spec((4, 3)), spec((2,), "S0"), spec((2, 3), "S0")],
        ["R", "R", "R"],
        ["R"],
    ),
    "a broadcast addend's gradient": (
        "add_grad",
        [spec((4, 1, 6)), spec((4, 2, 6), "S1"), spec((4, 2, 6), "S1")],
        ["R", "S1", "S1"],
        ["P", "S1"],
    ),
    "a broadcast matrix's gradient": (
        "matmul_grad",
        [spec((2, 4, 6), "S0"), spec((1, 6, 8)), spec((2, 4, 8), "S0")],
        ["S0", "R", "S0"],
        ["S0", "P"],
    ),
    "a filter's gradient": (
        "conv2d_grad",
        [spec((2, 3, 5, 5), "S0"), spec((4, 3, 3, 3)), spec((2, 4, 3, 3), "S0"), *CONV],
        ["S0", "R", "S0"],
        ["S0", "P"],
    ),
    "a bias's gradient": (
        "fused_gemm_epilogue_grad",
        [
            spec((4, 6), "S1"),
            spec((6, 8), "S0"),
            None,
            spec((4, 8)),
            False,
            False,
            "none",
        ],
        ["S1", "S0", None, "R"],
        ["S1", "S0", "R"],
    ),
    "a window across a cut": (
        "conv2d",
        [spec((2, 3, 6, 6), "S3"), spec((4, 3, 3, 3))],
        ["R", "R"],
        ["R"],
    ),
    "index_put takes global indices": (
        "index_put",
        [spec((4, 3), "S0"), [spec((2,))], spec((2, 3))],
        ["R", ["R"], "R"],
        ["R"],
    ),
    "argmax gives a global index": ("argmax", [spec((4, 6), "S1"), 1], ["R"], ["R"]),
    "cumsum on axis -1": ("cumsum", [spec((2, 4), "S1"), -1], ["R"], ["R"]),
    "stack on axis -1": ("stack", [[spec((4, 6), "S1")] * 2, -1], [["S1"] * 2], ["S1"]),
    "layer_norm without scale and bias": (
        "layer_norm",
        [spec((4, 6), "S0"), None, None],
        ["S0", None, None],
        ["S0", "S0", "S0"],
    ),
}


@pytest.mark.parametrize("row", ROWS)
def test_the_right_answer(row):
    op, arguments, inputs, outputs = ROWS[row]
    assert placements(get_rule(op)(*arguments)) == (inputs, outputs)


def test_squeeze_keeps_a_dimension_that_is_one_only_on_the_device():
    result = get_rule("squeeze")(spec((2, 3), "S0"), [0])
    assert result.outputs[0].shape == (2, 3)
    for device in result.inputs[0].mesh.coordinates():
        axes = result.local_attrs(device).get("axis", (0,))
        shape = result.inputs[0].local_shape(device)
        assert not any(shape[axis] == 1 for axis in axes or range(2))


def test_a_grouped_convolution_is_sharded_by_whole_groups():
    result = get_rule("conv2d")(spec((2, 4, 5, 5)), spec((4, 2, 3, 3), "S0"), groups=2)
    assert placements(result) == (["S1", "S0"], ["S1"])
    assert result.local_attrs((1,)) == {"groups": 1}


def test_gather_nd_uses_a_mesh_dimension_once():
    result = get_rule("gather_nd")(spec((2, 2), "S1"), spec((2, 1), "S0"))
    assert placements(result) in [(["S1", "R"], ["S1"]), (["R", "S0"], ["S0"])]


def test_a_contraction_takes_one_order_of_mesh_dimensions():
    mesh = Mesh((2, 2))
    x, y = TensorSpec((4, 8), mesh, (-1, (0, 1))), TensorSpec(
        (8, 4), mesh, ((1, 0), -1)
    )
    x, y = get_rule("matmul")(x, y).inputs
    assert x.dims[1] == y.dims[0] == (0, 1)
