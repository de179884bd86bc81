"""Run a partition on the devices, put their outputs together, and compare with the whole."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.mesh import Coordinate
from .data import Array
from .errors import BrokenSamples, LimitReached, is_out_of_memory
from .execution import KernelRun
from .layout import Layout, Partition, Replica, take
from .shares import combine
from .simulation import ComparedOutput, Simulation

DeviceRuns = Mapping[Coordinate, KernelRun]
Claims = Mapping[str, Layout]  # how each output is said to lie, by its name


class Fault(enum.Enum):
    """What kind of thing is wrong with an answer."""

    VALUES = "an output's values differ"
    SHAPE = "an output is missing, or has another shape"
    DRAWS = "an output's random values are distributed otherwise"
    WRITE = "the kernel writes an argument that the body does not name"
    KERNEL = "the kernel raises, crashes or hangs on a piece"
    RULE = "the rule raises, or contradicts itself"


class Mismatch(NamedTuple):
    """``wrong`` marks the values that differ, if the fault is in values."""

    fault: Fault
    cause: str
    expected: Array | None = None
    actual: Array | None = None
    device: Coordinate | None = None
    wrong: Array | None = None


def run_devices(
    simulation: Simulation,
    partition: Partition,
    devices: Iterable[Coordinate],
    draw: int = 0,
) -> DeviceRuns | Mismatch:
    runs, case = {}, simulation.case
    for device in devices:
        try:
            runs[device] = simulation.run(partition, device, draw)
        except BrokenSamples as error:
            if is_out_of_memory(error.__cause__):
                raise LimitReached("the kernel ran out of memory on a piece") from error
            at = " at {}:{}".format(*error.place) if error.place else ""
            cause = f"on device {device} the kernel fails{at}: {error}"
            return Mismatch(Fault.KERNEL, cause, device=device)
        if case.mutates is not None and not case.mutates.issuperset(
            runs[device].written
        ):
            return undeclared_write(simulation, runs[device].written, device)
    return runs


def undeclared_write(
    simulation: Simulation, written: Iterable[int], device: Coordinate | None = None
) -> Mismatch:
    case = simulation.case
    numbers = sorted(set(written).difference(case.mutates or ()))
    names = list(dict.fromkeys(case.names[number] for number in numbers))
    cause = (
        f"the kernel writes {', '.join(names)}, which the body does not declare:"
        f" add {', '.join(map(repr, names))} to its mutates=[...]"
    )
    return Mismatch(Fault.WRITE, cause, device=device)


def busy_devices(claims: Claims) -> list[Coordinate]:
    """Those that hold some element of some output."""
    replicas = (replica for layout in claims.values() for replica in layout.replicas)
    return sorted({d for r in replicas if 0 not in r.shape for d in r.devices})


def compare(
    simulation: Simulation,
    output: ComparedOutput,
    layout: Layout,
    runs: DeviceRuns,
    reorders_sums: bool,
) -> Iterator[Mismatch]:
    """Every replica of every piece is compared, so replicas that differ are caught."""
    partial = layout.placement.partial
    mesh_shape = layout.mesh.shape if partial else None
    for replica in layout.replicas:
        shares = shares_of(output, replica, runs)
        ids = map(id, shares)
        key = output.name, replica.bounds, partial, mesh_shape, reorders_sums, *ids
        if key in simulation.matched or is_blank(replica, shares):
            continue
        if mismatch := check_shapes(output, replica, shares):
            yield mismatch
            return
        actual, expected = combined(shares, layout), take(output.whole, replica.bounds)
        if actual.dtype != expected.dtype or actual.tobytes() != expected.tobytes():
            terms = shares if partial or reorders_sums else ()
            wrong = output.tolerance.exceeded(actual, expected, terms)
            if wrong is not None:
                after = ", after its pending reduction," if partial else ""
                device = replica.devices[-1]
                cause = f"{output.name}{after} is wrong on device {device}"
                yield Mismatch(Fault.VALUES, cause, expected, actual, device, wrong)
        simulation.matched[key] = shares  # reached only if the caller excused it


def shares_of(output: ComparedOutput, replica: Replica, runs: DeviceRuns) -> list[Any]:
    """What each device that holds the replica gave for it: an array, or None."""
    return [output.of_run(runs[d]) if d in runs else None for d in replica.devices]


def is_blank(replica: Replica, shares: Sequence[Any]) -> bool:
    """Whether the piece has no element, and no device gave any for it."""
    return 0 in replica.shape and not any(s is not None and s.size for s in shares)


def check_shapes(
    output: ComparedOutput, replica: Replica, shares: Sequence[Any]
) -> Mismatch | None:
    for device, share in zip(replica.devices, shares):
        if share is None or share.shape != replica.shape:
            found = "nothing" if share is None else f"shape {share.shape}"
            cause = (
                f"device {device} gives {found} for {output.name},"
                f" but holds shape {replica.shape}"
            )
            expected = take(output.whole, replica.bounds)
            return Mismatch(Fault.SHAPE, cause, expected, share, device)
    return None


def combined(shares: Sequence[Array], layout: Layout) -> Array:
    """A piece, once its pending reductions are carried out."""
    for axis, kind in reversed(layout.placement.partial):
        count = layout.mesh.shape[axis]
        starts = range(0, len(shares), count)
        shares = [combine(shares[i : i + count], kind) for i in starts]
    return shares[0]
