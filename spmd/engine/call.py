"""One call, measured: which arrangements its sizes allow, and the answer that each gives."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.mesh import Axes, Coordinate, Mesh, count_pieces, smallest_piece
from ..core.result import Result
from ..core.spec import Operand, Placement, TensorSpec, assemble, regroup
from .factors import Frame, Ranks, map_factors
from .notation import Notation
from .piece import Piece
from .sizes import measure
from .table import MeshStrategy, combine, table_for


class BoundCall:
    """``entries`` are the tensor arguments as passed, and ``tensors`` those spread out.

    ``stated`` is the answer of a body that gave ``placed(...)`` and no notation. Its table
    then knows only that everything can be replicated.
    """

    __slots__ = ("frame", "mesh", "notation", "sizes", "stated", "table", "tensors")

    def __init__(
        self,
        frame: Frame,
        notation: Notation,
        entries: Sequence[Operand],
        strict: bool = True,
        stated: Result | None = None,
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
        factor_map = map_factors(frame.operands, notation.parsed, tuple(ranks))
        self.sizes, broadcasts = measure(factor_map, notation.sizes, tensors, strict)
        self.table = table_for(factor_map, broadcasts)
        self.frame = frame
        self.stated = stated
        self.notation = notation
        self.tensors = tensors
        self.mesh: Mesh = tensors[0].mesh

    @property
    def slips(self) -> tuple[str, ...]:
        """Mistakes in the notation that lose strategies, but give no wrong answer."""
        return self.table.factor_map.named.slips

    def fits(self, mesh_strategy: MeshStrategy) -> bool:
        """Whether the sizes can be cut as the arrangement cuts them."""
        if not mesh_strategy.depends_on_sizes:
            return True
        table = self.table
        for factor, axes in mesh_strategy.axes.items():
            size = self.sizes[factor]
            if factor in table.even and not self._divides(size, axes):
                return False
            if factor in table.nonempty and (
                size < 0 or not smallest_piece(size, self.mesh, axes)
            ):
                return False
            parts = table.factor_map.compounds.get(factor)
            if parts and not self._contiguous(parts, mesh_strategy.axes):
                return False
        return True

    def answer(self, mesh_strategy: MeshStrategy) -> Result:
        mesh, sizes, table = self.mesh, self.sizes, self.table
        inputs = []
        for tensor, placement, unread in zip(
            self.tensors, mesh_strategy.inputs, table.unread
        ):
            if unread:
                placement = keep_pending(tensor.placement, placement)
            if placement != tensor.placement:
                tensor = assemble(tensor.shape, mesh, placement)
            inputs.append(tensor)
        outputs = [
            assemble(tuple([sizes[factor] for factor in dims]), mesh, placement)
            for dims, placement in zip(table.outputs, mesh_strategy.outputs)
        ]
        local = None
        if self.notation.local is not None:
            local = functools.partial(self._local_attributes, mesh_strategy.axes)
        return Result(
            regroup(inputs, table.factor_map.argument_counts),
            regroup(outputs, table.factor_map.result_counts),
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
        piece = Piece(self.table.factor_map, self.sizes, axes, self.mesh, coordinate)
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


def strategies(call: BoundCall, axis: int = 0) -> list[Result]:
    """The answer of each strategy that the sizes allow, on one mesh dimension."""
    choices = (((axis, index),) for index in range(len(call.table.strategies)))
    combined = (combine(call.table, choice) for choice in choices)
    return [call.answer(found) for found in combined if found and call.fits(found)]
