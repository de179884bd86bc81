"""One call, measured: which arrangements its sizes allow, and the answer that each gives."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ..describing import Notation
from ..mesh import Axes, Coordinate, Mesh, count_pieces, smallest_piece
from ..piece import Piece
from ..result import Result
from ..spec import Entry, Placement, TensorSpec, assemble
from .layout import Frame, Ranks, lay_out
from .plan import Arrangement, plan_for
from .sizes import measure


class Problem:
    """``entries`` are the tensor arguments as passed, and ``tensors`` those spread out."""

    __slots__ = ("frame", "mesh", "notation", "plan", "sizes", "tensors")

    def __init__(
        self,
        frame: Frame,
        notation: Notation,
        entries: Sequence[Entry],
        strict: bool = True,
    ) -> None:
        tensors: list[TensorSpec] = []
        ranks: list[Ranks] = []
        for entry in entries:
            if entry is None:
                ranks.append(None)
            elif isinstance(entry, tuple):
                tensors += entry
                ranks.append(tuple([len(tensor.shape) for tensor in entry]))
            else:
                tensors.append(entry)
                ranks.append(len(entry.shape))
        layout = lay_out(frame, notation.form, tuple(ranks))
        self.sizes, broadcasts = measure(layout, notation.sizes, tensors, strict)
        self.plan = plan_for(layout, broadcasts)
        self.frame = frame
        self.notation = notation
        self.tensors = tensors
        self.mesh: Mesh = tensors[0].mesh

    def fits(self, arrangement: Arrangement) -> bool:
        """Whether the sizes can be cut as the arrangement cuts them."""
        if not arrangement.depends_on_sizes:
            return True
        plan = self.plan
        for factor, axes in arrangement.axes.items():
            size = self.sizes[factor]
            if factor in plan.even and not self._divides(size, axes):
                return False
            if factor in plan.nonempty and (
                size < 0 or not smallest_piece(size, self.mesh, axes)
            ):
                return False
            parts = plan.layout.compounds.get(factor)
            if parts and not self._contiguous(parts, arrangement.axes):
                return False
        return True

    def answer(self, arrangement: Arrangement) -> Result:
        mesh, sizes, plan = self.mesh, self.sizes, self.plan
        inputs = []
        for tensor, placement, unread in zip(
            self.tensors, arrangement.inputs, plan.unread
        ):
            if unread:
                placement = keep_pending(tensor._placement, placement)
            if placement != tensor._placement:
                tensor = assemble(tensor.shape, mesh, placement)
            inputs.append(tensor)
        outputs = [
            assemble(tuple([sizes[factor] for factor in dims]), mesh, placement)
            for dims, placement in zip(plan.outputs, arrangement.outputs)
        ]
        local = None
        if self.notation.local is not None:
            local = functools.partial(self._local_attributes, arrangement.axes)
        return Result(
            regroup(inputs, plan.layout.argument_counts),
            regroup(outputs, plan.layout.result_counts),
            mesh,
            local,
        )

    def _divides(self, size: int, axes: Axes) -> bool:
        count = count_pieces(self.mesh, axes)
        return count == 1 or (size >= 0 and size % count == 0)

    def _contiguous(self, parts: Sequence[int], axes: Mapping[int, Axes]) -> bool:
        """Whether cutting a compound's factors gives the pieces that cutting it gives."""
        last = max(i for i, part in enumerate(parts) if part in axes)
        for major in parts[:last]:
            if self.sizes[major] != count_pieces(self.mesh, axes.get(major, ())):
                return False
        if all(self.sizes[minor] == 1 for minor in parts[last + 1 :]):
            return True
        return self._divides(self.sizes[parts[last]], axes[parts[last]])

    def _local_attributes(
        self, axes: Mapping[int, Axes], coordinate: Coordinate
    ) -> dict[str, Any]:
        assert self.notation.local is not None
        piece = Piece(self.plan.layout, self.sizes, axes, self.mesh, coordinate)
        # A body may serve several ops, of which only some have the attribute.
        names = self.frame.attribute_names
        return {k: v for k, v in self.notation.local(piece).items() if k in names}


def keep_pending(given: Placement, wanted: Placement) -> Placement:
    """``wanted``, for a tensor whose values go unread and so need not be reduced."""
    if not given.partial:
        return wanted
    sharded = {axis for axes in wanted.dims for axis in axes}
    if given.mixes_kinds() and not sharded.isdisjoint(dict(given.partial)):
        return wanted
    kept = {axis: kind for axis, kind in given.partial if axis not in sharded}
    return Placement(
        wanted.dims, tuple(sorted({**kept, **dict(wanted.partial)}.items()))
    )


def regroup(
    tensors: Sequence[TensorSpec], counts: tuple[int | None, ...]
) -> tuple[Entry, ...]:
    """Undo the spreading out: -1 takes one tensor, None none, and n a tuple of n."""
    if counts.count(-1) == len(counts):
        return tuple(tensors)
    rest = iter(tensors)
    entries: list[Entry] = []
    for count in counts:
        if count is None:
            entries.append(None)
        elif count < 0:
            entries.append(next(rest))
        else:
            entries.append(tuple([next(rest) for _ in range(count)]))
    return tuple(entries)
