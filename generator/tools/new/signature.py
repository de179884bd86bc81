"""A kernel's Python types and defaults in the YAML dialect."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

from ...diagnostics import Diagnostics
from ...model import Argument, Default, Location, Type, Value
from ...reader.defaults import DATA_TYPES, TYPES
from ...reader.signatures import format_args
from .kernels import NO_DEFAULT, KernelDeclaration, KernelParameter

_SPELLINGS = {
    "Tensor": (
        *("Tensor", "ndarray", "NDArray", "Array", "ArrayLike"),
        *("Parameter", "Buffer", "EagerParamBase"),
    ),
    "bool": ("bool",),
    "int": ("int", "SymInt"),
    "float": ("float",),
    "str": ("str",),
    "Scalar": ("number", "Number", "Scalar", "complex"),
    "DataType": ("dtype", "ScalarType", "DTypeLike", "DataType"),
    "Place": ("device", "Device", "Place"),
    "None": ("None", "NoneType"),
}
_WORDS = {word: name for name, words in _SPELLINGS.items() for word in words}
_LISTS = {"list", "List", "tuple", "Tuple", "Sequence", "Iterable"}
# What an argument with neither an annotation nor a default is, if it is no tensor.
_BY_NAME = {
    **dict.fromkeys(("axis", "dim"), "int"),
    **dict.fromkeys(("axes", "dims", "shape"), "list[int]"),
    **dict.fromkeys(("eps", "epsilon"), "float"),
    **dict.fromkeys(("keepdim", "keepdims"), "bool"),
    "dtype": "dtype",
}
_UNKNOWN = "?"
_NOWHERE = Location("")


def arguments_of(kernel: KernelDeclaration, notes: Diagnostics) -> list[Argument]:
    """A parameter that the dialect has no type for is left at its default, if it has one."""
    arguments = []
    for parameter in kernel.parameters:
        if argument := _argument(parameter, kernel.place, notes):
            arguments.append(argument)
            continue
        written = parameter.type or type(parameter.default).__name__
        cause = f"the YAML has no type for '{parameter.name}: {written}'"
        if parameter.default is NO_DEFAULT:
            cure = "annotate it as a tensor, a number, a string or a list of those"
            notes.error(kernel.place, f"{cause}; {cure}")
        else:
            notes.warning(kernel.place, f"{cause}, so it is left at its default")
    untyped = {parameter.name for parameter in kernel.parameters if not parameter.type}
    if guessed := [a for a in arguments if a.name in untyped and a.default is None]:
        message = f"with no annotations, {format_args(guessed)} is a guess"
        notes.warning(kernel.place, f"{message}: mend the entry if it is wrong")
    return arguments


def outputs_of(kernel: KernelDeclaration, notes: Diagnostics) -> list[Argument]:
    """Outputs keep the kernel's names for them, if it has names that can serve."""
    names = [result.name for result in kernel.results]
    taken = {"", *(parameter.name for parameter in kernel.parameters)}
    if len(set(names) - taken) < len(names):
        stem = "result" if "out" in taken else "out"
        names = [f"{stem}{i}" for i in range(len(names))] if names[1:] else [stem]
    if not names and not kernel.written:
        message = "the kernel returns nothing, so its rule must name what it writes"
        notes.warning(kernel.place, f"{message}, in `mutates`")
    elif len(names) == 1 and not kernel.results[0].type:
        message = "with no return annotation, the kernel is taken to have one output"
        notes.warning(kernel.place, message)
    outputs = []
    for name, result in zip(names, kernel.results):
        spellings = _spellings(result.type or "Tensor")
        type_ = _one_type(spellings)
        if type_ and type_.base == "Tensor":
            outputs.append(Argument(name, type_, None, "None" in spellings, _NOWHERE))
        else:
            message = f"the kernel returns {result.type}, but an output is a tensor"
            notes.error(kernel.place, f"{message} or a list of tensors")
    return outputs


def _argument(
    parameter: KernelParameter, place: Location | None, notes: Diagnostics
) -> Argument | None:
    name, written, default, _ = parameter
    spellings = _spellings(written or _type_of(default, name))
    type_ = _one_type(spellings)
    if type_ is None:
        return None
    optional = default is None or "None" in spellings
    if default is None or default is NO_DEFAULT:
        return Argument(name, type_, None, optional, _NOWHERE)
    try:
        return Argument(
            name, type_, Default(_value(default, type_)), optional, _NOWHERE
        )
    except (TypeError, ValueError):
        notes.warning(place, f"the YAML cannot spell the default of '{name}'")
        return Argument(name, type_, None, optional, _NOWHERE)


def _type_of(default: Any, name: str = "") -> str:
    if default is None or default is NO_DEFAULT:
        return _BY_NAME.get(name, "Tensor")
    if isinstance(default, list | tuple):
        return f"list[{' | '.join(map(_type_of, default)) or 'int'}]"
    return type(default).__name__


def _spellings(annotation: str) -> set[str]:
    """The dialect's spelling of each type that an annotation allows."""
    try:
        return set(_members(ast.parse(annotation, mode="eval").body))
    except SyntaxError:
        return {_UNKNOWN}


def _members(node: ast.expr) -> Iterator[str]:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            yield from (*_members(left), *_members(right))
        case ast.Tuple(items):
            yield from (member for item in items for member in _members(item))
        case ast.Constant(str(text)):
            yield from _spellings(text)  # a forward reference
        case ast.Constant(value):
            yield from ["None"] if value is None else []
        case ast.Subscript(outer, inner):
            yield from _generic(ast.unparse(outer).rpartition(".")[2], inner)
        case _:
            word = ast.unparse(node).rpartition(".")[2]
            if word.endswith("Tensor"):  # LongTensor, DTensor
                word = "Tensor"
            yield "int[]" if word == "Size" else _WORDS.get(word, _UNKNOWN)


def _generic(word: str, inner: ast.expr) -> Iterator[str]:
    items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
    if word in _WORDS:
        yield _WORDS[word]
    elif word in _LISTS:
        element = _one_type(set(_members(inner)))
        yield f"{element.spelling}[]" if element else _UNKNOWN
    elif word == "Optional":
        yield from (*_members(inner), "None")
    elif word == "Union":
        yield from _members(inner)
    elif word == "Literal":
        for item in items:
            yield from _spellings(type(ast.literal_eval(item)).__name__)
    elif word == "Annotated" or set(_members(items[0])) == {"Tensor"}:
        yield from _members(items[0])  # also jaxtyping's Float[Array, "b d"]
    else:
        yield _UNKNOWN


def _one_type(spellings: set[str]) -> Type | None:
    """The type that takes all of a union's values."""
    spellings = spellings - {"None"}
    for widest in ("Tensor", "DataType", "Place"):
        if widest in spellings:
            return TYPES[widest]
    if spellings == {"int", "int[]"}:  # a rule takes a bare int for a list of one
        return TYPES["int[]"]
    if len(spellings) > 1 and spellings <= {"bool", "int", "float", "Scalar"}:
        return TYPES["Scalar"]
    return TYPES.get(min(spellings)) if len(spellings) == 1 else None


def _value(default: Any, type_: Type) -> Value:
    if type_.is_list and type_.base != "Tensor":
        items = default if isinstance(default, list | tuple) else [default]
        return tuple(_element(item, type_.base) for item in items)
    return _element(default, type_.base)


def _element(value: Any, base: str) -> bool | int | float | str:
    name = str(getattr(value, "__name__", value)).rpartition(".")[2]
    if (base == "DataType" and name.upper() in DATA_TYPES) or (base, name) == (
        "Place",
        "cpu",
    ):
        return name
    if base == "str" and isinstance(value, str):
        return value
    is_number = isinstance(value, int | float) and not math.isnan(value)
    if is_number and base in ("bool", "int", "float", "Scalar"):
        number: float = value
        return number
    raise ValueError(value)
