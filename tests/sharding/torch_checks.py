"""What is particular to DTensor. Every rank runs each check."""

import warnings

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Shard,
    distribute_tensor,
)
from torch.distributed.tensor._dtensor_spec import DTensorSpec, ShardOrderEntry
from torch.distributed.tensor.placement_types import _StridedShard
from torch.testing import assert_close

from spmd import ShardingWarning, SpmdError, get_rule
from spmd.torch import sharded
from tests.adhoc import described

from .cases import CASES, DENSE, GROUPED, MEAN, grouped, lookup
from .in_torch import device_mesh
from .torch_support import R, agree, collectives, linear, pair


def check_a_strided_view_is_kept():
    x, w = pair((6, 4, 8), Shard(0), Shard(1)), pair((8, 4), R, R)
    op = linear(strict=True)
    rows = x[1].view(-1, 8)
    assert isinstance(rows.placements[1], _StridedShard)
    with collectives(0):
        out = op(rows, w[1])
        torch.autograd.grad(out, (x[1], w[1]), out)
    assert out.placements == rows.placements
    agree(lambda x, w: op(x.view(-1, 8), w).view(6, 4, 4), torch.matmul, x, w)


def check_another_input_is_strided_to_match():
    add = sharded(get_rule("add"), torch.add, strict=True)
    for placements in (Shard(0), Shard(1)), (R, Shard(1)), (Shard(1), R):
        x, y = pair((4, 4, 8), *placements), pair((16, 8), R, R)
        with collectives(0):
            add(x[1].view(-1, 8), y[1])
        agree(lambda x, y: add(x.view(-1, 8), y), lambda x, y: x.view(-1, 8) + y, x, y)


def check_a_fully_sharded_tensor_parallel_weight_stays_split():
    placements = _StridedShard(0, split_factor=2), Shard(0)
    x, w = pair((64, 8), Shard(0), Shard(1)), pair((8, 4), *placements)
    with collectives(1):  # the weight, over the data-parallel dimension
        linear(strict=True)(x[1], w[1])
    out, _, w_grad = agree(linear(strict=True), torch.matmul, x, w)
    assert out.placements == (Shard(0), Partial())
    assert w_grad.placements == placements


def check_an_offset_follows_the_order_of_a_strided_shard():
    ids = torch.tensor([7, 0, 2, 5, 3])
    embed = sharded(get_rule("c_embedding"), lambda *a: lookup(torch, *a), strict=True)
    table = pair((8, 4), _StridedShard(0, split_factor=2), Shard(0))
    out, _ = agree(lambda w: embed(w, ids), lambda w: w[ids], table)
    assert out.placements == (Partial(), Partial())


def check_a_kernel_that_needs_a_contiguous_piece_gets_one():
    ids = torch.tensor([7, 0, 2, 5, 3])
    embed = sharded(get_rule("c_embedding"), lambda *a: lookup(torch, *a))
    with pytest.warns(ShardingWarning, match="c_embedding: a strided shard"):
        agree(
            lambda w: embed(w.view(8, 4), ids),
            lambda w: w.view(8, 4)[ids],
            pair((2, 4, 4), R, Shard(1)),
        )


def check_integer_and_bool_partials_are_reduced_first():
    mesh = device_mesh((2,))
    ones = DTensor.from_local(torch.ones(3, dtype=torch.int64), mesh, [Partial()])
    divide = sharded(get_rule("divide"), torch.floor_divide)
    with pytest.warns(ShardingWarning, match="divide: .* integers"):
        assert divide(ones, torch.tensor(2)).full_tensor().tolist() == [1, 1, 1]
    flags = DTensor.from_local(torch.ones(3, dtype=torch.bool), mesh, [Partial()])
    total = sharded(get_rule("sum"), lambda x, *_: x.sum())
    with pytest.warns(ShardingWarning, match="sum: .* bools"):
        assert total(flags).full_tensor().item() == 3


def check_an_integer_addend_is_exact():
    mesh = device_mesh((2,))
    x, w, b = torch.arange(8).view(2, 4), torch.arange(12).view(4, 3), torch.arange(3)
    placed = distribute_tensor(x, mesh, [Shard(1)]), distribute_tensor(
        w, mesh, [Shard(0)]
    )
    assert_close(linear(strict=True)(*placed, b).full_tensor(), x @ w + b)


def check_a_partial_of_dtensors_own_is_reduced():
    x = pair((4, 6), Shard(1))
    norms = torch.linalg.vector_norm(x[1].detach(), dim=1)
    assert norms.placements[0].is_partial()
    double = sharded(get_rule("scale"), lambda x, scale, *_: x * scale)
    with pytest.warns(ShardingWarning, match="a reduction of its own"):
        assert_close(double(norms, 2.0).full_tensor(), 2 * x[0].norm(dim=1))


def check_a_shortfall_warns_once_or_raises():
    def counts(size):
        ones = torch.ones(size, dtype=torch.int64)
        return DTensor.from_local(ones, device_mesh((2,)), [Partial()])

    total = sharded(get_rule("sum"), lambda x, *_: x.sum())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for size in 4, 4, 6:
            total(counts(size))
    (warning,) = caught
    assert warning.filename == __file__
    assert "where the rule allows x=[4] P(sum). Cast the" in str(warning.message)
    strict = sharded(get_rule("sum"), lambda x, *_: x.sum(), strict=True)
    for _ in range(2):
        with pytest.raises(
            SpmdError, match="sum: a partial sum or average of integers"
        ):
            strict(counts(4))


def check_a_max_stays_partial_where_no_gradient_is_needed():
    largest = CASES["maximum"].function(sharded, torch, strict=True)
    x = pair((40, 4), Shard(0))[1]
    assert largest(x, [0]).placements == (R,)
    with torch.no_grad():
        assert largest(x, [0]).placements == (Partial("max"),)


def check_a_plain_tensor_is_a_replica_and_gets_a_plain_gradient():
    x, w = pair((4, 8), Shard(0), Shard(1)), pair((8, 4), R, R)[0]
    found = torch.autograd.grad(linear()(x[1], w).full_tensor().sin().sum(), w)
    assert_close(found, torch.autograd.grad((x[0] @ w).sin().sum(), w))


def check_devices_may_take_different_paths():
    """One rank has no rows, and only one uses the weight."""

    def kernel(x, w, b):
        return x @ w if len(x) else torch.zeros(0, 4, dtype=x.dtype)

    x, w = pair((1, 8), Shard(0)), pair((8, 4), R)
    agree(sharded(DENSE, kernel), torch.matmul, x, w)
    route = described("route(Tensor x, Tensor w) -> Tensor out", "rc,c->rc")

    def routed(x, w):
        chosen = x[:, :1] > 50
        return torch.where(chosen, x * w, x) if chosen.any() else x + 0

    x = torch.tensor([[99.0, 1], [2, 3]], dtype=torch.float64, requires_grad=True)
    placed = distribute_tensor(
        x.detach(), device_mesh((2,)), [Shard(0)]
    ).requires_grad_()
    agree(sharded(route, routed), routed, (x, placed), pair((2,), R))


def check_an_output_may_go_unused():
    op = CASES["same everywhere"].function(sharded, torch)
    x, w = pair((4, 4), Shard(0), R), pair((4,), R, Shard(0))
    agree(lambda x, w: op(x, w)[0], lambda x, w: x.sin() * w, x, w)


def check_second_gradients():
    def penalty(function):
        def run(*tensors):
            out = function(*tensors)
            first = torch.autograd.grad(out.sin().sum(), tensors, create_graph=True)
            return sum(gradient.square().mean() for gradient in first)

        return run

    x, b = pair((4, 8), Shard(0), Shard(1)), pair((4,), R, R)
    reference = penalty(lambda x, w, b: x @ w + b)
    agree(penalty(linear()), reference, x, pair((8, 4), R, Shard(0)), b)
    mean = lambda x, b: x.mean(0) + b  # noqa: E731
    agree(penalty(sharded(MEAN, mean)), penalty(mean), x, pair((8,), R, R))
    op, w = linear(), pair((8, 4), R, R)

    def averaged(x, w):
        return op(sharded(MEAN, mean)(x, torch.zeros(8))[None], w)

    agree(penalty(averaged), penalty(lambda x, w: x.mean(0)[None] @ w), x, w)


def check_bad_calls_are_refused():
    x, w = pair((4, 8), Shard(0))[1], pair((8, 4), R)[1]
    with pytest.raises(SpmdError, match="dense: its tensors are on different meshes"):
        linear()(x, pair((8, 4), R, R)[1])
    with pytest.raises(SpmdError, match=r"'out' of shape \[2,8\], but .* \[2,4\]"):
        sharded(DENSE, lambda x, w, b: x)(x, w)
    with pytest.raises(SpmdError, match="a DTensor for 'out'"):
        sharded(DENSE, lambda *_: x)(x, w)
    with pytest.raises(SpmdError, match="'scale' is distributed or needs a gradient"):
        sharded(get_rule("scale"), torch.mul)(x, torch.ones((), requires_grad=True))


def check_a_kernel_and_its_gradient_get_tensors_that_have_arrived():
    class Pointer(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            assert x.data_ptr() and x.is_contiguous()
            return x * 2

        @staticmethod
        def backward(ctx, gradient):
            assert gradient.data_ptr()
            return gradient * 2

    def pending(tensor):
        return tensor.redistribute(placements=[R], async_op=True)

    op = sharded(get_rule("tanh"), Pointer.apply)
    whole, x = pair((5, 3), Shard(1))
    out = op(pending(x))
    out.backward(pending(x.detach()))
    assert_close([out.full_tensor(), x.grad.full_tensor()], [2 * whole, 2 * whole])
    partial = DTensor.from_local(torch.ones(4), device_mesh((2,)), [Partial()])
    assert op(pending(partial).to_local()).tolist() == [4] * 4


def check_a_shard_order_of_its_own_is_read():
    for size in 8, 7:
        whole, x = pair((size,), Shard(0), Shard(0))
        dp, tp = x.device_mesh.get_coordinate()
        local = whole.detach().chunk(2)[tp].chunk(2)[dp].clone()
        order = (ShardOrderEntry(0, (1, 0)),)
        spec = DTensorSpec(x.device_mesh, x.placements, x._spec.tensor_meta, order)
        x = DTensor(local, spec, requires_grad=False).requires_grad_()
        with pytest.warns(ShardingWarning, match="shard_order"):
            agree(sharded(get_rule("sin"), torch.sin), torch.sin, (whole, x))


def check_a_strided_output_meets_its_input_without_a_collective():
    rows = pair((4, 4, 6), R, Shard(1))[1].view(16, 6)
    with collectives(0):
        total = sharded(get_rule("relu"), torch.relu)(rows) + rows
    assert total.placements == rows.placements


def check_an_output_keeps_its_strides():
    whole, x = pair((4, 6), Shard(0), R)
    transpose = sharded(get_rule("transpose"), torch.permute)
    with torch.no_grad():
        out = transpose(x, (1, 0))
        out.mul_(2)
        assert out.stride() == (1, 6)
        assert_close(x.full_tensor(), 2 * whole)
        assert_close(out.reshape(2, 3, 4).full_tensor(), 2 * whole.T.reshape(2, 3, 4))
        halves = described(
            "halves(Tensor x) -> Tensor out", "a(bc)->ab", sizes={"c": 2}
        )
        assert not sharded(halves, lambda x: x[:, :3])(x).is_contiguous()
    for placements in (Shard(0), R), (Shard(2), Shard(1)):
        image = pair((2, 4, 2, 2), *placements)[1].detach()
        image = image.contiguous(memory_format=torch.channels_last)
        out = sharded(get_rule("softmax"), lambda x, _: x / x.sum(1, True))(image, 1)
        for tensor in out, out.to_local():
            assert tensor.is_contiguous(memory_format=torch.channels_last)


def check_a_check_allows_for_coarse_floats():
    def inside(x, w, b):
        return (x.bfloat16() @ w.bfloat16()).double() / 3

    x, w = pair((64, 512), Shard(0), Shard(1))[1], pair((512, 32), R, Shard(0))[1]
    sharded(DENSE, inside, check=True)(x, w)
    linear(check=True)(x.bfloat16(), w.bfloat16())
    with pytest.raises(SpmdError, match="fails its check"):
        wrong = sharded(DENSE, lambda x, w, b: (x @ w).relu(), check=True)
        wrong(x.bfloat16(), w.bfloat16())


def compiled(function, dynamic=True):
    counter = CompileCounterWithBackend("aot_eager")
    return (
        torch.compile(function, backend=counter, fullgraph=True, dynamic=dynamic),
        counter,
    )


def check_compiled_with_a_dynamic_batch():
    op = linear(strict=True)
    function, counter = compiled(lambda x, w, b: op(x, w, b))
    w, b = pair((8, 4), R, Shard(0)), pair((4,), R, R)
    for rows in 12, 20:
        x = pair((rows, 8), Shard(0), Shard(1))
        out, *_ = agree(function, lambda x, w, b: x @ w + b, x, w, b)
        assert out.placements == (Shard(0), Partial())
    assert counter.frame_count == 1


def check_compiled_with_sharded_heads_or_a_mean():
    kernel = lambda q, k: grouped(torch, q, k)  # noqa: E731
    heads, _ = compiled(sharded(GROUPED, kernel, strict=True))
    out, *_ = agree(heads, kernel, pair((8, 6), Shard(0)), pair((4, 6), Shard(0)))
    assert out.placements == (Shard(0),)

    kernel = lambda x, b: x.mean(0) + b  # noqa: E731
    mean, _ = compiled(sharded(MEAN, kernel, strict=True))
    for rows, placement in (6, Partial("avg")), (7, R), (8, Partial("avg")):
        out, *_ = agree(mean, kernel, pair((rows, 4), Shard(0)), pair((4,), R))
        assert out.placements == (placement,)


def check_compiled_with_a_backward_kernel():
    function, _ = compiled(CASES["backward"].function(sharded, torch), dynamic=False)
    agree(
        function,
        torch.matmul,
        pair((4, 8), Shard(0), R),
        pair((8, 4), Shard(0), Shard(1)),
    )
