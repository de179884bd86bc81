"""Samples of the activations that have a weight, or that combine several elements."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


@samples("prelu")
def prelu() -> Iterator[Call]:
    yield call(floats(4, 3), floats(1))
    yield call(floats(), floats())
    yield call(floats(2, 4, 3), floats(4), mode="channel")
    yield call(floats(2, 3, 4), floats(1, 1, 4), "NHWC", "channel")
    yield call(floats(2, 3, 4), floats(1, 3, 4), mode="element")


@samples("affine_channel")
def affine_channel() -> Iterator[Call]:
    yield call(floats(2, 4, 3, 1), floats(4), floats(4), "NCHW")
    yield call(floats(1, 2, 4, 3), floats(3), floats(3))
    yield call(floats(5, 4), floats(4), floats(4), "NHWC")


@samples("maxout")
def maxout() -> Iterator[Call]:
    yield call(floats(2, 6, 3, 1), groups=3)
    yield call(floats(1, 2, 3, 6), groups=2, axis=-1)
    yield call(floats(1, 4, 2, 1), groups=2)


@samples("swiglu")
def swiglu() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 6))
    yield call(floats(5), floats(5))
    yield call(floats(2, 3, 4), None)
    yield call(floats(6), None)
