"""Parse and print ``args``, ``output`` and ``forward``.

args     = "(" [argument {"," argument} [","]] ")"
argument = type name ["=" default]
outputs  = [output {"," output}] | "()"
output   = "Tensor" ["[]"] ["(" name ["@" word] ")"] ["{" size "}"]
forward  = name args "->" outputs
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from spmd.core.signature import python_name

from ..diagnostics import suggest
from ..model import Argument, Default, Type
from . import limits
from .defaults import TYPES, format_default, parse_default
from .scanner import Ambiguity, ParseError, Scanner, quote

_TYPE = re.compile(r"\w+(?:\s*\(\s*\w+\s*\))?(?:\s*\[\s*\])?")
# As C++, Python or PyTorch would write it: const T&, list<T>, Optional[T], T?, int[2].
_FOREIGN_TYPE = re.compile(r"(?:const +\w+|\w+(?:::|[<&*?]|\[ *\w))[^\s,)]*")
_TYPES_IN_BRIEF = (
    "the types are Tensor, Scalar, bool, str, int, int64_t, float and double,"
    " each also with [], and IntArray, DataType and Place"
)
_OUTPUT_TYPE = re.compile(r"\w+(?:\s*\[\s*\])?")
_NO_OUTPUTS = re.compile(r"\(\s*\)")
_BARE_NAME = re.compile(r"(?!Tensor\b)\w+")
_SIZE = re.compile(r"\{[^{}]*\}")
# Nearly every item is this plain, and one match reads it faster than the parser.
_NAME = rf"([A-Za-z_][A-Za-z0-9_]{{0,{limits.NAME_CHARACTERS - 1}}})"
_PLAIN_ARGUMENT = re.compile(
    rf'([^\s,]+) {_NAME}(?: ?= ?([^,(){{}}"]+|{{[^{{}}"]*}}|"\w*"))?(?:,\s*|(?=\)))'
)
_PLAIN_OUTPUT = re.compile(rf"Tensor ?\({_NAME}\)(?:,\s*|\Z)")
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)


class ParsedArgument(NamedTuple):
    """An argument or an output, at the offset of its name."""

    name: str
    type: Type
    offset: int
    default: Default | None = None


class ForwardLine(NamedTuple):
    name: str
    args: list[ParsedArgument]
    outputs: list[ParsedArgument]


def parse_args(scanner: Scanner) -> list[ParsedArgument]:
    scanner.expect("(", "'(' before the arguments")
    items: list[ParsedArgument] = []
    while not scanner.take(")"):
        if _take_plain_arguments(scanner, items):
            continue
        item = _argument(scanner)
        items.append(item)
        if not scanner.take(",") and not scanner.at(")"):
            raise scanner.expected(f"',' or ')' after '{item.name}'")
    _check_names(scanner, items, "argument")
    return items


def parse_outputs(scanner: Scanner) -> list[ParsedArgument]:
    items: list[ParsedArgument] = []
    if scanner.match(_NO_OUTPUTS):
        return items
    while not scanner.done:
        if found := _PLAIN_OUTPUT.match(scanner.text, scanner.offset):
            items.append(ParsedArgument(found[1], TYPES["Tensor"], found.start(1)))
            scanner.offset = found.end()
            continue
        items.append(_output(scanner))
        if not scanner.done:
            scanner.expect(",", "',' between outputs")
    _number_nameless(scanner, items)
    _check_names(scanner, items, "output")
    return items


def parse_forward(scanner: Scanner) -> ForwardLine:
    name = scanner.name("the forward op's name")
    args = parse_args(scanner)
    scanner.expect("->", "'->' before the outputs")
    return ForwardLine(name, args, parse_outputs(scanner))


def format_args(args: Iterable[Argument | ParsedArgument]) -> str:
    return "(" + ", ".join(map(format_argument, args)) + ")"


def format_argument(arg: Argument | ParsedArgument) -> str:
    text = f"{arg.type.spelling} {arg.name}"
    if arg.default is None:
        return text
    return f"{text} = {format_default(arg.default, arg.type)}"


def format_outputs(outputs: Iterable[Argument | ParsedArgument]) -> str:
    return ", ".join(f"{o.type.spelling}({o.name})" for o in outputs) or "()"


def _take_plain_arguments(scanner: Scanner, items: list[ParsedArgument]) -> bool:
    """Read arguments while they are plain. The parser reports a mistake that stops this."""
    start = scanner.offset
    while found := _PLAIN_ARGUMENT.match(scanner.text, scanner.offset):
        spelling, name, written = found.groups()
        if spelling not in TYPES:
            break
        default = _valid_default(spelling, written) if written else None
        if written and default is None:
            break
        items.append(ParsedArgument(name, TYPES[spelling], found.start(2), default))
        scanner.offset = found.end()
    return scanner.offset > start


@lru_cache(maxsize=1024)
def _valid_default(spelling: str, text: str) -> Default | None:
    scanner = Scanner(text)
    try:
        default = parse_default(scanner, TYPES[spelling])
    except ParseError:
        return None
    return default if scanner.done else None


def _argument(scanner: Scanner) -> ParsedArgument:
    start = scanner.offset
    if foreign := scanner.match(_FOREIGN_TYPE):
        is_optional = re.search(r"(?i)optional|\?", foreign[0])
        hint = "name it under 'optional' instead" if is_optional else _TYPES_IN_BRIEF
        raise ParseError(start, f"unknown type {quote(foreign[0].strip())} ({hint})")
    written = scanner.match(_TYPE)
    if written is None:
        raise scanner.expected("')'" if scanner.done else "an argument's type")
    spelling = "".join(written[0].split())
    type_ = TYPES.get(spelling)
    if type_ is None:
        if scanner.at(",") or scanner.at(")"):
            message = f"expected a type and a name, found only {quote(spelling)}"
            raise ParseError(written.start(), message)
        hint = suggest(spelling, TYPES) or f" ({_TYPES_IN_BRIEF})"
        scanner.complain(written.start(), f"unknown type {quote(spelling)}{hint}")
    offset = scanner.offset
    name = scanner.name(f"a name after '{spelling}'")
    default = _default(scanner, type_) if scanner.take("=") else None
    return ParsedArgument(name, type_ or TYPES["Tensor"], offset, default)


def _default(scanner: Scanner, type_: Type | None) -> Default | None:
    """A bad default is reported and skipped, so that later arguments are checked too."""
    start, problem = scanner.offset, None
    try:
        if type_ is not None:
            return parse_default(scanner, type_)
    except ParseError as error:
        problem = error
    depth = 0
    for piece in _PIECE.finditer(scanner.text, start):
        if piece[0] == '"':
            break
        if depth == 0 and piece[0] in ",)":
            scanner.problems += [problem] if problem else []
            scanner.move_to(piece.start())
            return None
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
    raise problem or ParseError(start, "a bracket or a string is not closed")


def _output(scanner: Scanner) -> ParsedArgument:
    written = scanner.match(_OUTPUT_TYPE)
    if written is None:
        raise scanner.expected("'Tensor' or 'Tensor[]'")
    spelling, name, offset = "".join(written[0].split()), "out", written.start()
    spelling = "Tensor" if spelling == "SelectedRows" else spelling
    if spelling not in ("Tensor", "Tensor[]"):
        hint = (
            suggest(spelling, ["Tensor", "Tensor[]"])
            or ": use Tensor or Tensor[], or () for none"
        )
        scanner.complain(offset, f"unknown output type {quote(spelling)}{hint}")
        spelling = "Tensor"
    if scanner.take("("):
        offset = scanner.offset
        name = scanner.name("the output's name")
        if scanner.take("@"):
            scanner.name("a kind of tensor after '@'")
        scanner.expect(")", f"')' after '{name}'")
    elif word := scanner.match(_BARE_NAME):
        message = f"an output's name goes in brackets: {spelling}({word[0]})"
        raise ParseError(word.start(), message)
    if scanner.at("{") and not scanner.match(_SIZE):
        raise ParseError(scanner.offset, "this '{' is not closed")
    return ParsedArgument(name, TYPES[spelling], offset)


def _number_nameless(scanner: Scanner, outputs: list[ParsedArgument]) -> None:
    """Older files leave several outputs nameless, which matters only to a rule."""
    names = {output.name for output in outputs}
    repeats = [at for at, output in enumerate(outputs) if output.name == "out"][1:]
    for position in repeats:
        name = f"out{position}"
        while name in names:
            name += "_"
        outputs[position] = outputs[position]._replace(name=name)
        cure = "give each its own name, as in Tensor(a), Tensor(b)"
        problem = Ambiguity(outputs[position].offset, f"repeated output 'out': {cure}")
        scanner.problems.append(problem)


def _check_names(scanner: Scanner, items: list[ParsedArgument], noun: str) -> None:
    if len(items) > limits.ARGUMENTS:
        message = f"this op is over the limit of {limits.ARGUMENTS} {noun}s"
        raise ParseError(items[limits.ARGUMENTS].offset, message)
    if len({item.name.rstrip("_") for item in items}) == len(items):
        return
    seen: dict[str, ParsedArgument] = {}
    for item in items:
        first = seen.setdefault(python_name(item.name), item)
        if first is item:
            continue
        message = f"repeated {noun} '{item.name}'"
        if first.name != item.name:
            message += f": Python spells it and '{first.name}' alike"
        scanner.complain(item.offset, message)
