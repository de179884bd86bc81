"""Samples of the fused feed-forward block, in numpy: Paddle has no CPU kernel.

Nothing is drawn in them, as both dropouts have a rate of 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

from .dropout_samples import dropout_kernel
from .fused_layers_samples import layer_norm, layer_norm_grad

X, ROW, UNITS = floats(2, 2, 3), floats(3), floats(2)
UP, DOWN, FLAT = floats(3, 2), floats(2, 3), floats(4, low=0.5)
SEED = np.array([7], "int32")


def _attributes(
    pre_layer_norm: bool,
    is_test: bool = False,
    rates: tuple[float, float] = (0.0, 0.0),
    fixed: tuple[bool, bool] = (False, False),
) -> tuple[Any, ...]:
    dropouts = (*rates, *["upscale_in_train"] * 2, is_test, *fixed, 0, 0)
    return pre_layer_norm, 1e-5, 1e-5, "relu", *dropouts, True, -1


@samples("fused_feedforward", ignore=["dropout1_mask", "dropout2_mask"])
def fused_feedforward() -> Iterator[Call]:
    yield call(
        X, SEED, SEED, UP, UNITS, DOWN, ROW, ROW, ROW, None, None, *_attributes(True)
    )
    plain = (X, None, None, UP, None, DOWN, None, None, None, ROW, ROW)
    yield call(*plain, *_attributes(False))
    yield call(*plain, *_attributes(False, is_test=True))
    for rates, fixed in [
        ((0.5, 0.0), (True, False)),
        ((0.0, 0.5), (False, True)),
        ((0.5, 0.5), (False, False)),
    ]:
        yield call(*plain, *_attributes(False, False, rates, fixed))


def _norm(x: Array, scale: Any, bias: Any) -> tuple[Array, Array, Array]:
    out, mean, _ = layer_norm(x, scale, bias, 1e-5)
    return out, mean.ravel(), x.var(-1).ravel()


@kernel_of("fused_feedforward")
def feedforward_kernel(x: Array, *rest: Any) -> Any:
    up, up_bias, down, down_bias, *norms = rest[2:10]
    is_pre, is_test = rest[10], rest[18]
    normed, *first = _norm(x, *norms[:2]) if is_pre else (None, None, None)
    linear = (normed if is_pre else x) @ up

    def dropped(values: Array, number: int) -> Any:
        """After the first layer or the second. Each has its own seed and rate."""
        seed, rate, is_fixed = rest[number], rest[14 + number], rest[19 + number]
        mode = "upscale_in_train"
        return dropout_kernel(values, seed, rate, is_test, mode, 0, is_fixed)[0]

    hidden = dropped(np.maximum(linear + (0 if up_bias is None else up_bias), 0), 0)
    total = x + dropped(hidden @ down + (0 if down_bias is None else down_bias), 1)
    out, *second = (total, None, None) if is_pre else _norm(total, *norms[2:])
    masks = [None if is_test else np.ones(t.shape, "uint8") for t in (hidden, x)]
    return out, *masks, *first, *second, linear, normed, hidden, total


@samples("fused_feedforward_grad")
def fused_feedforward_grad() -> Iterator[Call]:
    hidden, absent = floats(2, 2, 2), [None] * 4
    saved = (np.ones((2, 2, 2), "uint8"), np.ones((2, 2, 3), "uint8"), hidden, hidden)
    before = (None, ROW, ROW, X, FLAT, FLAT, *absent, ROW)
    yield call(X, X, UP, UNITS, DOWN, *saved, *before, *_attributes(True))
    after = (X, None, *absent, ROW, ROW, FLAT, FLAT, None)
    yield call(X, X, UP, None, DOWN, *saved, *after, *_attributes(False))


def _norm_grad(x: Array, scale: Any, mean: Array, variance: Array, grad: Array) -> Any:
    statistics = (s.reshape(x.shape[:-1]) for s in (mean, (variance + 1e-5) ** -0.5))
    return layer_norm_grad(x, scale, *statistics, grad, 1e-5)


@kernel_of("fused_feedforward_grad")
def feedforward_grad_kernel(grad: Array, x: Array, up: Array, *rest: Any) -> Any:
    up_bias, down, up_mask, down_mask, linear, hidden, total = rest[:7]
    scale1, _, normed, mean1, variance1, scale2, _, mean2, variance2, _, is_pre = rest[
        7:18
    ]
    rows = (0, 1)
    # The norm that is not applied has no effect.
    first, second = (
        [None if p is None else np.zeros_like(p) for p in pair]
        for pair in (rest[7:9], rest[12:14])
    )
    if not is_pre:
        grad, *second = _norm_grad(total, scale2, mean2, variance2, grad)
    down_grad = grad * down_mask
    is_active = linear + (0 if up_bias is None else up_bias) > 0
    up_grad = down_grad @ down.T * up_mask * is_active
    x_grad = up_grad @ up.T
    if is_pre:
        x_grad, *first = _norm_grad(x, scale1, mean1, variance1, x_grad)
    layers = (normed if is_pre else x, up_grad), (hidden, down_grad)
    parameters = [
        g for a, b in layers for g in (np.tensordot(a, b, (rows, rows)), b.sum(rows))
    ]
    return grad + x_grad, *parameters, *first, *second
