"""Run a kernel that takes torch, JAX or Paddle tensors on numpy arrays."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
import sys
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

import ml_dtypes
import numpy as np

from . import paddle_kernels
from .data import Array, as_list, is_inexact
from .derivatives import Weights
from .errors import place_of
from .jit import Work, run_jitted
from .sample import Kernel

Function = Callable[..., list[Any]]  # from some tensors to some tensors


class _Framework:
    name: str
    autodiff: str

    @property
    def module(self) -> Any:
        return importlib.import_module(self.name)

    def tensor(self, array: Array) -> Any:
        raise NotImplementedError

    def array(self, tensor: Any) -> Array:
        return np.asarray(tensor)

    def run(self, work: Work, arrays: Sequence[Array]) -> Any:
        return work.function(list(map(self.tensor, arrays)))

    def pull_back(
        self, f: Function, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        """The gradient of each input, or None where no output depends on it."""
        raise NotImplementedError


class _Torch(_Framework):
    name, autodiff = "torch", "torch autograd"

    def tensor(self, array: Array) -> Any:
        torch, array = self.module, np.array(array, order="C")
        if array.dtype.kind == "V":  # a float that numpy knows through ml_dtypes
            bits = torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
            return bits.view(getattr(torch, array.dtype.name))
        return torch.from_numpy(array)

    def array(self, tensor: Any) -> Array:
        name = str(tensor.dtype).removeprefix("torch.")
        if hasattr(ml_dtypes, name):
            return np.asarray(tensor.float().numpy(force=True), name)
        return np.array(tensor.numpy(force=True))

    def pull_back(
        self, f: Function, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        torch = self.module
        with torch.enable_grad(), warnings.catch_warnings():
            # An op with no backward only warns, and gives no gradient.
            warnings.filterwarnings("error", ".*autograd kernel was not registered")
            leaves = [tensor.requires_grad_() for tensor in inputs]
            outputs = f(*[leaf.clone() for leaf in leaves])  # it may work in place
            pairs = [(o, w) for o, w in zip(outputs, weights) if o.requires_grad]
            outputs, weights = map(list, zip(*pairs))
            return [*torch.autograd.grad(outputs, leaves, weights, allow_unused=True)]


class _Jax(_Framework):
    name, autodiff = "jax", "jax autodiff"

    def run(self, work: Work, arrays: Sequence[Array]) -> Any:
        # Unless told, JAX would round the samples to 32 bits.
        is_wide = any(array.dtype in (np.float64, np.complex128) for array in arrays)
        with self.module.enable_x64(True) if is_wide else contextlib.nullcontext():
            return run_jitted(work, list(map(self.tensor, arrays)))

    def tensor(self, array: Array) -> Any:
        return self.module.device_put(array)

    def pull_back(
        self, f: Function, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        outputs, back = self.module.vjp(f, *inputs)
        return list(back([w.astype(o.dtype) for o, w in zip(outputs, weights)]))


class _Paddle(_Framework):
    name, autodiff = "paddle", "paddle autograd"

    def tensor(self, array: Array) -> Any:
        return paddle_kernels.to_paddle(array)

    def array(self, tensor: Any) -> Array:
        return np.asarray(paddle_kernels.to_numpy(tensor))

    def pull_back(
        self, f: Function, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        for leaf in inputs:
            leaf.stop_gradient = False
        outputs = f(*[leaf.clone() for leaf in inputs])
        pairs = [(o, w) for o, w in zip(outputs, weights) if not o.stop_gradient]
        outputs, weights = map(list, zip(*pairs))
        return list(self.module.grad(outputs, inputs, weights, allow_unused=True))


_FRAMEWORKS = {each.name: each for each in (_Torch(), _Paddle(), _Jax())}


def _of_module(name: object) -> _Framework | None:
    top = str(name).partition(".")[0]
    return _FRAMEWORKS.get("jax" if top == "jaxlib" else top)


def _of_value(value: object) -> _Framework | None:
    kind: Any = type(value)
    return _of_type(kind)


@functools.cache
def _of_type(kind: type) -> _Framework | None:
    return next(filter(None, (_of_module(k.__module__) for k in kind.__mro__)), None)


class Bridged:
    """A kernel as a function of numpy arrays.

    Its annotations tell what it takes. Without them, its first call does: it is given
    arrays, and then the tensors of the framework that it calls or whose tensors it returns.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.__wrapped__ = kernel
        self.framework: _Framework | None = None
        self._is_settled = False
        self._id = uuid.uuid4().hex  # the same in each copy that a worker gets

    def __call__(self, *values: Any) -> Any:
        if self._is_settled:
            return self._call(self.framework, values)
        self.framework, returned = self._try(values)
        self._is_settled = True
        return returned

    def gradients(
        self, arrange: Callable[[Any], list[Any]], values: list[Any], weights: Weights
    ) -> list[Any]:
        """One per argument. ``arrange`` makes what the kernel returns an entry per output."""
        framework = self.framework
        assert framework is not None
        arrays = _arrays(values)
        varied = [n for n, array in enumerate(arrays) if is_inexact(array)]

        def pull_back(tensors: list[Any]) -> list[Any]:
            def function(*inputs: Any) -> list[Any]:
                given = dict(enumerate(tensors)) | dict(zip(varied, inputs))
                outputs = arrange(self._apply(values, given.values()))
                return [tensor for n in weights for tensor in as_list(outputs[n])]

            inputs, seeds = [tensors[n] for n in varied], tensors[len(arrays) :]
            return framework.pull_back(function, inputs, seeds)

        work = self._work(pull_back, [*values, "gradients of", *weights])
        found = iter(framework.run(work, [*arrays, *_leaves([*weights.values()])]))

        def gradient(array: Array) -> Array:
            tensor = next(found) if is_inexact(array) else None
            return np.zeros(array.shape) if tensor is None else framework.array(tensor)

        return list(_each_array(values, gradient))

    def _call(self, framework: _Framework | None, values: Sequence[Any]) -> Any:
        if framework is None:
            return as_numpy(self.__wrapped__(*values))
        work = self._work(functools.partial(self._apply, values), values)
        return as_numpy(framework.run(work, _arrays(values)))

    def _apply(self, values: Sequence[Any], tensors: Iterable[Any]) -> Any:
        rest = iter(tensors)
        return self.__wrapped__(*_each_array(values, lambda _: next(rest)))

    def _work(
        self, function: Callable[[list[Any]], Any], values: Sequence[Any]
    ) -> Work:
        blanks = _each_array(values, lambda _: ...)
        return Work(function, self._id, repr(blanks))

    def _try(self, values: Sequence[Any]) -> tuple[_Framework | None, Any]:
        kernel = inspect.unwrap(self.__wrapped__, stop=_of_value)
        if framework := _declared(kernel):
            return framework, self._call(framework, values)
        try:
            returned = self.__wrapped__(*_each_array(values, np.copy))
        except NotImplementedError:
            raise
        except Exception as error:
            called = list(_called(error))
            is_about_types = isinstance(error, (AttributeError, TypeError))
            loaded = [f for f in _FRAMEWORKS.values() if f.name in sys.modules]
            for framework in dict.fromkeys(called + loaded * is_about_types):
                try:
                    return framework, self._call(framework, values)
                except Exception as other:
                    if framework in called and _is_more_telling(other, error):
                        raise other from None
            raise
        for framework in filter(None, map(_of_value, _leaves([returned]))):
            with contextlib.suppress(Exception):  # it may convert the arrays itself
                return framework, self._call(framework, values)
            break
        return None, as_numpy(returned)


def _declared(kernel: Any) -> _Framework | None:
    """The framework that a kernel belongs to, or that its parameters' annotations name."""
    while isinstance(kernel, functools.partial):
        kernel = kernel.func
    if own := _of_value(kernel) or _of_module(getattr(kernel, "__module__", "")):
        return own
    known = getattr(kernel, "__globals__", {})
    annotations = getattr(kernel, "__annotations__", {}) | {"return": None}
    for word in re.findall(
        r"[\w.]*(?:Tensor|Array|ndarray)\b", str([*annotations.values()])
    ):
        named = known.get(word.partition(".")[0])  # an alias, in a postponed annotation
        origin = getattr(named, "__module__", None) or getattr(named, "__name__", word)
        if framework := _of_module(origin):
            return framework
    return None


def _called(error: Exception) -> Iterator[_Framework]:
    """The frameworks that the code which raised is part of, or names."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        known = frame.f_globals | frame.f_locals
        names = [known.get("__name__")]
        for name in (*frame.f_code.co_names, *frame.f_code.co_freevars):
            value = known.get(name)
            is_module = isinstance(value, ModuleType)
            names.append(getattr(value, "__name__" if is_module else "__module__", ""))
        yield from filter(None, map(_of_module, names))


def _is_more_telling(on_tensors: Exception, on_arrays: Exception) -> bool:
    """Of two failures, the one that got further is the kernel's own."""
    lines = [(place_of(error) or ("", 0))[1] for error in (on_tensors, on_arrays)]
    if lines[0] != lines[1]:
        return lines[0] > lines[1]
    return bool(re.search(r"ndarray|numpy", str(on_arrays)))


def _leaves(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from _leaves(value) if isinstance(value, (list, tuple)) else [value]


def _arrays(values: Sequence[Any]) -> list[Array]:
    found: list[Array] = []
    _each_array(values, found.append)
    return found


def _each_array(values: Sequence[Any], convert: Callable[[Array], Any]) -> list[Any]:
    def each(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return convert(value)
        is_list = isinstance(value, (list, tuple)) and value
        is_tensors = is_list and isinstance(value[0], np.ndarray)
        return list(map(each, value)) if is_tensors else value

    return list(map(each, values))


def as_numpy(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        items = map(as_numpy, value)
        return list(items) if isinstance(value, list) else tuple(items)
    framework = _of_value(value)
    return value if framework is None else framework.array(value)
