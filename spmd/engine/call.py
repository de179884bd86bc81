"""One call with its sizes: which mesh strategies they allow, and the answer that each gives.

Every new shape runs this code, so it has loops where a comprehension would cost a frame.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..core.mesh import Axes, Coordinate, Mesh, count_pieces, cut, smallest_piece
from ..core.result import Result
from ..core.spec import Operand, Placement, TensorSpec, assemble, regroup
from .described import Strategy
from .exchange_table import ExchangeScope
from .exchanges import Exchanges
from .factors import Dims, Ranks, map_factors
from .frame import Frame, Operands
from .grammar import ParsedNotation
from .notation import Notation
from .piece import Part, Piece
from .sizes import NO_BROADCASTS, Broadcasts, SizeReader, measure
from .table import Choice, MeshStrategy, combine, table_for

# An entry per tensor argument.
GivenPlacements = tuple[Placement | tuple[Placement, ...] | None, ...]


class Pattern:
    """All of a call but its sizes. Calls that share one take one lookup to find their table."""

    def __init__(
        self,
        operands: Operands,
        parsed: ParsedNotation,
        stated: tuple[str, ...],
        given: GivenPlacements,
        broadcasts: Broadcasts = NO_BROADCASTS,
        scope: ExchangeScope | None = None,
    ) -> None:
        self.key = operands, parsed, stated, given, broadcasts
        spread: list[Placement] = []
        ranks: list[Ranks] = []
        for entry in given:
            if isinstance(entry, Placement):
                spread.append(entry)
                ranks.append(len(entry.dims))
            else:
                spread += entry or ()
                ranks.append(
                    None if entry is None else tuple(len(p.dims) for p in entry)
                )
        self.given = tuple(spread)
        self.factor_map = map_factors(operands, parsed, tuple(ranks))
        self.reader = _reader_for(self.factor_map, stated)
        self.table = table_for(self.factor_map, broadcasts, scope)


_pattern_for = functools.lru_cache(maxsize=16384)(Pattern)
_reader_for = functools.lru_cache(maxsize=4096)(SizeReader)


class BoundCall:
    """A notation laid over one call's tensors.

    ``entries`` are the tensor arguments as passed, and ``tensors`` those that are present,
    with lists spread out. Inputs and outputs are numbered as they are when spread out. Factors
    are numbered too, and ``sizes`` has the size of each, or -1.

    ``stated`` is the answer of a body that gave ``placed(...)`` and no notation. Its table
    then knows only that everything can be replicated.
    """

    def __init__(
        self,
        frame: Frame,
        notation: Notation,
        entries: Sequence[Operand],
        strict: bool = True,
        stated: Result | None = None,
    ) -> None:
        tensors: list[TensorSpec] = []
        given: list[Any] = []
        for entry in entries:
            if isinstance(entry, TensorSpec):
                tensors.append(entry)
                given.append(entry.placement)
            else:
                tensors += entry or ()
                given.append(entry and tuple([tensor.placement for tensor in entry]))
        parsed, sizes, _ = notation
        key = frame.operands, parsed, tuple(sizes), tuple(given)
        pattern = _pattern_for(*key)
        self.sizes, broadcasts = measure(
            pattern.factor_map, pattern.reader, sizes, tensors, strict
        )
        self.pattern = _pattern_for(*key, broadcasts) if broadcasts else pattern
        self.table = self.pattern.table
        self.frame = frame
        self.stated = stated
        self.notation = notation
        self.entries = entries
        self.tensors = tensors
        self.mesh: Mesh = tensors[0].mesh

    @property
    def input_names(self) -> tuple[str, ...]:
        """Each input's name. An element of a list is named as in ``xs[1]``."""
        return tuple(use.name for use in self.table.factor_map.arguments)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(use.name for use in self.table.factor_map.results)

    @property
    def input_factors(self) -> tuple[Dims, ...]:
        """The factor of each dimension of each input."""
        return self.table.inputs

    @property
    def output_factors(self) -> tuple[Dims, ...]:
        return self.table.outputs

    @property
    def unread(self) -> tuple[bool, ...]:
        """For each input, whether only its shape matters."""
        return self.table.unread

    @property
    def state_inputs(self) -> Sequence[int]:
        """The inputs that are each device's own opaque state, and so cannot be moved."""
        return self.table.pinned

    @property
    def constant_outputs(self) -> list[int]:
        """The outputs that the notation declares ``constant``, or that it ``saves``."""
        factor_map = self.table.factor_map
        return [
            number
            for number, use in enumerate(factor_map.results)
            if use.key.side == "output"
            and use.key.position in factor_map.named.constant
        ]

    @property
    def is_transposed(self) -> bool:
        """Whether the op is a gradient, and the notation describes its forward op."""
        return self.table.factor_map.is_gradient

    @property
    def labels(self) -> Sequence[str]:
        """Each factor as it is written: ``k``, ``...``, ``_``, or ``ab`` for a compound."""
        return self.table.factor_map.labels

    @property
    def compounds(self) -> Mapping[int, Dims]:
        """The factors of each compound such as ``(ab)``, major first."""
        return self.table.factor_map.compounds

    def parts(self, factors: Sequence[int]) -> list[int]:
        """The factors with compounds taken apart, and a state's replaced by its owner."""
        return self.table.factor_map.parts(factors)

    def state_owner(self, factors: Dims) -> int | None:
        """The factor ``b``, if a tensor with these factors is an opaque state ``~b``."""
        return self.table.factor_map.states.get(factors[0]) if factors else None

    def reduction(self, factor: int) -> str | None:
        """The kind that ``reduce`` gives the factor, if any."""
        return self.notation.parsed.reduce.get(self.labels[factor])

    @property
    def strategies(self) -> Sequence[Strategy]:
        """Each sound use of one mesh dimension, whether or not the sizes allow it."""
        return self.table.strategies

    @property
    def splits(self) -> Mapping[int, int]:
        """For each factor that can be split, the index of the strategy that splits it."""
        return self.table.splits

    def combine(self, choice: Choice) -> MeshStrategy | None:
        """A strategy per mesh dimension, worked out. None if their partials do not commute."""
        return combine(self.table, choice)

    def replicated(self) -> Result:
        """The answer that shards nothing, which every call allows."""
        mesh_strategy = self.combine(())
        assert mesh_strategy is not None
        return self.answer(mesh_strategy)

    @property
    def written(self) -> tuple[int, ...]:
        """The numbers of the tensors that the kernel writes.

        Each lies after the kernel as an answer asks for it before.
        """
        return self.table.written

    def writing(self, numbers: Iterable[int]) -> BoundCall:
        """This call, as if ``mutates`` also named those tensors. Not for a transposed one."""
        arguments = self.table.factor_map.arguments
        positions = tuple(sorted({arguments[n].key.position for n in numbers}))
        parsed = self.notation.parsed.with_mutates(positions)
        return BoundCall(
            self.frame, self.notation._replace(parsed=parsed), self.entries
        )

    @property
    def constant_writes(self) -> list[int]:
        """Those of ``written`` that the notation declares ``constant``."""
        factor_map = self.table.factor_map
        constant = factor_map.named.constant_writes
        return [
            n for n in self.written if factor_map.arguments[n].key.position in constant
        ]

    @property
    def draws(self) -> bool:
        """Whether the notation says that the kernel draws random numbers."""
        return self.notation.parsed.random is not None

    def random_axes(self, answer: Result) -> Axes:
        """The mesh dimensions along which devices draw independently."""
        cuts = (answer._factor_axes.get(factor, ()) for factor in self.table.random)
        return tuple(sorted({axis for axes in cuts for axis in axes}))

    def with_exchanges(
        self, slices: bool = True, reductions: bool = False
    ) -> BoundCall:
        """This call for a caller that carries out exchanges, so with more strategies.

        With ``reductions``, one that has no gradient on a device, such as max, is a merge.
        """
        call = copy.copy(self)
        call.pattern = _pattern_for(
            *self.pattern.key, ExchangeScope(slices, reductions)
        )
        call.table = call.pattern.table
        return call

    def exchanges(self, answer: Result) -> Exchanges:
        """What the devices exchange around the kernel. It is false if nothing."""
        table = self.table.exchanges
        return table.chosen(answer._factor_axes, self.sizes) if table else Exchanges()

    def fits(self, mesh_strategy: MeshStrategy, pinned: bool = True) -> bool:
        """Whether the sizes can be cut as the mesh strategy cuts them."""
        if not mesh_strategy.depends_on_sizes:
            return True
        table = self.table
        for i in table.pinned if pinned else ():
            if mesh_strategy.inputs[i] != self.pattern.given[i]:
                return False
        for factor, axes in mesh_strategy.axes.items():
            size = self.sizes[factor]
            if factor in table.even and not self._divides(size, axes):
                return False
            if factor in table.nonempty and (
                size < 0 or not smallest_piece(size, self.mesh, axes)
            ):
                return False
            parts = table.factor_map.compounds.get(factor)
            is_by_parts = parts and not mesh_strategy.axes.keys().isdisjoint(parts)
            if is_by_parts and not self._contiguous(parts or (), mesh_strategy.axes):
                return False
        exchanges = table.exchanges
        return not exchanges or exchanges.fits(
            mesh_strategy.axes, self.sizes, self.mesh
        )

    def answer(self, mesh_strategy: MeshStrategy) -> Result:
        mesh, sizes, table = self.mesh, self.sizes, self.table
        inputs = tuple(self.entries)
        if mesh_strategy.inputs != self.pattern.given:
            placed = []
            for old, new in zip(self.tensors, required(self.pattern, mesh_strategy)):
                is_kept = new == old.placement
                placed.append(old if is_kept else assemble(old.shape, mesh, new))
            inputs = regroup(placed, table.factor_map.argument_counts)
        outputs = []
        for shape, placement in zip(table.output_shapes, mesh_strategy.outputs):
            outputs.append(assemble(shape(sizes), mesh, placement))
        local = None
        if self.notation.local is not None:
            local = functools.partial(self._local_attributes, mesh_strategy.axes)
        counts = table.factor_map.result_counts
        return Result(inputs, regroup(outputs, counts), mesh, local, mesh_strategy.axes)

    def _divides(self, size: int, axes: Axes) -> bool:
        count = count_pieces(self.mesh, axes)
        return count == 1 or (size >= 0 and size % count == 0)

    def _contiguous(self, parts: Sequence[int], axes: Mapping[int, Axes]) -> bool:
        """Whether cutting a compound's factors gives the pieces that cutting it gives."""
        last = len(parts) - 1
        while parts[last] not in axes:
            last -= 1
        if parts[last] in self.table.unordered:
            return True
        for major in parts[:last]:
            if self.sizes[major] != count_pieces(self.mesh, axes.get(major, ())):
                return False
        return self._divides(self.sizes[parts[last]], axes[parts[last]]) or all(
            self.sizes[minor] == 1 for minor in parts[last + 1 :]
        )

    def _local_attributes(
        self, axes: Mapping[int, Axes], coordinate: Coordinate
    ) -> dict[str, Any]:
        assert self.notation.local is not None
        factor_map = self.table.factor_map
        piece = Piece(
            factor_map.factor_named,
            factor_map.parsed.term,
            self.sizes,
            axes,
            self.mesh,
            coordinate,
            self._exchanged_parts(axes, coordinate) if self.table.exchanges else {},
        )
        # A body may serve several ops, of which only some have the attribute.
        names = self.frame.attribute_names
        return {k: v for k, v in self.notation.local(piece).items() if k in names}

    def _exchanged_parts(
        self, axes: Mapping[int, Axes], coordinate: Coordinate
    ) -> dict[int, Part]:
        """The factors of which the kernel sees another part than the device's shard."""
        assert self.table.exchanges is not None
        exchanges, mesh = self.table.exchanges.chosen(axes, self.sizes), self.mesh
        parts = {}
        for halo in exchanges.halos:
            (start, stop), (_, kept) = halo.window(mesh, coordinate)
            count = count_pieces(mesh, halo.axes)
            parts[halo.output_factor] = Part(start // halo.reach.stride, kept, count)
            parts[halo.factor] = Part(start, stop - start, count)
        for group in exchanges.slices:
            major, minor = self.compounds[group.factor]
            start, length = cut(self.sizes[group.factor], mesh, group.axes, coordinate)
            whole = self.sizes[minor]
            parts[major] = Part(group.index(mesh, coordinate), 1, group.size)
            parts[minor] = Part(start % whole, length, whole // length)
        return parts


def required(pattern: Pattern, mesh_strategy: MeshStrategy) -> Sequence[Placement]:
    """Where the inputs must be."""
    wanted, unread = mesh_strategy.inputs, pattern.table.unread
    if True in unread:
        triples = zip(pattern.given, wanted, unread)
        wanted = tuple([_keep_partial(g, w) if flag else w for g, w, flag in triples])
    return wanted


def _keep_partial(given: Placement, wanted: Placement) -> Placement:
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
