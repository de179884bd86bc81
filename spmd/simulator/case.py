"""A call with its data drawn, and what the kernel makes of the whole tensors."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.mesh import Mesh
from ..core.operands import leaves
from ..core.signature import Signature
from ..core.spec import TensorSpec, regroup
from .data import Array, as_list
from .sample import DIFFERENCES
from .seeds import seed_from


@dataclass(frozen=True)
class Case:
    """A call with its data drawn. It is plain data, so that a worker can send it back.

    Attributes:
        values: The op's arguments, in order.
        expected: The kernel's outputs on the whole tensors, or None if it has not run.
        forward: For a gradient op, the case of its forward op.
        seed: Of the shares of partial inputs, and of the kernel's draws.
        judge: What gave ``expected``, as a report names it.
        states: The tensors that are each device's own, and no piece of a whole.
        altered: How the data differ from what the sample asks for, if they do.
        note: Something for the report to say of this case.
        written: The new values of the ``arrays`` that the kernel changed, by number.
        mutates: The numbers of those that it may change, or None to ignore its writes.
        draws: Whether the kernel uses a global generator or a key.
        autodiff: That of the framework whose tensors the kernel takes, if any.
        may_exchange: The body has a merge, a halo or a group slice for this call.
    """

    signature: Signature
    values: list[Any]
    expected: list[Any] | None
    forward: Case | None = None
    seed: tuple[int, ...] = ()
    judge: str = ""
    states: frozenset[str] = frozenset()
    altered: str = ""
    note: str = ""
    written: Mapping[int, Array] = field(default_factory=dict)
    mutates: frozenset[int] | None = None
    draws: bool = False
    autodiff: str | None = None
    may_exchange: bool = False

    @functools.cached_property
    def entries(self) -> list[Any]:
        return [self.values[position] for position in self._positions]

    @functools.cached_property
    def arrays(self) -> list[Array]:
        return leaves(self.entries)

    @functools.cached_property
    def names(self) -> list[str]:
        """The name of the argument that each array belongs to."""
        pairs = zip(self.signature.tensors, self.entries)
        return [arg.name for arg, entry in pairs for _ in as_list(entry)]

    @property
    def differences(self) -> int:
        """How many times over finite differences are taken."""
        if self.forward is None or self.judge != DIFFERENCES:
            return 0
        return 1 + self.forward.differences

    def label(self, number: int) -> str:
        """``x``, or ``xs[1]`` for an array of a list."""
        name = self.names[number]
        is_list = next(arg.is_list for arg in self.signature.args if arg.name == name)
        return f"{name}[{number - self.names.index(name)}]" if is_list else name

    def seed_of_draw(self, number: int, *device: int) -> int | None:
        """The seed for the kernel's generators, if it draws. ``expected`` is of draw 0."""
        return seed_from((*self.seed, number, *device)) if self.draws else None

    def grouped(self, tensors: Sequence[Any]) -> tuple[Any, ...]:
        """One stand-in per array, as one entry per tensor argument."""
        return regroup(tensors, self._counts)

    def with_tensors(self, tensors: Sequence[Any]) -> list[Any]:
        """The call's values, with these in place of its arrays."""
        values = list(self.values)
        for position, entry in zip(self._positions, regroup(tensors, self._counts)):
            values[position] = entry
        return values

    def replicated(self, mesh: Mesh) -> list[Any]:
        """The call's values, as a rule takes them."""
        return self.with_tensors([TensorSpec(a.shape, mesh) for a in self.arrays])

    @functools.cached_property
    def _positions(self) -> list[int]:
        return [i for i, arg in enumerate(self.signature.args) if arg.type == "Tensor"]

    @functools.cached_property
    def _counts(self) -> tuple[int | None, ...]:
        return tuple(
            len(e) if isinstance(e, (list, tuple)) else None if e is None else -1
            for e in self.entries
        )
