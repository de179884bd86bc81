"""Some kernels crash on a negative axis, which Paddle's Python API never passes on."""

from __future__ import annotations

from typing import Any

from spmd.simulator.paddle_kernels import paddle_op
from spmd.verify import kernel_of

from ..core.signature import Kernel


def from_the_front(op: str, position: int) -> Kernel:
    """The kernel of ``op``, with the axis at ``position`` counted as that API counts it."""

    @kernel_of(op)
    def kernel(*args: Any) -> Any:
        axis = args[position] % args[0].ndim
        return paddle_op(op, *args[:position], axis, *args[position + 1 :])

    return kernel
