"""Samples of the ops that round floats to a few bits, and of the products that follow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, floats, ints, kernel_of, samples

from ._legacy_samples import traced


def _single(*shape: int, low: float = -2.0) -> Recipe:
    return floats(*shape, low=low, dtype="float32")


ONE = _single(1, low=1.0)


@samples(
    "fake_channel_wise_quantize_dequantize_abs_max",
    "fake_channel_wise_quantize_abs_max",
)
def by_channel() -> Iterator[Call]:
    yield call(_single(4, 3, 2))
    yield call(_single(3, 4), bit_length=4, quant_axis=1)


@samples("fake_quantize_dequantize_moving_average_abs_max")
def moving_average_in_training() -> Iterator[Call]:
    yield call(_single(4, 3), ONE, ONE, ONE)


@samples(
    "fake_quantize_dequantize_moving_average_abs_max",
    ignore=["out_scale", "out_state", "out_accum"],  # left unwritten
)
def moving_average_in_inference() -> Iterator[Call]:
    yield call(_single(4, 3), ONE, None, None, is_test=True)


def _linear(axis: int, is_test: bool, only_observer: bool = False) -> Call:
    shape = (4, 3)
    scale = ONE if axis < 0 else _single(shape[axis], low=1.0)
    zero_point = np.zeros(1 if axis < 0 else shape[axis], "float32")
    running = None if is_test or axis >= 0 else ONE
    flags = {"is_test": is_test, "only_observer": only_observer}
    return call(_single(*shape), scale, zero_point, running, running, axis, **flags)


@samples("quantize_linear", "dequantize_linear")
def linear() -> Iterator[Call]:
    yield _linear(-1, is_test=True)
    yield _linear(1, is_test=True)
    yield _linear(0, is_test=True, only_observer=True)
    yield _linear(0, is_test=False)
    yield _linear(-1, is_test=False)


def _with_given_scale(op: str, args: tuple[Any, ...]) -> Any:
    tensors = dict(zip(("X", "Scale", "ZeroPoint"), args))
    names = ("quant_axis", "bit_length", "qmin", "qmax", "round_type")
    attributes = dict(zip(names, args[5:]), is_test=True, only_observer=args[-1])
    return *traced(op, tensors, ["Y"], **attributes), None, None, None


@kernel_of("quantize_linear")
def quantize_linear_kernel(*args: Any) -> Any:
    """The old tracer cannot train this op. Two others run the same code."""
    x, scale, _, accum, state, axis, bits, _, _, rounding, is_test, _ = args
    if is_test:
        return _with_given_scale("quantize_linear", args)
    if axis >= 0:
        op = "fake_channel_wise_quantize_abs_max"
        out, scale = paddle_op(op, x, bits, rounding, axis, False)
        return out, None, None, scale
    op = "fake_quantize_moving_average_abs_max"
    out, scale, *running = paddle_op(
        op, x, scale, accum, state, 0.9, bits, False, rounding
    )
    return out, *running, scale


@kernel_of("dequantize_linear")
def dequantize_linear_kernel(*args: Any) -> Any:
    return _with_given_scale("dequantize_linear", args)


@samples("weight_quantize")
def weight_quantize() -> Iterator[Call]:
    weight = floats(64, 32, dtype="float16")
    yield call(weight, "weight_only_int8", group_size=64)
    yield call(weight, "weight_only_int4")
    yield call(weight, "llm.int8")
    yield call(weight, "weight_only_int8")


# The wheel has no CPU kernels for the rest. These read the rows without any interleaving.


def _stored(rows: int, width: int = 16) -> Recipe:
    return ints(rows, width, low=-128, high=128, dtype="int8")


@samples("weight_dequantize")
def weight_dequantize() -> Iterator[Call]:
    yield call(_stored(32), floats(32))
    yield call(_stored(16, 64), floats(1, 32), "weight_only_int4", 64)
    yield call(_stored(16), floats(32), "weight_only_int4")


@kernel_of("weight_dequantize")
def dequantized(weight: Array, scale: Array, algo: str, group_size: int) -> Any:
    if algo.endswith("int4"):
        halves = np.stack([weight << 4 >> 4, weight >> 4], 1)
        weight = halves.reshape(2 * len(weight), weight.shape[1])
    if group_size > 0:
        scale = scale.repeat(group_size, 0)[: weight.shape[1]]
    return weight.T * scale


@samples("weight_only_linear")
def weight_only_linear() -> Iterator[Call]:
    yield call(floats(2, 3, 16), _stored(32), floats(32), floats(32), "int8")
    yield call(
        floats(3, 64), _stored(32, 64), None, floats(1, 64), "int4", group_size=64
    )
    yield call(floats(2, 16), _stored(32), floats(64), floats(64), "int4")


@kernel_of("weight_only_linear")
def weight_only_kernel(
    x: Array, weight: Array, bias: Any, scale: Array, *rest: Any
) -> Any:
    dtype, _, group_size = rest
    return x @ dequantized(weight, scale, dtype, group_size) + (
        0 if bias is None else bias
    )


@kernel_of("weight_only_linear_grad")
def weight_only_grad_kernel(x: Array, weight: Array, bias: Any, *rest: Any) -> Any:
    scale, out_grad, dtype, _, group_size = rest
    return out_grad @ dequantized(weight, scale, dtype, group_size).T


@samples("llm_int8_linear")
def llm_int8_linear() -> Iterator[Call]:
    yield call(floats(2, 3, 16), _stored(32), floats(32), floats(32), 1.9)
    yield call(floats(4, 16), _stored(48), None, floats(48), 1.8)


@kernel_of("llm_int8_linear")
def llm_int8_kernel(
    x: Array, weight: Array, bias: Any, scale: Array, limit: float
) -> Any:
    is_outlier = (abs(x) > limit).any(tuple(range(x.ndim - 1)))
    step = abs(x * ~is_outlier).max(-1, keepdims=True) / 127
    mixed = np.where(is_outlier, x, np.rint(x / step) * step)
    return mixed @ (weight.T * scale) + (0 if bias is None else bias)
