"""The block's bodies. No gradient is described: ``sharded`` derives those from these.

b and s are the batch and the sequence, d the model's width and e a head's. There are g groups
of r query heads, and each group shares one head of keys and values.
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
def attend(q: TensorSpec, k: TensorSpec, v: TensorSpec, /) -> Notation:
    """The causal mask goes by position, so the sequence stays whole."""
    return notation("bs(gr)e,bsge,bsge->bs(gr)e", shard="bg", nonempty="bg", linear="v")


@rule("BlockProjectOut")
def project_out(x: TensorSpec, wo: TensorSpec, /) -> Notation:
    return notation("bshe,hed->bsd", reduce={"he": "sum"}, linear="x*wo")


@rule("BlockSquaredError")
def squared_error(x: TensorSpec, target: TensorSpec, /) -> Notation:
    return notation("...,...->", reduce={"...": "sum"})
