"""What each device runs, with the mesh's axis names in scope.

No array is partial outside of a program: an addend is masked on the way in, and a partial
output is reduced on the way out.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec

from ..core.spec import TensorSpec
from ..sharding.calls import Call
from ..sharding.function import Kernel, Tensors
from ..sharding.plan import IDENTITIES, Plan

Names = tuple[str, ...]


class Program(NamedTuple):
    """``function`` takes a shard per operand, and returns a list with one per result or None."""

    function: Callable[..., list[Any]]
    operands: list[PartitionSpec]
    results: list[PartitionSpec]


class Traced:
    """Stands in a call's attributes for an array, which is an operand after the tensors."""


def is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def with_arrays(call: Call, arrays: Tensors) -> Call:
    rest = iter(arrays)
    attributes = [next(rest) if a is Traced else a for a in call.attributes]
    return call._replace(attributes=tuple(attributes))


def forward(kernel: Kernel, call: Call, plan: Plan, names: Names) -> Program:
    count = len(plan.inputs)

    def function(*operands: Any) -> list[Any]:
        inputs = [_enter(x, spec, names) for x, spec in zip(operands, plan.inputs)]
        outputs = _run(kernel, with_arrays(call, operands[count:]), plan, names, inputs)
        return [_leave(y, spec, names) for y, spec in zip(outputs, plan.outputs)]

    return Program(function, _operands(call, plan, names), _specs(plan.outputs, names))


def backward(
    kernel: Kernel, call: Call, plan: Plan, names: Names, seeded: Sequence[int]
) -> Program:
    """From the operands and the gradients of the ``seeded`` outputs, to the inputs' gradients."""
    assert plan.gradients is not None
    count, (inputs, outputs) = len(plan.inputs), plan.gradients
    specs = _operands(call, plan, names)

    def function(*operands: Any) -> list[Any]:
        local_call = with_arrays(call, operands[count : len(specs)])
        entered = [_enter(x, spec, names) for x, spec in zip(operands, plan.inputs)]

        def differentiated(*tensors: Any) -> list[Any]:
            found = _run(kernel, local_call, plan, names, tensors)
            return [found[number] for number in seeded]

        seeds = [
            _scaled(_enter(seed, outputs[number].spec, names), outputs[number].scale)
            for number, seed in zip(seeded, operands[len(specs) :])
        ]
        gradients = jax.vjp(differentiated, *entered)[1](seeds)
        return [
            _leave(_scaled(g, scale), spec, names) if is_inexact(x) else None
            for x, g, (spec, scale) in zip(entered, gradients, inputs)
        ]

    seed_specs = _specs([plan.outputs[number] for number in seeded], names)
    return Program(function, specs + seed_specs, specs[:count])


def _run(
    kernel: Kernel, call: Call, plan: Plan, names: Names, tensors: Tensors
) -> list[Any]:
    """All devices run one program, so it has a branch for each set of local attributes."""
    mesh = plan.call.mesh
    shapes = [spec.local_shape((0,) * mesh.ndim) for spec in plan.outputs]

    def branch(attributes: dict[str, Any], *inputs: Any) -> list[Any]:
        returned = kernel(*call.values(inputs, attributes))
        return plan.read_outputs(call.signature, returned, shapes, is_array)

    each = list(map(plan.answer.local_attrs, mesh.coordinates()))
    distinct = [a for n, a in enumerate(each) if each.index(a) == n]
    if len(distinct) == 1:
        return branch(distinct[0], *tensors)
    table = np.reshape(list(map(distinct.index, each)), mesh.shape)
    # Only where it matters, as vmap may have taken another axis out of scope.
    here = [
        lax.axis_index(n) if np.ptp(table, a).any() else 0 for a, n in enumerate(names)
    ]
    index = jnp.asarray(table)[tuple(here)]
    branches = [functools.partial(branch, attributes) for attributes in distinct]
    outputs: list[Any] = lax.switch(index, branches, *tensors)
    return outputs


def is_array(value: Any) -> bool:
    return isinstance(value, (jax.Array, np.ndarray, np.generic))


def _enter(array: Any, spec: TensorSpec, names: Names) -> Any:
    for axis, kind in spec.placement.partial:
        if kind in IDENTITIES:
            identity = jnp.full_like(array, IDENTITIES[kind])
            array = jnp.where(lax.axis_index(names[axis]) == 0, array, identity)
    return array


def _leave(array: Any, spec: TensorSpec, names: Names) -> Any:
    if array is None:
        return None
    for kind in dict.fromkeys(spec.partial.values()):
        over = tuple(names[a] for a, k in spec.placement.partial if k == kind)
        array = _REDUCTIONS[kind](array, over).astype(array.dtype)
    return array


_REDUCTIONS: dict[str, Callable[[Any, Names], Any]] = {
    "sum": lax.psum,
    "avg": lax.pmean,
    "max": lax.pmax,
    "min": lax.pmin,
    "prod": lambda array, over: lax.all_gather(array, over).prod(0),
    "any": lambda array, over: lax.pmax(array != 0, over),
    "all": lambda array, over: lax.pmin(array != 0, over),
}


def _scaled(array: Any, scale: float) -> Any:
    return array if scale == 1 else array * scale


def _operands(call: Call, plan: Plan, names: Names) -> list[PartitionSpec]:
    arrays = [PartitionSpec() for value in call.attributes if value is Traced]
    return _specs(plan.inputs, names) + arrays


def _specs(tensors: Sequence[TensorSpec], names: Names) -> list[PartitionSpec]:
    return [
        PartitionSpec(*(tuple(names[a] for a in axes) or None for axes in spec.dims))
        for spec in tensors
    ]
