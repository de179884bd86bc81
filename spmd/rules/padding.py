"""Ops that add a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spmd import Notation, SpmdError, TensorSpec, notation, rule

from ._moving import check_at_least, check_count, kinds_keeping, resized

_MODES = ("constant", "reflect", "replicate", "circular")


@rule("PadInferSpmdDynamic", "PadGradInferSpmdDynamic")
def pad(x: TensorSpec, /, *, paddings: Sequence[int], pad_value: Any) -> Notation:
    check_count("paddings", paddings, 2 * x.ndim)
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
    """The paddings run from the width back to the depth."""
    check_count("the shape of x", x.shape, 5)
    check_count("paddings", paddings, 6)
    if mode not in _MODES:
        raise SpmdError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    if data_format not in ("NCDHW", "NDHWC"):
        raise SpmdError(f"data_format must be NCDHW or NDHWC, not {data_format!r}")
    axes = [data_format.index(name) for name in "WHD"]
    return _padding(x, axes, paddings, [pad_value] if mode == "constant" else [])


def _padding(
    x: TensorSpec, axes: Sequence[int], paddings: Sequence[int], fill: list[Any]
) -> Notation:
    check_at_least("paddings", 0, *paddings)
    lengths = {
        axis: -1 if x.shape[axis] < 0 else low + x.shape[axis] + high
        for axis, low, high in zip(axes, paddings[::2], paddings[1::2])
        if low or high
    }
    old, new, sizes = resized(x.ndim, lengths)
    kinds = kinds_keeping(fill if lengths else [])
    return notation(f"{old}->{new}", sizes=sizes, linear="0", kinds=kinds)
