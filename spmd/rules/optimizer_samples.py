"""Samples of the optimizer steps."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spmd.simulator.data import Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

RATE = floats(1, low=0.1, high=0.5)
SINGLE_RATE = floats(1, low=0.1, high=0.5, dtype="float32")
POWER = floats(1, low=0.5, high=0.9)


def parameters(dtype: str = "float64") -> Iterator[tuple[Recipe, Recipe]]:
    """Values of either sign, and positive ones for the state that is a square."""
    for shape in [(4, 6), (5,)]:
        yield floats(*shape, dtype=dtype), floats(*shape, low=0.5, dtype=dtype)


@samples("sgd_")
def sgd() -> Iterator[Call]:
    for x, _ in parameters():
        yield call(x, RATE, x, None)
    yield call(floats(), floats(), floats(), None)
    yield call(floats(3), RATE, floats(3), floats(3), True)


@samples("momentum_")
def momentum() -> Iterator[Call]:
    for x, _ in parameters():
        yield call(x, x, x, RATE, None, 0.9)
    x = floats(3)
    yield call(x, x, x, RATE, x, 0.9, True, "l2_decay", 0.1)


@samples("adam_", "adamw_")
def adam() -> Iterator[Call]:
    (x, square), (v, most) = parameters()
    yield call(x, x, RATE, x, square, None, POWER, POWER, None, None)
    go_on = np.array([False])
    yield call(v, v, RATE, v, most, most, POWER, POWER, v, go_on, amsgrad=True)


@samples("adamax_")
def adamax() -> Iterator[Call]:
    for x, square in parameters():
        yield call(x, x, RATE, x, square, POWER, None)
    x, square = floats(3), floats(3, low=0.5)
    yield call(x, x, RATE, x, square, POWER, x)


@samples("adagrad_", "decayed_adagrad")
def adagrad() -> Iterator[Call]:
    for x, square in parameters("float32"):
        yield call(x, x, square, SINGLE_RATE)


@samples("adagrad_")
def adagrad_with_a_master() -> Iterator[Call]:
    x = floats(3)
    yield call(x, x, floats(3, low=0.5), RATE, x)


@samples("adadelta_")
def adadelta() -> Iterator[Call]:
    for x, square in parameters():
        yield call(x, x, square, square, RATE, None)
    x, square = floats(3), floats(3, low=0.5)
    yield call(x, x, square, square, RATE, x)


@samples("rmsprop_")
def rmsprop() -> Iterator[Call]:
    (x, square), (v, _) = parameters()
    yield call(x, square, x, x, RATE, None, None, momentum=0.5)
    yield call(v, floats(5, low=5, high=9), v, v, RATE, v, v, centered=True)


@samples("nadam_", "radam_")
def adam_with_schedule() -> Iterator[Call]:
    """The schedule is stored per element, but all elements have taken as many steps."""
    for shape, third in [((4, 6), 0.7), ((5,), 9.0)]:
        x, power = floats(*shape), np.full(shape, 0.8)
        schedule = (power, power, np.full(shape, third))
        master = x if len(shape) == 1 else None
        yield call(x, x, RATE, *schedule, x, floats(*shape, low=0.5), master)


@samples("asgd_")
def asgd() -> Iterator[Call]:
    for (x, _), master in zip(parameters(), [None, floats(5)]):
        yield call(x, x, RATE, x, x, np.array([3.0]), master)


@samples("rprop_")
def rprop() -> Iterator[Call]:
    for (x, rates), master in zip(parameters(), [None, floats(5)]):
        yield call(x, x, x, rates, master, np.array([0.6, 1.8]), np.array([0.5, 1.2]))


@samples("ftrl")
def ftrl() -> Iterator[Call]:
    for x, square in parameters("float32"):
        yield call(x, square, x, x, SINGLE_RATE, 0.1, 0.2)


@samples("lamb_")
def lamb() -> Iterator[Call]:
    (x, square), (v, most) = parameters()
    yield call(x, x, RATE, x, square, POWER, POWER, None, None, 0.0)
    yield call(v, v, RATE, v, most, POWER, POWER, None, np.array([False]), 0.1)
    yield call(v, v, RATE, v, most, POWER, POWER, v, None, 0.0, always_adapt=True)
