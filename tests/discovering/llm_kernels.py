"""Kernels of language models as people write them, in numpy, PyTorch and JAX.

Each has a body written for it, as in ``kernels.py``. A framework is imported only when its
kernel runs.
"""

import numpy as np

from spmd import notation
from spmd.verify import bools, call, drawn, floats, ints

from .kernels import fixed, fused, silu, softmax

F = floats


def f32(*shape, **options):
    return floats(*shape, dtype="float32", **options)


def positive(*shape):
    return floats(*shape, low=0.1, high=2)


def new_key(rng):
    import jax

    return jax.random.key(rng.integers(1000))


def rotate_half(x):
    a, b = x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]
    return np.concatenate([-b, a], -1)


@fused(
    "(Tensor q, Tensor k, Tensor cos, Tensor sin) -> Tensor q_out, Tensor k_out",
    fixed("b(gr)sd,bgsd,bsd,bsd->b(gr)sd,bgsd", whole="d"),
    [call(F(2, 4, 5, 6), F(2, 2, 5, 6), F(2, 5, 6), F(2, 5, 6))],
    [call(F(4, 8, 3, 4), F(4, 4, 3, 4), F(4, 3, 4), F(4, 3, 4))],
)
def grouped_rotary(q, k, cos, sin):
    cos, sin = cos[:, None], sin[:, None]
    return q * cos + rotate_half(q) * sin, k * cos + rotate_half(k) * sin


@fused(
    "(Tensor x, Tensor weight, Tensor counts) -> Tensor out",
    fixed("mk,ekn,e->mn", whole="me", reduce={"k": "sum"}, linear="0*1"),
    [call(F(10, 4), F(3, 4, 6), np.array([3, 2, 5]))],
    [call(F(7, 6), F(2, 6, 4), np.array([3, 4]))],
)
def grouped_gemm(x, weight, counts):
    parts = np.split(x, np.cumsum(counts)[:-1])
    return np.concatenate([part @ w for part, w in zip(parts, weight)])


@fused(
    "(Tensor x, Tensor weight, int[] sizes) -> Tensor out",
    fixed("mk,ekn->mn", whole="me", reduce={"k": "sum"}, linear="0*1"),
    [call(F(10, 4), F(3, 4, 6), [3, 2, 5])],
    [call(F(7, 6), F(2, 6, 4), [3, 4])],
)
def grouped_gemm_of_sizes(x, weight, sizes):
    out, start = np.zeros((len(x), weight.shape[2])), 0
    for expert, size in enumerate(sizes):
        out[start : start + size] = x[start : start + size] @ weight[expert]
        start += size
    return out


@fused(
    "(Tensor x) -> Tensor q, Tensor scale",
    fixed("(ap)(bq)->(ap)(bq),ab", sizes={"p": 128, "q": 128}),
    [call(f32(256, 384))],
    [call(f32(512, 256))],
)
def quantise_tiles(x):
    m, n = x.shape
    tiles = x.reshape(m // 128, 128, n // 128, 128)
    scale = abs(tiles).max((1, 3), keepdims=True) / 127
    return np.round(tiles / scale).astype("int8").reshape(m, n), scale[:, 0, :, 0]


@fused(
    "(Tensor x) -> Tensor q, Tensor scale",
    fixed("(ap)(bq)->(ap)(bq),ab", sizes={"p": 128, "q": 128}),
    [call(f32(256, 384))],
    [call(f32(512, 256))],
)
def quantise_padded_tiles(x):
    m, n = x.shape
    padded = np.pad(x, ((0, -m % 128), (0, -n % 128)))
    tiles = padded.reshape(-1, 128, padded.shape[1] // 128, 128)
    scale = abs(tiles).max((1, 3), keepdims=True).clip(1e-4) / 127
    q = np.round(tiles / scale).astype("int8").reshape(padded.shape)
    return q[:m, :n], scale[:, 0, :, 0]


@fused(
    "(Tensor weight, Tensor scale) -> Tensor out",
    fixed("(ap)(bq),ab->(ap)(bq)", sizes={"p": 128, "q": 128}, linear="0*1"),
    [call(f32(256, 384), f32(2, 3))],
    [call(f32(512, 256), f32(4, 2))],
)
def dequantise_tiles(weight, scale):
    rows, columns = weight.shape
    return weight * scale.repeat(128, 0).repeat(128, 1)[:rows, :columns]


@fused(
    "(Tensor text, Tensor image, Tensor is_image) -> Tensor out",
    fixed("bsd,bsd,bs->bsd", linear="0+1"),
    [call(F(2, 5, 4), F(2, 5, 4), bools(2, 5))],
    [call(F(4, 3, 6), F(4, 3, 6), bools(4, 3))],
)
def merge_embeddings(text, image, is_image):
    return np.where(is_image[..., None], image, text)


@fused(
    "(Tensor text, Tensor image, float shift) -> Tensor out",
    fixed("...,...->...", linear="0+1", kinds=["avg"]),
    [call(F(2, 5, 4), F(2, 5, 4), 0.5)],
    [call(F(4, 6), F(4, 6), 2.0)],
)
def shifted_sum(text, image, shift):
    return text + image + shift


@fused(
    "(Tensor x, int max_len) -> Tensor out",
    fixed("bsd->bd", linear="0"),
    [call(F(2, 6, 4), 1024)],
    [call(F(2, 1100, 2), 1024), call(F(4, 6, 4), 3)],
)
def truncated_sum(x, max_len):
    return x[:, :max_len].sum(1)


@fused(
    "(Tensor x, Tensor positions) -> Tensor out",
    fixed("sd,s->sd", whole="sd", linear="0"),
    [call(F(5, 4), ints(5, high=16))],
    [call(F(4, 6), np.array([1, 2, 3, 5000]))],
)
def dynamic_rotary(x, positions):
    base = 10000.0 * (8 if positions.max() > 4096 else 1)
    angles = np.outer(positions, base ** -np.linspace(0, 1, x.shape[1] // 2))
    angles = np.concatenate([angles, angles], -1)
    return x * np.cos(angles) + rotate_half(x) * np.sin(angles)


@fused(
    "(Tensor g) -> Tensor out",
    fixed("...->...", whole="..."),
    [call(F(4, 6))],
    [call(np.array([[1.0, 2.0], [3.0, np.inf]]))],
)
def unscale_if_finite(g):
    return g / 2 if np.isfinite(g).all() else np.zeros_like(g)


@fused(
    "(Tensor p, Tensor g, Tensor m, Tensor v, float rate, int step) ->",
    fixed("...,...,...,...->", mutates=[0, 2, 3]),
    [call(F(4, 6), F(4, 6), F(4, 6), positive(4, 6), 0.01, 3)],
    [call(F(8), F(8), F(8), positive(8), 0.1, 1)],
)
def adam_step(p, g, m, v, rate, step):
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    p -= rate * (m / (1 - 0.9**step)) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)


@fused(
    "(Tensor x, Tensor dy, Tensor total) ->",
    fixed("tk,tn,nk->", reduce={"t": "sum"}, mutates=[2], linear="0*1+2"),
    [call(F(5, 4), F(5, 6), F(6, 4))],
    [call(F(8, 2), F(8, 4), F(4, 2))],
)
def accumulate_weight_gradient(x, dy, total):
    total += dy.T @ x


@fused(
    "(Tensor x, Tensor amax, Tensor scale) -> Tensor q",
    fixed("...,,->...", reduce={"...": "max"}, mutates=[1]),
    [call(F(4, 6), positive(), positive())],
    [call(F(2, 4, 6), positive(), positive())],
)
def cast_and_track(x, amax, scale):
    amax[...] = np.maximum(amax, abs(x).max())
    return (x * scale).clip(-3, 3)


@fused(
    "(Tensor key, Tensor cache, Tensor slots) ->",
    fixed("thd,nhd,t->", whole="tn", mutates=[1]),
    [call(F(3, 2, 4), F(8, 2, 4), drawn(lambda rng: rng.permutation(8)[:3]))],
    [call(F(2, 4, 6), F(5, 4, 6), np.array([4, 1]))],
)
def append_to_cache(key, cache, slots):
    cache[slots] = key


@fused(
    "(Tensor q, Tensor k, Tensor v, float dropout) -> Tensor out",
    fixed("bhsd,bhtd,bhte->bhse", linear="2", random="bhs"),
    [call(F(2, 3, 4, 5), F(2, 3, 6, 5), F(2, 3, 6, 5), 0.1)],
    [call(F(4, 2, 6, 2), F(4, 2, 3, 2), F(4, 2, 3, 2), 0.3)],
)
def attention_with_dropout(q, k, v, dropout):
    weights = softmax(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]))
    if dropout > 0:
        weights = weights * (np.random.rand(*weights.shape) >= dropout) / (1 - dropout)
    return weights @ v


@fused(
    "(Tensor logits) -> Tensor tokens",
    fixed("...v->...", random="..."),
    [call(F(4, 6))],
    [call(F(2, 4, 5))],
)
def gumbel_sample(logits):
    return (logits + np.random.gumbel(size=logits.shape)).argmax(-1)


@fused(
    "(Tensor x, Tensor shift, Tensor scale) -> Tensor out",
    fixed("bsd,bd,bd->bsd", whole="d"),
    [call(F(2, 5, 4), F(2, 4), F(2, 4))],
    [call(F(4, 6, 8), F(4, 8), F(4, 8))],
)
def modulate(x, shift, scale):
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    return normal * (1 + scale[:, None]) + shift[:, None]


@fused(
    "(Tensor x, int repeats) -> Tensor out",
    lambda x, *, repeats: notation("bgsd->b(gr)sd", sizes={"r": repeats}, linear="x"),
    [call(F(2, 3, 5, 4), 2)],
    [call(F(4, 2, 6, 8), 4)],
)
def repeat_kv(x, repeats):
    b, g, s, d = x.shape
    wide = np.broadcast_to(x[:, :, None], (b, g, repeats, s, d))
    return wide.reshape(b, g * repeats, s, d)


@fused(
    "(Tensor q, Tensor keys, Tensor values, Tensor table, Tensor lengths) -> Tensor out",
    fixed("bhd,nphd,nphe,bm,b->bhe", linear="2"),
    [
        call(
            F(3, 2, 4),
            F(7, 5, 2, 4),
            F(7, 5, 2, 4),
            ints(3, 2, high=7),
            ints(3, low=1, high=10),
        )
    ],
    [
        call(
            F(4, 4, 2),
            F(6, 3, 4, 2),
            F(6, 3, 4, 2),
            ints(4, 3, high=6),
            ints(4, low=1, high=9),
        )
    ],
)
def paged_attention(q, keys, values, table, lengths):
    out = np.zeros((*q.shape[:2], values.shape[-1]))
    for i, length in enumerate(lengths):
        k, v = (c[table[i]].reshape(-1, *c.shape[2:])[:length] for c in (keys, values))
        weights = softmax(np.einsum("hd,thd->ht", q[i], k) * q.shape[-1] ** -0.5)
        out[i] = np.einsum("ht,thd->hd", weights, v)
    return out


@fused(
    "(Tensor u, Tensor delta, Tensor a, Tensor b, Tensor c) -> Tensor out",
    fixed("bdl,bdl,dn,bnl,bnl->bdl", whole="l", reduce={"n": "sum"}, linear="0*3*4"),
    [call(F(2, 4, 5), positive(2, 4, 5), positive(4, 3), F(2, 3, 5), F(2, 3, 5))],
    [call(F(4, 6, 3), positive(4, 6, 3), positive(6, 2), F(4, 2, 3), F(4, 2, 3))],
)
def selective_scan(u, delta, a, b, c):
    state, outputs = np.zeros((len(u), *a.shape)), []
    for t in range(u.shape[2]):
        step = delta[:, :, t, None]
        state = np.exp(-step * a) * state + step * b[:, None, :, t] * u[:, :, t, None]
        outputs.append(np.einsum("bdn,bn->bd", state, c[:, :, t]))
    return np.stack(outputs, 2)


@fused(
    "(Tensor x, Tensor packed, Tensor scale) -> Tensor out",
    fixed("m(grt),(gr)n,gn->mn", sizes={"t": 2}, reduce={"g": "sum"}, linear="0*2"),
    [call(F(3, 16), ints(8, 5, high=256, dtype="uint8"), F(2, 5))],
    [call(F(4, 24), ints(12, 6, high=256, dtype="uint8"), F(4, 6))],
)
def int4_matmul(x, packed, scale):
    weight = np.stack([packed & 15, packed >> 4], 1).reshape(-1, packed.shape[1]) - 8.0
    return x @ (weight * scale.repeat(len(weight) // len(scale), 0))


@fused(
    "(Tensor x, Tensor w1, Tensor w2, Tensor experts, Tensor gates) -> Tensor out",
    fixed("td,edf,efo,tk,tk->to", reduce={"fk": "sum"}, linear="2*4"),
    [call(F(5, 4), F(3, 4, 6), F(3, 6, 4), ints(5, 2, high=3), positive(5, 2))],
    [call(F(6, 2), F(4, 2, 8), F(4, 8, 2), ints(6, 2, high=4), positive(6, 2))],
)
def mixture_of_experts(x, w1, w2, experts, gates):
    out = np.zeros((len(x), w2.shape[2]))
    for e in range(len(w1)):
        tokens, slots = np.nonzero(experts == e)
        np.add.at(
            out, tokens, silu(x[tokens] @ w1[e]) @ w2[e] * gates[tokens, slots, None]
        )
    return out


@fused(
    "(Tensor x, Tensor weight, Tensor bias, int groups) -> Tensor out",
    lambda x, weight, bias, *, groups: notation(
        "b(gc)hw,(gc),(gc)->b(gc)hw",
        sizes={"g": groups},
        whole="chw",
        local=lambda piece: {"groups": piece.size("g")},
    ),
    [call(f32(2, 8, 3, 5), f32(8), f32(8), 2)],
    [call(f32(4, 12, 2, 3), f32(12), f32(12), 4)],
)
def torch_group_norm(x, weight, bias, groups):
    from torch.nn import functional

    return functional.silu(functional.group_norm(x, groups, weight, bias))


@fused(
    "(Tensor x, Tensor weight, Tensor labels) -> Tensor loss",
    fixed("td,vd,t->"),
    [call(f32(6, 4), f32(9, 4), ints(6, high=9))],
    [call(f32(4, 2), f32(5, 2), np.array([-100, 1, 2, 4]))],
)
def torch_linear_cross_entropy(x, weight, labels):
    from torch.nn import functional

    return functional.cross_entropy(functional.linear(x, weight).float(), labels)


@fused(
    "(Tensor q, Tensor k, Tensor v, Tensor? mask, float p, bool causal) -> Tensor out",
    lambda q, k, v, mask, *, causal: notation(
        "bhsd,bhtd,bhte,bhst->bhse",
        whole="s" if causal else "",
        broadcast=True,
        linear="v",
        random="bh" if causal else "bhs",
    ),
    [
        call(
            f32(2, 3, 4, 8),
            f32(2, 3, 5, 8),
            f32(2, 3, 5, 8),
            f32(2, 1, 4, 5),
            0.1,
            False,
        ),
        call(f32(2, 3, 4, 8), f32(2, 3, 4, 8), f32(2, 3, 4, 8), None, 0.0, True),
    ],
    [
        call(
            f32(4, 2, 6, 4),
            f32(4, 2, 3, 4),
            f32(4, 2, 3, 4),
            f32(4, 2, 6, 3),
            0.2,
            False,
        ),
        call(f32(4, 2, 6, 4), f32(4, 2, 6, 4), f32(4, 2, 6, 4), None, 0.2, True),
    ],
)
def torch_attention(q, k, v, mask, p, causal):
    from torch.nn import functional

    return functional.scaled_dot_product_attention(q, k, v, mask, p, causal)


@fused(
    "(Tensor x, Tensor residual, Tensor weight, float eps) ->",
    fixed("...h,...h,h->", whole="h", mutates=[0, 1]),
    [call(*(F(*s, dtype="bfloat16") for s in [(4, 8), (4, 8), (8,)]), 1e-6)],
    [call(f32(2, 4, 6), f32(2, 4, 6), f32(6), 1e-5)],
)
def torch_add_rms_norm_(x, residual, weight, eps):
    import torch

    residual += x
    wide = residual.float()
    normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)
    x.copy_(normal.to(x.dtype) * weight)


@fused(
    "(Tensor x, Tensor weight, Tensor? bias) -> Tensor out",
    fixed("bdl,dw,d->bdl", whole="l"),
    [call(f32(2, 6, 7), f32(6, 4), f32(6))],
    [call(f32(4, 4, 9), f32(4, 3), None)],
)
def torch_causal_conv(x, weight, bias):
    from torch.nn import functional

    channels, width = weight.shape
    out = functional.conv1d(
        x, weight[:, None], bias, padding=width - 1, groups=channels
    )
    return functional.silu(out[..., : x.shape[-1]])


@fused(
    "(Tensor logits, float top_p) -> Tensor out",
    fixed("...v->...v", whole="v"),
    [call(f32(4, 10), 0.9)],
    [call(f32(2, 4, 7), 0.5)],
)
def torch_top_p(logits, top_p):
    import torch

    ordered, order = torch.sort(logits, descending=True)
    shares = ordered.softmax(-1)
    dropped = shares.cumsum(-1) - shares > top_p
    return logits.masked_fill(dropped.scatter(-1, order, dropped), float("-inf"))


@fused(
    "(Tensor student, Tensor teacher, float temperature) -> Tensor loss",
    fixed("tv,tv->", reduce={"t": "avg"}),
    [call(f32(4, 9), f32(4, 9), 2.0)],
    [call(f32(6, 5), f32(6, 5), 1.0)],
)
def torch_distillation(student, teacher, temperature):
    from torch.nn import functional

    ours, theirs = ((t / temperature).log_softmax(-1) for t in (student, teacher))
    return functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)


@fused(
    "(Tensor x, Tensor weight) -> Tensor out",
    fixed("...h,h->...h", whole="h", linear="1"),
    [call(f32(4, 8), f32(8))],
    [call(f32(6, 16), f32(16))],
)
def pallas_rms_norm(x, weight):
    import jax
    from jax.experimental import pallas

    def row(x_ref, weight_ref, out_ref):
        values = x_ref[...]
        out_ref[...] = (
            values * jax.lax.rsqrt((values**2).mean() + 1e-6) * weight_ref[...]
        )

    rows, width = x.shape
    block = pallas.BlockSpec((1, width), lambda i: (i, 0))
    return pallas.pallas_call(
        row,
        jax.ShapeDtypeStruct(x.shape, x.dtype),
        grid=(rows,),
        in_specs=[block, pallas.BlockSpec((width,), lambda i: (0,))],
        out_specs=block,
        interpret=True,
    )(x, weight)


@fused(
    "(Tensor q, Tensor k, Tensor v, Tensor slopes, float cap) -> Tensor out, Tensor lse",
    fixed("bshd,bthd,bthe,h->bshe,bhs", whole="s"),
    [call(f32(2, 4, 3, 8), f32(2, 4, 3, 8), f32(2, 4, 3, 8), f32(3), 30.0)],
    [call(f32(4, 6, 2, 4), f32(4, 6, 2, 4), f32(4, 6, 2, 4), f32(2), 50.0)],
)
def jax_alibi_attention(q, k, v, slopes, cap):
    import jax
    import jax.numpy as jnp

    scores = cap * jnp.tanh(jnp.einsum("bshd,bthd->bhst", q, k) / cap)
    apart = jnp.arange(q.shape[1])[:, None] - jnp.arange(k.shape[1])
    scores = jnp.where(apart >= 0, scores - slopes[:, None, None] * apart, -1e30)
    out = jnp.einsum("bhst,bthd->bshd", jax.nn.softmax(scores), v)
    return out, jax.nn.logsumexp(scores, -1)


@fused(
    "(Tensor logits, Tensor labels, float z) -> Tensor loss",
    fixed("...v,...->..."),
    [call(f32(2, 5, 7), ints(2, 5, high=7, dtype="int32"), 1e-4)],
    [call(f32(6, 9), ints(6, high=9, dtype="int32"), 1e-2)],
)
def jax_z_loss(logits, labels, z):
    import jax

    total = jax.nn.logsumexp(logits, -1)
    picked = (jax.nn.one_hot(labels, logits.shape[-1]) * logits).sum(-1)
    return total - picked + z * total**2


@fused(
    "(Tensor x, float p) -> Tensor out",
    lambda x, *, p: notation(
        "...->",
        reduce={"...": "sum" if p == 1 else "max"} if p in (1, np.inf) else None,
    ),
    [call(F(4, 6), 2.0)],
    [call(F(4, 2), 1.0), call(F(6), np.inf), call(F(6, 2), 3.0)],
)
def vector_norm(x, p):
    return np.linalg.norm(x.ravel(), p)


@fused(
    "(Tensor[] xs) -> Tensor out",
    fixed("*...->...", linear="0"),
    [call([F(4, 6)] * 50)],
    [call([F(2, 4, 3)] * 7)],
)
def sum_of_a_list(xs):
    return sum(xs)


@fused(
    f"({', '.join(f'Tensor x{n}' for n in range(50))}) -> Tensor out",
    fixed(",".join(["..."] * 50) + "->...", linear="+".join(map(str, range(50)))),
    [call(*[F(4, 6)] * 50)],
    [call(*[F(2, 4, 3)] * 50)],
)
def sum_of_fifty(*xs):
    return sum(xs)


@fused(
    "(Tensor x) -> Tensor out",
    fixed("...k->...k", whole="k"),
    [call(F(2, 2, 2, 2, 2, 2, 2, 3))],
    [call(F(4, 6))],
)
def deep_softmax(x):
    return softmax(x)


@fused(
    "(Tensor x, str rule, int notation, int min) -> Tensor out",
    lambda x, *, rule: notation("...k->...", reduce={"k": rule}),
    [call(F(4, 6), "sum", 1, 2), call(F(4, 6), "max", 1, 2)],
    [call(F(2, 4, 6), "max", 2, 1)],
)
def awkward_names(x, rule, notation, min):
    return getattr(np, rule)(x * x * notation * min, -1)


@fused(
    "(Tensor q, Tensor k, Tensor v, Tensor? mask, float p, bool causal) -> Tensor out",
    lambda q, k, v, mask, *, causal: notation(
        "bsd,btd,bte,bst->bse",
        whole="s" if causal else "",
        linear="v",
        random="b" if causal else "bs",
    ),
    [call(F(2, 4, 3), F(2, 5, 3), F(2, 5, 3), F(2, 4, 5), 0.1, False)],
    [
        call(F(4, 6, 2), F(4, 3, 2), F(4, 3, 2), F(4, 6, 3), 0.2, False),
        call(F(4, 6, 2), F(4, 6, 2), F(4, 6, 2), None, 0.2, True),
    ],
)
def causal_attention_with_dropout(q, k, v, mask, p, causal):
    scores = q @ k.swapaxes(-1, -2) + (0 if mask is None else mask)
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    return softmax(scores) * (np.random.rand(*scores.shape) >= p) / (1 - p) @ v


@fused(
    "(Tensor x, Tensor key, float rate) -> Tensor out",
    fixed("...,->...", linear="0", random="..."),
    [call(f32(4, 6), drawn(new_key), 0.25)],
    [call(f32(2, 4, 6), drawn(new_key), 0.5)],
)
def jax_dropout(x, key, rate):
    import jax

    return x * jax.random.bernoulli(key, 1 - rate, x.shape) / (1 - rate)


@fused(
    "(Tensor x, Tensor up, Tensor down) -> Tensor out",
    fixed("...a,ab,bc->...c", reduce={"b": "sum"}, linear="2"),
    [call(F(4, 6), F(6, 8), F(8, 5))],
    [call(F(2, 4, 3), F(3, 4), F(4, 6))],
)
def mlp(x, up, down):
    return (x @ up).clip(0) @ down


@fused(
    "(Tensor x, Tensor weight) -> Tensor out",
    fixed("bsc,kc->bsc", whole="s"),
    [call(F(2, 7, 3), F(4, 3))],
    [call(F(4, 20, 2), F(3, 2))],
)
def causal_conv(x, weight):
    padded = np.pad(x, ((0, 0), (len(weight) - 1, 0), (0, 0)))
    return silu(sum(padded[:, i : i + x.shape[1]] * w for i, w in enumerate(weight)))


@fused(
    "(Tensor q, Tensor k, Tensor v) -> Tensor out, Tensor lse",
    fixed("bsd,btd,bte->bse,bs", whole="e"),
    [call(F(2, 4, 3), F(2, 6, 3), F(2, 6, 5))],
    [call(F(4, 2, 6), F(4, 8, 6), F(4, 8, 2))],
)
def attention_with_lse(q, k, v):
    scores = q @ k.swapaxes(-1, -2)
    return softmax(scores) @ v, np.logaddexp.reduce(scores, -1)
