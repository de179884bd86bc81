"""Writes, draws and captured state, where PyTorch has its own ways. Every rank runs each."""

import pytest
import torch
from torch.distributed.tensor import (
    Shard,
    distribute_tensor,
)
from torch.distributed.tensor.debug import CommDebugMode
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from spmd import SpmdError, get_rule
from spmd.torch import sharded
from tests.adhoc import described

from .in_torch import device_mesh
from .torch_support import R, agree, pair


def check_a_kernel_may_work_in_place_on_what_did_not_move():
    add = sharded(get_rule("add"), torch.Tensor.add_)
    (whole, x), (_, y) = pair((4, 4), Shard(0)), pair((4, 4), R)
    with torch.no_grad():
        add(x, y)
        assert_close(x.full_tensor(), 2 * whole)
        with pytest.raises(SpmdError, match="add: the kernel changed an argument"):
            add(y, x)


def check_a_write_is_seen_in_inference_mode_at_any_call():
    state = {"writes": False}
    kernel = lambda out, x: out.copy_(x) + 0 if state["writes"] else x + 0  # noqa: E731
    op = sharded(get_rule("maximum"), kernel)
    into = described("into(Tensor out, Tensor x) ->", "a,a->", mutates=[0], whole="a")
    with torch.inference_mode():
        mesh = device_mesh((2,))
        out = distribute_tensor(torch.zeros(4), mesh, [R])
        x = distribute_tensor(torch.ones(4), mesh, [Shard(0)])
        for _ in range(4):
            op(out, x)
        state["writes"] = True
        with pytest.raises(SpmdError, match="changed an argument in place, 'x'"):
            op(out, x)
        sharded(into, lambda out, x: out.add_(x + 2).numel() and None)(x, out)
        assert x.full_tensor().tolist() == [3] * 4


@torch.library.custom_op("sharded_tests::total_into", mutates_args=["out"])
def total_into(out: torch.Tensor, x: torch.Tensor) -> None:
    out.numpy()[...] += x.numpy().sum(1)


def check_a_schema_declares_what_is_written():
    signature = "total_into(Tensor out, Tensor x) ->"
    for options in {}, {"reduce": {"b": "sum"}}:
        (whole, x), (old, out) = pair((4, 60), R, Shard(1)), pair((4,), Shard(0), R)
        op = sharded(described(signature, "a,ab->", **options), total_into, strict=True)
        with torch.no_grad(), CommDebugMode() as mode:
            op(out, x)
        assert_close(out.full_tensor(), old + whole.sum(1))
        assert ("all_reduce" in str(mode.get_comm_counts())) == bool(options)


def check_a_kernel_may_rebind_data_but_not_resize():
    def step(param):
        param.data = param.data + 1
        return param

    declared = described("step(Tensor x) -> Tensor out", "ab->ab", mutates=["x"])
    for rule in declared, get_rule("tanh"):
        (whole, x), op = pair((4, 6), Shard(0)), sharded(rule, step)
        with torch.no_grad():
            for _ in range(3):
                op(x)
        assert_close(x.full_tensor(), whole + 3)
    rule = described("grow(Tensor x) ->", "ab->", mutates=["x"])
    with torch.no_grad(), pytest.raises(SpmdError, match="the kernel resized 'x'"):
        sharded(rule, lambda x: x.set_(torch.zeros(9).double()).numel() and None)(x)


def check_autograd_notices_a_later_change():
    x = pair((4, 6), Shard(0))[1]
    unary = get_rule("exp")
    for kernel, changed in (torch.exp, "output"), (torch.sin, "input"):
        h = x * 2
        out = sharded(unary, kernel)(h)
        total = out.sum()
        (out if changed == "output" else h).mul_(2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            total.backward()
    agree(  # the sine saves its input, so its output may change
        lambda x: sharded(unary, torch.sin)(x).mul_(2),
        lambda x: x.sin() * 2,
        pair((4, 6), Shard(0)),
    )
    transpose, h = sharded(get_rule("transpose"), torch.permute), x * 2
    with pytest.raises(RuntimeError, match="is a view and is being modified inplace"):
        transpose(h, (1, 0)).mul_(2)
    out = transpose(h, (1, 0))
    h.mul_(2)
    with pytest.raises(SpmdError, match="returned a view of it"):
        out.sum().backward()


def check_recomputation_repeats_a_draw():
    rule = described("drop(Tensor x) -> Tensor out", "ab->ab", random="ab")
    for reentrant, check in (False, False), (True, False), (False, True):
        op = sharded(rule, lambda x: torch.dropout(x, 0.5, True), check=check)
        x = pair((4, 64), Shard(0), R)[1]
        out = checkpoint(op, x, use_reentrant=reentrant)
        out.backward(x.detach())
        assert_close(x.grad.full_tensor(), out.full_tensor())


def check_a_layer_is_refused_for_its_parameters_and_its_statistics():
    x = pair((4, 6), Shard(0))[1]
    layer = torch.nn.Linear(6, 6).double()
    hidden = lambda x: checkpoint(layer, x, use_reentrant=True)  # noqa: E731
    with pytest.raises(SpmdError, match="captures a tensor that needs a gradient"):
        sharded(get_rule("tanh"), hidden)(x)
    with pytest.raises(SpmdError, match="changes a tensor that it captures"):
        sharded(get_rule("tanh"), torch.nn.BatchNorm1d(6, affine=False).double())(x)
