"""From distributed tensors to this process's shards and back, differentiably.

The gradient of each crossing is the opposite crossing, at the gradient's placement.
"""

from __future__ import annotations

import abc
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from .function import Autodiff, Tensors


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


class Crossing(Autodiff):
    @abc.abstractmethod
    def see(self, tensor: Any) -> Seen: ...

    @abc.abstractmethod
    def to_local(self, tensor: Any, seen: Seen, mesh: Any, placements: Any) -> Any:
        """This device's part of a tensor once it is placed so. A plain one is a replica."""

    @abc.abstractmethod
    def from_local(self, local: Any, mesh: Any, placements: Any, shape: Any) -> Any: ...

    @abc.abstractmethod
    def home(self, seen: Seen, gradient: Any) -> Any:
        """A gradient, sharded as its tensor is."""

    def enter(
        self,
        mesh: Any,
        borders: Sequence[Border],
        tensors: Tensors,
        seen: Sequence[Seen],
        tracked: Collection[int],
    ) -> list[Any]:
        """The ``tracked`` ones cross as one, so a device that leaves one unused adds zeros."""
        parts = list(tensors)
        for number, tensor in enumerate(tensors):
            if number not in tracked:
                parts[number] = self.to_local(
                    tensor, seen[number], mesh, borders[number][0]
                )
        if not tracked:
            return parts

        def forward(wholes: Tensors) -> tuple[Tensors, Tensors]:
            pairs = zip(tracked, wholes)
            return [
                self.to_local(t, seen[n], mesh, borders[n][0]) for n, t in pairs
            ], ()

        def pullback(_: Tensors, gradients: Tensors) -> Tensors:
            crossed = [borders[number] for number in tracked]
            scaled = list(map(_scaled, gradients, crossed))
            opposite = [border.transposed() for border in crossed]
            shapes = [seen[number].shape for number in tracked]
            found = self.leave(mesh, opposite, scaled, shapes)
            return [self.home(seen[number], g) for number, g in zip(tracked, found)]

        entered = self.differentiable(forward, pullback, [tensors[n] for n in tracked])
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
    ) -> list[Any]:
        """``sources`` are the kernel's inputs, if any of them needs a gradient."""
        placed: list[Any] = [None] * len(parts)
        tracked, inputs = [], []
        for number, part in enumerate(parts):
            if part is None:
                continue
            border = borders[number]
            placed[number] = self.from_local(part, mesh, border[0], shapes[number])
            if border.gradient is not None and self.needs_gradient(part):
                tracked.append(number)
                inputs.append(part)
        if not tracked and any(0 in source.shape for source in sources):
            # A kernel may answer an empty shard with new zeros. This process must still
            # take part in the backward pass, or the others would wait for it.
            present = [n for n, part in enumerate(parts) if part is not None]
            tracked = [n for n in present if self.see(parts[n]).is_inexact]
            inputs = [*(parts[number] for number in tracked), *sources]
        if not tracked:
            return placed
        outputs, extra = [placed[n] for n in tracked], len(inputs) - len(tracked)

        def pullback(_: Tensors, gradients: Tensors) -> Tensors:
            crossed = [borders[number] for number in tracked]
            opposite = [border.transposed() for border in crossed]
            seen = list(map(self.see, gradients))
            again = [n for n, gradient in enumerate(seen) if gradient.needs_gradient]
            found = self.enter(mesh, opposite, gradients, seen, again)
            return [*map(_scaled, found, crossed), *[None] * extra]

        left = self.differentiable(lambda _: (outputs, ()), pullback, inputs)
        for number, tensor in zip(tracked, left):
            placed[number] = tensor
        return placed


def _scaled(gradient: Any, border: Border) -> Any:
    return gradient if border.scale == 1 else gradient * border.scale
