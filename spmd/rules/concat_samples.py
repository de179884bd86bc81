"""Samples of the ops that join tensors, or part one."""

from __future__ import annotations

from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

from ._axes_samples import from_the_front
from ._gradient_samples import linear_double_grad


@samples("concat")
def concat() -> Iterator[Call]:
    yield call([floats(4, 6), floats(4, 2)], axis=-1)
    yield call([floats(2, 3, 4), floats(1, 3, 4), floats(3, 3, 4)], axis=0)
    yield call([floats(5)], axis=0)


@samples("split")
def split() -> Iterator[Call]:
    yield call(floats(4, 6), [2, -1, 1], -1)
    yield call(floats(4, 3, 2), [2, 2], 0)
    yield call(floats(5), [5], 0)
    yield call(floats(2, 4), [2, 2], 1)
    yield call(floats(4, 3), [0, -1, 1], 1)


@samples("split_with_num")
def split_with_num() -> Iterator[Call]:
    yield call(floats(4, 6), 3, -1)
    yield call(floats(4, 3, 2), 2, 0)
    yield call(floats(5), 1, 0)
    yield call(floats(3, 4), 2, -1)


@samples("stack")
def stack() -> Iterator[Call]:
    yield call([floats(4, 6), floats(4, 6)], axis=-1)
    yield call([floats(5), floats(5), floats(5)], axis=0)
    yield call([floats(), floats()])


@samples("unbind")
def unbind() -> Iterator[Call]:
    yield call(floats(4, 2, 3), -2)
    yield call(floats(3))


@samples("unstack")
def unstack() -> Iterator[Call]:
    yield call(floats(4, 2, 3), -2, 2)
    yield call(floats(3), 0, 3)
    yield call(floats(2, 3), 0, 2)


@samples("meshgrid")
def meshgrid() -> Iterator[Call]:
    yield call([floats(4), floats(3)])
    yield call([floats(2), floats(), floats(5)])


@samples("broadcast_tensors")
def broadcast_tensors() -> Iterator[Call]:
    yield call([floats(4, 1, 3), floats(2, 3)])
    yield call([floats(5), floats(1), floats(5)])


split_kernel = from_the_front("split", 2)
split_with_num_kernel = from_the_front("split_with_num", 2)


concat_double_grad = linear_double_grad("concat")


stack_double_grad = linear_double_grad("stack")
