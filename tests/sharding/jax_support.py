"""What the JAX checks share: arrays on a 2x2 mesh, and one device as the judge."""

import contextlib
import re
import warnings

import jax
import jax.numpy as jnp
import numpy as np
from jax import P
from jax.sharding import AxisType, NamedSharding
from numpy.testing import assert_allclose

from spmd import ShardingWarning

KINDS = EXPLICIT, AUTO = AxisType.Explicit, AxisType.Auto


def on(kind, spec, shape=(2, 2)):
    names = tuple("ab"[: len(shape)])
    return NamedSharding(jax.make_mesh(shape, names, (kind,) * len(shape)), spec)


def put(array, kind, *spec):
    return jax.device_put(array, on(kind, P(*spec)))


@contextlib.contextmanager
def mesh_of(kind):
    """Inside, the mesh is set, and a call that gives up any sharding fails."""
    with jax.set_mesh(on(kind, P()).mesh), warnings.catch_warnings():
        warnings.simplefilter("error", ShardingWarning)
        yield


def compiled(function, *args, **options):
    return jax.jit(function, **options).lower(*args).compile().as_text()


def collectives(function, *args, **options):
    return collectives_in(compiled(function, *args, **options))


def collectives_in(text):
    return re.findall(r" (all-[a-z-]+|collective-permute|reduce-scatter)\(", text)


def trained(function):
    """A jitted function that gives the outputs, and the gradients of a loss of them."""

    def loss(floats, arrays):
        outputs = function(*(floats.get(n, x) for n, x in enumerate(arrays)))
        terms = (jnp.sin(y.astype(float)).sum() for y in jax.tree.leaves(outputs))
        return sum(terms), outputs

    def step(*arrays):
        inexact = [jnp.issubdtype(x.dtype, jnp.inexact) for x in arrays]
        floats = {n: x for n, x in enumerate(arrays) if inexact[n]}
        return jax.grad(loss, has_aux=True)(floats, arrays)

    return jax.jit(step)


def assert_same(found, expected, tolerance=1e-9):
    pairs = zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True)
    for ours, theirs in pairs:
        assert ours.dtype == theirs.dtype
        ours, theirs = (np.asarray(x).astype(complex) for x in (ours, theirs))
        assert_allclose(ours, theirs, tolerance, tolerance * abs(theirs).max())
