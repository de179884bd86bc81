"""Train the block in JAX, on four host devices."""

import re
from collections import Counter
from typing import Any

import jax
import jax.numpy as jnp
from block_model import MESH, TENSORS, WEIGHTS, Ops, initial, loss
from block_training import RATE, Steps, compare, plain_ops, sharded_ops
from jax.sharding import NamedSharding, PartitionSpec

from spmd.jax import sharded

# XLA merges collectives, and then lists a result for each of them.
COLLECTIVE = re.compile(r"= (.*) (all-[a-z-]+|collective-permute|reduce-scatter)\(")


def steps(op: Ops, tensors: dict[str, Any], counts: Counter[str]) -> Steps:
    def step(weights: Any, data: Any) -> Any:
        total, gradients = jax.value_and_grad(lambda w: loss(op, w | data))(weights)
        updated = jax.tree.map(lambda w, g: w - RATE * g, weights, gradients)
        return updated, [total, *(gradients[name] for name in WEIGHTS)]

    weights = {name: tensors.pop(name) for name in WEIGHTS}
    compiled = jax.jit(step).lower(weights, tensors).compile()
    for results, collective in COLLECTIVE.findall(compiled.as_text() or ""):
        counts[collective] += results.count("[")
    while True:
        weights, found = compiled(weights, tensors)
        yield jax.device_get(found)


def train() -> None:
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_enable_x64", True)
    mesh = jax.make_mesh(tuple(MESH.values()), tuple(MESH))
    shardings = {
        name: NamedSharding(mesh, PartitionSpec(*dims))
        for name, (_, dims) in TENSORS.items()
    }
    counts = Counter[str]()
    on_mesh = steps(
        sharded_ops(sharded, jnp), jax.device_put(initial(), shardings), counts
    )
    compare(on_mesh, steps(plain_ops(jnp), initial(), Counter()), counts)


if __name__ == "__main__":
    train()
