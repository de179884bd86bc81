"""One entry's nodes to an op."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, Literal, TypeVar

from ..diagnostics import suggest
from ..model import Argument, ForwardDef, Location, Name, OpDef
from . import limits
from .document import Node
from .forward_lines import ShortForm
from .keys import read_keys
from .scanner import Ambiguity, ParseError, Scanner, name_problem, quote
from .signatures import ParsedArgument, parse_args, parse_forward, parse_outputs
from .source import File

T = TypeVar("T")
KeyValues = dict[str, Node | None]

_NULLS = ("", "~", "null", "Null", "NULL")
_ANYTHING = re.compile(r".*", re.DOTALL)


def read_op(file: File, entry: Node, short: dict[str, ShortForm]) -> OpDef | None:
    """The op, as far as it could be read. Every mistake is reported to ``file``.

    An op that only names its forward op is noted in ``short``, to be completed.
    """
    usual_key = "op" if file.kind == "forward" else "backward_op"
    if entry.pairs is None:
        file.error(entry.place(file), f"expected an op, starting with '- {usual_key}:'")
        return None
    values = read_keys(file, entry)
    key = "op" if "op" in values else usual_key
    if "backward_op" in values:
        key = "backward_op"
    kind: Literal["forward", "backward"] = "forward" if key == "op" else "backward"
    line = values.get("forward")
    is_short = line is not None and (line.text or "").strip().isidentifier()
    omitted = [k for k in ("args", "output") if k not in values]
    required = (key,) if is_short else (key, *omitted)
    missing = [f"'{k}'" for k in required if k not in values]
    if missing:
        file.error(entry.place(file), f"this op has no {' and no '.join(missing)}")
    if kind == "backward" and (stray := values.get("op")):
        file.error(stray.place(file), "an entry has 'op' or 'backward_op', not both")
    if kind == "forward" and (stray := values.get("forward")):
        file.error(stray.place(file), "only a 'backward_op' has a 'forward' line")

    name = _name(file, values, key, nulls=("",))
    optional = _names(file, values.get("optional"), "optional")
    flagged = {word.text for word in optional}
    args = _signature(file, values, "args", parse_args, flagged)
    outputs = _signature(file, values, "output", parse_outputs, flagged)
    if optional and args is not None and outputs is not None:
        _check_optional(file, optional, args + outputs)
    infer_meta = _section(file, values, "infer_meta")
    rule = _name(file, infer_meta, "spmd_rule")
    attrs = _pairs(file, infer_meta, "spmd_attrs")
    order = _pairs(file, infer_meta, "spmd_tensors")
    backward = _name(file, values, "backward")
    forward = None if is_short else _forward(file, values)
    invoke = _invoke(file, values)
    kernel_params = _kernel_params(file, _section(file, values, "kernel"), args)
    if name is None:
        return None
    if is_short and (parent := _name(file, values, "forward")):
        short.setdefault(name.text, ShortForm(parent, omitted, optional))
    return OpDef(
        name.text,
        kind,
        args or (),
        outputs or (),
        name.place,
        rule,
        backward,
        forward,
        invoke,
        kernel_params,
        attrs,
        order,
        "kernel" in values,
    )


def _text(file: File, node: Node, key: str) -> str | None:
    if node.text is None:
        file.error(node.place(file), f"'{key}' takes text, not a list or a mapping")
    elif len(node.text) > limits.FIELD_CHARACTERS:
        limit = f"{limits.FIELD_CHARACTERS:,} characters"
        file.error(node.place(file), f"'{key}' is over the limit of {limit}")
    else:
        return node.text
    return None


def _name(
    file: File, values: KeyValues, key: str, nulls: Collection[str] = _NULLS
) -> Name | None:
    node = values.get(key)
    if node is None or (text := _text(file, node, key)) is None:
        return None
    text = text.strip()
    problem = f"'{key}' is empty" if text in nulls else name_problem(text)
    if problem:
        file.error(node.place(file), problem)
        return None
    return Name(text, node.place(file))


def _names(file: File, node: Node | None, key: str) -> list[Name]:
    """Words written ``a, b`` or ``[a, b]``."""
    if node is None:
        return []
    names = []
    for item in [node] if node.items is None else node.items:
        text = _text(file, item, key)
        if text is None:
            continue
        if text.isidentifier():
            names.append(Name(text, item.place(file)))
            continue
        locate = item.locator(file)
        words = list(re.finditer(r"[^,\s](?:[^,]*[^,\s])?", text))
        names += [Name(word[0], locate(word.start())) for word in words]
        if not words:
            file.error(item.place(file), f"'{key}' is empty")
    return names


def _check_optional(file: File, words: list[Name], args: tuple[Argument, ...]) -> None:
    known = {arg.name for arg in args}
    for word in (word for word in words if word.text not in known):
        hint = " (is a ',' missing?)" if " " in word.text else suggest(word.text, known)
        message = f"'optional' names {quote(word.text)}, which is no argument or output"
        file.error(word.place, message + hint)


def _pairs(
    file: File, values: KeyValues, field: str
) -> tuple[tuple[Name, Name | None], ...]:
    """The body's names and the op's, as ``spmd_attrs`` and ``spmd_tensors`` pair them."""
    node = values.get(field)
    if node is None:
        return ()
    if node.pairs is None:
        example = (
            "{transpose_x: trans_x}" if field == "spmd_attrs" else "{weight: table}"
        )
        file.error(
            node.place(file),
            f"'{field}' takes the body's names and this op's, such as {example}",
        )
    attrs: dict[Name, Name | None] = {}
    for key, value in node.pairs or ():
        name = _name(file, {field: key}, field)
        if name in attrs:
            file.error(key.place(file), f"repeated key '{key.text}'")
        elif name and value.text in _NULLS:
            attrs[name] = None
        elif name:
            attrs[name] = _name(file, {name.text: value}, name.text)
    return tuple(attrs.items())


def _section(file: File, values: KeyValues, key: str) -> KeyValues:
    node = values.get(key)
    if node is None or node.text in _NULLS:
        return {}
    if node.pairs is None:
        example = "spmd_rule: Name" if key == "infer_meta" else "func: name"
        file.error(node.place(file), f"'{key}' takes keys, such as '{example}'")
    return read_keys(file, node, key)


@lru_cache(maxsize=512)  # many ops take "(Tensor x)"
def _parse_text(
    parser: Callable[[Scanner], Any], text: str
) -> tuple[Any, list[ParseError]]:
    scanner = Scanner(text)
    try:
        result = parser(scanner)
        if not scanner.done:
            raise scanner.expected("the end of the value")
    except ParseError as error:
        return None, [*scanner.problems, error]
    return result, scanner.problems


def _parse(
    file: File, values: KeyValues, key: str, parser: Callable[[Scanner], T]
) -> tuple[T, Callable[[int], Location]] | None:
    node = values.get(key)
    if node is None or (text := _text(file, node, key)) is None:
        return None
    result, problems = _parse_text(parser, "" if text in _NULLS else text)
    locate = node.locator(file)
    for problem in problems:
        is_harmless = isinstance(problem, Ambiguity) and not _names_rule(values)
        report = file.warning if is_harmless else file.error
        report(locate(problem.offset), problem.message)
    return None if result is None else (result, locate)


def _names_rule(values: KeyValues) -> bool:
    section = values.get("infer_meta")
    return any(key.text == "spmd_rule" for key, _ in section and section.pairs or ())


def _arguments(
    items: list[ParsedArgument],
    locate: Callable[[int], Location],
    optional: Collection[str] = (),
) -> tuple[Argument, ...]:
    arguments = [
        Argument(name, type_, default, name in optional, locate(offset))
        for name, type_, offset, default in items
    ]
    return tuple(arguments)


def _signature(
    file: File,
    values: KeyValues,
    key: str,
    parser: Callable[[Scanner], list[ParsedArgument]],
    optional: Collection[str],
) -> tuple[Argument, ...] | None:
    parsed = _parse(file, values, key, parser)
    return None if parsed is None else _arguments(*parsed, optional)


def _forward(file: File, values: KeyValues) -> ForwardDef | None:
    parsed = _parse(file, values, "forward", parse_forward)
    if parsed is None:
        return None
    (name, args, outputs), locate = parsed
    return ForwardDef(
        name, _arguments(args, locate), _arguments(outputs, locate), locate(0)
    )


def _invoked_name(scanner: Scanner) -> str:
    name = scanner.name("the name of the op to invoke")
    scanner.match(_ANYTHING)  # its arguments are C++
    return name


def _invoke(file: File, values: KeyValues) -> Name | None:
    parsed = _parse(file, values, "invoke", _invoked_name)
    return None if parsed is None else Name(parsed[0], parsed[1](0))


def _kernel_params(
    file: File, kernel: KeyValues, args: tuple[Argument, ...] | None
) -> tuple[str, ...] | None:
    node = kernel.get("param")
    if node is None:
        return None
    params = _names(file, node, "param")
    known = {arg.name for arg in args or ()}
    for word in params:
        if args is not None and word.text not in known:
            message = (
                f"the kernel's 'param' names {quote(word.text)}, which is no argument"
            )
            file.warning(word.place, message)
    return tuple(word.text for word in params)
