"""Matrix products."""

from __future__ import annotations

from spmd import Notation, TensorSpec, notation, rule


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
