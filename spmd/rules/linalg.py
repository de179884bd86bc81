"""Batched linear algebra: each matrix stays whole, and the batch may be split."""

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import along, check_choice

_FIRST_OF_SIZE_3 = 9  # what cross takes for "no axis"
_LOPSIDED = "The kernel gets a split batch wrong if one operand lacks it."


@rule("SquareMatrixInferSpmd", "SquareMatrixGradInferSpmd")
def square_matrix(x: TensorSpec, /) -> Notation:
    return notation("...nn->...nn")


@rule(
    "MatrixPowerInferSpmd",
    "MatrixPowerGradInferSpmd",
    declines="The kernel needs square matrices, even at powers 0 and 1.",
)
def matrix_power(x: TensorSpec, /, *, n: int) -> Notation:
    return notation(
        "...nn->...nn", linear="x" if n == 1 else "", shape_only=() if n else ["x"]
    )


@rule("DetInferSpmd", "DetGradInferSpmd")
def det(x: TensorSpec, /) -> Notation:
    return notation("...nn->...")


@rule("SlogDetInferSpmd", "SlogDetGradInferSpmd")
def slogdet(x: TensorSpec, /) -> Notation:
    return notation("...nn->2...")


@rule(
    "SolveInferSpmd",
    "SolveGradInferSpmd",
    declines="A split could give the shards of a matrix y the shape of vectors.",
)
def solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """The kernel takes ``y`` for vectors if it has the shape of ``x`` less a dimension."""
    if y.ndim == 1:
        return notation("...nn,n->...n", linear="y")
    whole = ""
    if y.ndim == x.ndim - 1 and x.ndim > 2:
        n, k = y.shape[-2:]
        fits_as_matrix = n == x.shape[-1] or -1 in (n, x.shape[-1])
        if y.shape == x.shape[:-1] or not fits_as_matrix:
            dims = letters(x.ndim - 2)
            return notation([dims + "NN", dims + "N"], [dims + "N"], linear="y")
        if -1 in (n, k):
            whole = "...k"
        elif k >= n:
            whole = "..." if k == n else "k"
    return notation("...nn,...nk->...nk", whole=whole, linear="y")


@rule("TriangularSolveInferSpmd")
def triangular_solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nn,...nk->...nk", linear="y")


@rule("TriangularSolveGradInferSpmd", declines=_LOPSIDED)
def triangular_solve_grad(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nn,...nk->...nk", whole=_lopsided_batch(x, y), linear="y")


@rule("CholeskySolveInferSpmd")
def cholesky_solve(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nk,...nn->...nk", linear="x")


@rule("CholeskySolveGradInferSpmd", declines=_LOPSIDED)
def cholesky_solve_grad(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("...nk,...nn->...nk", whole=_lopsided_batch(x, y), linear="x")


@rule("QrInferSpmd", "QrGradInferSpmd")
def qr(x: TensorSpec, /, *, mode: str) -> Notation:
    check_choice("mode", mode, ("reduced", "complete", "r"))
    if mode == "complete":
        return notation("...mn->...mm,...mn", shard="...")
    return notation(
        {"x": "...mn"},
        {"q": "0" if mode == "r" else "...mk", "r": "...kn"},
        sizes=_shorter_side(x),
        shard="...",
        constant=["q"] if mode == "r" else (),
    )


@rule("SvdInferSpmd")
def svd(x: TensorSpec, /, *, full_matrices: bool) -> Notation:
    u, vh = ("...mm", "...nn") if full_matrices else ("...mk", "...kn")
    return notation(["...mn"], [u, "...k", vh], sizes=_shorter_side(x))


@rule("SvdGradInferSpmd")
def svd_grad(
    x: TensorSpec, /, *others: TensorSpec | None, full_matrices: bool
) -> Notation:
    if not any(others[-3:]):
        raise SpmdError("it needs at least one of u_grad, vh_grad and s_grad")
    return svd(x, full_matrices=full_matrices)


@rule("EighInferSpmd", "EighGradInferSpmd")
def eigh(x: TensorSpec, /, *, is_test: bool = False) -> Notation:
    return notation(["...nn"], ["...n", None if is_test else "...nn"])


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
    outputs = {"p": batch + "MM", "l": batch + "MK", "u": batch + "KN"}
    empty = [] if unpack_pivots else ["p"]
    if not unpack_ludata:
        empty += ["l", "u"]
    return notation(
        [batch + "MN", batch + "K"],
        outputs | dict.fromkeys(empty, "0"),
        sizes={"K": _shorter_side(x)["k"]},
        shard=batch,
        shape_only=() if unpack_ludata else ["x"],
        constant=empty,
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
            return notation([dims, dims], [dims], whole=dims[:end], linear="x*y")
        axis = local["axis"] = possible[0]
    dims = along(x.ndim, axis, "3")
    return notation([dims, dims], [dims], linear="x*y", local=lambda _: local)


def _lopsided_batch(x: TensorSpec, y: TensorSpec) -> str:
    """On a piece with a batch of one, Paddle gets the lower rank's gradient wrong."""
    return "..." if x.ndim != y.ndim else ""


def _shorter_side(x: TensorSpec) -> dict[str, int]:
    """The shorter side of a matrix, as the size of ``k``. It is unknown if a side is."""
    return {"k": min(x.shape[-2:], default=-1)}
