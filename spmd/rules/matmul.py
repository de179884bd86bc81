"""Matrix products.

Some kernels hand an empty operand straight to BLAS, which leaves the result unwritten. Their
factors are ``nonempty``.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule

from ._checks import check_choice
from ._terms import stretched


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
    out = "..." + "m" * (x.ndim > 1) + "n" * (y.ndim > 1)
    return notation(f"{left},{right}->{out}", reduce={"k": "sum"}, linear="0*1")


@rule("BmmInferSpmd", "BmmGradInferSpmd")
def bmm(x: TensorSpec, y: TensorSpec, /) -> Notation:
    return notation("bmk,bkn->bmn", reduce={"k": "sum"}, nonempty="k", linear="0*1")


@rule("MvInferSpmd", "MvGradInferSpmd")
def mv(x: TensorSpec, vec: TensorSpec, /) -> Notation:
    return notation("mk,k->m", reduce={"k": "sum"}, linear="0*1")


@rule("DotInferSpmd", "DotGradInferSpmd")
def dot(x: TensorSpec, y: TensorSpec, /) -> Notation:
    text = "k,k->" if x.ndim < 2 else "bk,bk->b"
    return notation(text, reduce={"k": "sum"}, linear="0*1")


@rule("AddmmInferSpmd", "AddmmGradInferSpmd")
def addmm(input: TensorSpec, x: TensorSpec, y: TensorSpec, /) -> Notation:
    text = f"{stretched(input, 'mn')},mk,kn->mn"
    return notation(text, reduce={"k": "sum"}, linear="0+1*2")


@rule("MultiDotInferSpmd", "MultiDotGradInferSpmd")
def multi_dot(x: Sequence[TensorSpec], /) -> Notation:
    if len(x) < 2:
        raise SpmdError(f"x needs two tensors or more, not {len(x)}")
    inner = letters(len(x) - 1)
    first, last = "M" * (x[0].ndim > 1), "N" * (x[-1].ndim > 1)
    terms = [row + column for row, column in zip([first, *inner], [*inner, last])]
    return notation(
        f"[{','.join(terms)}]->{first}{last}",
        reduce={inner: "sum"},
        linear="*".join(f"0.{i}" for i in range(len(x))),
    )


@rule("BilinearInferSpmd", "BilinearGradInferSpmd")
def bilinear(*tensors: TensorSpec | None) -> Notation:
    return notation(
        "bi,bj,nij,1n->bn", reduce={"ij": "sum"}, nonempty="ij", linear="0*1*2+3"
    )


@rule("KronInferSpmd", "KronGradInferSpmd")
def kron(x: TensorSpec, y: TensorSpec, /) -> Notation:
    major, minor = letters(x.ndim), letters(y.ndim, x.ndim)
    pairs = zip_longest(reversed(major), reversed(minor), fillvalue="")
    out = "".join(reversed([f"({a}{b})" for a, b in pairs]))
    return notation(f"{major},{minor}->{out}", linear="0*1")


@rule("LinearV2InferSpmd", "LinearV2GradInferSpmd")
def linear_v2(
    input: TensorSpec,
    weight: TensorSpec,
    bias: TensorSpec,
    /,
    *,
    transpose_weight: bool = False,
) -> Notation:
    text = f"...k,{'nk' if transpose_weight else 'kn'},{stretched(bias, 'n')}->...n"
    return notation(text, reduce={"k": "sum"}, nonempty="k", linear="0*1+2")


def _gemm_text(trans_x: bool, trans_y: bool, activation: str) -> str:
    """``reserve_space`` holds what went into the activation."""
    check_choice("activation", activation, ("none", "relu", "gelu"))
    left, right = "...km" if trans_x else "...mk", "nk" if trans_y else "kn"
    return f"{left},{right},n->...mn,{'-' if activation == 'none' else '...mn'}"


@rule("FusedGemmEpilogueInferSpmd")
def fused_gemm_epilogue(
    *tensors: TensorSpec, trans_x: bool, trans_y: bool, activation: str = "none"
) -> Notation:
    text = _gemm_text(trans_x, trans_y, activation)
    if activation != "none":
        return notation(text)
    return notation(text, reduce={"k": "sum"}, linear="0*1+2")


@rule("FusedGemmEpilogueGradInferSpmd")
def fused_gemm_epilogue_grad(
    *, trans_x: bool, trans_y: bool, activation: str
) -> Notation:
    """Given the activation's input, what is left is the gradient of a linear layer."""
    text = _gemm_text(trans_x, trans_y, activation)
    return notation(text, reduce={"k": "sum"}, linear="0*1+2", constant=[1])


@rule("FusedLinearParamGradAddInferSpmd")
def fused_linear_param_grad_add(
    x: TensorSpec, /, *others: TensorSpec | None, has_bias: bool = True
) -> Notation:
    """Adds ``x.T @ dout`` to dweight, and the sum of dout's rows to dbias.

    Declines a pending x when there is a bias: it would leave only one output pending.
    """
    rows = letters(max(x.ndim - 1, 1))
    return notation(
        f"{rows}K,{rows}N,KN,N->KN,{'N' if has_bias else '-'}",
        reduce={rows: "sum"},
        free="K",
        linear="1+2+3" if has_bias else "0*1+2",
    )
