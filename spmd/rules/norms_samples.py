"""Samples of the norms."""

from __future__ import annotations

import math
from collections.abc import Iterator

from spmd.simulator.sample import Call
from spmd.verify import call, floats, samples

from ._axes_samples import from_the_front
from .reduction_samples import tied


@samples("p_norm")
def p_norm() -> Iterator[Call]:
    yield call(floats(4, 6))
    yield call(floats(2, 3, 4), porder=1.0, axis=1, keepdim=True)
    yield call(floats(3, 4), porder=3.0, asvector=True, keepdim=True)
    yield call(tied(5, 4), porder=0.0, axis=0)
    yield call(tied(3, 6), porder=math.inf)
    yield call(floats(5, 2), porder=-math.inf, asvector=True)
    yield call(floats(3, 4), porder=1.0, asvector=True)


@samples("frobenius_norm")
def frobenius_norm() -> Iterator[Call]:
    yield call(floats(2, 3, 4), [-2, -1], False, False)
    yield call(floats(4, 5, 2), [0, 2], True, False)
    yield call(floats(4, 6), [0], False, True)
    yield call(floats(3, 4), [0], True, False)


@samples("squared_l2_norm", "l1_norm")
def norms_of_everything() -> Iterator[Call]:
    for shape in [(4, 6), (5,), ()]:
        yield call(floats(*shape, dtype="float32"))  # all that l1_norm has


@samples("dist")
def dist() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 6))
    yield call(floats(4, 1), floats(5), 1.0)
    yield call(tied(5), tied(5), 0.0)
    yield call(floats(3, 4), floats(4), math.inf)
    yield call(floats(5), floats(5), -math.inf)


@samples("norm")
def norm() -> Iterator[Call]:
    yield call(floats(4, 6), -1, 1e-10, False)
    yield call(floats(2, 3, 4), 1, 1e-10, False)
    yield call(floats(4, 3), 0, 1e-10, False)


@samples("norm", ignore=["norm"])  # left unwritten
def norm_in_inference() -> Iterator[Call]:
    yield call(floats(3, 4), 1, 1e-10, True)


@samples("norm_grad")
def norm_grad() -> Iterator[Call]:
    """Inference saves no norm, and so has no gradient."""
    for shape, kept, axis in ((4, 6), (4, 1), -1), ((2, 3, 4), (2, 1, 4), 1):
        yield call(
            floats(*shape), floats(*kept, low=1), floats(*shape), axis, 1e-10, False
        )


renorm_kernel = from_the_front("renorm", 2)
renorm_grad_kernel = from_the_front("renorm_grad", 3)


@samples("renorm")
def renorm() -> Iterator[Call]:
    yield call(floats(4, 6), 2.0, -1, 1.5)
    yield call(floats(2, 3, 4), 1.0, 1, 7.0)
    yield call(floats(4, 3), 2.0, 0, 1.0)
