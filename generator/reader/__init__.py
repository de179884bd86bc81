"""Read op definitions in PaddlePaddle's YAML dialect into the op model."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..diagnostics import Diagnostics
from ..model import Location, OpDef
from . import limits
from .document import read_entries
from .entries import read_op
from .forward_lines import ShortForm, complete
from .other_files import Resemblance
from .source import File, Refused, Source, load_source

__all__ = ["Source", "load_source", "read_ops"]


def read_ops(sources: Iterable[Source], diagnostics: Diagnostics) -> dict[str, OpDef]:
    """The ops of all sources, sorted by name. Trust them only if nothing failed."""
    ops: dict[str, OpDef] = {}
    short: dict[str, ShortForm] = {}
    for source in sources:
        found, count = Diagnostics(), len(ops)
        resemblance = Resemblance()
        with suppress(Refused):
            file = File(source, found)
            for entry in read_entries(file):
                resemblance.see(entry)
                _add(file, read_op(file, entry, short), ops)
        if verdict := resemblance.verdict():
            place, found = verdict[0].place(file), Diagnostics()
            found.error(place, verdict[1], file.line_at(place))
        if len(ops) == count and not found.items and source.kind == "forward":
            found.warning(Location(source.name), "this file defines no op")
        diagnostics.items += sorted(
            found.items, key=lambda item: item.place or Location("")
        )
    complete(ops, short, diagnostics)
    return dict(sorted(ops.items()))


def _add(file: File, op: OpDef | None, ops: dict[str, OpDef]) -> None:
    if op is None:
        return
    if op.name in ops:
        file.error(op.place, f"repeated op '{op.name}' (first at {ops[op.name].place})")
    elif len(ops) == limits.OPS:
        raise file.refuse(op.place, f"over the limit of {limits.OPS:,} ops")
    else:
        ops[op.name] = op
