"""Samples of the Fourier transforms, and of the framing of signals."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.data import Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples


def _spectrum(*shape: int) -> Recipe:
    return floats(*shape, dtype="complex128")


@samples("fft_c2c")
def fft_c2c() -> Iterator[Call]:
    yield call(_spectrum(4, 6), [1], "backward", True)
    yield call(_spectrum(3, 5, 4), [2, 0], "ortho", False)


@samples("fft_r2c")
def fft_r2c() -> Iterator[Call]:
    yield call(floats(4, 6), [1], "backward", True, True)
    yield call(floats(5, 3, 4), [2, 0], "ortho", True, True)
    yield call(floats(5, 4), [0], "forward", False, False)
    yield call(floats(3, 4), [1], "backward", True, False)


@samples("fft_c2r")
def fft_c2r() -> Iterator[Call]:
    yield call(_spectrum(5, 4), [1], "backward", False)
    yield call(_spectrum(3, 2, 4), [2, 0], "ortho", False, 5)
    yield call(_spectrum(2, 3), [1], "backward", False, 5)


@samples("frame")
def frame() -> Iterator[Call]:
    yield call(floats(4, 6), 3, 2)
    yield call(floats(6, 2, 3), 2, 1, 0)
    yield call(floats(5), 2, 1, 0)
    yield call(floats(2, 5), 2, 2)
    yield call(floats(2, 4), 2, 1)


@samples("overlap_add")
def overlap_add() -> Iterator[Call]:
    yield call(floats(5, 4, 3), 2)
    yield call(floats(3, 4, 2, 5), 1, 0)
    yield call(floats(4, 2), 3)
    yield call(floats(3, 2, 4), 2, 0)
