"""Kernels for double and triple gradients, which Python cannot call by name.

Paddle's autograd reaches them through the first gradient's kernel.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spmd.simulator.backends.paddle import load
from spmd.simulator.paddle_kernels import paddle_op
from spmd.simulator.sample import Call
from spmd.verify import call, kernel_of

from ..core.signature import Kernel


def _backward(
    outputs: Any, leaves: Any, weights: Any, is_last: bool = False
) -> list[Any]:
    """A gradient per leaf, or None where it is zero."""
    ends, seeds = map(
        list, zip(*(p for p in zip(outputs, weights) if p[0] is not None))
    )
    return list(
        load().grad(ends, leaves, seeds, create_graph=not is_last, allow_unused=True)
    )


def _first_gradient(op: str, *args: Any) -> list[Any]:
    if op == "multiply_grad":  # which Python cannot call either
        x, y, grad, axis = args
        trailing = [None] * (0 if axis < 0 else x.ndim - y.ndim - axis)
        return _backward([x * y[(..., *trailing)]], [x, y], [grad])
    results = getattr(load()._C_ops, op)(*args)
    return list(results) if isinstance(results, tuple) else [results]


def through(first: str, inputs: int, order: int = 2) -> Kernel:
    """Differentiate ``first``, which takes so many forward ``inputs`` and a gradient.

    An absent tensor stands for zeros.
    """
    tensors, seconds = inputs + 1, 2 * inputs + 1
    count = seconds if order == 2 else seconds + tensors

    def kernel(*args: Any) -> Any:
        forward = [args[0] if a is None else a for a in args[:tensors]]
        likes = [*forward, *forward[:inputs], *forward]
        arrays = [0 * like if a is None else a for a, like in zip(args[:count], likes)]
        given = [load().to_tensor(array, stop_gradient=False) for array in arrays]
        grads = _first_gradient(first, *given[:tensors], *args[count:])
        grads = _backward(grads, given[:tensors], given[tensors:], is_last=order == 2)
        if order == 3:
            grads = _backward(grads, given[:seconds], given[seconds:], is_last=True)
        return tuple(
            np.zeros(like.shape) if grad is None else grad.numpy()
            for like, grad in zip(likes, grads)
        )

    return kernel


def each_absent(
    given: Sequence[Any], optional: Sequence[Any], *rest: Any
) -> Iterator[Call]:
    """A call with all of ``optional``, and one without each."""
    for absent in range(-1, len(optional)):
        yield call(
            *given, *(None if i == absent else t for i, t in enumerate(optional)), *rest
        )


def linear_double_grad(op: str) -> Kernel:
    """Declare the op's own kernel as its double gradient's, as it is for a linear op."""
    return kernel_of(f"{op}_double_grad")(lambda *args: paddle_op(op, *args))
