"""Run a kernel on numpy arrays, whichever framework's tensors it takes."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..core.operands import leaves, map_leaves
from ..core.signature import Kernel
from .backends import (
    FRAMEWORKS,
    NUMPY,
    Backend,
    Program,
    as_numpy,
    framework_of,
    framework_of_module,
    imported_frameworks,
)
from .data import Array, arrays_in, is_inexact, is_key, map_arrays
from .derivatives import Weights
from .errors import BrokenSamples, Unavailable, place_of, place_of_function
from .workers import retire


class Bridged:
    """A kernel as a function of numpy arrays. What it writes shows in those arrays.

    Its annotations tell its backend. Without them, its first call does: it is given arrays,
    and then the tensors of the framework that it calls or whose tensors it returns. Where its
    module imports one framework and no numpy, that framework's tensors come first.
    """

    def __init__(self, kernel: Kernel, device: str | None = None) -> None:
        self.__wrapped__ = kernel
        self.device = device
        self.backend: Backend | None = None  # until the first call
        # A worker's copy of the kernel may have only the globals that it reads.
        self._imported = _imported_beside(kernel)
        self._id = uuid.uuid4().hex  # the same in each copy that a worker gets

    def __call__(self, *values: Any) -> Any:
        if self.backend is None:
            self.backend, returned = self._first_call(values)
            return returned
        try:
            return self._call(self.backend, values)
        except (AttributeError, TypeError) as error:
            # The first call may have taken a branch that hands its argument through.
            is_on_array = self.backend == NUMPY and "ndarray" in str(error)
            found = is_on_array and self._after_failing_on_arrays(values, error)
            if not found:
                raise
        self.backend, returned = found
        return returned

    def gradients(
        self, arrange: Callable[[Any], list[Any]], values: list[Any], weights: Weights
    ) -> list[Any]:
        """One per argument. ``arrange`` makes what the kernel returns an entry per output."""
        if self.backend is None:
            self(*map_arrays(np.copy, values))
        backend, arrays = self.backend, arrays_in(values)
        assert backend is not None
        varied = [n for n, array in enumerate(arrays) if is_inexact(array)]

        def pull_back(tensors: list[Any]) -> list[Any]:
            def function(*inputs: Any) -> list[Any]:
                given = dict(enumerate(tensors)) | dict(zip(varied, inputs))
                outputs = arrange(self._apply(values, given.values()))
                return leaves(outputs[position] for position in weights)

            inputs, seeds = [tensors[n] for n in varied], tensors[len(arrays) :]
            return backend.pull_back(function, inputs, seeds)

        program = self._program(pull_back, [*values, "gradients of", *weights])
        operands = map_leaves(np.array, [*arrays, *leaves(weights.values())])
        found = iter(self._run(backend, program, operands))

        def gradient(array: Array) -> Array:
            tensor = next(found) if is_inexact(array) else None
            return np.zeros(array.shape) if tensor is None else tensor

        return map_arrays(gradient, values)

    def _call(self, backend: Backend, values: Sequence[Any]) -> Any:
        if backend == NUMPY:
            return as_numpy(self.__wrapped__(*values))
        program = self._program(functools.partial(self._apply, values), values)
        return self._run(backend, program, arrays_in(values))

    def _run(self, backend: Backend, program: Program, arrays: Sequence[Array]) -> Any:
        if self.device is None:
            return as_numpy(backend.run(program, arrays, None))
        if not backend.has_device(self.device):
            raise Unavailable(f"{backend.name} has no device '{self.device}' here")
        try:
            return as_numpy(backend.run(program, arrays, self.device))
        except Exception:
            if not _is_usable(backend, self.device):
                retire()
            raise

    def _apply(self, values: Sequence[Any], tensors: Iterable[Any]) -> Any:
        rest = iter(tensors)
        return self.__wrapped__(*map_arrays(lambda _: next(rest), values))

    def _program(
        self, function: Callable[[list[Any]], Any], values: Sequence[Any]
    ) -> Program:
        return Program(function, self._id, repr(map_arrays(lambda _: ..., values)))

    def _first_call(self, values: Sequence[Any]) -> tuple[Backend, Any]:
        backend = _declared_framework(
            inspect.unwrap(self.__wrapped__, stop=framework_of)
        )
        if any(map(is_key, arrays_in(values))):
            backend = FRAMEWORKS["jax"]
        if backend is not None:
            return backend, self._call(backend, values)
        # x.transpose(0, 1) runs on an array too, and there it does nothing.
        if len(self._imported) == 1 and NUMPY not in self._imported:
            (backend,) = self._imported
            if self._gives_tensors(backend, values):
                return backend, self._call(backend, values)
        copies = map_arrays(np.copy, values)
        try:
            with _watching_frameworks() as entered:
                returned = self.__wrapped__(*copies)
        except NotImplementedError:
            raise
        except Exception as error:
            if found := self._after_failing_on_arrays(values, error):
                return found
            raise
        candidates = [*filter(None, map(framework_of, _nested(returned)))][:1]
        # A function with a custom backward may hand arrays through as they are.
        candidates = candidates or [
            b for b in entered if self._gives_tensors(b, values)
        ]
        is_elsewhere = self.device not in (None, "cpu")
        for backend in candidates or (imported_frameworks() if is_elsewhere else ()):
            try:
                return backend, self._call(backend, values)
            except Unavailable:
                raise
            except Exception:  # noqa: BLE001, S112 - it may convert the arrays itself
                continue
        if is_elsewhere:
            cause = (
                "device= needs a kernel that takes torch's, JAX's or Paddle's tensors"
            )
            raise BrokenSamples.at(place_of_function(self), cause)
        for array, written in zip(arrays_in(values), arrays_in(copies)):
            if array.shape == written.shape:
                array[...] = written
        return NUMPY, as_numpy(returned)

    def _gives_tensors(self, backend: Backend, values: Sequence[Any]) -> bool:
        """A kernel that still returns an array is numpy's, and only calls the framework."""
        program = self._program(functools.partial(self._apply, values), values)
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            returned = backend.run(
                program, map_leaves(np.array, arrays_in(values)), None
            )
            outputs = _nested(returned)
            has_array = any(isinstance(output, np.ndarray) for output in outputs)
            return any(map(framework_of, outputs)) and not has_array
        return False

    def _after_failing_on_arrays(
        self, values: Sequence[Any], error: Exception
    ) -> tuple[Backend, Any] | None:
        called = list(_called_frameworks(error))
        candidates = called + [b for b in self._imported if b != NUMPY]
        # On an array, x.view(-1, 4) and x.transpose(1, 2) raise a ValueError.
        if isinstance(error, (AttributeError, TypeError, ValueError)):
            candidates += imported_frameworks()
        for backend in dict.fromkeys(candidates):
            try:
                return backend, self._call(backend, values)
            except Unavailable:
                raise
            except Exception as other:
                if backend in called and _is_more_telling(other, error):
                    raise other from None
        return None


def _is_usable(backend: Backend, device: str) -> bool:
    """After some of CUDA's errors, every later call in the process fails."""
    with contextlib.suppress(Exception):
        backend.synchronize(device)
        return True
    return False


def _without_partials(kernel: Any) -> Any:
    while isinstance(kernel, functools.partial):
        kernel = kernel.func
    return kernel


def _declared_framework(kernel: Any) -> Backend | None:
    """The framework that a kernel belongs to, or that its parameters' annotations name."""
    kernel = _without_partials(kernel)
    module = getattr(kernel, "__module__", "")
    if own := framework_of(kernel) or framework_of_module(module):
        return own
    known = getattr(kernel, "__globals__", {})
    annotations = str([*(_annotations(kernel) | {"return": None}).values()])
    for word in re.findall(r"[\w.]*(?:Tensor|Array|ndarray)\b", annotations):
        named = known.get(word.partition(".")[0])  # an alias, in a postponed annotation
        origin = getattr(named, "__module__", None) or getattr(named, "__name__", word)
        if framework := framework_of_module(origin):
            return framework
    return None


def _imported_beside(kernel: Any) -> list[Backend]:
    """The backends that the kernel's module has names from."""
    kernel = _without_partials(kernel)
    modules = (
        value.__name__ if isinstance(value, ModuleType) else value.__module__
        for value in getattr(inspect.unwrap(kernel), "__globals__", {}).copy().values()
        if isinstance(value, (ModuleType, type, FunctionType))
    )
    found = (
        NUMPY if str(name).startswith("numpy") else framework_of_module(name)
        for name in modules
    )
    return list(dict.fromkeys(filter(None, found)))


def _annotations(kernel: Any) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        import annotationlib

        # Reading them evaluates them, and a name may be imported under TYPE_CHECKING.
        with contextlib.suppress(TypeError):
            lenient = annotationlib.Format.FORWARDREF
            return annotationlib.get_annotations(kernel, format=lenient)
    return dict(getattr(kernel, "__annotations__", {}))


@contextlib.contextmanager
def _watching_frameworks() -> Iterator[dict[Backend, None]]:
    """Collects the frameworks whose Python code runs, unless a profiler has the hook."""
    entered: dict[Backend, None] = {}

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (
            found := framework_of_module(frame.f_globals.get("__name__"))
        ):
            entered[found] = None

    is_free = sys.getprofile() is None
    if is_free:
        sys.setprofile(watch)
    try:
        yield entered
    finally:
        if is_free:
            sys.setprofile(None)


def _called_frameworks(error: Exception) -> Iterator[Backend]:
    """The frameworks that the code which raised is part of, or names."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        known = frame.f_globals | dict(frame.f_locals)
        names = [known.get("__name__")]
        for name in (*frame.f_code.co_names, *frame.f_code.co_freevars):
            value = known.get(name)
            is_module = isinstance(value, ModuleType)
            names.append(getattr(value, "__name__" if is_module else "__module__", ""))
        yield from filter(None, map(framework_of_module, names))


def _is_more_telling(on_tensors: Exception, on_arrays: Exception) -> bool:
    """Of two failures, the one that got further is the kernel's own."""
    lines = [(place_of(error) or ("", 0))[1] for error in (on_tensors, on_arrays)]
    if lines[0] != lines[1]:
        return lines[0] > lines[1]
    return bool(re.search(r"ndarray|numpy", str(on_arrays)))


def _nested(returned: Any) -> list[Any]:
    """The tensors that a kernel returned, alone or in a tuple that may hold lists."""
    return leaves(returned if isinstance(returned, (list, tuple)) else [returned])
