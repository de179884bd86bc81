"""Fused kernels that are in no catalogue, each with its examples and a body written for it.

``unseen`` calls judge a discovered body: it must be sound on them, and keep every strategy
of the reference.
"""

from typing import Any, NamedTuple

import numpy as np

from spmd import letters, normalize_axis, notation
from spmd.terms import along, reduced
from spmd.verify import bools, call, drawn, floats, ints

F = floats
KERNELS = {}


class Fused(NamedTuple):
    signature: str
    kernel: Any
    reference: Any
    examples: list
    unseen: list


def fused(signature, reference, examples, unseen):
    def declare(kernel):
        text = f"{kernel.__name__}{signature}"
        KERNELS[kernel.__name__] = Fused(text, kernel, reference, examples, unseen)
        return kernel

    return declare


def fixed(text, **options):
    return lambda *tensors: notation(text, **options)


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


@fused(
    "(Tensor x, Tensor? residual, Tensor weight, float eps) -> Tensor out, Tensor total",
    fixed("...h,...h,h->...h,...h", whole="h"),
    [call(F(4, 6), F(4, 6), F(6), 1e-5)],
    [call(F(2, 3, 8), F(2, 3, 8), F(8), 1e-3), call(F(5, 4), None, F(4), 1e-6)],
)
def add_rms_norm(x, residual, weight, eps):
    total = x if residual is None else x + residual
    return total / np.sqrt((total**2).mean(-1, keepdims=True) + eps) * weight, total


@fused(
    "(Tensor x, Tensor? scale, Tensor? bias, int begin_axis) -> Tensor out, Tensor mean",
    lambda x, scale, bias, *, begin_axis: notation(
        [letters(x.ndim), *[letters(x.ndim)[begin_axis:]] * 2],
        [letters(x.ndim), letters(x.ndim)[:begin_axis]],
    ),
    [call(F(2, 3, 4), F(3, 4), F(3, 4), 1)],
    [call(F(4, 3, 2, 5), F(5), None, 3), call(F(6, 4), F(4), F(4), -1)],
)
def norm_from(x, scale, bias, begin_axis):
    axes = tuple(range(normalize_axis(begin_axis, x.ndim), x.ndim))
    mean = x.mean(axes, keepdims=True)
    out = (x - mean) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)
    out = out if scale is None else out * scale
    return out if bias is None else out + bias, mean.squeeze(axes)


@fused(
    "(Tensor x, Tensor gate, Tensor up, Tensor down, Tensor? bias) -> Tensor out",
    fixed("...d,df,df,fe,e->...e", reduce={"f": "sum"}, linear="2*3+4"),
    [call(F(4, 4), F(4, 8), F(4, 8), F(8, 4), F(4))],
    [
        call(F(2, 3, 5), F(5, 6), F(5, 6), F(6, 7), None),
        call(F(3, 2), F(2, 4), F(2, 4), F(4, 6), F(6)),
    ],
)
def gated_mlp(x, gate, up, down, bias):
    out = (silu(x @ gate) * (x @ up)) @ down
    return out if bias is None else out + bias


@fused(
    "(Tensor q, Tensor k, Tensor v, bool causal) -> Tensor out",
    lambda q, k, v, *, causal: notation(
        "b(gr)sd,bgtd,bgte->b(gr)se", whole="s" * causal, linear="v"
    ),
    [call(F(2, 4, 3, 5), F(2, 2, 3, 5), F(2, 2, 3, 5), True)],
    [
        call(F(3, 8, 4, 2), F(3, 4, 4, 2), F(3, 4, 4, 2), False),
        call(F(2, 4, 6, 3), F(2, 1, 6, 3), F(2, 1, 6, 3), True),
    ],
)
def grouped_attention(q, k, v, causal):
    k, v = (np.repeat(t, q.shape[1] // k.shape[1], 1) for t in (k, v))
    scores = np.einsum("bhsd,bhtd->bhst", q, k) / np.sqrt(q.shape[-1])
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    return softmax(scores) @ v


@fused(
    "(Tensor q, Tensor k, Tensor v, int heads) -> Tensor out",
    lambda q, k, v, *, heads: notation(
        "bs(hd),bt(hd),bt(hd)->bs(hd)",
        sizes={"h": heads},
        whole="d",
        local=lambda piece: {"heads": piece.size("h")},
    ),
    [call(F(2, 3, 8), F(2, 5, 8), F(2, 5, 8), 2)],
    [call(F(4, 2, 12), F(4, 3, 12), F(4, 3, 12), 4)],
)
def packed_attention(q, k, v, heads):
    q, k, v = (t.reshape(*t.shape[:2], heads, t.shape[2] // heads) for t in (q, k, v))
    weights = softmax(np.einsum("bshd,bthd->bhst", q, k))
    out = np.einsum("bhst,bthd->bshd", weights, v)
    return out.reshape(*out.shape[:2], heads * out.shape[3])


@fused(
    "(Tensor logits, Tensor labels, int ignore_index, str reduction) -> Tensor loss",
    lambda logits, labels, *, reduction: notation(
        "nc,n->" + "n" * (reduction == "none"),
        reduce={"n": "sum"} if reduction == "sum" else None,
    ),
    [
        call(F(4, 6), ints(4, high=6), -100, "mean"),
        call(F(3, 5), ints(3, high=5), -100, "sum"),
        call(F(3, 5), ints(3, high=5), -100, "none"),
    ],
    [
        call(F(4, 3), np.array([-100, 1, 2, 0]), -100, "mean"),
        call(F(6, 4), ints(6, high=4), 1, "sum"),
        call(F(6, 4), ints(6, high=4), 0, "none"),
    ],
)
def masked_cross_entropy(logits, labels, ignore_index, reduction):
    kept = labels != ignore_index
    picked = softmax(logits)[np.arange(len(labels)), labels * kept]
    losses = -np.log(picked) * kept
    if reduction == "none":
        return losses
    return losses.sum() / (max(kept.sum(), 1) if reduction == "mean" else 1)


@fused(
    "(Tensor x, Tensor y, float delta) -> Tensor loss",
    fixed("...,...->", reduce={"...": "avg"}),
    [call(F(4, 6), F(4, 6), 1.0)],
    [call(F(2, 4, 3), F(2, 4, 3), 0.3), call(F(8), F(8), 2.0)],
)
def mean_huber(x, y, delta):
    error = abs(x - y)
    return np.where(error < delta, error**2 / 2, delta * (error - delta / 2)).mean()


@fused(
    "(Tensor x, Tensor weight, int k) -> Tensor gates, Tensor experts, Tensor load",
    lambda x, weight, *, k: notation(
        "td,de->tk,tk,e", sizes={"k": k}, reduce={"t": "sum"}
    ),
    [call(F(6, 4), F(4, 8), 2)],
    [call(F(5, 3), F(3, 6), 3), call(F(8, 3), F(3, 4), 1)],
)
def route(x, weight, k):
    scores = softmax(x @ weight)
    experts = np.argsort(-scores, -1)[:, :k]
    load = np.bincount(experts.ravel(), minlength=weight.shape[1])
    return np.take_along_axis(scores, experts, -1), experts, load


@fused(
    "(Tensor x, Tensor cos, Tensor sin) -> Tensor out",
    fixed("bshd,sp,sp->bshd", whole="d", linear="0*1+0*2"),
    [call(F(2, 4, 3, 8), F(4, 4), F(4, 4))],
    [call(F(3, 5, 2, 6), F(5, 3), F(5, 3))],
)
def rotary(x, cos, sin):
    a, b = np.split(x, 2, -1)
    cos, sin = cos[None, :, None], sin[None, :, None]
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)


@fused(
    "(Tensor x, int offset, float base) -> Tensor out",
    lambda x, *, offset: notation(
        "...sd->...sd",
        whole="d",
        linear="x",
        local=lambda piece: {"offset": offset + piece.start("s")},
    ),
    [call(F(2, 5, 4), 0, 100.0)],
    [call(F(3, 2, 6, 8), 7, 10000.0)],
)
def rotary_at(x, offset, base):
    length, width = x.shape[-2:]
    angles = np.outer(
        offset + np.arange(length), base ** (-np.arange(0, width, 2) / width)
    )
    z = (x[..., ::2] + 1j * x[..., 1::2]) * np.exp(1j * angles)
    return np.stack([z.real, z.imag], -1).reshape(x.shape)


@fused(
    "(Tensor ids, Tensor table, int start) -> Tensor out",
    lambda ids, table, *, start: notation(
        "...,vh->...h",
        reduce={"v": "sum"},
        linear="table",
        local=lambda piece: {"start": start + piece.start("v")},
    ),
    [call(ints(2, 3, high=16), F(8, 4), 4)],
    [call(ints(7, high=12), F(6, 5), 0), call(ints(2, 2, 3, high=30), F(9, 2), 11)],
)
def vocabulary_lookup(ids, table, start):
    inside = (ids >= start) & (ids < start + len(table))
    return table[(ids - start) * inside] * inside[..., None]


@fused(
    "(Tensor ids, Tensor table, int first, int last) -> Tensor out",
    fixed("...,vh->...h", linear="1"),
    [call(ints(5, high=16), F(8, 4), 4, 12)],
    [call(ints(7, high=12), F(6, 5), 0, 6)],
)
def range_lookup(ids, table, first, last):
    inside = (ids >= first) & (ids < last)
    return table[(ids - first) * inside] * inside[..., None]


@fused(
    "(Tensor x) -> Tensor q, Tensor scale",
    fixed("...k->...k,...1"),
    [call(F(4, 8, dtype="float32"))],
    [call(F(2, 3, 5, dtype="float32"))],
)
def quantise_rows(x):
    scale = abs(x).max(-1, keepdims=True) / 127
    return np.round(x / scale).astype("int8"), scale


@fused(
    "(Tensor x, int group_size) -> Tensor q, Tensor scale",
    lambda x, *, group_size: notation("...(ng)->...(ng),...n", sizes={"g": group_size}),
    [call(F(3, 8), 4)],
    [call(F(2, 3, 12), 2), call(F(5, 32), 8)],
)
def quantise_groups(x, group_size):
    groups = x.reshape(*x.shape[:-1], x.shape[-1] // group_size, group_size)
    scale = abs(groups).max(-1) / 7
    return np.round(groups / scale[..., None]).astype("int8").reshape(x.shape), scale


@fused(
    "(Tensor x) -> Tensor out",
    fixed("m(ng)->m(ng)", sizes={"g": 32}, whole="g"),
    [call(F(4, 64))],
    [call(F(3, 128))],
)
def round_blocks(x):
    blocks = x.reshape(len(x), x.shape[1] // 32, 32)
    scale = abs(blocks).max(-1, keepdims=True) / 7
    return (np.round(blocks / scale) * scale).reshape(x.shape)


@fused(
    "(Tensor x, Tensor q, Tensor scale) -> Tensor out",
    fixed("...(gr),(gr)n,gn->...n", reduce={"g": "sum"}, linear="0*2"),
    [call(F(3, 8), ints(8, 5, low=-8, high=8, dtype="int8"), F(2, 5))],
    [call(F(2, 3, 12), ints(12, 4, low=-8, high=8, dtype="int8"), F(4, 4))],
)
def dequantise_matmul(x, q, scale):
    return x @ (q * np.repeat(scale, len(q) // len(scale), 0))


@fused(
    "(Tensor x) -> Tensor out",
    lambda x: notation("...w->...h", sizes={"h": x.shape[-1] // 2}),
    [call(F(4, 8))],
    [call(F(2, 3, 10))],
)
def silu_and_mul(x):
    a, b = np.split(x, 2, -1)
    return silu(a) * b


@fused(
    "(Tensor x, Tensor mask, float scale) -> Tensor out",
    fixed("bhst,b1st->bhst", whole="t"),
    [call(F(2, 3, 4, 4), bools(2, 1, 4, 4), 0.5)],
    [call(F(4, 2, 3, 5), bools(4, 1, 3, 5), 2.0)],
)
def masked_softmax(x, mask, scale):
    return softmax(np.where(mask, x * scale, -1e9))


@fused(
    "(Tensor x, int axis, bool keepdim) -> Tensor top, Tensor total",
    lambda x, *, axis, keepdim: notation(
        [along(x.ndim, axis, "K")], [along(x.ndim, axis, "1" * keepdim)] * 2
    ),
    [call(F(4, 6), -1, False)],
    [call(F(2, 3, 4), 1, True), call(F(2, 3, 4, 5), -4, False)],
)
def softmax_statistics(x, axis, keepdim):
    top = x.max(axis, keepdims=True)
    return x.max(axis, keepdims=keepdim), np.exp(x - top).sum(axis, keepdims=keepdim)


@fused(
    "(Tensor x, int[] axes, bool keepdim) -> Tensor out",
    lambda x, *, axes, keepdim: notation(
        [reduced(x.ndim, axes, keepdim)[0]],
        [reduced(x.ndim, axes, keepdim)[1]],
        reduce={reduced(x.ndim, axes, keepdim)[2]: "max"},
    ),
    [call(F(3, 4, 5), [0, 2], False)],
    [call(F(2, 3, 4, 5), [-1], True), call(F(4, 6), [1, 0], False)],
)
def absolute_maximum(x, axes, keepdim):
    return abs(x).max(tuple(axes), keepdims=keepdim)


@fused(
    "(Tensor x, Tensor y, Tensor bias, bool transpose_x, bool transpose_y) -> Tensor out",
    lambda x, y, bias, *, transpose_x, transpose_y: notation(
        ["km" if transpose_x else "mk", "nk" if transpose_y else "kn", "n"],
        ["mn"],
        reduce={"k": "sum"},
        linear="x*y+bias",
    ),
    [call(F(3, 4), F(4, 5), F(5), False, False)],
    [
        call(F(4, 6), F(2, 4), F(2), True, True),
        call(F(3, 6), F(2, 6), F(2), False, True),
    ],
)
def gemm(x, y, bias, transpose_x, transpose_y):
    return (
        np.einsum("mk,kn->mn", x.T if transpose_x else x, y.T if transpose_y else y)
        + bias
    )


@fused(
    "(Tensor x, Tensor w, Tensor a, Tensor b, float alpha) -> Tensor out",
    fixed("...k,kn,kr,rn->...n", reduce={"kr": "sum"}, linear="1*0+2*3*0"),
    [call(F(4, 6), F(6, 6), F(6, 2), F(2, 6), 2.0)],
    [call(F(2, 3, 4), F(4, 5), F(4, 3), F(3, 5), 0.5)],
)
def lora(x, w, a, b, alpha):
    return x @ w + alpha * (x @ a) @ b


@fused(
    "(Tensor p, Tensor g, float rate, float limit) -> Tensor out",
    fixed("...,...->...", whole="..."),
    [call(F(4, 6, dtype="float32"), F(4, 6, dtype="float32"), 1e-4, 100.0)],
    [call(F(4, 6), F(4, 6), 0.1, 1.0)],
)
def clipped_step(p, g, rate, limit):
    return p - rate * g * min(1, limit / np.sqrt((g * g).sum()))


@fused(
    "(Tensor x, Tensor weight, int stride) -> Tensor out",
    lambda x, weight, *, stride: notation(
        "bcl,ck->bcm",
        sizes={"m": (x.shape[2] - weight.shape[1]) // stride + 1},
        linear="x*weight",
    ),
    [call(F(2, 3, 9), F(3, 4), 1)],
    [call(F(4, 2, 11), F(2, 3), 2)],
)
def depthwise(x, weight, stride):
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[1], 2)
    return np.einsum("bclk,ck->bcl", windows[:, :, ::stride], weight)


@fused(
    "(Tensor x, Tensor segments, int count) -> Tensor out",
    lambda x, segments, *, count: notation(
        "nd,n->cd", sizes={"c": count}, reduce={"n": "sum"}, linear="x"
    ),
    [call(F(6, 3), ints(6, high=4), 4)],
    [call(F(9, 2), ints(9, high=5), 7)],
)
def segment_sum(x, segments, count):
    out = np.zeros((count, x.shape[1]))
    np.add.at(out, segments, x)
    return out


@fused(
    "(Tensor x, Tensor order) -> Tensor out",
    fixed("nd,n->nd", whole="n", linear="0"),
    [call(F(5, 3), drawn(lambda rng: rng.permutation(5)))],
    [call(F(8, 4), drawn(lambda rng: rng.permutation(8)))],
)
def unpermute(x, order):
    out = np.zeros_like(x)
    out[order] = x
    return out


@fused(
    "(Tensor[] xs, int axis) -> Tensor out",
    lambda xs, *, axis: notation(
        ["*" + along(xs[0].ndim, axis, "_")], [along(xs[0].ndim, axis, "_")]
    ),
    [call([F(2, 3), F(2, 4)], 1)],
    [call([F(2, 4, 3), F(5, 4, 3), F(1, 4, 3)], 0)],
)
def concat_relu(xs, axis):
    return np.maximum(np.concatenate(xs, axis), 0)


@fused(
    "(Tensor q, Tensor k, Tensor v) -> Tensor out",
    fixed("bsd,btd,bte->bse", whole="s", linear="2"),
    [call(F(2, 4, 3), F(2, 4, 3), F(2, 4, 3))],
    [call(F(2, 150, 2), F(2, 150, 2), F(2, 150, 2))],
)
def windowed_attention(q, k, v):
    apart = abs(np.arange(q.shape[1])[:, None] - np.arange(k.shape[1]))
    return softmax(np.where(apart < 128, q @ k.swapaxes(1, 2), -1e9)) @ v


@fused(
    "(Tensor q, Tensor k, Tensor v) -> Tensor out",
    fixed("...sd,...td,...te->...se", reduce={"dt": "sum"}, linear="v"),
    [call(F(2, 3, 4, 5), F(2, 3, 6, 5), F(2, 3, 6, 7))],
    [call(F(4, 2, 4), F(4, 6, 4), F(4, 6, 2))],
)
def linear_attention(q, k, v):
    return np.exp(q) @ (np.exp(k).swapaxes(-1, -2) @ v)


@fused(
    "(Tensor x, Tensor? bias, str how) -> Tensor out",
    lambda x, bias, *, how: notation("...k,k->...", reduce={"k": how}),
    [call(F(4, 6), F(6), "sum"), call(F(4, 6), None, "max")],
    [call(F(2, 3, 4), F(4), "sum"), call(F(2, 2, 4), F(4), "max")],
)
def biased_pool(x, bias, how):
    return getattr(np, how)(x if bias is None else x + bias, -1)
