"""The text form of a tensor, and the command line that repeats a call."""

import re
import shlex

import pytest

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.signature import Signature
from spmd.core.text import explain_command, format_tensor, parse_operand
from spmd.generator.tools.spec_text import parse_call

MESH = Mesh((2, 3))


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("[4,6] S0,P(sum)", TensorSpec((4, 6), MESH, (0, -1), {1: "sum"})),
        ("[4,?] S1,S1", TensorSpec((4, -1), MESH, (-1, (0, 1)))),
        ("[4] S0.1,S0.0", TensorSpec((4,), MESH, ((1, 0),))),
        ("[] P(max),R", TensorSpec((), MESH, (), {0: "max"})),
        ("([] R,R, [2] R,S0)", (TensorSpec((), MESH), TensorSpec((2,), MESH, (1,)))),
        ("()", ()),
        ("None", None),
    ],
)
def test_what_is_printed_is_read_back(text, operand):
    assert format_tensor(operand) == text
    assert parse_operand(text, MESH) == operand


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[4,6", "a tensor is like [4,6] S0,P(sum)"),
        ("[4x6] R,R", "a size is a number, or ? if unknown, not '4x6'"),
        ("[4] S0", "an entry per mesh dimension: 2 on mesh 2x3, not 1"),
        ("[4] S0,Shard", "a placement is like R, S0 or P(sum), not 'Shard'"),
        ("[4] R,S1", "S1 shards dimension 1, which a tensor of shape [4] lacks"),
        ("[4] S0.0,S0", "number every shard of dimension 0, or none: S0.0, S0.1"),
        ("[4] S0.1,S0.1", "number every shard of dimension 0"),
        ("[4] P(mean),R", "a partial is one of sum, avg"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(SpmdError, match=re.escape(message)):
        parse_operand(text, MESH)


def test_the_command_repeats_the_call():
    signature = Signature.parse(
        "f(Tensor[] xs, Tensor? b, int[] axes, str mode, Scalar c, bool on) ->"
    )
    xs = [TensorSpec((4,), MESH, (1,)), TensorSpec((), MESH, (), [0])]
    values = [xs, None, (), "it's; $a", 1 + 2j, True]
    line = explain_command(signature, values, MESH, {"on": True}, ["--rules", "a b"])
    words = shlex.split(line)
    assert words[:5] == ["python", "-m", "generator", "explain", "f"]
    assert words[-4:] == ["--mesh", "2x3", "--rules", "a b"]
    assert parse_call(words[5:-4], signature, MESH) == {
        "xs": xs,
        "axes": [],
        "mode": "it's; $a",
        "c": 1 + 2j,
    }
