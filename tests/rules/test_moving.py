"""The ops that move elements: joining, slicing, tiling, indexing and sorting."""

import pytest

from spmd import SpmdError, get_rule
from spmd.core.operands import leaves
from tests.specs import placements, short, spec

X = spec((4, 6))
ROWS, COLUMNS, PENDING = (spec((4, 6), placement) for placement in ("S0", "S1", "P"))
INDEX = spec((2,))


def along(x, axis):
    """Calls that work along the last axis of a (4, 6) tensor."""
    return {
        "argsort": [x, axis],
        "topk": [x, 2, axis],
        "kthvalue": [x, 2, axis],
        "mode": [x, axis],
        "flip": [x, [axis]],
        "reverse": [x, [axis]],
        "roll": [x, [1], [axis]],
        "concat": [[x, x], axis],
        "split": [x, [2, 4], axis],
        "split_with_num": [x, 2, axis],
        "unbind": [x, axis],
        "unstack": [x, axis, 6],
        "slice": [x, [axis], [1], [3], [1], []],
        "strided_slice": [x, [axis], [5], [0], [-2]],
        "set_value": [x, [1], [3], [1], [axis], [], [], [1], [0.0]],
        "gather": [x, INDEX, axis],
        "index_select": [x, INDEX, axis],
        "index_add": [x, INDEX, spec((4, 2)), axis],
        "take_along_axis": [x, spec((4, 2)), axis],
        "put_along_axis": [x, spec((4, 2)), spec((4, 2)), axis],
    }


def output_placements(op, arguments):
    return {short(out) for out in leaves(get_rule(op)(*arguments).outputs)}


@pytest.mark.parametrize("op", along(X, 1))
def test_the_axis_stays_whole_however_it_is_counted(op):
    for axis in (1, -1):
        assert output_placements(op, along(COLUMNS, axis)[op]) == {"R"}
        assert output_placements(op, along(ROWS, axis)[op]) == {"S0"}
    for axis in (2, -3):
        with pytest.raises(SpmdError, match="out of range"):
            get_rule(op)(*along(X, axis)[op])


@pytest.mark.parametrize("op", along(X, 1))
def test_a_pending_sum_passes_unless_values_are_compared(op):
    compares = op in ("argsort", "topk", "kthvalue", "mode")
    assert output_placements(op, along(PENDING, 1)[op]) == {"R" if compares else "P"}


@pytest.mark.parametrize(
    "op, arguments, inputs, outputs",
    [
        # A global index on a shard
        ("gather_nd", [ROWS, spec((3, 1))], ["R", "R"], ["R"]),
        ("index_sample", [COLUMNS, spec((4, 2))], ["R", "R"], ["R"]),
        ("scatter", [ROWS, INDEX, spec((2, 6))], ["R"] * 3, ["R"]),
        ("scatter_nd_add", [ROWS, spec((2, 1)), spec((2, 6))], ["R"] * 3, ["R"]),
        ("embedding", [INDEX, ROWS], ["R", "R"], ["R"]),
        ("nonzero", [ROWS], ["R"], ["R"]),
        ("searchsorted", [spec((6,), "S0"), X], ["R", "R"], ["R"]),
        # An index that may be a mask, or may address only a corner
        ("index_put", [COLUMNS, [X], spec(())], ["R", ["R"], "R"], ["R"]),
        ("index_put", [COLUMNS, [spec((2, 3))], spec(())], ["S1", ["R"], "R"], ["S1"]),
        ("take_along_axis", [ROWS, spec((2, 3)), 1], ["R", "R"], ["R"]),
        ("take_along_axis", [spec((-1, 6), "S0"), spec((-1, 3)), 1], ["R", "R"], ["R"]),
        # An addend counts once
        (
            "index_add",
            [X, spec((2,), "S0"), spec((2, 6), "S0")],
            ["P", "S0", "S0"],
            ["P"],
        ),
        (
            "scatter_nd_add",
            [X, spec((2, 1), "S0"), spec((2, 6), "S0")],
            ["P", "S0", "S0"],
            ["P"],
        ),
        ("put_along_axis", [X, ROWS, ROWS, 0, "add"], ["P", "S0", "S0"], ["P"]),
        ("put_along_axis", [X, ROWS, ROWS, 0, "add", False], ["R"] * 3, ["R"]),
        ("stack", [[PENDING, X]], [["P", "P"]], ["P"]),
        # A constant would be added once per device
        ("pad", [PENDING, [0, 0, 1, 1], 1.0], ["R"], ["R"]),
        ("pad", [PENDING, [0, 0, 1, 1], 0.0], ["P"], ["P"]),
        ("set_value", [PENDING, [1], [3], [1], [1], [], [], [1], [2.0]], ["R"], ["R"]),
        # A broadcast's gradient
        ("expand_grad", [spec((4, 1)), COLUMNS, [4, 6]], ["R", "S1"], ["P"]),
        ("tile_grad", [spec((4, 3)), COLUMNS, [2]], ["R", "S1"], ["P"]),
        ("embedding_grad", [spec((4,), "S0"), X, ROWS], ["S0", "R", "S0"], ["P"]),
        ("gather_grad", [X, spec((4,), "S0"), ROWS], ["R", "S0", "S0"], ["P"]),
        # An absent optional
        ("expand_as", [spec((4, 1), "S0"), None, [4, 6]], ["S0", None], ["S0"]),
    ],
)
def test_placements(op, arguments, inputs, outputs):
    assert placements(get_rule(op)(*arguments)) == (inputs, outputs)


@pytest.mark.parametrize(
    "op, arguments, attributes",
    [
        ("c_embedding", [ROWS, INDEX, 10], {"start_index": 12}),
        ("tril", [ROWS, 1], {"diagonal": 3}),
        ("triu", [COLUMNS, 1], {"diagonal": -2}),
        ("expand", [ROWS, [3, 4, 6]], {"shape": (3, 2, 6)}),
    ],
)
def test_the_second_device_gets_its_own_attributes(op, arguments, attributes):
    assert get_rule(op)(*arguments).local_attrs((1,)) == attributes


U = spec((-1, 6), "S0")


@pytest.mark.parametrize(
    "op, arguments, shape, placement",
    [
        ("concat", [[U, X], 0], (-1, 6), "R"),
        ("concat", [[U, U], 1], (-1, 12), "S0"),
        ("split", [U, [-1, 2], 0], (-1, 6), "R"),
        ("split_with_num", [U, 3, 0], (-1, 6), "R"),
        ("flatten", [U, 0, 1], (-1,), "R"),
        ("unsqueeze", [U, [0]], (1, -1, 6), "S1"),
        ("slice", [U, [0], [0], [3], [1], []], (-1, 6), "R"),
        ("slice", [U, [0], [0], [2**31 - 1], [1], []], (-1, 6), "S0"),
        ("strided_slice", [U, [0], [0], [8], [2]], (-1, 6), "R"),
        ("crop", [U, [-1, 2], [0, 1]], (-1, 2), "S0"),
        ("pad", [U, [1, 1, 0, 0], 0.0], (-1, 6), "R"),
        ("tile", [U, [1, 2]], (-1, 12), "S0"),
        ("expand", [U, [4, 6]], (4, 6), "R"),  # the unknown size may be 1
        ("repeat_interleave", [U, 2, 0], (-1, 6), "R"),
        ("tril", [U, 0], (-1, 6), "R"),
        ("diagonal", [U], (-1,), "R"),
        ("c_embedding", [U, INDEX], (2, 6), "R"),
        ("topk", [U, 2, 0], (2, 6), "R"),
    ],
)
def test_unknown_sizes(op, arguments, shape, placement):
    out = leaves(get_rule(op)(*arguments).outputs)[0]
    assert (out.shape, short(out)) == (shape, placement)


@pytest.mark.parametrize(
    "op, arguments, cause",
    [
        ("transpose", [X, [0]], "perm has 1"),
        ("transpose", [X, [1, -1]], "twice"),
        ("flatten", [X, 1, 0], "comes after"),
        ("unsqueeze", [X, [3]], "out of range"),
        ("as_complex", [X], "must be 2"),
        ("roll", [X, [1, 2], [0]], "shifts has 2"),
        ("pixel_shuffle", [spec((1, 6, 2, 2)), 2], "multiple of 4"),
        ("channel_shuffle", [spec((1, 6, 2, 2)), 2, "CHWN"], "data_format"),
        ("concat", [[spec(())]], "rank 0"),
        ("concat", [[X, spec((4,))], 1], "rank 1"),
        ("stack", [[X, spec((4, 5))]], "size 5"),
        ("split", [X, [2, 3], 1], "do not add up"),
        ("split", [X, [-1, -1], 1], "one -1"),
        ("split_with_num", [X, 4, 1], "equal parts"),
        ("split_with_num", [X, 0, 1], "num"),
        ("unbind", [U, 0], "unknown size"),
        ("unstack", [X, 0, 3], "must be 3"),
        ("slice", [X, [0, 1], [0], [1, 1], [], []], "starts has 1"),
        ("slice", [X, [0], [0], [2], [1], [0]], "cannot be dropped"),
        ("strided_slice", [X, [0], [0], [2], [0]], "step"),
        ("view_slice", [X, 2, 5], "rows 2 to 5"),
        ("crop", [X, [4, 4], [0, 3]], "runs past"),
        ("set_value_with_tensor", [X, X, [0], [2], [1], [0], [], []], "do not fit"),
        ("pad", [X, [1, 1], 0.0], "paddings has 2"),
        ("pad3d", [X, [0] * 6], "needs rank 5"),
        ("tile", [X, [-1]], "repeat_times"),
        ("expand", [X, [6]], "lower rank"),
        ("expand", [X, [4, 5]], "must be 5"),
        ("expand", [X, [-1, 4, 6]], "x lacks"),
        ("triu", [INDEX, 0], "rank 1"),
        ("diagonal", [X, 0, 1, -1], "same dimension"),
        ("gather", [X, spec((2, 1, 1))], "rank 3"),
        ("gather_nd", [X, spec((2, 3))], "last size"),
        ("take_along_axis", [X, spec((5, 2)), 1], "more than 4"),
        ("put_along_axis", [X, X, X, 0, "median"], "reduce must be"),
        ("index_put", [X, [INDEX] * 3, INDEX], "too low"),
        ("one_hot", [X, 2.5], "num_classes"),
        ("topk", [X, 7], "only 6"),
        ("unique", [X, False, False, False, [0, 1]], "one element"),
        ("put_along_axis", [X, spec((4, 2)), spec((1, 2)), 1], "size 1, less than 4"),
        ("scatter", [X, spec((3,)), spec((2, 6))], "size 2, less than 3"),
        ("set_value", [X, [0], [1], [1], [0], [], [], [-1], [0.0]], "shape takes"),
        ("pad3d", [spec((1, 1, 2, 2, 2)), [-2, -1, 0, 0, 0, 0]], "crop more"),
        ("c_embedding", [X, spec((3,)), -1], "start_index"),
    ],
)
def test_an_invalid_call_is_refused_with_its_cause(op, arguments, cause):
    with pytest.raises(SpmdError, match=cause):
        get_rule(op)(*arguments)


def test_an_unknown_size_is_not_expanded_to_a_piece():
    result = get_rule("expand_as")(spec((-1,)), spec((4,), "S0"), [4])
    assert short(result.outputs) == ["R"]
    assert result.local_attrs((0,)) == {"target_shape": (4,)}
