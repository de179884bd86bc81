"""Whether devices that draw independently give outputs distributed as the whole's are.

Both sides are drawn many times. Each value is replaced by its rank among all the draws of
that element, and three features of the ranks are compared: their mean, their spread, and
the distance between two elements. The last catches a draw that shards ought to share.

If both sides have one distribution, a feature's differences ``d`` are symmetric, and then
``sum(d) / sqrt(sum(d**2))`` exceeds ``t`` with a chance under ``2 * exp(-t**2 / 2)``.
"""

from __future__ import annotations

import math

import numpy as np

from .data import Array, is_key, widened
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
_MOST_ELEMENTS = 64  # of an output, whose draws are kept


def check_draws(
    simulation: Simulation, partition: Partition, claims: Claims, is_thorough: bool
) -> Mismatch | None:
    """Unless ``is_thorough``, one draw is made, to check shapes and that replicas agree."""
    outputs = [o for o in simulation.outputs if o.name in claims and o.whole.size]
    grids = [_grid(output.whole.shape) for output in outputs]
    wholes: list[list[Array]] = [[] for _ in outputs]
    sharded: list[list[Array]] = [[] for _ in outputs]
    devices, done = busy_devices(claims), 0
    for count, enough in _STAGES:
        for draw in range(done, count):
            runs = run_devices(simulation, partition, devices, draw)
            if isinstance(runs, Mismatch):
                return runs
            for n, output in enumerate(outputs):
                found = _assembled(output, claims[output.name], runs)
                if isinstance(found, Mismatch):
                    return found
                sharded[n].append(found[grids[n]])
                wholes[n].append(output.of_run(simulation.run_whole(draw))[grids[n]])
            if not is_thorough:
                return None
        done, greatest = count, 0.0
        for output, whole, actual in zip(outputs, wholes, sharded):
            if is_key(output.whole):
                continue
            single, pair = _scores(np.stack(whole), np.stack(actual), output)
            if max(single, pair) > _REFUTED:
                return _refutation(output, count, is_dependence=single <= _REFUTED)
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


def _ranks(values: Array, rounding: float) -> Array:
    """The ranks within each column. Values that differ only by rounding share their mean rank."""
    values = np.nan_to_num(values, nan=1e300, posinf=1e299, neginf=-1e299)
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
