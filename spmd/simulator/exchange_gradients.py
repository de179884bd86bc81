"""The gradient that ``sharded`` gives through an exchange, on one mesh dimension.

Each device differentiates its own kernel call, for the gradient that the crop and the merge
hand back to it. The parts are added up where the device read its inputs. So a kernel whose
log-sum-exp or count has no gradient, or a wrong one, gives another result than one device.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.mesh import Coordinate
from ..core.operands import leaves
from .data import Array, epsilon, magnitude, widened
from .derivatives import central_differences
from .exchanges import input_bounds, kept_index, merged, spread
from .layout import Layout, Partition, index_of, take
from .simulation import Simulation

# From a device's arguments and a gradient for each spread-out output, its inputs' gradients.
PullBack = Callable[[list[Any], list[Any]], Sequence[Array]]
MOST_MERGED = 2000  # elements on a device: each costs two folds


def exchanged_gradients(
    simulation: Simulation,
    partition: Partition,
    weights: list[Any],
    inputs: Sequence[int],
    pull_back: PullBack,
) -> list[Array]:
    """The whole gradient of each of ``inputs``. ``weights`` are the whole outputs' own."""
    case, devices = simulation.case, list(partition.mesh.coordinates())
    outputs = [
        spread(partition, simulation.run_kernel(partition, device).outputs)
        for device in devices
    ]
    handed = [
        _through_crop(partition, device, own, weights)
        for device, own in zip(devices, outputs)
    ]
    _through_merges(partition, outputs, weights, handed)
    totals = [np.zeros_like(widened(case.arrays[number])) for number in inputs]
    for device, gradients in zip(devices, handed):
        bounds = input_bounds(partition, device)
        parts = pull_back(simulation.device_values(partition, device), gradients)
        for number, total, part in zip(inputs, totals, parts):
            total[index_of(bounds[number])] += widened(part)
    return totals


def differ(actual: Array, expected: Array, scale: float, tolerance: float) -> Array:
    """Where two gradients differ by more than a fold's finite differences can.

    Where a device has no weight, its kernel's gradient may be NaN, which ``sharded`` clears.
    """
    relative = max(1e-3, min(8 * epsilon(expected) ** 0.5, 0.25), tolerance)
    allowed = relative * (magnitude(expected) + 1e-3 * scale)
    with np.errstate(all="ignore"):
        return np.asarray(abs(actual - widened(expected)) > allowed)


def _through_crop(
    partition: Partition, device: Coordinate, outputs: list[Any], weights: list[Any]
) -> list[Any]:
    """A sharded output gets its piece of the gradient, and a replica's goes to one device."""
    handed = []
    for number, (spec, weight) in enumerate(zip(leaves(partition.outputs), weights)):
        gradient = None
        if weight is not None:
            gradient = np.zeros_like(outputs[number])
            if any(spec.dims) or not any(device):
                piece = take(weight, Layout.of(spec, weight.shape).parts[device][0])
                gradient[kept_index(partition, device, number, weight.ndim)] = piece
        handed.append(gradient)
    return handed


def _through_merges(
    partition: Partition,
    outputs: list[list[Any]],
    weights: list[Any],
    handed: list[list[Any]],
) -> None:
    """Replace the gradients of the merged outputs in ``handed``."""
    if not partition.exchanges.merges:
        return
    mesh, (merge,) = partition.mesh, partition.exchanges.merges
    numbers = [f.output for f in merge.folds if weights[f.output] is not None]
    precise = [
        [a if a is None else np.array(widened(a)) for a in own] for own in outputs
    ]

    def folded() -> list[Array]:
        first = merged(merge, mesh, (0,) * mesh.ndim, precise)[0]
        return [first[number] for number in numbers]

    given = [widened(weights[number]) for number in numbers]
    for own, gradients in zip(precise, handed):
        for number in numbers:
            with np.errstate(all="ignore"):
                slopes = central_differences(own[number], folded, given)
            gradients[number] = np.nan_to_num(slopes, posinf=0, neginf=0).astype(
                weights[number].dtype
            )
