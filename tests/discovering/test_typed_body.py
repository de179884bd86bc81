"""A body means the same as values and as the text that is printed from them."""

import math
import random

import pytest

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.signature import Signature
from spmd.discover.body import expressions as ex
from spmd.discover.body.emitter import Heading, emit, load, source_of
from spmd.discover.body.function import Draft, rule_with
from spmd.discover.body.guards import (
    Forbidden,
    Integers,
    LengthIn,
    OneOf,
    Presence,
    RankAtLeast,
    RankIn,
)
from spmd.discover.body.statements import Return
from spmd.op import Op

SIGNATURE = Signature.parse(
    "f(Tensor x, Tensor? y, Tensor[] zs, int[] sizes, str how) -> Tensor out"
)
X, Y, ZS, SIZES, HOW = SIGNATURE.args


def spec(*shape):
    return TensorSpec(shape, Mesh((2,)))


def arguments(**changes):
    usual = {
        "x": spec(4, 6),
        "y": None,
        "zs": (spec(3),),
        "sizes": (1, 2),
        "how": "sum",
    }
    return usual | changes


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(
            [ex.Variable("a"), ex.Variable("b"), ex.Const(rng.randint(-3, 9))]
        )
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    symbol = rng.choice(["+", "-", "*", "//", "%", "<", "!="])
    others = [ex.Not(a), ex.And(a, b), ex.Or(a, b), ex.Conditional(a, b, c)]
    return rng.choice([ex.Operation(a, symbol, b), rng.choice(others)])


def outcome(function, *args):
    try:
        return function(*args)
    except ZeroDivisionError:
        return "undefined"


def test_printing_keeps_an_expressions_meaning():
    rng, scope = random.Random(0), {"a": 7, "b": -2}
    for _ in range(1500):
        expression = random_expression(rng, 4)
        text = source_of(expression)
        assert outcome(eval, text, dict(scope)) == outcome(
            expression.evaluate, scope
        ), text


def test_only_needed_brackets_are_printed():
    a, b = ex.Variable("a"), ex.Variable("b")
    assert source_of((a - b) // 2 + a * b) == "(a - b) // 2 + a * b"
    assert source_of(ex.builtin("sum")(ex.ForEach(a, a, b))) == "sum(a for a in b)"
    assert source_of(ex.lift([math.inf, 'a"b'])) == """[float("inf"), 'a"b']"""


@pytest.mark.parametrize(
    ("guard", "refused", "message"),
    [
        (RankIn(X, (2, 3)), {"x": spec(4)}, "x has rank 1"),
        (RankAtLeast(Y, 2), {"y": spec(4)}, "y has rank 1"),
        (OneOf(HOW, ("sum", "max")), {"how": "min"}, "how must be one of sum, max"),
        (LengthIn(ZS, (1,)), {"zs": (spec(3), spec(3))}, r"len\(zs\) must be"),
        (Integers(SIZES, 1, 2), {"sizes": (0, 2)}, "integers from 1 up"),
        (Presence(Y, False), {"y": spec(4)}, "a call with y"),
        (
            Forbidden((Y,), ex.size_of(Y, 0).compare("!=", ex.size_of(X, 0)), "rows"),
            {"y": spec(5)},
            "rows",
        ),
    ],
)
def test_a_guard_refuses_the_same_calls_before_and_after_printing(
    guard, refused, message
):
    code = (Return(ex.from_spmd("notation")("...,_,*_->...")),)
    draft, op = Draft(SIGNATURE, (guard,), code, ["Text."]), Op(
        str(SIGNATURE), rule="F"
    )
    assert guard.holds(arguments()) and not guard.holds(arguments(**refused))
    printed = rule_with(op, load(emit(draft, Heading("f", ["F"])), "f"))
    for rule in (draft.rule_for(op), printed):
        assert rule(**arguments()).outputs[0].shape == (4, 6)
        with pytest.raises(SpmdError, match=message):
            rule(**arguments(**refused))


def test_a_guard_on_a_size_passes_the_calls_that_lack_it():
    guard = Forbidden((), ex.size_of(X, -2).compare("!=", 4), "rows")
    assert guard.for_low_ranks([arguments()]) == guard
    safe = guard.for_low_ranks([arguments(x=spec(6))])
    assert source_of(safe.condition) == "x.ndim >= 2 and x.shape[-2] != 4"


def test_no_argument_hides_a_name_that_the_body_needs():
    signature = Signature.parse(
        "f(Tensor x, int rule, int notation, int min) -> Tensor y"
    )
    least = ex.builtin("min")(*map(ex.parameter, signature.attributes))
    call = ex.from_spmd("notation")("a->b", sizes=ex.DictOf(((ex.Const("b"), least),)))
    source = emit(Draft(signature, (), (Return(call),), ["Text."]), Heading("f", ["F"]))
    rule = rule_with(Op(str(signature), rule="F"), load(source, "f"))
    assert rule(spec(4), 5, 3, 7).outputs[0].shape == (3,)
