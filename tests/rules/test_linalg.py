"""Batched linear algebra, and the Fourier transforms."""

import pytest

from spmd import SpmdError, get_rule
from tests.specs import placements, short, spec

# An op, its attributes, the shape of x, and those of the outputs.
SHAPES = [
    ("cholesky", [], (-1, 4, 4), [(-1, 4, 4)]),
    ("inverse", [], (-1, 4, 4), [(-1, 4, 4)]),
    ("matrix_power", [2], (-1, 4, 4), [(-1, 4, 4)]),
    ("det", [], (-1, 4, 4), [(-1,)]),
    ("eigh", [], (-1, 4, 4), [(-1, 4), (-1, 4, 4)]),
    ("eigvals", [], (-1, 4, 4), [(-1, 4)]),
    ("matrix_rank", [0.0], (-1, 4, 6), [(-1,)]),
    ("qr", [], (2, -1, 4), [(2, -1, -1), (2, -1, 4)]),
    ("qr", ["complete"], (2, 6, 4), [(2, 6, 6), (2, 6, 4)]),
    ("svd", [], (2, 6, 4), [(2, 6, 4), (2, 4), (2, 4, 4)]),
    ("lu", [], (2, 4, 6), [(2, 4, 6), (2, 4), (2,)]),
    ("fft_c2c", [[-1, 1], "ortho", True], (2, 4, 6), [(2, 4, 6)]),
    ("fft_r2c", [[-1], "ortho", True, True], (2, -1), [(2, -1)]),
    ("fft_r2c", [[2, 1], "ortho", True, True], (2, 6, 4), [(2, 4, 4)]),
    ("fft_c2r", [[-1], "ortho", False], (2, 4), [(2, 6)]),
    ("fft_c2r", [[-1], "ortho", False], (2, -1), [(2, -1)]),
    ("frame", [3, 2], (2, 8), [(2, 3, 3)]),
    ("frame", [3, 2], (2, -1), [(2, 3, -1)]),
    ("overlap_add", [2], (2, 4, 3), [(2, 8)]),
    ("overlap_add", [2], (2, 4, -1), [(2, -1)]),
]


@pytest.mark.parametrize(("op", "attributes", "shape", "shapes"), SHAPES)
def test_the_batch_stays_cut_and_nothing_else(op, attributes, shape, shapes):
    result = get_rule(op)(spec(shape, "S0,S1"), *attributes)
    assert [output.shape for output in result.outputs] == shapes
    for tensor in (*result.inputs, *result.outputs):
        assert 0 in tensor.dims[0] and not any(tensor.dims[1:])


def test_slogdet_puts_the_batch_second():
    assert short(get_rule("slogdet")(spec((6, 4, 4), "S0")).outputs) == ["S1"]


def test_outputs_that_are_not_asked_for_are_empty_or_absent():
    x, pivots = spec((6, 4, 4), "S0"), spec((6, 4), "S0")
    assert get_rule("qr")(x, "r").outputs == (spec((0,)), x)
    assert get_rule("eigvalsh")(x, is_test=True).outputs == (pivots, None)
    assert get_rule("lu_unpack")(x, pivots, True, False).outputs == (spec((0,)), x, x)


@pytest.mark.parametrize("op", ["solve", "triangular_solve"])
def test_right_hand_sides_are_independent_and_linear(op):
    matrix = spec((4, 4), "R,R")
    result = get_rule(op)(matrix, spec((4, 6), "S1,P"))
    assert placements(result) == (["R,R", "S1,P"], ["S1,P"])


def test_a_shared_matrix_gets_a_pending_gradient():
    y = spec((6, 4, 2), "S0")
    assert short(get_rule("solve_grad")(spec((1, 4, 4)), y, y, y).outputs) == [
        "P",
        "S0",
    ]


@pytest.mark.parametrize(
    ("op", "flags"), [("triangular_solve_grad", 3), ("cholesky_solve_grad", 1)]
)
def test_a_batch_that_one_operand_lacks_stays_whole_in_the_gradient(op, flags):
    batch = spec((2, 4, 4), "S0")
    result = get_rule(op)(spec((4, 4)), batch, batch, batch, *[False] * flags)
    assert result.inputs[1].dims[0] == ()


def test_no_piece_of_a_matrix_may_look_like_vectors():
    result = get_rule("solve")(spec((4, 2, 2), "S0"), spec((2, 2)))
    assert result.inputs[0].dims[0] == ()


def test_vectors_are_known_though_the_batch_is_not():
    result = get_rule("solve")(spec((-1, 3, 3), "S0"), spec((4, 3)))
    assert result.outputs == (spec((4, 3), "S0"),)


def test_cross_names_the_axis_that_a_piece_would_mistake():
    x = spec((6, 3), "S0")
    assert get_rule("cross")(x, x).local_attrs((0,)) == {"axis": 1}


def test_cross_keeps_whole_an_unknown_size_that_could_be_its_axis():
    x = spec((-1, 3), "S0")
    assert short(get_rule("cross")(x, x).outputs) == ["R"]
    assert short(get_rule("cross")(x, x, 1).outputs) == ["S0"]


def test_cross_passes_one_pending_sum_at_a_time():
    x = spec((3,), "P")
    assert placements(get_rule("cross")(x, x)) == (["P", "R"], ["P"])


@pytest.mark.parametrize(
    ("op", "shape", "args", "cause"),
    [
        ("inverse", (3, 4), [], "dimension 1 of x has size 4"),
        ("svd", (), [], "needs rank 2 or more"),
        ("lu_unpack", (3,), [spec((3,))], "needs rank 2"),
        ("qr", (3, 4), ["full"], "mode must be one of"),
        ("solve", (3, 3), [spec((4, 2))], "dimension 0 of y has size 4"),
        ("solve", (3, 3), [spec(())], "needs rank 2 or more"),
        ("cross", (4, 2), [spec((4, 2))], "no dimension of size 3"),
        ("cross", (4, 3), [spec((4, 3)), 0], "it must be 3"),
        ("fft_c2c", (4,), [[], "ortho", True], "at least one axis"),
        ("fft_c2c", (4,), [[1], "ortho", True], "axis 1 is out of range"),
        ("fft_c2r", (1,), [[0], "ortho", False], "give no signal"),
        ("frame", (4,), [5, 1], "do not fit"),
        ("frame", (4,), [2, 0], "hop_length takes"),
        ("overlap_add", (4, 2, 3), [1, 1], "axis must be one of 0, -1"),
        ("overlap_add", (4,), [1], "needs rank 2 or more"),
    ],
)
def test_an_invalid_call_names_its_cause(op, shape, args, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(spec(shape), *args)
