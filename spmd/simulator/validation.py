"""Judge one answer: do the devices' outputs, put together as it says, make the whole?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.mesh import Coordinate
from ..core.result import Result
from ..core.spec import TensorSpec, flatten, shapes_agree
from .case import run
from .data import Array, magnitude, widened
from .errors import brief, place_of
from .shares import combine, kinds_for
from .simulation import Output, Simulation, holders, take

_NUDGES = 5
Outputs = Mapping[Coordinate, list[Any]]  # of each device that has something to compute


class Mismatch(NamedTuple):
    """``wrong`` marks the values that differ, if it is values that differ."""

    cause: str
    expected: Array | None = None
    actual: Array | None = None
    device: Coordinate | None = None
    wrong: Array | None = None


def judge(simulation: Simulation, answer: Result) -> Mismatch | None:
    if mismatch := _check_shapes(simulation, answer):
        return mismatch
    by_device = _run_everywhere(simulation, answer)
    if by_device is None or isinstance(by_device, Mismatch):
        return by_device
    is_shared = any(spec.placement.partial for spec in flatten(answer.inputs))
    for output in simulation.outputs:
        spec = output.pick(answer.outputs)
        for mismatch in compare(simulation, output, spec, by_device, is_shared):
            reorders = is_shared or bool(spec.placement.partial)
            if not _is_rounding(simulation, answer, output, mismatch, reorders):
                return mismatch
    return None


def compare(
    simulation: Simulation,
    output: Output,
    spec: TensorSpec,
    by_device: Outputs,
    is_shared: bool,
) -> Iterator[Mismatch]:
    """Every replica of every piece is compared, so replicas that differ are caught.

    ``is_shared`` says that some input is partial.
    """
    whole, partial = output.whole, spec.placement.partial
    for where, shape, peers in holders(whole.shape, spec.mesh, spec.placement):
        shares: list[Any] = [
            output.pick(by_device[p]) if p in by_device else None for p in peers
        ]
        # The simulation keeps every run, so an id stands for one.
        key = (
            output.name,
            where,
            partial,
            spec.mesh.shape if partial else None,
            is_shared,
            *map(id, shares),
        )
        if key in simulation.matched:
            continue
        if 0 in shape and not any(s is not None and s.size for s in shares):
            continue
        expected = take(whole, where)
        for peer, piece in zip(peers, shares):
            if piece is None or piece.shape != shape:
                found = "nothing" if piece is None else f"shape {piece.shape}"
                cause = f"device {peer} gives {found} for {output.name}"
                yield Mismatch(
                    f"{cause}, but holds shape {shape}", expected, piece, peer
                )
                return
        actual = _combined(shares, spec)
        if actual.dtype != whole.dtype or actual.tobytes() != expected.tobytes():
            parts = shares if partial or is_shared else ()
            if (
                wrong := output.tolerance.exceeded(actual, expected, parts)
            ) is not None:
                after = ", after its pending reduction," if partial else ""
                cause = f"{output.name}{after} is wrong on device {peers[-1]}"
                yield Mismatch(cause, expected, actual, peers[-1], wrong)
        simulation.matched.add(key)


def rivals(simulation: Simulation, answer: Result) -> set[tuple[str, str]] | None:
    """Each partial output of a sound answer, with the other kinds that fit it as well.

    None if the answer cannot be run at all.
    """
    by_device = _run_everywhere(simulation, answer)
    if by_device is None or isinstance(by_device, Mismatch):
        return None
    found = set()
    for output in simulation.outputs:
        spec = output.pick(answer.outputs)
        for axis, claimed in spec.placement.partial if output.whole.size else ():
            for kind in kinds_for(output.whole):
                other = spec.with_placement(spec.dims, {**spec.partial, axis: kind})
                is_alike = output.whole.dtype == bool and claimed not in ("any", "all")
                if kind != claimed and not is_alike:
                    mismatches = compare(simulation, output, other, by_device, False)
                    if next(mismatches, None) is None:
                        found.add((output.name, kind))
    return found


def is_repeatable(simulation: Simulation) -> bool:
    """Whether the kernel gives the whole tensors' outputs a second time."""
    case = simulation.case
    again = run(simulation.sample, case, case.values)
    return all(
        np.shape(second := output.pick(again)) == output.whole.shape
        # Threads may add in another order each time.
        and output.tolerance.exceeded(second, output.whole, [second] * 4) is None
        for output in simulation.outputs
    )


def _run_everywhere(
    simulation: Simulation, answer: Result
) -> Outputs | Mismatch | None:
    """None if the kernel would need an empty piece, and its samples say that it cannot."""
    inputs = flatten(answer.inputs)
    busy: set[Coordinate] = set()
    for output in simulation.outputs:
        spec = output.pick(answer.outputs)
        for _, shape, peers in holders(output.whole.shape, spec.mesh, spec.placement):
            if 0 not in shape:
                busy.update(peers)
    if not simulation.sample.options.empty_pieces and any(
        0 in shape and 0 not in spec.shape and not busy.isdisjoint(peers)
        for spec in inputs
        for _, shape, peers in holders(spec.shape, spec.mesh, spec.placement)
    ):
        return None
    by_device = {}
    for device in sorted(busy):
        try:
            attributes = answer.local_attrs(device) if answer.has_local_attrs else {}
            by_device[device] = simulation.run(
                inputs, attributes, device, answer.outputs
            )
        except Exception as error:  # noqa: BLE001 - a kernel may raise anything
            place = place_of(error)
            at = f" at {place[0]}:{place[1]}" if place else ""
            cause = f"on device {device} the kernel fails{at}: {brief(error)}"
            return Mismatch(cause, device=device)
    return by_device


def _combined(shares: Sequence[Array], spec: TensorSpec) -> Array:
    for axis, kind in reversed(spec.placement.partial):
        count = spec.mesh.shape[axis]
        starts = range(0, len(shares), count)
        shares = [combine(shares[i : i + count], kind) for i in starts]
    return shares[0]


def _is_rounding(
    simulation: Simulation,
    answer: Result,
    output: Output,
    mismatch: Mismatch,
    reorders: bool,
) -> bool:
    """Whether the kernel's own arithmetic accounts for a difference in values.

    No formula bounds that for any kernel: it may cancel, or round to fewer bits inside.
    """
    tolerance = output.tolerance
    if mismatch.wrong is None or (
        tolerance.stated is not None and not tolerance.is_lenient and not reorders
    ):
        return False
    precise = simulation.in_float64
    if precise and judge(precise, answer):
        return False
    if precise and reorders:  # however great: a long sum in bfloat16 stops growing
        return True
    if tolerance.is_exact:
        return False
    assert mismatch.actual is not None and mismatch.expected is not None
    with np.errstate(all="ignore"):
        error = (widened(mismatch.actual) - widened(mismatch.expected))[mismatch.wrong]
    if not np.isfinite(error).all():
        return False
    if magnitude(error) <= 4 * _shift(output, precise):
        return True  # the whole's own values are no better
    scale = max(map(magnitude, (output.whole, *simulation.case.arrays)))
    if magnitude(error) > scale * min(max(100 * tolerance.epsilon**0.5, 1e-3), 0.25):
        return False
    if reorders and magnitude(error) <= 4 * max(
        _shift(output, s) for s in simulation.jittered
    ):
        return True  # the last bits of the inputs decide as much
    # A wrong answer is as wrong on nearly the same data, where roundings fall otherwise.
    for number in range(1, _NUDGES + 1):
        nudged = simulation.nudged(number)
        other = nudged and _error(nudged, answer, output.name, mismatch)
        if other is not None and _norm(other - error) > _norm(error) / 4:
            seen = tolerance.noise[reorders]
            tolerance.noise[reorders] = max(seen, 2 * magnitude(error))
            return True
    return False


def _shift(output: Output, other: Simulation | None) -> float:
    """How far an output's whole values are from what they are in another simulation."""
    for theirs in other.outputs if other else ():
        if theirs.name == output.name and theirs.whole.shape == output.whole.shape:
            with np.errstate(all="ignore"):
                return magnitude(widened(theirs.whole) - widened(output.whole))
    return 0


def _error(
    simulation: Simulation, answer: Result, name: str, mismatch: Mismatch
) -> Array | None:
    """On other data, at the places where ``mismatch`` is wrong."""
    assert mismatch.wrong is not None
    by_device = _run_everywhere(simulation, answer)
    output = next((o for o in simulation.outputs if o.name == name), None)
    if output is None or by_device is None or isinstance(by_device, Mismatch):
        return None
    spec = output.pick(answer.outputs)
    for where, shape, peers in holders(output.whole.shape, spec.mesh, spec.placement):
        if peers[-1] == mismatch.device and shape == mismatch.wrong.shape:
            shares = [output.pick(by_device[peer]) for peer in peers]
            if all(np.shape(share) == shape for share in shares):
                actual, expected = _combined(shares, spec), take(output.whole, where)
                with np.errstate(all="ignore"):
                    error = widened(actual) - widened(expected)
                return np.asarray(error[mismatch.wrong])
    return None


def _norm(values: Array) -> float:
    return float(abs(values).sum())


def _check_shapes(simulation: Simulation, answer: Result) -> Mismatch | None:
    outputs = simulation.outputs
    for output in outputs:
        spec, shape = output.pick(answer.outputs), output.whole.shape
        if spec is None:
            return Mismatch(f"the rule gives no {output.name}, but the kernel does")
        if spec.shape != shape and not shapes_agree(spec.shape, shape):
            return Mismatch(
                f"the rule gives {output.name} shape {spec.shape}, the kernel {shape}"
            )
    for position, declared in enumerate(simulation.case.signature.outputs):
        told = len(flatten([answer.outputs[position]]))
        real = sum(output.position == position for output in outputs)
        if told > real and declared.name not in simulation.ignored:
            return Mismatch(
                f"the rule gives {told} tensor(s) for {declared.name}, the kernel {real}"
            )
    return None
