"""Print an inference: its tables, then a drawing of each tensor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spmd import TensorSpec

from ... import terminal
from ...diagnostics import printable
from ..spec_text import format_placement, format_shape, format_tensor
from .drawing import draw
from .inference import Inference, Row, change


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        print(f"{label:10}{printable(text)}")


def print_inference(inference: Inference) -> None:
    inputs, outputs = inference.inputs, inference.outputs
    _print_table(
        ("input", "term", "shape", "given", "required", "change"),
        [_cells(row, row.stated, row.inferred) for row in inputs],
    )
    if any(row.stated for row in outputs):
        _print_table(
            ("output", "term", "shape", "placement", "wanted", "change"),
            [_cells(row, row.inferred, row.stated) for row in outputs],
        )
    else:
        _print_table(
            ("output", "term", "shape", "placement"),
            [_cells(row, row.inferred, None)[:4] for row in outputs],
        )
    _print_table(("devices", "local attributes"), inference.local)

    for name, _, given, required in inputs:
        if given != required:
            _print_drawing(f"{name}, given", given)
        _print_drawing(name if given == required else f"{name}, required", required)
    for row in outputs:
        _print_drawing(row.name, row.inferred)


def _cells(row: Row, old: TensorSpec | None, new: TensorSpec | None) -> list[str]:
    if old is None:
        return [row.name, "", "absent", "", "", ""]
    known = [row.name, row.term, format_shape(old.shape), format_placement(old) or "-"]
    if new is None:
        return [*known, "any", ""]
    return [*known, format_placement(new) or "-", change(old, new)]


def _print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print()
        terminal.print_table(heading, rows)


def _print_drawing(title: str, tensor: TensorSpec | None) -> None:
    if tensor is not None:
        print()
        terminal.print_styled([(f"{title}: {format_tensor(tensor)}", "bold")])
        # Soft wrapping is for plain lines: it would crop the cells.
        terminal.console().print(draw(tensor), soft_wrap=False)
