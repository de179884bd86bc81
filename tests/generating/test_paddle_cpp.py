import json
import re
import shutil
import subprocess

import pytest

from spmd.generator.reader.defaults import TYPES
from tests.conftest import ROOT, require, require_program

from .compiling import compile_with_paddle
from .workspace import gradient, op, paddle_flags, python, snapshot

TARGET = ("--target", "paddle-cpp")

BODY = """
#include "generated/rules.cc"

namespace phi::distributed {

static SpmdInfo Replicate(const DistMetaTensor& x, int axis) {
  TensorDistAttr attr = x.dist_attr();
  std::vector<int64_t> mapping = attr.dims_mapping();
  mapping.at(axis) = -1;
  attr.set_dims_mapping(mapping);
  return {{attr}, {attr}};
}

SpmdInfo ScanInferSpmd(const DistMetaTensor& x, int axis) { return Replicate(x, axis); }

SpmdInfo ScanGradInferSpmd(const DistMetaTensor& out_grad) { return Replicate(out_grad, 0); }

SpmdInfo PickInferSpmd(const std::vector<DistMetaTensor>& xs, const Scalar& axis,
                       const std::vector<int64_t>& which) {
  return Replicate(xs.at(which.at(0)), axis.to<int>());
}

}
"""

CALLER = """
import ctypes, json, paddle
from paddle.distributed.auto_parallel.static.dist_attribute import DistTensorSpec, TensorDistAttr

def spec(mapping):
    attr = TensorDistAttr()
    attr.process_mesh = paddle.distributed.ProcessMesh([[0, 1], [2, 3]])
    attr.dims_mapping = mapping
    return DistTensorSpec([4, 6], attr)

ctypes.CDLL("./rules.so")
rule = paddle.framework.core.get_phi_spmd_rule
answers = [
    rule("my_scan").infer_forward(spec([0, 1]), 1),
    rule("my_scan").infer_backward(spec([0, 1])),
    rule("my_pick").infer_forward([spec([0, 1]), spec([1, 0])], 1, [1]),
]
print(json.dumps([outputs[0].dims_mapping for _, outputs in answers]))
"""


def declarations(workspace, name):
    text = (workspace.out / f"declarations/{name}.h").read_text()
    found = re.findall(r"SpmdInfo [^;]*", text)
    return [" ".join(each.split()).replace("( ", "(") for each in found]


def test_declarations_are_typed_as_paddle_passes_them(workspace):
    args = "Tensor[] xs, IntArray axes, Scalar(int) k, str mode, bool default, Place p"
    kernel = "kernel : {param : [k, xs, 'true']}"
    workspace.write(
        "ops.yaml", op("all", args, "All"), op("some", args, "Some", extra=kernel)
    )
    workspace.run(*TARGET, "--strict")
    tensors = "const std::vector<DistMetaTensor>& xs"
    rest = "const Scalar& k, const std::string& mode, bool /*default*/, const Place& p"
    assert declarations(workspace, "all") == [
        f"SpmdInfo All({tensors}, const std::vector<int64_t>& axes, {rest})"
    ]
    assert declarations(workspace, "some") == [
        f"SpmdInfo Some(const Scalar& k, {tensors}, bool /*constant*/)"
    ]


def test_the_tables_are_sorted_paired_and_kept_current(workspace):
    workspace.write(
        "ops.yaml", op("b", rule="B"), op("a", rule="A"), op("c", rule=None)
    )
    workspace.write("backward.yaml", gradient("b", "BGrad"), gradient("c", "CGrad"))
    workspace.run(*TARGET)
    table = (workspace.out / "rules.cc").read_text().replace("phi::distributed::", "")
    assert re.findall(r"PD_REGISTER_SPMD_RULE\((.*)\);", table) == [
        "a, PD_INFER_SPMD(A)",
        "b, PD_INFER_SPMD(B), PD_INFER_SPMD(BGrad)",
        "c_grad, PD_INFER_SPMD(CGrad)",
    ]
    tests = re.findall(r"test_(\w+)_rule", (workspace.out / "tests.cmake").read_text())
    assert tests == ["a", "b", "c_grad"]

    workspace.write("ops.yaml", op("b", rule="B"), op("c", rule=None))
    workspace.run(*TARGET, "--check", status=1)
    assert "1 removed" in workspace.run(*TARGET).out


def test_cmake_adds_the_listed_tests_that_exist(workspace):
    cmake = shutil.which("cmake") or pytest.skip("cmake is not on the PATH")
    workspace.write("ops.yaml", op("a"), op("b"))
    workspace.run(*TARGET)
    workspace.write("test_b_rule.py")
    script = workspace.write(
        "script.cmake",
        "cmake_minimum_required(VERSION 3.15)\n",
        'function(py_test_modules)\n  message("${ARGV}")\nendfunction()\n',
        "include(generated/tests.cmake)\n",
    )
    run = subprocess.run([cmake, "-P", script], capture_output=True, check=True)
    assert run.stderr.split() == [b"test_b_rule;MODULES;test_b_rule"]


def test_two_targets_can_share_a_folder(workspace):
    workspace.generate(op("relu"))
    workspace.run(*TARGET)
    workspace.run("--check")


def test_a_rule_named_like_a_keyword_is_refused(workspace):
    workspace.write("ops.yaml", op("a", rule="delete"))
    assert "ops.yaml:5:17: error: " in workspace.run(*TARGET, status=2).err


def test_paddles_dygraph_set_and_every_type_compile(workspace, shared):
    args = ", ".join(f"{type_} a{n}" for n, type_ in enumerate(reversed(TYPES)))
    names = "Scalar Scalar, Scalar errno, int int64_t, int64_t new"
    workspace.write(
        "more.yaml", op("typed", args, "T"), op("class", names, "T"), op("z", "", "Z")
    )
    workspace.run(*TARGET, *paddle_flags(shared, "dygraph"), "--ops", "more.yaml")
    text = (workspace.out / "rules.cc").read_text()
    assert len(re.findall(r"phi::distributed::\w+", text)) == 123 + 3
    compile_with_paddle("-fsyntax-only", "generated/rules.cc")


def test_a_new_rule_answers_in_real_paddle(workspace):
    workspace.write(
        "ops.yaml",
        op("my_scan", "Tensor x, int axis", "ScanInferSpmd"),
        op("my_pick", "Tensor[] xs, Scalar axis, IntArray which", "PickInferSpmd"),
    )
    workspace.write("backward.yaml", gradient("my_scan", "ScanGradInferSpmd"))
    workspace.run(*TARGET)
    workspace.write("body.cc", BODY)
    compile_with_paddle("-shared", "-fPIC", "body.cc", "-o", "rules.so")
    run = python("-c", CALLER)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout.splitlines()[-1]) == [[0, -1], [-1, 1], [1, -1]]


def test_only_the_named_ops_are_written_each_with_its_gradient(workspace):
    workspace.write("ops.yaml", op("diff"), op("b"), op("c", rule=None))
    workspace.write("backward.yaml", gradient("diff"), gradient("b"))
    workspace.run(*TARGET, "--only", "diff", "--bodies", "my.rules")
    assert sorted(snapshot(workspace.out)) == [
        *("adapter.h", "bodies.cc", "bridge.h", "declarations/diff.h"),
        *("rules.cc", "rules.h", "test_diff_rule.py", "tests.cmake"),
    ]
    assert (workspace.out / "bodies.cc").read_text().count("spmdgen::Ask(") == 2
    assert "3 removed" in workspace.run(*TARGET, "--only", "diff_grad").out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((*TARGET, "--only", "rellu"), "no op 'rellu' (did you mean 'relu'?)"),
        ((*TARGET, "--only", "c"), "'c' names no spmd_rule"),
        ((*TARGET, "--bodies", "my/rules"), "by which Python imports"),
        (("--bodies", "spmd"), "--bodies needs --target paddle-cpp"),
    ],
)
def test_a_wrong_flag_is_bad_input(workspace, flags, cause):
    workspace.write("ops.yaml", op("relu"), op("c", rule=None))
    assert cause in workspace.run(*flags, status=2).err


def test_with_no_yaml_the_catalogue_has_a_stub_for_every_declaration(workspace):
    workspace.run(*TARGET, "--bodies", "spmd")
    files = {path: data.decode() for path, data in snapshot(workspace.out).items()}
    headers = "".join(files[path] for path in files if path.startswith("declarations/"))
    defined = re.findall(r"(?m)^SPMDGEN_BODY (\w+)\(", files["bodies.cc"])
    assert set(defined) == set(re.findall(r"SpmdInfo (\w+)\(", headers))
    assert "def test_infer_backward_1" in files["test_roi_align_rule.py"]


@pytest.mark.parametrize(
    ("example", "said"),
    [("roi_align", "Ran 4 tests"), ("custom_op", "gradients match one device's")],
)
def test_the_examples_run(example, said, tmp_path):
    require("paddle")
    require_program("g++")
    ignored = shutil.ignore_patterns("generated", "cpp", "*.so")
    for name in ("paddle_cpp", "block"):
        shutil.copytree(
            ROOT / "examples" / name, tmp_path / "a b" / name, ignore=ignored
        )
    done = python(tmp_path / "a b/paddle_cpp/build_and_run.py", example)
    assert done.returncode == 0 and said in done.stdout + done.stderr, done.stderr
