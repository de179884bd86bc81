"""Reductions, norms and scans."""

import math

import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, short, spec

# Each op that reduces axis -1 of a matrix, and what is pending if that axis is cut.
ROWS = [
    ("sum", {"axis": [-1]}, "P"),
    ("mean", {"axis": [-1]}, "P(avg)"),
    ("max", {"axis": [-1]}, "P(max)"),
    ("amax", {"axis": [-1]}, "P(max)"),
    ("min", {"axis": [-1]}, "P(min)"),
    ("amin", {"axis": [-1]}, "P(min)"),
    ("all", {"axis": [-1]}, "P(all)"),
    ("any", {"axis": [-1]}, "P(any)"),
    ("prod", {"axis": [-1], "keepdim": False, "reduce_all": False}, "P(prod)"),
    ("p_norm", {"porder": 0.0}, "P"),
    ("p_norm", {"porder": 1.0}, "P"),
    ("p_norm", {"porder": math.inf}, "P(max)"),
    ("p_norm", {"porder": -math.inf}, "P(min)"),
    ("p_norm", {"porder": 2.0}, None),
    ("p_norm", {"porder": -1.0}, None),
    ("logsumexp", {"axis": [-1]}, None),
    ("frobenius_norm", {"axis": [-1], "keep_dim": False, "reduce_all": False}, None),
    ("nanmedian", {"axis": [-1], "keepdim": False}, None),
    ("argmax", {"axis": -1}, None),
    ("argmin", {"axis": -1}, None),
]
SCANS = ["cumsum", "cumprod", "cummax", "cummin", "logcumsumexp"]


@pytest.mark.parametrize(("op", "attributes", "pending"), ROWS)
def test_a_cut_axis_leaves_its_own_reduction_pending_or_is_given_up(
    op, attributes, pending
):
    result = get_rule(op)(spec((4, 6), "S1"), **attributes)
    if pending:
        assert placements(result) == (["S1"], [pending])
    else:
        assert result.inputs[0].dims[1] == ()
        assert not any(output.partial for output in result.outputs)


@pytest.mark.parametrize(("op", "attributes", "pending"), ROWS)
def test_the_other_axis_stays_cut_even_if_its_size_is_unknown(op, attributes, pending):
    out = get_rule(op)(spec((-1, 6), "S0"), **attributes).outputs[0]
    assert (out.shape, short(out)) == ((-1,), "S0")


@pytest.mark.parametrize(("op", "attributes", "pending"), ROWS)
def test_a_pending_sum_passes_only_the_linear_ones(op, attributes, pending):
    result = get_rule(op)(spec((4, 6), "P"), **attributes)
    assert bool(result.inputs[0].partial) == (op in ("sum", "mean"))


@pytest.mark.parametrize("op", ["p_norm", "logsumexp"])
def test_a_vector_is_gathered_for_a_reduction_that_is_no_sum(op):
    assert placements(get_rule(op)(spec((2,), "S0"))) == (["R"], ["R"])


@pytest.mark.parametrize(("p", "out"), [(1.0, "P"), (2.0, "R"), (math.inf, "P(max)")])
def test_a_distance_combines_by_its_order(p, out):
    x = spec((6,), "S0")
    assert short(get_rule("dist")(x, x, p).outputs) == [out]


@pytest.mark.parametrize("op", ["mean", "mean_all"])
@pytest.mark.parametrize("size", [3, -1])
def test_an_average_needs_equal_pieces(op, size):
    assert placements(get_rule(op)(spec((size,), "S0"))) == (["R"], ["R"])


@pytest.mark.parametrize("op", ["max", "min", "amax", "amin"])
def test_an_extreme_needs_an_element_on_every_device(op):
    assert placements(get_rule(op)(spec((3,), "S0", mesh=(4,)))) == (["R"], ["R"])


def test_only_a_pending_maximum_passes_max():
    assert short(get_rule("max")(spec((4,), "P(max)")).outputs) == ["P(max)"]
    assert not get_rule("max")(spec((4,), "P(min)")).inputs[0].partial


@pytest.mark.parametrize(
    ("op", "x_grad"),
    [("sum", "S0"), ("mean", "R"), ("max", "R"), ("amin", "R"), ("logsumexp", "S0")],
)
def test_a_gradient_that_counts_elements_needs_them_all(op, x_grad):
    scalars = [spec(())] * (1 if op in ("sum", "mean") else 2)
    result = get_rule(f"{op}_grad")(spec((4,), "S0"), *scalars, [0], False, False)
    assert short(result.outputs) == [x_grad]


def test_the_gradient_of_a_broadcast_operand_is_pending():
    result = get_rule("dist_grad")(
        spec((4, 6), "S0"), spec((1, 6)), spec(()), spec(()), 2.0
    )
    assert short(result.outputs) == ["S0", "P"]


def test_each_device_finds_the_diagonal_in_its_block():
    result = get_rule("trace")(spec((4, 6), "S0,S1"), offset=1)
    assert short(result.outputs) == ["P,P"]
    assert [result.local_attrs(at) for at in [(1, 0), (0, 1)]] == [
        {"offset": 3},
        {"offset": -2},
    ]


def test_renorm_keeps_only_its_own_axis_cut():
    renorm = get_rule("renorm")
    assert short(renorm(spec((4, 6), "S1"), 2.0, -1, 1.0).outputs) == ["S1"]
    assert renorm(spec((4, 6), "S0"), 2.0, -1, 1.0).inputs[0].dims[0] == ()


def test_norm_has_no_second_output_in_inference():
    assert short(get_rule("norm")(spec((4, 6), "S0"), -1, 1e-9, True).outputs) == [
        "S0",
        None,
    ]


@pytest.mark.parametrize("op", SCANS)
def test_a_scan_gathers_a_negative_axis(op):
    x = spec((2, 4), "S1")
    assert get_rule(op)(x, -1) == get_rule(op)(x, 1)
    assert get_rule(op)(x, -1).inputs[0].dims[1] == ()


@pytest.mark.parametrize(("shape", "flat"), [((4, 6), 24), ((-1, 6), -1)])
def test_a_flat_scan_gathers_everything(shape, flat):
    result = get_rule("cumsum")(spec(shape, "S0"), flatten=True)
    assert (short(result.inputs), result.outputs[0].shape) == (["R"], (flat,))


@pytest.mark.parametrize(
    ("op", "shape", "args", "cause"),
    [
        *((op, (4, 6), [2], "axis 2 is out of range") for op in [*SCANS, "argmax"]),
        ("mean", (4, 6), [[-3]], "axis -3 is out of range"),
        ("max", (4, 6), [[1, -1]], "name a dimension twice"),
        ("p_norm", (4,), [2.0, 1], "axis 1 is out of range"),
        ("nanmedian", (4,), [[], True, "max"], "mode must be"),
        ("trace", (4,), [], "needs rank 2 or more"),
        ("trace", (4, 6), [0, 1, -1], "name a dimension twice"),
        ("reduce_as", (4,), [spec((1, 4))], "target has rank 2"),
        ("reduce_as", (4, 6), [spec((3,))], "dimension 0 of target has size 3"),
        ("dist", (4,), [spec((3,))], "dimension 0 of y has size 3"),
    ],
)
def test_an_invalid_call_names_its_cause(op, shape, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(spec(shape), *args)
