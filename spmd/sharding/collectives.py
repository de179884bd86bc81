"""Carry out a plan's exchanges where each device is a process.

The collectives are the framework's own resharding, of small tensors that are wrapped for it.
"""

from __future__ import annotations

import abc
import itertools
from collections.abc import Sequence
from typing import Any

from ..core.mesh import Axes, Coordinate, count_pieces, cut
from ..core.spec import TensorSpec
from ..engine import Span, along, overlap
from .boundary import Border, Boundary, Exit
from .function import Tensors
from .probes import Probes
from .step import Step


class Collectives(Boundary):
    """What an exchange needs of a framework. ``xp`` is its namespace, as a fold takes it."""

    xp: Any
    probes: Probes

    @abc.abstractmethod
    def placements_of(self, spec: TensorSpec) -> Any:
        """For a spec whose dimensions are cut in the mesh's order."""

    @abc.abstractmethod
    def alias(self, local: Any) -> Any:
        """Another tensor on the same memory, outside the autograd graph."""

    @abc.abstractmethod
    def narrow(self, local: Any, dim: int, span: Span) -> Any:
        """A differentiable slice."""

    @abc.abstractmethod
    def widened(self, local: Any) -> Any:
        """With floats of 32 bits or more, and bools as integers."""

    @abc.abstractmethod
    def cast(self, local: Any, like: Any) -> Any: ...

    @abc.abstractmethod
    def permute(self, local: Any, dims: Sequence[int]) -> Any: ...

    @abc.abstractmethod
    def argsort(self, local: Any, dim: int, descending: bool) -> Any:
        """Equal elements keep their order."""

    @abc.abstractmethod
    def take(self, local: Any, indices: Any, dim: int) -> Any: ...

    @abc.abstractmethod
    def resized_zeros(self, local: Any, dim: int, length: int) -> Any:
        """Zeros like the tensor, but of that length along ``dim``."""

    def all_to_all(
        self,
        group: ProcessGroup,
        parts: Tensors,
        dim: int,
        lengths: Sequence[Sequence[int]],
    ) -> list[Any]:
        """Send each member of the group its part, and give what each has sent here.

        ``lengths[i][j]`` is how much the i-th sends the j-th along ``dim``. This way needs only
        an all-gather, of everything that is sent.
        """
        longest = max(map(sum, lengths))
        padding = self.resized_zeros(
            parts[0], dim, longest - sum(lengths[group.position])
        )
        sent = [part for part in (*parts, padding) if part.shape[dim]]
        gathered = group.concatenate(self.xp.concat(sent, dim), dim)
        received = []
        for source, row in enumerate(lengths):
            start = source * longest + sum(row[: group.position])
            received.append(
                self.narrow(gathered, dim, (start, start + row[group.position]))
            )
        return received


class ProcessGroup:
    """The processes along some mesh dimensions: the ``DeviceGroup`` of PyTorch and Paddle."""

    def __init__(self, adapter: Collectives, step: Step, axes: Axes, size: int) -> None:
        self._adapter, self.mesh, self.axes = adapter, step.mesh, axes
        self._grid = grid = step.plan.call.mesh
        self.xp = adapter.xp
        self.count = count_pieces(grid, axes)
        self.start = cut(size, grid, axes, step.coordinate)[0]
        self.members: list[Coordinate] = along(grid, axes, step.coordinate)
        self.position = self.members.index(step.coordinate)

    def sum(self, array: Any) -> Any:
        return self._resharded(array, None, "sum")

    def extreme(self, array: Any, kind: str) -> Any:
        return self._resharded(array.detach(), None, kind)

    def concatenate(self, array: Any, dim: int) -> Any:
        dim %= array.ndim
        gathered = self._resharded(array, dim, None)
        if list(self.axes) == sorted(self.axes):
            return gathered
        length, order = array.shape[dim], sorted(self.members)
        starts = (order.index(member) * length for member in self.members)
        parts = [self._adapter.narrow(gathered, dim, (n, n + length)) for n in starts]
        return self.xp.concat(parts, dim)

    def constant(self, array: Any) -> Any:
        return array.detach()

    def is_inexact(self, array: Any) -> bool:
        return self._adapter.see(array).is_inexact

    def widened(self, array: Any) -> Any:
        return self._adapter.widened(array)

    def cast(self, array: Any, like: Any) -> Any:
        return self._adapter.cast(array, like)

    def aligned(self, array: Any, alignment: Sequence[int | None]) -> Any:
        return aligned(self._adapter, array, alignment)

    def argsort(self, array: Any, dim: int, descending: bool) -> Any:
        return self._adapter.argsort(array, dim, descending)

    def take(self, array: Any, indices: Any, dim: int) -> Any:
        return self._adapter.take(array, indices, dim)

    def recut(
        self, array: Any, dim: int, held: Sequence[Span], wanted: Sequence[Span]
    ) -> Any:
        """From each member's ``held`` span of a dimension to its ``wanted`` one.

        What several members hold is added up, so the gradient is this the other way round.
        """
        adapter, here = self._adapter, self.position
        own, values = held[here][0], array.detach()
        shared = [[overlap(theirs, span) for span in wanted] for theirs in held]
        lengths = [
            [0 if i == j else stop - start for j, (start, stop) in enumerate(row)]
            for i, row in enumerate(shared)
        ]

        def part(member: int, length: int) -> Any:
            start = shared[here][member][0] - own if length else 0
            return adapter.narrow(values, dim, (start, start + length))

        parts = [part(member, length) for member, length in enumerate(lengths[here])]
        if any(map(any, lengths)):
            parts = adapter.all_to_all(self, parts, dim, lengths)
        parts[here] = part(here, shared[here][here][1] - shared[here][here][0])
        first, last = wanted[here]
        result = adapter.resized_zeros(values, dim, last - first)
        for received, row in zip(parts, shared):
            start, stop = row[here]
            if stop > start:
                place = (*[slice(None)] * dim, slice(start - first, stop - first))
                result[place] = (
                    received if _is_apart(held) else result[place] + received
                )
        if not adapter.needs_gradient(array):
            return result
        zeros = adapter.zeros_like(result)

        def pullback(gradients: Tensors) -> Tensors:
            gradient = zeros() if gradients[0] is None else gradients[0]
            return [self.recut(gradient, dim, wanted, held)]

        return adapter.crossing([result], pullback, [array])[0]

    def _resharded(self, array: Any, dim: int | None, kind: str | None) -> Any:
        """The whole of a tensor that the group holds cut along ``dim``, or partial."""
        adapter, ndim = self._adapter, array.ndim
        shape = [n * self.count if d == dim else n for d, n in enumerate(array.shape)]
        dims = [sorted(self.axes) if d == dim else () for d in range(ndim)]
        partial = dict.fromkeys(self.axes, kind) if kind else None
        given = adapter.placements_of(
            TensorSpec([-1] * ndim, self._grid, dims, partial)
        )
        whole = adapter.replicated(self.mesh, ndim)
        border = Border(given, whole if kind else given)
        (placed,) = Exit(adapter, self.mesh, [border], [shape])([array])
        return adapter.whole(placed, self.mesh)


def aligned(adapter: Collectives, array: Any, alignment: Sequence[int | None]) -> Any:
    """With these of its dimensions in this order, and 1 for None. The others have size 1."""
    kept = [dim for dim in alignment if dim is not None]
    shape = [1 if dim is None else array.shape[dim] for dim in alignment]
    if kept != sorted(kept):
        array = adapter.permute(
            array, kept + [d for d in range(array.ndim) if d not in kept]
        )
    return array.reshape(shape)


def _is_apart(spans: Sequence[Span]) -> bool:
    return all(first[1] <= second[0] for first, second in itertools.pairwise(spans))
