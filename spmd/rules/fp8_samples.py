"""Samples of the ops on 8-bit floats, in numpy: Paddle has no CPU kernels.

numpy has no such type either, so these keep three bits of a wider float's mantissa.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.data import Array
from spmd.simulator.sample import Call
from spmd.verify import call, floats, kernel_of, samples

BLOCK = 128
LARGEST = 448.0


def _rounded(x: Array) -> Array:
    mantissa, exponent = np.frexp(x)
    return np.asarray(np.ldexp(np.rint(mantissa * 16) / 16, exponent))


def _spread(scale: Array, shape: tuple[int, ...], height: int, width: int) -> Array:
    """A scale for each element, from one for each block."""
    return scale.repeat(height, 0).repeat(width, 1)[: shape[0], : shape[1]]


def _quantized(x: Array, height: int, width: int = BLOCK) -> tuple[Array, Array]:
    rows, columns = -(-x.shape[0] // height), -(-x.shape[1] // width)
    padded = np.zeros((rows * height, columns * width))
    padded[: x.shape[0], : x.shape[1]] = abs(x)
    scale = padded.reshape(rows, height, columns, width).max((1, 3)) / LARGEST
    return _rounded(x / _spread(scale, x.shape, height, width)), scale


def _blockwise(*shape: int, by_rows: bool = True, **flags: bool) -> Call:
    names = ("input_transpose", "output_scale_transpose", "return_transpose_only")
    options = dict.fromkeys([*names, "using_e5m2", "using_ue8m0_scale"], False) | flags
    return call(floats(*shape), 0.0, by_rows, using_pow2_scale=True, **options)


@samples("fp8_quant_blockwise")
def fp8_quant_blockwise() -> Iterator[Call]:
    yield _blockwise(8, 256, output_scale_transpose=True)
    yield _blockwise(5, 200)
    yield _blockwise(8, 4)
    yield _blockwise(8, 1024, using_ue8m0_scale=True)
    yield _blockwise(256, 128, by_rows=False, input_transpose=True)
    yield _blockwise(128, 256, input_transpose=True, return_transpose_only=True)
    yield _blockwise(256, 128, by_rows=False, using_ue8m0_scale=True)


@kernel_of("fp8_quant_blockwise")
def quant_kernel(x: Array, epsilon: float, by_rows: bool, *flags: bool) -> Any:
    """Four packed scales are stood in for by one scale of four blocks."""
    transposes, transposes_scale, only_transposed, _, _, packs = flags

    def quantize(matrix: Array) -> tuple[Array, Array]:
        height = 1 if by_rows else BLOCK
        out, scale = _quantized(matrix, height, 4 * BLOCK if packs else BLOCK)
        if by_rows:
            scale = np.pad(scale, [(0, -len(scale) % 4), (0, 0)])
        elif packs:
            scale = scale.repeat(BLOCK, 0)
        return out, scale.T if transposes_scale else scale

    plain = (None, None) if only_transposed else quantize(x)
    return *plain, *(quantize(x.T) if transposes else (None, None))


@samples("fused_act_dequant")
def fused_act_dequant() -> Iterator[Call]:
    yield call(floats(3, 256), floats(3, 2))
    yield call(floats(4, 130), floats(4, 2))


@kernel_of("fused_act_dequant")
def dequant_kernel(x: Array, scale: Array) -> Any:
    return _rounded(x) * _spread(scale, x.shape, 1, BLOCK)


def _product(n: int, m: int, k: int, has_bias: bool, accumulate: bool) -> Call:
    """A side that is whole blocks long is scaled by blocks, and another by rows."""

    def operand(size: int) -> tuple[Any, Any]:
        scales = (k // BLOCK, size) if size % BLOCK else (size // BLOCK, k // BLOCK)
        return floats(size, k), floats(*scales)

    tensors = (*operand(n), *operand(m), floats(m, n), floats(n if has_bias else 0))
    scratch = np.zeros(0), np.zeros(1, "uint8")
    flags = (True, False, False, accumulate, True, 0, n % BLOCK > 0, m % BLOCK > 0)
    return call(*tensors, *scratch, *flags)


@samples("fp8_gemm_blockwise_", ignore=["pre_gelu_out", "workspace_out"])
def fp8_gemm_blockwise() -> Iterator[Call]:
    yield _product(3, 4, 256, has_bias=True, accumulate=True)
    yield _product(256, 2, 128, has_bias=False, accumulate=False)
    yield _product(2, 256, 256, has_bias=False, accumulate=True)
    yield _product(2, 3, 256, has_bias=False, accumulate=False)


@kernel_of("fp8_gemm_blockwise_")
def gemm_blockwise_kernel(*args: Any) -> Any:
    a, a_scale, b, b_scale, result, bias, pre_gelu, workspace, *flags = args
    _, _, _, accumulate, _, _, a_by_rows, b_by_rows = flags

    def restored(x: Array, scale: Array, by_rows: bool) -> Array:
        blocks = (scale.T, 1) if by_rows else (scale, BLOCK)
        return np.asarray(x * _spread(blocks[0], x.shape, blocks[1], BLOCK))

    out = restored(b, b_scale, b_by_rows) @ restored(a, a_scale, a_by_rows).T
    out = out + (result if accumulate else 0) + (bias if bias.size else 0)
    return out, pre_gelu, workspace


@samples("fp8_fp8_half_gemm_fused")
def fp8_gemm() -> Iterator[Call]:
    yield call(floats(3, 4), floats(5, 4), floats(5), transpose_y=True, scale=0.5)
    yield call(floats(2, 4, 3), floats(2, 4, 2), None, transpose_x=True)
    yield call(floats(3, 4), floats(4, 2), floats(2), activation_type="relu")


@kernel_of("fp8_fp8_half_gemm_fused")
def gemm_kernel(x: Array, y: Array, bias: Array | None, *rest: Any) -> Any:
    transpose_x, transpose_y, scale, _, activation = rest
    x, y = x.swapaxes(-1, -2) if transpose_x else x, (
        y.swapaxes(-1, -2) if transpose_y else y
    )
    out = scale * _rounded(x) @ _rounded(y) + (0 if bias is None else bias)
    return {"identity": out, "relu": np.maximum(out, 0)}[activation]


@samples("fused_weighted_swiglu_act_quant")
def weighted_swiglu_quant() -> Iterator[Call]:
    yield call(floats(4, 8), floats(4, 1, low=0.1), False)
    yield call(floats(3, 272), None, True)


@kernel_of("fused_weighted_swiglu_act_quant")
def weighted_swiglu_quant_kernel(x: Array, prob: Array | None, _: bool) -> Any:
    gate, value = np.split(x, 2, -1)
    return _quantized(
        gate
        / (1 + np.exp(-gate))
        * value
        * (1 if prob is None else prob.reshape(-1, 1)),
        1,
    )


@samples("fused_swiglu_weighted_bwd")
def weighted_swiglu_backward() -> Iterator[Call]:
    yield call(floats(4, 6), floats(4, 3), floats(4, 1))
    yield call(floats(2, 3, 4), floats(2, 3, 2), floats(2, 3, 1))


@kernel_of("fused_swiglu_weighted_bwd")
def weighted_swiglu_backward_kernel(x: Array, grad: Array, probs: Array) -> Any:
    gate, value = np.split(x, 2, -1)
    sigmoid = 1 / (1 + np.exp(-gate))
    silu = gate * sigmoid
    slopes = [value * (sigmoid + silu * (1 - sigmoid)), silu]
    x_grad = np.concatenate([grad * probs * slope for slope in slopes], -1)
    return x_grad, (grad * silu * value).sum(-1, keepdims=True), silu * value * probs
