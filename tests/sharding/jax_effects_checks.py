"""Kernels that read state, draw, write or call the host: one device's answer, or a refusal."""

import functools
import pickle
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax
from numpy.testing import assert_allclose, assert_array_equal

from spmd import ShardingWarning, SpmdError, get_rule, notation
from spmd.jax import sharded
from tests.adhoc import described, make_rule

from .cases import floats
from .jax_support import (
    AUTO,
    EXPLICIT,
    KINDS,
    assert_same,
    collectives,
    compiled,
    mesh_of,
    on,
    put,
    trained,
)

X, W, ONES = floats(4, 8), floats(8, 4), np.ones((4, 64))
EACH, MATMUL = get_rule("sin"), get_rule("matmul")
NOISY = "noisy(Tensor x, Tensor key) -> Tensor out"
GAIN = 2.0


def noisy(**options):
    return make_rule(
        NOISY, lambda x, key: notation(["rc", "_" * key.ndim], ["rc"], **options)
    )


def jitter(x, key):
    return x * jax.random.uniform(key, x.shape)


def distinct_blocks(array):
    """How many of the four blocks of a 2x2 cut differ."""
    blocks = np.asarray(array).reshape(2, 2, 2, -1).transpose(0, 2, 1, 3)
    return len(np.unique(blocks.reshape(4, -1), axis=0))


# State


def check_each_call_in_a_loop_reads_its_own_closure():
    def loss(x, backward):
        for gain in (2.0, 5.0):
            rule = backward and (lambda x, gradient, gain=gain: gradient * gain)
            x = sharded(EACH, lambda x: x * gain, rule)(x)  # noqa: B023
        return x.sum()

    for backward in (None, True):
        # Differentiating a jitted function traces custom forward rules after the loop.
        step = jax.value_and_grad(jax.jit(functools.partial(loss, backward=backward)))
        with mesh_of(EXPLICIT):
            assert_same(step(put(X, EXPLICIT, "a")), (10 * X.sum(), 10 + 0 * X))
        with mesh_of(AUTO), pytest.warns(ShardingWarning, match="has changed since"):
            assert_same(step(put(X, AUTO, "a")), (10 * X.sum(), 10 + 0 * X))


def check_a_later_call_sees_that_state_has_changed():
    global GAIN

    class Layer:
        def __call__(self, x):
            return x * self.gain * table

    layer, table, gain = Layer(), np.ones(8), None
    kernels = layer, lambda x: x * gain, lambda x: x * GAIN
    functions = [
        sharded(described("f(Tensor x) -> Tensor y", "rc->rc", whole="c"), k)
        for k in kernels
    ]
    for kind in KINDS:
        x = put(X, kind, "a")
        for value in (2.0, 3.0, 2.0):
            layer.gain = gain = GAIN = value
            for function in functions:
                assert_allclose(function(x), X * value)
        table[0] = 0
        assert not functions[0](x)[:, 0].any()
        table[0] = 1


def check_a_repeated_call_is_neither_traced_nor_compiled_again():
    events, traces = [], []
    jax.monitoring.register_event_duration_secs_listener(
        lambda name, *_, **__: events.append(name.rpartition("/")[2])
    )
    pure = sharded(EACH, lambda x: jax.nn.relu(x) * np.pi)
    stateful = sharded(EACH, lambda x: traces.append(1) or jax.nn.relu(x))
    x = put(X, EXPLICIT, "a")
    pure(x), stateful(x)
    assert "backend_compile_duration" in events
    events.clear()
    pure(x)
    assert not events
    stateful(x)
    assert len(traces) == 2 and "backend_compile_duration" not in events


def check_the_precision_of_the_call_holds_in_the_backward_pass():
    def loss(product, x, w):
        with jax.default_matmul_precision("highest"):
            out = product(x, w)
        return jnp.sin(out).sum()

    for kind in KINDS:
        for backward in (None, lambda x, w, g, *_: (g @ w.T, x.T @ g)):
            product = sharded(MATMUL, lambda x, w, *_: x @ w, backward)
            step = jax.grad(functools.partial(loss, product), (0, 1))
            text = compiled(step, put(X, kind, "a"), put(W, kind))
            dots = [line for line in text.splitlines() if " dot(" in line]
            assert len(dots) >= 3 and all("highest" in line for line in dots)


def check_a_captured_parameter_gets_its_whole_gradient_or_is_refused():
    rows = described(
        "rows(Tensor x) -> Tensor out", "rc->rd", whole="cd", sizes={"d": 4}
    )

    def layer(x, w, backward=None):
        return sharded(rows, lambda x: x @ w, backward)(x)

    expected = trained(jnp.matmul)(X, W)
    with mesh_of(EXPLICIT):
        x = put(X, EXPLICIT, "a")
        with pytest.warns(ShardingWarning, match="rows: the kernel captures an array"):
            assert_same(trained(layer)(x, put(W, EXPLICIT)), expected)
        with pytest.raises(SpmdError, match="captures a sharded array.*an argument"):
            sharded(EACH, lambda y: y + x[jnp.arange(4)].sum())(x)
    # A tracer that is on no mesh may enter the shard_map.
    assert_same(trained(layer)(x, W), expected)

    def scaled(x, gain):
        return sharded(EACH, lambda x: x * gain, lambda x, g: g * gain)(x)

    with pytest.raises(SpmdError, match="captures an array that needs a gradient"):
        trained(scaled)(x, np.float64(2))


def check_a_local_offset_is_traced_once():
    starts = []

    def lookup(table, ids, start, _):
        starts.append(start)
        found = (ids >= start) & (ids < start + len(table))
        assert (ids - start).dtype == ids.dtype
        return jnp.where(found[:, None], table[ids - start], 0)

    def sliced(table, ids, start, _):
        return (np.eye(8)[:, start : start + len(table)] @ table)[ids]

    ids = np.array([7, 0, 3, 3], "int16")
    expected = trained(lambda table, ids: table[ids])(W, ids)
    for kernel in (lookup, sliced):
        function = sharded(get_rule("c_embedding"), kernel, strict=True)
        assert_same(trained(function)(put(W, EXPLICIT, ("b", "a")), ids), expected)
    assert len(starts) == 1


# Random numbers


def check_shards_draw_apart_along_the_random_factors_only():
    key = jax.random.key(0)
    for random, blocks in {"rc": 4, "r": 2, "": 1}.items():
        out = sharded(noisy(random=random), jitter)(put(ONES, EXPLICIT, "a", "b"), key)
        assert distinct_blocks(out) == blocks
    out = sharded(noisy(random="rc"), jitter)(put(ONES, EXPLICIT, "a"), key)
    assert len({shard.data.tobytes() for shard in out.addressable_shards}) == 2


def check_every_source_of_a_key_is_folded():
    typed, raw = jax.random.key(0), jax.random.PRNGKey(0)
    x, rule = put(ONES, EXPLICIT, "a", "b"), noisy(random="rc")
    seeded = described("f(Tensor x, int seed) -> Tensor out", "rc->rc", random="rc")
    calls = [
        (rule, jax.jit(jitter), raw),
        (rule, jitter, jax.random.key(0, impl="rbg")),
        (rule, lambda x, keys: jitter(x, keys[1]), jax.random.split(typed)),
        (rule, lambda x, seed: jitter(x, jax.random.key(seed)), np.int32(3)),
        (seeded, jitter, typed),
        (seeded, lambda x, seed: jitter(x, jax.random.PRNGKey(seed)), 3),
        (seeded, lambda x, step: jitter(x, jax.random.fold_in(typed, step)), 3),
    ]
    for rule, kernel, source in calls:
        assert distinct_blocks(sharded(rule, kernel)(x, source)) == 4
    hidden = jax.jit(lambda x, seed: jitter(x, jax.random.key(seed)))
    with pytest.raises(SpmdError, match="f: the kernel draws from a key that it makes"):
        sharded(seeded, hidden)(x, 3)


def check_the_backward_pass_has_the_forward_passs_draws():
    function = jax.checkpoint(sharded(noisy(random="rc"), jitter))
    for kind in KINDS:
        with mesh_of(kind):
            x, key = put(ONES, kind, "a", "b"), jax.random.key(1)
            step = jax.jit(lambda x, key: jax.vjp(lambda x: function(x, key), x))
            out, pullback = step(x, key)
            assert distinct_blocks(out) == 4
            # A gradient that lies otherwise would have XLA cut the backward pass otherwise.
            seed = x if kind == EXPLICIT else put(ONES, kind, None, "a")
            assert_allclose(jax.jit(pullback)(seed)[0], out)
            assert not collectives(function, x, key)


def check_a_backward_kernel_repeats_the_draws_or_is_refused():
    signature = "f(Tensor x, Tensor y, Tensor key) -> Tensor out"
    forward = described(signature, "rc,rc,->rc", random="rc")
    gradient = "g(Tensor y, Tensor key, Tensor out_grad) -> Tensor x_grad"
    x, key = put(ONES, EXPLICIT, "a", "b"), jax.random.key(0)

    def gradient_and_output(**options):
        backward = described(gradient, "rc,rc,->rc", signature, random="rc", **options)
        with mock.patch("spmd.sharding.backward.gradient_rule", lambda _: backward):
            function = sharded(
                forward,
                lambda x, y, key: jitter(x, key),
                lambda y, key, g: jitter(g, key),
            )
        out, pullback = jax.vjp(lambda x: function(x, ONES, key), x)
        return pullback(x)[0], out

    assert_allclose(*gradient_and_output())
    with pytest.raises(SpmdError, match="f: the backward kernel's shards are not"):
        gradient_and_output(whole="c")


def check_the_next_key_is_one_devices():
    def kernel(x, key):
        key, own = jax.random.split(key)
        return jitter(x, own), key

    rule = described(f"{NOISY}, Tensor next", "rc,->rc,", free="rc", random="rc")
    x, key = put(ONES, EXPLICIT, "a", "b"), jax.random.key(0)
    out, following = sharded(rule, kernel)(x, key)
    assert distinct_blocks(out) == 4 and following == kernel(ONES, key)[1]
    with pytest.raises(SpmdError, match="'next' depends on each shard's own draws"):
        sharded(rule, lambda x, key: (x, jax.random.uniform(key)))(x, key)


def check_an_undeclared_draw_is_one_devices_or_refused():
    x, key = put(ONES, EXPLICIT, "a"), jax.random.key(0)
    host = np.random.default_rng(0)

    def row_by_row(x, key):
        def step(key, row):
            key, own = jax.random.split(key)
            return key, jitter(row, own)

        return lax.scan(step, key, x)[1]

    def rounds_its_gradient(x, key):
        function = jax.custom_vjp(lambda x, key: x)
        function.defvjp(lambda x, key: (x, key), lambda key, g: (jitter(g, key), None))
        return function(x, key)

    for kernel in (
        jitter,
        row_by_row,
        rounds_its_gradient,
        lambda x, key: jax.vmap(jitter)(x, jax.random.split(key, len(x))),
    ):
        with pytest.raises(SpmdError, match="noisy: .* State random= in the notation"):
            sharded(noisy(), kernel)(x, key)
    with pytest.raises(SpmdError, match="noisy: .* Draw with jax.random"):
        sharded(noisy(), lambda x, _: x * host.random(x.shape))(x, key)

    def by_column(x, key):
        return x * jax.random.normal(key, x.shape[1:])

    assert_allclose(sharded(noisy(), by_column)(x, key), by_column(ONES, key))
    assert_allclose(
        sharded(noisy(), jitter)(put(ONES, EXPLICIT), key), jitter(ONES, key)
    )
    assert_allclose(
        jax.jit(sharded(noisy(), jitter))(put(ONES, AUTO, "a"), key), jitter(ONES, key)
    )
    keys = jax.random.split(key, 4)
    for options in ({}, {"random": "r"}):
        by_row = sharded(described(NOISY, "rc,r->rc", **options), jax.vmap(jitter))
        assert_allclose(by_row(x, keys), jax.vmap(jitter)(ONES, keys))


def check_a_key_crosses_an_auto_mesh():
    shapes = set()

    def kernel(x, key):
        shapes.add(x.shape)
        return x * x, jax.random.fold_in(key, 1)

    function = sharded(
        described(f"{NOISY}, Tensor next", "rc,->rc,", free="rc"), kernel
    )
    key = jax.random.key(0)

    def loss(x, key):
        out, following = function(x, key)
        return out.sum(), following

    step = jax.grad(loss, has_aux=True)
    gradient, following = jax.jit(step)(put(X, AUTO, "a", "b"), key)
    assert_allclose(gradient, 2 * X)
    assert following == jax.random.fold_in(key, 1) and (2, 4) in shapes


# Writes

STEP = described(
    "step(Tensor param, Tensor total, Tensor grad) ->",
    "rc,c,rc->",
    mutates=["param", "total"],
    reduce={"r": "sum"},
)


def step_in_place(param, total, grad):
    param[...] -= 0.5 * grad
    total[...] += grad.sum(0)


def check_a_ref_holds_its_new_value_where_it_lay():
    function = sharded(STEP, step_in_place)
    for run in (function, jax.jit(function)):
        with mesh_of(EXPLICIT):
            param = jax.new_ref(put(X, EXPLICIT, None, "a"))
            total = jax.new_ref(put(X[0], EXPLICIT))
            assert run(param, total, put(W.T, EXPLICIT, "a", "b")) is None
            assert_same((param[...], total[...]), (X - 0.5 * W.T, X[0] + W.sum(1)))
            assert param[...].sharding.spec == P(None, "a")


def check_a_write_is_differentiated():
    def after(function, x, grad):
        param, total = jax.new_ref(x * x), jax.new_ref(jnp.zeros(8))
        function(param, total, grad)
        return param[...], total[...]

    ours, theirs = (
        trained(functools.partial(after, f))
        for f in (sharded(STEP, step_in_place), step_in_place)
    )
    expected = theirs(X, W.T)
    with mesh_of(EXPLICIT):
        assert_same(ours(put(X, EXPLICIT, "a"), put(W.T, EXPLICIT, "a")), expected)


def check_the_new_value_of_a_plain_array_is_returned():
    def kernel(param, total, grad):
        return param - 0.5 * grad, total + grad.sum(0)

    for kind in KINDS:
        found = trained(sharded(STEP, kernel))(
            put(X, kind, "a"), X[0], put(W.T, kind, "a", "b")
        )
        assert_same(found, trained(kernel)(X, X[0], W.T))
    with pytest.raises(SpmdError, match=r"each written argument \(param, total\)"):
        sharded(STEP, lambda *arrays: kernel(*arrays)[0])(
            put(X, EXPLICIT, "a"), X[0], X
        )


def check_other_writes_are_refused():
    def clears(x):
        x[...] *= 0
        return x[...]

    x = put(X, EXPLICIT, "a")
    ref, count = jax.new_ref(x), jax.new_ref(0.0)
    assert_allclose(sharded(EACH, lambda x: 2 * x[...])(ref), 2 * X)
    with pytest.raises(SpmdError, match=r'writes \'x\'.* mutates=\["x"\]'):
        sharded(EACH, clears)(ref)
    with pytest.raises(SpmdError, match="writes a Ref that it captures"):
        sharded(EACH, lambda x: jax.ref.addupdate(count, ..., x.sum()) or x)(x)
    with pytest.raises(SpmdError, match="one Ref is passed for two arguments"):
        sharded(STEP, step_in_place)(ref, jax.new_ref(X[0]), ref)
    assert_array_equal(ref[...], X)


# What an Auto mesh cannot do


def check_an_auto_mesh_refuses_with_a_pointer_to_explicit_ones():
    def on_host(x):
        return jax.pure_callback(np.exp, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    def prints(x):
        jax.debug.callback(lambda _: None, x)
        return jnp.exp(x)

    def prints_backward(x):
        function = jax.custom_vjp(jnp.exp)
        function.defvjp(lambda x: (jnp.exp(x), x), lambda x, g: (g * prints(x),))
        return function(x)

    def first(function):
        return jax.grad(lambda x: function(x).sum())

    exp = sharded(EACH, jnp.exp)
    for function in (
        sharded(EACH, on_host),
        sharded(EACH, prints),
        first(sharded(EACH, prints_backward)),
        lambda x: jax.jvp(exp, (x,), (x * 0 + 1,))[1],
        lambda x: jax.vmap(lambda t: jax.jvp(exp, (x,), (t,))[1])(x[None] * 0 + 1)[0],
        first(first(exp)),
    ):
        assert_allclose(jax.jit(function)(put(X, EXPLICIT, "a")), np.exp(X))
        with pytest.raises(SpmdError, match="sin: on an Auto mesh .* an Explicit mesh"):
            jax.jit(function)(put(X, AUTO, "a"))
    assert_allclose(jax.jit(sharded(EACH, on_host))(X), np.exp(X))


def check_a_reshape_may_spread_an_auto_axis_over_two_dimensions():
    shapes = set()
    function = sharded(EACH, lambda x: shapes.add(x.shape) or jnp.sin(x))
    reshaped = lambda x: function(x.reshape(2, 4, 4)).reshape(8, 4)  # noqa: E731
    x = jax.device_put(W, on(AUTO, P("a"), (4,)))
    assert_same(trained(reshaped)(x), trained(jnp.sin)(W))
    assert (1, 2, 4) in shapes and not collectives(reshaped, x)


def check_a_function_survives_pickle():
    function = pickle.loads(pickle.dumps(sharded(EACH, lax.sin, check=True)))
    assert_allclose(function(x=put(X, EXPLICIT, "a")), np.sin(X))
