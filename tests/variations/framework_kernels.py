"""The same kinds of kernel in torch, JAX and Paddle. Each function builds its cases."""

from spmd.verify import floats, ints
from tests.variations.kernels import AVG, LOSS, SUM, XY, X, case

F = floats


def in_torch():
    import torch
    from torch.nn import functional

    class Capped(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("scales", torch.ones(3000, dtype=torch.float64))

        def forward(self, x: torch.Tensor):
            count = min(len(x), len(self.scales))
            return (x[:count] * self.scales[:count, None]).sum(0)

    class Unscale(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x / 2 if (x.abs() > 2.0**15).any() else x * 1

    def scores(q: torch.Tensor, k, causal):
        return torch.tril(q @ k.T) if causal else q @ k.T

    def mean_loss(logits: torch.Tensor, label):
        return functional.cross_entropy(logits, label)

    def total_loss(logits: torch.Tensor, label):
        return functional.cross_entropy(logits, label, reduction="sum")

    def attend(q: torch.Tensor, k, v, causal):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def gate(x: torch.Tensor, w):
        return tuple(torch.topk((x @ w).softmax(-1), 2))

    def convolved(x: torch.Tensor, w):
        return functional.conv1d(x, w, padding="same")

    def f32(*shape):
        return F(*shape, dtype="float32")

    logits, heads = (F(4, 6), ints(4, high=6)), [f32(2, 3, 6, 4)] * 3
    # fmt: off
    wrong = {
        "causal": case(f"{XY}, bool causal", "id,jd->ij", scores, F(4, 6), F(8, 6), False, shard="i"),
        "a buffer's length": case(X, "kh->h", torch.nn.Sequential(Capped()), F(4, 6), **SUM),
        "an autograd function": case(X, "...->...", lambda x: Unscale.apply(x.clone()), F(4, 6)),
        "a layer's ignore_index": case(LOSS, "kc,k->", torch.nn.CrossEntropyLoss(ignore_index=-7), *logits, **AVG),
        "a default ignore_index": case(LOSS, "kc,k->", mean_loss, *logits, **AVG),
    }
    right = {
        "a summed loss": case(LOSS, "kc,k->", total_loss, *logits, nonempty="k", **SUM),
        "attention": case("Tensor q, Tensor k, Tensor v, bool causal", "bhid,bhjd,bhjd->bhid", attend, *heads, False, shard="bh", nonempty="bh"),
        "a gate": case(XY, "td,de->t2,t2", gate, f32(4, 6), f32(6, 8), outputs="Tensor p, Tensor i"),
        "a convolution": case(XY, "bkl,okw->bol", convolved, f32(2, 4, 7), f32(5, 4, 3), shard="bo", nonempty="ko", linear="0*1", **SUM),
        "a product in 16 bits": case(XY, "ik,kj->ij", torch.matmul, F(4, 6, dtype="bfloat16"), F(6, 8, dtype="bfloat16"), linear="0*1", **SUM),
    }
    # fmt: on
    return wrong, right


def in_jax():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def stretched(x: jax.Array, positions):
        return x * jnp.cos(positions / jnp.where(positions.max() > 8192, 4, 1))

    def looked_up(table: jax.Array, ids):
        return jnp.take(table, ids, axis=0) * 1024

    wrong = {"jitted": case(XY, "k,k->k", stretched, F(6), ints(6), nonempty="k")}
    right = {"a table": case(XY, "vh,b->bh", looked_up, F(7, 3), ints(4, high=7))}
    return wrong, right


def in_paddle():
    import paddle

    class Clipped(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.most = 1e5

        def forward(self, x: paddle.Tensor):
            return x / 2 if float(paddle.linalg.norm(x)) > self.most else x * 1

    def activated(x: paddle.Tensor):
        return paddle.nn.functional.gelu(x).clip(-1e4, 1e4)

    clipped = Clipped()
    wrong = {"a layer": case(X, "ab->ab", clipped.forward, F(4, 6), nonempty="ab")}
    return wrong, {"elementwise": case(X, "...->...", activated, F(4, 6))}
