"""Custom ops for what a compiled graph must still do at every call."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core.errors import SpmdError
from ...sharding.draws import shard_seed
from .. import private
from .probes import PROBES, gather_numbers

WAITS = (
    torch.Tag.cudagraph_unsafe,
)  # for an op in which the host waits for the device


def group_names(mesh: Any) -> str:
    """A mesh as an op can take it."""
    return ",".join(mesh.get_group(axis).group_name for axis in range(mesh.ndim))


def _exchange(groups: str, device: str, number: int) -> list[int]:
    resolved = [private.process_group(name) for name in groups.split(",") if name]
    return [row[0] for row in gather_numbers(resolved, device, [number])]


@torch.library.custom_op("spmdgen::replica", mutates_args=(), tags=WAITS)
def replica(tensor: Tensor, groups: str, device: str, message: str) -> Tensor:
    """A copy of a tensor that is the same on every rank. An op with no result is dropped."""
    if len(set(_exchange(groups, device, PROBES.fingerprint(tensor)))) > 1:
        raise SpmdError(message)
    return tensor.clone()


replica.register_fake(lambda tensor, *_: torch.empty_like(tensor))
replica.register_autograd(lambda _, gradient: (gradient, None, None, None))


@torch.library.custom_op("spmdgen::shared_draw", mutates_args=(), tags=WAITS)
def shared_draw(draw: Tensor, groups: str, device: str) -> Tensor:
    """The first rank's number."""
    return torch.full_like(draw, _exchange(groups, device, int(draw))[0])


shared_draw.register_fake(lambda draw, *_: torch.empty_like(draw))


@torch.library.custom_op("spmdgen::on_any_rank", mutates_args=(), tags=WAITS)
def on_any_rank(flag: Tensor, groups: str, device: str) -> Tensor:
    return torch.full_like(flag, any(_exchange(groups, device, int(flag))))


on_any_rank.register_fake(lambda flag, *_: torch.empty_like(flag))


@torch.library.custom_op("spmdgen::generator_state", mutates_args=())
def generator_state(draw: Tensor, index: int, device: str, size: int) -> Tensor:
    """The state of a generator that is seeded for one shard. It has ``size`` bytes."""
    return torch.Generator(device).manual_seed(shard_seed(int(draw), index)).get_state()


generator_state.register_fake(
    lambda draw, index, device, size: draw.new_empty(size, dtype=torch.uint8)
)
