"""Take a DTensor's shard as a kernel needs it, and make a DTensor of what a kernel gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate

from ...sharding.plan import IDENTITIES
from .. import private
from ..private import AsyncCollectiveTensor, DTensorLayout

_IDENTITIES = {Partial(): IDENTITIES["sum"], Partial("product"): IDENTITIES["prod"]}


def replicated(mesh: Any) -> DTensorLayout:
    return DTensorLayout((Replicate(),) * mesh.ndim)


def arrived(local: Any) -> Any:
    """The result of a collective that may be pending, whose wrapper has a null pointer."""
    return local.trigger_wait() if type(local) is AsyncCollectiveTensor else local  # type: ignore[no-untyped-call]


def counting_writes(local: Any) -> Any:
    """A tensor on the same memory that has a version, which an inference tensor lacks."""
    if not local.is_inference() or type(local) is not torch.Tensor or local.is_sparse:
        return local
    with torch.inference_mode(False):
        memory = local.untyped_storage(), local.storage_offset()
        empty = torch.empty(0, dtype=local.dtype, device=local.device)
        return empty.set_(*memory, local.shape, local.stride())


def move(tensor: Any, mesh: Any, layout: DTensorLayout) -> Any:
    """This rank's shard once the tensor lies so, with dimensions in memory as they were."""
    if not isinstance(tensor, DTensor):
        tensor = wrap(arrived(tensor), mesh, replicated(mesh), tensor.shape)
    placements = layout.placements
    # DTensor makes nothing partial on request, so that step is taken here.
    begun = [
        axis
        for axis, (old, new) in enumerate(zip(tensor.placements, placements))
        if new.is_partial() and not (type(old) is Partial and old == new)
    ]
    whole = (Replicate() if axis in begun else p for axis, p in enumerate(placements))
    local = arrived(private.redistribute(tensor, layout._replace(placements=(*whole,))))
    for axis in begun:
        if placements[axis] in _IDENTITIES and mesh.get_coordinate()[axis]:
            local = torch.full_like(local, _IDENTITIES[placements[axis]])
            break
    if tensor.is_contiguous():
        return local.contiguous()
    order = _memory_order(tensor)
    if 0 in tensor.stride() or order == sorted(order):
        return local
    return local.permute(order).contiguous().permute([*map(order.index, sorted(order))])


def wrap(local: Any, mesh: Any, layout: DTensorLayout, shape: Sequence[Any]) -> DTensor:
    """The whole tensor is given the order, and the gaps, that the shard has in memory."""
    strides, stride = [0] * len(shape), 1
    if local.is_contiguous():
        for dim in reversed(range(len(shape))):
            strides[dim], stride = stride, stride * shape[dim]
    else:
        packed = 1  # the shard's next stride, were there no gap
        for dim in reversed(_memory_order(local)):
            own, size = local.stride(dim), local.shape[dim]
            if size == 1:
                strides[dim], stride = stride, stride * shape[dim]
            elif own != 0:
                strides[dim] = stride * -(-own // packed)
                stride, packed = strides[dim] * shape[dim], own * size
    return private.assemble(local.detach(), mesh, layout, shape, strides)


def _memory_order(tensor: Any) -> list[int]:
    """The dimensions, outermost first."""
    return sorted(range(tensor.ndim), key=lambda dim: -tensor.stride(dim))
