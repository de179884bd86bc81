"""One call's exchanges around the kernel, where each device is a process."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..core.errors import RuleError
from ..engine import Merge, fold
from .collectives import Collectives, ProcessGroup, aligned
from .function import Tensors
from .step import Step

_WEIGHTED = "avg by", "avg by exp", "logsumexp"


class _Weight(NamedTuple):
    """An output that weights a merge, as this device's kernel gave it."""

    factors: tuple[int, ...]
    values: Any
    idle: Any  # where it is zero
    weighted: list[Any]  # the outputs that it weights
    devices: ProcessGroup


class ExchangedCall:
    def __init__(self, adapter: Collectives, name: str, step: Step) -> None:
        self._adapter, self._name, self._step = adapter, name, step
        self._call, self._exchanges = step.plan.call, step.plan.exchanges
        folds = (each for merge in self._exchanges.merges for each in merge.folds)
        self._is_weighted = any(each.kind in _WEIGHTED for each in folds)
        self._weights: list[_Weight] = []
        self._ties: list[Any] = []
        self._shapes: dict[int, Sequence[int]] = {}  # of the inputs that get gradients
        # For the backward pass, which must keep none of the kernel's outputs alive.
        self._idle: list[tuple[tuple[int, ...], Any]] = []

    def before(self, inputs: Tensors) -> list[Any]:
        """The kernel's inputs, from this device's shards."""
        adapter, step, mesh = self._adapter, self._step, self._call.mesh
        found = list(inputs)
        for group in self._exchanges.slices:
            index = group.index(mesh, step.coordinate)
            for number, dim in group.inputs:
                part = adapter.narrow(found[number], dim, (index, index + 1))
                found[number] = part.contiguous()  # for a kernel that takes pointers
        for halo in self._exchanges.halos:
            devices = ProcessGroup(adapter, step, halo.axes, halo.size)
            held = [halo.held(mesh, member) for member in devices.members]
            wanted = [halo.window(mesh, member).widened for member in devices.members]
            for number, dim in halo.inputs:
                found[number] = devices.recut(found[number], dim, held, wanted)
        if self._is_weighted:
            for number in (n for n in step.tracked if n not in step.written):
                self._shapes[number] = found[number].shape
                found[number] = self._shielded(found[number], number)
        return found

    def after(self, outputs: Tensors) -> list[Any]:
        """This device's part of the outputs, from the kernel's."""
        found = list(outputs)
        for halo in self._exchanges.halos:
            kept = halo.window(self._call.mesh, self._step.coordinate).kept
            for number, dim in halo.outputs:
                if found[number] is not None:
                    found[number] = self._cropped(found[number], number, dim, kept)
        for merge in self._exchanges.merges:
            found = self._merged(merge, found)
        return found

    def is_blind(self) -> bool:
        """Whether the data may call for the whole factor, though the host cannot look now."""
        return not self._adapter.probes.may_wait() and any(
            self._is_weighted or (merge.has_ties and self._step.tracked)
            for merge in self._exchanges.merges
        )

    def sure_signs(self) -> list[Any]:
        """Scalars of bool, each true if only the whole factor gives one device's gradient.

        Only the kernel knows how it shares a gradient among equal maxima, and some kernels give
        NaN for a row that is masked throughout their shard.
        """
        signs = [(count > 1).any() for count in self._ties if self._step.tracked]
        return signs + [
            s for weight in self._weights for s in self._spreads_nan(weight)
        ]

    def nan_weights(self) -> list[tuple[ProcessGroup, Any]]:
        """Where each weight is NaN, as it is in some kernels if the shard is masked."""
        adapter = self._adapter
        floats = [w for w in self._weights if adapter.see(w.values).is_inexact]
        return [(weight.devices, adapter.xp.isnan(weight.values)) for weight in floats]

    def needs_whole(self) -> bool:
        """Whether this call must be made again on the whole factor. Every rank agrees."""
        probes, mesh = self._adapter.probes, self._step.mesh
        if not (self._weights or (self._ties and self._step.tracked)):
            return False
        signs, nans = self.sure_signs(), self.nan_weights()
        flags = [any(map(bool, signs)), any(bool(nan.any()) for _, nan in nans)]
        is_needed, has_nan = map(any, zip(*probes.exchange(mesh, flags)))
        if is_needed or not has_nan:
            return is_needed
        # An element that is NaN on every device is so on one too, as after an overflow.
        is_uneven = False
        for devices, nan in nans:
            own = devices.widened(nan)
            is_uneven |= bool((own != devices.extreme(own, "min")).any())
        return any(flag for (flag,) in probes.exchange(mesh, [is_uneven]))

    def _cropped(
        self, output: Any, number: int, dim: int, kept: tuple[int, int]
    ) -> Any:
        if output.shape[dim] < kept[1]:
            raise RuleError(
                f"{self._name}: on a widened shard the kernel gives"
                f" '{self._call.output_names[number]}' {output.shape[dim]} element(s) along"
                f" dimension {dim}, but the halo needs {kept[1]}"
            )
        cropped = self._adapter.narrow(output, dim, kept)
        return cropped.contiguous() if output.is_contiguous() else cropped

    def _merged(self, merge: Merge, outputs: Tensors) -> list[Any]:
        for each in merge.folds:
            if each.source is not None and outputs[each.source] is None:
                raise RuleError(
                    f"{self._name}: the kernel gives no"
                    f" '{self._call.output_names[each.source]}', which the merge needs"
                )
        devices = ProcessGroup(self._adapter, self._step, merge.axes, merge.size)
        merged, idle, ties = fold(merge, outputs, devices)
        self._ties += ties
        for number, mask in idle.items():
            factors = self._call.output_factors[number]
            weighted = [outputs[f.output] for f in merge.folds if f.source == number]
            self._weights.append(
                _Weight(factors, outputs[number], mask, weighted, devices)
            )
            self._idle.append((factors, mask))
        return merged

    def _spreads_nan(self, weight: _Weight) -> Iterator[Any]:
        """Whether NaN from an idle row would reach an input element that other rows use too."""
        isnan = self._adapter.xp.isnan
        nans = [
            isnan(y).any() for y in weight.weighted if y is not None and self._shapes
        ]
        for number, shape in self._shapes.items():
            own = self._call.input_factors[number]
            throughout, _ = _idle_throughout(weight.factors, weight.idle, own, shape)
            yield from (nan & (throughout != weight.idle).any() for nan in nans)

    def _shielded(self, local: Any, number: int) -> Any:
        """An element that meets only zero weights gets the gradient 0, and not a kernel's NaN."""
        adapter, xp, idle = self._adapter, self._adapter.xp, self._idle
        own = self._call.input_factors[number]

        def pullback(gradients: Tensors) -> Tensors:
            (gradient,) = gradients
            for factors, mask in idle if gradient is not None else ():
                # Most calls have no idle row, and need not pass over the gradient twice more.
                if adapter.probes.may_wait() and not bool(mask.any()):
                    continue
                throughout = _idle_throughout(factors, mask, own, gradient.shape)
                is_lost = aligned(adapter, *throughout) & xp.isnan(gradient)
                gradient = xp.where(is_lost, xp.zeros_like(gradient), gradient)
            return [gradient]

        return adapter.crossing([adapter.alias(local)], pullback, [local])[0]


def not_repeatable(name: str, obstacle: str) -> str:
    return (
        f"{name}: shards tie for an extreme, or the kernel gives NaN on one that is masked. Only"
        f" the gathered factor gives the answer, but the call {obstacle}, so it cannot be made"
        " again. Let the kernel give a masked shard a zero weight and no NaN, or gather first"
    )


def _idle_throughout(
    factors: Sequence[int], idle: Any, own: Sequence[int], shape: Sequence[int]
) -> tuple[Any, list[int | None]]:
    """Where a weight is zero along all its dimensions that an input lacks, and how they align."""
    dims = {factor: dim for dim, factor in enumerate(factors)}
    alignment = [
        (
            dims[factor]
            if factor in dims and idle.shape[dims[factor]] == size != 1
            else None
        )
        for factor, size in zip(own, shape)
    ]
    for dim in sorted(set(range(idle.ndim)).difference(alignment)):
        idle = idle.all(dim, keepdim=True)
    return idle, alignment
