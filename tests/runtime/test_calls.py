"""What a stub does around its body: checks, errors, logging and the cache."""

import logging
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spmd import (
    Mesh,
    RuleError,
    SpmdError,
    TensorSpec,
    UnknownOpError,
    get_rule,
    notation,
    placed,
)
from spmd.op import CACHE_SIZE
from tests.adhoc import make_rule
from tests.conftest import ROOT
from tests.specs import spec

X = spec((4, 6), "S0")


def test_the_contract():
    mesh = Mesh((2, 2))
    x = TensorSpec((64, 32), mesh, (0, 1))
    w = TensorSpec((32, 48), mesh, (1, -1))
    result = get_rule("matmul")(x, w)
    assert result.inputs[0].dims == ((0,), (1,))
    assert result.outputs[0].shape == (64, 48)
    assert result.outputs[0].partial == {1: "sum"}
    assert result.local_attrs((0, 1)) == {}


@pytest.mark.parametrize(
    ("op", "arguments", "cause"),
    [
        ("relu", [(4, 6)], "x must be a TensorSpec"),
        ("relu", [None], "x must be a TensorSpec"),
        ("relu", [np.ones(3)], "x must be a TensorSpec"),
        ("add", [X, spec((4, 6), "R,R")], r"y is on Mesh\(\(2, 2\)\), but x"),
        ("add", [X, spec((4, 5))], "dimension 1 of y has size 5, but x has 6"),
        ("matmul", [X, X], "dimension 0 of y has size 4, but x has 6"),
        ("matmul", [spec(()), X], "x has rank 0, but needs rank 2 or more"),
        ("matmul", [X, X, "no"], "transpose_x must be a bool"),
        ("softmax", [X, 2], "axis 2 is out of range for rank 2"),
        ("softmax", [X, 1.0], "axis must be an int"),
        ("softmax", [X, True], "axis must be an int"),
        ("sum", [X, [0, -2]], "name a dimension twice"),
        ("sum", [X, {0: 1}], "axis must be a sequence"),
        ("sum", [X, [[0]]], r"axis\[0\] must be an int"),
        ("concat", [X], "x must be a sequence"),
        ("concat", [[]], "at least one tensor"),
        ("concat", [[X, spec((4, 5))]], r"dimension 1 of x\[1\] has size 5"),
        ("cast", [X, int], "dtype must be a dtype's name"),
        ("relu_grad", [X, spec((4, 1))], "dimension 1 of out_grad has size 1"),
        ("add_grad", [X, X, spec((6,))], "out_grad has too low a rank"),
    ],
)
def test_a_bad_call_names_the_op_and_the_cause(op, arguments, cause):
    with pytest.raises(SpmdError, match=f"^{op}: .*{cause}"):
        get_rule(op)(*arguments)


def test_an_unknown_op_gets_a_suggestion():
    with pytest.raises(UnknownOpError, match="did you mean 'matmul'"):
        get_rule("matmull")


def test_attributes_come_in_any_reasonable_form():
    sum_ = get_rule("sum")
    forms = [1, [1], range(1, 2), np.array([1]), [np.int32(1)], np.int64(1)]
    assert {sum_(X, axis) for axis in forms} == {sum_(x=X, axis=(1,))}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda x, y: placed([x], [x]), r"places 1 input\(s\), but the op has 2"),
        (lambda x, y: placed([x, y], []), r"places 0 output\(s\)"),
        (lambda x, y: placed([x, spec((4,))], [x]), "turns the shape of 'y'"),
        (lambda x, y: placed([x, None], [x]), "turns the shape of 'y'"),
        (lambda x, y: placed([x, y], [[x]]), "for the output 'Tensor out'"),
        (lambda x, y: placed([x, y], [spec((4,), "R,R")]), "on another mesh"),
        (lambda x, y: notation("ab->ab"), r"1 input\(s\), but the op has 2"),
        (lambda x, y: (x, y), r"must return notation\(...\) or placed"),
        (lambda x, y: x.shape[9], r"raised IndexError.* at .*test_calls.py:\d+$"),
    ],
)
def test_a_wrong_result_is_refused_naming_the_op(body, cause):
    with pytest.raises(RuleError, match=f"^pair: .*{cause}"):
        make_rule("pair(Tensor x, Tensor y) -> Tensor out", body)(X, X)


def test_every_call_is_logged_at_debug_level(caplog):
    get_rule("relu")(X)
    assert not caplog.records
    with caplog.at_level(logging.DEBUG, "spmd"):
        result = get_rule("relu")(X)
    assert caplog.messages == [f"relu(x={X!r})", f"relu -> {result!r}"]


def echo(x, *, value):
    return notation("...->...", local=lambda piece: {"value": value})


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [0, v]], ids=["bare", "list"])
def test_the_cache_tells_equal_values_of_different_types_apart(wrap):
    type_ = "Scalar[]" if wrap(0) else "Scalar"
    rule = make_rule(f"echo(Tensor x, {type_} value) -> Tensor out", echo)
    seen = [rule(X, wrap(v)).local_attrs((0,))["value"] for v in (1, 1.0, True)]
    assert [type(v[1] if wrap(0) else v) for v in seen] == [int, float, bool]


def test_the_cache_cannot_be_corrupted():
    reshape, target = get_rule("reshape"), [2, 12]
    result = reshape(X, target)
    target[:] = [24]
    result.local_attrs((0,)).clear()
    with pytest.raises(AttributeError):
        result.outputs = ()
    assert reshape(X, [2, 12]).local_attrs((0,)) == {"shape": (1, 12)}
    assert reshape(X, target).outputs[0].shape == (24,)


def test_the_cache_is_bounded_and_serves_threads():
    calls = []

    def body(x):
        calls.append(x.shape)
        return notation("a->a")

    rule = make_rule("counted(Tensor x) -> Tensor out", body)
    sizes = [*range(1, CACHE_SIZE + 50)]
    with ThreadPoolExecutor(8) as pool:
        shapes = pool.map(lambda n: rule(spec((n,), "S0")).outputs[0].shape, sizes)
    assert list(shapes) == [(n,) for n in sizes]
    calls.clear()
    rule(spec((sizes[-1],), "S0")), rule(spec((1,), "S0"))
    assert calls == [(1,)]


def test_a_result_survives_pickling():
    result = get_rule("reshape")(X, [2, 12])
    copy = pickle.loads(pickle.dumps(result))
    assert (copy, copy.local_attrs((1,))) == (result, result.local_attrs((1,)))


def test_a_first_call_loads_the_standard_library_and_one_family():
    script = (
        "import sys; before = set(sys.modules); import spmd\n"
        "spmd.get_rule('relu')(spmd.TensorSpec((4,), spmd.Mesh((2,))))\n"
        "print(*set(sys.modules) - before)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, text=True
    )
    loaded = output.split()
    assert {name.split(".")[0] for name in loaded} <= {"spmd", *sys.stdlib_module_names}
    families = [n for n in loaded if n.startswith("spmd.rules.") and "._" not in n]
    assert len(families) == 1


@pytest.mark.parametrize(
    ("count", "keywords", "cause"),
    [
        (1, {}, "the argument 'y' is missing"),
        (2, {"transpose_z": True}, "argument 'transpose_z'; did you mean 'transpose_"),
        (2, {"x": None}, "repeated argument 'x'"),
        (5, {}, "at most 4 arguments"),
    ],
)
def test_a_missing_or_unknown_argument_is_both_errors(count, keywords, cause):
    tensors = [TensorSpec((4, 4), Mesh((2,)))] * count
    with pytest.raises(SpmdError, match=f"^matmul.*{cause}") as raised:
        get_rule("matmul")(*tensors, **keywords)
    assert isinstance(raised.value, TypeError)


@pytest.mark.parametrize(("name", "attributes"), [("relu", ()), ("flip", ([0],))])
def test_a_repeated_call_runs_the_stubs_function_where_a_debugger_sees_it(
    name, attributes
):
    rule, entered = get_rule(name), []
    x = TensorSpec((4, 6), Mesh((2,)), (0, -1))
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, _: entered.append((event, frame.f_code)))
    try:
        answers = [rule(x, *attributes) for _ in range(3)]
    finally:
        sys.setprofile(before)
    assert answers[0] is answers[2]
    assert entered.count(("call", rule.__wrapped__.__code__)) == 3
