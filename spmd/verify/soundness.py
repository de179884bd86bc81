"""Judge one answer: do the devices' outputs, put together as it says, make the whole?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.mesh import Coordinate
from ..core.result import Result
from ..core.spec import TensorSpec, flatten
from .case import run
from .data import Array
from .shares import combine
from .simulation import Output, Simulation, bounds, take


class Mismatch(NamedTuple):
    cause: str
    expected: Array | None = None
    actual: Array | None = None


def judge(simulation: Simulation, answer: Result) -> Mismatch | None:
    outputs = simulation.outputs
    if mismatch := _check_shapes(simulation, answer):
        return mismatch
    inputs = flatten(answer.inputs)
    specs = [output.pick(answer.outputs) for output in outputs]
    by_device: dict[Coordinate, list[Any]] = {}
    for device in inputs[0].mesh.coordinates():
        if all(_is_empty(o.whole.shape, s, device) for o, s in zip(outputs, specs)):
            continue  # it has nothing to compute
        if not simulation.sample.options.empty_pieces and any(
            _is_empty(spec.shape, spec, device) and 0 not in spec.shape
            for spec in inputs
        ):
            return None
        try:
            attributes = answer.local_attrs(device)
            by_device[device] = simulation.run(
                inputs, attributes, device, answer.outputs
            )
        except Exception as error:  # noqa: BLE001 - a kernel may raise anything
            return Mismatch(f"on device {device} the kernel fails: {brief(error)}")
    for output, spec in zip(outputs, specs):
        pieces = {device: output.pick(entries) for device, entries in by_device.items()}
        if mismatch := compare(output, spec, pieces, simulation.tolerance):
            return mismatch
    return None


def compare(
    output: Output, spec: TensorSpec, pieces: Mapping[Coordinate, Any], tolerance: float
) -> Mismatch | None:
    """Every replica of every piece is compared, so replicas that differ are caught."""
    whole, mesh = output.whole, spec.mesh
    partial = spec.placement.partial
    compared = set()
    for device in mesh.coordinates():
        where = bounds(whole.shape, spec, device)
        shape = tuple([length for _, length in where])
        if 0 in shape and np.size(pieces.get(device, ())) == 0:
            continue
        piece = pieces.get(device)
        if piece is None or piece.shape != shape:
            found = "nothing" if piece is None else f"shape {piece.shape}"
            return Mismatch(
                f"device {device} gives {found} for {output.name}, but holds shape {shape}",
                take(whole, where),
                piece,
            )
        if any(device[axis] != mesh.shape[axis] - 1 for axis, _ in partial):
            continue  # the last of the devices that share a value combines it
        shares = [pieces[peer] for peer in _peers(device, spec)]
        if (key := (where, *map(id, shares))) in compared:
            continue
        compared.add(key)
        for axis, kind in reversed(partial):
            count = mesh.shape[axis]
            shares = [
                combine(shares[i : i + count], kind)
                for i in range(0, len(shares), count)
            ]
        if not _close(shares[0], take(whole, where), tolerance):
            after = ", after its pending reduction," if partial else ""
            cause = f"{output.name}{after} is wrong on device {device}"
            return Mismatch(cause, take(whole, where), shares[0])
    return None


def is_repeatable(simulation: Simulation) -> bool:
    """Whether the kernel gives the whole tensors' outputs a second time."""
    case = simulation.case
    again, tolerance = run(simulation.sample, case, case.values), simulation.tolerance
    pairs = ((output.pick(again), output.whole) for output in simulation.outputs)
    return all(np.shape(a) == b.shape and _close(a, b, tolerance) for a, b in pairs)


def brief(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines)[:300]}"


def _check_shapes(simulation: Simulation, answer: Result) -> Mismatch | None:
    outputs = simulation.outputs
    for output in outputs:
        spec, shape = output.pick(answer.outputs), output.whole.shape
        if spec is None:
            return Mismatch(f"the rule gives no {output.name}, but the kernel does")
        sizes = zip(spec.shape, shape)
        if spec.ndim != len(shape) or any(
            told not in (-1, real) for told, real in sizes
        ):
            return Mismatch(
                f"the rule gives {output.name} shape {spec.shape}, the kernel {shape}"
            )
    ignored = simulation.sample.options.ignore
    for position, declared in enumerate(simulation.case.signature.outputs):
        told = len(flatten([answer.outputs[position]]))
        real = sum(output.position == position for output in outputs)
        if told > real and declared.name not in ignored:
            return Mismatch(
                f"the rule gives {told} tensor(s) for {declared.name}, the kernel {real}"
            )
    return None


def _is_empty(shape: tuple[int, ...], spec: TensorSpec, device: Coordinate) -> bool:
    return any(length == 0 for _, length in bounds(shape, spec, device))


def _peers(device: Coordinate, spec: TensorSpec) -> Iterator[Coordinate]:
    pending = dict(spec.placement.partial)
    sizes = enumerate(spec.mesh.shape)
    return itertools.product(
        *(range(n) if a in pending else [device[a]] for a, n in sizes)
    )


def _close(actual: Array, expected: Array, tolerance: float) -> bool:
    if expected.dtype.kind not in "fc":
        return bool(np.array_equal(actual, expected))
    with np.errstate(all="ignore"):
        # The common case, at a fifth of allclose's cost. An infinity makes NaN here.
        if (abs(actual - expected) - tolerance * abs(expected) <= tolerance).all():
            return True
        return bool(np.allclose(actual, expected, tolerance, tolerance, equal_nan=True))
