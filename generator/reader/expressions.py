"""Evaluate the C++ constant expressions that defaults are written in."""

from __future__ import annotations

import math
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

from ..diagnostics import suggest
from . import limits
from .scanner import ParseError, Scanner, quote
from .source import UNREADABLE

Number = bool | int | float

_CONSTANTS: dict[str, Number] = {
    "true": True,
    "false": False,
    "INT_MAX": 2**31 - 1,
    "INT_MIN": -(2**31),
    "INT32_MAX": 2**31 - 1,
    "INT32_MIN": -(2**31),
    "INT64_MAX": 2**63 - 1,
    "INT64_MIN": -(2**63),
    "FLT_MAX": (2 - 2**-23) * 2**127,
    "FLT_MIN": 2**-126,
    "FLT_EPSILON": 2**-23,
    "DBL_MAX": sys.float_info.max,
    "DBL_MIN": sys.float_info.min,
    "DBL_EPSILON": sys.float_info.epsilon,
    "INFINITY": math.inf,
}
_ESCAPES = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))

_NUMBER = re.compile(r"\.?[0-9](?:[eE][+-]|[\w.])*")
_FLOAT = re.compile(
    r"((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?)[fl]?", re.ASCII | re.IGNORECASE
)
_INTEGER = re.compile(
    r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)l{0,2}", re.ASCII | re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
_NOT_TEXT = rf"[{UNREADABLE}\ud800-\udfff]"
_ESCAPE = r"(?s)\\(x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)"


def _divide(left: Number, right: Number) -> Number:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    quotient = abs(left) // abs(right)  # C++ rounds towards zero
    return quotient if (left < 0) == (right < 0) else -quotient


def _remainder(left: int, right: int) -> Number:
    return left - right * _divide(operator.index(left), operator.index(right))


_BINARY: dict[str, tuple[int, Callable[[Any, Any], Number]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, lambda left, right: left << min(operator.index(right), 64)),
    ">>": (4, operator.rshift),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, _divide),
    "%": (6, _remainder),
}
_UNARY: dict[str, Callable[[Any], Number]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda value: ~operator.index(value),
}


def parse_number(scanner: Scanner) -> Number:
    start = scanner.offset
    return _checked(_expression(scanner, 0, 0), start, 2**63 - 1)


def parse_string(scanner: Scanner) -> str:
    start = scanner.offset
    literal = scanner.match(_STRING)
    if literal is None and scanner.at('"'):
        raise ParseError(
            start, "this string is not closed (if it holds ' #', quote the whole value)"
        )
    if literal is None:
        raise scanner.expected("a string in double quotes")
    if not literal[0].isascii() and (bad := re.search(_NOT_TEXT, literal[0])):
        raise ParseError(
            start + bad.start(),
            "a control character, or bytes that are not UTF-8: save the file as UTF-8",
        )

    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        if code in _ESCAPES:
            return _ESCAPES[code]
        point = -1
        if code[0] in "01234567":
            point = int(code, 8)
        elif len(code) > 1:
            point = int(code[1:], 16)
        if not 0 <= point <= sys.maxunicode or 0xD800 <= point <= 0xDFFF:
            offset = start + 1 + escape.start()
            raise ParseError(offset, f"unknown escape '{escape[0][:10]}'")
        return chr(point)

    return re.sub(_ESCAPE, unescape, literal[1]) if "\\" in literal[1] else literal[1]


def _expression(scanner: Scanner, floor: int, depth: int) -> Number:
    """Precedence climbing: take operators that bind more tightly than ``floor``."""
    value = _operand(scanner, depth)
    while True:
        start = scanner.offset
        pair = scanner.text[start : start + 2]
        symbol = pair if pair in _BINARY else pair[:1]
        if symbol not in _BINARY or _BINARY[symbol][0] <= floor:
            return value
        precedence, function = _BINARY[symbol]
        scanner.take(symbol)
        right = _expression(scanner, precedence, depth + 1)
        value = _apply(function, (value, right), symbol, start)


def _operand(scanner: Scanner, depth: int) -> Number:
    start = scanner.offset
    if depth > limits.NESTING:
        raise ParseError(start, limits.TOO_DEEP)
    if literal := scanner.match(_NUMBER):
        return _literal(literal[0], start)
    if word := scanner.match(_WORD):
        if word[0] not in _CONSTANTS:
            hint = suggest(word[0], _CONSTANTS)
            raise ParseError(start, f"unknown constant {quote(word[0])}{hint}")
        return _CONSTANTS[word[0]]
    if scanner.take("("):
        value = _expression(scanner, 0, depth + 1)
        scanner.expect(")")
        return value
    symbol = scanner.text[start : start + 1]
    if symbol not in _UNARY:
        raise scanner.expected("a number, true or false")
    scanner.take(symbol)
    return _apply(_UNARY[symbol], (_operand(scanner, depth + 1),), symbol, start)


def _literal(text: str, start: int) -> Number:
    if integer := _INTEGER.fullmatch(text):
        digits = integer[1]
        if len(digits) > 66:
            raise ParseError(start, "this number does not fit in 64 bits")
        octal = digits[0] == "0" and digits.isdigit()
        return _checked(int(digits, 8 if octal else 0), start)
    if (real := _FLOAT.fullmatch(text)) and math.isfinite(float(real[1])):
        return float(real[1])
    raise ParseError(start, f"{quote(text)} is not a valid number")


def _apply(
    function: Callable[..., Number],
    operands: tuple[Number, ...],
    symbol: str,
    start: int,
) -> Number:
    try:
        return _checked(function(*operands), start)
    except ZeroDivisionError:
        raise ParseError(start, "division by zero") from None
    except (TypeError, ValueError):
        shown = " and ".join(map(str, operands))
        raise ParseError(start, f"'{symbol}' does not apply to {shown}") from None


def _checked(value: Number, start: int, largest: int = 2**63) -> Number:
    """On the way 2**63 is allowed, so that its negative can be written."""
    if isinstance(value, float):
        if math.isnan(value):
            raise ParseError(start, "the result is not a number")
    elif not -(2**63) <= value <= largest:
        raise ParseError(start, "this number does not fit in 64 bits")
    return value
