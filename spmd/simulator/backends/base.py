"""What a backend does, as numpy does it."""

from __future__ import annotations

import importlib
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

TensorFunction = Callable[..., list[Any]]  # from some tensors to some tensors


class NotDifferentiable(Exception):
    """The framework recorded no path from any input to any output."""

    def __str__(self) -> str:
        return "no output has a gradient"


@dataclass(frozen=True)
class Program:
    """A function of a list of tensors. Equal programs may share compiled code."""

    function: Callable[[list[Any]], Any] = field(compare=False)
    kernel: str  # identifies the kernel
    attributes: str  # and the rest of its call


class Backend:
    """``device`` is spelt as in ``"cuda:1"``, and None is the framework's default."""

    name = "numpy"
    autodiff: str | None = None  # what a report calls it

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def module(self) -> Any:
        return importlib.import_module(self.name)

    def tensor(self, array: NDArray[Any], device: str | None) -> Any:
        return array

    def array(self, tensor: Any) -> NDArray[Any]:
        return np.asarray(tensor)

    def run(
        self, program: Program, arrays: Sequence[NDArray[Any]], device: str | None
    ) -> Any:
        """What the program writes to a tensor is copied back into its array."""
        tensors = [self.tensor(array, device) for array in arrays]
        returned = program.function(tensors)
        for array, tensor in zip(arrays, tensors):
            after = self.array(tensor)
            if after is not None and (after.shape, after.dtype) == (
                array.shape,
                array.dtype,
            ):
                array[...] = after
        return returned

    def pull_back(
        self, f: TensorFunction, inputs: list[Any], weights: list[Any]
    ) -> list[Any]:
        """The gradient of each input, or None where no output depends on it."""
        raise NotDifferentiable

    def has_device(self, device: str) -> bool:
        return device == "cpu"

    def synchronize(self, device: str) -> None:
        """Wait for the device. It raises if an earlier error has left it unusable."""

    def seed(self, seed: int, device: str | None) -> None:
        """Seed the global generators, where the framework has any."""
        np.random.seed(seed)
        random.seed(seed)

    def next_draws(self, device: str | None) -> object:
        """A number from each global generator, which shows how far it has advanced."""
        return np.random.random(), random.random()

    def random_state(self) -> Any:
        return np.random.get_state(), random.getstate()

    def set_random_state(self, state: Any) -> None:
        np.random.set_state(state[0])
        random.setstate(state[1])


def parse_device(device: str) -> tuple[str, int]:
    """``cpu`` or ``gpu`` or another kind, and an index. ``cuda`` is ``gpu``."""
    kind, _, index = device.partition(":")
    return "gpu" if kind == "cuda" else kind, int(index or 0)
