"""A user's program that runs a kernel by its rule, on four pretended devices."""

import jax
from lab_sharding import get_rule

from spmd.jax import sharded

jax.config.update("jax_num_cpu_devices", 4)
jax.set_mesh(jax.make_mesh((2, 2), ("dp", "tp")))
x = jax.numpy.ones((8, 16), out_sharding=jax.P("tp", "dp"))
y = jax.numpy.ones((8, 4), out_sharding=jax.P("tp", None))

mm = sharded(get_rule("mm"), lambda x, y, trans_x: x.T @ y, strict=True)
out = mm(x, y, trans_x=True)
gradient = jax.grad(lambda y: mm(x, y, True).sum())(y)
for array in out, gradient:
    print(array.shape, tuple(array.sharding.spec), array.min(), array.max())
