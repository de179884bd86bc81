"""Train the block in JAX, on four host devices."""

import math
import re
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from block_model import DATA, MESH, TENSORS, WEIGHTS, Kernels, OpTable, initial, loss
from block_training import Trained, compare, sharded_ops, update
from jax.sharding import NamedSharding, PartitionSpec

from spmd.jax import sharded

# XLA merges collectives, and then lists a result for each of them.
COLLECTIVE = re.compile(r"= (.*) (all-[a-z-]+|collective-permute|reduce-scatter)\(")


def steps(op: OpTable, arrays: dict[str, Any], is_compiled: bool) -> Iterator[Trained]:
    data = {name: arrays.pop(name) for name in DATA}
    refs = {name: jax.new_ref(array) for name, array in arrays.items()}

    def step(refs: Any, data: Any, key: Any) -> Any:
        def of(weights: Any) -> Any:
            return loss(op, dict(zip(WEIGHTS, weights)) | data, key)

        weights = [refs[name][...] for name in WEIGHTS]
        (total, kept), gradients = jax.value_and_grad(of, has_aux=True)(weights)
        update(op, refs, gradients)
        return total, gradients, kept

    run, collectives, key = step, [], jax.random.key(0)
    if is_compiled:
        run = compiled = jax.jit(step).lower(refs, data, key).compile()
        for results, kind in COLLECTIVE.findall(compiled.as_text() or ""):
            for shape in re.findall(r"\[([0-9,]*)\]", results):
                collectives.append(
                    (kind, math.prod(map(int, re.findall(r"\d+", shape))))
                )
    while True:
        key, used = jax.random.split(key)
        total, gradients, kept = jax.device_get(run(refs, data, used))
        yield Trained(total, gradients, kept, collectives)


def train() -> None:
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_enable_x64", True)
    mesh = jax.make_mesh(tuple(MESH.values()), tuple(MESH))
    shardings = {
        name: NamedSharding(mesh, PartitionSpec(*dims))
        for name, (_, dims) in TENSORS.items()
    }
    kernels = Kernels(jnp, lambda x, key: jax.random.uniform(key, x.shape))
    on_mesh = steps(
        sharded_ops(sharded, kernels), jax.device_put(initial(), shardings), True
    )
    compare(on_mesh, lambda op: steps(op, jax.device_put(initial()), False), jnp)


if __name__ == "__main__":
    train()
