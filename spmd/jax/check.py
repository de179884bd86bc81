"""``check=True``: compare a call's results and gradients with the kernel's on whole arrays.

Under ``jit`` no value is known until the program runs, so the comparison is part of the program.
It lies in a branch that is taken until it has passed once, and raises from a host callback.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec, get_abstract_mesh

from ..core.errors import ShardingWarning, SpmdError
from ..core.text import format_named
from ..sharding.comparison import Compared, failure, first_difference, nudge
from ..sharding.function import Tensors
from .arrays import is_inexact, is_key
from .auto import AutoCall
from .explicit import MappedCall
from .host_calls import call_on_every_device, host_bytes
from .internals import is_staged, mapped_away_axes
from .jaxprs import Recording, equations, record
from .traced_call import TracedCall

_MESSAGE_BYTES = 2048
Named = dict[str, Any]  # whole results, by what a message calls them


class CallCheck:
    """``passed`` holds ``key`` once the check has passed. ``runner`` gave the results."""

    def __init__(
        self,
        traced: TracedCall,
        runner: MappedCall | AutoCall,
        mesh: Any,
        passed: set[Hashable],
        key: Hashable,
    ) -> None:
        self._traced, self._runner, self._mesh = traced, runner, mesh
        self._passed, self._key = passed, key
        self._axes = set(mesh.axis_names) - set(mesh.manual_axes)

    def __call__(self, operands: Tensors, results: Tensors, gradients: bool) -> None:
        if self._traced.named_axes or mapped_away_axes():
            cause = (
                "its kernel communicates"
                if self._traced.named_axes
                else "vmap shards it"
            )
            message = f"{self._traced.name}: the call is not checked, as {cause}"
            warnings.warn(message, ShardingWarning, stacklevel=2)
            return
        arrays = lax.stop_gradient((operands, results))
        verdict = jax.jit(functools.partial(self._verdict, gradients))
        if not is_staged():
            verdicts: list[Any] = (
                []
            )  # a callback sees the values that vmap's tracers hide
            keep = functools.partial(call_on_every_device, verdicts.append)
            jax.jit(self._on_each_device(keep))(verdict(*arrays))
            jax.effects_barrier()
            self._conclude(verdicts)
            return

        def check() -> None:
            # Every device raises, or the others would wait for it in their next collective.
            report = functools.partial(call_on_every_device, self._conclude)
            self._on_each_device(report)(verdict(*arrays))

        def branch() -> None:
            lax.cond(self._on_each_device(self._is_pending)(), check, lambda: None)

        jax.jit(branch)()

    def _is_pending(self) -> Any:
        flag = jax.ShapeDtypeStruct((), np.int32)
        mine = jax.pure_callback(lambda: np.int32(self._key not in self._passed), flag)
        # Devices must take one branch, as it has collectives.
        return lax.pmax(mine, get_abstract_mesh().manual_axes) > 0

    def _conclude(self, verdict: Any) -> None:
        for row in np.asarray(verdict).reshape(
            -1, _MESSAGE_BYTES
        ):  # several under vmap
            if message := row.tobytes().rstrip(b"\0"):
                raise SpmdError(message.decode(errors="ignore"))
        self._passed.add(self._key)

    def _verdict(self, gradients: bool, operands: Tensors, results: Tensors) -> Any:
        """The failure's message as bytes, which are zeros if there is none."""
        traced = self._traced
        kept = [
            number
            for number, result in enumerate(results)
            if result is not None
            and number not in traced.incomparable
            and not (
                number < len(traced.whole.outputs) and traced.whole.is_state(number)
            )
        ]
        whole = self._replicated(operands)
        one_device = self._on_one_device(whole)
        epsilon = _coarsest_epsilon(one_device.jaxpr)
        nudged = [x * nudge(epsilon) if is_inexact(x) else x for x in whole]
        found = self._named(kept, results)
        expected, other = (self._named(kept, one_device(*xs)) for xs in (whole, nudged))
        if gradients and not traced.incomparable:
            try:
                more = [
                    self._gradients(kept, *pair)
                    for pair in (
                        (self._runner, operands),
                        (one_device, whole),
                        (one_device, nudged),
                    )
                ]
            except (NotImplementedError, TypeError, ValueError, AssertionError):
                more = []  # the kernel has no gradient, so the program takes none
            for named, extra in zip((found, expected, other), more):
                named.update(extra)
        names = list(found)
        arrays = [
            [_comparable(n[name]) for name in names] for n in (found, expected, other)
        ]
        compare = functools.partial(self._compare, names, epsilon)

        def on_device(arrays: Any) -> Any:
            mine = host_bytes(compare, _MESSAGE_BYTES, jax.tree.leaves(arrays))
            if not (axes := get_abstract_mesh().manual_axes):
                return mine
            every = lax.all_gather(mine, axes)  # so that all devices raise, or none
            return every[every[:, 0].argmax()]

        return self._on_each_device(on_device)(self._replicated(arrays))

    def _on_one_device(self, whole: Tensors) -> Recording:
        """The kernel on whole arrays, where XLA will not cut them: custom calls cannot be cut."""
        run = self._on_each_device(self._traced.run_whole)
        try:
            return record(run, whole)
        except Exception:  # noqa: BLE001 (it captures what no shard_map may)
            return record(self._traced.run_whole, whole)

    def _named(self, kept: list[int], results: Tensors) -> Named:
        names, count = self._traced.result_names(), len(self._traced.whole.outputs)
        return {
            f"{'output' if n < count else 'the written argument'} '{names[n]}'": results[
                n
            ]
            for n in kept
        }

    def _gradients(
        self, kept: list[int], function: Callable[..., Any], operands: Tensors
    ) -> Named:
        names = self._traced.operand_names()
        inputs = [n for n in range(self._traced.count) if is_inexact(operands[n])]

        def loss(tensors: dict[int, Any]) -> Any:
            results = function(*(tensors.get(n, x) for n, x in enumerate(operands)))
            floats = self._replicated(
                [results[n] for n in kept if is_inexact(results[n])]
            )
            return sum((_weighted(y) for y in floats), 0.0)

        found = jax.grad(loss)({number: operands[number] for number in inputs})
        return {f"the gradient of '{names[n]}'": found[n] for n in inputs}

    def _compare(self, names: list[str], epsilon: float, *arrays: Any) -> bytes:
        """``arrays`` are what was found, then what one device gives, and gives when nudged."""
        count = len(names)
        results = list(map(Compared, names, arrays, arrays[count:]))
        difference = first_difference(results, epsilon, lambda: arrays[2 * count :])
        return b"" if difference is None else self._failure(difference).encode()

    def _failure(self, difference: str) -> str:
        traced = self._traced
        plan = self._runner.plan or traced.whole
        placed = format_named(traced.call.signature.tensors, plan.answer.inputs)
        return failure(traced.describe(plan), placed, difference)

    def _replicated(self, arrays: Any) -> Any:
        if not self._mesh.explicit_axes:
            return arrays
        return jax.reshard(arrays, NamedSharding(self._mesh, PartitionSpec()))

    def _on_each_device(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not self._axes:
            return function
        return jax.shard_map(
            function,
            mesh=self._mesh,
            in_specs=PartitionSpec(),
            out_specs=PartitionSpec(),
            axis_names=self._axes,
            check_vma=False,
        )


def _coarsest_epsilon(jaxpr: Any) -> float:
    """A kernel may round to bfloat16 inside. Coarser floats only store, as in a quantiser."""
    inner = (v.aval for equation in equations(jaxpr) for v in equation.outvars)
    arrays = [a for a in inner if hasattr(a, "dtype") and a.dtype.itemsize > 1]
    arrays += [*jaxpr.in_avals, *jaxpr.out_avals]
    dtypes = {array.dtype for array in arrays if is_inexact(array)}
    return max((float(jnp.finfo(dtype).eps) for dtype in dtypes), default=0.0)  # type: ignore[no-untyped-call]


def _weighted(array: Any) -> Any:
    """A sum with unequal weights, as equal ones would hide a gradient that is misplaced."""
    weights = jnp.cos(jnp.arange(array.size) % 1009).reshape(array.shape)
    return (jnp.real(array).astype(weights.dtype) * weights).sum()


def _comparable(array: Any) -> Any:
    if is_key(array):
        return jax.random.key_data(array)
    is_narrow = is_inexact(array) and array.dtype.itemsize < 4
    return array.astype(np.float32) if is_narrow else array
