from collections import Counter

import pytest

from benchmarks import fuzz_specs
from spmd import Mesh, RuleError, TensorSpec, notation
from spmd.core.signature import Signature
from spmd.generator.tools.spec_text import parse_call, parse_tensors

MESH = Mesh((2, 2, 2), ("a", "b", "c"))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("64x32", ((64, 32), None, None)),
        ("?x-1x0:-1,c+0,1", ((-1, -1, 0), (-1, (2, 0), 1), None)),
        ("4:b:max@0+c", ((4,), (1,), {0: "max", 2: "max"})),
        ("scalar:sum@0,avg@1", ((), None, {0: "sum", 1: "avg"})),
    ],
)
def test_tensors(text, parts):
    assert parse_tensors(text, MESH) == TensorSpec(parts[0], MESH, *parts[1:])


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        ("int[]", "[1, -2]", [1, -2]),
        ("int[]", "", []),
        ("Scalar", "2", 2),
        ("Scalar", "1e-3", 0.001),
        ("Scalar", "True", True),
        ("bool", "0", False),
        ("str", "none", "none"),
        ("str", "a=b,c", "a=b,c"),
        ("DataType", "none", None),
    ],
)
def test_attributes(type_, text, value):
    signature = Signature.parse(f"f({type_} a) ->")
    assert repr(parse_call([f"a={text}"], signature, MESH)["a"]) == repr(value)


def test_only_located_errors_come_out():
    valid = Counter()
    assert fuzz_specs.run(4000, tally=valid) == []
    assert len(valid) == 3 and min(valid.values()) > 100


def test_the_fuzzer_reports_any_other_error(monkeypatch):
    monkeypatch.setattr(fuzz_specs, "grid", lambda tensor: 1 / 0)
    assert "ZeroDivisionError" in fuzz_specs.run(100)[0]


@pytest.mark.parametrize("sizes", [["a"], 1, "a"])
def test_sizes_must_be_a_mapping(sizes):
    with pytest.raises(RuleError):
        notation("a->a", sizes=sizes)


def test_a_flag_is_shown_by_its_truth():
    assert str(notation("a->a", broadcast=b"a")) == "a->a  broadcast=True"
