"""``spmd.jax.sharded`` on four host devices."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from spmd import Mesh
from spmd.core.mesh import count_pieces
from spmd.core.operands import leaves
from spmd.jax import sharded

from . import cases, workers

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)


@functools.cache
def device_mesh(shape, kind):
    names = tuple("ab"[: len(shape)])
    return jax.make_mesh(shape, names, (kind,) * len(shape))


def sharding(spec, kind):
    dims = [tuple("ab"[axis] for axis in axes) or None for axes in spec.dims]
    return NamedSharding(device_mesh(spec.mesh.shape, kind), PartitionSpec(*dims))


def differentiate(case, function, arrays, seeds):
    outputs, pullback = jax.vjp(lambda *xs: case.outputs(function, xs), *arrays)
    if jax.typeof(outputs[0]).sharding.mesh.explicit_axes:
        seeds = jax.reshard(seeds, [jax.typeof(y).sharding for y in outputs])
    return outputs, [g for g in pullback(seeds) if g.dtype != jax.dtypes.float0]


class Jax:
    def __init__(self, kind):
        self.kind = kind

    def shown(self, spec):
        return sharding(spec, self.kind).devices_indices_map(spec.shape)

    def holds(self, spec):
        cuts = zip(spec.shape, spec.dims)
        is_even = all(size % count_pieces(spec.mesh, axes) == 0 for size, axes in cuts)
        return is_even and not spec.partial

    def gradients(self, case, seeds):
        run = jax.jit(functools.partial(differentiate, case, case.unsharded(jnp)))
        return list(map(np.asarray, run(leaves(case.tensors), seeds)[1]))

    def distribute(self, array, spec):
        return jax.device_put(array, sharding(spec, self.kind))

    def run(self, case, specs, seeds, seed_specs):
        run = jax.jit(
            functools.partial(differentiate, case, case.function(sharded, jnp))
        )
        outputs, gradients = run(
            list(map(self.distribute, leaves(case.tensors), specs)),
            list(map(self.distribute, seeds, seed_specs)),
        )
        placed = [y.sharding.devices_indices_map(y.shape) for y in outputs]
        found = list(map(np.asarray, (*outputs, *gradients)))
        # On an Auto mesh, the shardings are Shardy's to change.
        return placed if self.kind == AxisType.Explicit else None, found


if __name__ == "__main__":
    from . import (
        jax_checks,
        jax_comparison_checks,
        jax_effects_checks,
        jax_exchange_checks,
        jax_kernel_checks,
    )

    options = workers.options(sample=2)
    meshes = {Mesh((2,)): None, Mesh((2, 2)): options.sample}
    checks = {}
    for module in (
        jax_checks,
        jax_comparison_checks,
        jax_effects_checks,
        jax_exchange_checks,
        jax_kernel_checks,
    ):
        checks |= workers.checks_in(module)
    for kind in AxisType.Explicit, AxisType.Auto:
        found = cases.sweeps(meshes, Jax(kind))
        checks |= {f"{name}, {kind.name}": check for name, check in found.items()}
    workers.run_checks(checks, options, 0)
