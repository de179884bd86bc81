"""Meshes, tensors and calls as the command line spells them."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from spmd import Mesh, SpmdError, TensorSpec
from spmd.core.mesh import Axes
from spmd.core.signature import Arg, Signature, python_name
from spmd.core.spec import Operand, Shape, flatten

from ..diagnostics import Diagnostics, InputError, suggest

SCALAR, NONE = "scalar", "none"
_MOST_ELEMENTS = 2**63
_MOST_DIMENSIONS = 64
_QUOTED = 60  # characters of a word that an error repeats
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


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


def parse_tensor(text: str, mesh: Mesh, shape: Shape | None = None) -> TensorSpec:
    """``64x32:0+1,-1:sum@2``. The text may leave its shape out if ``shape`` is given."""
    sizes, *fields = text.split(":")
    if sizes or shape is None:
        shape = _parse_shape(sizes)
    partial = _parse_partial(fields.pop()) if fields and "@" in fields[-1] else {}
    if len(fields) > 1:
        raise SpmdError("a tensor is SHAPE:DIMS:PARTIAL, as in 64x32:0,-1:sum@1")
    dims = [_parse_axes(entry) for entry in fields[0].split(",")] if fields else None
    return TensorSpec(shape, mesh, dims, partial)


def parse_call(
    words: Iterable[str], signature: Signature, mesh: Mesh
) -> dict[str, Any]:
    """The arguments that words such as ``x=4x8:0,-1`` and ``axis=1`` give, by name."""

    def read(arg: Arg, texts: list[str]) -> Any:
        if arg.type != "Tensor":
            return _parse_attribute(arg, texts[0])
        if texts == [NONE]:
            return None
        tensors = [parse_tensor(text, mesh) for text in texts]
        return tensors if arg.is_list else tensors[0]

    hints = {o.name: "; ask for an output with --want" for o in signature.outputs}
    return _parse_words(words, signature.args, read, "argument", hints)


def parse_outputs(
    words: Iterable[str], signature: Signature, mesh: Mesh, inferred: Sequence[Operand]
) -> list[Operand]:
    """An entry per output, None where no word names it. ``inferred`` has the shapes."""
    known = {o.name: flatten([entry]) for o, entry in zip(signature.outputs, inferred)}

    def read(output: Arg, texts: list[str]) -> Operand:
        made = known[output.name]
        if len(texts) != len(made):
            raise SpmdError(f"it is {len(made)} tensor(s) here, not {len(texts)}")
        tensors = [parse_tensor(t, mesh, like.shape) for t, like in zip(texts, made)]
        return tuple(tensors) if output.is_list else tensors[0]

    asked = _parse_words(words, signature.outputs, read, "output", {})
    return [asked.get(output.name) for output in signature.outputs]


def format_mesh(mesh: Mesh) -> str:
    if mesh.names is None:
        return "x".join(map(str, mesh.shape))
    return ",".join(f"{name}={size}" for name, size in zip(mesh.names, mesh.shape))


def format_axes(mesh: Mesh, axes: Axes) -> str:
    return "+".join(mesh.names[a] if mesh.names else str(a) for a in axes) or "-1"


def format_shape(shape: Shape) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape) or SCALAR


def format_placement(tensor: TensorSpec) -> str:
    """What follows the shape: nothing for a replicated scalar."""
    dims = ",".join(format_axes(tensor.mesh, axes) for axes in tensor.dims)
    partial = ",".join(
        f"{kind}@{format_axes(tensor.mesh, (axis,))}"
        for axis, kind in tensor.partial.items()
    )
    return ":".join(filter(None, (dims, partial)))


def format_tensor(tensor: TensorSpec) -> str:
    """The text that ``parse_tensor`` reads back."""
    return f"{format_shape(tensor.shape)}:{format_placement(tensor)}".rstrip(":")


def format_attribute(value: object) -> str:
    if isinstance(value, (tuple, list)):
        return f"[{','.join(map(format_attribute, value))}]"
    is_word = value is None or isinstance(value, bool)
    return str(value).lower() if is_word else str(value)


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
    for word in words:
        name, equals, text = word.partition("=")
        arg = spellings.get(name)
        if not equals:
            cause = "expected NAME=VALUE, as in x=64x32:0,-1 or axis=1"
        elif arg is None:
            hint = hints.get(name) or suggest(name, names)
            hint = hint or f" (the op has {', '.join(names) or 'none'})"
            cause = f"there is no {noun} '{_shortened(name)}'{hint}"
        elif arg in texts and not (arg.is_list and arg.type == "Tensor"):
            cause = f"'{arg.name}' is given twice, and is no list of tensors"
        else:
            texts.setdefault(arg, []).append(text)
            continue
        diagnostics.error(None, f"{_shortened(word)}: {cause}")
    values = {}
    for arg, given in texts.items():
        try:
            values[arg.name] = read(arg, given)
        except SpmdError as error:
            quoted = " ".join(f"{arg.name}={text}" for text in given)
            diagnostics.error(None, f"{_shortened(quoted)}: {error}")
    if diagnostics.failed:
        raise InputError(diagnostics.items)
    return values


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}..."


def _parse_shape(text: str) -> Shape:
    if text == SCALAR:
        return ()
    sizes = text.split("x")
    if not all(re.fullmatch(r"[0-9]{1,19}|\?|-1", size) for size in sizes):
        raise SpmdError(
            f"a shape is like 64x32, ?x32 or {SCALAR}, not {_shortened(text)!r}"
        )
    if len(sizes) > _MOST_DIMENSIONS:
        raise SpmdError(f"a tensor has at most {_MOST_DIMENSIONS} dimensions")
    shape = tuple(-1 if size == "?" else int(size) for size in sizes)
    if math.prod(max(size, 1) for size in shape) >= _MOST_ELEMENTS:
        raise SpmdError("a tensor has fewer than 2**63 elements")
    return shape


def _parse_axes(text: str) -> list[int | str]:
    return [] if text == "-1" else [_parse_axis(axis) for axis in text.split("+")]


def _parse_axis(text: str) -> int | str:
    if re.fullmatch(r"[0-9]{1,6}", text):
        return int(text)
    if re.fullmatch(r"[A-Za-z_]\w*", text):
        return text
    raise SpmdError(f"expected a mesh dimension, not {_shortened(text)!r}")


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
    if text == NONE and (arg.optional or arg.type in ("DataType", "Place")):
        return None
    if not arg.is_list:
        return _parse_value(arg.type, text)
    if text[:1] + text[-1:] in ("[]", "{}", "()"):
        text = text[1:-1]
    items = text.split(",") if text.strip() else []
    return [_parse_value(arg.type, item.strip()) for item in items]


def _parse_value(type_: str, text: str) -> Any:
    if type_ in ("str", "DataType", "Place"):
        return text
    if type_ in ("int", "Scalar") and re.fullmatch(r"[-+]?[0-9]{1,19}", text):
        return int(text)
    if type_ in ("bool", "Scalar") and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if type_ in ("float", "Scalar"):
        try:
            return float(text)
        except ValueError:
            pass
    wanted = {"int": "an integer", "bool": "true or false"}.get(type_, "a number")
    raise SpmdError(f"expected {wanted}, not {_shortened(text)!r}")
