"""Ops that write at given positions. An index is global, so what it indexes stays whole.

Where updates add to ``x``, they may be shared out. ``x`` is then an addend, and counts once.
"""

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.terms import KINDS, along, check_choice, check_rank, listed, stretched

from ._indices import addressed, aligned, picking

# For each way of combining: what the op is linear in, the reductions that then pass, and
# the one that is left pending when the updates are shared out.
_COMBINING: dict[str, tuple[str, Sequence[str], str | None]] = {
    "assign": ("x+values", KINDS, None),
    "add": ("x+values", ["sum", "avg"], "sum"),
    "mean": ("x+values", ["sum", "avg"], None),
    "mul": ("x", ["sum", "avg"], None),
    "multiply": ("x", ["sum", "avg"], None),
    "amax": ("x+values", ["max"], "max"),
    "amin": ("x+values", ["min"], "min"),
}


@rule("ScatterInferSpmd")
def scatter(
    x: TensorSpec, index: TensorSpec, updates: TensorSpec, /, *, overwrite: bool
) -> Notation:
    """Even to add, the kernel first clears the rows named, so each device needs them all."""
    dims = along(x.ndim, 0, "K")
    indices, picked = picking(index)
    _check_enough("updates", updates.shape, index.shape[:1])
    return notation(
        {"x": dims, "index": indices, "updates": "_" * len(picked) + dims[1:]},
        [dims],
        whole="K",
        linear="x+updates",
        kinds=KINDS if overwrite else ["sum", "avg"],
    )


@rule("ScatterGradInferSpmd")
def scatter_grad(
    index: TensorSpec, updates: TensorSpec, out_grad: TensorSpec, /
) -> Notation:
    return scatter(out_grad, index, updates, overwrite=False)


@rule("ScatterNdAddInferSpmd")
def scatter_nd_add(
    x: TensorSpec, index: TensorSpec, updates: TensorSpec, /
) -> Notation:
    dims, indices, picked = addressed(x, index)
    return notation(
        {"x": dims, "index": indices, "updates": picked},
        [dims],
        whole=dims[: index.shape[-1]],
        reduce={indices[:-1]: "sum"},
        linear="x+updates",
    )


@rule("ScatterNdAddGradInferSpmd")
def scatter_nd_add_grad(
    index: TensorSpec, updates: TensorSpec, out_grad: TensorSpec, /
) -> Notation:
    return scatter_nd_add(out_grad, index, updates)


@rule("IndexAddInferSpmd")
def index_add(
    x: TensorSpec, index: TensorSpec, add_value: TensorSpec, /, *, axis: int
) -> Notation:
    dims = along(x.ndim, axis, "K")
    inputs = {"x": dims, "index": "I", "value": along(x.ndim, axis, "I")}
    return notation(inputs, [dims], whole="K", reduce={"I": "sum"}, linear="x+value")


@rule("IndexAddGradInferSpmd")
def index_add_grad(
    index: TensorSpec, add_value: TensorSpec, out_grad: TensorSpec, /, *, axis: int
) -> Notation:
    return index_add(out_grad, index, add_value, axis=axis)


@rule("PutAlongAxisInferSpmd")
def put_along_axis(
    x: TensorSpec,
    indices: TensorSpec,
    values: TensorSpec,
    /,
    *,
    axis: int,
    reduce: str,
    include_self: bool,
) -> Notation:
    """Of values larger than the indices, only a corner is read."""
    check_choice("reduce", reduce, _COMBINING)
    check_rank("values", values, x.ndim)
    dims, picked, common = aligned(x, indices, axis)
    _check_enough("values", values.shape, indices.shape)
    sizes = zip(picked, indices.shape, values.shape)
    read = [dim if count == size >= 0 else "_" for dim, count, size in sizes]
    linear, kinds, pending = _COMBINING[reduce]
    return notation(
        [dims, picked, read],
        [dims],
        shard=[dim for dim in common if dim in read],
        reduce={"I": pending} if pending and include_self and "I" in read else {},
        linear=linear if include_self or linear != "x" else "",
        kinds=kinds,
    )


@rule("PutAlongAxisGradInferSpmd")
def put_along_axis_grad(
    x: TensorSpec,
    indices: TensorSpec,
    values: TensorSpec,
    /,
    *,
    axis: int,
    reduce: str,
    include_self: bool,
) -> Notation:
    """A product's gradient divides ``out`` by ``x``, so it is not taken as linear in ``x``."""
    with_x = include_self and not reduce.startswith("mul")
    return put_along_axis(
        x, indices, values, axis=axis, reduce=reduce, include_self=with_x
    )


@rule(
    "IndexPutInferSpmd",
    "IndexPutGradInferSpmd",
    declines="Any index may be a mask, so neither it nor what it would cover is split.",
)
def index_put(
    x: TensorSpec,
    indices: Sequence[TensorSpec],
    value: TensorSpec,
    /,
    *,
    accumulate: bool,
) -> Notation:
    """A spec has no dtype, so an index shaped like a part of ``x`` may be a mask of it."""
    if len(indices) > x.ndim:
        raise SpmdError(f"x has rank {x.ndim}, too low for {len(indices)} indices")
    dims = letters(x.ndim)
    rest = dims[_covered(x.shape, indices) :]
    values = stretched(value, "_" * value.ndim + rest)
    return notation(
        [dims, listed("_" * index.ndim for index in indices), values],
        [dims],
        shard=rest,
        linear="x+value",
        kinds=["sum", "avg"] if accumulate else KINDS,
    )


def _check_enough(name: str, shape: Sequence[int], counts: Sequence[int]) -> None:
    """The kernels read a value for each index, and do not broadcast."""
    for i, (size, count) in enumerate(zip(shape, counts)):
        if 0 <= size < count:
            raise SpmdError(
                f"dimension {i} of {name} has size {size}, less than {count}"
            )


def _covered(shape: Sequence[int], indices: Sequence[TensorSpec]) -> int:
    """The most leading dimensions that the indices can address."""
    ends = {0}
    for index in indices:
        as_mask = {
            end + index.ndim
            for end in ends
            if all(n == m or -1 in (n, m) for n, m in zip(index.shape, shape[end:]))
        }
        ends = {end for end in as_mask | {e + 1 for e in ends} if end <= len(shape)}
    return max(ends)
