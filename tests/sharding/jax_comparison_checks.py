"""``check=True`` in JAX: it raises for a wrong rule, and for nothing else."""

import logging
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P
from numpy.testing import assert_allclose

from spmd import ShardingWarning, SpmdError, get_rule
from spmd.jax import sharded

from .cases import floats
from .jax_effects_checks import EACH, MATMUL, STEP, jitter, noisy, step_in_place
from .jax_support import AUTO, EXPLICIT, KINDS, mesh_of, on, put, trained

# Large enough that pure_callback would copy it on the thread pool, and hang.
X = floats(256, 128)


def centred(x):
    return x - x.mean(0)


def fails_as_it_runs(function, *args, match):
    """XLA wraps what a callback raises."""
    with (
        mock.patch.object(logging.getLogger("jax._src.debugging"), "disabled", True),
        pytest.raises(jax.errors.JaxRuntimeError, match=f"SpmdError: {match}"),
    ):
        jax.block_until_ready(function(*args))
    jax._src.dispatch.runtime_tokens.clear()  # or JAX reports it again at exit


def check_a_wrong_output_raises_with_the_call_and_the_difference():
    message = r"sin\(x=\[256,128\] S0,R\) fails its check.* output 'out' differs in"
    for kind in KINDS:
        function, x = sharded(EACH, centred, check=True), put(X, kind, "a")
        assert_allclose(function(put(X, kind, None, "a")), centred(X))
        for _ in range(2):
            with pytest.raises(SpmdError, match=message):
                function(x)
        fails_as_it_runs(trained(function), x, match=message)
    told = jax.jit(function, in_shardings=on(AUTO, P("a")))
    fails_as_it_runs(lambda x: told(x).sum(), X, match="sin.* output 'out' differs")
    x = put(X[None], EXPLICIT, None, "a")
    with pytest.raises(SpmdError, match=message):
        jax.vmap(function)(x)
    fails_as_it_runs(jax.jit(jax.vmap(function)), x, match=message)


def check_a_wrong_gradient_raises():
    kernel = jax.custom_vjp(lambda x: x)
    kernel.defvjp(lambda x: (x, None), lambda _, g: (g / jnp.linalg.norm(g),))
    with mock.patch.dict("os.environ", SPMDGEN_CHECK="1"):
        function = sharded(EACH, kernel)
    with mesh_of(EXPLICIT):
        x = put(X, EXPLICIT, "a")
        with pytest.raises(SpmdError, match="the gradient of 'x' differs"):
            jax.grad(lambda x: function(x).sum())(x)
        fails_as_it_runs(trained(function), x, match=".*the gradient of 'x' differs")


def check_a_wrong_write_raises_before_it_is_made():
    def kernel(param, total, grad):
        total[...] = 0.9 * total[...] + grad.max(0)

    x = put(X, EXPLICIT, "a")
    total = jax.new_ref(put(X[0], EXPLICIT))
    with pytest.raises(SpmdError, match="the written argument 'total' differs"):
        sharded(STEP, kernel, check=True)(jax.new_ref(x), total, x)
    sharded(STEP, step_in_place, check=True)(jax.new_ref(x), total, x)
    assert_allclose(total[...], X[0] + X.sum(0))


def check_only_the_first_run_is_checked():
    shapes = []

    def kernel(x):
        jax.debug.callback(lambda x: shapes.append(x.shape), x[:, 0])
        return jnp.sin(x)

    function = sharded(EACH, kernel, check=True)
    for run in (function, jax.jit(function)):
        for expected in ({(256,), (128,)}, {(128,)}):
            shapes.clear()
            jax.block_until_ready(run(put(X, EXPLICIT, "a")))
            jax.effects_barrier()
            assert set(shapes) == expected


def check_right_rules_pass():
    def mixed(x, w, *_):
        return (x.astype("bfloat16") @ w.astype("bfloat16")).astype(x.dtype)

    for kind, dtype in zip(KINDS, ("bfloat16", "float32")):
        x, w = put(X.astype(dtype), kind, "a", "b"), put(X.T.astype(dtype), kind, "b")
        jax.block_until_ready(trained(sharded(MATMUL, mixed, check=True))(x, w))
    x, key = put(X, EXPLICIT, "a"), jax.random.key(0)
    checked, plain = (
        sharded(noisy(random="rc"), jitter, check=c) for c in (True, False)
    )
    assert_allclose(trained(checked)(x, key)[1], plain(x, key))
    largest = sharded(get_rule("max"), lambda x, *_: x.max(0), strict=True, check=True)
    assert_allclose(jax.jit(lambda x: largest(x, [0]))(x), X.max(0))
    on_host = sharded(EACH, lambda x: jax.pure_callback(np.sin, x, x), check=True)
    assert_allclose(jax.jit(on_host)(put(X[:4], EXPLICIT, "a")), np.sin(X[:4]))


def check_a_kernel_that_communicates_is_said_to_be_unchecked():
    function = sharded(EACH, lambda x: x - jax.lax.pmean(x.mean(0), "a"), check=True)
    with pytest.warns(ShardingWarning, match="not checked, as its kernel communicates"):
        assert_allclose(function(put(X, EXPLICIT, "a")), centred(X))
