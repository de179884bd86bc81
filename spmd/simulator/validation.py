"""Do the devices' outputs, put together as a claim says, make the whole tensors' outputs?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.mesh import Coordinate
from ..core.operands import leaves
from ..core.result import Result
from ..core.spec import shapes_agree
from .distribution import check_draws
from .execution import KernelRun, run
from .fences import fenced
from .layout import Layout, Partition
from .recombination import (
    Claims,
    DeviceRuns,
    Fault,
    Mismatch,
    busy_devices,
    compare,
    run_devices,
    undeclared_write,
)
from .rounding import is_rounding
from .shares import kinds_for
from .simulation import ComparedOutput, Simulation

_SEEDS = 8  # on which a kernel must agree with itself, for its draws not to matter


def validate(
    simulation: Simulation, answer: Result, is_thorough: bool = False
) -> Mismatch | None:
    """What is wrong with one of a rule's answers, if anything is.

    Testing a distribution takes hundreds of runs. So unless ``is_thorough``, a mesh of more
    than two devices gets them only where a few runs raise a doubt.
    """
    if mismatch := _check_outputs(simulation, answer):
        return mismatch
    case = simulation.case
    if case.mutates is not None and not case.mutates.issuperset(case.written):
        return undeclared_write(simulation, case.written)
    partition, claims = partition_of(simulation, answer), _claims(simulation, answer)
    is_thorough = is_thorough or partition.mesh.size == 2
    mismatch = validate_claims(simulation, partition, claims, is_thorough)
    if mismatch is None or not partition.exchanges:
        return mismatch
    kinds = zip(("group slice", "halo", "merge"), partition.exchanges)
    used = " and ".join(kind for kind, exchanges in kinds if exchanges)
    return mismatch._replace(cause=f"with its {used}, {mismatch.cause}")


def validate_claims(
    simulation: Simulation,
    partition: Partition,
    claims: Claims,
    is_thorough: bool = True,
) -> Mismatch | None:
    """What is wrong with a partition and the layouts claimed for its outputs, if anything."""
    devices = busy_devices(claims)
    if _needs_an_empty_piece(simulation, partition, devices):
        return None
    runs = run_devices(simulation, partition, devices)
    if isinstance(runs, Mismatch):
        return runs
    return _first_mismatch(simulation, partition, claims, runs, is_thorough)


def fitting_layouts(
    simulation: Simulation,
    partition: Partition,
    candidates: Sequence[Sequence[Layout]],
) -> list[list[Layout]] | Mismatch:
    """For each of the simulation's outputs, the ``candidates`` that make up its whole.

    The lists after an empty one are empty too. Every device runs, even with an empty piece.
    """
    runs = run_devices(simulation, partition, partition.mesh.coordinates())
    if isinstance(runs, Mismatch):
        return runs
    found: list[list[Layout]] = [[] for _ in candidates]
    for output, layouts, fitting in zip(simulation.outputs, candidates, found):
        for layout in layouts:
            claims = {output.name: layout}
            if not _first_mismatch(simulation, partition, claims, runs, True):
                fitting.append(layout)
        if not fitting:
            break
    return found


def rival_kinds(simulation: Simulation, answer: Result) -> set[tuple[str, str]] | None:
    """Each partial output of a sound answer, with the other kinds that fit it as well.

    None if the answer cannot be run at all.
    """
    partition, claims = partition_of(simulation, answer), _claims(simulation, answer)
    devices = busy_devices(claims)
    if _needs_an_empty_piece(simulation, partition, devices):
        return None
    runs = run_devices(simulation, partition, devices)
    if isinstance(runs, Mismatch):
        return None
    found = set()
    for output in simulation.outputs:
        spec = output.of_answer(answer)
        for axis, claimed in spec.placement.partial if output.whole.size else ():
            # On bools, a maximum is an any, and a minimum an all.
            is_alias = output.whole.dtype == bool and claimed not in ("any", "all")
            for kind in () if is_alias else set(kinds_for(output.whole)) - {claimed}:
                other = spec.with_placement(spec.dims, {**spec.partial, axis: kind})
                layout = Layout.of(other, output.whole.shape)
                if not any(compare(simulation, output, layout, runs, False)):
                    found.add((output.name, kind))
    return found


def is_repeatable(simulation: Simulation) -> bool:
    """Whether the kernel gives the whole tensors' outputs again, from the same seed.

    One that reads outside its tensors does not, as other bytes lie there this time.
    """
    return _agrees(simulation, _fenced_run(simulation))


def reads_outside(simulation: Simulation) -> bool:
    """Of a kernel that is not repeatable: whether it is, once its surroundings are the same."""
    first, second = (
        [array.tobytes() for array in leaves(_fenced_run(simulation).outputs)]
        for _ in range(2)
    )
    return bool(first) and first == second


def _fenced_run(simulation: Simulation) -> KernelRun:
    case, seed = simulation.case, simulation.case.seed_of_draw(0)
    return run(simulation.sample, case, case.values, seed=seed, copy=fenced)


def depends_on_seed(simulation: Simulation) -> bool:
    """A kernel may draw to no effect, as dropout with a probability of 0 does."""
    others = map(simulation.run_whole, range(1, _SEEDS + 1))
    return simulation.case.draws and not all(_agrees(simulation, r) for r in others)


def has_steady_shapes(simulation: Simulation) -> bool:
    """Whether the outputs have the same shapes from every seed."""
    draws = range(1, _SEEDS + 1) if simulation.case.draws else ()
    return all(
        np.shape(output.of_run(simulation.run_whole(draw))) == output.whole.shape
        for draw in draws
        for output in simulation.outputs
    )


def partition_of(simulation: Simulation, answer: Result) -> Partition:
    """An answer's partition, with the exchanges and draws that only its notation tells."""
    case = simulation.case
    if not (case.draws or case.may_exchange):
        return Partition.of(answer)
    inputs = leaves(answer.inputs)
    call = simulation.sample.op.bind(case.with_tensors(inputs))
    if case.may_exchange:
        call = call.with_exchanges()
    independent = call.random_axes(answer) if case.draws else ()
    if case.draws and case.signature.forward and not call.draws:
        # A gradient repeats its forward op's draws, of which its notation need not speak.
        independent = tuple(
            sorted({a for s in inputs for axes in s.dims for a in axes})
        )
    return Partition.of(answer, independent, call.exchanges(answer))


def _claims(simulation: Simulation, answer: Result) -> Claims:
    return {
        output.name: Layout.of(output.of_answer(answer), output.whole.shape)
        for output in simulation.outputs
    }


def _first_mismatch(
    simulation: Simulation,
    partition: Partition,
    claims: Claims,
    runs: DeviceRuns,
    is_thorough: bool,
) -> Mismatch | None:
    def holds_in(other: Simulation) -> bool:
        return validate_claims(other, partition, claims, is_thorough) is None

    reorders = partition.reorders_sums
    is_random = simulation.case.draws and bool(partition.independent)
    for output in simulation.outputs:
        if (layout := claims.get(output.name)) is None:
            continue
        for mismatch in compare(simulation, output, layout, runs, reorders):
            if is_random and mismatch.fault is Fault.VALUES:
                is_thorough = is_thorough or not depends_on_seed(simulation)
                return check_draws(simulation, partition, claims, is_thorough)
            if mismatch.wrong is not None and _is_tie(
                simulation, partition, output, layout
            ):
                break
            if not is_rounding(
                simulation, partition, output, layout, mismatch, holds_in
            ):
                return mismatch
    return None


def _is_top_index(partition: Partition, output: ComparedOutput) -> bool:
    number = len(leaves(partition.outputs[: output.position])) + (output.element or 0)
    for merge in () if output.is_written else partition.exchanges.merges:
        folds = {fold.output: fold for fold in merge.folds}
        own = folds.get(number)
        if own and own.kind == "index" and own.source is not None:
            return folds[own.source].kind in ("largest", "smallest")
    return False


def _is_tie(
    simulation: Simulation, partition: Partition, output: ComparedOutput, layout: Layout
) -> bool:
    """Frameworks leave open which of equal elements a top k returns."""
    if not _is_top_index(partition, output) or (untied := simulation.untied) is None:
        return False
    runs = run_devices(untied, partition, busy_devices({output.name: layout}))
    theirs = [other for other in untied.outputs if other.name == output.name]
    if isinstance(runs, Mismatch) or not theirs:
        return False
    return not any(compare(untied, theirs[0], layout, runs, False))


def _needs_an_empty_piece(
    simulation: Simulation, partition: Partition, devices: Sequence[Coordinate]
) -> bool:
    """Whether the kernel would get an empty piece, where its samples say that it cannot."""
    return not simulation.sample.options.empty_pieces and any(
        0 in replica.shape and not set(devices).isdisjoint(replica.devices)
        for layout in partition.inputs
        if 0 not in layout.shape
        for replica in layout.replicas
    )


def _agrees(simulation: Simulation, again: KernelRun) -> bool:
    return all(
        (second := output.of_run(again)) is not None
        and second.shape == output.whole.shape
        # Threads may add in another order each time.
        and output.tolerance.exceeded(second, output.whole, [second] * 4) is None
        for output in simulation.outputs
    )


def _check_outputs(simulation: Simulation, answer: Result) -> Mismatch | None:
    """That the rule gives the outputs that the kernel does, in their shapes."""
    outputs = [output for output in simulation.outputs if not output.is_written]
    for output in outputs:
        spec, shape = output.of_answer(answer), output.whole.shape
        if spec is None:
            cause = f"the rule gives no {output.name}, but the kernel does"
            return Mismatch(Fault.SHAPE, cause)
        if spec.shape != shape and not shapes_agree(spec.shape, shape):
            cause = (
                f"the rule gives {output.name} shape {spec.shape}, the kernel {shape}"
            )
            return Mismatch(Fault.SHAPE, cause)
    for position, declared in enumerate(simulation.case.signature.outputs):
        told = len(leaves([answer.outputs[position]]))
        real = sum(output.position == position for output in outputs)
        if told > real and declared.name not in simulation.ignored:
            cause = f"the rule gives {told} tensor(s) for {declared.name}, the kernel {real}"
            return Mismatch(Fault.SHAPE, cause)
    return None
