"""From distributed tensors to this process's shards and back, differentiably.

The gradient of each crossing is the opposite crossing, at the gradient's placement.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .function import Autodiff, Tensors

# From the inputs that got no gradient on this device, to those whose gradient stays None.
Unused = Callable[[list[bool]], list[bool]]
# From a tensor to its shard, or back. What depends only on placements is settled beforehand.
Conversion = Callable[[Any], Any]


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

    def taking(self, seen: Seen, mesh: Any, placements: Any) -> Conversion:
        """``to_local``, for any tensor that is seen so."""
        return lambda tensor: self.to_local(tensor, seen, mesh, placements)

    def placing(self, mesh: Any, placements: Any, shape: Any) -> Conversion:
        """``from_local``, for any shard of a tensor of that shape."""
        return lambda local: self.from_local(local, mesh, placements, shape)

    def homing_part(self, seen: Seen, mesh: Any, placements: Any) -> Conversion:
        """From this device's part of a gradient that lies so, to the whole where it belongs."""
        place = self.placing(mesh, placements, seen.shape)
        return lambda gradient: self.home(seen, place(gradient))

    def whole(self, tensor: Any, mesh: Any) -> Any:
        """A distributed tensor as a local one, differentiably if it needs a gradient."""
        seen = self.see(tensor)
        everywhere = self.replicated(mesh, len(seen.shape))
        borders, tracked = [Border(everywhere, everywhere)], [0] * seen.needs_gradient
        return Entrance(self, mesh, borders, [seen], tracked)([tensor])[0]


class Entrance:
    """From tensors that are ``seen`` so to their shards.

    The ``tracked`` ones cross as one, so a device that leaves one unused adds zeros.
    """

    def __init__(
        self,
        adapter: Boundary,
        mesh: Any,
        borders: Sequence[Border],
        seen: Sequence[Seen],
        tracked: Sequence[int],
    ) -> None:
        self._adapter, self._mesh, self._tracked = adapter, mesh, tracked
        self._takes = [
            adapter.taking(how, mesh, border.placements)
            for how, border in zip(seen, borders)
        ]
        self._borders = [borders[number] for number in tracked]
        self._seen = [seen[number] for number in tracked]
        self.homings = [
            adapter.homing_part(how, mesh, border.gradient)
            for how, border in zip(self._seen, self._borders)
        ]

    def __call__(self, tensors: Tensors, unused: Unused | None = None) -> list[Any]:
        adapter, tracked = self._adapter, self._tracked
        parts = [take(tensor) for take, tensor in zip(self._takes, tensors)]
        if not tracked:
            return parts
        local, wholes, if_absent = [], [], []
        for number in tracked:
            part, whole = parts[number], tensors[number]
            local.append(part)
            wholes.append(whole)
            if_absent.append((adapter.takes_none(whole), adapter.zeros_like(part)))
        pullback = functools.partial(self.pullback, if_absent, unused)
        entered = adapter.crossing(local, pullback, wholes, needs_none=True)
        for number, part in zip(tracked, entered):
            parts[number] = part
        return parts

    def pullback(
        self,
        if_absent: Sequence[tuple[bool, Callable[[], Any]]],
        unused: Unused | None,
        gradients: Tensors,
    ) -> Tensors:
        """``if_absent`` has, for each input, whether it takes None, and what makes its zeros."""
        adapter = self._adapter
        absent = [g is None and may for g, (may, _) in zip(gradients, if_absent)]
        dropped = unused(absent) if unused else [False] * len(absent)
        found, is_recorded = [], False
        for gradient, (_, zeros), is_dropped, border in zip(
            gradients, if_absent, dropped, self._borders
        ):
            if not is_dropped:
                gradient = _scaled(zeros() if gradient is None else gradient, border)
                is_recorded = is_recorded or adapter.needs_gradient(gradient)
            found.append(gradient)
        if not is_recorded:
            return [g if g is None else home(g) for g, home in zip(found, self.homings)]
        opposite = [border.transposed() for border in self._borders]
        left = Exit(adapter, self._mesh, opposite, [s.shape for s in self._seen])(found)
        return [
            g if g is None else adapter.home(s, g) for s, g in zip(self._seen, left)
        ]


class Exit:
    """From shards, or None, to the distributed tensors of these shapes."""

    def __init__(
        self,
        adapter: Boundary,
        mesh: Any,
        borders: Sequence[Border],
        shapes: Sequence[Any],
    ) -> None:
        self._adapter, self._mesh, self._borders = adapter, mesh, borders
        self._places = [
            adapter.placing(mesh, border.placements, shape)
            for border, shape in zip(borders, shapes)
        ]

    def __call__(
        self, parts: Tensors, sources: Tensors = (), differentiable: int = 0
    ) -> list[Any]:
        """``differentiable`` has a bit for each part that another device may differentiate.

        A kernel may answer an empty shard with new zeros. This process must still take part in
        the backward pass, so such a part is tied to ``sources``, the kernel's inputs.
        """
        adapter = self._adapter
        placed: list[Any] = [None] * len(parts)
        tracked, inputs, outputs, is_tied = [], [], [], False
        for number, part in enumerate(parts):
            if part is None:
                continue
            placed[number] = self._places[number](part)
            if self._borders[number].gradient is None:
                continue
            if not adapter.needs_gradient(part):
                if not (differentiable >> number & 1 and adapter.see(part).is_inexact):
                    continue
                is_tied = True
            tracked.append(number)
            inputs.append(part)
            outputs.append(placed[number])
        if not tracked:
            return placed
        if is_tied:
            inputs += sources
        pullback = functools.partial(self.pullback, tracked, len(inputs))
        for number, tensor in zip(tracked, adapter.crossing(outputs, pullback, inputs)):
            placed[number] = tensor
        return placed

    def pullback(
        self, tracked: Sequence[int], count: int, gradients: Tensors
    ) -> Tensors:
        adapter, mesh = self._adapter, self._mesh
        used = [n for n, gradient in enumerate(gradients) if gradient is not None]
        given = [gradients[n] for n in used]
        borders = [self._borders[tracked[n]] for n in used]
        seen = list(map(adapter.see, given))
        if again := [n for n, how in enumerate(seen) if how.needs_gradient]:
            opposite = [border.transposed() for border in borders]
            parts = Entrance(adapter, mesh, opposite, seen, again)(given)
        else:
            parts = [
                adapter.to_local(gradient, how, mesh, border.gradient)
                for gradient, how, border in zip(given, seen, borders)
            ]
        found: list[Any] = [None] * count
        for position, part, border in zip(used, parts, borders):
            found[position] = _scaled(part, border)
        return found


def _scaled(gradient: Any, border: Border) -> Any:
    return gradient if border.scale == 1 else gradient * border.scale
