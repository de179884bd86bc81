"""Stand in for a gradient kernel by differentiating the forward one."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.signature import Signature
from .data import Array, as_list, epsilon, is_inexact, map_arrays, widened

ForwardKernel = Callable[[Sequence[Any]], list[Any]]
Weights = Mapping[int, list[Array]]  # the gradients of the outputs, by position
# From the forward op's arguments to a gradient for each, None for all but tensors.
Differentiate = Callable[[list[Any], Weights], list[Any]]


def gradients(
    signature: Signature,
    values: Sequence[Any],
    fallback: Sequence[Any],
    forward: ForwardKernel,
    differentiate: Differentiate | None,
    states: Collection[str] = (),
) -> list[Any]:
    """What the gradient op would return for ``values``; by default, by finite differences.

    ``fallback`` holds the forward op's arguments, for those that the gradient op lacks.
    """
    assert signature.forward is not None
    passed = dict(zip((arg.name for arg in signature.args), values))
    inputs = list(fallback)
    for position, arg in enumerate(signature.forward.args[: len(inputs)]):
        inputs[position] = passed.get(arg.name, inputs[position])
    inputs = map_arrays(np.copy, inputs)

    weights = {}
    outputs = forward(inputs)
    for arg, role in zip(signature.tensors, signature.argument_roles()):
        if role is None or role.kind == "input" or passed[arg.name] is None:
            continue
        if outputs[role.position] is None or arg.name in states:
            continue
        if _shapes(passed[arg.name]) != _shapes(outputs[role.position]):
            raise ValueError(
                f"{arg.name} has shape {_shapes(passed[arg.name])},"
                f" but the forward op gives {_shapes(outputs[role.position])}"
            )
        if role.kind == "output_grad":
            weights[role.position] = as_list(passed[arg.name])

    def weighed() -> list[Array]:
        outputs = forward(inputs)
        return [
            widened(out) for position in weights for out in as_list(outputs[position])
        ]

    flat = [widened(array) for arrays in weights.values() for array in arrays]
    exact = differentiate(inputs, weights) if differentiate else None
    tensors = [i for i, a in enumerate(signature.forward.args) if a.type == "Tensor"]
    results = []
    for output, role in zip(signature.outputs, signature.output_roles()):
        if role is None:
            raise NotImplementedError(f"'{output.name}' is the gradient of no input")
        position = tensors[role.position]
        results.append(
            exact[position]
            if exact
            else central_differences(inputs[position], weighed, flat)
        )
    return results


def _shapes(entry: Any) -> Any:
    shapes = [np.shape(item) for item in as_list(entry)]
    return shapes if isinstance(entry, (list, tuple)) else shapes[0]


def central_differences(
    entry: Any, outputs: Callable[[], list[Array]], weights: list[Array]
) -> Any:
    """The gradient of the weighted ``outputs``, found by nudging ``entry`` in place."""
    if entry is None:
        return None
    if isinstance(entry, list):
        return [central_differences(item, outputs, weights) for item in entry]
    if not is_inexact(entry):
        return np.zeros(entry.shape)
    slopes = np.zeros_like(entry)
    share = epsilon(entry) ** (1 / 3)  # between rounding and curvature
    for index in np.ndindex(entry.shape):
        value = entry[index]
        step = share * max(1.0, float(abs(value)))
        for direction in (1, 1j) if entry.dtype.kind == "c" else (1,):
            entry[index] = value + step * direction
            above = outputs()
            entry[index] = value - step * direction
            rise = sum(map(_rise, weights, above, outputs()))
            slopes[index] += direction * rise / (2 * step)
        entry[index] = value
    return slopes


def _rise(weight: Array, above: Array, below: Array) -> float:
    """Values that the nudge does not reach cancel exactly, even if they are infinite."""
    rise = float(np.vdot(weight, above * 1.0 - below).real)
    if math.isnan(rise):
        rise = float(np.vdot(weight, np.where(above == below, 0, above - below)).real)
    return rise
