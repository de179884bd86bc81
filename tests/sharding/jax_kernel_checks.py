"""Layers as people write them in JAX, each with rows and weights sharded, beside one device."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas

from spmd.jax import sharded
from tests.adhoc import described

from .cases import floats
from .jax_support import EXPLICIT, KINDS, assert_same, mesh_of, put, trained

LAYER = described("layer(Tensor x, Tensor w) -> Tensor out", "rc,cd->rd", whole="cd")
X, W = floats(8, 8), floats(8, 8) / 3


def with_backward_rule(product):
    function = jax.custom_vjp(product)
    function.defvjp(
        lambda x, w: (product(x, w), (x, w)),
        lambda saved, g: (product(g, saved[1].T), product(saved[0].T, g)),
    )
    return function


@with_backward_rule
def pallas_product(x, w):
    def block(rows, weight, out):
        out[...] = rows[...] @ weight[...]

    return pallas.pallas_call(
        block,
        jax.ShapeDtypeStruct((len(x), w.shape[1]), x.dtype),
        grid=len(x) // 2,
        in_specs=[pallas.BlockSpec((2, len(w)), lambda i: (i, 0)), pallas.BlockSpec()],
        out_specs=pallas.BlockSpec((2, w.shape[1]), lambda i: (i, 0)),
        interpret=True,
    )(x, w)


@with_backward_rule
def host_product(x, w):
    out = jax.ShapeDtypeStruct((len(x), w.shape[1]), x.dtype)
    return jax.pure_callback(np.matmul, out, x, w)


class Module:
    """Has state that can change, so an Auto mesh compares its traces."""

    def __init__(self):
        self.activation, self.bias = jax.nn.relu, np.arange(8.0)

    def __call__(self, x, w):
        return self.activation(pallas_product(x, w) + self.bias)


def recurrent(x, w):
    def step(state, row):
        return (
            lax.cond(row[0] > 0, lambda: jnp.tanh(state + x * row), lambda: 0 * x + 1),
            None,
        )

    return lax.scan(step, jnp.zeros(x.shape), w)[0]


def attention(x, w):
    heads = (x @ w).reshape(-1, 4, 1, 2).astype("float32")
    out = jax.nn.dot_product_attention(heads, heads, heads, is_causal=True)
    return out.reshape(x.shape)


def routed(x, w):
    gates, experts = lax.top_k(jax.nn.softmax(x @ w), 2)
    return jnp.zeros_like(x).at[np.arange(len(x))[:, None], experts].add(gates)


def quantised(x, w):
    step = lax.stop_gradient(abs(w).max()) / 7
    return x @ (w + lax.stop_gradient(jnp.round(w / step) * step - w))


def with_scratch(x, w):
    scratch = jax.new_ref(x @ w)
    scratch[:, 0] = x[:, 1]
    return scratch[...]


def agrees(kernel, kinds=KINDS, wrap=lambda function: function, tolerance=1e-9):
    expected = trained(wrap(kernel))(X, W)
    for kind in kinds:
        with mesh_of(kind):
            found = trained(wrap(sharded(LAYER, kernel)))(
                put(X, kind, "a"), put(W, kind, "a")
            )
        assert_same(found, expected, tolerance)


def check_a_module_around_a_pallas_kernel():
    agrees(Module())


def check_a_host_callback_with_a_backward_rule():
    agrees(host_product, [EXPLICIT])


def check_a_scan_from_zeros_with_a_cond():
    agrees(recurrent)


def check_attention_in_a_lower_precision():
    agrees(attention, [EXPLICIT], tolerance=1e-5)


def check_routing_and_quantising():
    agrees(lambda x, w: routed(x, w) + quantised(x, w), [EXPLICIT])


def check_a_kernel_that_takes_a_gradient_or_has_a_scratch_ref():
    force = jax.grad(lambda x, w: jnp.tanh(x @ w).sum())
    agrees(lambda x, w: force(x, w) + with_scratch(x, w), [EXPLICIT])


def check_a_scan_over_rematerialised_layers_under_vmap():
    def stack(layer):
        policy = jax.checkpoint_policies.dots_saveable
        body = jax.checkpoint(
            lambda x, w: (jax.vmap(layer, (0, None))(x, w), None), policy=policy
        )
        return lambda x, w: lax.scan(body, x[None], jnp.stack([w, -w]))[0]

    agrees(lambda x, w: jax.nn.gelu(x @ w), wrap=stack)
