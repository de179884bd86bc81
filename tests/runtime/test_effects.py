"""``mutates`` and ``random`` in the engine."""

import pytest

from spmd import Mesh, RuleError, TensorSpec, notation
from spmd.engine import choose
from spmd.op import op_of
from tests.adhoc import make_rule

MESH = Mesh((2,))
INTO = "into(Tensor out, Tensor x) ->"


def spec(shape, *dims, partial=None):
    return TensorSpec(shape, MESH, dims or None, partial)


def rule_of(signature, text, **options):
    return make_rule(signature, lambda *_: notation(text, **options))


def test_an_op_may_have_no_outputs():
    rule = rule_of(INTO, "ab,ab->", mutates=["out"])
    rows = spec((4, 6), 0, -1)
    result = rule(rows, spec((4, 6)))
    assert (result.inputs, result.outputs) == ((rows, rows), ())
    assert op_of(rule).bind([rows, rows]).written == (0,)


@pytest.mark.parametrize("options", [{}, {"free": "b"}])
def test_a_factor_that_a_written_argument_lacks_stays_whole(options):
    rule = rule_of(INTO, "a,ab->", mutates=["out"], **options)
    assert rule(spec((4,)), spec((4, 6), -1, 0)).inputs[1] == spec((4, 6))


@pytest.mark.parametrize("kind", ["sum", "max", "avg"])
def test_under_reduce_each_device_writes_its_share(kind):
    rule = rule_of(INTO, "a,ab->", mutates=["out"], reduce={"b": kind})
    columns = spec((4, 60), -1, 0)
    assert rule(spec((4,)), columns).inputs == (spec((4,), partial={0: kind}), columns)


def test_a_written_argument_that_multiplies_the_sum_is_no_share_of_it():
    rule = rule_of(INTO, "a,ab->", mutates=["out"], reduce={"b": "sum"}, linear="out*x")
    assert rule(spec((4,)), spec((4, 60), -1, 0)).inputs == (spec((4,)), spec((4, 60)))
    assert rule(spec((4,)), spec((4, 6), partial=[0])).inputs[1] == spec((4, 6))


def test_only_the_written_member_of_an_addend_is_partial():
    rule = rule_of(
        "axpy(Tensor beta, Tensor out, Tensor x) ->",
        ",a,ab->",
        mutates=["out"],
        reduce={"b": "sum"},
        linear="beta*out+x",
    )
    inputs = rule(spec(()), spec((4,)), spec((4, 60), -1, 0)).inputs
    assert [dict(tensor.partial) for tensor in inputs] == [{}, {0: "sum"}, {}]


def test_a_counter_is_a_constant_write():
    rule = rule_of(INTO, ",ab->", mutates=["out", "x"], constant=["out"])
    rows = spec((4, 6), 0, -1)
    assert rule(spec(()), rows).inputs == (spec(()), rows)


def test_the_way_back_of_a_written_argument_is_paid_for():
    rule = rule_of(
        "step(Tensor param, Tensor moment, Tensor grad) ->",
        "a,a,a->",
        mutates=["param", "moment"],
    )
    assert rule(spec((4,)), spec((4,)), spec((4,), 0)).inputs == (spec((4,)),) * 3


def test_a_buffer_whose_values_are_unread_is_not_left_partial():
    rule = rule_of(INTO, "a,a->", mutates=["out"], shape_only=["out"])
    assert rule(spec((4,), partial=[0]), spec((4,))).inputs[0] == spec((4,))


@pytest.mark.parametrize(
    ("random", "draws", "axes"),
    [(None, False, ()), ("", True, ()), ("a", True, (1,)), ("ab", True, (0, 1))],
)
def test_devices_draw_apart_along_the_factors_in_random(random, draws, axes):
    rule = rule_of("drop(Tensor x) -> Tensor out", "ab->ab", random=random)
    call = op_of(rule).bind([TensorSpec((4, 6), Mesh((2, 2, 2)), (1, 0))])
    assert (call.draws, call.random_axes(choose(call))) == (draws, axes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mutates": ["ou"]}, "mutates names 'ou'.*did you mean 'out'"),
        ({"mutates": [2]}, "mutates names tensor 2 of 2"),
        ({"random": "z"}, "random names 'z'"),
        ({"random": True}, "random takes factors"),
    ],
)
def test_a_misuse_is_named(options, message):
    with pytest.raises(RuleError, match=message):
        rule_of(INTO, "a,a->", **options)(spec((4,)), spec((4,)))
