"""Ops that tell a matrix's elements apart by their diagonal."""

from __future__ import annotations

from spmd import Notation, SpmdError, TensorSpec, letters, rule

from ._moving import dimension, moving


@rule("TriuInferSpmd", "TriuGradInferSpmd")
def triangle(x: TensorSpec, /, *, diagonal: int) -> Notation:
    """A block of the matrix sees the same diagonal at another offset."""
    return moving(
        "...MN->...MN",
        whole="".join([dim for dim, n in zip("MN", x.shape[-2:]) if n < 0]),
        local=lambda piece: {
            "diagonal": diagonal + piece.start("M") - piece.start("N")
        },
    )


@rule("DiagEmbedInferSpmd")
def diag_embed(x: TensorSpec, /, *, offset: int, dim1: int, dim2: int) -> Notation:
    length = x.shape[dimension(-1, x.ndim)]
    matrices, others = _matrices(x.ndim + 1, dim1, dim2)
    side = -1 if length < 0 else length + abs(offset)
    return moving(f"{others}K->{matrices}", sizes={"M": side, "N": side})


@rule("DiagonalInferSpmd", "DiagonalGradInferSpmd")
def diagonal(x: TensorSpec, /, *, offset: int, axis1: int, axis2: int) -> Notation:
    matrices, others = _matrices(x.ndim, axis1, axis2)
    length = _diagonal_length(x.shape[axis1], x.shape[axis2], offset)
    return moving(f"{matrices}->{others}K", sizes={"K": length})


@rule("FillDiagonalTensorInferSpmd")
def fill_diagonal_tensor(
    x: TensorSpec, y: TensorSpec, /, *, offset: int, dim1: int, dim2: int
) -> Notation:
    matrices, others = _matrices(x.ndim, dim1, dim2)
    rows = others or "1" * (y.ndim == 2)  # a lone matrix takes a row too
    return moving(
        f"{matrices},{rows}K->{matrices}",
        sizes={"K": _diagonal_length(x.shape[dim1], x.shape[dim2], offset)},
        whole="MN",
        linear="0+1",
    )


@rule("FillDiagonalTensorGradInferSpmd")
def fill_diagonal_tensor_grad(
    out_grad: TensorSpec, /, *, dim1: int, dim2: int
) -> Notation:
    matrices, others = _matrices(out_grad.ndim, dim1, dim2)
    return moving(f"{matrices},{others}K->{matrices}", whole="MN", linear="0+1")


def _matrices(ndim: int, rows: int, columns: int) -> tuple[str, str]:
    """A term with M for the rows and N for the columns, and its other letters."""
    named = {dimension(rows, ndim): "M", dimension(columns, ndim): "N"}
    if len(named) < 2:
        raise SpmdError(f"the axes {rows} and {columns} are the same dimension")
    term = "".join([named.get(i, dim) for i, dim in enumerate(letters(ndim))])
    return term, term.replace("M", "").replace("N", "")


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    if rows < 0 or columns < 0:
        return -1
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
