"""What the three programs share: the ops, and the comparison with one device."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from block_model import BATCH, HEAD, SEQUENCE, WEIGHTS, WIDTH, Kernels, OpTable, Tensors

from generated import get_rule

STEPS, RATE = 5, 0.2


class Trained(NamedTuple):
    """What one step gave, as whole numpy arrays."""

    loss: Any
    gradients: list[Any]
    kept: Any  # by dropout
    collectives: list[tuple[str, int]]  # each one's kind, and its elements on a device


def sharded_ops(sharded: Callable[..., Any], kernels: Kernels) -> OpTable:
    @functools.cache
    def op(name: str) -> Any:
        return sharded(get_rule(name), getattr(kernels, name), strict=True)

    return op


def update(op: OpTable, tensors: Tensors, gradients: Any) -> None:
    for name, gradient in zip(WEIGHTS, gradients):
        op("momentum")(tensors[name], tensors[f"{name}_velocity"], gradient, RATE)


def compare(
    on_mesh: Iterator[Trained],
    on_one: Callable[[OpTable], Iterator[Trained]],
    xp: Any,
    is_speaker: bool = True,
) -> None:
    """One device cannot draw what the shards drew, so it is given their masks."""
    draws: list[Any] = []
    kernels = Kernels(xp, lambda x, key: xp.asarray(draws.pop()))
    alone, lines = on_one(functools.partial(getattr, kernels)), []
    for number, ours in zip(range(1, STEPS + 1), on_mesh):
        first, second = np.split(ours.kept, 2, axis=1)
        if np.array_equal(first, second):
            raise SystemExit(
                "the two halves of the sequence drew the same dropout mask"
            )
        draws.append(ours.kept.astype("float64"))
        theirs = next(alone)
        pairs = zip(
            [ours.loss, *ours.gradients], [theirs.loss, *theirs.gradients], strict=True
        )
        for found, expected in pairs:
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)
        lines.append(
            f"step {number}: loss {ours.loss:.6f}; loss and gradients match one device"
        )
    for kind, elements in ours.collectives:
        # At most half the sequence is summed, and less than its narrowest tensor is sent.
        most = BATCH * SEQUENCE // 2 * (WIDTH if kind == "all-reduce" else HEAD)
        if elements > most:
            raise SystemExit(
                f"an {kind} carries {elements} elements, where {most} would do"
            )
    counts = dict(Counter(kind for kind, _ in ours.collectives))
    lines.append(
        f"collectives in a step: {counts}; none carries the logits or the whole sequence"
    )
    if is_speaker:
        print(*lines, sep="\n", flush=True)
