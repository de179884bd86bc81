"""Spell names, types and values in Python, as black and ruff would leave them."""

from __future__ import annotations

import keyword
import re
import zlib
from collections.abc import Collection, Sequence

from spmd.core.literals import literal
from spmd.core.signature import python_name

from ..model import Argument
from ..reader.limits import NAME_CHARACTERS

WIDTH = 88  # black's default
INDENT = "    "

_TYPES = {
    "Tensor": "TensorSpec",
    "Scalar": "float",
    "DataType": "str | None",
    "Place": "str | None",
}
# What a stub's module uses by name; a function of that name would hide it.
MODULE_GLOBALS = {"OP", "Op", "REQUIRED", "Result", "Sequence", "TensorSpec", "math"}
MODULE_GLOBALS |= {"bool", "float", "int", "str"}
# Modules that pytest would collect, and files that Windows cannot hold.
_UNSAFE_MODULE = re.compile(r"test_.*|.*_test|conftest|con|prn|aux|nul|(com|lpt)\d")


def module_name(op: str) -> str:
    """A module name for an op that no other op has, even on a file system without case.

    It depends on the op alone, so that adding an op renames no file.
    """
    plain = re.fullmatch(r"[a-z][a-z0-9_]*", op) and not keyword.iskeyword(op)
    if plain and not _UNSAFE_MODULE.fullmatch(op):
        return op
    escaped = re.sub("[A-Z_]", lambda match: f"_{match[0].lower()}", op)
    if len(escaped) > NAME_CHARACTERS:
        escaped = f"{escaped[:NAME_CHARACTERS]}{zlib.crc32(op.encode()):08x}"
    return f"_{escaped}_op"


def function_name(op: str, taken: Collection[str] = MODULE_GLOBALS) -> str:
    special = op in taken or op.startswith("__")
    return f"{op}_op" if special else python_name(op)


def annotation(arg: Argument) -> str:
    text = _TYPES.get(arg.type.base, arg.type.base)
    if arg.type.is_list:
        text = f"Sequence[{text}]"
    return f"{text} | None" if arg.optional and not text.endswith("None") else text


def bracketed(head: str, items: Sequence[str], tail: str, depth: int = 0) -> str:
    """One line if it fits, or an item to a line, which a trailing comma makes black keep.

    The caller indents the first line by ``depth`` levels.
    """
    margin = INDENT * depth
    line = f"{head}{', '.join(items)}{tail}"
    if len(margin + line) <= WIDTH or not items:
        return line
    lines = "".join(f"{margin}{INDENT}{item},\n" for item in items)
    return f"{head}\n{lines}{margin}{tail}"


def long_string(text: str, keyword: str = "") -> str:
    """A string argument of a top-level call, cut after commas if it is too long."""
    head = f"{keyword}=" if keyword else ""
    if len(line := f"{head}{literal(text)}") + len(INDENT + ",") <= WIDTH:
        return line
    margin = INDENT * (2 if keyword else 1)
    # In brackets no comma follows, and ruff joins the pieces if they fit one line.
    end = "" if keyword else ","
    pieces = [""]
    for word in re.split(r"(?<=, )|(?<=-> )", text):
        if pieces[-1] and len(f"{margin}{literal(pieces[-1] + word)}{end}") > WIDTH:
            pieces.append("")
        pieces[-1] += word
    lines = f"\n{margin}".join(map(literal, pieces))
    return f"{head}(\n{margin}{lines}\n{INDENT})" if keyword else lines
