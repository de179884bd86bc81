"""A contributor's own C++ rules, built into a library and audited on their samples."""

import shlex

import pytest

from tests.conftest import require
from tests.generating.compiling import compile_with_paddle
from tests.generating.workspace import gradient, op, python

AXIS = "Tensor x, int64_t axis"
NORM = "Tensor x, float porder, int axis, float epsilon, bool keepdim, bool asvector"
OPS = [
    op("scan", AXIS, "Scan"),
    op("careless", AXIS, "Careless"),
    op("blank", AXIS, "Careless"),
    op("narrow", AXIS, "Careless"),
    op("aborting", AXIS, "Aborting"),
    op("hanging", AXIS, "Hanging"),
    op("twice", AXIS, "Twice"),
    op("silent", AXIS, "Silent"),
    op("picky", AXIS, "Picky", extra="kernel : {param : [axis, x, 'true']}"),
    op("peak", rule="Peak"),
    op("misnamed_peak", rule="MisnamedPeak"),
    op("cube", rule="Cube"),
    op("spread", "Tensor x, IntArray shape", "Spread"),
    op("p_norm", NORM, "PNormInferSpmd"),  # both names are taken in Paddle
]

BODIES = """
#include <unistd.h>
#include "generated/rules.cc"

namespace phi::distributed {
using X = const DistMetaTensor&;

static TensorDistAttr Mapped(X x, const std::vector<int64_t>& mapping) {
  TensorDistAttr attr;
  attr.set_process_mesh(x.dist_attr().process_mesh());
  attr.set_dims_mapping(mapping);
  return attr;
}

static SpmdInfo Keep(X x, int64_t whole) {
  std::vector<int64_t> mapping = x.dist_attr().dims_mapping();
  if (whole >= 0) mapping.at(whole) = -1;
  return {{Mapped(x, mapping)}, {Mapped(x, mapping)}};
}

static SpmdInfo Reduce(X x, ReduceType kind) {
  const int64_t axis = x.dist_attr().dims_mapping().at(0);
  TensorDistAttr out = Mapped(x, {});
  if (axis >= 0) out.set_partial_status({axis}, kind);
  return {{Mapped(x, {axis})}, {out}};
}

SpmdInfo Scan(X x, int64_t axis) { return Keep(x, axis); }
SpmdInfo Careless(X x, int64_t) { return Keep(x, 1); }
SpmdInfo Aborting(X x, int64_t axis) {
  if (x.dist_attr().dims_mapping()[1] >= 0) abort();
  return Keep(x, axis);
}
SpmdInfo Hanging(X, int64_t) { while (true) pause(); }
SpmdInfo Twice(X x, int64_t) { return {{Mapped(x, {0, 0})}, {Mapped(x, {0, 0})}}; }
SpmdInfo Silent(X, int64_t) { return {}; }
SpmdInfo Picky(int64_t axis, X x, bool is_true) { return Keep(x, is_true ? axis : -1); }
SpmdInfo Peak(X x) { return Reduce(x, ReduceType::kRedMax); }
SpmdInfo MisnamedPeak(X x) { return Reduce(x, ReduceType::kRedProd); }
SpmdInfo Cube(X x) { return Keep(x, -1); }
SpmdInfo CubeGrad(X x, X out_grad) {
  return {{Keep(x, -1).first[0], out_grad.dist_attr()}, Keep(x, -1).second};
}
SpmdInfo Spread(X x, const std::vector<int64_t>&) { return Keep(x, 1); }
SpmdInfo PNormInferSpmd(X x, float, int, float, bool, bool) {
  return {{Mapped(x, std::vector<int64_t>(x.dims().size(), -1))}, {Mapped(x, {})}};
}

}
"""

SAMPLES = """
import numpy as np
from spmd.verify import call, floats, samples

@samples("scan", "careless", "aborting", "hanging", "twice", "silent", "picky", kernel=np.cumsum)
def scans():
    yield call(floats(4, 6), 1)
    yield call(floats(4, 6), 0)

@samples("blank", kernel=lambda x, axis: np.cumsum(x, axis) * np.nan)
def blanks():
    yield call(floats(4, 6), 0)

@samples("narrow", kernel=np.cumsum)
def narrows():
    yield call(floats(1, 6), 0)

@samples("peak", "misnamed_peak", kernel=np.max)
def peaks():
    yield call(floats(8))

@samples("cube", kernel=lambda x: x**3)
def cubes():
    yield call(floats(4, 6))

@samples("spread", kernel=np.broadcast_to)
def spreads():
    yield call(floats(4, 1), [4, 6])

@samples("p_norm", kernel=lambda x, porder, axis, *_: np.linalg.norm(x, porder, axis))
def norms():
    yield call(floats(4), 2, 0, 0, False, False)
"""


def spmdgen(folder, *args):
    return python("-m", "generator", *args, cwd=folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "rules").mkdir()
    backward = gradient("cube", "CubeGrad").replace(
        "(Tensor out_", "(Tensor x, Tensor out_"
    )
    for name, text in {
        "ops.yaml": "".join(OPS),
        "backward.yaml": backward,
        "body.cc": BODIES,
        "rules/own_samples.py": SAMPLES,
    }.items():
        (folder / name).write_text(text)
    assert spmdgen(folder, "--target", "paddle-cpp").returncode == 0
    compile_with_paddle("-shared", "-fPIC", "body.cc", "-o", "my rules.so", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def reports(audit, project):
    flags = ["--library", "my rules.so", "--timeout", "4", "--limit", "20"]
    return audit(project, *flags, status=1)


def test_the_librarys_rules_are_audited_and_no_others(reports):
    sound = {name for name, report in reports.items() if report["status"] == "sound"}
    assert sound == {"scan", "picky", "peak", "cube", "spread", "narrow", "p_norm"}
    assert len(reports) == len(OPS) + 1


@pytest.mark.parametrize(
    ("name", "cause", "case"),
    [
        ("careless", "out is wrong", "careless(x=[4,6] S0, axis=0) on mesh 2"),
        (
            "aborting",
            "the rule crashed (Abort",
            "aborting(x=[4,6] S1, axis=1) on mesh 2",
        ),
        ("hanging", "the rule did not finish in 4 s", "x=[4,6] R"),
        ("twice", "mesh dimension 0 is used twice", "x=[4,6] R"),
        ("misnamed_peak", "after its pending reduction", "out=[] P(prod)"),
        ("cube_grad", "", "x=[4,6] R, out_grad=[4,6] S0"),
    ],
)
def test_a_fault_is_shown_on_its_smallest_case(reports, name, cause, case):
    report = reports[name]
    assert report["status"] == "unsound" and cause in report["reason"]
    assert case in report["failure"]["case"]


def test_an_answer_that_places_nothing_proves_nothing(reports):
    assert (reports["silent"]["status"], reports["silent"]["ignored"]) == (
        "unverified",
        ["out"],
    )


def test_samples_that_could_not_have_failed_are_named(reports):
    assert reports["blank"]["status"] == "unverified"
    assert "NaN" in reports["blank"]["reason"]
    assert "split dimension 0 of x" in reports["narrow"]["notes"][0]


def test_only_what_an_answer_leaves_out_is_doubted(reports):
    assert reports["peak"]["notes"] == []
    assert "each device had its own shape" in reports["spread"]["notes"][0]


def test_a_finding_can_be_repeated(project, reports):
    failure = reports["careless"]["failure"]
    again = python(*shlex.split(failure["again"])[1:], cwd=project)
    assert again.returncode == 1 and failure["case"] in again.stdout


def test_without_the_library_paddles_rule_meets_the_projects_samples(audit, project):
    (report,) = audit(project, "p_norm", status=1).values()
    assert "p_norm(x=[4] S0" in report["failure"]["case"]


@pytest.mark.parametrize(
    ("library", "cause"),
    [("absent.so", "No such file"), ("body.cc", "invalid ELF header")],
)
def test_a_file_that_cannot_be_loaded_is_bad_input(project, library, cause):
    require("paddle")
    done = spmdgen(project, "audit", "paddle", "--library", library)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert library in done.stderr and cause in done.stderr
