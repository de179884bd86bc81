"""Fold the shards' outputs with JAX's collectives, and keep masked shards' NaNs out."""

from __future__ import annotations

import functools
import math
import operator
import types
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ..core.errors import RuleError
from ..engine import Merge, fold
from ..sharding.plan import Plan
from .arrays import AxisNames, is_inexact
from .derivatives import ArrayFunction, without_nan_gradients
from .internals import reads_first_argument, weakly_typed
from .jaxprs import record
from .outer_map import retyped, varying_axes
from .traced_call import TracedCall

_AVERAGES = "avg by", "avg by exp"


class MappedGroup:
    """The engine's ``DeviceGroup``, inside a ``shard_map`` that checks where values vary."""

    def __init__(self, axes: AxisNames, size: int) -> None:
        self._axes = axes
        self.count = lax.axis_size(axes)
        self.start = weakly_typed(lax.axis_index(axes) * (size // self.count))
        self.xp = types.SimpleNamespace(**vars(jnp) | {"where": self._where})

    def sum(self, array: Any) -> Any:
        return lax.psum(array, self._axes)

    def extreme(self, array: Any, kind: str) -> Any:
        reduce: Any = lax.pmax if kind == "max" else lax.pmin
        return reduce(lax.stop_gradient(array), self._axes)

    def concatenate(self, array: Any, dim: int) -> Any:
        dim %= array.ndim
        return lax.all_gather(array, self._axes, axis=dim, tiled=True, to="invarying")

    def constant(self, array: Any) -> Any:
        return lax.stop_gradient(array)

    def is_inexact(self, array: Any) -> bool:
        return is_inexact(array)

    def widened(self, array: Any) -> Any:
        if array.dtype == bool:
            return array.astype("int32")
        is_narrow = is_inexact(array) and array.dtype.itemsize < 4
        return array.astype("float32") if is_narrow else array

    def cast(self, array: Any, like: Any) -> Any:
        return array.astype(like.dtype)

    def aligned(self, array: Any, alignment: Sequence[int | None]) -> Any:
        return _aligned(array, alignment)

    def argsort(self, array: Any, dim: int, descending: bool) -> Any:
        return jnp.argsort(array, dim, stable=True, descending=descending)

    def take(self, array: Any, indices: Any, dim: int) -> Any:
        return jnp.take_along_axis(array, indices, dim)

    def _where(self, condition: Any, chosen: Any, other: Any) -> Any:
        """Where every weight is zero a fold keeps the kernel's answer, which all devices share."""
        if varying_axes([condition, other]).isdisjoint(self._axes):
            chosen = retyped(chosen, varying_axes([chosen]).difference(self._axes))
        return jnp.where(condition, chosen, other)


def merged(
    op_name: str, plan: Plan, names: AxisNames, outputs: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """The outputs after every merge, and for each max or min, how many shards hold it."""
    found, ties = list(outputs), []
    for merge in plan.exchanges.merges:
        for each in merge.folds:
            if each.source is not None and found[each.source] is None:
                raise RuleError(
                    f"{op_name}: the kernel gives no"
                    f" '{plan.call.output_names[each.source]}', which the merge needs"
                )
        group = MappedGroup(tuple(names[axis] for axis in merge.axes), merge.size)
        found, _, more = fold(merge, found, group)
        ties += more
    return found, ties


def shielded(plan: Plan, kernel: ArrayFunction, operands: Sequence[Any]) -> list[Any]:
    """Run a device's kernel. An element that meets only zero weights gets no NaN for a gradient."""
    weights = {n: zero for m in plan.exchanges.merges for n, zero in _weights(m)}
    if not weights:
        return kernel(*operands)
    call = plan.call

    def run(*arrays: Any) -> list[Any]:
        outputs = kernel(*arrays)
        for number, zero in weights.items():
            if (own := outputs[number]) is not None and zero == -math.inf:
                is_idle = (own == zero) | _is_masked(plan, number, own, arrays)
                outputs[number] = jnp.where(is_idle, zero, own)
        return outputs

    def idle(outputs: Sequence[Any], number: int) -> Any:
        if number >= len(plan.inputs):
            return False
        own, shape = call.input_factors[number], operands[number].shape
        masks = (
            _throughout(outputs[n] == zero, call.output_factors[n], own, shape)
            for n, zero in weights.items()
            if outputs[n] is not None
        )
        return functools.reduce(operator.or_, masks, False)

    return without_nan_gradients(run, idle, operands)


def may_spread_nan(plan: Plan) -> bool:
    """Whether a row could be masked throughout one shard, while other rows use the same inputs.

    That is so for the keys of masked attention. A kernel's NaN for the row would reach their
    gradients, and no device could tell what they should be.
    """
    call = plan.call
    inputs = [set(call.parts(factors)) for factors in call.input_factors]
    for merge in plan.exchanges.merges:
        along = [factors for factors in inputs if merge.factor in factors]
        for each in merge.folds:
            if each.kind in _AVERAGES and each.source is not None:
                rows = set(call.parts(call.output_factors[each.source]))
                lacked = {f for own in inputs for f in rows - own if call.sizes[f] > 1}
                if lacked and (
                    plan.answer.has_local_attrs
                    or len(along) > 2
                    or any(factors & lacked for factors in along)
                ):
                    return True
    return False


def has_gradient(traced: TracedCall, output: int) -> bool:
    """Whether the kernel's backward pass reads the gradient of that output."""

    def pulled(seed: Any, *operands: Any) -> Any:
        def of_floats(floats: dict[int, Any]) -> Any:
            arrays = (floats.get(number, x) for number, x in enumerate(operands))
            return traced.run_whole(*arrays)[output]

        floats = {number: x for number, x in enumerate(operands) if is_inexact(x)}
        weight, pullback = jax.vjp(of_floats, floats)
        return pullback(jnp.full_like(weight, seed))

    try:
        jaxpr = record(pulled, [1.0, *traced.types]).jaxpr
    except Exception:  # noqa: BLE001 (its backward rule refuses that gradient, or all)
        return False
    return reads_first_argument(jaxpr)


def has_nan(plan: Plan, outputs: Sequence[Any]) -> list[Any]:
    """For each output of a weighted merge, whether this device's has a NaN."""
    folds = [f for m in plan.exchanges.merges for f in m.folds if f.kind in _AVERAGES]
    numbers = {n for each in folds for n in (each.output, each.source) if n is not None}
    return [jnp.isnan(outputs[n]).any() for n in numbers if outputs[n] is not None]


def _weights(merge: Merge) -> Iterator[tuple[int, float]]:
    """Each output that weights a fold, and its value for a weight of zero."""
    for each in merge.folds:
        if each.kind == "logsumexp":
            yield each.output, -math.inf
        elif each.kind in _AVERAGES and each.source is not None:
            yield each.source, -math.inf if each.kind == "avg by exp" else 0


def _is_masked(plan: Plan, number: int, weight: Any, arrays: Sequence[Any]) -> Any:
    """A log-sum-exp that subtracts its maximum is NaN for a row that is -inf throughout."""
    factors = plan.call.output_factors[number]
    merged_factors = {merge.factor for merge in plan.exchanges.merges}
    logits = [
        (own, lax.stop_gradient(array))
        for own, array in zip(plan.call.input_factors, arrays)
        if is_inexact(array) and set(factors) <= set(own) and merged_factors & set(own)
    ]
    is_nan = jnp.isnan(weight)

    def masked() -> Any:
        masks = (
            _throughout(x == -math.inf, own, factors, weight.shape) for own, x in logits
        )
        return is_nan & functools.reduce(operator.or_, masks)

    # Most calls have no NaN, and need not read the logits once more.
    return lax.cond(is_nan.any(), masked, lambda: is_nan) if logits else False


def _throughout(
    mask: Any, factors: Sequence[int], other: Sequence[int], shape: Sequence[int]
) -> Any:
    """Where a mask holds along all its dimensions that another array lacks, aligned with that."""
    dims = {factor: dim for dim, factor in enumerate(factors)}
    alignment = [
        (
            dims[factor]
            if factor in dims and mask.shape[dims[factor]] == size != 1
            else None
        )
        for factor, size in zip(other, shape)
    ]
    lacked = tuple(set(range(mask.ndim)).difference(alignment))
    return _aligned(mask.all(lacked, keepdims=True), alignment)


def _aligned(array: Any, alignment: Sequence[int | None]) -> Any:
    kept = [dim % array.ndim for dim in alignment if dim is not None]
    order = kept + [dim for dim in range(array.ndim) if dim not in kept]
    shape = [1 if dim is None else array.shape[dim] for dim in alignment]
    return array.transpose(order).reshape(shape)
