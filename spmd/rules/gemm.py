"""Matrix products that come batched, grouped by expert, or fused with what follows."""

from collections.abc import Sequence

from spmd import Notation, Piece, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import check_choice, check_ints, stretched


@rule("BaddbmmInferSpmd", "BaddbmmGradInferSpmd")
def baddbmm(addend: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation(
        [stretched(addend, "bmn"), "bmk", "bkn"],
        ["bmn"],
        reduce={"k": "sum"},
        nonempty="bmnk",
        linear="addend+x*y",
    )


@rule("BatchedGemmInferSpmd", declines="Rows are split by whole, equal groups alone.")
def batched_gemm(
    lhs: TensorSpec,
    rhs: TensorSpec,
    /,
    *,
    batch_sizes: Sequence[int],
    trans_lhs: bool,
    trans_rhs: bool,
) -> Notation:
    """Each expert ``e`` multiplies its own run of the rows."""
    check_ints("batch_sizes", batch_sizes, lowest=0)
    if trans_lhs and trans_rhs:
        raise SpmdError("trans_lhs and trans_rhs cannot both be set")
    if len(set(batch_sizes)) == 1:
        rows, sizes, whole = "(er)", {"r": batch_sizes[0]}, "r"
    else:
        rows, sizes, whole = "r", {"r": sum(batch_sizes)}, "er"

    def local(piece: Piece) -> dict[str, Sequence[int]]:
        return {"batch_sizes": batch_sizes[: piece.size("e")]}

    if trans_lhs:  # the gradient of the experts' weights
        second, out = rows + "n", "ekn"
    else:
        second, out = "enk" if trans_rhs else "ekn", rows + "n"
    return notation(
        [rows + "k", second],
        [out],
        sizes={"e": len(batch_sizes), **sizes},
        whole=whole,
        nonempty="e",
        reduce={"k": "sum"},
        linear="lhs*rhs",
        local=local,
    )


@rule("FcInferSpmd")
def fc(
    x: TensorSpec,
    weight: TensorSpec,
    bias: TensorSpec | None,
    /,
    *,
    in_num_col_dims: int,
    activation_type: str,
    padding_weights: bool,
) -> Notation:
    """The dimensions from ``in_num_col_dims`` on are one row."""
    check_choice("activation_type", activation_type, ("", "relu"))
    check_choice("in_num_col_dims", in_num_col_dims, range(1, x.ndim))
    dims = letters(x.ndim)
    rows, row = dims[:in_num_col_dims], dims[in_num_col_dims:]
    terms = [dims, f"({row})N", stretched(bias, "1N")]
    if padding_weights:  # by 4 in both dimensions, which a shard of them would lack
        terms[1] = "__"
        sizes = {"N": max(weight.shape[-1] - 4, -1)}
        return notation(terms, [rows + "N"], sizes=sizes, shard=rows, nonempty=rows)
    if activation_type:
        return notation(terms, [rows + "N"], nonempty=rows + "N")
    return notation(
        terms,
        [rows + "N"],
        reduce={row: "sum"},
        nonempty=dims + "N",
        linear="x*weight+bias",
    )


@rule("PerChannelScaleInferSpmd")
def per_channel_scale(x: TensorSpec, scales: TensorSpec, /) -> Notation:
    return notation("mk,k->mk", linear="x*scales")
