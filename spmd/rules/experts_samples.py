"""Samples of the mixture-of-experts ops, in numpy: Paddle has no CPU kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.sample import Call
from spmd.verify import call, drawn, floats, ints, kernel_of, samples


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


X, GATES = floats(6, 4), floats(6, 4, low=0.1, dtype="float32")


BIAS = floats(4, dtype="float32")


@samples("moe_gate_dispatch_auto")
def moe_gate_dispatch_auto() -> Iterator[Call]:
    yield call(X, GATES, BIAS, 2, 3, True)
    yield call(X, GATES, None, 1, 4, False)
    yield call(X, GATES, None, 2, 3, False)
    yield call(X, GATES, None, 1, 3, True)
    yield call(X, GATES, None, 2, 2, True)


@kernel_of("moe_gate_dispatch_auto")
def dispatch_auto(x: Array, gates: Array, bias: Any, k: int, *rest: Any) -> Any:
    capacity, use_pad = rest
    y, *routing = dispatch(x, gates, bias, k, capacity, use_pad)
    rows = (gates.shape[1], capacity) if use_pad else (len(x), k)
    return y.reshape(*rows, x.shape[1]), *routing


@samples("moe_gate_dispatch_auto_grad")
def moe_gate_dispatch_auto_grad() -> Iterator[Call]:
    """The gradient exists only with use_pad."""
    rng = np.random.default_rng(0)
    for k, capacity in (2, 4), (1, 2), (2, 2):
        routing = dispatch(
            rng.random((6, 4)), rng.random((6, 3)), None, k, capacity, True
        )
        _, weights, slots, _, chosen = routing
        grads = floats(3, capacity, 4), floats(6, k)
        yield call(weights, slots, chosen, *grads, k, capacity, True)


def _rows(y: Array) -> Array:
    return y.reshape(np.prod(y.shape[:-1]), y.shape[-1])


@kernel_of("moe_gate_dispatch_auto_grad")
def dispatch_auto_grad(*args: Any) -> Any:
    return dispatch_grad(*args[:3], _rows(args[3]), *args[4:])


@samples("moe_gate_dispatch_permute")
def moe_gate_dispatch_permute() -> Iterator[Call]:
    yield call(X, GATES, BIAS, 2, 3, 2)
    yield call(X, GATES, None, 1, 2, 4)
    yield call(X, GATES, None, 1, 3, 2)
    yield call(X, GATES, None, 2, 3, 4)
    yield call(X, GATES, None, 2, 2, 2)


@kernel_of("moe_gate_dispatch_permute")
def dispatch_permute(x: Array, gates: Array, bias: Any, *rest: Any) -> Any:
    k, capacity, ranks = rest
    y, *routing = dispatch(x, gates, bias, k, capacity, True)
    by_rank = y.reshape(ranks, gates.shape[1] // ranks, capacity, x.shape[1])
    return by_rank.swapaxes(0, 1), *routing


@kernel_of("moe_gate_dispatch_permute_grad")
def dispatch_permute_grad(*args: Any) -> Any:
    return dispatch_grad(*args[:3], _rows(args[3].swapaxes(0, 1)), *args[4:])


def _slots(tokens: int, k: int) -> Recipe:
    return drawn(
        lambda rng: rng.permutation(tokens * k).reshape(tokens, k).astype("int32")
    )


@samples("moe_combine_auto", kernel=combine)
def moe_combine_auto() -> Iterator[Call]:
    yield call(floats(8, 3), floats(4, 2), _slots(4, 2))


@kernel_of("moe_combine_auto_grad")
def combine_auto_grad(x: Array, weights: Array, slots: Array, y_grad: Array) -> Any:
    x_grad, unsummed = combine_grad(x, weights, slots, y_grad)
    return x_grad, unsummed.sum(-1), np.zeros_like(slots)


@samples("moe_combine_no_weight")
def moe_combine_no_weight() -> Iterator[Call]:
    yield call(floats(8, 3), floats(4, 2), _slots(4, 2), 0.5)


@kernel_of("moe_combine_no_weight")
def combine_no_weight(x: Array, weights: Array, slots: Array, epsilon: float) -> Any:
    return combine(x, abs(weights) > epsilon, slots)


@kernel_of("moe_combine_no_weight_grad")
def combine_no_weight_grad(x: Array, weights: Array, *rest: Any) -> Any:
    slots, y_grad, epsilon = rest
    return combine_grad(x, abs(weights) > epsilon, slots, y_grad)[0]
