"""Samples of more ops that route tokens to experts, in numpy: Paddle has no CPU kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.sample import Call
from spmd.verify import bools, call, drawn, floats, ints, kernel_of, samples

from .experts_samples import combine, combine_grad, dispatch, dispatch_grad

X, GATES = floats(6, 4), floats(6, 4, low=0.1, dtype="float32")
BIAS = floats(4, dtype="float32")


@samples("moe_gate_dispatch_auto")
def moe_gate_dispatch_auto() -> Iterator[Call]:
    yield call(X, GATES, BIAS, 2, 3, True)
    yield call(X, GATES, None, 1, 4, False)
    yield call(X, GATES, None, 2, 3, False)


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
    for k, capacity in (2, 4), (1, 2):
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


EXPERTS = np.array([[0, 2], [1, -1], [2, 0], [2, 1]], "int32")
COUNTS = [2, 2, 3]


@samples("moe_permute")
def moe_permute() -> Iterator[Call]:
    x, routes = floats(4, 3), (EXPERTS, floats(4, 2, dtype="float32"))
    yield call(x, None, *routes, 3, COUNTS, 2, True)
    yield call(x, floats(4, 1, dtype="float32"), *routes, 3, COUNTS, 1, True)
    yield call(x, None, *routes, 4, [*COUNTS, 0], 2, True)
    yield call(x, None, *routes, 3, COUNTS, 4, True)
    yield call(x, None, *routes, 3, [3, 2, 3], 2, True, return_expert_indices=True)
    yield call(x, None, *routes, 3, COUNTS, 2, False, return_expert_indices=True)
    yield call(x, None, *routes, 3, COUNTS, 2, True, override_buffer_size=10)
    yield call(x, None, *routes, 4, COUNTS, 2, True, override_buffer_size=10)


@kernel_of("moe_permute")
def permute(x: Array, scale: Any, experts: Array, probs: Array, *rest: Any) -> Any:
    count, counts, alignment, gathers, _, names_experts, size = rest
    ends = np.cumsum([n + -n % alignment for n in counts])
    free, size = [0, *ends], ends[-1] if size < 0 else size
    rows = np.full((len(x), count), -1, "int32")
    tokens, owners = np.full((2, size), -1, "int32")
    weights = np.zeros(size, probs.dtype)
    for (token, choice), expert in np.ndenumerate(experts):
        if expert >= 0:
            row = rows[token, expert] = free[expert]
            tokens[row], owners[row], weights[row] = token, expert, probs[token, choice]
            free[expert] += 1

    def gathered(tensor: Array) -> Array:
        return np.where(tokens[:, None] < 0, 0, tensor[tokens])[: size * gathers]

    scales = np.zeros(0) if scale is None else gathered(scale)
    return gathered(x), rows, weights, scales, owners[: size * names_experts]


@samples("moe_unpermute")
def moe_unpermute() -> Iterator[Call]:
    routes = (EXPERTS, np.ones((4, 2)), 3, COUNTS, 2, True, False, False, -1)
    rows = permute(np.ones((4, 1)), None, *routes)[1]
    yield call(floats(8, 3), rows, EXPERTS, floats(8), 4, 3, True)
    wider = np.pad(rows[:3], [(0, 0), (0, 1)], constant_values=-1)
    yield call(floats(8, 4), wider, EXPERTS[:3], floats(8, 1), 3, 4, True, True)
    yield call(floats(8, 2), rows[:3], EXPERTS[:3], floats(8), 3, 3, True)


@kernel_of("moe_unpermute")
def unpermute(x: Array, rows: Array, experts: Array, probs: Array, *rest: Any) -> Any:
    tokens, _, _, is_weighted = rest
    rows, probs = rows[:tokens], probs.ravel()
    out = combine(x, (rows >= 0) * (probs[rows] if is_weighted else 1), rows)
    return out, np.where(experts < 0, 0, probs[np.take_along_axis(rows, experts, 1)])


@samples("cal_aux_loss")
def cal_aux_loss() -> Iterator[Call]:
    probs, totals, kept = floats(5, 4, low=0.1), ints(4, low=1), floats(5, low=0.5)
    yield call(probs, totals, kept, None, 4, False, 2, 1e-6)
    yield call(probs, totals, None, bools(6, p=0.8), 4, True, 2, 1e-6)
    yield call(probs, totals, None, None, 4, False, 2, 1e-6)
    yield call(probs, ints(5, 4, high=2), kept, None, 4, False, 2, 1e-6)


@kernel_of("cal_aux_loss")
def aux_loss(
    probs: Array, dispatched: Array, mask: Any, all_tokens: Any, *rest: Any
) -> Any:
    experts, use_group, k, lowest = rest
    masks = [given for given in (all_tokens, mask) if given is not None]
    count = max(masks[0].sum() if masks else probs.size / experts, lowest)
    shares = (dispatched if dispatched.ndim == 1 else dispatched.sum(0)) / count
    loss = shares @ probs.sum(0) / count * experts / (k if use_group else 1)
    if len(masks) == 2 and len(all_tokens) != len(mask):
        loss *= count / max(mask.sum(), lowest)
    return loss, float(count), shares


@kernel_of("cal_aux_loss_grad")
def aux_loss_grad(probs: Array, count: Array, shares: Array, *rest: Any) -> Any:
    grad, experts, use_group, k = rest
    slopes = shares * grad * experts / (k if use_group else 1) / count
    return np.broadcast_to(slopes, probs.shape)
