"""A language model's block and its loss, written once for numpy, PyTorch, JAX and Paddle.

The sequence is split over one mesh dimension. The heads and the vocabulary are split over the other.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Tensor = Any
Tensors = Mapping[str, Tensor]
OpTable = Callable[[str], Callable[..., Any]]  # from an op's name to a function

MESH = {"sp": 2, "tp": 2}
BATCH, SEQUENCE, VOCABULARY, WIDTH, GROUPS, HEADS, HEAD = 2, 48, 64, 8, 2, 4, 3
WINDOW, PADDING, DROPOUT = 3, -1, 0.25
# Each tensor's shape, and the mesh dimension that shards each of its own.
WEIGHTS = {
    "table": ((VOCABULARY, WIDTH), ("tp", None)),
    "taps": ((WINDOW, WIDTH), (None, None)),
    "scale": ((WIDTH,), (None,)),
    "wq": ((WIDTH, HEADS, HEAD), (None, "tp", None)),
    "wk": ((WIDTH, GROUPS, HEAD), (None, "tp", None)),
    "wv": ((WIDTH, GROUPS, HEAD), (None, "tp", None)),
    "wo": ((HEADS, HEAD, WIDTH), ("tp", None, None)),
}
VELOCITIES = {f"{name}_velocity": placed for name, placed in WEIGHTS.items()}
DATA = dict.fromkeys(["ids", "labels"], ((BATCH, SEQUENCE), (None, "sp")))
TENSORS: dict[str, Any] = WEIGHTS | VELOCITIES | DATA


def initial() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape) / 2 for name, (shape, _) in WEIGHTS.items()}
    velocities = {name: np.zeros(shape) for name, (shape, _) in VELOCITIES.items()}
    ids = rng.integers(VOCABULARY, size=(BATCH, SEQUENCE))
    labels = ids.copy()
    labels[0, 10:], labels[1, 30:] = PADDING, PADDING  # so the shards count unequally
    return weights | velocities | {"ids": ids, "labels": labels}


def loss(op: OpTable, t: Tensors, key: Tensor = None) -> tuple[Tensor, Tensor]:
    """The loss, and which elements dropout kept. Only JAX needs a ``key``."""
    x = op("embed")(t["table"], t["ids"], 0)
    x = op("rms_norm")(op("causal_conv")(x, t["taps"]), t["scale"], 1e-6)
    x = op("attend")(*op("project_in")(x, t["wq"], t["wk"], t["wv"]), WINDOW)
    x, kept = op("dropout")(op("project_out")(x, t["wo"]), key, DROPOUT)
    lse, picked = op("score")(op("unembed")(x, t["table"]), t["labels"], 0)
    return op("mean_loss")(lse, picked, t["labels"], PADDING)[0], kept


class Kernels:
    """They know nothing of devices.

    ``xp`` is numpy, torch, jax.numpy or paddle, and ``uniform`` draws for a tensor from a key.
    """

    def __init__(self, xp: Any, uniform: Callable[[Tensor, Tensor], Tensor]) -> None:
        self.xp, self.uniform = xp, uniform

    def embed(self, table: Tensor, ids: Tensor, start: int) -> Tensor:
        xp, rows = self.xp, ids - start
        is_here = (rows >= 0) & (rows < table.shape[0])
        found = table[xp.where(is_here, rows, xp.zeros_like(rows))]
        return xp.where(is_here[..., None], found, xp.zeros_like(found))

    def causal_conv(self, x: Tensor, taps: Tensor) -> Tensor:
        xp, count, length = self.xp, taps.shape[0], x.shape[1]
        padded = xp.concatenate([xp.zeros_like(x[:, :1])] * (count - 1) + [x], 1)
        return sum(padded[:, k : k + length] * taps[k] for k in range(count))

    def rms_norm(self, x: Tensor, scale: Tensor, epsilon: float) -> Tensor:
        return x / self.xp.sqrt((x * x).mean(-1)[..., None] + epsilon) * scale

    def project_in(self, x: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.xp.einsum("bsd,dhe->bshe", x, w) for w in weights)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
        xp, (batch, sequence, groups, head) = self.xp, k.shape
        grouped = q.reshape([batch, sequence, groups, -1, head])
        scores = xp.einsum("bsgre,btge->bgrst", grouped, k) / head**0.5
        weights = xp.triu(xp.tril(xp.exp(scores)), 1 - window)
        weights = weights / weights.sum(-1)[..., None]
        return xp.einsum("bgrst,btge->bsgre", weights, v).reshape(q.shape)

    def project_out(self, x: Tensor, wo: Tensor) -> Tensor:
        return self.xp.einsum("bshe,hed->bsd", x, wo)

    def dropout(self, x: Tensor, key: Tensor, rate: float) -> tuple[Tensor, Tensor]:
        kept = self.uniform(x, key) >= rate
        return self.xp.where(kept, x / (1 - rate), self.xp.zeros_like(x)), kept

    def unembed(self, x: Tensor, table: Tensor) -> Tensor:
        return self.xp.einsum("bsd,vd->bsv", x, table)

    def score(
        self, logits: Tensor, labels: Tensor, start: int
    ) -> tuple[Tensor, Tensor]:
        xp = self.xp
        is_label = xp.arange(logits.shape[-1]) + start == labels[..., None]
        picked = xp.where(is_label, logits, xp.zeros_like(logits)).sum(-1)
        return xp.log(xp.exp(logits).sum(-1)), picked

    def mean_loss(
        self, lse: Tensor, picked: Tensor, labels: Tensor, padding: int
    ) -> tuple[Tensor, Tensor]:
        xp, counts = self.xp, labels != padding
        total = xp.where(counts, lse - picked, xp.zeros_like(lse)).sum()
        return total / counts.sum(), counts.sum()

    def momentum(
        self, weight: Tensor, velocity: Tensor, gradient: Tensor, rate: float
    ) -> None:
        """In JAX, the first two are Refs."""
        velocity[...] = 0.5 * velocity[...] + gradient
        weight[...] = weight[...] - rate * velocity[...]
