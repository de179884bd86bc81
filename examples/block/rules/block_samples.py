"""Calls on which ``verify`` runs the kernels, with numpy as their framework."""

from collections.abc import Iterator

import numpy as np
from block_model import Kernels

from spmd.verify import call, floats, ints, samples

kernels = Kernels(np, lambda x, key: np.random.random(x.shape))


@samples("embed", kernel=kernels.embed)
def embed() -> Iterator[object]:
    yield call(floats(6, 4), ints(4, 3, high=6))
    yield call(floats(5, 2), ints(2, 4, high=8), start=2)


@samples("rms_norm", kernel=kernels.rms_norm)
def rms_norm() -> Iterator[object]:
    yield call(floats(4, 3, 4), floats(4))


@samples("project_in", kernel=kernels.project_in)
def project_in() -> Iterator[object]:
    yield call(floats(2, 3, 4), floats(4, 4, 2), floats(4, 2, 2), floats(4, 2, 2))


@samples("attend", kernel=kernels.attend)
def attend() -> Iterator[object]:
    yield call(floats(2, 6, 4, 2), floats(2, 6, 2, 2), floats(2, 6, 2, 2), 2)


@samples("project_out", kernel=kernels.project_out)
def project_out() -> Iterator[object]:
    yield call(floats(2, 3, 4, 2), floats(4, 2, 4))


@samples("causal_conv", kernel=kernels.causal_conv)
def causal_conv() -> Iterator[object]:
    yield call(floats(2, 6, 4), floats(3, 4))


@samples("dropout", kernel=kernels.dropout)
def dropout() -> Iterator[object]:
    yield call(floats(4, 4, 4), None, 0.25)


@samples("unembed", kernel=kernels.unembed)
def unembed() -> Iterator[object]:
    yield call(floats(2, 3, 4), floats(6, 4))


@samples("score", kernel=kernels.score)
def score() -> Iterator[object]:
    yield call(floats(2, 3, 8), ints(2, 3, high=8))


@samples("mean_loss", kernel=kernels.mean_loss)
def mean_loss() -> Iterator[object]:
    yield call(floats(4, 6), floats(4, 6), ints(4, 6, low=-1, high=2))


@samples("momentum", kernel=kernels.momentum)
def momentum() -> Iterator[object]:
    yield call(floats(4, 3), floats(4, 3), floats(4, 3), 0.1)
