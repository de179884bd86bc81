"""Merges, halos and group slices in JAX, beside one device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from spmd import ShardingWarning, get_rule
from spmd.jax import sharded
from tests.adhoc import described

from .cases import floats
from .exchange_checks import ATTEND, CAUSAL, MEAN, PICK
from .jax_support import (
    AUTO,
    EXPLICIT,
    assert_same,
    collectives,
    collectives_in,
    mesh_of,
    put,
    trained,
)

BOTH = "a", "b"
UNMASKED = described(
    "attend(Tensor q, Tensor k, Tensor v) -> Tensor out, Tensor lse",
    "bsd,btd,bte->bse,sb",
    whole="de",
    merge={"t": {"out": "avg by exp(lse)", "lse": "logsumexp"}},
)


def agree(rule, kernel, *tensors, attributes=(), check=False):
    """``tensors`` are arrays, each followed by its spec. Gives a step's collectives."""
    ours, theirs = (
        trained(lambda *arrays, f=function: f(*arrays, *attributes))
        for function in (sharded(rule, kernel, strict=True, check=check), kernel)
    )
    expected = theirs(*(array for array, *_ in tensors))
    assert not any(np.isnan(x).any() for x in jax.tree.leaves(expected))
    with mesh_of(EXPLICIT):
        arrays = [put(array, EXPLICIT, *spec) for array, *spec in tensors]
        step = ours.lower(*arrays).compile()
        assert_same(step(*arrays), expected)
    return set(collectives_in(step.as_text()))


def causal(x, w):
    """It repeats its first row, so a shard that were padded with zeros would show."""
    padded = jnp.pad(x, [(3, 0), (0, 0)], "edge")
    return sum(jnp.sin(padded[k : k + len(x)]) * w[k] for k in range(4))


def check_a_mean_that_ignores_a_whole_shard():
    def mean(loss, label):
        return (loss * (label >= 0)).sum() / (label >= 0).sum(), (label >= 0).sum()

    label = np.where(np.arange(64) < 16, -1, np.arange(64) % 5 - 1)
    used = agree(MEAN, mean, (floats(64), BOTH), (label, BOTH))
    assert used == {"all-reduce"}


def check_a_loss_over_a_split_vocabulary_with_a_masked_shard():
    def pick(logits, label, start):
        largest = lax.stop_gradient(logits.max(1))
        lse = jnp.log(jnp.exp(logits - largest[:, None]).sum(1)) + largest
        is_label = jnp.arange(logits.shape[1]) + start == label[:, None]
        return lse, jnp.where(is_label, logits, 0).sum(1)

    logits, label = floats(4, 100) * 300, np.array([0, 99, 50, 7])
    logits[0, 50:] = -np.inf
    used = agree(PICK, pick, (logits, *BOTH), (label, "a"), attributes=[0])
    assert used == {"all-reduce"}


def attend(q, k, v, mask=0):
    scores = jnp.einsum("bsd,btd->bst", q, k) + lax.stop_gradient(mask)
    return jax.nn.softmax(scores) @ v, jax.nn.logsumexp(scores, -1).T


def check_attention_whose_weight_has_no_gradient_gathers_to_train():
    def backward(saved, gradients):
        return jax.vjp(lambda *arrays: attend(*arrays)[0], *saved)[1](gradients[0])

    flash = jax.custom_vjp(lambda q, k, v: attend(q, k, v))
    flash.defvjp(lambda *arrays: (attend(*arrays), arrays), backward)
    q, k = floats(1, 2, 4), floats(1, 64, 4)
    function, keys = sharded(UNMASKED, flash), put(k, EXPLICIT, None, BOTH)
    assert set(collectives(function, q, keys, keys)) == {"all-reduce"}
    with pytest.warns(ShardingWarning, match="gives its log-sum-exp no gradient"):
        assert_same(trained(function)(q, keys, keys), trained(flash)(q, k, k))


def check_attention_over_split_keys():
    tensors = [(floats(2, 3, 4),), *((floats(2, 64, 4), None, BOTH) for _ in "kv")]
    assert agree(UNMASKED, attend, *tensors) == {"all-reduce"}
    mask = np.zeros((2, 3, 64))
    mask[0, 0, 16:] = -np.inf  # the kernel's NaN would spread to the other rows' keys
    agree(ATTEND, attend, *tensors, (mask, None, None, BOTH))


def check_the_best_k_and_their_indices():
    rule = described(
        "top(Tensor x) -> Tensor values, Tensor indices",
        "bv->bk,bk",
        sizes={"k": 3},
        merge={"v": {"values": "largest along k", "indices": "index of values"}},
    )
    x = floats(2, 100).round(1)  # with ties, which the first wins
    agree(rule, lambda x: tuple(lax.top_k(x, 3)), (x, None, ("b", "a")), check=True)


def check_ties_share_a_maximums_gradient_as_on_one_device():
    x = floats(2, 60)
    x[0, [0, 1, 59]] = 9
    for name, more in {"max": [], "min": [], "prod": [False, False]}.items():
        kernel = lambda x, *_: getattr(jnp, name)(x, 1)  # noqa: B023, E731
        agree(get_rule(name), kernel, (x, *BOTH), attributes=[[1], *more])


def check_ties_under_vmap():
    x = floats(2, 2, 60)
    x[0, 0, [0, 1, 59]] = 9
    largest = sharded(get_rule("max"), lambda x, *_: x.max(1), strict=True)
    found = trained(jax.vmap(lambda x: largest(x, [1])))(put(x, EXPLICIT, None, *BOTH))
    assert_same(found, trained(lambda x: x.max(2))(x))


def check_a_causal_convolution_sends_only_edges():
    for size, spec in (64, ["a"]), (
        8,
        [("b", "a")],
    ):  # the second halo spans two shards
        used = agree(CAUSAL, causal, (floats(size, 1), *spec), (floats(4, 1),))
        assert used == {"collective-permute", "all-reduce"}


def check_a_strided_window_in_two_dimensions():
    rule = described(
        "conv(Tensor x, Tensor w) -> Tensor out",
        "nchw,fc__->nfop",
        sizes={"o": 10, "p": 16},
        halo={"h->o": (1, 1, 2), "w->p": (0, 2)},
    )

    def kernel(x, w):
        return lax.conv_general_dilated(x, w, (2, 1), [(1, 1), (0, 0)])

    x = floats(1, 1, 20, 18), None, None, *BOTH
    assert "all-gather" not in agree(rule, kernel, x, (floats(1, 1, 3, 3),))


def check_each_device_takes_its_own_key_head():
    rule = described("grouped(Tensor q, Tensor k) -> Tensor out", "(hg)d,hd->(hg)d")

    def kernel(q, k):
        return (q.reshape(len(k), -1, 6) * jnp.sin(k)[:, None]).reshape(q.shape)

    assert agree(rule, kernel, (floats(12, 6), BOTH), (floats(2, 6),)) == {"all-reduce"}


def check_an_auto_mesh_gathers_in_place_of_an_exchange():
    x, w = floats(64, 1), floats(4, 1)
    function = jax.jit(sharded(CAUSAL, causal))
    with pytest.warns(ShardingWarning, match="a merge or a halo is not carried out"):
        assert_same(function(put(x, AUTO, "a"), w), causal(x, w))
