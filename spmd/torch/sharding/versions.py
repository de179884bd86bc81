"""Let autograd notice changes that are made to a call's DTensors after the call.

A DTensor counts its in-place changes, but its shard does not, and it is the shard that a
kernel saves for the backward pass.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.tensor import DTensor

from ...core.errors import SpmdError
from ...sharding.function import Tensors
from .. import private


class _View(torch.autograd.Function):
    """torch refuses an in-place change to a view that a custom function returns."""

    @staticmethod
    def forward(ctx: Any, tensor: Any) -> Any:
        return torch.ops.aten.alias(tensor)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return gradient


def tie(
    name: str, tensors: Tensors, inputs: Tensors, outputs: Tensors, placed: list[Any]
) -> None:
    """``inputs`` and ``outputs`` are the kernel's, for the caller's ``tensors`` and ``placed``.

    An output in ``placed`` that is a view of an argument is replaced.
    """
    shared = [
        (tensor, local)
        for tensor, local in zip((*tensors, *placed), (*inputs, *outputs))
        if isinstance(tensor, DTensor) and _is_shard(local, tensor)
    ]
    node, viewed = None, []
    for number, (output, tensor) in enumerate(zip(outputs, placed)):
        if output is None or tensor.grad_fn is None:
            continue
        node, base = tensor.grad_fn, private.base_of(output)
        for whole, local in shared:
            if (
                whole is not tensor
                and local is base
                and any(local is i for i in inputs)
            ):
                viewed.append(local)
                placed[number] = _View.apply(tensor)  # type: ignore[no-untyped-call]
    if node is None:
        return
    counter = private.version_counter
    watched = [
        (
            counter(whole),
            private.version(whole),
            counter(local),
            any(local is v for v in viewed),
        )
        for whole, local in shared
    ]

    def pass_on(_: Any) -> None:
        for whole, version, local, is_viewed in watched:
            if private.version(whole) == version:
                continue
            if is_viewed:
                raise SpmdError(
                    f"{name}: an argument was changed in place after the call returned a view"
                    " of it, which autograd cannot follow. Clone the output, or the argument"
                )
            torch.autograd.graph.increment_version(local)

    node.register_prehook(pass_on)


def _is_shard(local: Any, tensor: DTensor) -> bool:
    """Whether a change to the DTensor changes ``local``."""
    shard = private.shard_of(tensor)
    return type(local) is not torch.Tensor or local.data_ptr() == shard.data_ptr()
