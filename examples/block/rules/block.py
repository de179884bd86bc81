"""The block's bodies. No gradient is described: ``sharded`` derives those from these.

b and s are the batch and the sequence, d the model's width, e a head's, and v the vocabulary.
There are g groups of r query heads, and each group shares one head of keys and values.
"""

from spmd import Notation, TensorSpec, notation, rule


@rule("BlockEmbed")
def embed(table: TensorSpec, ids: TensorSpec, /, *, start: int) -> Notation:
    """Each device looks up the ids among its own rows, so it is told where those start."""
    return notation(
        "vd,bs->bsd",
        reduce={"v": "sum"},
        nonempty="v",
        linear="table",
        local=lambda piece: {"start": start + piece.start("v")},
    )


@rule("BlockRmsNorm")
def rms_norm(x: TensorSpec, scale: TensorSpec, /) -> Notation:
    return notation("bsd,d->bsd", whole="d", linear="scale")


@rule("BlockProjectIn", declines="A partial weight would make only one output partial.")
def project_in(
    x: TensorSpec, wq: TensorSpec, wk: TensorSpec, wv: TensorSpec, /
) -> Notation:
    return notation(
        "bsd,d(gr)e,dge,dge->bs(gr)e,bsge,bsge",
        reduce={"d": "sum"},
        linear="x",
    )


@rule("BlockAttend")
def attend(q: TensorSpec, k: TensorSpec, v: TensorSpec, /, *, window: int) -> Notation:
    """A query sees the last ``window`` keys, its own among them."""
    return notation(
        "bs(gr)e,bsge,bsge->bs(gr)e",
        shard="bgr",
        halo={"s": (window - 1, 0)},
        nonempty="bgr",
        linear="v",
    )


@rule("BlockProjectOut")
def project_out(x: TensorSpec, wo: TensorSpec, /) -> Notation:
    return notation("bshe,hed->bsd", reduce={"he": "sum"}, linear="x*wo")


@rule("BlockCausalConv")
def causal_conv(x: TensorSpec, taps: TensorSpec, /) -> Notation:
    reach = max(taps.shape[0] - 1, 0)
    return notation("bsd,kd->bsd", halo={"s": (reach, 0)}, linear="x*taps")


@rule("BlockDropout")
def dropout(x: TensorSpec, key: TensorSpec | None, /) -> Notation:
    return notation("bsd,->bsd,bsd", random="bsd")


@rule("BlockUnembed")
def unembed(x: TensorSpec, table: TensorSpec, /) -> Notation:
    return notation("bsd,vd->bsv", reduce={"d": "sum"}, linear="x*table")


@rule("BlockScore")
def score(logits: TensorSpec, labels: TensorSpec, /, *, start: int) -> Notation:
    """One device holds a label's logit, and the others pick zero."""
    return notation(
        "bsv,bs->bs,bs",
        merge={"v": {"lse": "logsumexp", "picked": "sum"}},
        local=lambda piece: {"start": start + piece.start("v")},
    )


@rule("BlockMeanLoss")
def mean_loss(lse: TensorSpec, picked: TensorSpec, labels: TensorSpec, /) -> Notation:
    """Padding does not count, so the shards' means have unequal weights."""
    return notation(
        "bs,bs,bs->,", merge={"bs": {"mean": "avg by count", "count": "sum"}}
    )


@rule("BlockMomentum")
def momentum(
    weight: TensorSpec, velocity: TensorSpec, gradient: TensorSpec, /
) -> Notation:
    return notation("...,...,...->", mutates=["weight", "velocity"])
