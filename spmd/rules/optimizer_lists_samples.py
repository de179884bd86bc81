"""Samples of the optimizer steps over lists of parameters."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spmd.simulator.sample import Call
from spmd.verify import call, samples

from .optimizer_samples import POWER, RATE, parameters


@samples("merged_adam_")
def merged_adam() -> Iterator[Call]:
    x, square = zip(*parameters())
    rates, powers = [RATE] * 2, [POWER] * 2
    yield call(x, x, rates, x, square, None, powers, powers, None)
    yield call(x, x, rates, x, square, square, powers, powers, x, amsgrad=True)


@samples("merged_momentum_")
def merged_momentum() -> Iterator[Call]:
    x, _ = zip(*parameters())
    yield call(x, x, x, [RATE], None, 0.9)
    yield call(x, x, x, [RATE] * 2, x, 0.9, True)


@samples("fused_adam_")
def fused_adam() -> Iterator[Call]:
    x, square = zip(*parameters())
    powers, rest = [[POWER] * 2] * 2, (0.9, 0.99, 1e-8, 4, 0.01, True, False, False)
    yield call(x, x, RATE, x, square, None, *powers, None, None, *rest)
    go_on = np.array([False])
    yield call(x, x, RATE, x, square, square, *powers, x, go_on, *rest, True)
