"""What is particular to JAX."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P
from jax.sharding import AxisType, NamedSharding
from numpy.testing import assert_allclose

from benchmarks.sharding_jax import step_counts
from spmd import ShardingWarning, SpmdError, get_rule
from spmd.jax import sharded
from tests.adhoc import described

from .cases import CASES, DENSE, GROUPED, dense, floats, grouped
from .jax_support import (
    EXPLICIT,
    KINDS,
    assert_same,
    collectives,
    mesh_of,
    on,
    put,
    trained,
)

X, W, B = floats(4, 8), floats(8, 4), floats(4)
linear = sharded(DENSE, functools.partial(dense, jnp), strict=True)


def check_a_row_parallel_layer_reduces_once():
    for kind in KINDS:
        args = put(X, kind, "a", "b"), put(W, kind, "b"), put(B, kind)
        assert collectives(linear, *args) == ["all-reduce"]
        assert linear(*args).sharding.is_equivalent_to(on(kind, P("a")), 2)


def check_an_auto_mesh_spreads_shardings_through_compound_factors():
    split = CASES["local shape"].function(sharded, jnp, strict=True)
    heads = sharded(GROUPED, functools.partial(grouped, jnp), strict=True)
    x = put(X, AxisType.Auto, "a", "b")
    assert not collectives(lambda x: jnp.sin(split(jnp.cos(x), [4, 4, 2])), x)
    q, k = put(W, AxisType.Auto, "a"), put(W[:4], AxisType.Auto, "a")
    assert not collectives(jax.grad(lambda *t: jnp.sin(heads(*t)).sum(), (0, 1)), q, k)


def check_more_devices_than_groups():
    heads = sharded(GROUPED, functools.partial(grouped, jnp))
    q = jax.device_put(W, on(AxisType.Auto, P("a"), (4,)))
    assert_allclose(jax.jit(heads)(q, W[:2]), grouped(np, W, W[:2]))


def check_shardings_that_only_jit_is_told():
    shardings = [on(AxisType.Auto, spec) for spec in (P("a", "b"), P("b"), P())]
    seen = set()

    def kernel(x, w, b):
        seen.add(x.shape)
        return x @ w + b

    function = jax.jit(sharded(DENSE, kernel), in_shardings=shardings)
    assert_allclose(function(X, W, B), X @ W + B)
    assert (2, 4) in seen


def check_padding_never_reaches_a_kernel():
    total = sharded(get_rule("sum"), lambda x, *_: x.sum())

    @jax.jit
    def function(x):
        odd = jnp.exp(x[:7])
        return total(jax.lax.with_sharding_constraint(odd, on(AxisType.Auto, P("a"))))

    with pytest.warns(ShardingWarning, match="sum: XLA would pad"):
        assert_allclose(function(put(W, AxisType.Auto, "a")), np.exp(W[:7]).sum())


def check_strict_raises():
    largest = CASES["maximum"].function(sharded, jnp, strict=True)
    x = put(X, AxisType.Auto, "a")
    assert_allclose(largest(x, [0]), X.max(0))
    with pytest.raises(
        jax.errors.JaxRuntimeError, match="max: a partial that is no sum"
    ):
        jax.jit(jax.grad(lambda x: largest(x, [0]).sum()))(x)


def check_every_kind_of_partial_output():
    def kernel(name, x, *_):
        return getattr(jnp, name)(x, 0)

    for name, array in {"min": X, "prod": X, "any": X > 1, "all": X > -1}.items():
        reduce = sharded(get_rule(name), functools.partial(kernel, name))
        extra = (False, False) if name == "prod" else ()
        found = reduce(put(array, AxisType.Explicit, ("a", "b")), [0], *extra)
        assert_allclose(found, getattr(np, name)(array, 0), strict=True)


def check_a_kernel_may_capture_an_array_or_scan():
    offsets = jnp.arange(8.0)
    rows = described("rows(Tensor x) -> Tensor out", "rc->r")

    def kernel(x):
        add = lambda total, column: (total + column, None)  # noqa: E731
        return jax.lax.scan(add, jnp.zeros(len(x)), (x * offsets).T)[0]

    for kind in KINDS:
        loss = lambda x: jnp.sin(sharded(rows, kernel)(x)).sum()  # noqa: E731
        found = jax.jit(jax.grad(loss))(put(X, kind, "a"))
        assert_allclose(found, np.cos(X @ np.arange(8))[:, None] * np.arange(8))


def check_a_kernel_may_not_capture_a_traced_array():
    def function(x, scale):
        return sharded(get_rule("sin"), lambda x: x * scale)(x)

    with pytest.raises(SpmdError, match="sin: the kernel captures a traced array"):
        jax.jit(function)(put(X, AxisType.Auto, "a"), 2.0)


def check_an_attribute_that_the_rule_does_not_read_may_be_traced():
    relu = sharded(get_rule("leaky_relu"), lambda x, s: jnp.where(x > 0, x, s * x))
    for kind in KINDS:
        x = put(X, kind, "a")
        found = jax.jit(jax.grad(lambda x, slope: relu(x, slope).sum()))(x, 0.25)
        assert_allclose(found, np.where(X > 0, 1, 0.25))
    by_slope = jax.jit(jax.grad(lambda slope, x: relu(x, slope).sum()))
    assert_allclose(by_slope(0.25, put(X, KINDS[0], "a")), X[X < 0].sum())
    with pytest.raises(SpmdError, match="an attribute needs a gradient"):
        by_slope(0.25, x)
    with pytest.raises(SpmdError, match="softmax: the rule reads 'axis'"):
        jax.jit(sharded(get_rule("softmax"), jax.nn.softmax))(x, 1)


def check_vmap():
    xs = floats(2, 4, 8)
    function = jax.vmap(
        jax.value_and_grad(lambda x, w: linear(x, w, B).sum(), 1), (0, None)
    )
    for kind, batch in zip(KINDS, (None, "a")):
        args = put(xs, kind, batch, None, "b"), put(W, kind, "b")
        with jax.set_mesh(args[0].sharding.mesh):
            losses, gradients = function(*args)
            assert "all-gather" not in collectives(function, *args)
        assert_allclose(losses, (xs @ W + B).sum((1, 2)))
        assert_allclose(gradients, xs.transpose(0, 2, 1) @ np.ones((4, 4)))
    with pytest.raises(SpmdError, match="dense: .* a sharded dimension that vmap"):
        jax.vmap(linear, (0, None))(put(xs, KINDS[0], "a"), W)


def check_second_gradients_on_an_explicit_mesh():
    def second(function):
        first = jax.grad(lambda *t: jnp.sin(function(*t)).sum(), (0, 1, 2))
        penalty = lambda *t: sum((g * g).sum() for g in first(*t))  # noqa: E731
        return jax.jit(jax.grad(penalty, (0, 1, 2)))

    kind = AxisType.Explicit
    found = second(linear)(put(X, kind, "a", "b"), put(W, kind, "b"), put(B, kind))
    for ours, theirs in zip(found, second(functools.partial(dense, jnp))(X, W, B)):
        assert_allclose(ours, theirs)


def check_an_unreduced_input():
    kind = AxisType.Explicit
    x, w = put(X, kind, None, "b"), put(W, kind, "b")
    double = sharded(get_rule("scale"), lambda x, scale, *_: x * scale)

    def function(x):
        return double(jnp.dot(x, w, out_sharding=on(kind, P(unreduced={"b"}))), 2.0)

    with pytest.warns(ShardingWarning, match="scale: an unreduced array"):
        loss, found = jax.jit(jax.value_and_grad(lambda x: jnp.sin(function(x)).sum()))(
            x
        )
    assert_allclose(loss, np.sin(2 * X @ W).sum())
    assert_allclose(found, 2 * np.cos(2 * X @ W) @ W.T)


def check_a_mesh_of_mixed_axes():
    mesh = jax.make_mesh((2, 2), ("a", "b"), KINDS)
    x = jax.device_put(X, NamedSharding(mesh, P("b", "a")))
    op = sharded(DENSE, functools.partial(dense, jnp))
    with pytest.warns(ShardingWarning, match="dense: the mesh mixes Auto axes"):
        assert_allclose(op(x, W, B), X @ W + B)


def check_under_shard_map_the_kernel_runs_as_it_is():
    mesh = on(AxisType.Explicit, P()).mesh
    mapped = jax.shard_map(linear, mesh=mesh, in_specs=(P("a"), P()), out_specs=P("a"))
    assert_allclose(mapped(put(X, KINDS[0], "a"), put(W, KINDS[0])), X @ W)


def check_plain_arrays_under_every_transformation():
    assert_allclose(jax.jit(linear)(X, W), X @ W)
    assert_allclose(jax.jit(jax.vmap(linear, (0, None)))(X[None], W)[0], X @ W)
    assert_allclose(jax.jvp(linear, (X, W), (X, 0 * W))[1], X @ W)
    for second in (
        jax.hessian,
        lambda f: jax.jacrev(jax.jacrev(f)),
        lambda f: jax.jacfwd(jax.jacfwd(f)),
    ):
        found, expected = (
            jax.jit(second(lambda b: jnp.sin(f(X, W, b * b)).sum()))(B)  # noqa: B023
            for f in (linear, functools.partial(dense, jnp))
        )
        assert_allclose(found, expected)


def check_forward_mode_on_an_explicit_mesh():
    def derivative(function):
        return jax.jit(lambda *t: jax.jvp(function, t, t))

    found = derivative(linear)(put(X, EXPLICIT, "a", "b"), put(W, EXPLICIT, "a"), B)
    assert_same(found, derivative(functools.partial(dense, jnp))(X, W, B))


def check_a_training_step_costs_what_a_hand_written_one_does():
    for label, by_hand, ours in step_counts():
        assert by_hand["kernel"] and ours <= by_hand, label
        assert ("reduce-scatter" in ours) == ("FSDP" in label)


def check_inside_a_shard_map_over_other_axes():
    def kernel(x, w, b):
        add = lambda total, pair: (total + jnp.outer(*pair), None)  # noqa: E731
        return jax.lax.scan(add, jnp.zeros((len(x), 4)), (jnp.sin(x).T, w))[0] + b

    for check_vma in (True, False):
        outer = jax.shard_map(
            sharded(DENSE, kernel, strict=True),
            in_specs=(P("a"), P(), P()),
            out_specs=P("a"),
            axis_names={"a"},
            check_vma=check_vma,
        )
        expected = trained(kernel)(X, W, B)
        with mesh_of(EXPLICIT):
            args = put(X, EXPLICIT, "a"), put(W, EXPLICIT, "b"), put(B, EXPLICIT)
            assert_same(trained(outer)(*args), expected)


def check_a_backward_kernel_inside_a_shard_map():
    product = CASES["backward"].function(sharded, jnp, strict=True)
    expected = trained(jnp.matmul)(X, W)
    for axes in ({"a"}, {"a", "b"}):
        specs = {"in_specs": (P("a"), P()), "out_specs": P("a")}
        with mesh_of(EXPLICIT):
            outer = jax.shard_map(product, axis_names=axes, **specs)
            assert_same(trained(outer)(put(X, EXPLICIT, "a"), W), expected)


def check_with_jit_disabled():
    with mesh_of(EXPLICIT), jax.disable_jit():
        assert_allclose(linear(put(X, EXPLICIT, "a"), W), X @ W)
