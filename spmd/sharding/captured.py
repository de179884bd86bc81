"""The state that a kernel reads besides its arguments.

That is what its closure, defaults and globals hold, and for a layer or a method what its object
holds, followed as far as it is the user's own.
"""

from __future__ import annotations

import argparse
import collections
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

_LIBRARIES = sys.stdlib_module_names | {"numpy", "paddle", "spmd", "torch", "triton"}
_SCALARS = (bool, int, float, complex, str, bytes, type(None))
_MOST_SLOTS = 20_000
_ABSENT = object()


class Holding(NamedTuple):
    """One variable, attribute or item, with the value that it had when it was found."""

    holder: Any  # a mapping, a list or a closure's cell
    key: Any
    value: Any

    def read(self) -> Any:
        try:
            if type(self.holder) is CellType:
                return self.holder.cell_contents
            return self.holder[self.key]
        except (LookupError, ValueError):
            return _ABSENT

    def is_unchanged(self) -> bool:
        now, then = self.read(), self.value
        return now is then or (
            type(now) is type(then) and isinstance(now, _SCALARS) and now == then
        )

    def restore(self) -> None:
        if type(self.holder) is CellType:
            self.holder.cell_contents = self.value
        elif isinstance(self.holder, (dict, list)):
            self.holder[self.key] = self.value


class CapturedState:
    """What some kernels can reach now, nearest first.

    ``layer`` is the framework's base class of layers, whose attributes count as the user's.
    ``names`` are the global and attribute names in the user's code that was reached.
    """

    def __init__(self, kernels: Iterable[Any], layer: type) -> None:
        self.slots: list[Holding] = []
        self.names: set[str] = set()
        self._layer = layer
        self._keys: list[tuple[dict[Any, Any], frozenset[Any]]] = []
        self._lengths: list[tuple[list[Any], int]] = []
        self._reached = {id(kernel): kernel for kernel in kernels}
        queue = collections.deque(self._reached.values())
        while queue and len(self.slots) < _MOST_SLOTS:
            for value in self._look_into(queue.popleft()):
                if not isinstance(value, _SCALARS) and id(value) not in self._reached:
                    self._reached[id(value)] = value
                    queue.append(value)
        self.is_complete = not queue

    def find(self, wanted: Callable[[Any], bool]) -> list[Any]:
        return list(filter(wanted, self._reached.values()))

    def is_rebound(self) -> bool:
        """Whether a name has another value. A list that grew, as a log does, is not counted."""
        return not all(map(Holding.is_unchanged, self.slots)) or any(
            len(mapping) != len(keys) for mapping, keys in self._keys
        )

    def has_changed(self) -> bool:
        return self.is_rebound() or any(len(items) != n for items, n in self._lengths)

    def restore(self) -> None:
        """Give every name its value back."""
        for slot in self.slots:
            if not slot.is_unchanged():
                slot.restore()
        for mapping, keys in self._keys:
            for key in mapping.keys() - keys:
                del mapping[key]

    def _look_into(self, value: Any) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            yield from self._look_into_function(value)
        elif isinstance(value, (MethodType, BuiltinMethodType)):
            yield from (value.__self__, getattr(value, "__func__", None))
        elif isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, (staticmethod, classmethod)):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, dict):
            self._keys.append((value, frozenset(value)))
            yield from self._record(value, list(value))
        elif isinstance(value, list):
            self._lengths.append((value, len(value)))
            yield from self._record(value, range(len(value)))
        elif isinstance(value, tuple):
            yield from value
        elif isinstance(value, type):
            if _is_users(value):
                own = vars(value)
                keys = [key for key in own if key == "__call__" or key[:2] != "__"]
                yield from (*self._record(own, keys), *value.__bases__)
        elif isinstance(value, (self._layer, SimpleNamespace, argparse.Namespace)) or (
            _is_users(type(value)) and not isinstance(value, ModuleType)
        ):
            yield from (getattr(value, "__dict__", None), type(value))

    def _look_into_function(self, function: FunctionType) -> Iterator[Any]:
        # A library's decorator keeps the user's function in its closure.
        cells = [Holding(cell, None, None) for cell in function.__closure__ or ()]
        cells = [cell._replace(value=cell.read()) for cell in cells]
        found = [cell.value for cell in cells]
        if not _is_own_module(function.__globals__.get("__name__", "")):
            yield from filter(callable, found)
            return
        self.slots += [cell for cell in cells if cell.value is not _ABSENT]
        names = _names_in(function.__code__)
        self.names |= names
        namespace = function.__globals__
        found += self._record(namespace, names & namespace.keys())
        for module in found:  # as in config.USE_FUSED; the list grows by submodules
            if isinstance(module, ModuleType) and _is_own_module(module.__name__):
                named = self._record(vars(module), names & vars(module).keys())
                found += [v for v in named if not any(v is old for old in found)]
        yield from (*found, function.__defaults__, function.__kwdefaults__)

    def _record(self, holder: Mapping[Any, Any] | list[Any], keys: Any) -> list[Any]:
        slots = [Holding(holder, key, holder[key]) for key in keys]
        self.slots += slots
        return [slot.value for slot in slots]


def _is_users(class_: type) -> bool:
    return _is_own_module(class_.__module__)


def _is_own_module(name: object) -> bool:
    return str(name).partition(".")[0] not in _LIBRARIES


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(c) for c in code.co_consts if isinstance(c, CodeType))
    return set(code.co_names).union(*nested)
