"""PaddlePaddle's tensors."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import warnings
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ..errors import Unavailable
from ..fences import is_fenced
from .base import Backend, NotDifferentiable, TensorFunction, parse_device

_BFLOAT16, _BITS = np.dtype(ml_dtypes.bfloat16), np.dtype("uint16")
_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")


@functools.cache
def is_installed() -> bool:
    return importlib.util.find_spec("paddle") is not None


@functools.cache
def load() -> Any:
    """The ``paddle`` module, quiet and on the CPU."""
    if not is_installed():
        hint = "Paddle's kernel is the judge: pip install paddlepaddle==3.3.1"
        raise Unavailable(hint)
    os.environ.setdefault("GLOG_minloglevel", "2")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        paddle = importlib.import_module("paddle")
    paddle.disable_signal_handler()  # or a crash prints a stack, and may hang
    paddle.set_device("cpu")
    paddle._C_ops.relu(paddle.ones([1]))  # pay for start-up once
    return paddle


class PaddleBackend(Backend):
    name, autodiff = "paddle", "paddle autograd"

    def tensor(self, array: NDArray[Any], device: str | None) -> Any:
        paddle, name = load(), array.dtype.type.__name__
        if name in _FLOAT8:  # Paddle reads no such array, but can cast to it
            return self.tensor(array.astype("float32"), device).astype(name)
        shares_memory = is_fenced(array) and array.size > 0
        if array.dtype == _BFLOAT16:  # Paddle takes and gives it as these bits
            array = array.view(_BITS)
        # Its constructor's Python wrapper takes several times as long as a small kernel.
        tensor = paddle.Tensor.__new__(paddle.Tensor)
        initialise = getattr(paddle, "original_init", paddle.Tensor.__init__)
        value, is_persistable = np.asarray(array, order="C"), False
        initialise(tensor, value, paddle.CPUPlace(), is_persistable, shares_memory)
        return tensor if device is None else tensor.to(self._device(device))

    def array(self, tensor: Any) -> Any:
        """None for an output that the kernel left unset."""
        if not (tensor._is_initialized() or 0 in tensor.shape):
            return None
        array = tensor.numpy()
        if array.dtype == np.int8 and (name := tensor.dtype.name.lower()) in _FLOAT8:
            return array.view(name)
        return array.view(_BFLOAT16) if array.dtype == _BITS else array

    def pull_back(
        self, f: TensorFunction, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        for leaf in inputs:
            leaf.stop_gradient = False
        outputs = f(*[leaf.clone() for leaf in inputs])
        pairs = [(o, w) for o, w in zip(outputs, weights) if not o.stop_gradient]
        if not pairs:
            raise NotDifferentiable
        outputs, weights = map(list, zip(*pairs))
        return list(self.module.grad(outputs, inputs, weights, allow_unused=True))

    def has_device(self, device: str) -> bool:
        known = ["cpu", *self.module.device.get_available_device()]
        return self._device(device) in known

    def synchronize(self, device: str) -> None:
        (self.tensor(np.zeros(1, "float32"), device) + 1).numpy()

    def seed(self, seed: int, device: str | None) -> None:
        (self.module.seed if device else self._generator.manual_seed)(seed)

    def next_draws(self, device: str | None) -> object:
        places = ["cpu"]
        if device and self.has_device(device):
            places.append(self._device(device))
        return [self.module.rand([2], device=place).tolist() for place in places]

    def random_state(self) -> Any:
        return self._generator.get_state()

    def set_random_state(self, state: Any) -> None:
        self._generator.set_state(state)

    @property
    def _generator(self) -> Any:
        return self.module.base.core.default_cpu_generator()

    def _device(self, device: str) -> str:
        kind, index = parse_device(device)
        return "cpu" if kind == "cpu" else f"{kind}:{index}"
