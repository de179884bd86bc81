"""The factors of a call that can be split only with an exchange, before its sizes are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.mesh import Axes, Mesh, count_pieces, smallest_piece
from ..core.spec import LINEAR_KINDS
from .described import Described
from .exchange_grammar import Reach, WrittenFold
from .exchanges import Exchanges, Fold, GroupSlice, Halo, Merge, TensorDim
from .factors import ONE, Dims

_INDEXABLE = "max", "min", "largest", "smallest"


class ExchangeScope(NamedTuple):
    """What a caller wants besides the notation's own merges and halos."""

    slices: bool = True
    # A reduction that no device can differentiate alone, such as max, becomes a merge.
    reductions: bool = False


class ExchangeTable:
    """Each mapping is by the factor that a strategy splits."""

    def __init__(self, op: Described, scope: ExchangeScope) -> None:
        self._op, factor_map = op, op.factor_map
        self._inputs = [op.terms[use.key] for use in factor_map.arguments]
        self._outputs = [op.terms[use.key] for use in factor_map.results]
        self.merges: dict[int, tuple[Fold, ...]] = {}
        self.halos: dict[int, tuple[int, Reach]] = {}  # with the outputs' factor
        self.slices: dict[int, int] = {}  # by compound: its major factor
        for factor, label in enumerate(factor_map.labels):
            kind = op.reduction(factor)
            is_converted = scope.reductions and kind not in (None, *LINEAR_KINDS)
            if label in op.parsed.merge or is_converted:
                self._add_merge(factor, op.named.merge.get(label, {}))
            elif label in op.parsed.halo:
                self._add_halo(factor, op.parsed.halo[label])
            elif scope.slices and len(factor_map.compounds.get(factor, ())) == 2:
                self._add_slice(factor, *factor_map.compounds[factor])
        self.factors = [*self.merges, *self.halos, *self.slices]

    def fits(self, axes: Mapping[int, Axes], sizes: Sequence[int], mesh: Mesh) -> bool:
        """No shard is empty, since a kernel seldom has an answer for one."""

        def has_at_least(factor: int, length: int, cut: Axes) -> bool:
            return (
                min(sizes[factor], length) > 0
                and smallest_piece(sizes[factor], mesh, cut) >= length
            )

        for factor in self.merges.keys() & axes.keys():
            tops = [f for f in self.merges[factor] if f.kind in ("largest", "smallest")]
            lengths = [sizes[self._outputs[top.output][top.dim]] for top in tops]
            if not all(has_at_least(factor, n, axes[factor]) for n in (1, *lengths)):
                return False
        for factor in self.halos.keys() & axes.keys():
            if not all(
                has_at_least(f, 1, axes[factor])
                for f in (factor, self.halos[factor][0])
            ):
                return False
        for compound, major in self._sliced(axes).items():
            count, groups = count_pieces(mesh, axes[compound]), sizes[major]
            if not (1 < groups < count and sizes[compound] > 0):
                return False
            if count % groups or sizes[compound] % count:
                return False
        # A window that lies wholly in the padding would give the kernel nothing to read.
        halos = self.chosen(axes, sizes).halos
        return all(
            (h.output_size - 1) * h.reach.stride - h.reach.before < h.size
            for h in halos
        )

    def chosen(self, axes: Mapping[int, Axes], sizes: Sequence[int]) -> Exchanges:
        """The exchanges of the mesh strategy that splits factors over ``axes``."""
        slices = (
            GroupSlice(f, axes[f], sizes[major], _dimensions(self._inputs, major))
            for f, major in self._sliced(axes).items()
        )
        halos = (
            Halo(
                f,
                output,
                axes[f],
                sizes[f],
                sizes[output],
                reach,
                _dimensions(self._inputs, f),
                _dimensions(self._outputs, output),
            )
            for f, (output, reach) in self.halos.items()
            if f in axes
        )
        merges = (
            Merge(f, axes[f], sizes[f], folds)
            for f, folds in self.merges.items()
            if f in axes
        )
        return Exchanges(tuple(slices), tuple(halos), tuple(merges))

    def _sliced(self, axes: Mapping[int, Axes]) -> dict[int, int]:
        """The compounds that are cut as a whole, and not by way of their factors."""
        compounds = self._op.factor_map.compounds
        return {
            compound: major
            for compound, major in self.slices.items()
            if compound in axes and axes.keys().isdisjoint(compounds[compound])
        }

    def _can_cut(self, factor: int) -> bool:
        op = self._op
        is_read = any(key.side == "input" for key in op.holders[factor])
        return is_read and not op.factor_map.states and factor not in op.diagonals

    def _add_merge(self, factor: int, stated: Mapping[int, WrittenFold]) -> None:
        op, results = self._op, self._op.factor_map.results
        if not self._can_cut(factor) or op.rewritten - op.holders[factor]:
            return
        label, kind = op.factor_map.labels[factor], op.reduction(factor)
        numbers = {use.key.position: number for number, use in enumerate(results)}
        folds = []
        for number, use in enumerate(results):
            written = stated.get(use.key.position)
            if use.key in op.holders[factor]:
                if written:
                    op.parsed.refuse(
                        f"merge names '{use.name}', which has '{label}' itself"
                    )
            elif written or op.varies(use.key):
                if not (written or kind):
                    op.parsed.refuse(
                        f"merge does not say how '{use.name}' is made from the shards of '{label}'"
                    )
                written = written or WrittenFold(str(kind), None)
                if (
                    isinstance(written.argument, int)
                    and written.argument not in numbers
                ):
                    return  # this call lacks the output that the fold needs
                folds.append(self._fold(number, written, numbers))
        kinds = {fold.output: fold.kind for fold in folds}
        for fold in folds:
            source = None if fold.source is None else kinds.get(fold.source, "")
            if source == "" or (fold.kind == "index" and source not in _INDEXABLE):
                wanted = "a max, a min or a top k" if fold.kind == "index" else "merged"
                op.parsed.refuse(
                    f"merge makes '{results[fold.output].name}' from an output that is not {wanted}"
                )
        # An index counts along the factor alone, and a sum would add an addend once per shard.
        is_indexed = "index" in kinds.values()
        if not (is_indexed and self._is_part(factor)) and not op.addends(factor):
            self.merges[factor] = tuple(folds)

    def _fold(
        self, number: int, written: WrittenFold, numbers: Mapping[int, int]
    ) -> Fold:
        op, dims = self._op, self._outputs[number]
        name = op.factor_map.results[number].name
        if isinstance(written.argument, str):
            along = op.factor_map.factors.get(written.argument)
            if along not in dims:
                op.parsed.refuse(
                    f"in merge, '{name}' has no factor '{written.argument}'"
                )
            return Fold(number, written.kind, dim=dims.index(along) - len(dims))
        if written.argument is None:
            return Fold(number, written.kind)
        source = numbers[written.argument]
        theirs = self._outputs[source]
        fits = theirs == dims if written.kind == "index" else {*theirs} <= {ONE, *dims}
        if not fits:
            other = op.factor_map.results[source].name
            op.parsed.refuse(
                f"in merge, the factors of '{other}' do not fit those of '{name}'"
            )
        alignment = [
            theirs.index(f) if f != ONE and f in theirs else None for f in dims
        ]
        return Fold(number, written.kind, source, tuple(alignment))

    def _add_halo(self, factor: int, reach: Reach) -> None:
        op = self._op
        output = op.factor_map.factors.get(reach.output)
        if output is None or not self._can_cut(factor):
            return
        label = op.factor_map.labels[factor]
        for use in op.factor_map.results:
            if op.varies(use.key) and use.key not in op.holders[output]:
                op.parsed.refuse(
                    f"the halo of '{label}' is cropped along '{reach.output}', which '{use.name}' lacks"
                )
        is_apart = output == factor or not (
            _dimensions(self._inputs, output) or _dimensions(self._outputs, factor)
        )
        is_plain = not (
            self._is_part(factor) or self._is_part(output) or output in op.diagonals
        )
        if is_apart and is_plain and not op.rewritten:
            self.halos[factor] = output, reach

    def _add_slice(self, compound: int, major: int, minor: int) -> None:
        op, labels = self._op, self._op.factor_map.labels
        parts = {labels[major], labels[minor]}
        having = {key for key, dims in op.terms.items() if compound in dims}
        alone = {key for key, dims in op.terms.items() if major in dims}
        if (
            {major, minor} <= {*op.splittable()}
            and parts.isdisjoint(
                {*op.parsed.reduce, *op.parsed.unordered, *op.parsed.free}
            )
            and len(parts.intersection(op.parsed.random or ())) != 1
            and op.holders[minor] == having
            and op.holders[major] == having | alone
            and alone
            and all(key.side == "input" and key not in op.rewritten for key in alone)
        ):
            self.slices[compound] = major

    def _is_part(self, factor: int) -> bool:
        return any(factor in parts for parts in self._op.factor_map.compounds.values())


def _dimensions(terms: Sequence[Dims], factor: int) -> tuple[TensorDim, ...]:
    return tuple(
        (n, dims.index(factor)) for n, dims in enumerate(terms) if factor in dims
    )
