"""Batched linear algebra: each matrix stays whole, and the batch may be split."""

from __future__ import annotations

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule

from ._checks import check_choice
from ._terms import along

_FIRST_OF_SIZE_3 = 9  # what cross takes for "no axis"


@rule("SquareMatrixInferSpmd", "SquareMatrixGradInferSpmd")
def square_matrix(x: TensorSpec, /) -> Notation:
    return notation("...nn->...nn")


@rule("MatrixPowerInferSpmd", "MatrixPowerGradInferSpmd")
def matrix_power(x: TensorSpec, /, *, n: int) -> Notation:
    """Declines to cut the matrices at powers 0 and 1: the kernel needs them square."""
    return notation(
        "...nn->...nn", linear="0" if n == 1 else "", shape_only=() if n else [0]
    )


@rule("DetInferSpmd", "DetGradInferSpmd")
def det(x: TensorSpec, /) -> Notation:
    return notation("...nn->...")


@rule("SlogDetInferSpmd", "SlogDetGradInferSpmd")
def slogdet(x: TensorSpec, /) -> Notation:
    return notation("...nn->2...")


@rule("SolveInferSpmd", "SolveGradInferSpmd")
def solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """The kernel takes ``y`` for vectors if it has the shape of ``x`` less a dimension.

    Declines any cut that could give the pieces of a matrix ``y`` that shape.
    """
    if y.ndim == 1:
        return notation("...nn,n->...n", linear="1")
    whole = ""
    if y.ndim == x.ndim - 1 and x.ndim > 2:
        n, k = y.shape[-2:]
        fits_as_matrix = n == x.shape[-1] or -1 in (n, x.shape[-1])
        if y.shape == x.shape[:-1] or not fits_as_matrix:
            dims = letters(x.ndim - 2)
            return notation(f"{dims}NN,{dims}N->{dims}N", linear="1")
        whole = "...k" if -1 in (n, k) else "..." if k == n else "k" * (k > n)
    return notation("...nn,...nk->...nk", whole=whole, linear="1")


@rule("TriangularSolveInferSpmd")
def triangular_solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nn,...nk->...nk", linear="1")


@rule("TriangularSolveGradInferSpmd")
def triangular_solve_grad(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """Declines to split a batch that one operand lacks, which the kernel gets wrong."""
    return notation("...nn,...nk->...nk", whole=_lopsided_batch(x, y), linear="1")


@rule("CholeskySolveInferSpmd")
def cholesky_solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nk,...nn->...nk", linear="0")


@rule("CholeskySolveGradInferSpmd")
def cholesky_solve_grad(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """Declines to split a batch that one operand lacks, which the kernel gets wrong."""
    return notation("...nk,...nn->...nk", whole=_lopsided_batch(x, y), linear="0")


@rule("QrInferSpmd", "QrGradInferSpmd")
def qr(x: TensorSpec, /, *, mode: str) -> Notation:
    outputs = {"reduced": "...mk,...kn", "complete": "...mm,...mn", "r": "0,...kn"}
    check_choice("mode", mode, outputs)
    return notation(
        f"...mn->{outputs[mode]}",
        sizes={} if mode == "complete" else _shorter_side(x),
        shard="...",
        constant=[0] if mode == "r" else (),
    )


@rule("SvdInferSpmd", "SvdGradInferSpmd")
def svd(x: TensorSpec, /, *, full_matrices: bool) -> Notation:
    outputs = "...mm,...k,...nn" if full_matrices else "...mk,...k,...kn"
    return notation(f"...mn->{outputs}", sizes=_shorter_side(x))


@rule("EighInferSpmd", "EighGradInferSpmd")
def eigh(x: TensorSpec, /, *, is_test: bool = False) -> Notation:
    return notation(f"...nn->...n,{'-' if is_test else '...nn'}")


@rule("EigvalsInferSpmd")
def eigvals(x: TensorSpec, /) -> Notation:
    return notation("...nn->...n")


@rule("LuInferSpmd", "LuGradInferSpmd")
def lu(x: TensorSpec, /) -> Notation:
    return notation("...mn->...mn,...k,...", sizes=_shorter_side(x))


@rule("LuUnpackInferSpmd", "LuUnpackGradInferSpmd")
def lu_unpack(
    x: TensorSpec, y: TensorSpec, /, *, unpack_ludata: bool, unpack_pivots: bool
) -> Notation:
    """An output that is not asked for is empty."""
    batch = letters(x.ndim - 2)
    pivots = f"{batch}MM" if unpack_pivots else "0"
    factors = f"{batch}MK,{batch}KN" if unpack_ludata else "0,0"
    return notation(
        f"{batch}MN,{batch}K->{pivots},{factors}",
        sizes={"K": _shorter_side(x)["k"]},
        shard=batch,
        constant=[0] * (not unpack_pivots) + [1, 2] * (not unpack_ludata),
    )


@rule("MatrixRankInferSpmd")
def matrix_rank(x: TensorSpec, /, *, hermitian: bool) -> Notation:
    return notation("...nn->..." if hermitian else "...mn->...")


@rule("CrossInferSpmd", "CrossGradInferSpmd")
def cross(x: TensorSpec, y: TensorSpec, /, *, axis: int) -> Notation:
    """A piece of another axis may have size 3 too, so each device is told the axis."""
    local: dict[str, int] = {}
    dims = letters(x.ndim)
    if axis == _FIRST_OF_SIZE_3:
        end = x.shape.index(3) + 1 if 3 in x.shape else x.ndim
        possible = [i for i in range(end) if x.shape[i] in (3, -1)]
        if not possible:
            raise SpmdError(f"x has no dimension of size 3: its shape is {x.shape}")
        if len(possible) > 1:  # only the kernel will know which
            return notation(f"{dims},{dims}->{dims}", whole=dims[:end], linear="0*1")
        axis = local["axis"] = possible[0]
    dims = along(x.ndim, axis, "3") or "3"
    return notation(f"{dims},{dims}->{dims}", linear="0*1", local=lambda _: local)


def _lopsided_batch(x: TensorSpec, y: TensorSpec) -> str:
    """On a piece with a batch of one, Paddle gets the lower rank's gradient wrong."""
    return "..." if x.ndim != y.ndim else ""


def _shorter_side(x: TensorSpec) -> dict[str, int]:
    """As the size of ``k``; unknown if either side is."""
    return {"k": min(x.shape[-2:], default=-1)}
