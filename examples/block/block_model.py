"""An attention block, written once for numpy, PyTorch, JAX and Paddle."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Tensor = Any
Tensors = Mapping[str, Tensor]
Ops = Callable[[str], Callable[..., Any]]  # from an op's name to a function

MESH = {"dp": 2, "tp": 2}
BATCH, SEQUENCE, VOCABULARY, WIDTH, GROUPS, HEADS, HEAD = 4, 6, 16, 8, 2, 4, 3
# Each tensor's shape, and the mesh dimension that shards each of its own.
WEIGHTS = {
    "table": ((VOCABULARY, WIDTH), ("tp", None)),
    "scale": ((WIDTH,), (None,)),
    "wq": ((WIDTH, HEADS, HEAD), (None, "tp", None)),
    "wk": ((WIDTH, GROUPS, HEAD), (None, "tp", None)),
    "wv": ((WIDTH, GROUPS, HEAD), (None, "tp", None)),
    "wo": ((HEADS, HEAD, WIDTH), ("tp", None, None)),
}
DATA = {
    "ids": ((BATCH, SEQUENCE), ("dp", None)),
    "target": ((BATCH, SEQUENCE, WIDTH), ("dp", None, None)),
}
TENSORS = WEIGHTS | DATA


def initial() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    arrays: dict[str, Any] = {
        name: rng.normal(size=shape) / 2 for name, (shape, _) in TENSORS.items()
    }
    return arrays | {"ids": rng.integers(VOCABULARY, size=(BATCH, SEQUENCE))}


def loss(op: Ops, t: Tensors) -> Tensor:
    x = op("embed")(t["table"], t["ids"], 0)
    x = op("rms_norm")(x, t["scale"], 1e-6)
    x = op("attend")(*op("project_in")(x, t["wq"], t["wk"], t["wv"]))
    return op("squared_error")(op("project_out")(x, t["wo"]), t["target"])


class Kernels:
    """They know nothing of devices. ``xp`` is numpy, torch, jax.numpy or paddle."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def embed(self, table: Tensor, ids: Tensor, start: int) -> Tensor:
        xp, rows = self.xp, ids - start
        is_here = (rows >= 0) & (rows < table.shape[0])
        found = table[xp.where(is_here, rows, xp.zeros_like(rows))]
        return xp.where(is_here[..., None], found, xp.zeros_like(found))

    def rms_norm(self, x: Tensor, scale: Tensor, epsilon: float) -> Tensor:
        return x / self.xp.sqrt((x * x).mean(-1)[..., None] + epsilon) * scale

    def project_in(self, x: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.xp.einsum("bsd,dhe->bshe", x, w) for w in weights)

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        xp, (batch, sequence, groups, head) = self.xp, k.shape
        grouped = q.reshape([batch, sequence, groups, -1, head])
        scores = xp.einsum("bsgre,btge->bgrst", grouped, k) / head**0.5
        weights = xp.tril(xp.exp(scores))
        weights = weights / weights.sum(-1)[..., None]
        return xp.einsum("bgrst,btge->bsgre", weights, v).reshape(q.shape)

    def project_out(self, x: Tensor, wo: Tensor) -> Tensor:
        return self.xp.einsum("bshe,hed->bsd", x, wo)

    def squared_error(self, x: Tensor, target: Tensor) -> Tensor:
        return ((x - target) ** 2).sum()
