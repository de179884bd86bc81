"""Samples of the ops that turn quantised values back into floats."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.data import Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, samples


def codes(*shape: int) -> Recipe:
    return ints(*shape, low=-128, high=128, dtype="int8")


@samples("dequantize_abs_max")
def dequantize() -> Iterator[Call]:
    yield call(codes(4, 6), floats(1, dtype="float32"), 127.0)
    yield call(codes(5), floats(dtype="float32"), 127.0)


@samples("fake_dequantize_max_abs")
def fake_dequantize() -> Iterator[Call]:
    yield call(floats(4, 6, low=-127, high=127), floats(1), 127.0)
    yield call(floats(5), floats(), 7.0)


@samples("dequantize_log")
def dequantize_log() -> Iterator[Call]:
    yield call(codes(4, 5), floats(128, dtype="float32"))
