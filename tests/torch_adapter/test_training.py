"""Registered ops in the layouts and calls of real training. The runs are in training.py."""

import pytest


@pytest.fixture
def value(ranks):
    def agreed(case):
        first, *others = ranks(case)
        assert others == [first] * 3
        return first

    return agreed


def test_a_strided_shard_from_a_view_needs_no_collective(value):
    assert value("strided") == ["S(0),_S(0, 2)", 0, True]


def test_dynamic_shapes_shard_as_eager_mode_does(value):
    mean, heads = ["S(0),P(avg)", 0, True], ["S(0),S(1)", 0, True]
    even, uneven = ["R,P(avg)", 0, True], ["R,R", 1, True]
    assert value("dynamic") == [mean, mean, heads, heads, even, uneven]


def test_integer_and_bool_partials_are_reduced_first_and_that_is_said_once(value):
    quotient, count, (warning,) = value("integers")
    assert (quotient, count) == ([1, 1], [2, 2])
    assert warning.startswith("divide: a partial sum or average of integers")


def test_a_float_that_changes_leaves_nothing_behind(ranks):
    assert max(ranks("changing_float")) < 50  # objects, after 100 calls


def test_unusual_arguments_and_outputs(value):
    found = value("unusual_arguments")
    assert found["no axis"] == ["P(avg),R", 0, True]
    assert found["none in a list"] == found["complex"] == ["S(0),R", 0, True]
    assert found["list and tensor"] == [["S(0),R", 0, True], 2]
    assert found["tensor after list"] == ["P(sum),R", 0, True]
    assert "mixed torch.Tensor and DTensor" in found["plain"]
    (warning,), outcome = found["no axis, refused"]
    assert outcome == ["R,R", 1, True]
    assert "does not take None for 'axis'" in warning


def test_a_written_argument_keeps_its_placement(value):
    assert value("in_place") == [
        ["S(0),S(1)", 0, True],
        ["S(0),S(1)", 1, True],
        ["R,R", 2, True],
    ]


def test_a_write_that_the_schema_hides_is_refused(value):
    assert "changed an argument in place, 'x'" in value("undeclared_write")


def test_a_plain_scalar_must_be_a_replica(value):
    same, differing = value("plain_scalar")
    assert same == [] and "'y' is a plain tensor" in differing


def test_draws_are_seeded_by_shard_or_refused(value):
    refusal, eager, compiled = value("draws")
    assert "relu: the kernel draws random numbers" in refusal
    assert eager == compiled == [0, 0, 2, 2]


def test_the_variable_checks_a_registered_op(value):
    right, wrong = value("checked")
    assert right == [] and "fails its check" in wrong and "the written 'x'" in wrong


def test_atens_own_ops(value):
    assert value("aten_ops") == {
        "number": ["P(sum),R", 0, True],
        "alpha": [True],
        "view": [True, [1, 6], True],
    }


def test_the_log_shows_the_answer_that_was_used(value):
    assert value("logged")[-1].endswith("runs on x=[4,2] R,R -> out=[2] R,R")


def test_processes_outside_the_mesh_get_empty_tensors(ranks):
    held = [[[4, 2], "S(0)", count] for count in (4, 4, 0, 0)]
    assert ranks("part_of_the_processes") == held
