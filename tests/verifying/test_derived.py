"""Samples derive through every forward: line, and past a state that is each device's own."""

import json

import numpy as np
import pytest

from spmd.simulator.sample import Samples
from spmd.verify import call, floats, verify
from spmd.verify.check import check
from spmd.verify.declarations import Declarations
from spmd.verify.driver import Settings
from tests.adhoc import described
from tests.generating.workspace import python

OPS = """
- op: total
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {spmd_rule: Total}
  backward: total_grad
- op: cube
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {spmd_rule: Cube}
  backward: cube_grad
"""
BACKWARD = """
- backward_op: total_grad
  forward: total(Tensor x) -> Tensor(out)
  args: (Tensor x, Tensor out_grad)
  output: Tensor(x_grad)
  infer_meta: {spmd_rule: Total}
  backward: total_double_grad
- backward_op: total_double_grad
  forward: total_grad(Tensor x, Tensor grad_out) -> Tensor(grad_x)
  args: (Tensor grad_x_grad)
  output: Tensor(grad_out_grad)
  infer_meta: {spmd_rule: TotalDouble}
- backward_op: cube_grad
  forward: cube(Tensor x) -> Tensor(out)
  args: (Tensor x, Tensor out_grad)
  output: Tensor(x_grad)
  infer_meta: {spmd_rule: Cube}
  backward: cube_double_grad
- backward_op: cube_double_grad
  forward: cube_grad(Tensor x, Tensor grad_out) -> Tensor(grad_x)
  args: (Tensor x, Tensor grad_out, Tensor grad_x_grad)
  output: Tensor(x_grad), Tensor(grad_out_grad)
  infer_meta: {spmd_rule: Cube}
  backward: cube_triple_grad
- backward_op: cube_triple_grad
  forward: cube_double_grad(Tensor x, Tensor g, Tensor gg) -> Tensor(dx), Tensor(dg)
  args: (Tensor x, Tensor g, Tensor gg, Tensor dx_grad, Tensor dg_grad)
  output: Tensor(x_grad), Tensor(g_grad), Tensor(gg_grad)
  infer_meta: {spmd_rule: Cube}
"""
BODIES = """
from spmd import notation, rule

@rule("Total", "TotalDouble")
def total(*tensors):
    return notation("ak->a", reduce={"k": "sum"})

@rule("Cube")
def cube(*tensors):
    return notation("a->a")
"""
SAMPLES = """
from spmd.verify import call, floats, samples

@samples("total", kernel=lambda x: x.sum(1))
def rows():
    yield call(floats(2, 2))

@samples("cube", kernel=lambda x: KERNEL)
def values():
    yield call(floats(2))
"""


@pytest.mark.parametrize(
    ("kernel", "status"), [("x**3", "sound"), ("x.cumsum()**3", "unsound")]
)
def test_higher_gradients_need_only_the_forward_samples(tmp_path, kernel, status):
    (tmp_path / "rules").mkdir()
    for name, text in {
        "ops.yaml": OPS,
        "backward.yaml": BACKWARD,
        "rules/bodies.py": BODIES,
        "rules/all_samples.py": SAMPLES.replace("KERNEL", kernel),
    }.items():
        (tmp_path / name).write_text(text)
    ops = "cube_double_grad", "cube_triple_grad", "total_double_grad"
    flags = "--mesh", "2", "--limit", "4", "--json"
    done = python("-m", "generator", "verify", *ops, *flags, cwd=tmp_path)
    statuses = [row["status"] for row in json.loads(done.stdout)]
    assert statuses == [status, status, "sound"], done.stdout + done.stderr


FORWARD = "f(Tensor x) -> Tensor out, Tensor state"
BACK = "f_grad(Tensor x, Tensor state, Tensor out_grad) -> Tensor x_grad"


def remembering(x):
    """Its state is in an order, and of a size, that no piece of the whole one has."""
    return x**2, np.append(x.ravel()[::-1], 1.0)


def recalling(x, state, out_grad):
    return 2 * state[:-1][::-1].reshape(x.shape) * out_grad


@pytest.mark.parametrize("kernels", [{}, {"f_grad": recalling}])
def test_a_state_is_not_compared_and_reaches_its_own_device(kernels):
    def judged(signature, kernel, forward=None):
        group = Samples([call(floats(4, 2))].copy, kernel)
        rule = described(signature, "bk->bk,~b", forward)
        return check(
            rule,
            Declarations({"f": [group]}, kernels),
            Settings(limit=20, explore=False),
        )

    forward = judged(FORWARD, remembering)
    assert (forward.status, forward.ignored) == ("sound", ("state",)), forward
    backward = judged(BACK, remembering, FORWARD)
    assert (backward.status, backward.shards) == ("sound", True), backward


def test_a_forward_kernel_need_not_return_its_state():
    rule = described(FORWARD, "bk->bk,~b")
    for kernel, status in (np.square, "sound"), (np.flipud, "unsound"):
        assert verify(rule, [call(floats(4, 2))], kernel=kernel).status == status
