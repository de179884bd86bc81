"""A rule for each attribute type, compiled and called from Python in the real Paddle."""

import json
import re

from spmd.generator.reader.defaults import TYPES

from .compiling import compile_with_paddle
from .workspace import op, python

REFUSED = "refused"
INTEGERS = {"-1": "-1", "7": "7", "1.5": REFUSED}
FRACTIONS = {"1": "1", "0.5": "0.5", "'a'": REFUSED}
INTEGER_LISTS = {"[]": "()", "[1, -2]": "(1;-2;)", "[0.5]": REFUSED}
FRACTION_LISTS = {"[]": "()", "[1, 2]": "(1;2;)", "[0.5, 2]": "(0.5;2;)"}
UNSIGNED = ("size_t", "uint32_t", "uint64_t")
# For each type: what Python passes, and what the C++ body then holds.
CALLS = {
    "bool": {"True": "1", "0": "0"},
    "str": {"'NCHW'": "NCHW", "1": REFUSED},
    "DataType": {"paddle.int64": "int64"},
    "Place": {"'cpu'": "Place(cpu)", "'gpu:1'": "Place(gpu:1)", "1": REFUSED},
    "DataLayout": {"'NHWC'": "NHWC", "1": REFUSED},
    **{f"Scalar({name})": {"1": "1"} for name in ("bool", "long", *UNSIGNED)},
    "bool[]": {"[]": "()", "[True, False]": "(1;0;)"},
    "str[]": {"[]": "()", "'a'": "(a;)", "'a,b'": "(a;b;)"},
    **dict.fromkeys(("int", "int64_t", "long"), INTEGERS),
    **{name: {"7": "7", "1.5": REFUSED} for name in UNSIGNED},
    **{f"{name}[]": {"[]": "()", "[1, 2]": "(1;2;)"} for name in UNSIGNED},
    **dict.fromkeys(("float", "double", "Scalar"), FRACTIONS),
    **dict.fromkeys(("Scalar(float)", "Scalar(double)"), FRACTIONS),
    **dict.fromkeys(("Scalar(int)", "Scalar(int64_t)"), FRACTIONS),
    **dict.fromkeys(("int[]", "int64_t[]", "long[]", "IntArray"), INTEGER_LISTS),
    **dict.fromkeys(("float[]", "double[]", "Scalar[]"), FRACTION_LISTS),
}

# Each body answers with the text of its attribute, as the name of a mesh dimension.
PRELUDE = """
#include <sstream>
#include "generated/rules.cc"

namespace phi::distributed {

template <typename T>
void Print(std::ostream& out, const T& value) { out << value; }

void Print(std::ostream& out, const Scalar& value) { out << value.to<double>(); }

template <typename T>
void Print(std::ostream& out, const std::vector<T>& values) {
  out << "(";
  for (const T& value : values) { Print(out, value); out << ";"; }
  out << ")";
}

template <typename T>
SpmdInfo Echo(const T& value) {
  std::ostringstream text;
  Print(text, value);
  TensorDistAttr attr;
  attr.set_process_mesh(ProcessMesh({1}, {0}, {text.str()}));
  return {{attr}, {attr}};
}
"""

CALLER = """
import ctypes, json, sys, paddle
from paddle.distributed.auto_parallel.static.dist_attribute import DistTensorSpec

def echo(name, text):
    rule = paddle.framework.core.get_phi_spmd_rule(name)
    try:
        _, (out,) = rule.infer_forward(DistTensorSpec(), eval(text))
    except ValueError:
        return "refused"
    return out.process_mesh.dim_names[0]

ctypes.CDLL("./rules.so")
calls = enumerate(json.loads(sys.argv[1]))
print(json.dumps([{text: echo(f"op{n}", text) for text in texts} for n, texts in calls]))
"""


def test_a_rule_can_be_called_with_every_attribute_type(workspace):
    spellings = {type_.spelling for type_ in TYPES.values() if type_.base != "Tensor"}
    assert CALLS.keys() == spellings
    ops = [
        op(f"op{n}", f"Tensor x, {t} value", f"Rule{n}") for n, t in enumerate(CALLS)
    ]
    workspace.write("ops.yaml", *ops)
    workspace.run("--target", "paddle-cpp")
    headers = "".join(file.read_text() for file in workspace.out.glob("declarations/*"))
    heads = re.findall(r"SpmdInfo [^;]*", headers)
    bodies = [f"{head} {{ return Echo(value); }}\n" for head in heads]
    workspace.write("body.cc", PRELUDE, *bodies, "}")
    compile_with_paddle("-shared", "-fPIC", "body.cc", "-o", "rules.so")

    run = python("-c", CALLER, json.dumps(list(CALLS.values())))
    assert run.returncode == 0, run.stderr
    assert dict(zip(CALLS, json.loads(run.stdout.splitlines()[-1]))) == CALLS
