"""What Paddle can tell of a kernel's run."""

from __future__ import annotations

import contextlib
import ctypes
import sys
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import paddle
from paddle.base import core

from ...core.signature import Kernel
from ...sharding.draws import SEEDS
from ...sharding.function import Tensors
from ...sharding.probes import Probes
from . import reshard
from .reshard import Grid

_CPU = core.default_cpu_generator()
_CPU_ONLY = (_CPU,)


def _does_grad_fn_leak() -> bool:
    leaf = paddle.zeros([])
    leaf.stop_gradient = False
    node, control = leaf.grad_fn, object()
    return node is not None and sys.getrefcount(node) > sys.getrefcount(control)


_LEAKS = _does_grad_fn_leak()
_release = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_DecRef", ctypes.pythonapi))


def _grad_fn(tensor: Any) -> Any:
    """Paddle 3.3 gives the node with a reference too many, which would keep its graph for ever."""
    node = tensor.grad_fn
    if _LEAKS and node is not None:
        _release(node)
    return node


class PaddleProbes(Probes):
    layer = paddle.nn.Layer

    def is_local(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor) and not value.is_dist()

    version = staticmethod(paddle.Tensor._inplace_version)

    def fingerprint(self, tensor: Any) -> int:
        if not tensor._is_initialized():
            return 0
        values = tensor.numpy()
        return zlib.crc32(
            values.tobytes(), zlib.crc32(f"{values.shape}{values.dtype}".encode())
        )

    def is_trained(self, tensor: Any) -> bool:
        return not tensor.stop_gradient

    def overwrite(self, tensor: Any, values: Any) -> None:
        with paddle.no_grad():
            if tensor.is_contiguous():
                paddle.assign(values.detach(), tensor.detach())
            else:  # assign would give a view memory of its own
                tensor.detach()[...] = values

    def node(self, tensor: Any) -> Any:
        return None if tensor.stop_gradient else _grad_fn(tensor).node_ptr()

    def leads_past(
        self, tensors: Tensors, nodes: Collection[Any], kernel: Kernel
    ) -> bool:
        if not paddle.is_grad_enabled():
            return False
        pending = [
            _grad_fn(t) for t in tensors if t is not None and not t.stop_gradient
        ]
        visited = set(nodes)
        while pending:
            node = pending.pop()
            if node is not None and (pointer := node.node_ptr()) not in visited:
                name = node.name()
                is_hiding = "Recompute" in name and self.captures_trained(kernel)
                if name == "GradNodeAccumulation" or is_hiding:
                    return True
                visited.add(pointer)
                pending += node.next_functions
        return False

    def generators(self, tensor: Any) -> Sequence[Any]:
        place = tensor.place
        if place.is_gpu_place():
            return core.default_cuda_generator(place.gpu_device_id()), _CPU
        if place.is_xpu_place():
            return core.default_xpu_generator(place.xpu_device_id()), _CPU
        return _CPU_ONLY

    def is_generator(self, value: Any) -> bool:
        return isinstance(value, core.Generator)

    def has_drawn(self, generator: Any, state: Any) -> bool:
        now = generator.get_state()
        if generator is not _CPU:
            return bool(now.__getstate__() != state.__getstate__())
        # States have no quick comparison, but equal ones give the same next number.
        following = generator.random()
        generator.set_state(state)
        is_same = generator.random() == following
        generator.set_state(now)
        return not is_same

    def draw(self, generator: Any) -> int:
        if generator is _CPU:
            return int(generator.random() % SEEDS)
        return int(paddle.randint(0, 2**31 - 1, [1]))  # on the device that is in use

    def exchange(self, mesh: Grid, numbers: Sequence[int]) -> list[list[int]]:
        return reshard.gather_numbers(mesh, numbers)

    def may_wait(self) -> bool:
        return True

    def aside(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()


PROBES = PaddleProbes()
