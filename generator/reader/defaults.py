"""The dialect's types, and a default's value under each of them."""

from __future__ import annotations

import math
import re

from ..diagnostics import suggest
from ..model import Default, Scalar, Type
from .expressions import Number, parse_number, parse_string
from .scanner import ParseError, Scanner, quote

_INTEGERS = ("int", "int64_t", "long", "size_t", "uint32_t", "uint64_t")
_NUMERIC = {
    "bool": "bool",
    "float": "float",
    "double": "float",
    **dict.fromkeys(_INTEGERS, "int"),
}
_ELEMENTS = {"Tensor": "Tensor", "Scalar": "Scalar", "str": "str", **_NUMERIC}

TYPES = {
    type_.spelling: type_
    for type_ in (
        *(Type(name, base) for name, base in _ELEMENTS.items()),
        *(Type(f"{name}[]", base, is_list=True) for name, base in _ELEMENTS.items()),
        *(Type(f"Scalar({name})", base) for name, base in _NUMERIC.items()),
        Type("IntArray", "int", is_list=True),
        Type("DataType", "DataType"),
        Type("DataLayout", "str"),
        Type("Place", "Place"),
    )
}
# Other names of the same C++ types.
TYPES |= {
    "int32_t": TYPES["int"],
    "int32_t[]": TYPES["int[]"],
    "Scalar(int32_t)": TYPES["Scalar(int)"],
    "ScalarType": TYPES["Scalar"],
}
DATA_TYPES = (
    *("UNDEFINED", "BOOL", "INT8", "INT16", "INT32", "INT64"),
    *("UINT8", "UINT16", "UINT32", "UINT64", "COMPLEX64", "COMPLEX128", "PSTRING"),
    *("FLOAT8_E4M3FN", "FLOAT8_E5M2", "BFLOAT16", "FLOAT16", "FLOAT32", "FLOAT64"),
)

_DATA_TYPE = re.compile(r"(?:(?:phi|paddle)\s*::\s*)?DataType\s*::\s*(\w+)")
_LAYOUT = re.compile(r"(?:(?:phi|paddle|common)\s*::\s*)?DataLayout\s*::\s*k?(\w+)")
_PLACE = re.compile(r"\{\s*\}|(?:(?:phi|paddle)\s*::\s*)?(CPU)?Place\s*\(\s*\)")


def parse_default(scanner: Scanner, type_: Type) -> Default:
    if type_.base == "Tensor":
        raise ParseError(
            scanner.offset, "a tensor has no default: name it in 'optional'"
        )
    if not type_.is_list:
        return Default(_element(scanner, type_))
    scanner.expect("{", f"a list in braces for {type_.spelling}")
    values = []
    while not scanner.take("}"):
        values.append(_element(scanner, type_))
        if not scanner.at("}"):
            scanner.expect(",", "',' or '}'")
    return Default(tuple(values))


def format_default(default: Default, type_: Type) -> str:
    """The one spelling of a default, which ``parse_default`` reads back."""
    if isinstance(default.value, tuple):
        return "{" + ", ".join(_format(item, type_) for item in default.value) + "}"
    return _format(default.value, type_)


def _element(scanner: Scanner, type_: Type) -> Scalar:
    start = scanner.offset
    if type_.spelling == "DataLayout" and (layout := scanner.match(_LAYOUT)):
        return layout[1]
    if type_.base == "str":
        return parse_string(scanner)
    if type_.base == "DataType":
        return _data_type(scanner)
    if type_.base == "Place":
        place = scanner.match(_PLACE)
        if place is None:
            raise scanner.expected("'CPUPlace()' or '{}'")
        return "cpu" if place[1] else None
    if type_.spelling.startswith("Scalar") and scanner.at('"'):
        return _coerce(_quoted_number(scanner), type_, start)
    return _coerce(parse_number(scanner), type_, start)


def _data_type(scanner: Scanner) -> str | None:
    found = scanner.match(_DATA_TYPE)
    if found is None:
        raise scanner.expected("a data type such as DataType::FLOAT32")
    if found[1] not in DATA_TYPES:
        message = f"unknown data type {quote(found[1])}{suggest(found[1], DATA_TYPES)}"
        raise ParseError(found.start(1), message)
    return None if found[1] == "UNDEFINED" else found[1].lower()


def _quoted_number(scanner: Scanner) -> float:
    """Paddle reads a Scalar given as a string, such as "1e-5", as a double."""
    start, text = scanner.offset, parse_string(scanner)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise ParseError(start, f"{quote(text)} is not a valid number")
    return value


def _coerce(value: Number, type_: Type, start: int) -> Number:
    if type_.base == "Scalar":
        return value
    if type_.base == "float":
        return float(value)
    if type_.base == "bool" and value in (0, 1):
        return bool(value)
    if type_.base == "int" and -(2**63) <= value < 2**63 and value == int(value):
        return int(value)
    raise ParseError(start, f"{value} is not a value of type {type_.spelling}")


def _format(value: Scalar, type_: Type) -> str:
    if type_.base == "DataType":
        return f"DataType::{str(value or 'undefined').upper()}"
    if type_.base == "Place":
        return "CPUPlace()" if value else "{}"
    if isinstance(value, str):
        return '"' + "".join(map(_escape, value)) + '"'
    return str(value).lower().replace("inf", "INFINITY")


def _escape(char: str) -> str:
    if char in '\\"':
        return "\\" + char
    plain = char.isprintable() and char != "\ufffd"
    return char if plain else f"\\U{ord(char):08x}"
