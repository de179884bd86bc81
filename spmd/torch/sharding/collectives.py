"""What merges and halos need of torch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ...core.spec import TensorSpec
from ...engine import Span
from ...sharding.collectives import Collectives, ProcessGroup
from ...sharding.function import Tensors
from .. import private
from ..placements import to_placements
from .shards import arrived


class TorchCollectives(Collectives):
    xp = torch

    def placements_of(self, spec: TensorSpec) -> private.DTensorLayout:
        return private.DTensorLayout(to_placements(spec))

    def alias(self, local: Any) -> Any:
        return local.detach()

    def narrow(self, local: Any, dim: int, span: Span) -> Any:
        return local.narrow(dim, span[0], span[1] - span[0])

    def widened(self, local: Any) -> Any:
        if local.dtype == torch.bool:
            return local.int()
        is_narrow = local.is_floating_point() and local.element_size() < 4
        return local.float() if is_narrow else local

    def cast(self, local: Any, like: Any) -> Any:
        return local.to(like.dtype)

    def permute(self, local: Any, dims: Sequence[int]) -> Any:
        return local.permute(dims)

    def argsort(self, local: Any, dim: int, descending: bool) -> Any:
        return local.argsort(dim=dim, descending=descending, stable=True)

    def take(self, local: Any, indices: Any, dim: int) -> Any:
        return local.gather(dim, indices)

    def resized_zeros(self, local: Any, dim: int, length: int) -> Any:
        return local.new_zeros(
            [length if d == dim else n for d, n in enumerate(local.shape)]
        )

    def all_to_all(
        self,
        group: ProcessGroup,
        parts: Tensors,
        dim: int,
        lengths: Sequence[Sequence[int]],
    ) -> list[Any]:
        if len(group.axes) > 1:  # no process group spans them
            return super().all_to_all(group, parts, dim, lengths)
        sent = torch.cat([part.movedim(dim, 0) for part in parts]).contiguous()
        incoming = [row[group.position] for row in lengths]
        outgoing = list(lengths[group.position])
        along = group.mesh, group.axes[0]
        received = arrived(private.all_to_all(sent, incoming, outgoing, along))
        return [part.movedim(0, dim) for part in received.split(incoming)]
