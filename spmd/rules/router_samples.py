"""Samples of the ops that route tokens to experts, in numpy: Paddle has no CPU kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import bools, call, floats, ints, kernel_of, samples

from .experts_samples import combine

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
