"""More batched linear algebra: each matrix stays whole, and the batch may be split."""

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import check_rank


@rule("SlogDetPairInferSpmd", "SlogDetPairGradInferSpmd")
def slogdet_pair(x: TensorSpec, /) -> Notation:
    return notation("...nn->...,...")


@rule("LuSolveInferSpmd", "LuSolveGradInferSpmd")
def lu_solve(b: TensorSpec, lu: TensorSpec, pivots: TensorSpec, /) -> Notation:
    """The kernel does not broadcast."""
    batch = letters(b.ndim - 2)
    terms = [batch + "NK", batch + "NN", batch + "N"]
    return notation(terms, [batch + "NK"], nonempty=batch + "K", linear="b")


@rule("MatrixRankTolInferSpmd")
def matrix_rank_tol(x: TensorSpec, /, *tolerances: TensorSpec | None) -> Notation:
    """The tolerances broadcast against the batch."""
    return notation(["...mn", *["..."] * len(tolerances)], ["..."], nonempty="...")


@rule(
    "DiagInferSpmd", "DiagGradInferSpmd", declines="Just one side of a matrix is split."
)
def diag(x: TensorSpec, /, *, offset: int, padding_value: float = 0.0) -> Notation:
    """A vector becomes a matrix. A matrix splits by a side that its diagonal runs all along."""
    check_rank("x", x, 1, 2)
    if x.ndim == 1:
        size = x.shape[0] + abs(offset) if x.shape[0] >= 0 else -1
        return notation("_->nn", sizes={"n": size}, linear="" if padding_value else "x")
    rows, columns = x.shape
    length = (
        -1
        if -1 in x.shape
        else max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    )
    if length <= 0 or length not in x.shape:
        return notation("__->n", sizes={"n": length}, linear="x")
    term, sign = ("n_", 1) if length == rows else ("_n", -1)
    return notation(
        [term],
        ["n"],
        nonempty="n",
        linear="x",
        local=lambda piece: {"offset": offset + sign * piece.start("n")},
    )
