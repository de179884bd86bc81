"""Make DTensors of what a registered op returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor


def wrap(local: Any, mesh: Any, placements: Any, shape: Sequence[Any]) -> Any:
    """The whole tensor's dimensions lie in memory in the order of the shard's."""
    order = range(local.ndim) if local.is_contiguous() else local.dim_order()
    strides, stride = [0] * local.ndim, 1
    for dim in reversed(order):
        strides[dim], stride = stride, stride * shape[dim]
    return DTensor.from_local(
        local, mesh, placements, shape=torch.Size(shape), stride=tuple(strides)
    )


def everywhere(local: Any, mesh: Any) -> Any:
    """Replicas of a tensor or a list of them."""
    if isinstance(local, (list, tuple)):
        return [everywhere(item, mesh) for item in local]
    return None if local is None else DTensor.from_local(local, mesh)


def hollow(meta: Any, mesh: Any, placements: Iterator[Any]) -> Any:
    """DTensors like these meta tensors that hold nothing; replicas, past ``placements``."""
    if not isinstance(meta, torch.Tensor):
        return meta and type(meta)(hollow(item, mesh, placements) for item in meta)
    local = torch.empty(0, dtype=meta.dtype, device=mesh.device_type)
    return DTensor.from_local(
        local, mesh, next(placements, None), shape=meta.shape, stride=meta.stride()
    )


def as_meta(tensor: DTensor) -> torch.Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")


def each_dtensor(value: Any, function: Callable[[DTensor], Any]) -> Any:
    if isinstance(value, dict):
        return {name: each_dtensor(item, function) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [each_dtensor(item, function) for item in value]
    return function(value) if isinstance(value, DTensor) else value
