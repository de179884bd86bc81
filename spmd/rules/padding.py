"""Ops that add a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule

from ._checks import check_at_least, check_choice, check_count, check_rank
from ._moving import kinds_keeping, resized
from ._windows import check_layout


@rule("PadInferSpmdDynamic", "PadGradInferSpmdDynamic")
def pad(x: TensorSpec, /, *, paddings: Sequence[int], pad_value: Any) -> Notation:
    check_count("paddings", paddings, 2 * x.ndim)
    check_at_least("paddings", 0, *paddings)
    return _padding(x, range(x.ndim), paddings, [pad_value])


@rule("Pad3dInferSpmd", "Pad3dGradInferSpmd")
def pad3d(
    x: TensorSpec,
    /,
    *,
    paddings: Sequence[int],
    mode: str,
    pad_value: float,
    data_format: str,
) -> Notation:
    """The paddings run from the width back to the depth. A negative one crops."""
    check_rank("x", x, 5)
    check_count("paddings", paddings, 6)
    check_choice("mode", mode, ("constant", "reflect", "replicate", "circular"))
    check_layout(x, data_format)
    axes = [data_format.index(name) for name in "WHD"]
    return _padding(x, axes, paddings, [pad_value] if mode == "constant" else [])


def _padding(
    x: TensorSpec, axes: Sequence[int], paddings: Sequence[int], fill: list[Any]
) -> Notation:
    lengths = {}
    for axis, low, high in zip(axes, paddings[::2], paddings[1::2]):
        size = x.shape[axis]
        if 0 <= size < -low - high:
            raise SpmdError(f"the paddings crop more than the {size} of axis {axis}")
        if low or high:
            lengths[axis] = -1 if size < 0 else low + size + high
    old, new, sizes = resized(x.ndim, lengths)
    kinds = kinds_keeping(fill if lengths else [])
    return notation(f"{old}->{new}", sizes=sizes, linear="0", kinds=kinds)
