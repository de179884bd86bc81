"""Spell names, types and values in Python, as black would leave them."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Collection, Sequence

from spmd.signature import python_name

from ..model import Argument, Value

WIDTH = 88  # black's default
INDENT = "    "

_TYPES = {
    "Tensor": "TensorSpec",
    "Scalar": "float",
    "DataType": "str | None",
    "Place": "str | None",
}
# What a stub's module uses by name; a function of that name would hide it.
_MODULE_GLOBALS = {"OP", "Op", "REQUIRED", "Result", "Sequence", "TensorSpec", "math"}
_MODULE_GLOBALS |= {"bool", "float", "int", "str"}
# Modules that pytest would collect, and files that Windows cannot hold.
_UNSAFE_MODULE = re.compile(r"test_.*|.*_test|conftest|con|prn|aux|nul|(com|lpt)\d")


def module_name(op: str) -> str:
    """A module name for an op that no other op has, even on a file system without case.

    It depends on the op alone, so that adding an op renames no file.
    """
    plain = re.fullmatch(r"[a-z][a-z0-9_]*", op) and not keyword.iskeyword(op)
    if plain and not _UNSAFE_MODULE.fullmatch(op):
        return op
    return f"_{re.sub('[^a-z0-9]', lambda match: _escape(match[0]), op)}_op"


def _escape(char: str) -> str:
    return f"_{char.lower()}" if char.isascii() else f"_0{ord(char):x}_"


def function_name(op: str, taken: Collection[str] = _MODULE_GLOBALS) -> str:
    special = op in taken or op.startswith("__")
    return f"{op}_op" if special else python_name(op)


def annotation(arg: Argument) -> str:
    """The type of an argument, wide enough for its default."""
    default = arg.default.value if arg.default else ()
    items = default if isinstance(default, tuple) else (default,)
    kinds = _TYPES.get(arg.type.base, arg.type.base).split(" | ")
    if "str" not in kinds and any(isinstance(item, str) for item in items):
        kinds.append("str")
    if arg.type.is_list:
        kinds = [f"Sequence[{' | '.join(kinds)}]"]
        if arg.type.spelling.startswith("IntArray"):
            kinds.append("int")
    if (arg.optional or default is None) and "None" not in kinds:
        kinds.append("None")
    return " | ".join(kinds)


def literal(value: Value) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        text = ascii(value)
        return text if '"' in value else f'"{text[1:-1]}"'
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
    return repr(value).replace("e+", "e")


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
    pieces = [""]
    for word in re.split(r"(?<=, )|(?<=-> )", text):
        if pieces[-1] and len(f"{margin}{literal(pieces[-1] + word)},") > WIDTH:
            pieces.append("")
        pieces[-1] += word
    lines = f"\n{margin}".join(map(literal, pieces))
    return f"{head}(\n{margin}{lines}\n{INDENT})" if keyword else lines
