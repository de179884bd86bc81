"""Samples of the mixture-of-experts ops, in numpy: Paddle has no CPU kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples


@samples("moe_gate_dispatch")
def moe_gate_dispatch() -> Iterator[Call]:
    yield call(floats(6, 4), floats(6, 3, low=0.1), floats(3), 2, 3, True)
    yield call(floats(4, 5), floats(4, 4, low=0.1), None, 2, 4, False)
    yield call(floats(4, 3), floats(4, 2, low=0.1), None, 1, 4, True)


@kernel_of("moe_gate_dispatch")
def dispatch(x: Array, gates: Array, bias: Array | None, *rest: Any) -> Any:
    """First choices are served first. A token that finds its expert full gets weight 0."""
    k, capacity, use_pad = rest
    experts = gates.shape[1]
    chosen = np.argsort(-gates if bias is None else -gates - bias)[:, :k]
    weights = np.take_along_axis(gates, chosen, 1)
    offsets = np.bincount(chosen.ravel(), minlength=experts).cumsum()
    starts = np.arange(experts) * capacity if use_pad else [0, *offsets]
    y = np.zeros((experts * capacity if use_pad else chosen.size, x.shape[1]))
    slots, taken = np.zeros(chosen.T.shape, "int32"), [0] * experts
    for (choice, token), expert in np.ndenumerate(chosen.T):
        if use_pad and taken[expert] == capacity:
            weights[token, choice] = 0
            continue
        slots[choice, token] = starts[expert] + taken[expert]
        y[slots[choice, token]] = x[token]
        taken[expert] += 1
    return y, weights, slots, offsets, chosen


@samples("moe_gate_dispatch_grad")
def moe_gate_dispatch_grad() -> Iterator[Call]:
    """The gradient exists only with use_pad."""
    rng = np.random.default_rng(0)
    for k, capacity in (2, 3), (1, 3), (2, 2):
        rest = k, capacity, True
        routing = dispatch(rng.random((6, 4)), rng.random((6, 3)), None, *rest)
        _, weights, slots, _, chosen = routing
        yield call(weights, slots, chosen, floats(3 * capacity, 4), floats(6, k), *rest)


@kernel_of("moe_gate_dispatch_grad")
def dispatch_grad(weights: Array, slots: Array, chosen: Array, *rest: Any) -> Any:
    y_grad, weights_grad, _, capacity, _ = rest
    served = weights > 0
    gates_grad = np.zeros((len(weights), len(y_grad) // capacity))
    np.put_along_axis(gates_grad, chosen, weights_grad * served, 1)
    return np.einsum("sk,ksh->sh", served, y_grad[slots]), gates_grad


@samples("moe_combine")
def moe_combine() -> Iterator[Call]:
    yield call(floats(6, 5), floats(4, 2), ints(4, 2, high=6, dtype="int32"))
    yield call(floats(5, 4), floats(3, 1), ints(3, 1, high=5, dtype="int32"))


@kernel_of("moe_combine")
def combine(x: Array, weights: Array, slots: Array) -> Any:
    return np.einsum("sk,skh->sh", weights, x[slots])


@kernel_of("moe_combine_grad")
def combine_grad(x: Array, weights: Array, slots: Array, y_grad: Array) -> Any:
    x_grad = np.zeros_like(x)
    np.add.at(x_grad, slots, np.einsum("sk,sh->skh", weights, y_grad))
    return x_grad, x[slots] * y_grad[:, None]
