"""Paddle's own CPU kernels on numpy arrays: the judge of the shipped catalogue."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import SpmdTypeError
from ..core.operands import leaves, map_leaves
from ..core.signature import Signature
from .backends import Program, as_numpy
from .backends.paddle import PaddleBackend, is_installed, load
from .data import arrays_in, map_arrays
from .derivatives import Weights

_PADDLE = PaddleBackend()


@dataclass
class PaddleKernel:
    """Stands for a kernel until the op that it serves is known."""

    name: str | None

    def __call__(self, *args: Any) -> Any:
        if self.name is None:
            raise SpmdTypeError(
                "to call it yourself, name the op: paddle_kernel('relu')"
            )
        return paddle_op(self.name, *args)


def paddle_kernel(name: str | None = None) -> Callable[..., Any]:
    """Paddle's CPU kernel of the op that it is declared for, or of the op ``name``.

    The op's arguments must be Paddle's. Its gradient is judged by Paddle's autograd.
    """
    return PaddleKernel(name)


def paddle_op(name: str, *args: Any) -> Any:
    """``paddle._C_ops.<name>``, from arrays to arrays. An absent output is None."""
    return as_numpy(_call(name, _tensors(args)))


def paddle_dtype(name: str | None) -> Any:
    """What ``paddle_op`` takes for a DataType argument."""
    return getattr(load().base.core.DataType, (name or "undefined").upper())


def serves_gradient(signature: Signature) -> bool:
    """Some gradient kernels are not exposed, and none can return a list to Python."""
    is_exposed = not is_installed() or hasattr(load()._C_ops, signature.name)
    return is_exposed and not any(output.is_list for output in signature.outputs)


@dataclass(frozen=True)
class PaddleOp:
    """The kernel of an op whose signature is Paddle's. What it writes shows in the arrays."""

    signature: Signature

    def __call__(self, *values: Any) -> Any:
        typed = _typed(self.signature, values)

        def call(tensors: list[Any]) -> Any:
            rest = iter(tensors)
            args = _listed(map_arrays(lambda _: next(rest), typed))
            return _call(self.signature.name, args)

        program = Program(call, self.signature.name, "")
        return as_numpy(_PADDLE.run(program, arrays_in(values), None))

    def gradients(self, values: list[Any], weights: Weights) -> list[Any]:
        """Reach Paddle's gradient kernel through the forward op."""
        args = _tensors(_typed(self.signature, values))
        pairs = zip(self.signature.args, args)
        tensors = [value if arg.type == "Tensor" else None for arg, value in pairs]
        for leaf in leaves(tensors):
            leaf.stop_gradient = not (leaf.is_floating_point() or leaf.is_complex())
        returned = _call(self.signature.name, args)
        outputs = returned if isinstance(returned, tuple) else (returned,)
        load().autograd.backward(
            leaves(outputs[position] for position in weights),
            _tensors(leaves(weights.values())),
        )
        return map_leaves(
            lambda t: np.zeros(t.shape) if t.grad is None else t.grad.numpy(), tensors
        )


def _call(name: str, args: Sequence[Any]) -> Any:
    function = getattr(load()._C_ops, name, None)
    if function is None:
        raise NotImplementedError(f"Paddle has no op {name}")
    try:
        return function(*args)
    except RuntimeError as error:
        if "(NotFound)" in str(error) and "kernel" in str(error):
            cause = f"Paddle has no CPU kernel for {name} on this dtype"
            raise NotImplementedError(cause) from error
        raise


def _typed(signature: Signature, values: Sequence[Any]) -> list[Any]:
    def convert(type_: str, value: Any) -> Any:
        if type_ == "Place":
            return load().CPUPlace()
        return paddle_dtype(value) if type_ == "DataType" else value

    return [convert(arg.type, value) for arg, value in zip(signature.args, values)]


def _tensors(values: Sequence[Any]) -> list[Any]:
    return _listed(map_arrays(lambda array: _PADDLE.tensor(array, None), values))


def _listed(values: Sequence[Any]) -> list[Any]:
    """Paddle's bindings take lists where some refuse tuples."""
    return [list(value) if isinstance(value, tuple) else value for value in values]
