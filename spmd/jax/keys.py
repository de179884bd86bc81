"""Give each shard its own random numbers, or refuse a draw that shards would wrongly share."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend.core import Primitive

from ..core.errors import SpmdError
from .arrays import AxisNames, is_key, is_tracer
from .draws import DRAWN, SEEDED, JaxprDraw, KeyFlow
from .jaxprs import Recording, calls_host


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class DrawCuts:
    """How a call that draws is cut: each dimension, its size and its axes, where keys differ."""

    dims: frozenset[tuple[int, int, AxisNames]] = frozenset()

    def is_alike(self, other: DrawCuts) -> bool:
        """Whether each shard has the same elements and the same key in both calls."""
        shared, every = self.dims & other.dims, self.dims | other.dims
        return {n for _, _, axes in shared for n in axes} == {
            n for _, _, axes in every for n in axes
        }


def replay_with_own_keys(
    op_name: str,
    kernel: Recording,
    flow: KeyFlow,
    operands: Sequence[Any],
    axes: AxisNames,
    cuts: Sequence[tuple[str, Collection[str]]],
) -> list[Any]:
    """Run the kernel with this shard's index along ``axes`` folded into its keys.

    ``cuts`` has, for each output of the jaxpr, a name and the axes along which it may differ.
    """
    folded = flow.sources | {SEEDED}
    for draw in flow.draws:
        if folded.isdisjoint(draw.key) and not draw.key.issuperset(axes):
            raise SpmdError(
                f"{op_name}: the kernel draws from a key that it makes or captures inside a"
                " jit, a loop or another call, so shards would get the same numbers."
                " Pass it a key from jax.random.key as an argument"
            )
    values = [*kernel.captured, *operands]
    for number in flow.sources:
        # Where a key is sharded, as with one for each row, the shards' keys differ already.
        along = tuple(axis for axis in axes if axis not in flow.axes[number])
        values[number] = _folded(values[number], along)
    equations = [
        (
            e.replace(primitive=_FoldedSeed(e.primitive, axes))
            if e.primitive.name == "random_seed"
            else e
        )
        for e in kernel.jaxpr.eqns
    ]
    count = len(kernel.captured)
    jaxpr = kernel.jaxpr.replace(eqns=equations)
    outputs = jax.core.eval_jaxpr(jaxpr, values[:count], *values[count:])

    # An output such as the next key is the same on all shards, so it comes from the given key.
    shared = [
        number
        for number, (labels, (_, own)) in enumerate(zip(flow.outputs, cuts))
        if not folded.isdisjoint(labels) and not set(axes).issubset(own)
    ]
    for number in shared:
        if DRAWN in flow.outputs[number] or calls_host(kernel.jaxpr):
            raise SpmdError(
                f"{op_name}: '{cuts[number][0]}' depends on each shard's own draws, but the"
                " rule says that shards share it. Name in random= only factors that it has"
            )
    if shared:
        unfolded = jax.core.eval_jaxpr(kernel.jaxpr, kernel.captured, *operands)
        for number in shared:
            outputs[number] = unfolded[number]
    return outputs


def refuse_shared_draws(
    op_name: str,
    draws: Sequence[JaxprDraw],
    whole: Callable[[], Sequence[JaxprDraw]],
    active: AxisNames,
) -> bool:
    """Refuse undeclared draws, unless each is one device's or has keys that no shards share.

    ``whole`` gives the draws on the whole arrays. Returns whether all are one device's.
    """
    if all(draw.key.issuperset(active) for draw in draws):
        return False

    def is_one_devices(draw: JaxprDraw, other: JaxprDraw) -> bool:
        shards = math.prod(lax.axis_size(axis) for axis in active if axis in draw.key)
        return draw.shape == other.shape and other.keys <= draw.keys * shards

    others = whole()
    same = list(map(is_one_devices, draws, others))
    if len(draws) != len(others) or not all(
        is_same or draw.key.issuperset(active) for draw, is_same in zip(draws, same)
    ):
        raise SpmdError(
            f"{op_name}: the kernel draws random numbers for its shard, and every shard would"
            " get the same ones. State random= in the notation, with the factors that it"
            " draws along"
        )
    return all(same)


def refuse_host_draws(
    op_name: str, kernel: Recording, again: Callable[[], Recording]
) -> None:
    """numpy's draws are constants of the one program that all devices run."""

    def constants(recording: Recording) -> list[Any]:
        concrete = (x for x in recording.captured if not is_tracer(x))
        return [x for x in concrete if x.size > 1 and not is_key(x)]

    def is_same(one: Any, other: Any) -> bool:
        return one is other or np.asarray(one).tobytes() == np.asarray(other).tobytes()

    first = constants(kernel)
    if first and not all(map(is_same, first, constants(again()))):
        raise SpmdError(
            f"{op_name}: the kernel makes an array that is new at each trace, as numpy's random"
            " numbers are, and every shard would get the same one. Draw with jax.random,"
            " from a key that is an argument"
        )


def _folded(keys: Any, axes: AxisNames) -> Any:
    if not axes:
        return keys
    if not is_key(keys):
        return jax.random.key_data(_folded(jax.random.wrap_key_data(keys), axes))
    fold: Any = jax.random.fold_in
    for _ in keys.shape:
        fold = jax.vmap(fold, (0, None))
    return fold(keys, lax.axis_index(axes))


class _FoldedSeed(Primitive):
    """Stands in a jaxpr for the primitive that makes a key of an integer."""

    def __init__(self, seed: Primitive, axes: AxisNames) -> None:
        super().__init__(seed.name)
        self._seed, self._axes = seed, axes

    def bind(self, *args: Any, **params: Any) -> Any:
        return _folded(self._seed.bind(*args, **params), self._axes)
