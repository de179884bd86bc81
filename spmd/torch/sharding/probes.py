"""What torch can tell of a kernel's run."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

from ...core.signature import Kernel
from ...sharding.draws import SEEDS
from ...sharding.function import Tensors
from ...sharding.probes import Probes
from .. import private
from .shards import arrived

_CHUNK = 2**22  # elements summed at once, which bounds a checksum's memory
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_ODD = 0x2545F4914F6CDD1D
_CPU_ONLY = (torch.default_generator,)


class TorchProbes(Probes):
    layer = torch.nn.Module

    def is_local(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and not isinstance(value, DTensor)

    def version(self, tensor: Any) -> int:
        return private.version(tensor)

    def fingerprint(self, tensor: Any) -> int:
        with private.without_modes():
            found = (
                tuple(tensor.shape),
                str(tensor.dtype),
                _sums(arrived(tensor.detach())),
            )
        return zlib.crc32(repr(found).encode())

    def is_trained(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad)

    def overwrite(self, tensor: Any, values: Any) -> None:
        tensor.data.copy_(values)

    def node(self, tensor: Any) -> Any:
        return tensor.grad_fn

    def leads_past(
        self, tensors: Tensors, nodes: Collection[Any], kernel: Kernel
    ) -> bool:
        if not torch.is_grad_enabled():
            return False
        pending = [t.grad_fn for t in tensors if t is not None and t.requires_grad]
        if None in pending:  # a leaf itself
            return True
        visited = {None, *nodes}
        while pending:
            node = pending.pop()
            if node not in visited:
                is_hiding = hasattr(node, "run_function") and self.captures_trained(
                    kernel
                )
                if hasattr(node, "variable") or is_hiding:
                    return True
                visited.add(node)
                pending += [parent for parent, _ in node.next_functions]
        return False

    def generators(self, tensor: Any) -> Sequence[Any]:
        if not isinstance(tensor, torch.Tensor) or tensor.is_cpu:
            return _CPU_ONLY
        device = tensor.device
        each = getattr(getattr(torch, device.type, None), "default_generators", ())
        return (
            (*_CPU_ONLY, *each[device.index : device.index + 1]) if each else _CPU_ONLY
        )

    def is_generator(self, value: Any) -> bool:
        return isinstance(value, torch.Generator)

    def has_drawn(self, generator: Any, state: Any) -> bool:
        return bool(generator.get_state().numpy().tobytes() != state.numpy().tobytes())

    def draw(self, generator: Any) -> int:
        with private.without_modes():
            return int(
                torch.randint(SEEDS, (), generator=generator, device=generator.device)
            )

    def exchange(self, mesh: Any, numbers: Sequence[int]) -> list[list[int]]:
        return gather_numbers(mesh.get_all_groups(), mesh.device_type, numbers)

    def may_wait(self) -> bool:
        is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]
        return not is_capturing and private.fake_mode() is None

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        keeping = torch.autograd.graph.saved_tensors_hooks(_detached, _detached)
        with private.without_modes(), keeping:
            yield


PROBES = TorchProbes()


def gather_numbers(
    groups: Sequence[Any], device: str, numbers: Sequence[int]
) -> list[list[int]]:
    """``groups`` are this rank's process groups, one for each mesh dimension."""
    with private.without_modes():
        rows = torch.tensor([numbers], dtype=torch.int64, device=device)
        for group in reversed(groups):
            if group.size() > 1 and len(numbers):
                received = [rows.clone() for _ in range(group.size())]
                dist.all_gather(received, rows, group)
                rows = torch.cat(received)
        found: list[list[int]] = rows.tolist()
    return found


def _sums(tensor: Any) -> list[Any]:
    """The bits of the values, weighted by position and summed on the tensor's device."""
    if (inner := private.inner_tensors(tensor)) is not None:
        return list(map(_sums, inner))
    if tensor.is_sparse:
        return _sums(tensor.coalesce().values())
    if tensor.layout != torch.strided or tensor.is_meta or not tensor.numel():
        return []
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    bits = tensor.resolve_neg().reshape(-1).view(_INTEGERS[tensor.element_size()])
    weights = torch.arange(1, min(len(bits), _CHUNK) + 1, device=bits.device) * _ODD
    weights = weights ^ weights >> 31 | 1
    sums = []
    for chunk in bits.split(_CHUNK):
        # The high half is folded in, or two changes of sign would cancel.
        mixed = chunk.long() ^ chunk.long() >> 32
        sums.append((mixed * weights[: len(chunk)]).sum())
    return list(torch.stack(sums).tolist())


def _detached(tensor: Any) -> Any:
    return tensor.detach()


class Epsilons(private.DispatchMode):  # type: ignore[misc]
    """Collects the epsilon of each float type that a kernel computes in."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.found: set[float] = set()

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Or a kernel that is compiled would be run without its compiler."""
        return True

    def __torch_dispatch__(
        self, op: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        results = op(*args, **(kwargs or {}))
        tensors = (
            r for r in private.tree_leaves(results) if isinstance(r, torch.Tensor)
        )
        self.found.update(map(epsilon_of, tensors))
        return results


def epsilon_of(tensor: Any) -> float:
    is_inexact = tensor.is_floating_point() or tensor.is_complex()
    return torch.finfo(tensor.dtype).eps if is_inexact else 0.0
