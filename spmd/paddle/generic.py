"""The names that stand for any op: they are given its inputs and its outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from ..core.errors import SpmdTypeError
from . import convert
from .convert import InferredAttrs
from .votes import conflict


def batch_parallel(
    args: Sequence[Any], voters: Literal["inputs", "outputs"] | None
) -> InferredAttrs:
    """Shard dimension 0 of every tensor as the voters do. With none, replicate all."""
    if len(args) != 2:
        raise SpmdTypeError(f"it takes 2 arguments (inputs, outputs), not {len(args)}")
    sides = {
        name: convert.specs_in(name, value, is_list=True)
        for name, value in zip(("inputs", "outputs"), args)
    }
    mesh = convert.first_mesh(sides["inputs"] + sides["outputs"])
    batch: dict[int, str] = {}
    for number, spec in enumerate(sides[voters] if voters else ()):
        name = f"{voters}[{number}]"
        for axes in convert.read(name, spec, mesh).dims[:1]:
            if axes:
                batch.setdefault(axes[0], name)
    if len(batch) > 1:
        (axis, name), (other_axis, other), *_ = batch.items()
        raise conflict(name, axis, other, other_axis)

    def place(side: str) -> list[convert.DistAttrs]:
        return [
            convert.write(
                mesh, [() if d else tuple(batch) for d in range(len(s.shape))]
            )
            for s in sides[side]
        ]

    return place("inputs"), place("outputs")
