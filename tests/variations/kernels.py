"""Kernels that change at a size or a value that their samples never reach.

WRONG and RIGHT give each name a rule, a kernel and one small sample.
"""

import dataclasses
import functools
import types

import numpy as np

from spmd import notation
from spmd.verify import bools, call, drawn, floats, ints
from tests.adhoc import described, make_rule

F = floats
BLOCK, PAD, OVERFLOW = 256, -1, 65504.0
settings = types.SimpleNamespace(capacity=96, unused=7777)


def case(args, body, kernel, *arguments, outputs="Tensor out", **options):
    signature = f"f({args}) -> {outputs}"
    if isinstance(body, str):
        return described(signature, body, **options), kernel, call(*arguments)
    return make_rule(signature, body), kernel, call(*arguments)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def banded(q, k, window):
    i, j = np.arange(len(q))[:, None], np.arange(len(k))
    return np.where(abs(i - j) < window, q @ k.T, 0)


def banded_at(q, k, window, start):
    i, j = start + np.arange(len(q))[:, None], np.arange(len(k))
    return np.where(abs(i - j) < window, q @ k.T, 0)


def rows_from_start(q, k, *, start):
    return notation(
        "id,jd->ij", whole="jd", local=lambda p: {"start": start + p.start("i")}
    )


def top_k(x, k):
    if x.shape[-1] <= k:
        return x
    return np.where(x >= np.sort(x)[..., -k, None], x, 0)


def rotated(x, positions, base):
    half = x.shape[-1] // 2
    angles = positions[..., None] * base ** (-np.arange(half) / half)
    a, b = x[..., :half], x[..., half : 2 * half]
    turned = [
        a * np.cos(angles) - b * np.sin(angles),
        b * np.cos(angles) + a * np.sin(angles),
    ]
    return np.concatenate([*turned, x[..., 2 * half :]], -1)


def dynamic_rope(x, positions):
    base = 10000.0
    if positions.max(initial=0) > 4096:
        base *= 8
    return rotated(x, positions, base)


def ignoring_mean(loss, label, ignore_index):
    return loss[label != ignore_index].mean()


def unscale(g):
    return g / 2 if np.isfinite(g).all() else np.zeros_like(g)


def block_scaled(x):
    """Rows share a scale, once there are enough of them."""
    return x / abs(x).max() if len(x) > BLOCK else x * 2


def _limit(x):
    return x[: settings.capacity]


def capped_sum(x):
    return _limit(x).sum(0)


def decaying(warm_up):
    def kernel(x):
        return x * np.where(np.arange(len(x)) < warm_up, 1, 0.5)[:, None]

    return kernel


def truncated(x, limit):
    return x[:, :limit].sum(1)


@dataclasses.dataclass
class Config:
    chunk: int = 2048


class Chunked:
    def __init__(self):
        self.config = Config()

    def __call__(self, x):
        return x * self.weights(len(x))[:, None]

    def weights(self, count):
        return 1.0 + np.arange(count) // self.config.chunk


def reduced(x, reduction):
    if reduction == "mean":
        return x.mean()
    return x.sum()


def attention(q, k, v, mask):
    return softmax(np.where(mask, q @ k.T, -10000)) @ v


def guarded_attention(scores, mask):
    if not mask.any(-1).all():
        return softmax(scores)
    return softmax(np.where(mask, scores, -1e9))


def inverse_frequency(table, ids):
    return table[ids] / (ids[:, None] == ids).sum(1)[:, None]


def vocabulary_shard(table, ids, start):
    is_here = (start <= ids) & (ids < start + len(table))
    return (ids[:, None] - start == np.arange(len(table))) @ table * is_here[:, None]


def summed_and_counted(loss, label, ignore_index):
    kept = label != ignore_index
    return loss[kept].sum(), kept.sum()


def route(x, w, k):
    return np.argsort(-(x @ w), kind="stable")[:, :k]


def grouped_gemm(x, w, counts):
    assert counts.sum() == len(x) and len(counts) == len(w)
    return np.einsum("tk,tkn->tn", x, np.repeat(w, counts, 0))


X, XY = "Tensor x", "Tensor x, Tensor y"
LOSS = "Tensor loss, Tensor label"
SUM, AVG = {"reduce": {"k": "sum"}}, {"reduce": {"k": "avg"}}

# fmt: off
WRONG = {
    "a window": case(f"{XY}, int window", "id,jd->ij", banded, F(4, 6), F(8, 6), 128, shard="i"),
    "a length limit": case(f"{X}, int max_len", "bkh->bh", truncated, F(2, 6, 4), 512, **SUM),
    "a huge length limit": case(f"{X}, int max_len", "bkh->bh", truncated, F(2, 6, 4), 2**24, **SUM),
    "a limit on the output's size": case(f"{X}, int n", "bk->bk", lambda x, n: x[:, :n], F(2, 6), 512, whole="k"),
    "the largest k": case(f"{X}, int k", "...->...", top_k, F(4, 10), 50),
    "an ignored label": case(f"{LOSS}, int ignore_index", "k,k->", ignoring_mean, F(4), ints(4, high=6), -100, **AVG),
    "an ignored label above": case(f"{LOSS}, int ignore_index", "k,k->", ignoring_mean, F(4), ints(4, high=6), 255, **AVG),
    "padding in a global": case(LOSS, "k,k->", lambda x, y: x[y != PAD].mean(), F(4), ints(4, high=6), **AVG),
    "negative labels": case(LOSS, "k,k->", lambda x, y: x[y >= 0].mean(), F(4), ints(4, high=6), **AVG),
    "an ignored label in given data": case(f"{LOSS}, int ignore_index", lambda x, y, *, ignore_index: notation("k,k->", **AVG if ignore_index < 0 else {}), ignoring_mean, F(4), np.array([1, 0, 3, 2]), -100),
    "a mask that masks nothing": case(XY, "k,k->", lambda x, m: (x * m).sum() / m.sum(), F(4), np.ones(4), **AVG),
    "a multiple of a position": case(f"{XY}, int trained", "k,k->k", lambda x, p, n: x * p / (1 + (p.max(initial=0) > 4 * n)), F(6), ints(6), 2048),
    "a rare id": case(LOSS, "k,k->", lambda x, y: x[y != 50256].mean(), F(4), ints(4, high=50257), **AVG),
    "all finite": case(X, "...->...", unscale, F(4, 6)),
    "all finite, given data": case(X, "...->...", unscale, np.random.default_rng(0).normal(size=(4, 6))),
    "NaN imputed": case(X, "...->...", lambda x: np.where(np.isnan(x), np.nanmean(x), x), F(4, 6)),
    "NaN skipped": case(X, "k->", np.nanmean, F(4), **AVG),
    "NaN spread": case(X, "...->...", lambda x: x + 0 * x.sum(), F(4, 6)),
    "zeros skipped": case(X, "k->", lambda x: x.sum() / np.count_nonzero(x), F(4), **AVG),
    "zeros within a range": case(X, "k->", lambda x: x[x > 0].mean(), F(4, low=0, high=1), **AVG),
    "ties": case(X, "k->k", lambda x: x / (x[:, None] == x).sum(1), F(6)),
    "ties within a range": case(X, "k->k", lambda x: x / (x[:, None] == x).sum(1), F(6, low=1, high=2)),
    "repeated ids": case("Tensor table, Tensor ids", "vh,k->kh", inverse_frequency, F(900, 2), ints(4, high=900), shard="k"),
    "a masked row": case(XY, "bk,bk->bk", guarded_attention, F(4, 16), bools(4, 16, p=0.9), whole="k"),
    "a position in the code": case(XY, "bsd,bs->bsd", dynamic_rope, F(2, 6, 4), ints(2, 6, high=16), shard="s"),
    "counted positions": case(XY, "sd,s->sd", dynamic_rope, F(6, 4), np.arange(6), shard="s"),
    "positions as long as a head": case(XY, "sd,s->sd", dynamic_rope, F(6, 16), ints(6, high=16), shard="s"),
    "an overflow": case(X, "...->...", lambda x: x / 2 if abs(x).max(initial=0) > OVERFLOW else x, F(4, 6)),
    "an underflow": case(X, "...->...", lambda x: x * 2 if abs(x).max(initial=0) < 1e-12 else x, F(4, 6)),
    "a norm that is clipped": case(f"{X}, float most", "...->...", lambda x, most: x * most / max(np.linalg.norm(x), most), F(4, 6), 1e6),
    "a clip that is not linear": case(X, "...->...", lambda x: np.clip(x, -3e4, 3e4), F(4, 6), linear="0"),
    "a size in a global": case(X, "ab->ab", block_scaled, F(4, 6)),
    "a size in a helper's object": case(X, "kh->h", capped_sum, F(4, 6), **SUM),
    "a size in a closure": case(X, "ab->ab", decaying(3000), F(4, 6)),
    "a size in a partial": case(X, "bk->b", functools.partial(truncated, limit=5000), F(4, 6), **SUM),
    "a size in a default": case(X, "bk->b", lambda x, limit=20000: truncated(x, limit), F(4, 6), **SUM),
    "a size in an attribute's attribute": case(X, "ab->ab", Chunked(), F(4, 6)),
    "a size that is computed": case(X, "bk->b", lambda x: truncated(x, int("300")), F(4, 6), **SUM),
    "a number of elements": case(X, "ab->ab", lambda x: x.round(1) if x.size > 65536 else x, F(4, 6)),
    "a batch of one": case(X, "bk->bk", unscale, F(1, 6), whole="k"),
    "two flags": case(f"{X}, bool a, bool b", "ab->ab", lambda x, a, b: x.cumsum(0) if a and b else x, F(4, 6), False, False),
    "a flag and a window": case(f"{XY}, bool local", "id,jd->ij", lambda q, k, local: banded(q, k, 2000) if local else q @ k.T, F(4, 6), F(8, 6), False, shard="i"),
    "a window that is off": case(f"{XY}, int window", "id,jd->ij", lambda q, k, w: banded(q, k, w) if w > 0 else q @ k.T, F(4, 6), F(8, 6), -1, shard="i"),
    "a flag and a rare value": case(f"{X}, bool check", "...->...", lambda g, check: unscale(g) if check else g / 2, F(4, 6), False),
    "an attribute past a constant": case(f"{X}, int bits", "...->...", lambda x, bits: x / abs(x).max() if bits > 40 else x, F(4, 6), 8),
    "a string in the code": case(f"{X}, str reduction", "k->", reduced, F(4), "sum", **SUM),
}

RIGHT = {
    "a window from a start": case(f"{XY}, int window, int start", rows_from_start, banded_at, F(4, 6), F(8, 6), 128, 0),
    "a length limit": case(f"{X}, int max_len", "bkh->bh", truncated, F(2, 6, 4), 512, linear="0"),
    "a body that knows the limit": case(f"{X}, int max_len", lambda x, *, max_len: notation("bk->b", reduce={"k": "sum"} if x.shape[1] <= max_len else None), truncated, F(2, 6), 512),
    "the largest k": case(f"{X}, int k", "...k->...k", top_k, F(4, 10), 50, whole="k"),
    "a sum and a count": case(f"{LOSS}, int ignore_index", "k,k->,", summed_and_counted, F(4), ints(4, high=6), -100, outputs="Tensor total, Tensor count", **SUM),
    "a plain mean": case(X, "bk->b", lambda x: x.mean(-1), F(4, 6, dtype="float32"), linear="0", **AVG),
    "a sum in 16 bits": case(X, "bk->b", lambda x: x.sum(-1), F(4, 6, dtype="float16"), linear="0", **SUM),
    "a maximum": case(X, "bk->b", lambda x: x.max(-1), F(4, 6), reduce={"k": "max"}, linear="0", kinds=["max"]),
    "a product": case(X, "bk->b", lambda x: x.prod(-1), F(4, 6), reduce={"k": "prod"}),
    "finite in a stated range": case(X, "...->...", unscale, F(4, 6, low=-2, high=2)),
    "a threshold beyond a stated range": case(X, "...->...", lambda x: x / 2 if x.max(initial=0) > 100 else x, F(4, 6, low=0, high=1)),
    "no zero in a stated range": case(X, "k->", lambda x: x.sum() / np.count_nonzero(x), F(4, low=0.5), **AVG),
    "a drawn range": case(X, "...->...", unscale, drawn(lambda rng: rng.uniform(-1, 1, (4, 6)))),
    "an overflow flag": case(X, "k->", lambda x: ~np.isfinite(x).all(), F(4), reduce={"k": "any"}),
    "a fixed base": case(XY, "bsd,bs->bsd", lambda x, p: rotated(x, p, 10000), F(2, 6, 4), ints(2, 6, high=16), whole="d", linear="0"),
    "attention": case("Tensor q, Tensor k, Tensor v, Tensor mask", "id,jd,je,ij->ie", attention, F(4, 6), F(8, 6), F(8, 3), bools(4, 8), linear="2"),
    "self-attention": case(X, "bsd->bsd", lambda x: softmax(np.maximum(x @ x.swapaxes(-1, -2), -10000)) @ x, F(2, 6, 4), shard="b"),
    "a matrix product": case(XY, "ik,kj->ij", np.matmul, F(4, 6, dtype="float32"), F(6, 8, dtype="float32"), linear="0*1", **SUM),
    "a mask that multiplies": case(XY, "ab,ab->ab", lambda x, m: x * m[..., ::-1][..., ::-1], F(4, 6), ints(4, 6, high=2), linear="0", kinds=["max"]),
    "a vocabulary shard": case(f"{XY}, int start", lambda x, y, *, start: notation("kh,b->bh", linear="x", local=lambda p: {"start": start + p.start("k")}, **SUM), vocabulary_shard, F(7, 3), ints(4, high=7), 0),
    "a histogram": case(f"{X}, int bins", lambda x, *, bins: notation("k->n", sizes={"n": bins}, **SUM), lambda x, bins: np.bincount(x, minlength=bins), ints(8, high=5), 5),
    "a histogram with spare bins": case(f"{X}, int bins", lambda x, *, bins: notation("k->n", sizes={"n": bins}, **SUM), lambda x, bins: np.bincount(x[x >= 0], minlength=bins), ints(8, high=3), 5),
    "a router": case(f"{XY}, int k", lambda x, y, *, k: notation("td,de->tk", sizes={"k": k}), route, F(4, 6, dtype="float32"), F(6, 8, dtype="float32"), 2),
    "groups": case(f"{XY}, Tensor counts", "tk,gkn,g->tn", grouped_gemm, F(7, 4), F(3, 4, 5), np.array([2, 1, 4]), shard="n", linear="0*1", **SUM),
    "a layer norm": case(f"{X}, float eps", "...k->...k", lambda x, eps: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps), F(4, 6, dtype="float32"), 1e-5, whole="k"),
    "a solver": case(XY, "bnn,bnk->bnk", lambda a, b: np.linalg.qr(a)[1] @ np.linalg.solve(a, b), F(4, 3, 3), F(4, 3, 2), linear="1"),
    "a transform": case(X, "bk->bk", lambda x: np.fft.fft(x) / 1e6, F(4, 6), whole="k", linear="0"),
    "a string that the body reads": case(f"{X}, str reduction", lambda x, *, reduction: notation("k->", reduce={"k": "avg" if reduction == "mean" else "sum"}), reduced, F(4), "sum"),
}
# fmt: on
