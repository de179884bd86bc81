"""Spell an op's YAML entry, and add it to a file without touching what is there."""

from __future__ import annotations

import json
import re
from pathlib import Path

from ...diagnostics import Diagnostics, InputError
from ...model import Location, OpDef
from ...reader import Source, read_ops
from ...reader.signatures import format_args, format_outputs


def format_entry(op: OpDef) -> str:
    assert op.rule
    args = format_args(op.args)
    if re.search(r":\s| #", args):
        args = "'" + args.replace("'", "''") + "'"
    lines = [f"- {'backward_op' if op.forward else 'op'}: {op.name}"]
    if op.forward:
        lines.append(f"  forward: {op.forward.name}")
    lines += [f"  args: {args}", f"  output: {format_outputs(op.outputs)}"]
    if optional := [arg.name for arg in (*op.args, *op.outputs) if arg.optional]:
        lines.append(f"  optional: {', '.join(optional)}")
    lines += ["  infer_meta:", f"    spmd_rule: {op.rule.text}"]
    return "".join(f"{line}\n" for line in lines)


def with_entry(path: Path, op: OpDef, others: list[Source]) -> bytes:
    """The file with the op appended, in its encoding, line ends and indentation.

    ``others`` are the project's other files, with which the result is read back.
    """
    data = path.read_bytes() if path.exists() else b""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # these would write a second byte order mark
        encoding += "-le" if data.startswith(b"\xff") else "-be"
    text = data.decode(encoding, "replace").removeprefix("\ufeff")
    ending = re.search(r"\r\n?|\n", text)
    text = re.sub(r"\r\n?", "\n", text)
    dash = re.search(r"^( *)-\s", text, re.MULTILINE)
    entry = re.sub(r"(?m)^(?=.)", dash[1] if dash else "", format_entry(op))
    line_ends = len(text) - len(text.rstrip("\n"))
    gap = "\n" * max(2 - line_ends, 0) if text else ""  # to leave one blank line
    # After a list in brackets, or a closing "...", the entry is a document of its own.
    for opening in (gap, f"{gap}---\n"):
        added = (opening + entry).replace("\n", ending[0] if ending else "\n")
        diagnostics, encoded = Diagnostics(), added.encode(encoding)
        ops = read_ops(
            [*others, Source(str(path), data + encoded, op.kind)], diagnostics
        )
        if op.name in ops and not diagnostics.failed:
            return data + encoded
    errors = (item.message for item in diagnostics.items if item.severity == "error")
    message = f"cannot add '{op.name}' to this file: {next(errors, 'it is not read')}"
    raise InputError.at(Location(str(path)), message)
