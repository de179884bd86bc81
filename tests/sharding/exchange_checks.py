"""Merges, halos and group slices, in PyTorch and Paddle alike. Every rank runs each check."""

import functools
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spmd import ShardingWarning, get_rule, notation
from tests.adhoc import described, make_rule

from .cases import floats

MEAN = described(
    "mean(Tensor loss, Tensor label) -> Tensor mean, Tensor count",
    "t,t->,",
    merge={"t": {"mean": "avg by count", "count": "sum"}},
)
PICK = make_rule(
    "pick(Tensor logits, Tensor label, int start) -> Tensor lse, Tensor picked",
    lambda logits, label, *, start: notation(
        "tv,t->t,t",
        merge={"v": {"lse": "logsumexp", "picked": "sum"}},
        local=lambda piece: {"start": start + piece.start("v")},
    ),
)
ATTEND = described(
    "attend(Tensor q, Tensor k, Tensor v, Tensor mask) -> Tensor out, Tensor lse",
    "bsd,btd,bte,bst->bse,sb",
    whole="de",
    merge={"t": {"out": "avg by exp(lse)", "lse": "logsumexp"}},
)
CAUSAL = described(
    "causal(Tensor x, Tensor w) -> Tensor out", "sc,kc->sc", halo={"s": (3, 0)}
)


def agree(f, rule, kernel, *tensors, attributes=(), **options):
    """``tensors`` are arrays with placements. The kernel must see none of them whole."""
    shapes = []

    def watched(*args):
        shapes.append(tuple(args[0 if rule is not ATTEND else 1].shape))
        return kernel(*args)

    found = []
    for function, put in (
        (kernel, lambda array, _, tracked: f.plain(array, tracked)),
        (f.sharded(rule, watched, **{"strict": True} | options), f.put),
    ):
        inputs = [put(a, placed, a.dtype.kind == "f") for a, placed in tensors]
        outputs = function(*inputs, *attributes)
        outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
        tracked = [y for y in outputs if y.requires_grad]
        seeds = [np.random.default_rng(0).normal(size=tuple(y.shape)) for y in tracked]
        f.xp.autograd.backward(
            tracked, [put(np.asarray(s), "R,R", False) for s in seeds]
        )
        gradients = [x.grad for x in inputs if x.grad is not None]
        found.append([f.whole(tensor) for tensor in outputs + gradients])
    for ours, theirs in zip(found[1], found[0], strict=False):
        assert_allclose(ours, theirs, atol=1e-12, equal_nan=False)
    assert len(found[1]) >= len(found[0])
    return shapes[-1]


def pick(xp, logits, label, start):
    columns = xp.arange(logits.shape[1]) + start
    is_label = columns[None] == label[:, None]
    return xp.logsumexp(logits, 1), xp.where(
        is_label, logits, xp.zeros_like(logits)
    ).sum(1)


def causal(xp, x, w):
    """It repeats the first row where others pad with zeros, so a shard's end is no true end."""
    padded = xp.concat([x[:1]] * 3 + [x], 0)
    return sum(xp.sin(padded[k : k + x.shape[0]]) * w[k] for k in range(4))


def check_a_mean_that_ignores_labels(f):
    def mean(loss, label):
        kept = f.xp.where(
            label >= 0, f.xp.ones_like(loss), f.xp.zeros_like(loss)
        ).detach()
        return (loss * kept).sum() / kept.sum(), (label >= 0).sum()

    for size in 64, 61:
        label = np.arange(size) % 5 - 1
        label[:16] = -1  # a whole shard
        tensors = (floats(size), "S0,S0"), (label, "S0,S0")
        assert agree(f, MEAN, mean, *tensors, check=size == 64)[0] <= 16
    assert agree(f, MEAN, mean, (floats(3), "S0,R"), (np.arange(3), "S0,R"))


def check_a_loss_over_a_split_vocabulary(f):
    logits, label = floats(6, 101) * 300, np.array([0, 100, 50, 51, 7, 99])
    tensors = (logits, "S0,S1"), (label, "S0,R")
    assert agree(f, PICK, lambda *a: pick(f.xp, *a), *tensors, attributes=[0]) in {
        (3, 51),
        (3, 50),
    }


def check_a_vocabulary_shard_that_is_masked(f):
    """Paddle's logsumexp is NaN there, and torch's has a NaN gradient."""
    logits, label = floats(2, 100), np.array([0, 99])
    logits[0, 50:] = -np.inf
    tensors = (logits, "S0,S1"), (label, "S0,R")
    agree(f, PICK, lambda *a: pick(f.xp, *a), *tensors, attributes=[0])


def check_attention_over_split_keys(f):
    def attend(q, k, v, mask):
        scores = f.xp.einsum("bsd,btd->bst", q, k) + mask.detach()
        lse = f.xp.log(f.xp.exp(scores).sum(-1))
        return f.xp.exp(scores - lse[..., None]) @ v, lse.T

    mask = np.zeros((2, 3, 64))
    mask[1, :, 16:] = -np.inf
    tensors = [(floats(2, 3, 4), "R,R"), *((floats(2, 64, 4), "S1,S1") for _ in "kv")]
    assert agree(f, ATTEND, attend, *tensors, (mask, "S2,S2")) == (2, 16, 4)
    mask[0, 0, 16:] = (
        -np.inf
    )  # this kernel's NaN would spread to the keys of the other rows
    agree(f, ATTEND, attend, *tensors, (mask, "S2,S2"))


def check_a_log_sum_exp_without_a_gradient_is_not_merged(f):
    def attend(q, k, v, mask, constant):
        scores = f.xp.einsum("bsd,btd->bst", q, k)
        lse = f.xp.logsumexp(scores, -1)
        return f.xp.exp(scores - lse[..., None]) @ v, constant(lse.T)

    tensors = [(floats(2, 3, 4), "R,R"), *((floats(2, 64, 4), "S1,S1") for _ in "kv")]
    tensors.append((np.zeros((2, 3, 64), "int64"), "R,R"))
    for constant in lambda y: y.detach(), lambda y: y.detach() + 0 * y:
        kernel = functools.partial(attend, constant=constant)
        with pytest.warns(ShardingWarning, match="gives its log-sum-exp no gradient"):
            assert agree(f, ATTEND, kernel, *tensors, strict=False) == (2, 64, 4)


def check_the_best_k_and_their_indices(f):
    for kind in "largest", "smallest":
        rule = described(
            "top(Tensor x) -> Tensor values, Tensor indices",
            "vb->kb,kb",
            sizes={"k": 3},
            merge={"v": {"values": f"{kind} along k", "indices": "index of values"}},
        )
        kernel = lambda x: f.xp.topk(x, 3, 0, kind == "largest")  # noqa: B023, E731
        assert agree(f, rule, kernel, (floats(101, 2), "S0,S0"))[0] <= 26


def check_a_max_shares_its_gradient_as_one_device_does(f):
    x = floats(4, 60)
    kernel = lambda x, *_: f.xp.amax(x, 1)  # noqa: E731
    assert agree(f, get_rule("max"), kernel, (x, "S0,S1"), attributes=[[1]]) == (2, 30)
    x[0, [0, 1, 59]] = 9
    assert agree(f, get_rule("max"), kernel, (x, "S0,S1"), attributes=[[1]]) == (2, 60)
    first = described(
        "first(Tensor x) -> Tensor value, Tensor index",
        "bv->b,b",
        merge={"v": {"value": "max", "index": "index of value"}},
    )
    kernel = lambda x: tuple(y[:, 0] for y in f.xp.topk(x, 1, 1))  # noqa: E731
    x[0, 1] = 0
    _, index = f.sharded(first, kernel)(f.put(x, "S1,S1"))
    assert f.whole(index).tolist() == x.argmax(1).tolist()


def check_a_product_has_a_gradient(f):
    rule = described("product(Tensor x) -> Tensor out", "bv->b", reduce={"v": "prod"})
    assert agree(f, rule, lambda x: x.prod(1), (floats(2, 16), "S1,S1")) == (2, 4)


def check_a_causal_convolution(f):
    kernel = lambda x, w: causal(f.xp, x, w)  # noqa: E731
    for size, placed, most in (64, "S0,S1", 35), (61, "S0,S0", 19), (8, "S0,S0", 5):
        tensors = (floats(size, 2), placed), (floats(4, 2), "R,R")
        assert agree(f, CAUSAL, kernel, *tensors, check=size == 64)[0] <= most


def check_a_strided_window_in_two_dimensions(f):
    rule = described(
        "conv(Tensor x, Tensor w) -> Tensor out",
        "nchw,fc__->nfop",
        sizes={"o": 11, "p": 15},
        halo={"h->o": (1, 1, 2), "w->p": (0, 3)},
    )

    def kernel(x, w):
        return f.xp.nn.functional.conv2d(x, w, None, (2, 1), (1, 0))

    shape = agree(
        f, rule, kernel, (floats(1, 2, 21, 18), "S2,S3"), (floats(2, 2, 3, 4), "R,R")
    )
    assert shape[2] <= 13 and shape[3] <= 11


def check_each_device_takes_its_own_key_head(f):
    rule = described("grouped(Tensor q, Tensor k) -> Tensor out", "(hg)d,hd->(hg)d")

    def kernel(q, k):
        return (q.reshape([k.shape[0], -1, 6]) * f.xp.sin(k)[:, None]).reshape(q.shape)

    tensors = (floats(12, 6), "S0,S0"), (floats(2, 6), "R,R")
    assert agree(f, rule, kernel, *tensors) == (3, 6)
    rule = described(
        "grouped(Tensor q, Tensor k) -> Tensor out", "(hg)d,hd->(hg)d", whole="d"
    )
    assert agree(f, rule, kernel, (floats(12, 6), "R,S0"), tensors[1]) == (6, 6)


def check_with_a_backward_kernel_the_call_gathers(f):
    function = f.sharded(
        get_rule("logsumexp"),
        lambda x, *_: f.xp.logsumexp(x, 1),
        lambda x, out, g, *_: f.xp.exp(x - out[:, None]) * g[:, None],
    )
    x = floats(2, 64)
    with pytest.warns(ShardingWarning, match="a merge or a halo is not carried out"):
        out = function(f.put(x, "R,S1", True), [1], False, False)
    assert_allclose(f.whole(out), np.log(np.exp(x).sum(1)))


def check_a_merge_gathers_while_the_host_cannot_wait(f):
    """As during the capture of a CUDA graph."""
    function = f.sharded(PICK, lambda *values: pick(f.xp, *values))
    logits, label = floats(2, 100), np.array([0, 99])
    logits[0, 50:] = -np.inf
    with (
        mock.patch.object(f.probes, "may_wait", return_value=False),
        pytest.warns(ShardingWarning, match="a CUDA graph cannot test a merge"),
    ):
        lse, _ = function(f.put(logits, "S0,S1"), f.put(label, "S0,R"), 0)
    assert_allclose(f.whole(lse), np.log(np.exp(logits).sum(1)))
