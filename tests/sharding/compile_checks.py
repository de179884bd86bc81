"""Kernels with state and effects under ``torch.compile``. Every rank runs each check."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch.distributed.tensor import DTensor
from torch.utils.checkpoint import checkpoint

from spmd import SpmdError, get_rule
from tests.adhoc import described

from .cases import floats
from .effect_checks import BINARY, INTO, UNARY, UPDATE, X, Y, drawing
from .exchange_checks import ATTEND, CAUSAL, PICK, agree, causal, pick

SETTINGS = {"scale": 2.0}


def compiled(function, backend="aot_eager", fullgraph=True):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, fullgraph=fullgraph)


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("shift", torch.tensor(1.0))

    def forward(self, x):
        return x * SETTINGS["scale"] + (0 if self.training else self.shift)


def check_a_compiled_kernel_sees_its_state(f):
    gate, x = Gate(), f.put(X, "S0,R")
    op = compiled(f.sharded(UNARY, gate))
    assert_allclose(f.whole(op(x)), 2 * X)
    gate.eval()
    assert_allclose(f.whole(op(x)), 2 * X + 1)
    gate.shift += 1
    assert_allclose(f.whole(op(x)), 2 * X + 2)
    gate.shift = torch.tensor(5.0)
    SETTINGS["scale"] = 3.0
    assert_allclose(f.whole(op(x)), 3 * X + 5)


def check_what_a_graph_cannot_hold_runs_eagerly(f):
    steps, total = 0, torch.zeros(())

    def counting(x):
        nonlocal steps
        steps += 1
        return x * steps

    for kernel in counting, lambda x: x * total.add_(1):
        op = compiled(f.sharded(UNARY, kernel), fullgraph=False)
        for count in 1, 2:
            assert_allclose(f.whole(op(f.put(X, "S0,R"))), count * X)
    scale = f.plain(np.array(3.0), True)
    op = compiled(f.sharded(UNARY, lambda x: x * scale), fullgraph=False)
    op(f.plain(X)).sum().backward()
    assert_allclose(scale.grad, X.sum())


def check_a_compiled_call_is_refused_as_an_eager_one_is(f):
    weight, x = f.plain(Y[0], True), f.put(X, "S0,R")
    for kernel, options, message in (
        (lambda x: x * weight, {}, "captures a tensor that needs a gradient"),
        (lambda x: torch.dropout(x, 0.5, True), {}, "draws random numbers"),
        (lambda x: x.cumsum(0), {"check": True}, "fails its check"),
    ):
        with pytest.raises(SpmdError, match=message):
            compiled(f.sharded(UNARY, kernel, **options), fullgraph=False)(x)
    op = compiled(f.sharded(BINARY, torch.mul))
    assert_allclose(f.whole(op(x, f.plain(Y))), X * Y)
    with pytest.raises(SpmdError, match="'x' is a plain tensor"):
        op(x, f.plain(Y + f.rank))


def check_compiled_writes(f):
    into = f.sharded(INTO, lambda out, x: f.add_(out, x) and None)
    update = f.sharded(UPDATE, lambda h, w: f.add_(h, w * w) and None)

    def step(out, x, w):
        h = x * 1
        update(h, w)
        into(out, h.detach())
        return h

    for placed in "S0,R", "P(sum),S1":
        out, x, w = f.put(Y, placed), f.put(X, "S0,R", True), f.put(Y[0], "R,R", True)
        h = compiled(step)(out, x, w)
        h.backward(f.put(Y, "S0,R"))
        assert_allclose(f.whole(out), Y + X + Y[0] ** 2)
        assert_allclose(f.whole(w.grad), 2 * Y[0] * Y.sum(0))


def check_a_compiled_checkpoint_repeats_a_draw(f):
    dropout = f.sharded(drawing("ab"), lambda x: torch.dropout(x, 0.5, True))
    rows, local = f.put(X, "S0,R"), torch.ones(2, 64, requires_grad=True)
    mesh, placements = rows.device_mesh, rows.placements

    def step(local):  # torch cannot recompute a draw in a graph that returns a DTensor
        x = DTensor.from_local(local, mesh, placements)
        return checkpoint(dropout, x, use_reentrant=False).to_local()

    out = compiled(step)(local)
    out.sum().backward()
    assert set(out.unique().tolist()) == {0, 2} and torch.equal(local.grad, out)


def check_inductor_with_a_draw_a_write_and_a_constant(f):
    three = torch.tensor(3.0)
    dropout = f.sharded(drawing("ab"), lambda x: torch.dropout(x, 0.5, True) * three)
    into = f.sharded(INTO, lambda out, x: f.add_(out, x) and None)

    def step(total, x):
        out = dropout(x)
        into(total, out.detach())
        return out

    function, ones = compiled(step, "inductor"), np.ones((4, 64))
    total, x = f.put(0 * ones, "S0,R"), f.put(ones, "S0,R", True)
    f.seed(f.rank)
    first, second = function(total, x), function(total, x)
    first.backward(x.detach())
    masks = f.each_rank(first)
    assert masks[0] == masks[1] != masks[2] == masks[3] and masks != f.each_rank(second)
    assert set(f.whole(first).flat) == {0, 6}
    assert_array_equal(f.whole(x.grad), f.whole(first))
    assert_array_equal(f.whole(total), f.whole(first) + f.whole(second))


def check_compiled_merges_and_halos(f):
    convolve = f.sharded(CAUSAL, lambda x, w: causal(torch, x, w), strict=True)
    picking = f.sharded(PICK, lambda *values: pick(torch, *values), strict=True)

    def step(x, w, label, convolve=convolve, picking=picking):
        lse, picked = picking(convolve(x, w), label, 0)
        return lse - picked

    arrays = floats(32, 64), floats(4, 64), np.arange(32) * 2
    x, w = f.put(arrays[0], "S0,S1", True), f.put(arrays[1], "R,S1", True)
    loss = compiled(step)(x, w, f.put(arrays[2], "S0,R"))
    loss.full_tensor().sum().backward()
    wholes = [f.plain(array, array.ndim == 2) for array in arrays]
    expected = step(*wholes, lambda *a: causal(torch, *a), lambda *a: pick(torch, *a))
    expected.sum().backward()
    for ours, theirs in (
        (loss, expected),
        (x.grad, wholes[0].grad),
        (w.grad, wholes[1].grad),
    ):
        assert_allclose(f.whole(ours), f.whole(theirs), atol=1e-12)


class Compiling:
    """The same ranks, whose ``sharded`` gives compiled functions."""

    def __init__(self, ranks, **options):
        self._ranks, self._options = ranks, options

    def __getattr__(self, name):
        return getattr(self._ranks, name)

    def sharded(self, *settings, **options):
        torch.compiler.reset()
        function = self._ranks.sharded(*settings, **options)
        return torch.compile(function, fullgraph=True, **self._options)


def textbook_attention(q, k, v, mask):
    """For a row that is masked throughout, its log-sum-exp is NaN too."""
    scores = torch.einsum("bsd,btd->bst", q, k) + mask.detach()
    largest = scores.detach().amax(-1, keepdim=True)
    lse = (scores - largest).exp().sum(-1, keepdim=True).log() + largest
    return (scores - lse).exp() @ v, lse[..., 0].T


def check_a_compiled_merge_takes_a_masked_shard(f):
    mask = np.zeros((2, 3, 64))
    tensors = [(floats(2, 3, 4), "S0,R"), *((floats(2, 64, 4), "S0,S1") for _ in "kv")]
    tensors.append((mask, "S0,S2"))
    mask[1, 0, 32:] = -np.inf  # on one of the four ranks
    for options in {"backend": "aot_eager", "dynamic": True}, {"backend": "inductor"}:
        agree(Compiling(f, **options), ATTEND, textbook_attention, *tensors)


def check_a_compiled_max_shares_its_gradient(f):
    def largest(x, *_):
        return x.amax(1)

    x, ranks = floats(4, 60), Compiling(f, backend="aot_eager")
    for tied in [], [0, 1, 59]:
        x[0, tied] = 9
        agree(ranks, get_rule("max"), largest, (x, "S0,S1"), attributes=[[1]])


def check_a_merge_that_cannot_be_repeated_refuses_a_masked_shard(f):
    rule = described(
        "total(Tensor x, Tensor seen) -> Tensor lse",
        "tv,tv->t",
        merge={"v": {"lse": "logsumexp"}},
        mutates=["seen"],
    )

    def kernel(x, seen):
        seen.add_(1)
        largest = x.amax(1)
        return (x - largest[:, None]).exp().sum(1).log() + largest

    x = floats(2, 64)
    for function in f.sharded(rule, kernel), compiled(f.sharded(rule, kernel)):
        x[0, 32:] = 0
        lse = function(f.put(x, "S0,S1"), f.put(x, "S0,S1"))
        assert_allclose(f.whole(lse), np.log(np.exp(x).sum(1)))
        x[0, 32:] = -np.inf
        with pytest.raises(SpmdError, match="has written an argument"):
            function(f.put(x, "S0,S1"), f.put(x, "S0,S1"))


def check_one_graph_serves_masked_data_and_plain(f):
    rule = described(
        "pool(Tensor x, Tensor w) -> Tensor lse, Tensor square",
        "tv,v->t,v",
        merge={"v": {"lse": "logsumexp"}},
        constant=["square"],
    )

    def kernel(x, w):
        largest = (x * w).detach().amax(1)
        return (x + w - largest[:, None]).exp().sum(1).log() + largest, w * w

    pool = f.sharded(rule, kernel, strict=True)
    recomputed = compiled(lambda *args: checkpoint(pool, *args, use_reentrant=False))
    inferring = torch.compile(pool, backend="aot_eager", fullgraph=True)
    x, w = floats(4, 64), abs(floats(64)) + 0.5
    for masked in slice(0), slice(32, None):
        x[0, masked] = -np.inf
        wholes = f.plain(x, True), f.plain(w, True)
        expected = kernel(*wholes)
        sum(y.sum() for y in expected).backward()
        tensors = f.put(x, "S0,S1", True), f.put(w, "R,S0", True)
        outputs = recomputed(*tensors)
        sum(y.full_tensor().sum() for y in outputs).backward()
        with torch.inference_mode():
            inferred = inferring(f.put(x, "S0,S1"), f.put(w, "R,S0"))
        found = *outputs, *inferred, *(t.grad for t in tensors)
        wanted = *expected, *expected, *(t.grad for t in wholes)
        for ours, theirs in zip(found, wanted):
            assert_allclose(f.whole(ours), f.whole(theirs), atol=1e-12, equal_nan=False)
