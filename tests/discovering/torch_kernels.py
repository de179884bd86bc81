"""Kernels of vision, speech, recommendation and reinforcement learning, in PyTorch.

Each has a body written for it, as in ``kernels.py``.
"""

import numpy as np
import torch
from torch.nn import functional

from spmd import letters, normalize_axis, notation
from spmd.verify import bools, call, floats, ints

from .kernels import fixed, fused


def F(*shape, **options):
    return floats(*shape, dtype="float32", **options)


@fused(
    "(Tensor x, Tensor weight, Tensor bias, int patch) -> Tensor out",
    fixed("bchw,dcpq,d->b_d", whole="hwpq", reduce={"c": "sum"}, linear="0*1+2"),
    [call(F(2, 3, 8, 12), F(5, 3, 4, 4), F(5), 4)],
    [call(F(4, 2, 6, 6), F(8, 2, 2, 2), F(8), 2)],
)
def patch_embedding(x, weight, bias, patch):
    return functional.conv2d(x, weight, bias, stride=patch).flatten(2).transpose(1, 2)


@fused(
    "(Tensor x, Tensor mean, Tensor var, Tensor gain, Tensor shift, float eps) -> Tensor out",
    fixed("bchw,c,c,c,c->bchw"),
    [call(F(2, 3, 4, 5), F(3), F(3, low=0.1, high=2), F(3), F(3), 1e-5)],
    [call(F(4, 6, 2, 8), F(6), F(6, low=0.1, high=2), F(6), F(6), 1e-3)],
)
def frozen_batch_norm(x, mean, var, gain, shift, eps):
    return functional.relu(functional.batch_norm(x, mean, var, gain, shift, eps=eps))


@fused(
    "(Tensor x, Tensor down, Tensor up) -> Tensor out",
    fixed("bchw,rc,cr->bchw", shard="b"),
    [call(F(2, 6, 4, 5), F(3, 6), F(6, 3))],
    [call(F(4, 8, 2, 2), F(2, 8), F(8, 2))],
)
def squeeze_and_excite(x, down, up):
    gate = torch.sigmoid(functional.silu(x.mean((2, 3)) @ down.T) @ up.T)
    return x * gate[..., None, None]


@fused(
    "(Tensor first, Tensor second) -> Tensor iou",
    fixed("nc,mc->nm", whole="c"),
    [call(F(5, 4, low=0, high=1), F(3, 4, low=0, high=1))],
    [call(F(8, 4, low=0, high=1), F(6, 4, low=0, high=1))],
)
def box_overlaps(first, second):
    low = torch.max(first[:, None, :2], second[:, :2])
    high = torch.min(
        (first[:, :2] + first[:, 2:])[:, None], second[:, :2] + second[:, 2:]
    )
    shared = (high - low).clamp(min=0).prod(-1)
    return shared / (first[:, 2:].prod(1)[:, None] + second[:, 2:].prod(1) - shared)


@fused(
    "(Tensor logits, Tensor targets, float alpha, float gamma, str reduction) -> Tensor loss",
    lambda logits, targets, *, reduction: (
        notation("nc,nc->nc")
        if reduction == "none"
        else notation("nc,nc->", reduce=dict.fromkeys("nc", "sum"))
    ),
    [
        call(F(4, 6), F(4, 6, low=0, high=1), 0.25, 2.0, "none"),
        call(F(3, 5), F(3, 5, low=0, high=1), 0.25, 2.0, "sum"),
    ],
    [call(F(8, 2), F(8, 2, low=0, high=1), 0.5, 1.0, r) for r in ("none", "sum")],
)
def focal_loss(logits, targets, alpha, gamma, reduction):
    p = logits.sigmoid()
    loss = functional.binary_cross_entropy_with_logits(
        logits, targets, reduction="none"
    )
    loss = loss * (1 - p * targets - (1 - p) * (1 - targets)) ** gamma
    if alpha >= 0:
        loss = loss * (alpha * targets + (1 - alpha) * (1 - targets))
    return loss.sum() if reduction == "sum" else loss


@fused(
    "(Tensor image, Tensor text, float temperature) -> Tensor loss",
    fixed("nd,nd->n", whole="nd"),
    [call(F(4, 6), F(4, 6), 0.07)],
    [call(F(8, 4), F(8, 4), 0.1)],
)
def contrastive_loss(image, text, temperature):
    logits = functional.normalize(image) @ functional.normalize(text).T / temperature
    return functional.cross_entropy(logits, torch.arange(len(image)), reduction="none")


@fused(
    "(Tensor ids, Tensor table, Tensor weights) -> Tensor out",
    fixed("bl,vd,bl->bd", reduce={"l": "sum"}, linear="1*2"),
    [call(ints(4, 3, high=9), F(9, 6), F(4, 3))],
    [call(ints(6, 8, high=20), F(20, 4), F(6, 8))],
)
def weighted_bag(ids, table, weights):
    return functional.embedding_bag(ids, table, mode="sum", per_sample_weights=weights)


@fused(
    "(Tensor ids, Tensor table, int padding) -> Tensor out",
    fixed("...,vd->...d", linear="1"),
    [call(ints(2, 5, high=7), F(7, 4), 0)],
    [call(ints(4, 6, high=11), F(11, 8), 3)],
)
def scaled_embedding(ids, table, padding):
    return functional.embedding(ids, table) * (ids != padding)[..., None] * 8.0


@fused(
    "(Tensor logits, Tensor tokens) -> Tensor out",
    fixed("btv,bt->bt"),
    [call(F(2, 5, 7), ints(2, 5, high=7))],
    [call(F(4, 6, 10), ints(4, 6, high=10))],
)
def token_log_probabilities(logits, tokens):
    return logits.log_softmax(-1).gather(-1, tokens[..., None]).squeeze(-1)


@fused(
    "(Tensor x, Tensor index) -> Tensor out",
    fixed("bnd,bk->bkd", linear="0"),
    [call(F(2, 7, 4), ints(2, 3, high=7))],
    [call(F(4, 9, 6), ints(4, 2, high=9))],
)
def keep_patches(x, index):
    return torch.gather(x, 1, index.unsqueeze(-1).expand(-1, -1, x.shape[-1]))


@fused(
    "(Tensor rewards, Tensor values, Tensor done, float gamma, float lam) -> Tensor out",
    fixed("tb,tb,tb->tb", whole="t"),
    [call(F(5, 3), F(5, 3), bools(5, 3), 0.99, 0.95)],
    [call(F(8, 4), F(8, 4), bools(8, 4), 0.9, 0.5)],
)
def advantages(rewards, values, done, gamma, lam):
    out, last, following = torch.zeros_like(rewards), 0, 0
    for t in reversed(range(len(rewards))):
        alive = gamma * ~done[t]
        last = rewards[t] + alive * following - values[t] + alive * lam * last
        out[t], following = last, values[t]
    return out


@fused(
    "(Tensor new, Tensor old, Tensor gain, Tensor mask, float clip) -> Tensor total, Tensor count",
    fixed("bt,bt,b,bt->,", reduce={"b": "sum", "t": "sum"}),
    [call(F(4, 6), F(4, 6), F(4), bools(4, 6), 0.2)],
    [call(F(2, 8), F(2, 8), F(2), bools(2, 8), 0.1)],
)
def clipped_policy_loss(new, old, gain, mask, clip):
    ratio, gain = (new - old).exp(), gain[:, None]
    loss = -torch.min(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain)
    return (loss * mask).sum(), mask.sum()


@fused(
    "(Tensor rewards, int group) -> Tensor out",
    lambda rewards, *, group: notation("(pg)->(pg)", sizes={"g": group}, whole="g"),
    [call(F(12), 4)],
    [call(F(16), 2), call(F(48), 8)],
)
def group_relative(rewards, group):
    grouped = rewards.view(-1, group)
    centred = grouped - grouped.mean(1, keepdim=True)
    return (centred / (grouped.std(1, keepdim=True) + 1e-4)).view(-1)


@fused(
    "(Tensor x, Tensor h, Tensor c, Tensor w, Tensor u) -> Tensor h_out, Tensor c_out",
    fixed("bi,bh,bh,gi,gh->bh,bh", shard="b"),
    [call(F(2, 5), F(2, 3), F(2, 3), F(12, 5), F(12, 3))],
    [call(F(6, 4), F(6, 2), F(6, 2), F(8, 4), F(8, 2))],
)
def lstm_cell(x, h, c, w, u):
    i, f, g, o = (x @ w.T + h @ u.T).chunk(4, 1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


@fused(
    "(Tensor x, int axis, bool reverse) -> Tensor out",
    lambda x, *, axis: notation(
        [dims := letters(x.ndim)], [dims], whole=dims[normalize_axis(axis, x.ndim)]
    ),
    [call(F(3, 4, 5), 1, False)],
    [call(F(4, 6), 0, True), call(F(2, 4, 6, 2), -2, False)],
)
def running_maximum(x, axis, reverse):
    if reverse:
        return x.flip(axis).cummax(axis).values.flip(axis)
    return x.cummax(axis).values


@fused(
    "(Tensor z, Tensor codebook) -> Tensor codes, Tensor quantised",
    fixed("btd,kd->bt,btd", whole="d"),
    [call(F(2, 5, 4), F(7, 4))],
    [call(F(4, 6, 2), F(8, 2))],
)
def vector_quantise(z, codebook):
    codes = (z[..., None, :] - codebook).pow(2).sum(-1).argmin(-1)
    return codes, codebook[codes]


@fused(
    "(Tensor x, Tensor source, Tensor target, Tensor weight) -> Tensor out",
    fixed("nd,e,e,e->nd", whole="n", reduce={"e": "sum"}, linear="0*3"),
    [call(F(5, 4), ints(9, high=5), ints(9, high=5), F(9))],
    [call(F(8, 6), ints(12, high=8), ints(12, high=8), F(12))],
)
def pass_messages(x, source, target, weight):
    return torch.zeros_like(x).index_add_(0, target, x[source] * weight[:, None])


@fused(
    "(Tensor p, Tensor g, Tensor m, float rate, float beta, float decay) ->",
    fixed("...,...,...->", mutates=[0, 2]),
    [call(F(4, 6), F(4, 6), F(4, 6), 1e-2, 0.9, 0.1)],
    [call(F(8), F(8), F(8), 1e-3, 0.8, 0.0), call(*[F(2, 4, 6)] * 3, 0.1, 0.9, 0.1)],
)
def lion_step(p, g, m, rate, beta, decay):
    p.mul_(1 - rate * decay).sub_(m.lerp(g, 1 - beta).sign(), alpha=rate)
    m.lerp_(g, 0.01)


@fused(
    "(Tensor[] grads, Tensor scale) -> Tensor[] out, Tensor overflowed",
    lambda grads, scale: notation(
        [[letters(g.ndim, 6 * n) for n, g in enumerate(grads)], ""],
        [[letters(g.ndim, 6 * n) for n, g in enumerate(grads)], ""],
        reduce={f: "any" for n, g in enumerate(grads) for f in letters(g.ndim, 6 * n)},
    ),
    [call([F(4, 6), F(5)], F(low=1, high=4))],
    [call([F(8), F(2, 4), F(6, 2)], F(low=1, high=4))],
)
def unscale_all(grads, scale):
    overflowed = torch.stack([~g.isfinite().all() for g in grads]).any()
    return [g / scale for g in grads], overflowed


@fused(
    "(Tensor g, int steps) -> Tensor out",
    fixed("emn->emn", shard="e"),
    [call(F(2, 4, 6), 3)],
    [call(F(4, 8, 3), 5)],
)
def orthogonalise(g, steps):
    x = g / (g.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(steps):
        x = 1.5 * x - 0.5 * x @ x.mT @ x
    return x


@fused(
    "(Tensor x, float p, bool training) -> Tensor out",
    fixed("b...->b...", random="b"),
    [call(F(4, 3, 5), 0.2, True)],
    [call(F(6, 4, 2), 0.5, True), call(F(6, 4, 2), 0.5, False)],
)
def drop_path(x, p, training):
    if p == 0 or not training:
        return x
    kept = x.new_empty((x.shape[0],) + (1,) * (x.ndim - 1)).bernoulli_(1 - p)
    return x * kept / (1 - p)


@fused(
    "(Tensor x, Tensor noise, Tensor steps, Tensor alphas) -> Tensor out",
    fixed("bchw,bchw,b,t->bchw", linear="0+1"),
    [call(F(2, 3, 4, 5), F(2, 3, 4, 5), ints(2, high=9), F(9, low=0.1, high=0.9))],
    [call(F(4, 2, 6, 8), F(4, 2, 6, 8), ints(4, high=7), F(7, low=0.1, high=0.9))],
)
def add_noise(x, noise, steps, alphas):
    alpha = alphas[steps].view(-1, 1, 1, 1)
    return alpha.sqrt() * x + (1 - alpha).sqrt() * noise


@fused(
    "(Tensor x, int factor) -> Tensor out",
    lambda x, *, factor: notation(
        "b(cr)hw->bc(hs)(wt)",
        sizes={"r": factor**2, "s": factor, "t": factor},
        whole="r",
    ),
    [call(F(2, 12, 3, 5), 2)],
    [call(F(4, 18, 2, 6), 3)],
)
def pixel_shuffle(x, factor):
    return functional.pixel_shuffle(x, factor)


@fused(
    "(Tensor left, Tensor right) -> Tensor out",
    fixed("bikc,bjkc->bijc", reduce={"k": "sum"}, linear="0*1"),
    [call(F(2, 5, 5, 3), F(2, 5, 5, 3))],
    [call(F(4, 6, 6, 2), F(4, 6, 6, 2))],
)
def triangle_update(left, right):
    return torch.einsum("bikc,bjkc->bijc", left, right)


@fused(
    "(Tensor x, Tensor lengths) -> Tensor out",
    fixed("btd,b->bd", linear="0"),
    [call(F(3, 6, 4), np.array([6, 2, 4]))],
    [call(F(4, 8, 2), np.array([1, 8, 3, 5]))],
)
def mean_pool(x, lengths):
    mask = torch.arange(x.shape[1])[None] < lengths[:, None]
    return (x * mask[..., None]).sum(1) / lengths[:, None]


@fused(
    "(Tensor logits, Tensor seen, float penalty) -> Tensor out",
    fixed("bv,bt->bv", whole="v"),
    [call(F(3, 9), ints(3, 4, high=9), 1.3)],
    [call(F(4, 12), ints(4, 6, high=12), 1.1)],
)
def penalise_repeats(logits, seen, penalty):
    scores = logits.gather(1, seen)
    scores = torch.where(scores < 0, scores * penalty, scores / penalty)
    return logits.scatter(1, seen, scores)


@fused(
    "(Tensor wave, Tensor filters, int hop) -> Tensor out",
    fixed("bt,mf->bm_", whole="tf"),
    [call(F(2, 40), F(5, 9, low=0, high=1), 4)],
    [call(F(4, 64), F(6, 9, low=0, high=1), 8)],
)
def log_mel(wave, filters, hop):
    window = torch.hann_window(16, dtype=wave.dtype)
    power = torch.stft(wave, 16, hop, window=window, return_complex=True).abs() ** 2
    return (filters @ power).clamp(min=1e-10).log10()


@fused(
    "(Tensor q, Tensor k, Tensor v, Tensor ids, float dropout) -> Tensor out",
    fixed("bhsd,bhsd,bhse,bs->bhse", whole="sd", random="bh"),
    [call(F(2, 3, 5, 4), F(2, 3, 5, 4), F(2, 3, 5, 4), ints(2, 5, high=2), 0.1)],
    [call(F(4, 2, 6, 8), F(4, 2, 6, 8), F(4, 2, 6, 8), ints(4, 6, high=3), 0.0)],
)
def document_attention(q, k, v, ids, dropout):
    mask = (ids[:, :, None] == ids[:, None, :]).tril()[:, None]
    return functional.scaled_dot_product_attention(q, k, v, mask, dropout)
