"""The numbers and strings that a kernel holds: any of them may be where it changes.

They are read from its bytecode and from whatever that names: defaults, closure, globals,
the attributes of objects and modules, and helpers. No code is run.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import math
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..simulator.backends.paddle import load
from ..simulator.paddle_kernels import PaddleKernel, paddle_op

# Their own code is full of numbers that concern no caller, so only their defaults are read.
_LIBRARIES = {"numpy", "scipy", "torch", "jax", "jaxlib", "paddle", "ml_dtypes", "spmd"}
_LIBRARIES |= sys.stdlib_module_names
_CATALOGUE = "spmd.rules."
# Where decorators and the frameworks' wrappers keep the function that they were given.
_WRAPPED = ("__wrapped__", "fun", "fwd", "bwd", "fn", "_init_fn", "_dygraph_function")
_ENTRY_POINTS = ("__call__", "forward", "backward")
_CHILDREN = ("_modules", "_sub_layers", "_buffers")
_COMPARISON = re.compile(
    r"eq|ne|[lg][te]|(not_)?equal|(less|greater)(_equal|_than)?|isin|ignore_\w+|pad\w*_id\w*"
)
_COMPARING = ("COMPARE_OP", "CONTAINS_OP")
_MOST_OBJECTS, _MOST_ITEMS = 2000, 64


@dataclass(frozen=True)
class Constants:
    """``numbers`` are in the order found, so the kernel's own precede its helpers'.

    ``compared`` are those that something may be tested against. The others are literals in
    arithmetic or indexing, as the -1 of ``x.sum(-1)`` is. ``choices`` are sets of strings
    that are alternatives, each with the name of the variable that is compared with them.
    ``is_raw`` says that the code calls one of Paddle's own kernels, past its Python checks.
    """

    numbers: tuple[float, ...] = ()
    compared: frozenset[float] = frozenset()
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()
    is_raw: bool = False


def constants_of(*functions: object) -> Constants:
    reader = _ConstantReader(functions)
    choices = tuple((name, tuple(words)) for name, words in reader.choices)
    numbers = tuple(number for number, _ in reader.numbers)
    return Constants(numbers, frozenset(reader.compared), choices, reader.is_raw)


def is_catalogues(function: Any) -> bool:
    return str(getattr(inspect.unwrap(function), "__module__", "")).startswith(
        _CATALOGUE
    )


class _ConstantReader:
    """A breadth-first search. An attribute is followed if any code that was read names it."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.numbers: dict[tuple[float, type], None] = {}  # 4 may be a size, 4.0 not
        self.compared: set[float] = set()
        self.choices: list[tuple[str, list[str]]] = []
        self._names = dict.fromkeys((*_WRAPPED, *_ENTRY_POINTS, *_CHILDREN))
        self._owners: list[object] = []
        self._seen: dict[int, object] = {}  # holding an object keeps its id its own
        self._queue: deque[object] = deque()
        self._add(roots)
        while self._queue:
            while self._queue:
                self._add(self._parts(self._queue.popleft()))
            for owner in self._owners:
                self._add(_attributes(owner, self._names))

    @property
    def is_raw(self) -> bool:
        stands_for = any(isinstance(each, PaddleKernel) for each in self._seen.values())
        calls = any(id(entry) in self._seen for entry in (paddle_op, load))
        return stands_for or calls or "_C_ops" in self._names

    def _add(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, (int, float, np.integer, np.floating)):
                self._note(value, is_compared=True)
            elif id(value) not in self._seen and len(self._seen) < _MOST_OBJECTS:
                self._seen[id(value)] = value
                self._queue.append(value)

    def _note(self, value: Any, is_compared: bool) -> None:
        number = value.item() if isinstance(value, np.generic) else value
        if isinstance(number, bool) or not abs(number) < math.inf:
            return
        number = int(number) if isinstance(number, int) else float(number)
        self.numbers[number, type(number)] = None
        if is_compared:
            self.compared.add(number)

    def _parts(self, value: Any) -> Iterable[object]:
        if value is None or isinstance(value, (str, bytes)):
            return ()
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, (MethodType, staticmethod, classmethod)):
            return value.__func__, getattr(value, "__self__", None)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, functools.partial):
            return (*value.args, *value.keywords.values(), value.func)
        if isinstance(value, (dict, list, tuple, set, frozenset)):
            return self._of_container(value)
        if inspect.isbuiltin(value):
            return [value.__self__]  # as a torch.autograd.Function is to its ``apply``
        self._owners.append(value)
        return self._of_object(value)

    def _of_object(self, value: Any) -> Iterator[object]:
        kind = type(value)
        if not isinstance(value, (type, ModuleType)) and _is_library(kind.__module__):
            if hasattr(kind, "shape") and hasattr(kind, "dtype"):
                yield from _of_tensor(value)
            elif hasattr(kind, "forward"):  # a framework's layer, as its user set it up
                yield from (v for k, v in vars(value).items() if not k.startswith("_"))
            yield from _torch_implementations(value)

    def _of_container(self, container: Any) -> Iterable[object]:
        if len(container) > _MOST_ITEMS:
            return [len(container)]
        is_set = isinstance(container, (set, frozenset))
        items = sorted(container, key=repr) if is_set else list(container)
        if len(items) > 1 and all(isinstance(item, str) for item in items):
            self.choices.append(("", items))
        return [*items, *container.values()] if isinstance(container, dict) else items

    def _of_function(self, function: FunctionType) -> Iterator[object]:
        defaults = (
            *(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).values(),
        )
        yield from _attributes(function, _WRAPPED)
        is_library = _is_library(function.__globals__.get("__name__", ""))
        if is_library:
            yield from (d for d in defaults if type(d) is int and d < -2)  # a sentinel
        else:
            yield from defaults
            for name in self._read_code(function.__code__):
                yield function.__globals__.get(name, sys.modules.get(name))
        for cell in function.__closure__ or ():
            try:
                held = cell.cell_contents
            except ValueError:  # the variable is not assigned yet
                continue
            if not is_library or callable(held):
                yield held

    def _read_code(self, code: CodeType) -> list[str]:
        """Note the literals of ``code`` and of the functions inside it; return its names."""
        names = list(code.co_names)
        self._names.update(dict.fromkeys(names))
        keywords = [k for c in code.co_consts if isinstance(c, tuple) for k in c]
        words = [word for word in (*names, *keywords) if isinstance(word, str)]
        calls_comparison = any(map(_COMPARISON.fullmatch, words))
        steps = list(dis.get_instructions(code))
        alternatives: dict[str, list[str]] = {}
        for before, step, after in zip(
            [steps[0], *steps], steps, [*steps[1:], steps[0]]
        ):
            if step.opname not in ("LOAD_CONST", "LOAD_SMALL_INT"):
                continue
            is_tested = after.opname in _COMPARING
            is_compared = is_tested or calls_comparison or "STORE" in after.opname
            for literal in _literals(step.argval):
                if isinstance(literal, (int, float)):
                    self._note(literal, is_compared)
                elif isinstance(literal, str) and is_tested:
                    alternatives.setdefault(str(before.argval), []).append(literal)
                elif isinstance(literal, CodeType):
                    names += self._read_code(literal)
            if (
                "KEY_MAP" in after.opname
            ):  # the keys of a dictionary that is written out
                self._of_container(step.argval)
        self.choices += alternatives.items()
        return names


def _literals(constant: object) -> list[object]:
    if isinstance(constant, frozenset):
        return sorted(constant, key=repr)
    if isinstance(constant, slice):
        return [constant.start, constant.stop, constant.step]
    if isinstance(constant, tuple):
        return [literal for item in constant for literal in _literals(item)]
    return [constant]


def _is_library(module: object) -> bool:
    name = str(module)
    return name.partition(".")[0] in _LIBRARIES and not name.startswith(_CATALOGUE)


def _attributes(owner: object, names: Iterable[str]) -> Iterator[object]:
    """Read from dictionaries and slots, as a property or ``__getattr__`` may do anything."""
    classes = owner.__mro__ if isinstance(owner, type) else type(owner).__mro__
    spaces: list[Mapping[str, Any]] = [
        vars(each) for each in classes if not _is_library(each.__module__)
    ]
    if not isinstance(owner, type) and type(owner).__dictoffset__:
        spaces.insert(0, object.__getattribute__(owner, "__dict__"))
    is_foreign = isinstance(owner, ModuleType) and _is_library(owner.__name__)
    for name in names:
        for value in (space[name] for space in spaces if name in space):
            if inspect.ismemberdescriptor(value) and not isinstance(owner, type):
                yield getattr(owner, name, None)
            elif not (is_foreign and isinstance(value, (int, float, type))):
                yield value


def _of_tensor(tensor: Any) -> Iterator[object]:
    """A table's length is a limit on positions, and a scalar is a constant like another."""
    with contextlib.suppress(Exception):  # a key, or a tensor with no storage
        yield from tuple(tensor.shape) or [tensor.item()]


def _torch_implementations(value: Any) -> Iterator[object]:
    """The Python function behind ``torch.ops.namespace.name``."""
    definitions = sys.modules.get("torch._library.custom_ops")
    if definitions and type(value).__module__ == "torch._ops":
        held = vars(value)
        name = held.get("_qualified_op_name") or held.get("_name", "")
        yield definitions.OPDEFS.get(name.partition(".")[0])
