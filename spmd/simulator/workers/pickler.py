"""Pickle work for a process that has imported none of the caller's code."""

from __future__ import annotations

import contextlib
import importlib
import io
import marshal
import pickle
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from ...core.result import Result
from ...core.spec import Placement, TensorSpec, assemble
from ...op import Op
from ...runtime.loader import import_file

_LIBRARIES = tuple(
    sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")
)
# What a kernel may hold that has no state worth carrying over.
_MADE_ANEW: dict[type, Callable[[], object]] = {
    ThreadPoolExecutor: ThreadPoolExecutor,
    type(threading.Lock()): threading.Lock,
    type(threading.RLock()): threading.RLock,
}


def pack(work: object) -> bytes:
    with io.BytesIO() as file:
        packer = _Packer(file)
        packer.dump(work)
        return pickle.dumps((list(packer.files), file.getvalue()))


def unpack(packed: bytes) -> Any:
    files, pickled = pickle.loads(packed)
    for folder, file in files:
        import_file(folder, file)
    return pickle.loads(pickled)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: dict[tuple[Path, Path], None] = {}
        # Importing a script or a test that is calling us would run it again.
        frames = traceback.walk_stack(sys._getframe())
        self._running = {frame.f_globals.get("__name__") for frame, _ in frames}

    def reducer_override(self, value: Any) -> Any:
        if type(value) is TensorSpec:  # there are many, and they need no checking again
            return assemble, (value.shape, value.mesh, value.placement)
        if type(value) in (Placement, Result):
            return NotImplemented
        if isinstance(value, CodeType):  # cloudpickle drops the file, which errors need
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, Op):
            return _reduce_op(value)
        if type(value) in _MADE_ANEW:
            return _anew, (list(_MADE_ANEW).index(type(value)),)
        if isinstance(value, ModuleType):
            self._note_file(value)
        elif isinstance(value, (FunctionType, type)):
            module = sys.modules.get(value.__module__)
            if module and not self._note_file(module) and self._is_caller(module):
                with contextlib.ExitStack() as stack:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
                    return self._reduce(value)
        return self._reduce(value)

    def _reduce(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
            return super().reducer_override(_with_textual_annotations(value))

    def _note_file(self, module: ModuleType) -> bool:
        """A file of a rules folder has a name that only ``import_file`` can find."""
        package = module.__name__.partition(".")[0]
        if not package.startswith("_spmd_rules_"):
            return False
        folder = Path(sys.modules[package].__path__[0])
        file = Path(getattr(module, "__file__", None) or folder / "__init__.py")
        self.files[folder, file.relative_to(folder)] = None
        return True

    def _is_caller(self, module: ModuleType) -> bool:
        name, file = module.__name__, getattr(module, "__file__", None) or ""
        is_library = name.partition(".")[0] == "spmd" or file.startswith(_LIBRARIES)
        is_registered = name in cloudpickle.list_registry_pickle_by_value()
        return name in self._running and not is_library and not is_registered


def _with_textual_annotations(function: FunctionType) -> FunctionType:
    """From Python 3.14, reading annotations fails on a name imported under TYPE_CHECKING."""
    annotationlib = importlib.import_module("annotationlib")
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    for name in ("__module__", "__qualname__", "__doc__", "__kwdefaults__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    as_text = annotationlib.Format.STRING
    copy.__annotations__ = annotationlib.get_annotations(function, format=as_text)
    return copy


def _anew(index: int) -> object:
    return list(_MADE_ANEW.values())[index]()


def _reduce_op(op: Op) -> Any:
    """An op's caches stay behind, and a body that is not yet imported stays so."""
    signature = op.signature
    state = {k: v for k, v in vars(op).items() if not hasattr(v, "cache_info")}
    state.pop("frame", None)
    state["parent"] = op.parent  # its package may not be importable there
    forward = signature.forward and str(signature.forward)
    return _new_op, (str(signature), op.rule, forward), state


def _new_op(signature: str, rule: str, forward: str | None) -> Op:
    return Op(signature, rule=rule, forward=forward)
