"""``--bodies``: one library of stubs, built by the documented command and run in Paddle."""

import json
import sysconfig

import pytest

from spmd.generator.reader.defaults import TYPES
from tests.conftest import ROOT

from .compiling import compile_with_paddle
from .workspace import op, python

ATTRIBUTES = sorted({t.spelling for t in TYPES.values() if t.base != "Tensor"})
# What Python passes for a type, and what the body then gets.
PASSED = {
    "bool": ("True", True),
    "int": ("7", 7),
    "float": ("0.5", 0.5),
    "Scalar": ("0.25", 0.25),
    "str": ("'NHWC'", "NHWC"),
    "DataType": ("paddle.int64", "int64"),
    "Place": ("'gpu:1'", "gpu:1"),
}
NORM = (
    "Tensor x, float porder = 2, int axis = -1, float epsilon = 1.0e-12f,"
    " bool keepdim = false, bool asvector = false"
)
LOGSUMEXP = "Tensor x, int[] axis = {}, bool keepdim = false, bool reduce_all = false"
OPS = [
    op("p_norm", NORM, "PNormInferSpmd"),
    op("logsumexp", LOGSUMEXP, "LogSumExpInferSpmd"),
    op(
        "pick",
        "Tensor[] xs, Tensor bias, str kind",
        "Pick",
        "Tensor[](outs){xs.size()}, Tensor(total)",
        "optional : bias",
    ),
    op("reshape", "Tensor x, IntArray shape", "ReshapeInferSpmd"),
    op("down", "Tensor x, int rows", "Scan"),
    op("across", "Tensor x, int other", "Scan", extra="  spmd_attrs : {rows: null}"),
    op(
        "echo",
        ", ".join(["Tensor x", *(f"{t} a{n}" for n, t in enumerate(ATTRIBUTES))]),
        "Echo",
    ),
]
NAMES = ", ".join(f"a{n}" for n in range(len(ATTRIBUTES)))
BODIES = f"""
from spmd import SpmdError, notation, rule

@rule("Pick")
def pick(xs, bias, /, *, kind):
    if kind == "bad":
        raise SpmdError("100% %s of {{kinds}} are bad")
    terms = "[" + ",".join(["ij"] * len(xs)) + "]"
    return notation([terms, bias and "j"], [terms, "j"], reduce={{"i": kind}})

@rule("Scan")
def scan(x, /, *, rows=0):
    return notation("ij->ij", whole="i" if rows else "j")

@rule("Echo")
def echo(x, /, *, {NAMES}):
    raise SpmdError(repr([{NAMES}]))
"""
ANSWERS = """
from spmd.verify import answer, answers

@answers("pick")
def right():
    yield answer(
        "xs=([4,6] S0,S0, [4,6] R,R), bias=[6] R,R, kind='max'",
        inputs="xs=([4,6] S0,S0, [4,6] S0,S0)",
        outputs="outs=([4,6] S0,S0, [4,6] S0,S0), total=P(max),P(max)",
    )

@answers("down")
def wrong():
    yield answer("x=[4,6] S0, rows=1", outputs="out=S0")
    yield answer("x=[4,1] S0, rows=1", inputs="x=S1", outputs="out=S1")
"""
CALLER = """
import ctypes, json, os, sys, unittest, paddle
sys.path.append("cpp")
# Paddle's functions come first now, as they do in a program that is linked with it.
ctypes.CDLL(paddle.__path__[0] + "/libs/libphi_core.so", os.RTLD_GLOBAL)
from test_pick_rule import DistTensorSpec, core, mesh_of, spec
import spmd.paddle.cpp

asked, reply = [], spmd.paddle.cpp.reply
spmd.paddle.cpp.reply = lambda *args: asked.append(args) or reply(*args)
mesh = mesh_of([2, 2])
x = spec(mesh, [4, 6], [0, 1])

def show(attr):
    if isinstance(attr, list):
        return list(map(show, attr))
    return attr.process_mesh and [attr.multi_dims_mapping, sorted(attr._partial_dims())]

def ask(name, *args):
    try:
        return show(list(core.get_phi_spmd_rule(name).infer_forward(*args)))
    except ValueError as error:
        return str(error)

def count(*args):
    before = len(asked)
    ask(*args)
    return len(asked) - before

def run(name):
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(f"test_{name}_rule").run(result)
    return [result.testsRun, len(result.failures), len(result.errors), len(result.skipped)]

found = {
    "p_norm": ask("p_norm", x, 2.0, 1, 0.0, False, False),
    "lists": ask("pick", [x, spec(mesh, [4, 6], [-1, -1])], DistTensorSpec(), "min"),
    "error": ask("pick", [x], DistTensorSpec(), "bad"),
    "too few": ask("pick", [x]),
    "shared": [ask("down", x, 1), ask("across", x, 1)],
    "echo": ask("echo", x, *eval(sys.argv[1])),
    "asked": [count("down", x, 1), count("down", x, 2), count("down", x, 2)],
    "tests": {name: run(name) for name in ("pick", "down", "across")},
}
for rows in range(3, 3 + 8192):
    ask("down", x, rows)
found["asked"].append(count("down", x, 2))
print(json.dumps(found))
"""
PRELOADED = f"""
import ctypes, os, sys
ctypes.CDLL("./rules.so", os.RTLD_GLOBAL)
sys.path.append({str(ROOT / "examples/block")!r})
from paddle_loopback import launch

def norm():
    import paddle, paddle.distributed as dist
    mesh = dist.ProcessMesh([0, 1])
    x = dist.shard_tensor([3.0, 4.0], mesh, [dist.Shard(0)])
    assert dist.unshard_dtensor(paddle.linalg.norm(x)) == 5

if __name__ == "__main__":
    launch(norm, 2)
"""


def spmdgen(folder, *args):
    done = python("-m", "generator", *args, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def passed(spelling):
    type_ = TYPES[spelling]
    text, value = PASSED[type_.base]
    if not type_.is_list:
        return text, value
    return (text if type_.base == "str" else f"[{text}]"), (value,)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    (folder / "rules").mkdir()
    (folder / "ops.yaml").write_text("".join(OPS))
    (folder / "rules/own.py").write_text(BODIES)
    (folder / "rules/own_samples.py").write_text(ANSWERS)
    spmdgen(folder)
    spmdgen(folder, "--target", "paddle-cpp", "--out", "cpp", "--bodies", "generated")
    flags = ["-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", "-o", "rules.so"]
    compile_with_paddle(*flags, "cpp/rules.cc", "cpp/bodies.cc", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def found(project):
    attributes = ", ".join(passed(spelling)[0] for spelling in ATTRIBUTES)
    done = python("-c", CALLER, attributes, cwd=project, SPMD_RULE_LIBRARY="rules.so")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_librarys_function_runs_though_paddle_has_its_name_and_its_op(found):
    assert found["p_norm"] == [[[[[0], []], []]], [[[[0]], []]]]


def test_lists_and_an_absent_optional_are_served(found):
    both = [[[[0], [1]], []]] * 2
    assert found["lists"] == [[both, None], [both, [[[1]], [0]]]]


def test_every_attribute_type_reaches_the_body(found):
    assert repr([passed(spelling)[1] for spelling in ATTRIBUTES]) in found["echo"]


def test_an_error_is_paddles_with_the_same_text(found):
    assert "(InvalidArgument) pick: 100% %s of {kinds} are bad" in found["error"]
    assert "takes more tensors" in found["too few"]


def test_ops_that_share_a_function_get_their_own_answers(found):
    down, across = (outputs[0][0] for _, outputs in found["shared"])
    assert (down[0], across[1]) == ([], []) and 1 in down[1] and 0 in across[0]


def test_a_repeated_call_is_cached_and_the_cache_is_bounded(found):
    assert found["asked"] == [0, 1, 0, 1]


def test_a_generated_test_passes_fails_or_skips_as_the_answers_say(found):
    counts = {"pick": [2, 0, 0, 0], "down": [3, 1, 0, 1], "across": [2, 0, 0, 1]}
    assert found["tests"] == counts


def test_the_audit_finds_sound_what_paddle_has_unsound(project):
    flags = ["--library", "rules.so", "--limit", "20", "--jobs", "1"]
    report = spmdgen(
        project, "audit", "paddle", "p_norm", "logsumexp", "reshape", *flags
    )
    assert "3 sound, 0 unsound, 0 unverified" in report
    assert "each device had its own" not in report


def test_a_preloaded_library_mends_paddles_norm(project):
    (project / "norm.py").write_text(PRELOADED)
    done = python("norm.py", cwd=project)
    assert done.returncode == 0, done.stderr
