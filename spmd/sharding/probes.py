"""What an eager framework can tell of a kernel's run, and how its ranks compare notes."""

from __future__ import annotations

import abc
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ..core.signature import Kernel
from .captured import CapturedState
from .function import Tensors


class Probes(abc.ABC):
    """Every tensor here is local. A generator has get_state, set_state and manual_seed."""

    layer: type  # the base class of the framework's layers

    @abc.abstractmethod
    def is_local(self, value: Any) -> bool:
        """Whether this is a tensor that is not distributed."""

    @abc.abstractmethod
    def version(self, tensor: Any) -> int:
        """A number that changes when the framework changes the tensor in place."""

    @abc.abstractmethod
    def fingerprint(self, tensor: Any) -> int:
        """A checksum of the values, which also sees a write through a pointer."""

    @abc.abstractmethod
    def is_trained(self, tensor: Any) -> bool:
        """Whether it gets a gradient whenever gradients are switched on."""

    @abc.abstractmethod
    def overwrite(self, tensor: Any, values: Any) -> None:
        """Copy values into a tensor, outside the autograd graph."""

    @abc.abstractmethod
    def node(self, tensor: Any) -> Any:
        """What identifies the step of the autograd graph that made the tensor, or None."""

    @abc.abstractmethod
    def leads_past(
        self, tensors: Tensors, nodes: Collection[Any], kernel: Kernel
    ) -> bool:
        """Whether the tensors' gradients reach a leaf by some way that avoids ``nodes``.

        A reentrant checkpoint keeps leaves out of the graph, so there the kernel's own count.
        """

    @abc.abstractmethod
    def generators(self, tensor: Any) -> Sequence[Any]:
        """The default random generators of a kernel that runs where the tensor is.

        The first is one whose state the framework restores when it recomputes activations.
        """

    @abc.abstractmethod
    def is_generator(self, value: Any) -> bool: ...

    @abc.abstractmethod
    def has_drawn(self, generator: Any, state: Any) -> bool:
        """Whether the generator has left a state that ``get_state`` gave."""

    @abc.abstractmethod
    def draw(self, generator: Any) -> int:
        """A random number below 2**62."""

    @abc.abstractmethod
    def exchange(self, mesh: Any, numbers: Sequence[int]) -> list[list[int]]:
        """Every rank's 64-bit numbers, in the mesh's order. Each must give as many."""

    @abc.abstractmethod
    def may_wait(self) -> bool:
        """Whether the host may wait for the device now."""

    @abc.abstractmethod
    def aside(self) -> AbstractContextManager[Any]:
        """For work that is not the program's, which its checkpoints must not record."""

    def captures_trained(self, kernel: Kernel) -> bool:
        captured = CapturedState([kernel], self.layer).find(self.is_local)
        return any(map(self.is_trained, captured))

    def first_message(self, mesh: Any, message: str | None) -> str | None:
        """The message of the first rank that has one, so that all of them can raise it."""
        text = (message or "").encode()
        longest = max(length for length, in self.exchange(mesh, [len(text)]))
        if not longest:
            return None
        rows = self.exchange(mesh, list(text.ljust(longest)))
        return next(filter(None, (bytes(row).decode().rstrip() for row in rows)))
