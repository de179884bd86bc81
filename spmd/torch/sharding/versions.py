"""Let autograd notice changes that are made to a call's DTensors after the call.

A DTensor counts its in-place changes, but its shard does not, and it is the shard that a
kernel saves for the backward pass.
"""

from __future__ import annotations

import weakref
from typing import Any

import torch
from torch.distributed.tensor import DTensor

from ...core.errors import SpmdError
from ...sharding.function import Tensors
from .. import private


class _LockedView(torch.autograd.Function):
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
    watched, node = [], None
    for tensor, local in zip(tensors, inputs):
        if isinstance(tensor, DTensor) and _is_shard(local, tensor):
            is_viewed = False
            for number, output in enumerate(outputs):
                if (
                    output is not None
                    and private.base_of(output) is local
                    and placed[number].requires_grad
                ):
                    is_viewed, node = True, node or placed[number].grad_fn
                    placed[number] = _LockedView.apply(placed[number])  # type: ignore[no-untyped-call]
            # A kernel saves an input itself, but only the data of an output.
            watched.append(_watch(tensor, weakref.ref(local), is_viewed))
    for tensor, local in zip(placed, outputs):
        if local is not None and tensor.requires_grad:
            node = node or tensor.grad_fn
            watched.append(_watch(tensor, private.version_counter(local).detach, False))
    if node is None:
        return
    pullback = node.pullback  # of the Crossing by which the outputs left

    def pass_on(gradients: Tensors) -> Any:
        for whole, version, local, is_viewed in watched:
            if private.version(whole) == version:
                continue
            if is_viewed:
                raise SpmdError(
                    f"{name}: an argument was changed in place after the call returned a view"
                    " of it, which autograd cannot follow. Clone the output, or the argument"
                )
            if (saved := local()) is not None:
                torch.autograd.graph.increment_version(saved)
        return pullback(gradients)

    node.pullback = pass_on


def _watch(tensor: DTensor, local: Any, is_viewed: bool) -> tuple[Any, int, Any, bool]:
    """``local`` is a function that gives a tensor with the shard's version, or None."""
    counter = private.version_counter(tensor)
    return counter, private.version(counter), local, is_viewed


def _is_shard(local: Any, tensor: DTensor) -> bool:
    """Whether a change to the DTensor changes ``local``."""
    shard = private.shard_of(tensor)
    return type(local) is not torch.Tensor or local.data_ptr() == shard.data_ptr()
