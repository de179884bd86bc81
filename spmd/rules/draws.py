"""Ops that draw random numbers."""

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import check_choice, check_ints, check_rank


@rule("RandomUnaryInferSpmd")
def draw(parameter: TensorSpec, /) -> Notation:
    """Each element is the parameter of a distribution, from which one number is drawn."""
    return notation("...->...", random="...")


@rule("BinomialInferSpmd")
def binomial(count: TensorSpec, prob: TensorSpec, /) -> Notation:
    dims = letters(count.ndim)
    return notation([dims, dims], [dims], random=dims)


@rule(
    "RandomFillInferSpmd", declines="A pending sum is settled, as x may be overwritten."
)
def fill(x: TensorSpec, /, *, seed: int = 0) -> Notation:
    """With a ``seed`` of its own, the kernel would fill every shard alike."""
    whole = "..." if seed else ""
    return notation(
        "...->...", whole=whole, shape_only=["x"], mutates=["x"], random="..."
    )


@rule("UniformFillInferSpmd")
def uniform_fill(x: TensorSpec, /, *, diag_num: int, seed: int) -> Notation:
    """The ``diag_num`` fixed elements go by their place in the whole tensor."""
    whole = "..." if diag_num or seed else ""
    return notation("...->...", whole=whole, shape_only=["x"], random="...")


@rule("DirichletInferSpmd")
def dirichlet(alpha: TensorSpec, /) -> Notation:
    return notation("...k->...k", whole="k", random="...")


@rule("RReluInferSpmd", "RReluGradInferSpmd")
def rrelu(x: TensorSpec, /) -> Notation:
    return notation("...->...,...", random="...")


@rule("MultinomialInferSpmd")
def multinomial(x: TensorSpec, /, *, num_samples: int) -> Notation:
    check_rank("x", x, 1, 2)
    check_ints("num_samples", num_samples, lowest=1)
    rows = letters(x.ndim - 1)
    return notation([rows + "V"], [rows + "N"], sizes={"N": num_samples}, random=rows)


@rule("TopPSamplingInferSpmd")
def top_p_sampling(
    x: TensorSpec,
    ps: TensorSpec,
    threshold: TensorSpec | None,
    seeds: TensorSpec | None,
    /,
    *,
    k: int,
    mode: str,
) -> Notation:
    """All but ``x`` hold one number per row, as a vector or as a column."""
    check_choice("mode", mode, ("truncated", "non-truncated"))
    per_row = [t and "b" + "1" * (t.ndim - 1) for t in (ps, threshold, seeds)]
    best = "bk" if k > 0 else None
    return notation(
        ["bv", *per_row],
        ["b1", "b1", best, best],
        sizes={"k": k} if best else {},
        random="b",
    )
