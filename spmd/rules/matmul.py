"""Matrix products.

Some kernels hand an empty operand straight to BLAS, which leaves the result unwritten. Their
factors are ``nonempty``.
"""

from collections.abc import Sequence
from itertools import zip_longest

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import check_choice, listed, stretched


@rule("MatmulInferSpmd", "MatmulGradInferSpmd")
def matmul(
    x: TensorSpec,
    y: TensorSpec,
    /,
    *,
    transpose_x: bool = False,
    transpose_y: bool = False,
) -> Notation:
    left = "k" if x.ndim == 1 else "...km" if transpose_x else "...mk"
    right = "k" if y.ndim == 1 else "...nk" if transpose_y else "...kn"
    out = "..." + ("m" if x.ndim > 1 else "") + ("n" if y.ndim > 1 else "")
    return notation([left, right], [out], reduce={"k": "sum"}, linear="x*y")


@rule("BmmInferSpmd", "BmmGradInferSpmd")
def bmm(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("bmk,bkn->bmn", reduce={"k": "sum"}, nonempty="k", linear="x*y")


@rule("MvInferSpmd", "MvGradInferSpmd")
def mv(x: TensorSpec, vec: TensorSpec, /) -> Notation:
    return notation("mk,k->m", reduce={"k": "sum"}, linear="x*vec")


@rule("DotInferSpmd", "DotGradInferSpmd")
def dot(x: TensorSpec, y: TensorSpec, /) -> Notation:
    text = "k,k->" if x.ndim < 2 else "bk,bk->b"
    return notation(text, reduce={"k": "sum"}, linear="x*y")


@rule("AddmmInferSpmd", "AddmmGradInferSpmd")
def addmm(input: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    inputs = [stretched(input, "mn"), "mk", "kn"]
    return notation(inputs, ["mn"], reduce={"k": "sum"}, linear="input+x*y")


@rule("MultiDotInferSpmd", "MultiDotGradInferSpmd")
def multi_dot(x: Sequence[TensorSpec], /) -> Notation:
    if len(x) < 2:
        raise SpmdError(f"x needs two tensors or more, not {len(x)}")
    inner = letters(len(x) - 1)
    first = "M" if x[0].ndim > 1 else ""
    last = "N" if x[-1].ndim > 1 else ""
    terms = [row + column for row, column in zip([first, *inner], [*inner, last])]
    return notation(
        [listed(terms)],
        [first + last],
        reduce={inner: "sum"},
        linear="*".join(f"x.{i}" for i in range(len(x))),
    )


@rule("BilinearInferSpmd", "BilinearGradInferSpmd")
def bilinear(
    x: TensorSpec, y: TensorSpec, weight: TensorSpec, bias: TensorSpec | None, /
) -> Notation:
    text, linear = "bi,bj,nij,1n->bn", "x*y*weight+bias"
    return notation(text, reduce={"ij": "sum"}, nonempty="ij", linear=linear)


@rule("KronInferSpmd", "KronGradInferSpmd")
def kron(x: TensorSpec, y: TensorSpec, /) -> Notation:
    major, minor = letters(x.ndim), letters(y.ndim, x.ndim)
    pairs = zip_longest(reversed(major), reversed(minor), fillvalue="")
    out = [f"({a}{b})" for a, b in pairs][::-1]
    return notation([major, minor], [out], linear="x*y")


@rule("LinearV2InferSpmd", "LinearV2GradInferSpmd")
def linear_v2(
    input: TensorSpec,
    weight: TensorSpec,
    bias: TensorSpec,
    /,
    *,
    transpose_weight: bool = False,
) -> Notation:
    inputs = ["...k", "nk" if transpose_weight else "kn", stretched(bias, "n")]
    return notation(
        inputs, ["...n"], reduce={"k": "sum"}, nonempty="k", linear="input*weight+bias"
    )


def _gemm_terms(
    trans_x: bool, trans_y: bool, activation: str
) -> tuple[dict[str, str], dict[str, str | None]]:
    """``reserve_space`` holds what went into the activation."""
    check_choice("activation", activation, ("none", "relu", "gelu"))
    x, y = "...km" if trans_x else "...mk", "nk" if trans_y else "kn"
    saved = None if activation == "none" else "...mn"
    return {"x": x, "y": y, "bias": "n"}, {"out": "...mn", "reserve_space": saved}


@rule("FusedGemmEpilogueInferSpmd")
def fused_gemm_epilogue(
    x: TensorSpec,
    y: TensorSpec,
    bias: TensorSpec,
    /,
    *,
    trans_x: bool,
    trans_y: bool,
    activation: str = "none",
) -> Notation:
    terms = _gemm_terms(trans_x, trans_y, activation)
    if activation != "none":
        return notation(*terms)
    return notation(*terms, reduce={"k": "sum"}, linear="x*y+bias")


@rule("FusedGemmEpilogueGradInferSpmd")
def fused_gemm_epilogue_grad(
    *, trans_x: bool, trans_y: bool, activation: str
) -> Notation:
    """Given the activation's input, what is left is the gradient of a linear layer."""
    terms = _gemm_terms(trans_x, trans_y, activation)
    return notation(
        *terms, reduce={"k": "sum"}, linear="x*y+bias", constant=["reserve_space"]
    )


@rule(
    "FusedLinearParamGradAddInferSpmd",
    declines="With a bias, a partial x would leave only one of the outputs partial.",
)
def fused_linear_param_grad_add(
    x: TensorSpec,
    dout: TensorSpec,
    dweight: TensorSpec | None,
    dbias: TensorSpec | None,
    /,
    *,
    has_bias: bool = True,
) -> Notation:
    """The kernel adds ``x.T @ dout`` to dweight, and the sum of dout's rows to dbias."""
    rows = letters(max(x.ndim - 1, 1))
    return notation(
        [rows + "K", rows + "N", "KN", "N"],
        ["KN", "N" if has_bias else None],
        reduce={rows: "sum"},
        free="K",
        linear="dout+dweight+dbias" if has_bias else "x*dout+dweight",
    )
