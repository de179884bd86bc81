"""Matrix products, einsum, and the fused linear layers."""

import pytest

from spmd import SpmdError, get_rule

from ..specs import placements, short, spec

# Each op as a function of x [4, 6], y [6, 8] and a bias [8]; and the bias's position.
LAYERS = {
    "addmm": (lambda x, y, b: (b, x, y), {}, 0),
    "linear_v2": (lambda x, y, b: (x, y, b), {}, 2),
    "fused_gemm_epilogue": (
        lambda x, y, b: (x, y, b),
        {"trans_x": False, "trans_y": False, "activation": "none"},
        2,
    ),
}
PRODUCTS = {
    "bmm": ((2, 4, 6), (2, 6, 8)),
    "mv": ((4, 6), (6,)),
    "dot": ((6,), (6,)),
    "kron": ((4, 6), (2, 2)),
}


@pytest.mark.parametrize("op", LAYERS)
def test_a_bias_counts_once(op):
    arrange, attributes, bias = LAYERS[op]
    tensors = arrange(spec((4, 6), "S1"), spec((6, 8), "S0"), spec((8,)))
    inputs, outputs = placements(get_rule(op)(*tensors, **attributes))
    assert (inputs[bias], outputs[0]) == ("P", "P")


@pytest.mark.parametrize(
    "x, y, grad, expected", [["S1", "S0", "R", "R"], ["S0", "R", "S0", "P"]]
)
def test_a_bias_gradient_is_pending_only_over_rows(x, y, grad, expected):
    x, y, bias, grad = spec((4, 6), x), spec((6, 8), y), spec((8,)), spec((4, 8), grad)
    gemm = get_rule("fused_gemm_epilogue_grad")(x, y, None, grad, False, False, "none")
    found = [
        get_rule("addmm_grad")(bias, x, y, grad, 1.0, 1.0).outputs[0],
        get_rule("linear_v2_grad")(x, y, bias, grad).outputs[2],
        gemm.outputs[2],
    ]
    assert short(found) == [expected] * 3


@pytest.mark.parametrize("x, y", [("S1", "S0"), ("P", "R")])
def test_nothing_is_pending_through_an_activation(x, y):
    tensors = spec((4, 6), x), spec((6, 8), y), spec((8,))
    result = get_rule("fused_gemm_epilogue")(*tensors, False, False, "relu")
    assert not any(t.partial for t in (*result.inputs, *result.outputs))


@pytest.mark.parametrize("op", PRODUCTS)
def test_only_one_of_two_pending_operands_stays_so(op):
    inputs, outputs = placements(get_rule(op)(*(spec(s, "P") for s in PRODUCTS[op])))
    # kron's output is larger than its inputs together, so it is cheaper to reduce both.
    expected = (["R", "R"], ["R"]) if op == "kron" else (["P", "R"], ["P"])
    assert (sorted(inputs), outputs) == expected


def test_contracted_dimensions_agree_on_the_order_of_mesh_dimensions():
    x = spec((4, 8), "R,R").with_placement([-1, (0, 1)])
    y = spec((8, 4), "R,R").with_placement([(1, 0), -1])
    for result in get_rule("multi_dot")([x, y]), get_rule("einsum")([x, y], "ij,jk"):
        left, right = result.inputs[0]
        assert left.dims[1] == right.dims[0]


def test_a_broadcast_operand_has_a_pending_gradient():
    x, y, grad = spec((2, 4, 6), "S0"), spec((1, 6, 8)), spec((2, 4, 8), "S0")
    matmul = get_rule("matmul_grad")(x, y, grad)
    einsum = get_rule("einsum_grad")([x, y], [x, y], grad, "...ij,...jk->...ik")
    assert short(matmul.outputs) == short(einsum.outputs[0]) == ["S0", "P"]


def test_accumulated_gradients_count_once():
    rows = spec((4, 6), "S0"), spec((4, 8), "S0")
    result = get_rule("fused_linear_param_grad_add")(*rows, spec((6, 8)), spec((8,)))
    assert placements(result) == (["S0", "S0", "P", "P"], ["P", "P"])


@pytest.mark.parametrize(
    "equation, operands, shape, placement",
    [
        ("ij,jk", [((4, 6), "S1"), ((6, 8), "S0")], (4, 8), "P"),
        ("ba", [((4, 6), "S0")], (6, 4), "S1"),
        ("aB", [((4, 6), "S0")], (6, 4), "S1"),
        ("i...j", [((2, 4, 6), "S1")], (4, 2, 6), "S0"),
        ("...i->i", [((4, 6), "S0")], (6,), "P"),
        ("ii->i", [((4, 4), "S0")], (4,), "R"),
        ("i->ii", [((4,), "S0")], (4, 4), "R"),
        (",i", [((), "P"), ((4,), "R")], (4,), "P"),
        ("ij,ij->ij", [((1, 6), "R"), ((-1, 6), "S0")], (-1, 6), "S0"),
    ],
)
def test_einsum(equation, operands, shape, placement):
    out = get_rule("einsum")([spec(*o) for o in operands], equation).outputs[0]
    assert (out.shape, short(out)) == (shape, placement)


def test_einsum_saves_a_pending_operand_as_pending():
    result = get_rule("einsum")([spec((4, 6), "P"), spec((6,))], "ij,j")
    assert short(result.outputs) == ["P", ["P", "R"], ["P", "R"]]


@pytest.mark.parametrize(
    "op, args, cause",
    [
        ("einsum", ([spec((4, 6))], "ij,jk"), "2 operand"),
        ("einsum", ([spec((4, 6))], "ijk"), "rank 2"),
        ("einsum", ([spec((4, 6))], "ij->k"), "'k' is in no operand"),
        ("einsum", ([spec((4, 6))], "i_"), "not letters"),
        ("einsum", ([spec((4, 6))], "ij->i->j"), "not letters"),
        ("einsum", ([spec((4, 6))], "ii"), "size 6"),
        ("multi_dot", ([spec((4, 6))],), "two tensors"),
        ("multi_dot", ([spec((4, 6)), spec((6,)), spec((6, 2))],), "rank 1"),
        ("bmm", (spec((2, 4, 6)), spec((1, 6, 8))), "size 1"),
        ("addmm", (spec((2, 4, 8)), spec((4, 6)), spec((6, 8))), "rank 3"),
        (
            "fused_gemm_epilogue",
            (spec((4, 6)), spec((6, 8)), spec((8,)), False, False, "tanh"),
            "activation",
        ),
    ],
)
def test_invalid_calls(op, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*args)
