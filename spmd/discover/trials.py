"""Try one strategy on one call: cut the inputs, run the kernel, and recombine."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.spec import KINDS
from ..simulator.data import Array
from ..simulator.shares import combine, kinds_for, split
from ..variations import KernelProbe
from .observations import Observation, is_inexact, present

Dim = tuple[int, int, int]  # an operand, an element of it, and a dimension
Pieces = Literal["uneven", "even", "empty"]
# For each output, how its devices' values make the whole. Empty if they do not.
Outcome = tuple[frozenset[str], ...]

SPLIT, SAME = "split", "same"
_MOST_AT_ONCE = 64
_ROUNDINGS = 16
_FINEST = 3e-8  # a kernel may compute in float32, whatever it takes and returns
_EPSILON = {"float16": 2.5e-4, "bfloat16": 2e-3, "float32": 1.2e-7, "complex64": 1.2e-7}


class Local(NamedTuple):
    """How a device rewrites the attribute at ``position``. An end has a ``start``."""

    position: int
    how: Literal["size", "plus", "minus", "end"]
    start: int = 0

    def value(self, values: Sequence[Any], size: int, start: int, stop: int) -> int:
        whole: int = values[self.position]
        if self.how == "size":
            return whole * (stop - start) // size
        if self.how == "end":
            return min(whole, int(values[self.start]) + stop)
        return whole + start if self.how == "plus" else whole - start


class Cut(NamedTuple):
    """A factor of ``size``, the major one of ``dims``. ``addends`` are made partial."""

    dims: frozenset[Dim]
    size: int
    pieces: Pieces = "uneven"
    addends: frozenset[int] = frozenset()
    local: tuple[Local, ...] = ()


class Partial(NamedTuple):
    """A reduction that is pending on the inputs in ``group``."""

    group: frozenset[int]
    kind: str


Trial = tuple[Observation, Cut | Partial]


class Trials:
    """Remembers each outcome in its observation."""

    def __init__(self, run: KernelProbe) -> None:
        self._run = run
        # Calls that spoilt a strategy which had held on others.
        self.witnesses: list[Observation] = []

    def outcomes(self, trials: Sequence[Trial]) -> Iterator[Outcome | None]:
        """None where the kernel fails on a device, or some output is wrong.

        Most strategies fail at once or never, so ever more are sent to the kernel together.
        """
        ahead = 1
        for n, (seen, strategy) in enumerate(trials):
            if strategy not in seen.memo:
                self._try([t for t in trials[n : n + ahead] if t[1] not in t[0].memo])
                ahead = min(4 * ahead, _MOST_AT_ONCE)
            yield seen.memo[strategy]

    def _try(self, trials: Sequence[Trial]) -> None:
        runs = self._run.each([_calls(*trial) for trial in trials])
        for (seen, strategy), run in zip(trials, runs):
            results = [list(map(present, outputs)) for outputs in run or ()]
            if seen.is_random:
                seen.memo[strategy] = None
            elif isinstance(strategy, Partial):
                seen.memo[strategy] = self._recombine(
                    seen, results, {}, [], [strategy.kind]
                )
            else:
                kinds = [k for k in KINDS if k != "avg" or strategy.pieces == "even"]
                dims, spans = _dims(strategy), _spans(strategy, seen.seed)
                seen.memo[strategy] = self._recombine(seen, results, dims, spans, kinds)

    def _recombine(
        self,
        seen: Observation,
        results: list[list[list[Array]]],
        dims: dict[tuple[int, int], int],
        spans: Sequence[tuple[int, int]],
        kinds: Sequence[str],
    ) -> Outcome | None:
        outcome = []
        for n, wholes in enumerate(seen.outputs):
            if not results or any(len(result[n]) != len(wholes) for result in results):
                return None
            ways = {SPLIT, SAME, *kinds}
            for e, whole in enumerate(wholes):
                pieces = [result[n][e] for result in results]
                dim = dims.get((len(seen.inputs) + n, e))
                size = spans[-1][1] if spans else 1
                wanted = [
                    _piece(whole, dim, size, span) for span in spans or [(0, 1)] * 2
                ]
                if any(p.shape != w.shape for p, w in zip(pieces, wanted)):
                    return None
                ways &= self._ways(seen, (n, e), pieces, dim, kinds)
            if not ways:
                return None
            outcome.append(frozenset(ways))
        return tuple(outcome)

    def _ways(
        self,
        seen: Observation,
        at: tuple[int, int],
        pieces: list[Array],
        dim: int | None,
        kinds: Sequence[str],
    ) -> set[str]:
        whole = seen.outputs[at[0]][at[1]]
        with np.errstate(all="ignore"):
            if dim is not None:
                joined = np.concatenate(pieces, dim)
                return {SPLIT} if self._close(seen, at, joined) else set()
            ways = {SAME} if all(self._close(seen, at, p) for p in pieces) else set()
            for kind in set(kinds).intersection(kinds_for(whole)):
                added = pieces if kind in ("sum", "avg") else []
                if self._close(seen, at, combine(pieces, kind), added):
                    ways.add(kind)
        return ways

    def _close(
        self,
        seen: Observation,
        at: tuple[int, int],
        actual: Array,
        shares: Sequence[Array] = (),
    ) -> bool:
        whole = seen.outputs[at[0]][at[1]]
        if actual.tobytes() == whole.tobytes() or not is_inexact(whole):
            return bool(np.array_equal(actual, whole, equal_nan=is_inexact(whole)))
        whole, actual = _wide(whole), _wide(actual)
        finite = np.isfinite(whole)
        # Shares of an infinity add up to anything.
        if not shares and not np.array_equal(whole[~finite], actual[~finite], True):
            return False
        if not finite.any():
            return True
        error, size = abs(actual - whole)[finite], abs(whole)[finite]
        size = size + _typical(size) + sum(abs(_wide(s))[finite] for s in shares)
        allowed = _ROUNDINGS * _epsilon(seen) * size
        if (error <= allowed).all():
            return True
        noise = self._noise(seen)[at[0]][at[1]][finite]
        return bool((error <= allowed + _ROUNDINGS * (noise + _typical(noise))).all())

    def _noise(self, seen: Observation) -> list[list[Array]]:
        """How far the outputs move when the inputs are rounded: far, under cancellation."""
        if "noise" not in seen.memo:
            rng, step = np.random.default_rng(0), 4 * _epsilon(seen)

            def nudged(array: Array) -> Array:
                if not is_inexact(array) or (array == array.round()).all():
                    return array
                factors = 1 + step * rng.choice([-1, 1], array.shape)
                return np.asarray(array * factors).astype(array.dtype)

            inputs = [list(map(nudged, operand)) for operand in seen.inputs]
            (outputs,) = self._run(seen.with_inputs(inputs)) or [seen.outputs]
            moved = map(present, outputs)
            seen.memo["noise"] = [
                [
                    _distance(a, b)
                    for a, b in zip(old, new if len(new) == len(old) else old)
                ]
                for old, new in zip(seen.outputs, moved)
            ]
        return seen.memo["noise"]  # type: ignore[no-any-return]


def _calls(seen: Observation, strategy: Cut | Partial) -> list[list[Any]]:
    """Each device's arguments."""
    if isinstance(strategy, Partial):
        return list(map(seen.with_inputs, _shares(seen, strategy, 2)))
    size, dims, spans = strategy.size, _dims(strategy), _spans(strategy, seen.seed)
    calls = []
    for span, inputs in zip(
        spans, _shares(seen, Partial(strategy.addends, "sum"), len(spans))
    ):
        values = seen.with_inputs(
            [
                [
                    _piece(array, dims.get((k, e)), size, span)
                    for e, array in enumerate(arrays)
                ]
                for k, arrays in enumerate(inputs)
            ]
        )
        for local in strategy.local:
            values[local.position] = local.value(seen.values, size, *span)
        calls.append(values)
    return calls


def _shares(seen: Observation, pending: Partial, count: int) -> list[list[list[Array]]]:
    """Each device's inputs."""
    if not pending.group:
        return [seen.inputs] * count
    rng = np.random.default_rng(seen.seed)
    shares = [
        [
            split(a, pending.kind, count, rng) if k in pending.group else [a] * count
            for a in arrays
        ]
        for k, arrays in enumerate(seen.inputs)
    ]
    return [
        [[each[device] for each in arrays] for arrays in shares]
        for device in range(count)
    ]


def _dims(cut: Cut) -> dict[tuple[int, int], int]:
    return {(operand, element): dim for operand, element, dim in cut.dims}


def _spans(cut: Cut, seed: int) -> list[tuple[int, int]]:
    size, rng = cut.size, random.Random(seed)
    if cut.pieces == "empty":
        return [(0, size), (size, size)]
    if cut.pieces == "even":
        count = next(n for n in range(2, size + 1) if size % n == 0)
        edges = list(range(0, size + 1, size // count))
    else:
        count = min(size - 1, 1 + (rng.random() < 0.25))
        edges = [0, *sorted(rng.sample(range(1, size), count)), size]
    return list(itertools.pairwise(edges))


def _piece(array: Array, dim: int | None, size: int, span: tuple[int, int]) -> Array:
    if dim is None:
        return array
    unit = array.shape[dim] // size
    return array[(slice(None),) * dim + (slice(span[0] * unit, span[1] * unit),)]


def _epsilon(seen: Observation) -> float:
    arrays = (array for operand in seen.inputs + seen.outputs for array in operand)
    if "epsilon" not in seen.memo:
        seen.memo["epsilon"] = max(_EPSILON.get(a.dtype.name, _FINEST) for a in arrays)
    return seen.memo["epsilon"]  # type: ignore[no-any-return]


def _wide(array: Array) -> Array:
    return np.atleast_1d(array).astype(complex if array.dtype.kind == "c" else float)


def _typical(sizes: Array) -> float:
    """Not the largest, which may be a mask's -1e9."""
    positive = np.sort(sizes[sizes > 0])
    return float(positive[(len(positive) - 1) // 2]) if positive.size else 0.0


def _distance(old: Array, new: Array) -> Array:
    if old.shape != new.shape:
        return np.zeros(old.shape or 1)
    return np.asarray(np.nan_to_num(abs(_wide(new) - _wide(old)), posinf=0) / 4)
