"""Ops that write at given positions. An index is global, so what it indexes stays whole.

Where updates add to ``x``, they may be shared out. ``x`` is then an addend, and counts once.
"""

from __future__ import annotations

from collections.abc import Sequence

from spmd import Notation, SpmdError, TensorSpec, letters, notation, rule
from spmd.core.spec import KINDS, LINEAR_KINDS

from ._checks import check_choice, check_rank
from ._indices import addressed, aligned, listed
from ._moving import around
from ._terms import stretched, whole_term

# For each way of combining: what the op is linear in, the reductions that then pass, and
# the one that is left pending when the updates are shared out.
_COMBINING: dict[str, tuple[str, Sequence[str], str | None]] = {
    "assign": ("0+2", KINDS, None),
    "add": ("0+2", LINEAR_KINDS, "sum"),
    "mean": ("0+2", LINEAR_KINDS, None),
    "mul": ("0", LINEAR_KINDS, None),
    "multiply": ("0", LINEAR_KINDS, None),
    "amax": ("0+2", ["max"], "max"),
    "amin": ("0+2", ["min"], "min"),
}


@rule("ScatterInferSpmd")
def scatter(
    x: TensorSpec, index: TensorSpec, updates: TensorSpec, /, *, overwrite: bool
) -> Notation:
    """Even when it adds, it first clears the rows named: each device must know them all."""
    _, rest = around(x.ndim, 0)
    indices, picked = listed(index)
    _check_enough("updates", updates.shape, index.shape[:1])
    return notation(
        f"K{rest},{indices},{'_' * len(picked)}{rest}->K{rest}",
        whole="K",
        linear="0+2",
        kinds=KINDS if overwrite else LINEAR_KINDS,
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
        f"{dims},{indices},{picked}->{dims}",
        whole=dims[: index.shape[-1]],
        reduce={indices[:-1]: "sum"},
        linear="0+2",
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
    before, after = around(x.ndim, axis)
    dims = f"{before}K{after}"
    return notation(
        f"{dims},I,{before}I{after}->{dims}",
        whole="K",
        reduce={"I": "sum"},
        linear="0+2",
    )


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
    read = "".join([dim if count == size >= 0 else "_" for dim, count, size in sizes])
    linear, kinds, pending = _COMBINING[reduce]
    return notation(
        f"{dims},{picked},{read}->{dims}",
        shard="".join([dim for dim in common if dim in read]),
        reduce={"I": pending} if pending and include_self and "I" in read else {},
        linear=linear if include_self or linear != "0" else "",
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


@rule("IndexPutInferSpmd", "IndexPutGradInferSpmd")
def index_put(
    x: TensorSpec,
    indices: Sequence[TensorSpec],
    value: TensorSpec,
    /,
    *,
    accumulate: bool,
) -> Notation:
    """A spec has no dtype, so an index shaped like a part of ``x`` may be a mask of it.

    Declines to split the indices, or what a mask would cover, for that reason.
    """
    if len(indices) > x.ndim:
        raise SpmdError(f"x has rank {x.ndim}, too low for {len(indices)} indices")
    dims = letters(x.ndim)
    rest = dims[_covered(x.shape, indices) :]
    values = stretched(value, whole_term(value) + rest)
    return notation(
        f"{dims},[{','.join(map(whole_term, indices))}],{values}->{dims}",
        shard=rest,
        linear="0+2",
        kinds=LINEAR_KINDS if accumulate else KINDS,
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
