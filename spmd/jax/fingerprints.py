"""Hashable values that tell whether a kernel would be traced as it was before.

A kernel reads its closure and its globals at each call, and ``jit`` would read them once. Most
kernels read only constants, which ``of_state`` shows in microseconds. Any other is traced again,
and ``of_jaxpr`` shows whether it has to be compiled again too.
"""

from __future__ import annotations

import dataclasses
import dis
import enum
import functools
import itertools
import types
from collections.abc import Hashable
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from .arrays import is_key
from .internals import INCIDENTAL_PARAMS
from .jaxprs import Recording

_ATOMS = frozenset({type(None), bool, int, str, bytes, type(...), range})
_JITTED = type(jax.jit(abs))  # jit has frozen such a function's state on one device too
_CONSTANTS = np.dtype, np.ufunc, jax.numpy.ufunc, enum.Enum, _JITTED
# Libraries whose functions give the same trace for the same arguments.
_PURE = frozenset({"jax", "math", "operator", "_operator", "functools", "_functools"})
# Builtins that reach state which the code does not name, or that have an effect.
_IMPURE = frozenset({"__import__", "eval", "exec", "globals", "input", "open", "print"})


class _MayChange(Exception):
    """A value's state cannot be read off it cheaply."""


def of_state(value: Any) -> Hashable | None:
    """All that a function can read, or None if some of that is mutable."""
    try:
        state: Hashable = _state(value, {})
    except (_MayChange, ValueError):  # ValueError: a cell that is not filled yet
        return None
    return state


def _state(value: Any, met: dict[int, int]) -> Any:
    """``met`` numbers the functions met so far, as a backward rule names its own function."""
    kind = type(value)
    if kind in _ATOMS:
        return kind, value
    if kind is float or kind is complex or isinstance(value, np.generic):
        return kind, repr(value)  # tells -0.0 from 0.0, and a NaN equals itself
    if kind is tuple:
        return kind, *[_state(item, met) for item in value]
    if kind is types.FunctionType:
        if id(value) in met:
            return met[id(value)]
        met[id(value)] = len(met)
        return value.__code__, *[_state(item, met) for item in _read_by(value)]
    if kind is functools.partial:
        return kind, _state((value.func, value.args, *value.keywords.items()), met)
    if kind is jax.custom_vjp or kind is jax.custom_jvp:
        rules = [getattr(value, name, None) for name in ("fwd", "bwd", "jvp")]
        return value, _state((value.fun, *rules), met)
    if (
        isinstance(value, _CONSTANTS)
        or (kind is types.ModuleType and _is_pure(value.__name__))
        or (kind is types.BuiltinFunctionType and _is_pure(value.__module__))
        or (isinstance(value, type) and _is_library_type(value))
    ):
        return kind, value
    raise _MayChange


def _read_by(function: Any) -> list[Any]:
    scope = function.__globals__
    read = [cell.cell_contents for cell in function.__closure__ or ()]
    if _is_pure(scope.get("__name__")):
        return read
    names = _globals_read(function.__code__)
    if names is None or function.__dict__.keys() - {"__wrapped__"}:
        raise _MayChange
    for name, attribute in names:
        value = scope.get(name)
        # Of any other module, such as numpy or a project's settings, only what is named counts.
        if (
            attribute
            and type(value) is types.ModuleType
            and not _is_pure(value.__name__)
        ):
            value = getattr(value, attribute, value)
        read.append(value)
    return [*read, function.__defaults__, *(function.__kwdefaults__ or {}).values()]


@functools.lru_cache(maxsize=4096)
def _globals_read(code: types.CodeType) -> tuple[tuple[str, str | None], ...] | None:
    """Each global with the attribute that is read of it. None if the code changes state."""
    names = []
    for this, following in itertools.pairwise(dis.get_instructions(code)):
        if this.opname in ("IMPORT_NAME", "STORE_GLOBAL", "STORE_ATTR") or (
            this.opname == "STORE_DEREF" and this.argval in code.co_freevars
        ):
            return None
        if this.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            if this.argval in _IMPURE:
                return None
            is_attribute = following.opname in ("LOAD_ATTR", "LOAD_METHOD")
            names.append((this.argval, following.argval if is_attribute else None))
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            if (more := _globals_read(inner)) is None:
                return None
            names += more
    return tuple(dict.fromkeys(names))


def _is_pure(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _PURE


def _is_library_type(kind: type) -> bool:
    return (
        _is_pure(kind.__module__)
        or issubclass(kind, np.generic)
        or kind in (bool, int, float, complex)
    )


def of_jaxpr(jaxpr: Any, with_derivatives: bool) -> Hashable:
    """Equal for two jaxprs only if they compute the same from their consts and arguments.

    A custom derivative is a new closure at each trace, so jaxprs with one differ, unless
    derivatives are left out.
    """
    numbers = {v: n for n, v in enumerate([*jaxpr.constvars, *jaxpr.invars])}

    def atom(value: Any) -> Hashable:
        if isinstance(value, Literal):
            return value.aval, np.asarray(value.val).tobytes()
        return numbers[value]

    parts: list[Hashable] = [len(jaxpr.constvars), tuple(v.aval for v in numbers)]
    for equation in jaxpr.eqns:
        params = [
            (name, _parameter(value, with_derivatives))
            for name, value in equation.params.items()
            if with_derivatives or name not in INCIDENTAL_PARAMS
        ]
        operands = tuple(map(atom, equation.invars))
        parts.append((equation.primitive, equation.ctx, operands, *params))
        for variable in equation.outvars:
            numbers[variable] = len(numbers)
    return *parts, *map(atom, jaxpr.outvars)


def of_recording(recording: Recording) -> Hashable:
    """Equal for two recordings only if they give the same values, with what they captured."""
    captured = [
        (
            np.asarray(x)
            if getattr(x, "is_fully_addressable", True) and not is_key(x)
            else x
        )
        for x in recording.captured
    ]
    return (_parameter([recording.jaxpr, *captured], with_derivatives=False),)


def _parameter(value: Any, with_derivatives: bool) -> Any:
    if isinstance(value, Jaxpr):
        return of_jaxpr(value, with_derivatives)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, ClosedJaxpr):
        items = [value.jaxpr, *value.consts]
    elif isinstance(value, (tuple, list)):
        items = list(value)
    elif dataclasses.is_dataclass(value):  # Pallas keeps its index maps in them
        items = [getattr(value, f.name) for f in dataclasses.fields(value) if f.compare]
    else:
        try:
            hash(value)
        except TypeError:
            return _ByIdentity(value)
        return type(value), value
    return type(value), *[_parameter(item, with_derivatives) for item in items]


class _ByIdentity:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __hash__(self) -> int:
        return id(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other._value is self._value
