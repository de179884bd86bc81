"""Ops that gather or pool rows by an index: segments, graphs and tables."""

from collections.abc import Sequence

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, along, check_choice, check_rank

_POOLS = {"SUM": ["sum", "avg"], "MEAN": ["sum", "avg"], "MAX": ["max"], "MIN": ["min"]}
_AS_FORWARD = "The gradient splits the rows only where the forward op does."


@rule("SegmentPoolInferSpmd")
@rule("SegmentPoolGradInferSpmd", declines=_AS_FORWARD)
def segment_pool(x: TensorSpec, ids: TensorSpec, /, *, pooltype: str) -> Notation:
    """The last id tells the number of segments, so every device needs all the rows."""
    check_choice("pooltype", pooltype, _POOLS)
    row = _row(x)
    return notation(
        ["N" + row, "N" + "1" * (ids.ndim - 1)],
        {"out": "S" + row, "counts": "S1" if pooltype == "MEAN" else None},
        nonempty=row,
        linear="x",
        kinds=_POOLS[pooltype],
        constant=["counts"],
    )


@rule("SendURecvInferSpmd")
@rule("SendURecvGradInferSpmd", declines=_AS_FORWARD)
def send_u_recv(
    x: TensorSpec,
    sources: TensorSpec,
    targets: TensorSpec,
    /,
    *,
    reduce_op: str,
    out_size: Sequence[int] = (),
) -> Notation:
    """Only sums over the edges ``E`` combine: a node that gets no message holds 0."""
    check_choice("reduce_op", reduce_op, _POOLS)
    row, is_resized = _row(x), bool(out_size) and out_size[0] > 0
    nodes = "M" if is_resized else "N" if out_size else "_"
    return notation(
        ["N" + row, "E", "E"],
        {"out": nodes + row, "counts": nodes if reduce_op == "MEAN" else None},
        sizes={"M": out_size[0]} if is_resized else {},
        reduce={"E": "sum"} if reduce_op == "SUM" else None,
        whole="N",
        nonempty=row + "E",
        linear="x",
        kinds=_POOLS[reduce_op],
        constant=["counts"],
    )


@rule("SendUVInferSpmd", "SendUVGradInferSpmd")
def send_uv(
    x: TensorSpec,
    y: TensorSpec,
    sources: TensorSpec,
    targets: TensorSpec,
    /,
    *,
    message_op: str,
) -> Notation:
    polynomials = {"ADD": "x+y", "MUL": "x*y"}
    check_choice("message_op", message_op, polynomials)
    return notation(
        "_...,_...,e,e->e...", nonempty="e...", linear=polynomials[message_op]
    )


@rule("MultiplexInferSpmd", "MultiplexGradInferSpmd")
def multiplex(inputs: Sequence[TensorSpec], index: TensorSpec, /) -> Notation:
    dims = "N" + _row(inputs[0])
    return notation(
        ["*" + dims, "N1"], [dims], nonempty=dims, linear="inputs", kinds=KINDS
    )


@rule("RepeatByTensorInferSpmd", "RepeatByTensorGradInferSpmd")
def repeat_by_tensor(
    x: TensorSpec, repeats: TensorSpec, /, *, axis: int, output_size: int = -1
) -> Notation:
    return notation(
        [along(x.ndim, axis, "K"), "K"],
        [along(x.ndim, axis, "R")],
        sizes={"R": output_size if output_size > 0 else -1},
        linear="x",
        kinds=KINDS,
    )


@rule("EmbeddingGradAddToInferSpmd")
def embedding_grad_add_to(
    ids: TensorSpec, total: TensorSpec, out_grad: TensorSpec, /
) -> Notation:
    """The kernel adds each token's gradient to its row of ``total``."""
    tokens = letters(ids.ndim)
    return notation(
        [tokens, "VH", tokens + "H"],
        ["VH"],
        reduce={tokens: "sum"},
        whole="V",
        linear="total+out_grad",
        mutates=["total"],
    )


@rule("ScaledEmbeddingGradInferSpmd")
def scaled_embedding_grad(ids: TensorSpec, weight: TensorSpec, /) -> Notation:
    """A row's gradient is divided by how often it occurs among all the ids."""
    return notation("...,VH->...H", shard="H", linear="weight")


@rule("MaskedFillInferSpmd", "MaskedFillGradInferSpmd")
def masked_fill(x: TensorSpec, mask: TensorSpec, value: TensorSpec, /) -> Notation:
    return notation("...,...,...->...", linear="x+value", kinds=KINDS)


def _row(x: TensorSpec) -> str:
    check_rank("x", x, lowest=1)
    return letters(x.ndim - 1)
