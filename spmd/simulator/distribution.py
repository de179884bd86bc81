"""Whether devices that draw independently give outputs distributed as the whole's are.

Both sides are drawn many times. Each value is replaced by its rank among all the draws of
that element, and three features of the ranks are compared: their mean, their spread, and
the distance between two elements. The last catches a draw that shards ought to share.
Those look at a few elements. A fourth feature looks at all: whether a draw's elements exceed
the whole's where those of earlier draws did. It shows a small shift in a large output.

If both sides have one distribution, a feature's differences ``d`` are symmetric, and then
``sum(d) / sqrt(sum(d**2))`` exceeds ``t`` with a chance under ``2 * exp(-t**2 / 2)``.
"""

from __future__ import annotations

import math

import numpy as np

from .data import Array, is_key, typical, widened
from .layout import Layout, Partition, index_of
from .recombination import (
    Claims,
    DeviceRuns,
    Fault,
    Mismatch,
    busy_devices,
    check_shapes,
    combined,
    is_blank,
    run_devices,
    shares_of,
)
from .simulation import ComparedOutput, Simulation

_REFUTED = 7.5  # a right rule gets here less than once in 10**12 features
# How many draws in all, and the score under which no more are made.
_STAGES = ((64, 0.0), (256, 4.5), (2048, math.inf))
_BRIEF_STAGES = ((3, 1.4), (12, 2.7), (64, 4.5), *_STAGES[1:])
_LEAST_LEANING = 2.5  # of the first draws, for the brief stages to go on
_MOST_ELEMENTS = 64  # of an output, whose draws are kept


class _Leaning:
    """In which elements the devices' values have exceeded the whole's, in sign and in size."""

    def __init__(self, output: ComparedOutput) -> None:
        self._rounding = math.sqrt(output.tolerance.epsilon)
        self._floor = typical(output.whole) / 16
        self._sums: Array = np.zeros((), int)
        self._counts: Array = np.zeros((), int)
        self._agreements: list[int] = []

    def add(self, whole: Array, actual: Array) -> None:
        first, second = (_ordered(array).ravel() for array in (whole, actual))
        gaps = np.stack([second - first, abs(second) - abs(first)])
        least = self._rounding * (np.maximum(abs(first), abs(second)) + self._floor)
        signs = np.sign(gaps).astype(int) * (abs(gaps) > least)
        self._agreements.append(int(np.sign((signs * self._sums).sum())))
        self._sums, self._counts = self._sums + signs, self._counts + abs(signs)

    @property
    def score(self) -> float:
        decided = sum(map(abs, self._agreements))
        return sum(self._agreements) / math.sqrt(max(decided, 1))

    @property
    def hint(self) -> float:
        """As a score, were the elements independent. It proves nothing, but needs few draws."""
        pairs = (self._counts * (self._counts - 1)).sum()
        return float((self._sums**2 - self._counts).sum() / math.sqrt(2 * pairs + 1))


def check_draws(
    simulation: Simulation, partition: Partition, claims: Claims, is_thorough: bool
) -> Mismatch | None:
    """Unless ``is_thorough``, it stops after a few draws if they raise no doubt."""
    outputs = [o for o in simulation.outputs if o.name in claims and o.whole.size]
    grids = [_grid(output.whole.shape) for output in outputs]
    wholes: list[list[Array]] = [[] for _ in outputs]
    sharded: list[list[Array]] = [[] for _ in outputs]
    leanings = {n: _Leaning(o) for n, o in enumerate(outputs) if not is_key(o.whole)}
    devices, done = busy_devices(claims), 0
    for count, enough in _STAGES if is_thorough else _BRIEF_STAGES:
        for draw in range(done, count):
            runs = run_devices(simulation, partition, devices, draw)
            if isinstance(runs, Mismatch):
                return runs
            # The whole has seeds of its own, or the two sides would not be independent.
            unsharded = simulation.run_whole(_STAGES[-1][0] + draw)
            for n, output in enumerate(outputs):
                found = _assembled(output, claims[output.name], runs)
                if isinstance(found, Mismatch):
                    return found
                if n in leanings:
                    whole = output.of_run(unsharded)
                    sharded[n].append(found[grids[n]])
                    wholes[n].append(whole[grids[n]])
                    leanings[n].add(whole, found)
        done, greatest = count, 0.0
        for n, leaning in leanings.items():
            single, pair = leaning.score, 0.0
            if count >= _STAGES[0][0]:
                own, pair = _scores(
                    np.stack(wholes[n]), np.stack(sharded[n]), outputs[n]
                )
                single = max(single, own)
            elif leaning.hint < _LEAST_LEANING:
                continue
            if max(single, pair) > _REFUTED:
                return _refutation(outputs[n], count, single <= _REFUTED)
            greatest = max(greatest, single, pair)
        if greatest < enough:
            break
    return None


def _refutation(output: ComparedOutput, count: int, is_dependence: bool) -> Mismatch:
    how = "has another distribution than on one device"
    if is_dependence:
        how = "has elements that depend on each other otherwise than on one device"
    return Mismatch(
        Fault.DRAWS,
        f"over {count} draws, {output.name} {how}. A factor belongs in random= only if"
        " the kernel draws anew along it, from a global generator or a key",
    )


def _assembled(
    output: ComparedOutput, layout: Layout, runs: DeviceRuns
) -> Array | Mismatch:
    """The whole that the devices' pieces make, if the replicas of each piece agree."""
    whole = np.empty(layout.shape, widened(output.whole).dtype)
    seen = set()
    for replica in layout.replicas:
        shares = shares_of(output, replica, runs)
        if is_blank(replica, shares):
            continue
        if mismatch := check_shapes(output, replica, shares):
            return mismatch
        piece, where = combined(shares, layout), index_of(replica.bounds)
        if replica.bounds not in seen:
            seen.add(replica.bounds)
            whole[where] = piece
        elif output.tolerance.exceeded(piece, whole[where], shares) is not None:
            device = replica.devices[-1]
            cause = (
                f"{output.name} is replicated, but device {device} draws another value"
                " for it: take the factor that is split out of random="
            )
            return Mismatch(Fault.DRAWS, cause, whole[where], piece, device)
    return whole


def _grid(shape: tuple[int, ...]) -> tuple[Array, ...]:
    """Indices of a few elements, in lines that run from end to end of each dimension."""
    counts = list(shape)
    while math.prod(counts) > _MOST_ELEMENTS and max(counts) > 2:
        counts[counts.index(max(counts))] = max(max(counts) * 3 // 4, 2)
    lines = (np.linspace(0, size - 1, n).astype(int) for size, n in zip(shape, counts))
    return np.ix_(*lines)


def _scores(whole: Array, actual: Array, output: ComparedOutput) -> tuple[float, float]:
    """The greatest score of one element's features, and of two elements'."""
    count = len(whole)
    both = np.concatenate([widened(whole), widened(actual)]).reshape(2 * count, -1)
    if both.dtype.kind == "c":
        both = np.concatenate([both.real, both.imag], 1)
    ranks = _ranks(both.astype(float), math.sqrt(output.tolerance.epsilon))
    single = max(_score(ranks), _score(abs(ranks - ranks.mean(0))))
    pairs = (abs(ranks[:, n:] - ranks[:, :-n]) for n in range(1, ranks.shape[1]))
    return single, max(map(_score, pairs), default=0.0)


def _ordered(array: Array) -> Array:
    """Finite floats, in which NaN is the greatest. Of a complex number, the real part."""
    values = np.nan_to_num(widened(array).real.astype(float), nan=1e300)
    return np.asarray(values.clip(-1e299, 1e300))


def _ranks(values: Array, rounding: float) -> Array:
    """The ranks within each column. Values that differ only by rounding share their mean rank."""
    values = _ordered(values)
    floor = np.median(abs(values))  # a sum that cancels is rounded as its terms are
    ranks = np.empty(values.shape)
    for column in range(values.shape[1]):
        order = np.argsort(values[:, column])
        ordered = values[order, column]
        is_apart = np.diff(ordered) > rounding * (abs(ordered[1:]) + floor / 16)
        groups = np.concatenate([[0], np.cumsum(is_apart)])
        sizes = np.bincount(groups)
        ranks[order, column] = (np.cumsum(sizes) - sizes / 2)[groups]
    return ranks


def _score(features: Array) -> float:
    """The first half of the rows are the whole's draws, and the rest the devices'."""
    whole, actual = np.split(features, 2)
    gaps = whole - actual
    scores = abs(gaps.sum(0)) / np.sqrt(np.maximum((gaps**2).sum(0), 1e-9))
    return float(scores.max())
