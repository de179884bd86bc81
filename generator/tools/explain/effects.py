"""Put into words what happens around the kernel: writes, draws and exchanges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from spmd import Result, TensorSpec
from spmd.core.operands import leaves
from spmd.core.text import format_placement
from spmd.engine import BoundCall

from .collectives import amount, axis_names, change

Fact = tuple[str, str]  # a label and its text


def writes(call: BoundCall, answer: Result, names: Sequence[str]) -> Iterator[Fact]:
    required = _specs(answer.inputs)
    for number in call.written:
        given, placed = call.tensors[number], required[number]
        way_back = "in place"
        if given != placed:
            way_back = (
                f"and goes back to {format_placement(given)}: {change(placed, given)}"
            )
        text = f"{names[number]} is written as {format_placement(placed)}, {way_back}"
        yield "mutates", text


def draws(call: BoundCall, answer: Result) -> Iterator[Fact]:
    if not call.draws:
        return
    text = "every device draws the same numbers"
    if axes := call.random_axes(answer):
        text = f"devices draw independently along mesh dimension {axis_names(call.mesh, axes)}"
        if len(axes) < call.mesh.ndim:
            text += ", and alike along the rest"
    yield "random", text


def exchanges(
    call: BoundCall,
    answer: Result,
    input_names: Sequence[str],
    output_names: Sequence[str],
) -> Iterator[Fact]:
    """In the order in which ``sharded`` carries them out, each with what a device receives."""
    found, mesh = call.exchanges(answer), call.mesh
    inputs, outputs = _specs(answer.inputs), _specs(answer.outputs)

    def named(dimensions: Iterable[tuple[int, int]]) -> str:
        return " and ".join(
            f"dimension {dim} of {input_names[n]}" for n, dim in dimensions
        )

    for group in found.slices:
        over = axis_names(mesh, group.axes)
        text = (
            f"over {over}, a device takes 1 of {group.size} along {named(group.inputs)}"
        )
        yield "slice", f"{text} (local)"
    for halo in found.halos:
        before, after, stride, _ = halo.reach
        reach = f"{before} before and {after} after"
        if stride > 1:
            reach += f", at a stride of {stride}"
        text = (
            f"over {axis_names(mesh, halo.axes)}, {named(halo.inputs)} reaches {reach}"
        )
        yield "halo", f"{text} ({amount(halo.received(inputs))})"
    for merge in found.merges:
        merged = " and ".join(output_names[fold.output] for fold in merge.folds)
        shards = f"the shards of {call.labels[merge.factor]}"
        text = f"over {axis_names(mesh, merge.axes)}, {merged} from {shards}"
        yield "merge", f"{text} ({amount(merge.received(outputs))})"


def plain_call(call: BoundCall, plain: Result, names: Sequence[str]) -> Fact:
    """What calling the rule answers, where ``sharded`` does better by an exchange."""
    moves = [
        f"{name} as {format_placement(required)}: {change(given, required)}"
        for name, given, required in zip(names, call.tensors, _specs(plain.inputs))
        if given != required
    ]
    instead = f"requires {'; '.join(moves)}" if moves else "keeps the inputs as given"
    return "note", f"this is what `sharded` does. A call of the rule itself {instead}"


def _specs(operands: Sequence[object]) -> list[TensorSpec]:
    return list(leaves(operands))
