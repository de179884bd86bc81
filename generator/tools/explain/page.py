"""Print an inference: its tables, then a drawing of each tensor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spmd import TensorSpec
from spmd.core.text import format_placement, format_tensor

from ... import terminal
from ...diagnostics import printable
from .collectives import change
from .inference import Inference, Row
from .picture import draw


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        print(f"{label:10}{printable(text)}")


def print_inference(inference: Inference) -> None:
    inputs, outputs = inference.inputs, inference.outputs
    _print_table(
        ("input", "term", "required", "change"),
        [_cells(row, row.stated, row.inferred) for row in inputs],
    )
    columns = 4 if any(row.stated for row in outputs) else 2
    _print_table(
        ("output", "term", "wanted", "change")[:columns],
        [_cells(row, row.inferred, row.stated)[:columns] for row in outputs],
    )
    _print_table(("devices", "local attributes"), inference.local)

    for name, _, given, required in inputs:
        if given == required:
            _print_drawing(name, given)
        else:
            _print_drawing(name, given, ", as given")
            _print_drawing(name, required, ", as required")
    for row in outputs:
        _print_drawing(row.name, row.inferred)


def _cells(row: Row, old: TensorSpec | None, new: TensorSpec | None) -> list[str]:
    known = [f"{row.name}={format_tensor(old)}", row.term]
    if old is None or new is None:
        return [*known, "any" if old else "", ""]
    return [*known, format_placement(new), change(old, new)]


def _print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        terminal.print_table(heading, rows)


def _print_drawing(name: str, tensor: TensorSpec | None, note: str = "") -> None:
    if tensor is not None:
        print()
        terminal.print_styled([(f"{name}={format_tensor(tensor)}{note}", "bold")])
        # Soft wrapping is for plain lines: it would crop the cells.
        terminal.console().print(draw(tensor), soft_wrap=False)
