"""Ops that tell a matrix's elements apart by their diagonal."""

from spmd import Notation, SpmdError, TensorSpec, normalize_axis, notation, rule
from spmd.terms import KINDS, along, check_rank


@rule("TriuInferSpmd", "TriuGradInferSpmd")
def triangle(x: TensorSpec, /, *, diagonal: int) -> Notation:
    """A block of the matrix sees the same diagonal at another offset."""
    return notation(
        "...MN->...MN",
        whole=[dim for dim, size in zip("MN", x.shape[-2:]) if size < 0],
        linear="x",
        kinds=KINDS,
        local=lambda piece: {
            "diagonal": diagonal + piece.start("M") - piece.start("N")
        },
    )


@rule("DiagEmbedInferSpmd")
def diag_embed(x: TensorSpec, /, *, offset: int, dim1: int, dim2: int) -> Notation:
    check_rank("x", x, lowest=1)
    matrices, others = _matrices(x.ndim + 1, dim1, dim2)
    sizes = dict.fromkeys("MN", -1 if x.shape[-1] < 0 else x.shape[-1] + abs(offset))
    return notation([others + "K"], [matrices], sizes=sizes, linear="x", kinds=KINDS)


@rule("DiagonalInferSpmd", "DiagonalGradInferSpmd")
def diagonal(x: TensorSpec, /, *, offset: int, axis1: int, axis2: int) -> Notation:
    matrices, others = _matrices(x.ndim, axis1, axis2)
    sizes = {"K": _diagonal_length(x.shape[axis1], x.shape[axis2], offset)}
    return notation([matrices], [others + "K"], sizes=sizes, linear="x", kinds=KINDS)


@rule("FillDiagonalTensorInferSpmd")
def fill_diagonal_tensor(
    x: TensorSpec, y: TensorSpec, /, *, offset: int, dim1: int, dim2: int
) -> Notation:
    matrices, others = _matrices(x.ndim, dim1, dim2)
    rows = others or ("1" if y.ndim == 2 else "")  # a lone matrix takes a row too
    length = _diagonal_length(x.shape[dim1], x.shape[dim2], offset)
    return _filling(matrices, rows, {"K": length})


@rule("FillDiagonalTensorGradInferSpmd")
def fill_diagonal_tensor_grad(
    out_grad: TensorSpec, /, *, dim1: int, dim2: int
) -> Notation:
    return _filling(*_matrices(out_grad.ndim, dim1, dim2), {})


def _filling(matrices: str, rows: str, sizes: dict[str, int]) -> Notation:
    inputs = {"x": matrices, "y": rows + "K"}
    return notation(
        inputs, [matrices], sizes=sizes, whole="MN", linear="x+y", kinds=KINDS
    )


def _matrices(ndim: int, rows: int, columns: int) -> tuple[str, str]:
    """A term with M for the rows and N for the columns, and its other letters."""
    term, column = along(ndim, rows, "M"), normalize_axis(columns, ndim)
    if term[column] == "M":
        raise SpmdError(f"the axes {rows} and {columns} are the same dimension")
    term = term.replace(term[column], "N")
    return term, term.replace("M", "").replace("N", "")


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    if rows < 0 or columns < 0:
        return -1
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
