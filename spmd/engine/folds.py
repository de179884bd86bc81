"""Make whole outputs of the shards' outputs, once for the verifier and every framework.

Each fold prepares on the device, reduces over the devices, and then computes alike on all of
them. So its gradient needs no collective of its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from .exchanges import Fold, Merge


class DeviceGroup(Protocol):
    """The devices along which one factor is split, as one of them sees them.

    ``xp`` has numpy's where, exp, log, isnan, isfinite, zeros_like and full_like. A dimension
    counts from the end. The gradient of a collective's result is the same on every device.
    """

    xp: Any
    count: int
    start: Any  # of this device's shard of the factor

    def sum(self, array: Any) -> Any: ...

    def extreme(self, array: Any, kind: str) -> Any:
        """The ``max`` or ``min`` over the devices, which has no gradient."""

    def concatenate(self, array: Any, dim: int) -> Any:
        """Every device's array, in the order of their shards."""

    def constant(self, array: Any) -> Any:
        """The values, without a gradient."""

    def is_inexact(self, array: Any) -> bool: ...

    def widened(self, array: Any) -> Any:
        """With floats of 32 bits or more, and bools as integers."""

    def cast(self, array: Any, like: Any) -> Any: ...

    def aligned(self, array: Any, alignment: Sequence[int | None]) -> Any:
        """With these of its dimensions in this order, and 1 for None. The others have size 1."""

    def argsort(self, array: Any, dim: int, descending: bool) -> Any:
        """Equal elements keep their order."""

    def take(self, array: Any, indices: Any, dim: int) -> Any: ...


class Folded(NamedTuple):
    """``outputs`` has an entry for each output of the call, merged or not.

    ``idle`` gives for each weight where this device's is zero. A kernel's gradient is often NaN
    there, and should be zero. ``ties`` has, for each max or min, how many devices hold it.
    """

    outputs: list[Any]
    idle: dict[int, Any]
    ties: list[Any]


def fold(merge: Merge, outputs: Sequence[Any], group: DeviceGroup) -> Folded:
    """An output that is None stays so."""
    folder = _Folder(merge, outputs, group)
    merged = list(outputs)
    for each in merge.folds:
        if outputs[each.output] is not None:
            merged[each.output] = group.cast(folder.fold(each), outputs[each.output])
    return Folded(merged, folder.idle, folder.ties)


class _FoldWeights(NamedTuple):
    own: Any
    total: Any
    shift: Any = 0  # that was taken from their logarithms


class _Folder:
    """What several folds share is computed for the first of them."""

    def __init__(
        self, merge: Merge, outputs: Sequence[Any], group: DeviceGroup
    ) -> None:
        self._merge, self._group, self._xp = merge, group, group.xp
        self._folds = {each.output: each for each in merge.folds}
        self._own = {
            n: group.widened(outputs[n]) for n in self._folds if outputs[n] is not None
        }
        self._weights: dict[tuple[int, bool], _FoldWeights] = {}
        self._choices: dict[int, Any] = {}
        self.idle: dict[int, Any] = {}
        self.ties: list[Any] = []

    def fold(self, each: Fold) -> Any:
        group, xp, own = self._group, self._xp, self._own[each.output]
        match each.kind:
            case "sum":
                return self._weighing(each.output, False, is_weight=False).total
            case "avg":
                return group.sum(own) / group.count
            case "any" | "all":
                flags = group.widened(own != 0)
                return group.extreme(flags, "max" if each.kind == "any" else "min") != 0
            case "prod":
                return group.concatenate(own[..., None], -1).prod(-1)
            case "logsumexp":
                _, total, shift = self._weighing(each.output, True)
                logarithm = xp.log(self._unless_zero(total)) + shift
                return xp.where(total == 0, group.constant(own), logarithm)
            case "avg by" | "avg by exp":
                return self._weighted(each)
            case "max" | "min":
                return self._extreme(each)
            case "largest" | "smallest":
                return self._top(each, own)
        assert each.kind == "index" and each.source is not None
        source = self._folds[each.source]
        if source.kind in ("max", "min"):
            return self._first_index(source, each.output)
        return self._top(source, own + group.start)

    def _weighing(
        self, number: int, is_logarithm: bool, is_weight: bool = True
    ) -> _FoldWeights:
        group, xp, own = self._group, self._xp, self._own[number]
        if is_weight:
            self.idle[number] = own == (-math.inf if is_logarithm else 0)
        key = number, is_logarithm
        if key not in self._weights and is_logarithm:
            largest = group.extreme(own, "max")
            shift = xp.where(xp.isfinite(largest), largest, xp.zeros_like(largest))
            weights = xp.exp(own - shift)
            self._weights[key] = _FoldWeights(weights, group.sum(weights), shift)
        elif key not in self._weights:
            self._weights[key] = _FoldWeights(own, group.sum(own))
        return self._weights[key]

    def _weighted(self, each: Fold) -> Any:
        """Where every weight is zero, the kernel's own answer stands: NaN, or 0 if it clamps."""
        assert each.source is not None
        group, xp, own = self._group, self._xp, self._own[each.output]
        weights, total, _ = self._weighing(each.source, each.kind == "avg by exp")
        is_idle = group.aligned(self.idle[each.source], each.alignment)
        weights, total = (
            group.cast(group.aligned(w, each.alignment), own) for w in (weights, total)
        )
        weighted = group.sum(xp.where(is_idle, xp.zeros_like(own), own) * weights)
        return xp.where(
            total == 0, group.constant(own), weighted / self._unless_zero(total)
        )

    def _unless_zero(self, total: Any) -> Any:
        return self._xp.where(total == 0, self._xp.full_like(total, 1), total)

    def _holds_extreme(self, each: Fold) -> Any:
        """A NaN wins, as it does on one device, though a collective might drop it."""
        if each.output not in self._choices:
            group, xp = self._group, self._xp
            own = group.constant(self._own[each.output])
            if group.is_inexact(own):
                winning = math.inf if each.kind == "max" else -math.inf
                own = xp.where(xp.isnan(own), xp.full_like(own, winning), own)
            self._choices[each.output] = own == group.extreme(own, each.kind)
        return self._choices[each.output]

    def _first_index(self, each: Fold, index: int) -> Any:
        if index not in self._choices:
            own = self._own[index] + self._group.start
            beyond = self._xp.full_like(own, self._merge.size)
            candidates = self._xp.where(self._holds_extreme(each), own, beyond)
            self._choices[index] = self._group.extreme(candidates, "min")
        return self._choices[index]

    def _extreme(self, each: Fold) -> Any:
        group, xp, own = self._group, self._xp, self._own[each.output]
        if not group.is_inexact(own):
            return group.extreme(own, each.kind)
        indices = [
            n for n in self._own if self._folds[n][1:3] == ("index", each.output)
        ]
        if indices:  # the first of equal elements wins, and gets the whole gradient
            wins = self._own[indices[0]] + group.start == self._first_index(
                each, indices[0]
            )
            return group.sum(xp.where(wins, own, xp.zeros_like(own)))
        holds = self._holds_extreme(each)
        self.ties.append(group.sum(group.cast(holds, own)))
        return group.sum(xp.where(holds, own, xp.zeros_like(own))) / self.ties[-1]

    def _top(self, each: Fold, own: Any) -> Any:
        """Of every device's ``own``, the elements at the places of the best k of ``each``."""
        group = self._group
        if each.output not in self._choices:
            values = self._own[each.output]
            stacked = group.concatenate(values, each.dim)
            order = group.argsort(
                group.constant(stacked), each.dim, each.kind == "largest"
            )
            best = (
                ...,
                slice(values.shape[each.dim]),
                *[slice(None)] * (-1 - each.dim),
            )
            self._choices[each.output] = stacked, order[best]
        stacked, order = self._choices[each.output]
        if own is not self._own[each.output]:
            stacked = group.concatenate(own, each.dim)
        return group.take(stacked, order, each.dim)
