import math
import re
from random import Random

import pytest

from benchmarks import fuzz_yaml
from spmd.generator.reader import entries, signatures

from .support import entry, read, read_clean

DEFAULTS = [
    ("float", "1.0e-6f", 1e-6),
    ("float", ".5f", 0.5),
    ("float", "2", 2.0),
    ("float", "1.0f/8", 0.125),
    ("float", "1/8", 0.0),
    ("double", "-INFINITY", -math.inf),
    ("int64_t", "10000L", 10000),
    ("int64_t", "-9223372036854775808", -(2**63)),
    ("int", "(2 << 12) - 1", 8191),
    ("int", "1 << 2 + 3 * 2 | 1", 257),
    ("int", "8 - 2 - 1", 5),
    ("int", "-7 / 2", -3),
    ("int", "-7 % 2", -1),
    ("int", "010 + 0x10 + ~0", 23),
    ("int", "INT32_MAX", 2**31 - 1),
    ("int", "true", 1),
    ("bool", "0", False),
    ("Scalar", "false", False),
    ("Scalar", '"1e-5"', 1e-5),
    ("Scalar(double)", "0", 0.0),
    ("Scalar(int64_t)", "-1", -1),
    ("IntArray", "{}", ()),
    ("float[]", "{1, 2.5f,}", (1.0, 2.5)),
    ("str[]", '{"127.0.0.1:6164", "a,}"}', ("127.0.0.1:6164", "a,}")),
    ("str", r'"é\"\n\x41\101"', 'é"\nAA'),
    ("DataType", "phi::DataType::INT64", "int64"),
    ("DataType", "DataType::UNDEFINED", None),
    ("Place", "CPUPlace()", "cpu"),
    ("Place", "{}", None),
]
BAD_DEFAULTS = [
    ("int", "1.5", "not a value of type int"),
    ("int", "INFINITY", "not a value of type int"),
    ("int", "1 / 0", "division by zero"),
    ("int", "1 << 99999999999", "64 bits"),
    ("int", "9" * 5000, "64 bits"),
    ("int", "1 << -1", "does not apply"),
    ("int", "09", "not a valid number"),
    ("int", "__import__('os')", "unknown constant"),
    ("int", "", "expected a number"),
    ("float", "1.5 % 2", "does not apply"),
    ("float", "1e999", "not a valid number"),
    ("float", "INFINITY * 0", "not a number"),
    ("bool", "True", "did you mean 'true'"),
    ("bool", "2", "not a value of type bool"),
    ("str", "NCHW", "double quotes"),
    ("str", r'"\q"', "unknown escape"),
    ("int[]", "1", "braces"),
    ("int[]", "{1 2}", "expected ',' or '}'"),
    ("int[]", "{1, 2", "expected ',' or '}'"),
    ("DataType", "DataType::FLOT32", "did you mean 'FLOAT32'"),
    ("Tensor", "{}", "name it in 'optional'"),
]


@pytest.mark.parametrize("type_, written, value", DEFAULTS)
def test_default(type_, written, value):
    [arg] = read_clean(entry(args=f"({type_} a = {written})"))["f"].args
    assert repr(arg.default.value) == repr(value)


@pytest.mark.parametrize(
    "type_, written, cause", BAD_DEFAULTS, ids=lambda text: text[:20]
)
def test_bad_default(type_, written, cause):
    _, [problem] = read(entry(args=f"({type_} a = {written})"))
    assert problem.severity == "error" and cause in problem.message


def test_a_backward_op():
    op = read_clean(
        "- backward_op : f_grad\n"
        "  forward : f (Tensor[] x, IntArray axes = {0}) -> Tensor[](out){n<0 ? a[0]:1}\n"
        "  args : (Tensor[] out_grad)\n"
        "  output : Tensor(x_grad@StringTensor)\n"
        "  invoke : g (out_grad, x.dtype())\n"
        "  kernel : {param: [out_grad]}\n"
    )["f_grad"]
    assert (op.kind, op.invoke.text, op.kernel_params) == (
        "backward",
        "g",
        ("out_grad",),
    )
    assert str(op.to_runtime().forward) == "f(Tensor[] x, int[] axes) -> Tensor[] out"
    assert op.outputs[0].name == "x_grad"


def test_signatures_survive_printing_and_parsing():
    random = Random(0)
    texts = [fuzz_yaml.random_signature(random) for _ in range(2000)]
    assert sum(map(fuzz_yaml.check_signature, texts)) > 1500


@pytest.mark.usefixtures("each_loader")
def test_only_located_errors_come_out():
    assert fuzz_yaml.run(3000) == []


def test_plain_items_are_read_like_any_others(monkeypatch):
    def read_all():
        random = Random(1)
        lines = (fuzz_yaml.random_signature(random) for _ in range(500))
        ops = (
            f"- backward_op : g{n}\n  forward : {line}\n"
            for n, line in enumerate(lines)
        )
        return repr(read("  args : ()\n  output :\n".join(ops)))

    quickly = read_all()
    entries._parse_text.cache_clear()
    for pattern in ("_PLAIN_ARGUMENT", "_PLAIN_OUTPUT"):
        monkeypatch.setattr(signatures, pattern, re.compile("(?!)"))
    assert quickly.count("Argument(") > 1000
    assert read_all() == quickly
