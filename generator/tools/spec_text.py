"""Meshes, tensors and calls as the command line spells them."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.operands import leaves
from spmd.core.signature import Arg, Signature, python_name
from spmd.core.spec import Operand, Shape
from spmd.core.text import parse_operand, parse_sizes, quoted, shortened

from ..diagnostics import Diagnostics, InputError, suggest

_NONE = ("none", "None")
_TRUTH = {"true": True, "false": False, "1": True, "0": False}
_NUMBERS: dict[str, list[type]] = {"float": [float], "Scalar": [float, complex]}
_PLACEMENT = re.compile(r"R\b|S[0-9]|P\b")


def parse_mesh(text: str) -> tuple[int, ...]:
    """``2x4``"""
    if not re.fullmatch(r"[1-9][0-9]{0,5}(x[1-9][0-9]{0,5}){0,7}", text):
        raise argparse.ArgumentTypeError(f"a mesh is like 2 or 2x4, not {text!r}")
    return tuple(map(int, text.split("x")))


def parse_named_mesh(text: str) -> Mesh:
    """``2x4`` or ``dp=2,tp=4``"""
    if "=" not in text:
        return Mesh(parse_mesh(text))
    pairs = [re.fullmatch(r"([A-Za-z_]\w*)=([0-9]+)", p) for p in text.split(",")]
    names, sizes = ([pair[i] for pair in pairs if pair] for i in (1, 2))
    try:
        if all(pairs):
            return Mesh(parse_mesh("x".join(sizes)), names)
    except (SpmdError, argparse.ArgumentTypeError):
        pass
    raise argparse.ArgumentTypeError(
        f"a mesh with names is like dp=2,tp=4, each name once, not {text!r}"
    )


def parse_tensors(text: str, mesh: Mesh, shapes: Sequence[Shape] = ()) -> Operand:
    """One word's value, in either spelling. ``shapes`` stand in for any that it lacks."""
    if text.startswith(("[", "(")) or text in _NONE or _PLACEMENT.match(text):
        return parse_operand(text, mesh, shapes)
    return _parse_by_dims(text, mesh, shapes[0] if shapes else None)


def parse_call(
    words: Iterable[str], signature: Signature, mesh: Mesh
) -> dict[str, Any]:
    """The arguments that words such as ``x=[4,8] S0`` and ``axis=1`` give, by name."""

    def read(arg: Arg, texts: list[str]) -> Any:
        if arg.type != "Tensor":
            return _parse_attribute(arg, texts[0])
        given = [parse_tensors(text, mesh) for text in texts]
        if not arg.is_list or given == [None]:
            return given[0]
        if None in given:
            raise SpmdError("a list has no absent elements")
        return leaves(given)

    hints = {o.name: "; ask for an output with --want" for o in signature.outputs}
    return _parse_words(words, signature.args, read, "argument", hints)


def parse_outputs(
    words: Iterable[str], signature: Signature, mesh: Mesh, inferred: Sequence[Operand]
) -> list[Operand]:
    """An entry per output, None where no word names it. ``inferred`` has the shapes."""
    known = {o.name: leaves([entry]) for o, entry in zip(signature.outputs, inferred)}

    def read(output: Arg, texts: list[str]) -> Operand:
        shapes = [tensor.shape for tensor in known[output.name]]
        tensors: list[TensorSpec] = []
        for text in texts:
            # One too many is read with the last shape, and reported below.
            left = shapes[len(tensors) :] or shapes[-1:] or [()]
            tensors += leaves([parse_tensors(text, mesh, left)])
        if not tensors:
            return None
        if len(tensors) != len(shapes):
            raise SpmdError(f"it is {len(shapes)} tensor(s) here, not {len(tensors)}")
        return tuple(tensors) if output.is_list else tensors[0]

    asked = _parse_words(words, signature.outputs, read, "output", {})
    return [asked.get(output.name) for output in signature.outputs]


def _parse_words(
    words: Iterable[str],
    declared: Sequence[Arg],
    read: Callable[[Arg, list[str]], Any],
    noun: str,
    hints: Mapping[str, str],
) -> dict[str, Any]:
    """Read ``NAME=VALUE`` words, or raise InputError with every mistake among them."""
    names = {arg.name: arg for arg in declared}
    spellings = {python_name(name): arg for name, arg in names.items()} | names
    diagnostics = Diagnostics()
    texts: dict[Arg, list[str]] = {}
    for word in _rejoined(words):
        name, equals, text = word.partition("=")
        arg = spellings.get(name)
        if not equals:
            cause = "expected NAME=VALUE, as in 'x=[4,6] S0' or axis=1"
        elif arg is None:
            hint = hints.get(name) or suggest(name, names)
            hint = hint or f" (the op has {', '.join(names) or 'none'})"
            cause = f"there is no {noun} '{shortened(name)}'{hint}"
        elif arg in texts and not (arg.is_list and arg.type == "Tensor"):
            cause = f"'{arg.name}' is given twice, and is no list of tensors"
        else:
            texts.setdefault(arg, []).append(text)
            continue
        diagnostics.error(None, f"{shortened(word)}: {cause}")
    values = {}
    for arg, given in texts.items():
        try:
            values[arg.name] = read(arg, given)
        except SpmdError as error:
            written = " ".join(f"{arg.name}={text}" for text in given)
            diagnostics.error(None, f"{shortened(written)}: {error}")
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return values


def _rejoined(words: Iterable[str]) -> list[str]:
    """Put together what the shell splits: ``x=[4,6] S0`` without its quotes."""
    joined: list[str] = []
    for word in words:
        if joined and "=" not in word and re.match(r"\w+=[\[(]", joined[-1]):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _parse_by_dims(text: str, mesh: Mesh, shape: Shape | None) -> TensorSpec:
    """``64x32:0+1,-1:sum@2``, which has an entry per dimension of the tensor."""
    sizes, *fields = text.split(":")
    if sizes == "scalar":
        shape = ()
    elif sizes or shape is None:
        if not re.fullmatch(r"[-?0-9]+(x[-?0-9]+)*", sizes):
            raise SpmdError(f"a shape is like [64,32] or 64x32, not {quoted(sizes)}")
        shape = parse_sizes(sizes.split("x"))
    partial = _parse_partial(fields.pop()) if fields and "@" in fields[-1] else {}
    if len(fields) > 1:
        raise SpmdError("a tensor is SHAPE:DIMS:PARTIAL, as in 64x32:0,-1:sum@1")
    dims = [_parse_axes(entry) for entry in fields[0].split(",")] if fields else None
    return TensorSpec(shape, mesh, dims, partial)


def _parse_axes(text: str) -> list[int | str]:
    return [] if text == "-1" else [_parse_axis(axis) for axis in text.split("+")]


def _parse_axis(text: str) -> int | str:
    if re.fullmatch(r"[0-9]{1,6}", text):
        return int(text)
    if re.fullmatch(r"[A-Za-z_]\w*", text):
        return text
    raise SpmdError(f"expected a mesh dimension, not {quoted(text)}")


def _parse_partial(text: str) -> dict[Any, str]:
    partial: dict[int | str, str] = {}
    for item in text.split(","):
        kind, at, axes = item.partition("@")
        if not at:
            raise SpmdError("a partial follows a colon of its own: 64x32:0,-1:sum@1")
        for axis in map(_parse_axis, axes.split("+")):
            if axis in partial:
                raise SpmdError(f"mesh dimension {axis} is used twice in one tensor")
            partial[axis] = kind
    return partial


def _parse_attribute(arg: Arg, text: str) -> Any:
    if text in _NONE and (arg.optional or arg.type in ("DataType", "Place")):
        return None
    if not arg.is_list:
        return _parse_value(arg.type, text)
    if text[:1] + text[-1:] in ("[]", "{}", "()"):
        text = text[1:-1]
    items = text.rstrip(", ").split(",") if text.strip() else []
    return [_parse_value(arg.type, item.strip()) for item in items]


def _parse_value(type_: str, text: str) -> Any:
    if type_ in ("str", "DataType", "Place"):
        # verify prints a string in quotes.
        return text[1:-1] if re.fullmatch(r"'[^']*'", text) else text
    if type_ in ("int", "Scalar") and re.fullmatch(r"[-+]?[0-9]{1,19}", text):
        return int(text)
    if type_ in ("bool", "Scalar") and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    for number in _NUMBERS.get(type_, ()):
        with suppress(ValueError):
            return number(text)
    wanted = {"int": "an integer", "bool": "true or false"}.get(type_, "a number")
    raise SpmdError(f"expected {wanted}, not {quoted(text)}")
