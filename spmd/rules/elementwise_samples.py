"""Samples of the elementwise ops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spmd.simulator.backends.paddle import load
from spmd.simulator.data import Array, Recipe
from spmd.simulator.paddle_kernels import paddle_dtype, paddle_op
from spmd.simulator.sample import Call
from spmd.verify import (
    answer,
    answers,
    bools,
    call,
    drawn,
    floats,
    ints,
    kernel_of,
    samples,
)
from spmd.verify.stated import Answer

SHAPES = [(4, 6), (5,), ()]
BROADCASTS = [((4, 6), (4, 6)), ((4, 1, 6), (4, 2, 6)), ((3, 4), (4,)), ((), (5,))]


def sprinkled(shape: tuple[int, ...], *special: float) -> Recipe:
    """Floats, about half of which are one of ``special``."""

    def draw(rng: np.random.Generator) -> Array:
        plain = rng.uniform(-2, 2, shape)
        return np.where(rng.random(shape) < 0.5, rng.choice(special, shape), plain)

    return drawn(draw)


def _each_shape(*attributes: Any, **recipe: Any) -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape, **recipe), *attributes)


@samples("abs", "sign", "square", "round", "rint", "trunc", "ceil", "floor")
@samples("exp", "expm1", "erf", "i0", "i0e", "i1", "i1e")
@samples("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh")
@samples("relu", "relu6", "leaky_relu", "thresholded_relu", "soft_relu", "hardtanh")
@samples("elu", "celu", "selu", "gelu", "silu", "swish", "hardswish")
@samples("sigmoid", "logsigmoid", "softplus", "softsign")
@samples("softshrink", "tanh_shrink")
@samples("assign", "share_data", "share_data_", "ones_like", "zeros_like", "empty_like")
def reals() -> Iterator[Call]:
    return _each_shape()


@samples("hardshrink")
def around_a_threshold() -> Iterator[Call]:
    """On one number, which it either keeps or drops, it would pass for linear."""
    yield call(floats(4, 6))
    yield call(floats(3, 2, 4), 0.2)


@samples("log", "log2", "log10", "log1p", "sqrt", "rsqrt", "reciprocal")
@samples("acosh", "digamma", "lgamma", "gammaln")
def above_one() -> Iterator[Call]:
    return _each_shape(low=1.1, high=4)


@samples("asin", "acos", "atanh", "erfinv", "logit")
def fractions() -> Iterator[Call]:
    return _each_shape(low=0.1, high=0.9)


@samples("poisson", "bernoulli")
def rates() -> Iterator[Call]:
    yield call(floats(4, 6, low=0.1, high=0.9))


@samples("real", "imag", "conj", "angle")
def complex_numbers() -> Iterator[Call]:
    return _each_shape(dtype="complex128")


@samples("isnan", "isinf", "isfinite")
def not_all_finite() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(sprinkled(shape, np.nan, np.inf, -np.inf))


@samples("logical_not")
def negations() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(bools(*shape))


@samples("bitwise_not")
def complements() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(ints(*shape, low=-9))


@samples("clip")
def bounded() -> Iterator[Call]:
    return _each_shape(-1.0, 0.5)


@samples("hardsigmoid", "stanh")
def steep() -> Iterator[Call]:
    return _each_shape(0.5, 0.25)


@samples("mish", "div_scale")
def with_a_number() -> Iterator[Call]:
    return _each_shape(1.5)


@samples("polygamma")
def polygamma() -> Iterator[Call]:
    return _each_shape(2, low=0.5)


@samples("pow")
def fixed_powers() -> Iterator[Call]:
    yield from _each_shape(3.0)
    yield call(floats(5), 1.0)


@samples("scale")
def scale() -> Iterator[Call]:
    yield call(floats(4, 6), -2.5)
    yield call(floats(5), 2.0, 10.0)
    yield call(floats(), 2.0, 10.0, False)
    yield call(ints(5), 2.5)


@samples("increment")
def counters() -> Iterator[Call]:
    yield call(floats(1))
    yield call(floats(), 0.0)


@samples("shard_index")
def shard_index() -> Iterator[Call]:
    yield call(ints(6, 1), 10, 2, 1)
    yield call(ints(3, 4, 1), 10, 3, 0, -7)


@samples("copy_to")
def copies() -> Iterator[Call]:
    return _each_shape("cpu", True)


@kernel_of("assign_grad", "assign_out__grad")
def assign_grad_kernel(out_grad: Array) -> Any:
    return paddle_op("assign", out_grad)


@kernel_of("share_data_")
def share_data_kernel(x: Array) -> Any:
    return paddle_op("share_data", x)


@kernel_of("conj_grad")
def conj_grad_kernel(out_grad: Array) -> Any:
    return paddle_op("conj", out_grad)


@kernel_of("scale_grad", "sign_grad")
def scale_grad_kernel(out_grad: Array, scale: float = 0.0) -> Any:
    return paddle_op("scale", out_grad, scale, 0.0, True)


@kernel_of("empty_like")
def empty_like_kernel(x: Array, dtype: str | None, place: object) -> Any:
    """It promises a shape and no values, so the shape is what is judged."""
    made = paddle_op("empty_like", x, paddle_dtype(dtype), load().CPUPlace())
    return np.zeros_like(made)


@kernel_of("soft_relu")
def soft_relu_kernel(x: Array, threshold: float) -> Any:
    """In numpy, as Paddle exposes neither this kernel nor its gradient's."""
    return np.log1p(np.exp(np.clip(x, -threshold, threshold)))


@kernel_of("soft_relu_grad")
def soft_relu_grad_kernel(
    x: Array, out: Array, out_grad: Array, threshold: float
) -> Any:
    return out_grad * -np.expm1(-out) * (abs(x) < threshold)


@samples("add", "subtract", "multiply", "maximum", "minimum", "copysign", "complex")
@samples("nextafter", tolerance=1e-18)  # its whole effect is in the last bit
def binary() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x), floats(*y))


def _lined_up() -> Iterator[tuple[Recipe, Recipe, Recipe, int]]:
    """x, y, the output and ``axis``, which only these ops' gradients take."""
    for x, y in BROADCASTS:
        yield floats(*x), floats(*y, low=0.5), floats(*np.broadcast_shapes(x, y)), -1
    yield floats(3, 3, 2), floats(3, low=0.5), floats(3, 3, 2), 1
    yield floats(4), floats(4, 4, low=0.5), floats(4, 4), 0


@samples("add_grad", "subtract_grad", "multiply_grad")
def binary_gradients() -> Iterator[Call]:
    for x, y, out, axis in _lined_up():
        yield call(x, y, out, axis)


@samples("divide_grad")
def divide_grad() -> Iterator[Call]:
    for x, y, out, axis in _lined_up():
        yield call(x, y, out, out, axis)


@kernel_of("multiply_grad")
def multiply_grad_kernel(x: Array, y: Array, out_grad: Array, axis: int) -> Any:
    """Only autograd reaches Paddle's kernel, and it lines ranks up at the end."""
    paddle, high = load(), max(x.ndim, y.ndim)
    leaves = [paddle.to_tensor(array, stop_gradient=False) for array in (x, y)]
    first, second = (
        leaf if axis == -1 else leaf[(..., *[None] * (high - leaf.ndim - axis))]
        for leaf in leaves
    )
    out = first * second
    if tuple(out.shape) != out_grad.shape:
        raise ValueError("out_grad has not the shape of the output")
    return tuple(
        g.numpy() for g in paddle.grad(out, leaves, paddle.to_tensor(out_grad))
    )


@samples("fmax", "fmin")
def with_gaps() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(sprinkled(x, np.nan), floats(*y))


@samples("heaviside")
def steps() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(sprinkled(x, 0.0), floats(*y))


@samples("elementwise_pow")
def powers() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x, low=0.5), floats(*y))


@samples("equal", "not_equal", "less_than", "less_equal", "greater_than")
@samples("greater_equal")
def comparisons() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(ints(*x, high=3), ints(*y, high=3))


@samples("logical_and", "logical_or", "logical_xor")
def truths() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(bools(*x), bools(*y))


@samples("bitwise_and", "bitwise_or", "bitwise_xor")
@samples("bitwise_left_shift", "bitwise_right_shift")
def bits() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(ints(*x, low=-99, high=99), ints(*y, high=6))


@samples("isclose")
def near_misses() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), floats(*shape), 0.1, 1.0)


@samples("gammaincc", "atan2")
def positive_pairs() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape, low=0.5), floats(*shape, low=0.5))


@samples("bce_loss")
def pairs_of_fractions() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(*[floats(*shape, low=0.1, high=0.9)] * 2)


@samples("lerp")
def lerp() -> Iterator[Call]:
    yield call(floats(4, 3), floats(4, 3), floats())
    yield call(floats(4, 1), floats(3), floats(2, 1, 3))
    yield call(floats(), floats(5), floats(5))


@samples("add_n")
def add_n() -> Iterator[Call]:
    for count, shape in [(2, (4, 6)), (3, (5,)), (1, (3,)), (2, ())]:
        yield call([floats(*shape)] * count)


@samples("assign_out_")
def overwrites() -> Iterator[Call]:
    for x, output in [((4, 6), (4, 6)), ((5,), (2, 3)), ((5,), (3,)), ((), ())]:
        yield call(floats(*x), floats(*output))


@samples("divide", "remainder", "floor_divide", "trunc_divide")
def quotients() -> Iterator[Call]:
    for x, y in BROADCASTS:
        yield call(floats(*x), floats(*y, low=0.5))


@samples("where")
def where() -> Iterator[Call]:
    yield call(bools(4, 3), floats(4, 3), floats(4, 3))
    yield call(bools(4, 1), floats(3), floats(2, 1, 3))
    yield call(bools(4, 1), floats(1, 6), floats(4, 6))
    yield call(bools(5), floats(5), floats())


@answers("where")
def where_answers() -> Iterator[Answer]:
    """All three inputs broadcast."""
    yield answer(
        "condition=[4,1] S0,R, x=[6] R,S0, y=[4,6] R,R",
        inputs="y=S0,S1",
        outputs="out=[4,6] S0,S1",
    )
    yield answer(
        "condition=[4,1], x=[6], y=[4,6]",
        wanted="out=S0,S1",
        inputs="condition=S0,R, x=R,S0, y=S0,S1",
        outputs="out=S0,S1",
    )
    yield answer("condition=[4] R, x=[4] P(sum), y=[4] P(sum)", outputs="out=P(sum)")


@answers("where_grad")
def where_grad_answers() -> Iterator[Answer]:
    yield answer(
        "condition=[4,1] S0,R, x=[6] R,S0, y=[4,6] S0,S1, out_grad=[4,6] S0,S1",
        outputs="x_grad=[6] P(sum),S0, y_grad=[4,6] S0,S1",
    )


@kernel_of("where")
def where_kernel(condition: Array, x: Array, y: Array) -> Any:
    """Paddle broadcasts in Python, before its kernel."""
    return paddle_op("where", *np.broadcast_arrays(condition, x, y))


@kernel_of("where_grad")
def where_grad_kernel(condition: Array, x: Array, y: Array, out_grad: Array) -> Any:
    if np.broadcast(condition, x, y).shape != out_grad.shape:
        raise ValueError("out_grad has not the shape of the output")
    wide = np.broadcast_arrays(condition, x, y, out_grad)
    x_grad, y_grad = paddle_op("where_grad", *wide)
    return paddle_op("reduce_as", x_grad, x), paddle_op("reduce_as", y_grad, y)


@samples("cast")
def cast() -> Iterator[Call]:
    yield call(floats(4, 6), "float32")
    yield call(floats(5, high=9), "int64")
    yield call(floats(), "float64")


@kernel_of("cast_grad")
def cast_grad_kernel(x: Array, out_grad: Array) -> Any:
    return paddle_op("cast", out_grad, paddle_dtype(x.dtype.name))


@samples("full_like", "fill")
def full_like() -> Iterator[Call]:
    for shape in SHAPES:
        yield call(floats(*shape), 3.0)
