"""Paddle's own CPU kernels on numpy arrays: the judge of the shipped catalogue."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from ..core.errors import SpmdTypeError
from ..core.signature import Signature
from .data import as_list
from .derivatives import Weights

INSTALL_HINT = "Paddle's kernel is the judge: pip install paddlepaddle==3.3.1"
_BFLOAT16, _BITS = np.dtype(ml_dtypes.bfloat16), np.dtype("uint16")


@dataclass
class PaddleKernel:
    """Stands for a kernel until the op that it serves is known."""

    name: str | None

    def __call__(self, *args: Any) -> Any:
        if self.name is None:
            raise SpmdTypeError(
                "to call it yourself, name the op: paddle_kernel('relu')"
            )
        return paddle_op(self.name, *args)


def paddle_kernel(name: str | None = None) -> Callable[..., Any]:
    """Paddle's CPU kernel of the op that it is declared for, or of the op ``name``.

    The op's arguments must be Paddle's. Its gradient is judged by Paddle's autograd.
    """
    return PaddleKernel(name)


@functools.cache
def is_installed() -> bool:
    return importlib.util.find_spec("paddle") is not None


@functools.cache
def load() -> Any:
    if not is_installed():
        raise NotImplementedError(INSTALL_HINT)
    os.environ.setdefault("GLOG_minloglevel", "2")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        paddle = importlib.import_module("paddle")
    paddle.disable_signal_handler()  # or a crash prints a stack, and may hang
    paddle.set_device("cpu")
    paddle._C_ops.relu(paddle.ones([1]))  # pay for start-up once
    return paddle


def paddle_op(name: str, *args: Any) -> Any:
    """``paddle._C_ops.<name>``, from arrays to arrays. An absent output is None."""
    return to_numpy(_call(name, to_paddle(args)))


def paddle_dtype(name: str | None) -> Any:
    """What ``paddle_op`` takes for a DataType argument."""
    return getattr(load().base.core.DataType, (name or "undefined").upper())


def serves_gradient(signature: Signature) -> bool:
    """Some gradient kernels are not exposed, and none can return a list to Python."""
    is_exposed = not is_installed() or hasattr(load()._C_ops, signature.name)
    return is_exposed and not any(output.is_list for output in signature.outputs)


def kernel(signature: Signature, *values: Any) -> Any:
    """Run an op whose signature is Paddle's."""
    return paddle_op(signature.name, *_typed(signature, values))


def autograd(signature: Signature, values: list[Any], weights: Weights) -> list[Any]:
    """Reach Paddle's gradient kernel through the forward op, whose ``signature`` it is."""
    paddle = load()
    args = to_paddle(_typed(signature, values))
    tensors = [
        a if arg.type == "Tensor" else None for arg, a in zip(signature.args, args)
    ]
    leaves = [tensor for entry in tensors for tensor in as_list(entry)]
    for leaf in leaves:
        leaf.stop_gradient = not (leaf.is_floating_point() or leaf.is_complex())
    returned = _call(signature.name, args)
    outputs = returned if isinstance(returned, tuple) else (returned,)
    paddle.autograd.backward(
        [tensor for position in weights for tensor in as_list(outputs[position])],
        to_paddle([array for arrays in weights.values() for array in arrays]),
    )

    def gradient(entry: Any) -> Any:
        if entry is None or isinstance(entry, list):
            return entry and [gradient(item) for item in entry]
        return np.zeros(entry.shape) if entry.grad is None else entry.grad.numpy()

    return list(map(gradient, tensors))


def _call(name: str, args: Sequence[Any]) -> Any:
    function = getattr(load()._C_ops, name, None)
    if function is None:
        raise NotImplementedError(f"Paddle has no op {name}")
    try:
        return function(*args)
    except RuntimeError as error:
        if "(NotFound)" in str(error) and "kernel" in str(error):
            cause = f"Paddle has no CPU kernel for {name} on this dtype"
            raise NotImplementedError(cause) from error
        raise


def _typed(signature: Signature, values: Sequence[Any]) -> list[Any]:
    def convert(type_: str, value: Any) -> Any:
        if type_ == "Place":
            return load().CPUPlace()
        return paddle_dtype(value) if type_ == "DataType" else value

    return [convert(arg.type, value) for arg, value in zip(signature.args, values)]


def to_paddle(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        paddle = load()
        if value.dtype == _BFLOAT16:  # Paddle takes and gives it as these bits
            value = value.view(_BITS)
        # Its constructor's Python wrapper takes several times as long as a small kernel.
        tensor = paddle.Tensor.__new__(paddle.Tensor)
        initialise = getattr(paddle, "original_init", paddle.Tensor.__init__)
        initialise(tensor, np.asarray(value, order="C"), paddle.CPUPlace())
        return tensor
    if isinstance(value, (list, tuple)):
        return [to_paddle(item) for item in value]
    return value


def to_numpy(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(map(to_numpy, value))
    if value is None or not (value._is_initialized() or 0 in value.shape):
        return None
    array = value.numpy()
    return array.view(_BFLOAT16) if array.dtype == _BITS else array
