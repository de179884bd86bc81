"""PyTorch's tensors."""

from __future__ import annotations

import warnings
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ..fences import is_fenced
from .base import Backend, NotDifferentiable, TensorFunction, parse_device


class TorchBackend(Backend):
    name, autodiff = "torch", "torch autograd"

    def tensor(self, array: NDArray[Any], device: str | None) -> Any:
        torch = self.module
        array = array if is_fenced(array) else np.array(array, order="C")
        name = array.dtype.type.__name__
        if hasattr(ml_dtypes, name):  # torch reads no such array, but can view its bits
            bits = torch.from_numpy(array.view(f"int{8 * array.itemsize}"))
            tensor = bits.view(getattr(torch, name))
        else:
            tensor = torch.from_numpy(array)
        return tensor if device is None else tensor.to(self._device(device))

    def array(self, tensor: Any) -> NDArray[Any]:
        name = str(tensor.dtype).removeprefix("torch.")
        if hasattr(ml_dtypes, name):
            integer = getattr(self.module, f"int{8 * tensor.element_size()}")
            bits = tensor.detach().contiguous().view(integer).numpy(force=True)
            return np.array(bits).view(name)
        return np.array(tensor.numpy(force=True))

    def pull_back(
        self, f: TensorFunction, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        torch = self.module
        with torch.enable_grad(), warnings.catch_warnings():
            # An op with no backward only warns, and gives no gradient.
            warnings.filterwarnings("error", ".*autograd kernel was not registered")
            leaves = [tensor.requires_grad_() for tensor in inputs]
            outputs = f(*[leaf.clone() for leaf in leaves])  # it may work in place
            pairs = [(o, w) for o, w in zip(outputs, weights) if o.requires_grad]
            if not pairs:
                raise NotDifferentiable
            outputs, weights = map(list, zip(*pairs))
            return [*torch.autograd.grad(outputs, leaves, weights, allow_unused=True)]

    def has_device(self, device: str) -> bool:
        kind, index = parse_device(device)
        module = getattr(self.module, "cuda" if kind == "gpu" else kind, None)
        return hasattr(module, "device_count") and index < module.device_count()  # type: ignore[union-attr]

    def synchronize(self, device: str) -> None:
        self.module.zeros(1, device=self._device(device)).cpu()

    def seed(self, seed: int, device: str | None) -> None:
        # Seeding every device takes a hundred times as long as seeding the CPU.
        seeded = self.module if device else self.module.default_generator
        seeded.manual_seed(seed)

    def next_draws(self, device: str | None) -> object:
        places = ["cpu"]
        if device and self.has_device(device):
            places.append(self._device(device))
        return [self.module.randint(2**31, (), device=p).item() for p in places]

    def random_state(self) -> Any:
        return self.module.get_rng_state()

    def set_random_state(self, state: Any) -> None:
        self.module.set_rng_state(state)

    def _device(self, device: str) -> str:
        kind, index = parse_device(device)
        return (
            "cpu" if kind == "cpu" else f"{'cuda' if kind == 'gpu' else kind}:{index}"
        )
