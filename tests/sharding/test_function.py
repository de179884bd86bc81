"""What is common to the frameworks, on a mesh of this one process."""

import copy
import inspect
import logging
import pickle
import sys

import pytest

from spmd import MissingBodyError, SpmdError, get_rule
from spmd.op import Op
from tests.adhoc import make_rule
from tests.conftest import require
from tests.generating.workspace import python

from .cases import DENSE

torch = require("torch")
sharded = require("spmd.torch").sharded


@pytest.fixture
def x(monkeypatch):
    dist = torch.distributed
    monkeypatch.setenv(
        "GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"
    )
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    mesh = dist.init_device_mesh("cpu", (1,))
    yield dist.tensor.DTensor.from_local(torch.ones(4, 4), mesh, [dist.tensor.Shard(0)])
    dist.destroy_process_group()


def test_plain_tensors_go_straight_to_the_kernel_with_the_defaults():
    given = torch.ones(2)
    scale = sharded(get_rule("scale"), lambda *values: values)
    assert scale(given, bias=3.0) == (given, 1.0, 3.0, True)
    assert scale.__name__ == "scale"


def test_it_shows_the_ops_signature():
    scale = sharded(get_rule("scale"), torch.mul)
    assert (
        str(inspect.signature(scale))
        == "(x, scale=1.0, bias=0.0, bias_after_scale=True)"
    )


def test_it_is_pickled_with_its_kernel_and_its_settings(x):
    checked = sharded(get_rule("relu"), torch.nn.Threshold(2, 7), check=True)
    for again in pickle.loads(pickle.dumps(checked)), copy.deepcopy(checked):
        assert again.__name__ == "relu" and (again(x).to_local() == 7).all()
        assert again.__self__.__reduce__()[1][-1] is True


def test_the_variable_checks_every_function(x, monkeypatch):
    calls = []
    monkeypatch.setenv("SPMDGEN_CHECK", "1")
    op = sharded(get_rule("relu"), lambda x: calls.append(x) or x.relu())
    op(x), op(x)
    assert len(calls) == 2 + 2  # the first is rehearsed on the mesh and on one device


def test_a_backward_kernel_serves_plain_tensors_too():
    def opaque(x, axis):
        return torch.from_numpy(x.detach().numpy() * 2)

    op = sharded(get_rule("softmax"), opaque, lambda out, g, axis: out * g + axis)
    given = torch.ones(2, requires_grad=True)
    op(given, 0).sum().backward()
    op(given, axis=-1).sum().backward()
    assert given.grad.tolist() == [3, 3]


def test_an_attribute_that_the_body_does_not_read_needs_no_new_plan(x):
    calls = []

    def body(x, /, *, axis):
        calls.append(axis)
        return require("spmd").notation("ab->ab")

    rule = make_rule("step(Tensor x, int axis, float rate) -> Tensor out", body)
    step = sharded(rule, lambda x, axis, rate: x * rate)
    for rate in 0.5, 0.25, 3.0:
        assert step(x, 0, rate).to_local()[0, 0] == rate
    step(x, 1, 0.5)
    assert calls == [0, 1]
    with pytest.raises(SpmdError, match="step: axis must be an int"):
        step(x, 1.0, 0.5)


def test_the_log_shows_the_answer_that_was_used(x, caplog):
    largest = sharded(get_rule("max"), lambda x, *_: x.amax(0))
    with caplog.at_level(logging.DEBUG, "spmd"):
        largest(x.requires_grad_(), [0])
    assert caplog.messages == [
        "max(x=[4,4] S0, axis=[0], keepdim=False) runs on x=[4,4] S0 -> out=[4] R"
    ]


def test_a_size_that_depends_on_the_data_is_the_kernels(x):
    nonzero = sharded(get_rule("nonzero"), torch.nonzero)
    assert nonzero(x).shape == (16, 2)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "the argument 'w' is missing"),
        ((1, 2, 3), {}, "takes at most 3"),
        ((), {"ww": 1}, "unexpected or repeated argument 'ww'"),
        (([1.0],), {}, "'w' takes tensors of this framework, not a builtins.float"),
        ((None,), {}, "w must be a TensorSpec|'w'"),
        ((torch.ones(3, 4),), {}, "dimension 0 of w has size 3"),
    ],
)
def test_a_bad_call_names_the_op_and_the_cause(x, args, kwargs, message):
    with pytest.raises(SpmdError, match=f"^dense:? .*({message})"):
        sharded(DENSE, lambda x, w, b: x @ w)(x, *args, **kwargs)


@pytest.mark.parametrize(
    ("name", "args", "returned", "message"),
    [
        ("topk", (1,), torch.ones(4, 1), r"returns 1 output\(s\) for \(out, indices\)"),
        ("sin", (), 1.0, "returns a float for 'out'"),
        ("split_with_num", (2, 1), [torch.ones(4, 2)], "a list of 2 for 'out'"),
    ],
)
def test_a_kernel_that_does_not_fit_is_named(x, name, args, returned, message):
    with pytest.raises(SpmdError, match=f"^{name}: .*{message}"):
        sharded(get_rule(name), lambda *_: returned)(x, *args)


def test_what_cannot_work_is_refused_at_once():
    with pytest.raises(SpmdError, match="expected a rule"):
        sharded("sin", torch.sin)
    with pytest.raises(SpmdError, match="sin: a kernel is a function"):
        sharded(get_rule("sin"), None)
    with pytest.raises(SpmdError, match="dense has no backward op"):
        sharded(DENSE, torch.matmul, torch.matmul)
    bodiless = Op("f(Tensor x) -> Tensor out", rule="F").stub(lambda x: None)
    with pytest.raises(MissingBodyError):
        sharded(bodiless, torch.sin)


def test_importing_the_paddle_adapter_loads_no_framework():
    code = (
        "import sys; from spmd.paddle import sharded;"
        "assert not {'paddle', 'torch', 'jax'} & set(sys.modules)"
    )
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
