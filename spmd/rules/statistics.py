"""Statistics of a tensor's elements, and comparisons of whole tensors."""

from collections.abc import Sequence

from spmd import Notation, TensorSpec, letters, notation, rule
from spmd.terms import check_ints, reduced


@rule("VarianceInferSpmd", "VarianceGradInferSpmd")
def variance(x: TensorSpec, /, *, axis: Sequence[int], keepdim: bool) -> Notation:
    """Each shard has a mean of its own, so the reduced axes stay whole."""
    dims, out, _ = reduced(x.ndim, axis, keepdim)
    return notation([dims], [out])


@rule(
    "NanSumInferSpmd",
    "NanSumGradInferSpmd",
    declines="A NaN in one share of a partial sum would drop just that share.",
)
def nansum(
    x: TensorSpec,
    /,
    *,
    axis: Sequence[int],
    keepdim: bool,
    dtype: str | None = None,
    reduce_all: bool = False,
) -> Notation:
    dims, out, gone = reduced(x.ndim, () if reduce_all else axis, keepdim)
    return notation([dims], [out], reduce={gone: "any" if dtype == "bool" else "sum"})


@rule("ExtremeWithIndexInferSpmd", "ExtremeWithIndexGradInferSpmd")
def extreme_with_index(
    x: TensorSpec, /, *, dim: int, keepdim: bool, flatten: bool = False
) -> Notation:
    """An index counts along the whole axis."""
    dims, out, _ = reduced(x.ndim, () if flatten else [dim], keepdim)
    return notation([dims], [out, out])


@rule("AllCloseInferSpmd")
def allclose(x: TensorSpec, y: TensorSpec, /) -> Notation:
    dims = letters(x.ndim)
    return notation([dims, dims], [""], reduce={dims: "all"})


@rule("EqualAllInferSpmd")
def equal_all(x: TensorSpec, y: TensorSpec, /) -> Notation:
    """Tensors of two shapes are simply unequal."""
    sizes = zip(x.shape, y.shape)
    if x.ndim == y.ndim and all(n == m or -1 in (n, m) for n, m in sizes):
        return allclose(x, y)
    return notation(["_" * x.ndim, "_" * y.ndim], [""], shape_only=["x", "y"])


@rule("HistogramInferSpmd")
def histogram(
    x: TensorSpec,
    weight: TensorSpec | None,
    /,
    *,
    bins: int,
    min: float,
    max: float,
    density: bool,
) -> Notation:
    """Counts add up if all devices have the same bins. With no range, each takes its own."""
    check_ints("bins", bins, lowest=1)
    dims = letters(x.ndim)
    adds_up = min != max and not density
    return notation(
        [dims, dims],
        ["B"],
        sizes={"B": bins},
        reduce={dims: "sum"} if adds_up else None,
        linear="" if density else "weight",
    )


@rule("NumberCountInferSpmd")
def number_count(numbers: TensorSpec, /, *, upper_range: int) -> Notation:
    check_ints("upper_range", upper_range, lowest=1)
    return notation("...->B", sizes={"B": upper_range}, reduce={"...": "sum"})
