"""Stand in for a gradient kernel by differentiating the forward one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.signature import Signature
from .data import Array, as_list, copied

Forward = Callable[[Sequence[Any]], list[Any]]
Weights = Mapping[int, list[Array]]  # the gradients of the outputs, by position
# From the forward op's arguments to a gradient for each, None for all but tensors.
Differentiate = Callable[[list[Any], Weights], list[Any]]


def gradients(
    signature: Signature,
    values: Sequence[Any],
    fallback: Sequence[Any],
    forward: Forward,
    differentiate: Differentiate | None,
) -> list[Any]:
    """What the gradient op would return for ``values``; by default, by finite differences.

    ``fallback`` holds the forward op's arguments, for those that the gradient op lacks.
    """
    assert signature.forward is not None
    passed = dict(zip((arg.name for arg in signature.args), values))
    inputs = list(fallback)
    for position, arg in enumerate(signature.forward.args[: len(inputs)]):
        inputs[position] = copied(passed.get(arg.name, inputs[position]))

    weights = {}
    outputs = forward(inputs)
    for arg, role in zip(signature.tensors, signature.argument_roles()):
        if role is None or role.kind == "input" or passed[arg.name] is None:
            continue
        if outputs[role.position] is None:
            continue
        if _shapes(passed[arg.name]) != _shapes(outputs[role.position]):
            raise ValueError(
                f"{arg.name} has shape {_shapes(passed[arg.name])},"
                f" but the forward op gives {_shapes(outputs[role.position])}"
            )
        if role.kind == "output_grad":
            weights[role.position] = as_list(passed[arg.name])

    def loss() -> float:
        outputs = forward(inputs)
        pairs = (zip(w, as_list(outputs[position])) for position, w in weights.items())
        return float(sum(np.vdot(w, out).real for pair in pairs for w, out in pair))

    exact = differentiate(inputs, weights) if differentiate else None
    tensors = [i for i, a in enumerate(signature.forward.args) if a.type == "Tensor"]
    results = []
    for output, role in zip(signature.outputs, signature.output_roles()):
        if role is None:
            raise NotImplementedError(f"'{output.name}' is the gradient of no input")
        position = tensors[role.position]
        results.append(exact[position] if exact else _slopes(inputs[position], loss))
    return results


def _shapes(entry: Any) -> Any:
    shapes = [np.shape(item) for item in as_list(entry)]
    return shapes if isinstance(entry, (list, tuple)) else shapes[0]


def _slopes(entry: Any, loss: Callable[[], float]) -> Any:
    """Central differences, nudging ``entry`` in place."""
    if entry is None:
        return None
    if isinstance(entry, list):
        return [_slopes(item, loss) for item in entry]
    if entry.dtype.kind not in "fc":
        return np.zeros(entry.shape)
    slopes = np.zeros_like(entry)
    step = float(np.finfo(entry.dtype).eps) ** (1 / 3)  # between rounding and curvature
    for index in np.ndindex(entry.shape):
        value = entry[index]
        for direction in (1, 1j) if entry.dtype.kind == "c" else (1,):
            entry[index] = value + step * direction
            above = loss()
            entry[index] = value - step * direction
            slopes[index] += direction * (above - loss()) / (2 * step)
        entry[index] = value
    return slopes
