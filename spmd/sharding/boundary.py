"""From distributed tensors to this process's shards and back, differentiably.

The gradient of each crossing is the opposite crossing, at the gradient's placement.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .function import Autodiff, Tensors

# From the inputs that got no gradient on this device, to those whose gradient stays None.
Unused = Callable[[list[bool]], list[bool]]


class Seen(NamedTuple):
    """All that a plan depends on in one tensor. A plain one has no mesh or placements."""

    shape: tuple[Any, ...]
    mesh: Any
    placements: Any
    is_inexact: bool
    needs_gradient: bool


class Border(NamedTuple):
    """The placements of a tensor and of its gradient, and the scale of that on each device."""

    placements: Any
    gradient: Any = None
    scale: float = 1

    def transposed(self) -> Border:
        return Border(self.gradient, self.placements, 1 / self.scale)


class Boundary(Autodiff):
    @abc.abstractmethod
    def see(self, tensor: Any) -> Seen: ...

    @abc.abstractmethod
    def replicated(self, mesh: Any, ndim: int) -> Any:
        """The placements of a tensor that every device has whole."""

    @abc.abstractmethod
    def to_local(self, tensor: Any, seen: Seen, mesh: Any, placements: Any) -> Any:
        """This device's part of a tensor once it is placed so. A plain one is a replica.

        It is outside the autograd graph, and shares the tensor's memory if nothing moves.
        """

    @abc.abstractmethod
    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any: ...

    @abc.abstractmethod
    def home(self, seen: Seen, gradient: Any) -> Any:
        """A gradient, sharded as its tensor is."""

    @abc.abstractmethod
    def zeros_like(self, local: Any) -> Callable[[], Any]:
        """What makes zeros like a tensor later, without keeping it alive."""

    @abc.abstractmethod
    def crossing(
        self,
        outputs: Tensors,
        pullback: Callable[[Tensors], Tensors],
        inputs: Tensors,
        needs_none: bool = False,
    ) -> Tensors:
        """Put ``outputs`` in the graph after ``inputs``.

        An unused output's gradient is None if ``needs_none``, and otherwise None or zeros.
        """

    def takes_none(self, tensor: Any) -> bool:
        """Whether autograd can be handed None for this tensor's gradient."""
        return True

    def arrive(self, mesh: Any, border: Border, seen: Seen, gradient: Any) -> Any:
        """From this device's part of an input's gradient to the whole, where it belongs."""
        whole = self.from_local(gradient, mesh, border.gradient, seen.shape)
        return self.home(seen, whole)

    def enter(
        self,
        mesh: Any,
        borders: Sequence[Border],
        tensors: Tensors,
        seen: Sequence[Seen],
        tracked: Sequence[int],
        unused: Unused | None = None,
    ) -> list[Any]:
        """The ``tracked`` ones cross as one, so a device that leaves one unused adds zeros."""
        parts = [
            self.to_local(tensor, how, mesh, border[0])
            for tensor, how, border in zip(tensors, seen, borders)
        ]
        if not tracked:
            return parts
        local = [parts[number] for number in tracked]
        wholes = [tensors[number] for number in tracked]
        may_drop = list(map(self.takes_none, wholes))
        zeros = list(map(self.zeros_like, local))

        def pullback(gradients: Tensors) -> Tensors:
            absent = [may and g is None for g, may in zip(gradients, may_drop)]
            dropped = unused(absent) if unused else [False] * len(absent)
            found = [
                None if drop else _scaled(make() if g is None else g, borders[number])
                for number, g, make, drop in zip(tracked, gradients, zeros, dropped)
            ]
            if any(g is not None and self.needs_gradient(g) for g in found):
                opposite = [borders[number].transposed() for number in tracked]
                shapes = [seen[number].shape for number in tracked]
                left = zip(tracked, self.leave(mesh, opposite, found, shapes))
                return [g if g is None else self.home(seen[n], g) for n, g in left]
            return [
                g if g is None else self.arrive(mesh, borders[n], seen[n], g)
                for n, g in zip(tracked, found)
            ]

        entered = self.crossing(local, pullback, wholes, needs_none=True)
        for number, part in zip(tracked, entered):
            parts[number] = part
        return parts

    def leave(
        self,
        mesh: Any,
        borders: Sequence[Border],
        parts: Tensors,
        shapes: Sequence[Any],
        sources: Tensors = (),
        differentiable: int = 0,
    ) -> list[Any]:
        """``differentiable`` has a bit for each part that another device may differentiate.

        A kernel may answer an empty shard with new zeros. This process must still take part in
        the backward pass, so such a part is tied to ``sources``, the kernel's inputs.
        """
        placed: list[Any] = [None] * len(parts)
        tracked, inputs, is_tied = [], [], False
        for number, part in enumerate(parts):
            if part is None:
                continue
            border = borders[number]
            placed[number] = self.from_local(part, mesh, border[0], shapes[number])
            if border.gradient is None:
                continue
            if not self.needs_gradient(part):
                if not (differentiable >> number & 1 and self.see(part).is_inexact):
                    continue
                is_tied = True
            tracked.append(number)
            inputs.append(part)
        if not tracked:
            return placed
        if is_tied:
            inputs += sources
        count = len(inputs)

        def pullback(gradients: Tensors) -> Tensors:
            used = [n for n, gradient in enumerate(gradients) if gradient is not None]
            given = [gradients[n] for n in used]
            seen = list(map(self.see, given))
            again = [n for n, gradient in enumerate(seen) if gradient.needs_gradient]
            opposite = [borders[tracked[n]].transposed() for n in used]
            entered = self.enter(mesh, opposite, given, seen, again)
            found: list[Any] = [None] * count
            for number, gradient in zip(used, entered):
                found[number] = _scaled(gradient, borders[tracked[number]])
            return found

        left = self.crossing([placed[n] for n in tracked], pullback, inputs)
        for number, tensor in zip(tracked, left):
            placed[number] = tensor
        return placed


def _scaled(gradient: Any, border: Border) -> Any:
    return gradient if border.scale == 1 else gradient * border.scale
